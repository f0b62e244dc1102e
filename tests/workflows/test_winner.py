import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest
from sklearn.metrics import precision_score, recall_score, roc_auc_score

from binfeat_dask import InputError, Job, Results, winner_table
from binfeat_dask.analysis.out_of_fold import OutOfFold
from binfeat_dask.analysis.performance import performance_table
from tests.support import assert_same_results, bits, command, mixed, small_job

GRID = {"extractors": "none", "oversamplers": "none,smote", "classifiers": "logistic,knn", "folds": 4}


@pytest.fixture
def ward(tmp_path):
    table = mixed(240).assign(year=np.where(np.arange(240) < 180, 2023, 2024))
    table.to_csv(tmp_path / "ward.csv", index=False)
    return table


def job(tmp_path, **options):
    return Job.from_source(tmp_path / "ward.csv", target="y", **GRID | options)


def test_the_winners_table_agrees_with_scikit_learn_scipy_and_the_summary(ward, stored, tmp_path):
    results = stored(job(tmp_path, positive="died"))
    table = winner_table(results, subgroup="site").set_index(["subgroup", "measure"])
    winner = results.summary().iloc[0]
    for measure in ("sensitivity", "specificity", "roc_auc"):
        assert table.loc[("all", measure), "value"] == pytest.approx(winner[measure])
    assert table.loc[("all", "very_major_error"), "value"] == pytest.approx(1 - winner["sensitivity"])
    assert table.loc[("all", "major_error"), "value"] == pytest.approx(1 - winner["specificity"])
    cells = results.cells.merge(pd.DataFrame([winner[["oversampler", "classifier"]]]))
    said = results.predictions.merge(cells[["cell_id"]])
    north = said[ward["site"].to_numpy()[said["row"]] == "north"]
    truth, called = north["y_true"] == "died", north["y_pred"] == "died"
    assert table.loc[("north", "positive_predictive_value"), "value"] == precision_score(truth, called)
    wilson = binomtest((truth & called).sum(), truth.sum()).proportion_ci(method="wilson")
    found = table.loc[("north", "sensitivity"), ["value", "low", "high"]].tolist()
    assert found == pytest.approx([recall_score(truth, called), *wilson])
    assert "(missing)" in table.index


def test_microbiologists_errors_need_a_named_positive_class(ward, stored, tmp_path):
    assert "major_error" not in set(winner_table(stored(job(tmp_path)))["measure"])


def scored_once(y, score, unit):
    none = np.zeros(len(y), int)
    scores = np.column_stack([-score, score])
    return OutOfFold(np.arange(len(y)), none, none, unit, y, (score > 0.5).astype(int), scores, False)


def test_copies_within_a_group_do_not_narrow_an_interval():
    random = np.random.default_rng(0)
    y = (np.arange(60) % 3 == 0).astype(int)
    score, rows = random.normal(y), np.arange(60)
    once, copied = (
        performance_table(scored_once(y[some], score[some], some), "ab", "b", True)
        for some in (rows, np.tile(rows, 5))
    )
    np.testing.assert_allclose(copied[["value", "low", "high"]], once[["value", "low", "high"]])
    assert once.set_index("measure").loc["roc_auc", "value"] == pytest.approx(roc_auc_score(y, score))


def test_the_interval_of_the_auc_covers_the_truth():
    random, y, truth = np.random.default_rng(0), (np.arange(100) < 25).astype(int), 0.7602
    tables = [
        performance_table(scored_once(y, random.normal(y), np.arange(100)), "ab", "b", False)
        for _ in range(100)
    ]
    auc = pd.concat(tables).query("measure == 'roc_auc'")
    assert 0.9 <= ((auc["low"] < truth) & (truth < auc["high"])).mean() <= 0.99


def test_a_least_sensitivity_is_about_reached_and_changes_no_cell(stored, client):
    results = stored(small_job(data=bits(600, minority=0.2), classifiers="logistic", folds=4))
    before = results.cells
    plain, asked = (
        winner_table(results, min_sensitivity=least, client=client, quiet=True).set_index("measure")["value"]
        for least in (None, 0.9)
    )
    assert plain["sensitivity"] < 0.6 < 0.85 < asked["sensitivity"] < 0.97
    assert asked["roc_auc"] == plain["roc_auc"]
    pd.testing.assert_frame_equal(results.cells, before)


def test_changing_the_holdouts_rows_changes_no_cell_and_not_the_winner(ward, run, tmp_path):
    first = run(job(tmp_path, holdout="year=2024"), "first")
    held = ward["year"] == 2024
    ward.loc[held, "y"] = ward.loc[held, "y"].map({"died": "lived", "lived": "died"})
    ward.loc[held, "ward"] = "new wing"
    ward.to_csv(tmp_path / "ward.csv", index=False)
    second = run(job(tmp_path, holdout="year=2024"), "second")
    assert_same_results(first, second)
    assert first.verdicts()[0].winner == second.verdicts()[0].winner
    assert len(first.query("FROM rows")) == 180
    aucs = [
        winner_table(results).query("tested_on == 'holdout' and measure == 'roc_auc'").iloc[0]
        for results in (first, second)
    ]
    assert aucs[0]["value"] > 0.7 > 0.3 > aucs[1]["value"]
    assert aucs[0]["rows"] == 60
    assert "On the 60 held-out rows" in command("summary", first.folder).stderr


def test_the_holdout_is_scored_by_the_model_that_predict_gives(ward, run, tmp_path):
    results = run(job(tmp_path, holdout="year=2024", oversamplers="smote", classifiers="rf(n_estimators=20)"))
    (folder,) = (results.folder / "holdout").iterdir()
    assert Results(folder).predictions["y_pred"].tolist() == results.pipeline().predict(ward[180:]).tolist()


def test_after_grouped_folds_the_winner_is_also_scored_on_random_ones(run):
    random = np.random.default_rng(0)
    lineage = np.arange(240) % 24
    X = (random.random((24, 40)) < 0.5)[lineage] ^ (random.random((240, 40)) < 0.03)
    results = run(small_job(data=(X, lineage < 8), groups=lineage, folds=4))
    (verdict,) = results.verdicts()
    assert verdict.score < 0.75 < 0.95 < verdict.random_folds_score
    assert len(results.cells) == 4


def test_a_baseline_sees_only_its_columns_even_dropped_ones(ward, stored, tmp_path):
    results = stored(job(tmp_path, drop=["age"], baseline=["age"]))
    cells = results.cells.query("extractor == 'baseline(age)'")
    assert cells["n_features"].tolist() == [1] * 4
    assert cells["roc_auc"].mean() > 0.7
    model = results.pipeline("baseline(age)+none+logistic(class_weight=balanced)")
    assert model.predict(pd.DataFrame({"age": [30, 95]})).tolist() == ["lived", "died"]
    ward.assign(age=ward["age"] + 1).to_csv(tmp_path / "ward.csv", index=False)
    with pytest.raises(InputError, match="other values of the baseline's columns"):
        stored(job(tmp_path, drop=["age"], baseline=["age"]))


def test_a_holdout_that_has_seen_two_winners_says_so_and_its_file_may_then_go(ward, run, tmp_path):
    mixed(40, seed=1).to_csv(held := tmp_path / "held.csv", index=False)
    options = {"holdout": str(held), "oversamplers": "none", "drop": ["year"]}
    run(job(tmp_path, classifiers="sklearn.dummy.DummyClassifier", **options))
    results = run(job(tmp_path, classifiers="logistic", baseline=["pulse"], **options))
    assert "no longer unseen" in command("summary", results.folder).stderr
    held.unlink()
    assert len(results.pipeline().predict(ward)) == 240
