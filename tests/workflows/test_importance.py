"""The ways in which permutation importance saves work."""

import threading
import time
import warnings

import numpy as np
import pandas as pd
import pytest

from binfeat_dask.engine.executor import Executor
from binfeat_dask.experiment.plan import plan_job
from binfeat_dask.model import permutation
from binfeat_dask.model.ensemble import Blend
from binfeat_dask.model.fitting import fit_model
from tests.support import bits, small_job


def fits_of(monkeypatch, plan, blend=None):
    """What importance fits, as the plan, blend and split of each fit."""
    fits = []
    monkeypatch.setattr(permutation, "fit_model", lambda *given: fits.append(given[:3]) or fit_model(*given))
    permutation.permutation_importance(plan, blend, Executor(), False)
    return fits


def test_ten_folds_take_five_fits_that_test_each_row_once_and_part_no_group(monkeypatch):
    groups = np.arange(90) % 30
    (plan,) = plan_job(small_job(classifiers="naive_bayes", folds=10, groups=groups))
    splits = [split for *_, split in fits_of(monkeypatch, plan)]
    assert len(splits) == 5
    assert sorted(np.concatenate([split.test for split in splits])) == list(range(90))
    assert not any(set(groups[split.train]) & set(groups[split.test]) for split in splits)


def test_a_methods_settings_take_turns_by_weight_and_other_members_are_always_fitted(monkeypatch):
    classifiers = "elastic_net(penalty=[0.25, 0.125]), naive_bayes, logistic"
    (plan,) = plan_job(small_job(classifiers=classifiers, folds=5))
    weights, ones = np.array([0.3, 0.2, 0.4, 0.1]), np.ones((4, 1))
    blend = Blend(np.arange(4), weights, np.ones(4, bool), ones, 0 * ones, np.array([0.7, 0.3]), 1)
    fits = fits_of(monkeypatch, plan, blend)
    assert [used.members.tolist() for _, used, _ in fits] == [[0, 2, 3]] * 3 + [[1, 2, 3]] * 2
    for fitted, used, _ in fits:
        assert fitted.pipelines == [plan.pipelines[at] for at in used.members]
        assert used.weights.tolist() == [0.5, 0.4, 0.1]


def test_columns_lose_the_same_whether_scored_together_or_one_by_one(monkeypatch):
    X, y = bits(120)
    X = np.column_stack([X, np.random.default_rng(0).normal(y)])
    (plan,) = plan_job(small_job(data=(X, y), classifiers="logistic"))
    together = permutation.permutation_importance(plan, None, Executor(), False)
    monkeypatch.setattr(permutation, "_MOST_VALUES_AT_ONCE", 1)
    pd.testing.assert_frame_equal(permutation.permutation_importance(plan, None, Executor(), False), together)
    assert together["roc_auc_lost"][0] > 0.05


@pytest.mark.parametrize(("classifier", "most"), [("naive_bayes", 1), ("sklearn.naive_bayes.GaussianNB", 0)])
def test_fits_run_one_fold_ahead_of_slow_shuffles_and_a_plug_ins_none(monkeypatch, classifier, most):
    (plan,) = plan_job(small_job(classifiers=classifier, folds=5))
    losses, shuffled, leads = permutation._Test.losses, [], []

    def slowly(*given):
        time.sleep(0.05)
        yield from losses(*given)
        shuffled.append(True)

    def fit(*given):
        leads.append(len(leads) - len(shuffled))
        return fit_model(*given)

    monkeypatch.setattr(permutation._Test, "losses", slowly)
    monkeypatch.setattr(permutation, "fit_model", fit)
    permutation.permutation_importance(plan, None, Executor(), False)
    assert len(leads) == 5 and max(leads) <= most


def test_warnings_still_reach_the_user_after_a_fit_and_a_shuffle_caught_them_at_once(monkeypatch):
    (plan,) = plan_job(small_job(classifiers="naive_bayes", folds=2))
    losses, (fit_began, shuffle_began, fit_ended) = (
        permutation._Test.losses,
        (threading.Event() for _ in "abc"),
    )

    def shuffle(*given):
        assert fit_began.wait(10)
        # As scikit-learn does whenever it checks rows.
        with warnings.catch_warnings():
            shuffle_began.set()
            assert fit_ended.wait(10)
        yield from losses(*given)

    def fit(plan, blend, split, executor):
        if split.fold:
            with warnings.catch_warnings(record=True):
                fit_began.set()
                assert shuffle_began.wait(10)
        fitted = fit_model(plan, blend, split, executor)
        if split.fold:
            fit_ended.set()
        return fitted

    monkeypatch.setattr(permutation._Test, "losses", shuffle)
    monkeypatch.setattr(permutation, "fit_model", fit)
    with warnings.catch_warnings(record=True, action="always") as shown:
        permutation.permutation_importance(plan, None, Executor(), False)
        warnings.warn("later", stacklevel=1)
    assert "later" in [str(one.message) for one in shown]
