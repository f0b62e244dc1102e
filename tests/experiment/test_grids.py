"""The named grids, the fits that their cells share, and the indicators of gaps."""

from collections import Counter
from dataclasses import replace
from pathlib import Path

import numba
import numpy as np
import pytest

import binfeat_dask
from binfeat_dask import Job
from binfeat_dask.engine.executor import Executor
from binfeat_dask.errors import InputError
from binfeat_dask.experiment.grids import GRIDS
from binfeat_dask.experiment.plan import plan_job
from binfeat_dask.experiment.tree import Tree, count_steps
from binfeat_dask.steps.checking import check_step
from binfeat_dask.steps.clean import clean
from binfeat_dask.workflows import progress
from binfeat_dask.workflows.cells import CellRunner

JOBS = Path(__file__).parents[2] / "jobs"


def labels(source="spect", **options):
    return [pipeline.labels for pipeline in Job.from_source(source, **options).pipelines()]


def table_with_gaps(n_rows=150):
    """The values say nothing. Column 0 is missing in most cases, and columns 1 and 2 in the same few rows."""
    random = np.random.default_rng(0)
    X, y = random.normal(size=(n_rows, 5)), np.arange(n_rows) % 4 // 3
    X[random.random(n_rows) < 0.05 + 0.9 * y, 0] = np.nan
    X[::7, 1:3] = X[0, 3] = np.nan
    return X, y


def plan_of(X, y, **options):
    return plan_job(Job.from_arrays(X, y, **options))[0]


def run_split(plan, **options):
    return Executor().results(map(Tree(plan, plan.splits[0], **options).cell, plan.pipelines))


def test_the_default_grid_is_the_tuned_one_then_study_1s_and_the_controls():
    tuned, study = labels(grid="tuned"), labels(JOBS / "quickstart.toml")
    assert labels() == labels(grid="default") == tuned + labels(grid="study1", controls=True)
    assert labels(grid="study1") == labels(controls=False) == labels(JOBS / "study1_fraud.toml") == study
    assert labels(grid="study2") == labels(JOBS / "study2_synthetic.toml")


@pytest.mark.parametrize("grid", GRIDS)
def test_a_named_grids_settings_are_sound_as_no_job_checks_them(grid):
    job = Job.from_source("spect", grid=grid, controls=True, gaps=False)
    steps = {step for pipeline in job.pipelines() for step in pipeline.steps} | {*job.steps()}
    assert steps and not job.given_steps()
    for step in steps:
        check_step(step, ("a", "b", "c"))


def test_an_axis_replaces_that_of_the_named_grid_or_else_of_study_1():
    assert len(labels(classifiers="knn")) == 40
    assert len(labels(grid="tuned", oversamplers="none,smote")) == 2 * len(labels(grid="tuned"))
    assert labels(JOBS / "quickstart.toml", grid="tuned") == labels(grid="tuned")
    for options in ({"grid": "default"}, {"grid": "tuned", "extractors": "pca", "oversamplers": "none"}):
        with pytest.raises(InputError, match="replace the"):
            labels(classifiers="knn", **options)
    with pytest.raises(InputError, match=r"grid cannot be 'best'.*tuned"):
        labels(grid="best")


def test_only_the_tuned_grid_alone_has_five_folds():
    options = ({"grid": "tuned"}, {"grid": "tuned", "folds": 8}, {"grid": "study1"}, {})
    assert [plan_of(*table_with_gaps(), **given).n_folds for given in options] == [5, 8, 10, 10]


def test_a_tall_table_goes_without_kernels_unless_they_are_named(capsys):
    X, y = table_with_gaps(4001)
    options = ({"grid": "tuned"}, {"classifiers": "kernel_logistic"})
    left, named = ({step.method.name for step in plan_of(X, y, **given).steps} for given in options)
    assert left == {"elastic_net", "risk_forest", "lightgbm"} and "kernel_logistic" in named
    progress.RunLog(quiet=False).introduce(plan_of(X, y, grid="tuned"))
    assert "kernel_logistic is left out, as it is too slow above 4,000 rows" in capsys.readouterr().err
    assert not plan_of(X[:4000], y[:4000], grid="tuned").left_out


@pytest.mark.parametrize("oversampler", ["none", "class_balancer"])
def test_a_cell_has_the_same_id_and_scores_alone_and_on_a_shared_path(oversampler):
    plan = plan_of(*table_with_gaps(), grid="tuned", oversamplers=oversampler)
    shared = count_steps(plan)[1]
    assert shared >= Counter(elastic_net=10, kernel_logistic=10, lightgbm=10) and shared.total() <= 40
    for pipeline, together in zip(plan.pipelines, run_split(plan), strict=True):
        alone = replace(plan, pipelines=[pipeline])
        assert len({Tree(each, plan.splits[0]).cell(pipeline).id for each in (plan, alone)}) == 1
        (cell,) = run_split(alone)
        assert np.array_equal(cell.scores, together.scores) and np.array_equal(cell.y_pred, together.y_pred)


@pytest.mark.parametrize("is_binary", [False, True])
def test_indicators_are_learned_from_the_training_rows_and_equal_ones_are_one(is_binary):
    X, y = table_with_gaps()
    X = np.where(np.isnan(X), X, X > 0) if is_binary else X
    split = plan_of(X, y).splits[0]
    X[split.test, 4] = np.nan
    dataset = plan_of(X, y).dataset
    plain, marked = clean(split, dataset), clean(split, dataset, marks_gaps=True)
    assert marked.columns.names[5:] == (dataset.columns[:1], dataset.columns[1:3])
    assert np.array_equal(marked.X_train, np.hstack([plain.X_train, np.isnan(X[split.train, :2])]))
    assert np.array_equal(marked.X_test, np.hstack([plain.X_test, np.isnan(X[split.test, :2])]))


def test_gaps_reach_the_tuned_models_alone_and_a_flag_withholds_them():
    X, y = table_with_gaps(400)
    X = np.where(np.isnan(X), X, X > -2)
    grid = {"extractors": "none", "oversamplers": "none", "classifiers": "elastic_net,logistic", "folds": 2}
    told, plain = run_split(plan := plan_of(X, y, **grid), keeps_models=True)
    untold, same = run_split(withheld := plan_of(X, y, gaps=False, **grid))
    assert told.measures["roc_auc"] > 0.9 and max(untold.measures["roc_auc"], plain.measures["roc_auc"]) < 0.6
    assert [pipeline.labels[2] for pipeline in withheld.pipelines] == ["elastic_net(gaps=False)", "logistic"]
    assert np.array_equal(same.scores, plain.scores)
    assert np.array_equal(told.model.answer(plan.dataset.X[plan.splits[0].test])[1], told.scores)


def test_a_run_says_that_it_is_compiling_once_and_only_if_it_is(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(progress, "_SECONDS_BETWEEN_LOOKS", 0)
    for n_notices in (1, 0):
        log = progress.RunLog(quiet=False)
        log.say_if_compiling()
        assert capsys.readouterr().err == ""
        assert numba.njit(cache=True)(lambda: 1)() == 1
        log.say_if_compiling()
        log.say_if_compiling()
        assert capsys.readouterr().err.count("Compiling") == n_notices


def test_the_tuned_models_are_stored_before_any_other_starts(tmp_path, monkeypatch):
    stream, stored = Executor.stream, []

    def noting(executor, work, should_stop):
        stored.append(
            binfeat_dask.Results(tmp_path).query("SELECT classifier FROM cells").classifier.tolist()
        )
        return stream(executor, work, should_stop)

    monkeypatch.setattr(Executor, "stream", noting)
    grid = {"extractors": "none", "oversamplers": "none", "classifiers": "knn,elastic_net(penalty=[0.5,0.1])"}
    job = Job.from_arrays(*table_with_gaps(), folds=2, workers=1, **grid)
    with CellRunner(job, None, progress.RunLog(quiet=True)) as runner:
        runner.run(tmp_path, plan_job(job))
    assert stored[0] == [] and Counter(stored[1]) == {f"elastic_net(penalty={at})": 2 for at in (0.5, 0.1)}
    assert runner.n_computed == 6
    with pytest.raises(InputError, match="which values are missing, and one of those could still win"):
        binfeat_dask.run(Job.from_arrays(*table_with_gaps(), folds=2, gaps=False, out=tmp_path, **grid))
