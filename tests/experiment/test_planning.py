"""A dataset's splits: how they are dealt, and that a store keeps to those that it began with."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold

from binfeat_dask import InputError, Job
from binfeat_dask.experiment.dealing import deal
from binfeat_dask.experiment.plan import plan_job
from binfeat_dask.store.reader import Reader
from tests.analysis.stores import fill
from tests.support import assert_same_results, bits, mixed, small_job


@given(st.integers(2, 8), st.floats(0.1, 0.5), st.integers(0, 99))
def test_each_repeat_tests_every_row_once_in_folds_that_share_each_class_evenly(n_folds, minority, seed):
    (plan,) = plan_job(small_job(data=bits(minority=minority), folds=n_folds, repeats=2, seed=seed))
    tested = [[split.test for split in plan.splits if split.repeat == repeat] for repeat in range(2)]
    for tests in tested:
        assert sorted(np.concatenate(tests)) == list(range(90))
        assert np.ptp([np.bincount(plan.dataset.y[test]) for test in tests], axis=0).max() <= 1
    assert not np.array_equal(*map(np.concatenate, tested))
    assert all(sorted([*split.train, *split.test]) == list(range(90)) for split in plan.splits)


@given(st.integers(2, 11), st.integers(2, 4), st.sampled_from([None, 12, 60, 400]), st.integers(0, 1000))
def test_folds_are_those_of_scikit_learn(n_folds, n_classes, n_groups, seed):
    random = np.random.default_rng(seed)
    y = random.permutation(np.append(np.arange(44) % n_classes, random.integers(2, size=30)))
    groups = n_groups and random.permutation(np.append(range(12), random.integers(n_groups, size=62)))
    splitter = (StratifiedGroupKFold if n_groups else StratifiedKFold)(
        n_folds, shuffle=True, random_state=seed
    )
    folds = deal(y, groups, n_folds, seed)
    for fold, (_, test) in enumerate(splitter.split(y, y, groups)):
        assert np.flatnonzero(folds == fold).tolist() == test.tolist()


def test_very_many_groups_stay_whole_in_even_folds():
    X, y = bits(12_000, minority=0.01)
    groups = np.random.default_rng(0).permutation(np.append(np.arange(11_000), np.arange(1000) % 200))
    (plan,) = plan_job(small_job(data=(X, y), groups=groups, folds=4))
    assert pd.Series(plan.folds[0]).groupby(groups).nunique().max() == 1
    assert np.ptp([np.bincount(y[split.test]) for split in plan.splits], axis=0).max() <= 3


def test_a_store_holds_its_splits_rows_and_resumes_on_them_however_new_ones_are_dealt(stored, tmp_path):
    whole, job = stored(small_job(classifiers="knn,svm"), "whole"), small_job(classifiers="knn,svm")
    begun = stored(small_job())
    (plan,) = plan_job(job)
    kept = pd.read_parquet(begun.folder / "splits")
    assert [rows.tolist() for rows in kept["train"]] == [split.train.tolist() for split in plan.splits]
    plan.splits = plan_job(small_job(seed=1))[0].splits
    assert_same_results(fill(begun.folder, job, [plan]), whole)


def test_a_store_with_neither_splits_nor_parameters_resumes_and_refits(stored):
    grid = {"extractors": "chi2(k=3)>pca", "classifiers": "knn(n_neighbors=3),svm"}
    whole, begun = (
        stored(small_job(**grid), "whole"),
        stored(small_job(**grid | {"classifiers": "knn(n_neighbors=3)"})),
    )
    shutil.rmtree(begun.folder / "splits")
    manifest = json.loads((path := begun.folder / "manifest.json").read_text())
    del manifest["libraries"]
    for step in (step for steps in manifest["chains"].values() for step in steps):
        del step["parameters"]
    path.write_text(json.dumps(manifest))
    X, name = bits()[0], "chi2(k=3)>pca+none+knn(n_neighbors=3)"
    np.testing.assert_array_equal(*(store.pipeline(name).predict_proba(X) for store in (begun, whole)))
    assert_same_results(stored(small_job(**grid)), whole)


@pytest.mark.parametrize("is_older", [False, True])
def test_cells_are_not_added_under_another_scikit_learn(stored, is_older):
    results = stored(small_job())
    manifest = json.loads((path := results.folder / "manifest.json").read_text())
    if is_older:
        del manifest["libraries"]
    manifest.get("libraries", manifest["runs"][0]["packages"])["scikit-learn"] = "1.0"
    path.write_text(json.dumps(manifest))
    # A run that has nothing to add is let through, and does not pass the results off as its own.
    stored(small_job())
    with pytest.raises(InputError, match=r"--out, or pip install scikit-learn==1\.0\."):
        stored(small_job(classifiers="svm"))
    assert len(results.cells) == 3


def test_a_stored_pipeline_comes_back_equal(stored):
    job = small_job(
        extractors="chi2(k=2, fit_on=resampled)>pca",
        oversamplers="smote",
        classifiers="svm(C=2.0, class_weight={1: 3}), sklearn.linear_model.LogisticRegression(C=inf)",
    )
    manifest = Reader(stored(job).folder).manifest
    assert [manifest.pipeline(pipeline.labels) for pipeline in job.pipelines()] == job.pipelines()


def test_a_baseline_column_may_have_a_comma_in_its_name(stored):
    table = mixed().rename(columns={"age": "age, years"})
    grid = {"extractors": "none", "oversamplers": "none", "classifiers": "knn", "folds": 3}
    results = stored(Job.from_frame(table, "y", baseline=["age, years", "pulse"], **grid))
    model = results.pipeline("baseline(age, years, pulse)+none+logistic(class_weight=balanced)")
    for fitted in (model, clone(model).fit(table.drop(columns="y"), table["y"])):
        assert fitted.columns_used_ == ["age, years", "pulse"]
