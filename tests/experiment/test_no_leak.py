from dataclasses import replace

import numpy as np
import pytest

from binfeat_dask import Job
from binfeat_dask.engine.executor import run_in_order
from binfeat_dask.experiment.plan import plan_job
from binfeat_dask.experiment.tree import Tree, cells_by_split
from binfeat_dask.methods.registry import METHODS, Axis
from binfeat_dask.steps.values import Scored
from tests.support import bits, mixed, run_here, small_job

EXTRACTORS, OVERSAMPLERS, CLASSIFIERS = ([m for m in METHODS.values() if m.axis == axis] for axis in Axis)
QUICK = {"rf": "rf(n_estimators=20)", "boosting": "boosting(max_iter=10)"}
QUICK |= {"risk_forest": "risk_forest(n_estimators=20)", "lightgbm": "lightgbm(rounds=20)"}
# Every method, though not every combination.
GRIDS = [
    {"extractors": [f"{m.name}(k=2)" if m.selects else m.name for m in EXTRACTORS], "oversamplers": "smote"},
    {"extractors": "none,pca", "oversamplers": [m.name for m in OVERSAMPLERS]},
    {
        "extractors": [f"{m.name}(k=2, fit_on=resampled)" for m in EXTRACTORS if m.selects] or "none",
        "oversamplers": "resample,smote",
    },
    {"extractors": "chi2(k=2)", "oversamplers": "smote", "classifiers": "knn(threshold=[tuned, prevalence])"},
]


def first_folds_results(plan):
    results = run_in_order(next(cells_by_split(plan)))
    assert all(isinstance(result, Scored) for result in results), results
    return results


@pytest.mark.parametrize("grid", GRIDS)
def test_other_test_rows_change_nothing_that_is_fitted_or_predicted(grid):
    """Five test rows stay, as probes of the fitted pipeline. The rest change in every way, or go."""
    classifiers = [QUICK.get(m.name, m.name) for m in CLASSIFIERS]
    (plan,) = plan_job(Job.from_frame(mixed(), "y", folds=3, **{"classifiers": classifiers} | grid))
    others = np.flatnonzero(plan.folds[0] == 0)[5:]
    X, y = plan.dataset.X.copy(), plan.dataset.y.copy()
    X[others], y[others] = X[others] * 3 + 7, 1 - y[others]
    X[others[::2], ::2] = np.nan
    changed = replace(plan, dataset=replace(plan.dataset, X=X, y=y))
    before, after = first_folds_results(plan), first_folds_results(changed)
    for one, other in zip(before, after, strict=True):
        np.testing.assert_array_equal(one.scores[:5], other.scores[:5])
        np.testing.assert_array_equal(one.y_pred[:5], other.y_pred[:5])
        assert one.adjustments == other.adjustments
    assert all((one.scores[5:] != other.scores[5:]).any() for one, other in zip(before, after, strict=True))


def test_a_row_scores_the_same_alone_and_in_a_batch():
    job = small_job(
        extractors="none,pca,ica,tsne,umap", classifiers="knn,c45,rf(n_estimators=20),svm", data=bits(60)
    )
    (plan,) = plan_job(job)
    split = plan.splits[0]
    together, alone = Tree(plan, split), Tree(plan, replace(split, test=split.test[3:4]))
    results = (run_in_order(list(map(tree.cell, plan.pipelines))) for tree in (together, alone))
    for batch, row in zip(*results, strict=True):
        np.testing.assert_array_equal(row.scores, batch.scores[3:4])


def test_with_shuffled_labels_no_oversampler_finds_anything():
    grid = {
        "oversamplers": [m.name for m in OVERSAMPLERS],
        "classifiers": "knn,rf(n_estimators=30)",
        "folds": 5,
    }
    aucs = []
    for seed in range(6):
        X, y = bits(300, 20, minority=0.2, seed=seed)
        cells = run_here(small_job(data=(X, np.random.default_rng(seed).permutation(y)), **grid))
        aucs.append(cells.groupby(["oversampler", "classifier"])["roc_auc"].mean())
    assert np.abs(np.mean(aucs, axis=0) - 0.5).max() < 0.05


def test_sorting_a_file_by_class_moves_no_score_beyond_the_spread_between_seeds():
    spect = Job.from_source("spect").load("spect")

    def scores(order):
        grid = {"oversamplers": "none,adasyn", "classifiers": "knn,c45,rf(n_estimators=50),svm", "folds": 5}
        runs = [
            run_here(small_job(data=(spect.X[order], spect.y[order]), seed=seed, **grid))
            for seed in range(10)
        ]
        return np.array(
            [cells.groupby(["oversampler", "classifier"])["balanced_accuracy"].mean() for cells in runs]
        )

    shuffled = scores(np.random.default_rng(0).permutation(len(spect.y)))
    for order in (np.argsort(spect.y, kind="stable"), np.argsort(-spect.y, kind="stable")):
        assert (np.abs(scores(order).mean(axis=0) - shuffled.mean(axis=0)) < np.ptp(shuffled, axis=0)).all()
