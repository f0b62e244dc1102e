import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.special import expit, logit
from scipy.stats import binomtest
from sklearn.metrics import precision_score, recall_score, roc_auc_score

from binfeat_dask import InputError, Job, Results, winner_table
from binfeat_dask.analysis.performance import performance_table
from binfeat_dask.model.risk import OutOfFold
from tests.support import assert_same_results, command, mixed, small_job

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
    table = winner_table(results, subgroup="site", cutoff="pipeline").set_index(["subgroup", "measure"])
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
    exact = binomtest((truth & called).sum(), truth.sum()).proportion_ci()
    value, low, high = table.loc[("north", "sensitivity"), ["value", "low", "high"]]
    assert value == pytest.approx(recall_score(truth, called))
    assert low <= exact.low + 1e-9 < exact.high - 1e-9 <= high
    assert "(missing)" in table.index


def test_microbiologists_errors_need_a_named_positive_class(ward, stored, tmp_path):
    assert "major_error" not in set(winner_table(stored(job(tmp_path)))["measure"])


def scored_once(y, score, unit):
    none, scores = np.zeros(len(y), int), expit(np.column_stack([-score, score]))
    is_grouped = len(set(unit)) < len(unit)
    return OutOfFold(
        np.arange(len(y)), none, none, unit, y, (score > 0.5).astype(int), scores, True, is_grouped
    )


def table_of(y, score, unit):
    return performance_table(scored_once(y, score, unit), "ab", "b", True).set_index("measure")


def test_the_figures_of_independent_rows_equal_other_libraries():
    y = (np.arange(150) % 3 == 0).astype(int)
    score = np.random.default_rng(0).normal(y)
    table, risk = table_of(y, score, np.arange(150)), expit(score)
    expected = {
        "roc_auc": roc_auc_score(y, score),
        "observed_over_expected": y.sum() / risk.sum(),
        "calibration_slope": sm.Logit(y, sm.add_constant(logit(risk))).fit(disp=0).params[1],
        "brier": np.mean((risk - y) ** 2),
    }
    assert table["value"][list(expected)].to_dict() == pytest.approx(expected)
    exact = binomtest(int((score[y == 1] > 0.5).sum()), 50).proportion_ci()
    assert table.loc["sensitivity", ["low", "high"]].tolist() == pytest.approx(list(exact), abs=0.003)


@pytest.mark.parametrize("score", [[-2, -1, 1, 2], [1] * 4, [-1, 0, 0, 1]])
def test_risks_that_part_the_classes_or_never_vary_have_no_slope(score):
    assert np.isnan(
        table_of(np.array([0, 0, 1, 1]), np.array(score), np.arange(4))["value"]["calibration_slope"]
    )


@pytest.mark.parametrize("signal", [1, 10])
def test_copies_within_a_group_hardly_narrow_an_interval(signal):
    y = (np.arange(60) % 3 == 0).astype(int)
    score, rows = np.random.default_rng(0).normal(signal * (y - 0.5)), np.arange(60)
    once, copied = (table_of(y[some], score[some], some)[:5] for some in (rows, np.tile(rows, 5)))
    np.testing.assert_allclose(copied["value"], once["value"])
    assert (copied["high"] - copied["low"] > 0.9 * (once["high"] - once["low"])).all()


def test_the_interval_of_the_auc_covers_the_truth():
    random, y, truth = np.random.default_rng(0), (np.arange(100) < 25).astype(int), 0.7602
    auc = pd.DataFrame(table_of(y, random.normal(y), np.arange(100)).loc["roc_auc"] for _ in range(100))
    assert 0.92 <= ((auc["low"] < truth) & (truth < auc["high"])).mean() <= 0.99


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
    model = results.pipeline(cutoff="pipeline")
    assert Results(folder).predictions["y_pred"].tolist() == model.predict(ward[180:]).tolist()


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
