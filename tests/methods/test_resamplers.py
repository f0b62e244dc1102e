import warnings

import numpy as np
import pandas as pd
import pytest
from scipy.stats import chisquare
from sklearn.utils.class_weight import compute_sample_weight

from binfeat_dask.methods.adjustments import AdjustedWarning
from binfeat_dask.methods.samplers.biased_draw import Resample
from binfeat_dask.methods.samplers.class_balancer import ClassBalancer
from binfeat_dask.methods.samplers.spread_subsample import SpreadSubsample

FILTERS = {
    "Resample": Resample(bias=0),
    "Resample -B 1": Resample(),
    "Resample -B 0.5 -Z 150": Resample(bias=0.5, size_percent=150),
    "Resample -B 1 -no-replacement": Resample(replacement=False),
    "Resample -Z 70 -no-replacement": Resample(bias=0, size_percent=70, replacement=False),
    "SpreadSubsample": SpreadSubsample(spread=0),
    "SpreadSubsample -M 1": SpreadSubsample(),
    "SpreadSubsample -M 1.5": SpreadSubsample(spread=1.5),
    "SpreadSubsample -M 2 -X 50": SpreadSubsample(spread=2, max_count=50),
    "SpreadSubsample -M 1 -W": SpreadSubsample(keep_class_weights=True),
    "ClassBalancer": ClassBalancer(),
}


def test_counts_and_weights_are_wekas(shared):
    counts = pd.read_csv(shared / "reference" / "filters" / "counts.csv")
    assert set(counts["filter"]) == set(FILTERS)
    for (_, name), expected in counts[counts["rows_in"] > 0].groupby(["dataset", "filter"]):
        sampler, y = FILTERS[name], np.repeat(np.arange(len(expected)), expected["rows_in"])
        with warnings.catch_warnings(action="ignore", category=AdjustedWarning):
            _, labels = sampler.fit_resample(np.zeros((len(y), 1)), y)
        assert np.bincount(labels).tolist() == expected["rows_out"].tolist()
        weights = 1 if sampler.sample_weight_ is None else sampler.sample_weight_
        np.testing.assert_allclose(weights, expected["weight_each"].to_numpy()[labels], atol=1e-6)
        if not getattr(sampler, "replacement", False):
            assert len(set(sampler.sample_indices_)) == len(labels)


@pytest.mark.parametrize("sampler", [Resample(), SpreadSubsample(), ClassBalancer()])
def test_each_output_row_is_the_input_row_named_missing_values_and_all(sampler):
    X, y = np.column_stack([np.arange(30), np.full(30, np.nan)]), np.array(["a", "b", "b"] * 10)
    rows, labels = sampler.fit_resample(X, y)
    np.testing.assert_array_equal(rows, X[sampler.sample_indices_])
    assert (labels == y[sampler.sample_indices_]).all()


@pytest.mark.parametrize("kind", [Resample, SpreadSubsample])
def test_rows_are_drawn_uniformly_as_the_seed_decides(kind):
    X, y = np.arange(30)[:, None], np.repeat([0, 1], [20, 10])
    draws = np.array([kind(random_state=seed).fit_resample(X, y)[0].ravel() for seed in [0, *range(100)]])
    assert (draws[0] == draws[1]).all()
    assert chisquare(np.bincount(draws[draws < 20], minlength=20)).pvalue > 0.001


def test_the_balancers_weights_are_scikit_learns():
    y, balancer = np.array([2, 0, 0, 1, 0, 1, 0]), ClassBalancer()
    balancer.fit_resample(np.zeros((7, 1)), y)
    np.testing.assert_allclose(balancer.sample_weight_, compute_sample_weight("balanced", y))


def test_no_class_vanishes_and_a_whole_share_is_not_rounded_down():
    sampler = Resample(bias=0, size_percent=29)
    with pytest.warns(AdjustedWarning, match="class 1: one row kept"):
        _, labels = sampler.fit_resample(np.zeros((102, 1)), np.repeat([0, 1], [100, 2]))
    assert np.bincount(labels).tolist() == [29, 1] and len(sampler.notes_) == 1


def test_a_spread_below_one_is_refused():
    with pytest.raises(ValueError, match="spread"):
        SpreadSubsample(spread=0.5).fit_resample([[0], [1]], [0, 1])
