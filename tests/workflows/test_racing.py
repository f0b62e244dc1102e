import shutil

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import binfeat_dask
from binfeat_dask import Job, Results, winner_table, write_report
from binfeat_dask.analysis.dropping import trailing
from binfeat_dask.analysis.summary import labels_of
from binfeat_dask.errors import InputError
from binfeat_dask.experiment import grids, plan
from binfeat_dask.experiment.rounds import rounds_of
from binfeat_dask.store.reader import Reader
from binfeat_dask.store.writer import Writer
from tests.analysis.stores import copy_of, labelled_predictions
from tests.support import assert_same_results, bits, command, small_job

# Six columns tell the class, so a selector that keeps fewer falls behind, and the more so the fewer.
STUDY = ("none, chi2(k=[1, 2, 3, 4, 5])", "none", "naive_bayes, logistic")
WORST = ("chi2(k=1)", "none", "logistic")


def job_in(folder, **options):
    X = np.hstack([bits(700, 4, 0.35, 0.3, seed)[0] for seed in (0, 1)])
    options = {"folds": 4, "groups": "none", "controls": False, "grid": "default", "workers": 1} | options
    return Job.from_arrays(X, bits(700, 4, 0.35)[1], out=folder, **options)


def run_in(folder, pipeline=None, **options):
    return binfeat_dask.run(job_in(folder, **options), pipeline=pipeline, quiet=True)


@pytest.fixture(scope="module")
def small_default_grid():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(plan, "MOST_ROWS_UNRACED", 500)
        patch.setitem(grids.GRIDS, "tuned", grids.Grid(("none", "none", "elastic_net(penalty=[0.9, 0.1])")))
        patch.setitem(grids.GRIDS, "study1", grids.Grid(STUDY))
        yield


@pytest.fixture(scope="module")
def race(small_default_grid, tmp_path_factory):
    """Its results, and the store as a kill would have left it before and after each round was judged."""
    folder, record, killed = tmp_path_factory.mktemp("race"), Writer.record, []

    def copying(writer, *arguments):
        killed.append(shutil.copytree(writer.folder, folder / f"{len(killed)}"))
        record(writer, *arguments)
        killed.append(shutil.copytree(writer.folder, folder / f"{len(killed)}"))

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Writer, "record", copying)
        return run_in(folder / "store"), killed


@pytest.fixture(scope="module")
def complete(race, tmp_path_factory):
    return run_in(copy_of(race[0], tmp_path_factory.mktemp("complete")).folder, complete=True)


@pytest.mark.parametrize(
    ("n_rows", "options", "n_entrants"),
    [
        (10_001, {}, 160),
        (10_000, {}, 0),
        (10_001, {"complete": True}, 0),
        (10_001, {"grid": "study1"}, 0),
        (10_001, {"classifiers": "rf"}, 0),
    ],
)
def test_only_the_default_grid_races_and_only_on_a_large_table(n_rows, options, n_entrants):
    (planned,) = plan.plan_job(Job.from_arrays(*bits(n_rows, 4), groups="none", **options))
    assert len(planned.entrants) == n_entrants


def test_a_sample_keeps_the_classes_shares_and_no_group_that_it_is_tested_on():
    X, y = bits(3000, minority=0.2)
    groups = np.arange(3000) % 100
    (planned,) = plan.plan_job(small_job(data=(X, y), groups=groups, folds=10, repeats=2))
    small, larger, *of_folds = (round_.plan.splits for round_ in rounds_of(planned))
    for (split,), share in [(small, 0.1), (larger, 0.3)]:
        assert np.bincount(y[split.train]).tolist() == [2400 * share, 600 * share]
        assert not {*groups[split.train]} & {*groups[split.test]}
    assert [split for splits in of_folds for split in splits] == planned.splits


def test_only_those_that_a_plain_bootstrap_finds_behind_are_stopped(complete):
    rows = labelled_predictions(complete).query("fold == 0").sort_values("row")
    scores = {labels: own["score"].to_numpy() for labels, own in rows.groupby(list(rows.columns[-5:-2]))}
    y = rows.drop_duplicates("row")["y_true"].to_numpy() == "1"
    found = {
        own[0]: own[1:] for own in trailing(Reader(complete.folder), "data", [*scores], 1, ["roc_auc"], 0)
    }
    aucs = {labels: roc_auc_score(y, own) for labels, own in scores.items()}
    leader, random = max(aucs, key=aucs.get), np.random.default_rng(0)
    draws = random.multinomial(len(y), np.full(len(y), 1 / len(y)), 2000)
    wins = {labels: np.sign(own[y, None] - own[~y]) for labels, own in scores.items()}
    for labels in scores:
        is_behind = ((draws[:, y] @ (wins[leader] - wins[labels])) * draws[:, ~y]).sum(axis=1) > 0
        assert is_behind.mean() > 0.98 if labels in found else is_behind.mean() < 0.997
    assert 0 < len(found) < len(scores) - 1
    assert found[WORST] == pytest.approx((aucs[WORST], aucs[leader]))


def test_it_saves_cells_and_keeps_the_winner_and_its_corrected_score(race, complete):
    (raced,), (whole,) = race[0].verdicts(), complete.verdicts()
    assert len(race[0].cells) < 0.75 * len(complete.cells)
    assert (raced.winner, raced.single.pipeline) == (whole.winner, whole.single.pipeline)
    assert raced.corrected == pytest.approx(whole.corrected, abs=0.005)
    assert not dict(raced.candidates).keys() & Reader(race[0].folder).manifest.datasets["data"].stopped.keys()


@pytest.mark.parametrize("moment", [4, *(pytest.param(at, marks=pytest.mark.slow) for at in (0, 1, 2, 3))])
def test_a_race_that_is_killed_and_resumed_ends_as_an_undisturbed_one(race, moment):
    results, killed = race
    assert results.summary()["stopped_after"].nunique() > 1
    assert Results(killed[moment]).status()["remaining"].item() > 0
    resumed = run_in(killed[moment])
    assert_same_results(resumed, results)
    pd.testing.assert_frame_equal(*(one.summary().drop(columns="seconds") for one in (resumed, results)))
    assert resumed.verdicts() == results.verdicts()


def test_a_stopped_pipeline_is_shown_as_such_with_its_scores_so_far(race, capsys):
    results, _ = race
    summary, (status,) = results.summary(), results.status().itertuples()
    stopped = summary[summary["status"] == "stopped"]
    assert WORST in labels_of(stopped)
    assert stopped["rank"].isna().all() and (stopped["race_score"] < stopped["leader_score"]).all()
    on_folds = stopped[stopped["folds"] > 0]
    assert on_folds["race_score"].tolist() == pytest.approx(on_folds["roc_auc"].tolist())
    assert (status.remaining, status.stopped) == (0, (4 - stopped["folds"]).sum())
    assert binfeat_dask.dry_run(job_in(results.folder), quiet=True)["to_run"].sum() == 0
    shown = command("summary", results.folder, "--by", "f1")
    assert "after a sample of 210 rows" in shown.stdout
    assert "One of them may be the best by F1" in shown.stderr and "Incomplete" not in shown.stderr
    winner_table(results)
    assert "Warning" not in capsys.readouterr().err


@pytest.mark.slow
def test_the_report_shows_them_and_calls_the_run_finished(race):
    page = write_report(race[0], importance=False, quiet=True).read_text()
    assert (
        f"The other {race[0].status()['stopped'].item()} were skipped" in page
        and "after a sample of 210 rows" in page
    )
    assert "unfinished" not in page


def test_compare_leaves_out_those_that_lasted_too(race, complete):
    comparison = race[0].compare()
    assert comparison.tables["effects"]["level"].str.startswith("elastic_net").all()
    assert comparison.tables["best_extractor"].empty
    assert "The 12 pipelines that raced are left out" in comparison.sentences["data"][0]
    assert "kept for doing well" in race[0].compare("none+none+logistic", "ensemble").sentences["data"][0]
    with pytest.raises(InputError, match="--complete"):
        race[0].compare("+".join(WORST), "ensemble")
    assert "chi2(k=1)" in complete.compare().tables["effects"]["level"].tolist()


def test_complete_gives_the_store_of_a_run_that_never_raced(complete, stored):
    whole = stored(job_in(None, complete=True))
    assert_same_results(complete, whole)
    assert complete.verdicts() == whole.verdicts()
    assert "stopped" not in run_in(complete.folder).status()


@pytest.mark.slow
def test_a_named_pipeline_is_finished_and_the_others_stay_stopped(race, tmp_path):
    summary = run_in(copy_of(race[0], tmp_path).folder, "+".join(WORST)).summary()
    assert summary["status"][labels_of(summary).index(WORST)] == "complete"
    assert (summary["status"] == "stopped").sum() == race[0].verdicts()[0].n_stopped - 1
