"""What is printed about the winner is true of the model that `predict` delivers."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.feature_selection import VarianceThreshold
from sklearn.metrics import recall_score, roc_auc_score
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline

import binfeat_dask
from binfeat_dask import InputError, Job, Results, winner_table, write_report
from binfeat_dask.metrics.definitions import METRICS, Metric
from tests.analysis.stores import AXES, fill, labelled_predictions
from tests.support import bits, command, small_job

PLAIN = {"extractors": "none", "oversamplers": "none", "classifiers": "logistic", "folds": 5}


def patients(n_rows, base=-2.5, seed=0):
    """`base` is the log-odds of an average patient, or one for each row."""
    random = np.random.default_rng(seed)
    X = random.normal(size=(n_rows, 4))
    return X, (random.random(n_rows) < expit(base + X[:, 0] + X[:, 1] / 2)).astype(int)


def in_sites(bases):
    site = np.repeat(np.arange(len(bases)), 100)
    X, y = patients(len(site), np.array(bases)[site])
    return small_job(data=(X * [0, 1, 1, 1], y), groups=site, **PLAIN | {"folds": len(bases)}), site


def figures(results, **options):
    return winner_table(results, quiet=True, **options).set_index("measure")


@pytest.fixture(scope="module")
def ward(tmp_path_factory):
    grid = PLAIN | {"oversamplers": "none,random_over", "classifiers": "logistic,knn"}
    return fill(tmp_path_factory.mktemp("ward"), small_job(data=patients(3000), **grid))


@pytest.mark.parametrize(
    "options", [{}, {"cutoff": 0.3}, {"min_sensitivity": 0.9}, {"cutoff": "pipeline"}], ids=str
)
def test_the_printed_figures_are_those_of_predict_on_fresh_rows(ward, options):
    name, (X, y) = "none+random_over+logistic", patients(20_000, seed=1)
    printed, model = figures(ward, pipeline=name, **options), ward.pipeline(name, **options)
    calls, risks = model.predict(X), model.predict_proba(X)[:, 1]
    fresh = {
        "sensitivity": recall_score(y, calls),
        "specificity": recall_score(1 - y, 1 - calls),
        "roc_auc": roc_auc_score(y, risks),
        "observed_over_expected": y.sum() / risks.sum(),
        "brier": np.mean((risks - y) ** 2),
    }
    for measure, value in fresh.items():
        assert printed["low"][measure] < value < printed["high"][measure], measure
    if options.get("cutoff") != "pipeline":
        np.testing.assert_array_equal(calls, risks >= printed["cutoff"].iloc[0])
    if not options:
        assert model.cutoff_ == patients(3000)[1].mean()
    if "min_sensitivity" in options:
        assert printed["value"]["sensitivity"] == pytest.approx(0.9, abs=0.015)


def test_auc_chooses_the_winner_and_the_store_remembers_another_choice(stored):
    grid = {"data": patients(400), "classifiers": "logistic,knn(n_neighbors=1)"}
    assert stored(small_job(**grid)).pipeline().classifier == "logistic"
    stored(small_job(**grid, by="sensitivity", cutoff=0.25))
    results = stored(small_job(**grid))
    model = results.pipeline()
    assert (results.by, model.classifier, model.cutoff_) == ("sensitivity", "knn(n_neighbors=1)", 0.25)
    assert results.compare().by == results.verdicts()[0].by == "sensitivity"
    assert "the cut-off of 0.25" in command("summary", results.folder).stderr
    assert stored(small_job(**grid, cutoff="prevalence")).pipeline().cutoff_ == grid["data"][1].mean()


def test_a_store_of_the_first_release_keeps_its_winner_and_its_calls(stored):
    job = small_job(data=patients(400), classifiers="logistic,knn(n_neighbors=1)")
    path = stored(job).folder / "manifest.json"
    manifest = json.loads(path.read_text())
    del manifest["runs"][0]["job"]["by"], manifest["runs"][0]["job"]["cutoff"]
    path.write_text(json.dumps(manifest))
    for results in (Results(path.parent), stored(job)):
        assert results.by == "balanced_accuracy"
        assert figures(results)["value"]["sensitivity"] == results.summary()["sensitivity"][0]


def test_a_threshold_that_the_user_set_is_delivered(stored):
    X, _ = patients(200, seed=1)
    results = stored(small_job(data=patients(400), classifiers="logistic(threshold=[0.4,prevalence])"))
    own, usual = (results.pipeline(f"none+none+logistic(threshold={at})") for at in (0.4, "prevalence"))
    np.testing.assert_array_equal(own.predict(X), own.model_.answer(X)[1][:, 1] >= 0.4)
    np.testing.assert_array_equal(own.predict(X), own.predict_proba(X)[:, 1] >= own.cutoff_)
    assert usual.cutoff_ == patients(400)[1].mean()


def test_the_threshold_of_a_part_is_no_cut_off(stored):
    classifier = make_pipeline(VarianceThreshold(0.1), GaussianNB())
    results = stored(small_job(data=patients(400), classifiers=[classifier]))
    assert results.pipeline().cutoff_ == patients(400)[1].mean()


def test_a_baseline_never_wins_but_is_said_to_be_better(stored):
    X, y = patients(600)
    table = pd.DataFrame(X, columns=list("abcd")).assign(y=y)
    results = stored(Job.from_frame(table, "y", drop=["a", "b"], baseline=["a", "b"], **PLAIN))
    (verdict,) = results.verdicts()
    assert (verdict.winner, verdict.baseline.outcome) == (("none", "none", "logistic"), "worse")
    assert results.summary()["rank"].isna().tolist() == [False, True]
    assert "baseline(a, b)" in command("summary", results.folder).stdout


@pytest.mark.parametrize("others", [["none"], []])
def test_an_oversampler_that_changed_nothing_does_not_win_under_its_name(stored, others):
    results = stored(small_job(data=bits(minority=0.5), oversamplers=["class_balancer", *others]))
    assert results.verdicts()[0].winner == ("none", "none", "knn")
    assert results.pipeline().oversampler == results.pipeline("none+none+knn").oversampler == "none"
    assert results.summary()["rank"].count() == 1
    assert "changed nothing" in command("summary", results.folder, "--top", 0).stdout


def test_sites_of_unlike_prevalence_still_get_risks_that_differ(stored):
    job, site = in_sites([-3, -2, 2, -1.5, -1, 1])
    results, (X, y) = stored(job), patients(2000, seed=1)
    said = labelled_predictions(results)
    assert roc_auc_score(said["y_true"] == "1", said["score"]) < 0.5 < results.summary()["roc_auc"][0]
    risks = results.pipeline().predict_proba(X * [0, 1, 1, 1])[:, 1]
    assert risks.std() > 0.05
    assert roc_auc_score(y, risks) > 0.55
    printed, calls = figures(results)["value"], results.pipeline().predict(X * [0, 1, 1, 1])
    balanced = (printed["sensitivity"] + printed["specificity"]) / 2
    assert balanced == pytest.approx(recall_score(y, calls, average="macro"), abs=0.05)
    assert printed["calibration_slope"] == pytest.approx(1, abs=0.4)
    table = winner_table(results, subgroup=site).query("measure == 'roc_auc'").set_index("subgroup")
    assert table["interval"][["all", "3"]].tolist() == [
        "new groups",
        "new rows of this group, had training not seen it",
    ]
    assert table["high"]["3"] - table["low"]["3"] < 0.35


def test_with_cases_in_two_sites_a_sensitivity_is_sought_and_no_interval_is_given(stored):
    results = stored(in_sites([-1, -1, -30, -30])[0])
    line = figures(results, min_sensitivity=0.9).loc["sensitivity"]
    assert line["value"] > 0.75
    assert (np.isnan(line["low"]), line["interval"]) == (True, "none: under 5 groups hold cases")
    assert "2 of 4 test folds lack a class" in line["note"]
    assert "no interval: under 5 groups" in " ".join(results.verdicts()[0].sentences)


@pytest.mark.parametrize(("n_cases", "n_groups"), [(3, None), (9, None), (10, None), (10, 5)])
def test_ten_cases_in_five_groups_always_have_an_interval_and_fewer_have_none(stored, n_cases, n_groups):
    X, y = bits(100, minority=n_cases / 100, signal=0.7)
    groups = n_groups and np.arange(100) % n_groups
    results = stored(small_job(data=(X, y), groups=groups, classifiers="logistic"))
    corrected, table = results.verdicts()[0].corrected, figures(results).dropna(subset="value")
    if n_cases < 10:
        assert corrected.low is None and table["low"].isna().all()
        assert set(table["interval"]) == {"none: under 10 cases"}
    else:
        assert corrected.high - corrected.low > 0.15
        assert (table["low"] < table["high"]).all()


def test_a_sensitivity_that_the_cases_cannot_promise_is_said_to_be_so(stored):
    results = stored(small_job(data=bits(100, minority=0.12), classifiers="logistic"))
    assert (
        "12 cases can only promise a sensitivity of 0.923"
        in figures(results, min_sensitivity=0.99)["note"].iloc[0]
    )


def test_a_cut_off_that_calls_everyone_is_said_to_tell_nothing(stored):
    results = stored(small_job(data=patients(400), classifiers="knn(n_neighbors=1)"))
    table = figures(results, min_sensitivity=0.95)
    assert (table["value"]["specificity"], "every row is a case" in table["note"].iloc[0]) == (0, True)


def test_a_model_no_better_than_chance_says_so_first_everywhere(stored, tmp_path):
    X, y = bits(signal=0, seed=3)
    pd.DataFrame(X).add_prefix("x").assign(y=y).to_csv(path := tmp_path / "noise.csv", index=False)
    results = stored(Job.from_source(path, target="y", **PLAIN))
    folder = results.folder
    for arguments in (
        ["summary", folder],
        ["summary", folder, "--layout", "winner"],
        ["predict", folder, path],
    ):
        assert command(*arguments).stderr.strip().startswith("This model is no better than chance")
    assert "the same risk: the prevalence" in " ".join(results.pipeline().notes_)
    page = write_report(results, pipeline="none+none+logistic", importance=False, quiet=True).read_text()
    assert 'alarm">This model is no better' in page and "The named pipeline is" in page


def test_copies_of_rows_are_not_called_groups(stored):
    X, y = np.random.default_rng(0).normal(size=(60, 8)), np.arange(60) % 3 == 0
    results = stored(small_job(data=(np.tile(X, (2, 1)), np.tile(y, 2))))
    assert results.query('SELECT count(DISTINCT "group") AS n FROM rows')["n"][0] == 60
    assert set(figures(results).dropna(subset="low")["interval"]) == {"new rows"}
    assert "group" not in " ".join(results.verdicts()[0].sentences)


def test_very_small_probabilities_still_give_different_risks(stored):
    results = stored(small_job(data=patients(6000, base=-7.2), classifiers="logistic"))
    risks = results.pipeline().predict_proba(patients(200, seed=1)[0])[:, 1]
    assert len(set(risks)) == 200


def test_a_steps_adjustment_is_shown_with_the_figures(stored):
    results = stored(small_job(data=bits(60, minority=0.1), oversamplers="smote"))
    done = command("summary", results.folder)
    assert "adjusted in 3 folds" in done.stdout
    assert "Adjusted in 3 of 3 folds: smote: class 1: k_neighbors" in done.stderr
    assert "k_neighbors" in figures(results)["note"].iloc[0]


def test_with_several_classes_the_call_follows_from_the_risks(stored):
    X, y = bits(150, minority=0.15)
    y[-50:] = 2
    results = stored(small_job(data=(X, y), classifiers="logistic"))
    model = results.pipeline()
    np.testing.assert_array_equal(model.predict(X), (model.predict_proba(X) / np.bincount(y)).argmax(axis=1))
    with pytest.raises(InputError, match="needs two classes"):
        results.pipeline(cutoff=0.2)
    with pytest.raises(InputError, match="needs two classes"):
        stored(small_job(data=(X, y), cutoff=0.2))


def test_a_named_pipeline_is_scored_on_the_holdout_as_predict_delivers_it(client, tmp_path):
    X, y = patients(300, base=-1)
    table = pd.DataFrame(X, columns=list("abcd")).assign(y=y, late=np.arange(300) // 200)
    job = Job.from_frame(
        table, "y", holdout="late=1", out=tmp_path, **PLAIN | {"classifiers": "logistic,knn"}
    )
    results = binfeat_dask.run(job, client, pipeline="none+none+knn", quiet=True)
    assert "logistic has not scored the held-out rows" in command("summary", tmp_path).stderr
    held = figures(results, pipeline="none+none+knn").query("tested_on == 'holdout'")["value"]
    model = results.pipeline("none+none+knn")
    assert held["sensitivity"] == recall_score(y[200:], model.predict(table[200:]))
    assert held["brier"] == pytest.approx(np.mean((model.predict_proba(table[200:])[:, 1] - y[200:]) ** 2))
    assert "On the 100 held-out rows" in figures(results, pipeline="none+none+knn")["note"].iloc[0]


def test_an_earlier_store_ranks_by_a_new_metric(stored, monkeypatch):
    results = stored(small_job(classifiers="knn,logistic,svm", repeats=2))

    def absolute_error(truth, scores, weights):
        return np.abs(scores - truth) @ weights / weights.sum(axis=0)

    monkeypatch.setitem(METRICS, "mae", Metric("absolute error", absolute_error, "probabilities", sign=-1))
    said = labelled_predictions(results).query("classifier != 'svm'")
    errors = (said["score"] - (said["y_true"] == "1")).abs().groupby([said[axis] for axis in AXES]).mean()
    summary = results.summary("mae")
    assert summary["mae"].tolist() == pytest.approx([*sorted(errors), np.nan], nan_ok=True)
    assert summary["corrected_low"][0] < summary["mae"][0] < summary["corrected_high"][0]


def test_a_damaged_importance_file_is_computed_again(stored):
    results = stored(small_job(classifiers="logistic"))
    expected, (file,) = results.importance(), results.folder.glob("importance/*")
    altered = pd.read_parquet(file).assign(roc_auc_lost=1.0).to_parquet()
    for content in (b"", file.read_bytes()[:-50], altered):
        file.write_bytes(content)
        pd.testing.assert_frame_equal(results.importance(), expected)


def test_a_store_whose_cells_all_failed_gives_the_cause(stored):
    folder = stored(small_job(extractors="tests.plugins.BrokenExtractor")).folder
    for more in ([], ["--layout", "winner"]):
        assert "3 cells failed: BrokenExtractor: ArithmeticError" in command("summary", folder, *more).stderr


def test_naming_a_dataset_filters_the_ranking(stored):
    folder = [stored(small_job(name=name)).folder for name in ("first", "second")][-1]
    done = command("summary", folder, "--dataset", "second", "--format", "json")
    assert [(row["dataset"], row["rank"]) for row in json.loads(done.stdout)] == [("second", 1)]
    assert "first" not in done.stderr
    assert "Did you mean 'second'" in command("summary", folder, "--dataset", "secnd").stderr


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ({"workers": 100_000}, "one for each core"),
        ({"by": "auc"}, "Did you mean 'roc_auc'"),
        ({"cutoff": 20}, "between 0 and 1"),
        ({"cutoff": "nan"}, "between 0 and 1"),
    ],
)
def test_a_setting_that_cannot_work_is_refused(setting, message):
    with pytest.raises(InputError, match=message):
        small_job(**setting)
