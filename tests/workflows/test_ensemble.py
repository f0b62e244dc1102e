import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.metrics import roc_auc_score

from binfeat_dask import Job, Results, winner_table, write_report
from binfeat_dask.analysis.bootstrap import Draws, draw_weights
from binfeat_dask.analysis.candidates import read_stack
from binfeat_dask.analysis.predictions import PredictedRows
from binfeat_dask.analysis.summary import labels_of
from binfeat_dask.analysis.summary_layouts import remarks
from binfeat_dask.errors import InputError
from binfeat_dask.experiment.follow_ups import WITHOUT_GAPS, without_gaps
from binfeat_dask.experiment.plan import plan_job
from binfeat_dask.model.ensemble import ENSEMBLE, Stack
from binfeat_dask.model.risk import OutOfFold
from binfeat_dask.packed import PackedBits
from binfeat_dask.steps.gaps import telling_gaps
from binfeat_dask.store.reader import Reader
from tests.analysis.stores import fill
from tests.support import bits, command, mixed, small_job

GRID = {"extractors": "none, chi2(k=2)", "classifiers": "elastic_net, naive_bayes, svm", "ensemble": True}


@pytest.fixture(scope="module")
def ward(tmp_path_factory):
    """Grouped, with a holdout, a baseline, and a test that was seldom done on those who died."""
    folder, table, random = tmp_path_factory.mktemp("ward"), mixed(260), np.random.default_rng(1)
    is_done = random.random(260) < np.where(table["y"] == "died", 0.1, 0.9)
    table = table.assign(
        echo=np.where(is_done, random.integers(2, size=260), np.nan), bed=np.arange(260) // 10
    )
    table[:200].to_csv(folder / "ward.csv", index=False)
    table[200:].to_csv(folder / "held.csv", index=False)
    data = ["--target", "y", "--groups", "bed", "--baseline", "age", "--holdout", folder / "held.csv"]
    grid = [
        "--extractors",
        "none,chi2(k=2)",
        "--oversamplers",
        "none",
        "--classifiers",
        "elastic_net,naive_bayes",
    ]
    place = ["--folds", 4, "--workers", 1, "--out", folder / "store"]
    ran = command("run", folder / "ward.csv", *data, *grid, *place, "--ensemble", "--pipeline", "ensemble")
    assert ran.returncode == 0, ran.stderr
    return Results(folder / "store"), table[200:], ran.stderr


@pytest.fixture(scope="module")
def repeated(tmp_path_factory):
    return fill(tmp_path_factory.mktemp("repeated"), small_job(data=bits(120), repeats=2, **GRID))


def stack_of(odds, y):
    rows = np.arange(len(y))
    entries = OutOfFold(rows, 0 * rows, rows % 4, rows, y, y, np.zeros((len(y), 2)), True)
    return Stack(
        odds[:, None].astype(np.float32), np.ones(len(odds), bool), np.full(len(odds), ""), entries, 1
    )


def test_it_combines_members_that_each_know_a_part_and_drops_those_that_know_nothing():
    random = np.random.default_rng(0)
    y = (random.random(3000) < 0.3).astype(int)
    odds = random.normal(size=(4, 3000)) + np.outer([1.5, 1.5, 0, 0], y)
    odds[3] = 2
    stack = stack_of(odds, y)
    assert sorted(stack.blend.members) == [0, 1]
    assert stack.blend.weights == pytest.approx([0.5, 0.5], abs=0.1)
    # Two normal classes that lie d apart have log-odds with a slope of d.
    assert stack.blend.slopes.ravel() == pytest.approx([1.5, 1.5], abs=0.15)
    assert roc_auc_score(y, stack.out_of_fold.scores[:, 1]) > roc_auc_score(y, odds[0]) + 0.05


def test_a_folds_labels_play_no_part_in_its_own_scores(repeated):
    (verdict,) = repeated.verdicts()
    stack = read_stack(Reader(repeated.folder), "data", verdict.candidates)
    entries = stack.entries
    own = entries.split == 1
    y = np.where(np.isin(entries.row, entries.row[own]), 1 - entries.y_true, entries.y_true)
    before, after = (
        one.out_of_fold.scores for one in (stack, replace(stack, entries=replace(entries, y_true=y)))
    )
    np.testing.assert_array_equal(before[own], after[own])
    assert np.abs(before - after)[~own].max() > 0.05


def test_each_draw_scores_its_own_ensemble_on_the_rows_that_it_left_out(repeated):
    reader, (verdict,) = Reader(repeated.folder), repeated.verdicts()
    stack, tested = read_stack(reader, "data", verdict.candidates), PredictedRows.read(reader, "data")
    draws = Draws.make(tested, dict(verdict.candidates), ["roc_auc"], False, ensembles={ENSEMBLE: stack})
    entries, weights = stack.entries, draw_weights(tested.groups, tested.seed, 200)
    for draw in (0, 77, 199):
        risk = stack.answer(stack.learn(weights[:, draw]), np.arange(240))[1][:, tested.positive]
        folds = [(entries.split == split) & (weights[entries.row, draw] == 0) for split in range(6)]
        expected = np.mean(
            [roc_auc_score(entries.y_true[own] == tested.positive, risk[own]) for own in folds]
        )
        assert draws.of_best([ENSEMBLE])["roc_auc"][draw] == pytest.approx(expected)


def test_it_is_ranked_beside_the_pipelines_and_changes_nothing_else(repeated, tmp_path):
    plain = fill(tmp_path, small_job(data=bits(120), repeats=2, **GRID | {"ensemble": None}))
    summary, before = repeated.summary(), plain.summary()
    is_ensemble = summary["classifier"] == "ensemble"
    assert summary["rank"][is_ensemble].notna().sum() == 1
    same = ["extractor", "classifier", "roc_auc", "gain", "adjusted"]
    pd.testing.assert_frame_equal(summary[~is_ensemble][same].reset_index(drop=True), before[same])
    assert len(repeated.cells) == len(plain.cells)
    pd.testing.assert_frame_equal(*(one.compare().tables["effects"] for one in (repeated, plain)))
    pair = repeated.compare("ensemble", "none+none+svm").tables["pair"]
    assert pair["first_score"].item() == summary["roc_auc"][is_ensemble].item()
    with pytest.raises(InputError, match="--ensemble"):
        plain.pipeline("ensemble")


def test_it_ranks_first_unless_a_pipeline_leads_by_a_standard_error(repeated):
    outcomes = set()
    for by, n_rows in [("roc_auc", 36), ("specificity", 120)]:
        summary = repeated.summary(by).set_index("classifier")
        own, best = summary.loc["ensemble"], summary.drop("ensemble")[by].max()
        outcomes.add(own["rank"] == 1)
        assert (own["rank"] == 1) == (best < own[by] + np.sqrt(own[by] * (1 - own[by]) / n_rows))
    assert outcomes == {True, False}


@pytest.mark.parametrize(("by", "noted"), [("roc_auc", [1]), ("brier", [0, 3])])
def test_a_row_that_ranks_above_a_better_score_says_why(by, noted):
    summary = pd.DataFrame({"dataset": [*"aaabb"], "rank": [1, 2, 3, 1, 2], by: [0.9, 0.7, 0.8, 0.2, 0.1]})
    notes = remarks(summary.assign(status="complete", adjusted=0, unchanged=False), by)
    assert np.flatnonzero(notes.str.contains("head start")).tolist() == noted


def test_its_members_are_a_table_beside_the_best_single_pipeline(repeated):
    (verdict,), summary = repeated.verdicts(), repeated.summary()
    table = verdict.members_table(summary)
    assert table["weight"].sum() == pytest.approx(1)
    assert table.query("note != ''")["roc_auc"].item() == summary.query("rank > 1")["roc_auc"].max()
    alone = verdict.model_copy(update={"members": [(labels_of(summary)[-1], 1)]})
    assert alone.members_table(summary)["weight"].tolist() == [1, 0]
    shown = command("summary", repeated.folder)
    assert all(name in shown.stderr for name in table["pipeline"]) and "weight" not in shown.stdout


def test_the_verdict_says_what_extraction_adds_to_the_tuned_models(repeated):
    (verdict,) = repeated.verdicts()
    assert verdict.without_steps.outcome == "indistinguishable"
    assert any("not shown to add anything to the tuned models" in line for line in verdict.sentences)


@pytest.mark.parametrize(
    ("options", "builds"),
    [
        ({}, True),
        ({"grid": "tuned"}, True),
        ({"grid": "tuned", "ensemble": False}, False),
        ({"grid": "study1"}, None),
        ({"classifiers": "rf"}, None),
        ({"grid": "study2", "ensemble": True}, True),
    ],
)
def test_the_default_and_tuned_grids_build_it_and_others_on_request(options, builds):
    assert Job.from_source("spect", **options).resolved()["builds_ensemble"] is builds


def test_a_rows_risk_is_the_same_alone_in_a_batch_and_in_the_holdout(ward):
    results, held, _ = ward
    model, new = pickle.loads(pickle.dumps(results.pipeline("ensemble"))), held.drop(columns=["y", "bed"])
    assert len(model.weights_) > 1
    assert not any("baseline" in name for name in model.weights_)
    risks = model.predict_proba(new)
    alone = np.vstack([model.predict_proba(new[at : at + 1]) for at in range(8)])
    np.testing.assert_allclose(alone, risks[:8], rtol=1e-9)
    table = winner_table(results, "ensemble", quiet=True).set_index(["tested_on", "measure"])["value"]
    assert table["holdout", "roc_auc"] == pytest.approx(
        roc_auc_score(held["y"] == "died", risks[:, 0]), abs=0.01
    )


def test_the_follow_ups_score_it_on_random_folds_and_without_the_gaps_that_carry_it(ward):
    results, _, said = ward
    (verdict,) = results.judgement(pipeline="ensemble").verdicts
    assert verdict.random_folds_score == pytest.approx(verdict.score, abs=0.05)
    assert verdict.telling_gaps == ["echo"]
    assert verdict.score_without_gaps < verdict.score - 0.02
    assert "This score may rest on missing values" in said
    assert "held-out rows, ensemble has AUC" in said
    assert "no longer unseen" not in said
    assert not results.cells["classifier"].str.contains("gaps|ensemble").any()


@pytest.mark.parametrize(("is_wide", "classifier"), [(False, "c45"), (True, "elastic_net(gaps=false)")])
def test_the_score_without_telling_gaps_is_that_with_their_column_dropped(
    stored, tmp_path, is_wide, classifier
):
    """Neither has an indicator, but each can spot the filled value."""
    X, y = bits(120, 5001 if is_wide else 4, signal=0.2)
    echo = np.arange(120) % 3 > 0 if is_wide else np.random.default_rng(0).normal(size=120)
    table = pd.DataFrame(X).add_prefix("c").assign(echo=np.where(y & (np.arange(120) > 2), np.nan, echo), y=y)
    grid = {"extractors": "none", "oversamplers": "none", "classifiers": classifier, "folds": 3}
    job = Job.from_frame(table, "y", groups="none", **grid)
    results, (plan,) = stored(job), plan_job(job)
    said = results.verdicts()[0].sentences[-1]
    assert "In echo, values are missing more often in one class than in another. If the outcome" in said
    if is_wide:
        plan.dataset = replace(plan.dataset, X=PackedBits.of(plan.dataset.X))
    fill(results.folder / WITHOUT_GAPS, job, [without_gaps(plan, *plan.pipelines)])
    (verdict,) = results.verdicts()
    dropped = stored(Job.from_frame(table, "y", groups="none", drop=["echo"], **grid), "dropped")
    assert verdict.score_without_gaps == pytest.approx(dropped.summary()["roc_auc"].item())
    assert verdict.score_without_gaps != pytest.approx(verdict.score)
    assert np.asarray(plan.dataset.X)[:, -1].any()


def test_the_only_column_is_named_for_its_gaps_and_not_left_out(stored):
    y = np.arange(60) % 2
    table = pd.DataFrame({"echo": np.where(y & (np.arange(60) > 9), np.nan, np.arange(60) % 7), "y": y})
    job = Job.from_frame(
        table, "y", groups="none", extractors="none", oversamplers="none", classifiers="c45", folds=2
    )
    (plan,) = plan_job(job)
    assert without_gaps(plan, *plan.pipelines) is None
    assert "In echo, values are missing more often in one class" in stored(job).verdicts()[0].cautions[0]


def test_gaps_that_fall_by_chance_are_not_named():
    assert telling_gaps(Job.from_frame(mixed(400), "y").load("data")) == ()


def test_the_report_shows_its_members_and_the_columns_that_it_relies_on(ward):
    results, *_ = ward
    assert results.importance("ensemble")["feature"][0] == "echo"
    page = write_report(results, pipeline="ensemble", quiet=True).read_text()
    assert "with the weight of each one" in page
    assert "the best single pipeline" in page


def test_a_clone_learns_weights_of_its_own_for_several_classes(tmp_path):
    X, y = bits(150, minority=0.5, signal=0.6)
    labels = np.where(y, np.where(X[:, 3], "a", "b"), "c")
    model = fill(tmp_path, small_job(data=(X, labels), **GRID)).pipeline("ensemble")
    for fitted in (model, clone(model).fit(X, labels)):
        assert fitted.predict_proba(X).sum(axis=1) == pytest.approx(1)
        assert sum(fitted.weights_.values()) == pytest.approx(1)
        assert (fitted.predict(X) == labels).mean() > 0.8
