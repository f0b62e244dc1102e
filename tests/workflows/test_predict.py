import io
import json
import pickle
import shutil

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone, is_classifier
from sklearn.model_selection import cross_val_score

import binfeat_dask
from binfeat_dask import InputError, Job, PipelineClassifier
from binfeat_dask.methods.registry import METHODS, Axis
from tests.analysis.stores import fill
from tests.support import bits, command, mixed, small_job

EXTRACTORS = [f"{m.name}(k=3)" if m.selects else m.name for m in METHODS.values() if m.axis == Axis.EXTRACTOR]


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ward")
    mixed().assign(id=[f"P{row}" for row in range(120)]).to_csv(folder / "ward.csv", index=False)
    grid = {
        "extractors": ["none", *EXTRACTORS],
        "oversamplers": "smote",
        "classifiers": "logistic",
        "folds": 3,
    }
    return fill(folder / "store", Job.from_source(folder / "ward.csv", target="y", **grid))


@pytest.mark.parametrize("extractor", ["none", *EXTRACTORS])
def test_a_row_scores_the_same_alone_in_a_batch_and_with_its_columns_reordered(results, extractor):
    model, new = results.pipeline(f"{extractor}+smote+logistic"), mixed(8, seed=1)
    together = model.predict_proba(new)
    assert len(np.unique(together[:, 0])) > 1
    alone = np.vstack([model.predict_proba(new[row : row + 1]) for row in range(len(new))])
    np.testing.assert_allclose(alone, together, rtol=1e-12)
    np.testing.assert_array_equal(model.predict_proba(new[new.columns[::-1]]), together)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).predict(new), model.predict(new))


def test_the_command_gives_ids_labels_and_risks_and_measures_them(results, tmp_path):
    new = mixed(60, seed=2).assign(id=[f"N{row}" for row in range(60)]).dropna(ignore_index=True)
    new.to_csv(path := tmp_path / "new.tsv", sep="\t", index=False)
    rows = pd.read_csv(io.StringIO(command("predict", results.folder, path, "--format", "csv").stdout))
    model = results.pipeline()
    assert rows.columns.tolist() == ["id", "predicted", "risk"]
    assert rows["id"].tolist() == new["id"].tolist()
    assert rows["predicted"].tolist() == model.predict(new).tolist()
    np.testing.assert_allclose(rows["risk"], model.predict_proba(new)[:, list(model.classes_).index("died")])
    options = ["--target", "y", "--show", "performance", "--format", "json"]
    sensitivity = json.loads(command("predict", results.folder, path, *options).stdout)[0]
    assert sensitivity["value"] == (rows["predicted"][new["y"] == "died"] == "died").mean()


def test_scoring_the_training_samples_is_warned_of_and_the_model_holds_no_id(results):
    done = command("predict", results.folder, results.folder.parent / "ward.csv")
    assert "120 ids are also in the training data" in done.stderr
    assert b"P119" not in pickle.dumps(results.pipeline())


def test_a_missing_column_is_an_error(results, tmp_path):
    mixed(5).drop(columns="age").to_csv(tmp_path / "new.csv", index=False)
    done = command("predict", results.folder, tmp_path / "new.csv")
    assert (done.returncode, done.stdout) == (2, "")
    assert "'age'" in done.stderr


def test_changed_training_data_is_refused(stored, tmp_path):
    mixed().to_csv(path := tmp_path / "ward.csv", index=False)
    results = stored(
        Job.from_source(path, target="y", extractors="none", oversamplers="none", classifiers="knn")
    )
    mixed(seed=1).to_csv(path, index=False)
    with pytest.raises(InputError, match="from other data"):
        results.pipeline()
    path.unlink()
    with pytest.raises(InputError, match="needs the training data again"):
        results.pipeline()


@pytest.mark.parametrize("classifier", ["logistic", "svm", "knn"])
def test_oversampling_does_not_inflate_the_risk(stored, classifier):
    results = stored(
        small_job(data=bits(600, minority=0.1), oversamplers="smote", classifiers=classifier, folds=5)
    )
    X, y = bits(3000, minority=0.1, seed=1)
    assert results.pipeline().predict_proba(X)[:, 1].mean() == pytest.approx(y.mean(), abs=0.03)


def test_the_risk_of_death_after_infarction_is_near_the_death_rate(stored, shared, tmp_path):
    table = pd.read_csv(shared / "data/clinical/MI.csv")
    table[table["ID"] % 3 > 0].to_csv(tmp_path / "old.csv", index=False)
    table[table["ID"] % 3 == 0].to_csv(tmp_path / "new.csv", index=False)
    grid = {"extractors": "none", "oversamplers": "smote", "classifiers": "logistic,rf(n_estimators=100)"}
    data = {"target": "LET_IS > 0", "drop": ["FIBR_PREDS..P_IM_STEN", "SUM"]}
    results = stored(Job.from_source(tmp_path / "old.csv", folds=5, **grid, **data))
    rows = binfeat_dask.predict(results, tmp_path / "new.csv", target="LET_IS", quiet=True).rows
    assert rows["risk"].mean() == pytest.approx((rows["label"] == "LET_IS > 0").mean(), abs=0.03)


def test_data_from_python_is_refitted_from_the_cache_and_a_rerun_restores_that(run):
    X, y = bits(150)
    y[-40:] = 2
    results = run(job := small_job(data=(X, y)))
    model = results.pipeline()
    assert model.classes_.tolist() == [0, 1, 2]
    np.testing.assert_allclose(model.predict_proba(X).sum(axis=1), 1)
    shutil.rmtree(results.folder / "cache")
    with pytest.raises(InputError, match="run the job again"):
        results.pipeline()
    np.testing.assert_array_equal(run(job).pipeline().predict(X), model.predict(X))


def test_the_model_is_an_ordinary_classifier_that_fits_as_the_store_did(stored):
    X, y = bits()
    model = stored(small_job(extractors="pca", oversamplers="smote", classifiers="svm", folds=10)).pipeline()
    assert is_classifier(model)
    np.testing.assert_allclose(clone(model).fit(X, y).predict_proba(X), model.predict_proba(X))
    assert (
        cross_val_score(PipelineClassifier(classifier="logistic"), X, y, cv=2, scoring="roc_auc").min() > 0.6
    )


def test_importance_finds_the_planted_columns_under_all_their_names(stored):
    X, y = bits(1000, signal=0.5)
    table = pd.DataFrame(X, columns=list("abcdefgh")).assign(twin=X[:, 0], y=y)
    grid = {"extractors": "none", "oversamplers": "none", "classifiers": "logistic", "folds": 4}
    results = stored(Job.from_frame(table, "y", **grid))
    found = results.importance()
    assert set(found["feature"][:3]) == {"a, twin", "b", "c"}
    assert found["roc_auc_lost"][2] > 0.04 > 0.01 > found["roc_auc_lost"][3:].abs().max()
    pd.testing.assert_frame_equal(results.importance(), found)


def test_a_classifier_with_no_scores_has_the_risk_that_its_calls_had(stored):
    results = stored(small_job(data=bits(600), classifiers="tests.plugins.LabelsOnly"))
    model, (X, _) = results.pipeline(), bits(seed=1)
    risks = model.predict_proba(X)[model.predict(X) == 1, 1]
    np.testing.assert_allclose(risks, results.summary()["precision"][0], atol=0.01)


def test_a_clone_keeps_the_positive_class_and_the_baselines_columns(stored):
    table = mixed(200).dropna(subset=["age", "pulse"])
    grid = {"extractors": "none", "oversamplers": "none", "classifiers": "logistic(min_sensitivity=0.95)"}
    results = stored(Job.from_frame(table, "y", positive="lived", baseline=["age", "pulse"], folds=2, **grid))
    for pipeline in results.summary()[["extractor", "oversampler", "classifier"]].to_numpy():
        model = results.pipeline("+".join(pipeline), cutoff="pipeline")
        again = clone(model).fit(table.drop(columns="y"), table["y"])
        np.testing.assert_array_equal(again.predict(table), model.predict(table))


def test_an_unfinished_store_of_two_datasets_needs_one_named_and_warns(tmp_path):
    mixed().to_csv(path := tmp_path / "ward.csv", index=False)
    datasets = {name: {"path": path, "target": "y"} for name in "ab"}
    job = Job(datasets=datasets, extractors="none", oversamplers="none", classifiers="knn,logistic", folds=2)
    fill(tmp_path / "store", job, wanted=lambda place: (place.dataset_name, place.labels[2]) == ("b", "knn"))
    assert "Name one with --dataset" in command("predict", tmp_path / "store", path).stderr
    assert "its winner may change" in command("predict", tmp_path / "store", path, "--dataset", "b").stderr
