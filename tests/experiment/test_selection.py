import numpy as np
import pytest

from binfeat_dask import InputError, Job
from binfeat_dask.experiment.plan import plan_job
from binfeat_dask.experiment.tree import count_steps
from binfeat_dask.methods import ChiSquaredSelector, WrapperSelector
from binfeat_dask.methods.registry import METHODS
from binfeat_dask.steps.extract import groups_after
from tests.support import bits, cells_of, evaluate, mixed, run_here, small_job

SELECTORS = [name for name, method in METHODS.items() if method.selects]


def counts(**grid):
    n_cells, steps = count_steps(plan_job(small_job(**grid))[0])
    return {"cells": n_cells // 3} | {name: count // 3 for name, count in steps.items()}


def test_one_ranking_serves_every_k_and_chains_share_their_beginnings():
    grid = {
        "extractors": "wrapper(k=[2,3,4]), wrapper(k=2)>pca, wrapper(k=2)>pca>umap",
        "oversamplers": "none,smote",
    }
    assert counts(**grid) == {
        "cells": 10,
        "clean": 1,
        "wrapper": 1,
        "select": 3,
        "pca": 1,
        "umap": 1,
        "smote": 5,
    }


def test_the_two_orders_are_one_cell_when_there_is_no_resampler():
    job = small_job(extractors="chi2(k=2, fit_on=[original, resampled])", oversamplers="none,resample")
    assert [pipeline.labels[:2] for pipeline in job.pipelines()] == [
        ("chi2(k=2)", "none"),
        ("chi2(k=2)", "resample"),
        ("chi2(fit_on=resampled, k=2)", "resample"),
    ]


def test_a_mistaken_order_is_refused():
    with pytest.raises(InputError, match="Did you mean 'resampled'"):
        small_job(extractors="chi2(fit_on=resample)").pipelines()


def test_a_selector_fitted_on_resampled_rows_goes_on_from_the_original_ones():
    cell = cells_of(small_job(extractors="chi2(k=3, fit_on=resampled)", oversamplers="spread_subsample"))[0]
    selection = cell.parents[0]
    cleaned, ranking = selection.parents
    fold, kept = evaluate(cleaned), evaluate(ranking.parents[1]).rows
    assert np.bincount(fold.y_train[kept]).tolist() == [18, 18]
    expected = ChiSquaredSelector(k=3).fit(fold.X_train[kept], fold.y_train[kept])
    np.testing.assert_allclose(evaluate(ranking).scores, expected.scores_[expected.order_])
    np.testing.assert_array_equal(evaluate(selection).X_train, expected.transform(fold.X_train))


@pytest.mark.parametrize("oversampler", ["resample", "smote", "imblearn.over_sampling.RandomOverSampler"])
def test_copies_of_a_row_stay_on_one_side_of_the_wrappers_inner_folds(oversampler, monkeypatch):
    seen = []
    fit = WrapperSelector.fit

    def watched(self, X, y, sample_weight=None, groups=None):
        seen.append((X, fit(self, X, y, sample_weight, groups).fold_of_row_))

    monkeypatch.setattr(WrapperSelector, "fit", watched)
    run_here(
        small_job(data=bits(90, 40), extractors="wrapper(k=1, fit_on=resampled)", oversamplers=oversampler)
    )
    assert len(seen) == 3
    for X, inner_folds in seen:
        n_distinct = len(np.unique(X, axis=0))
        assert n_distinct < len(X)
        assert len(np.unique(np.column_stack([X, inner_folds]), axis=0)) == n_distinct


def test_a_cell_does_not_depend_on_the_largest_k_in_its_grid():
    alone, beside = (run_here(small_job(extractors=f"wrapper(k={k})")) for k in (2, [2, 5]))
    beside = beside[beside.extractor == "wrapper(k=2)"]
    assert [cell.id for cell in alone.cell] == [cell.id for cell in beside.cell]
    assert alone.brier.tolist() == beside.brier.tolist()


def test_a_category_counts_once_and_too_large_a_k_keeps_all_and_says_so():
    cells = run_here(
        Job.from_frame(mixed(), "y", extractors="chi2(k=[2, 9])", oversamplers="none", classifiers="svm")
    )
    assert set(zip(cells.n_features, cells.note, strict=True)) == {
        (2, ""),
        (5, "chi2: k = 9 is more than the 5 features, so all are kept"),
    }


@pytest.mark.parametrize("selector", SELECTORS)
def test_after_selecting_among_2000_columns_of_noise_the_auc_stays_near_a_half(selector):
    aucs = [
        run_here(
            small_job(data=bits(300, 2000, signal=0, seed=seed), extractors=f"{selector}(k=4)")
        ).roc_auc.mean()
        for seed in range(2)
    ]
    assert np.mean(aucs) == pytest.approx(0.5, abs=0.07)


def test_rows_that_smoten_votes_for_keep_to_their_neighbours_groups():
    grid = {"extractors": "chi2(k=3, fit_on=resampled)", "oversamplers": "smoten", "classifiers": "knn"}
    cell = cells_of(Job.from_frame(mixed(200), "y", **grid))[0]
    fold, resampling = (evaluate(node) for node in cell.parents[0].parents[1].parents)
    encode, of_class = fold.columns.encode, fold.y_train == resampling.new_y[0]
    distances = ((encode(resampling.new_X)[:, None] - encode(fold.X_train[of_class])) ** 2).sum(axis=2)
    expected = fold.groups[of_class][distances.argmin(axis=1)]
    np.testing.assert_array_equal(groups_after(fold, resampling)[len(fold.groups) :], expected)
    assert evaluate(cell).measures["n_features"] == 3
