"""Each statistic equals an independent one."""

from itertools import product

import numpy as np
import pytest
from baycomp import CorrelatedTTest
from scipy import stats
from statsmodels.stats.multitest import multipletests

from binfeat_dask.analysis.significance import (
    corrected_t_test,
    fewest_datasets,
    friedman,
    holm,
    smallest_detectable,
    wilcoxon,
)


@pytest.mark.parametrize(("folds", "repeats"), [(3, 1), (10, 1), (5, 4)])
def test_the_corrected_t_test_equals_baycomps_and_a_rescaled_one_of_scipys(folds, repeats):
    first, second = np.random.default_rng(folds).normal([[0.72], [0.7]], 0.03, (2, folds * repeats))
    test = corrected_t_test(first - second, folds, rope=0.01)
    chances = CorrelatedTTest.probs(first, second, rope=0.01, runs=repeats)
    assert (test.p_better, test.p_equivalent, test.p_worse) == pytest.approx(chances)
    assert test.p == pytest.approx(2 * min(CorrelatedTTest.probs(first, second, runs=repeats)))
    plain, widening = stats.ttest_rel(first, second), np.sqrt(1 + folds * repeats / (folds - 1))
    assert test.t == pytest.approx(plain.statistic / widening)
    interval = test.difference + (np.array(plain.confidence_interval()) - test.difference) * widening
    assert (test.low, test.high) == pytest.approx(interval)


def test_undefined_folds_are_left_out():
    assert corrected_t_test(np.array([0.1, np.nan, 0.3]), 3, 0.01) == corrected_t_test(
        np.array([0.1, 0.3]), 3, 0.01
    )
    assert np.isnan(corrected_t_test(np.array([0.1, np.nan]), 2, 0.01).p)


def test_a_few_equal_differences_are_no_proof():
    assert corrected_t_test(np.full(3, 0.1), 3, 0.01).p == stats.binomtest(3, 3).pvalue
    assert corrected_t_test(np.zeros(3), 3, 0.01).p == 1


def test_the_smallest_detectable_difference_just_passes_holms_first_step():
    noise = np.random.default_rng(0).normal(0, 0.05, 10)
    least = smallest_detectable(corrected_t_test(noise, 10, 0.01), 20)
    assert corrected_t_test(noise - noise.mean() + least, 10, 0.01).p * 20 == pytest.approx(0.05)


def test_holm_equals_statsmodels():
    p = np.random.default_rng(0).random(30).round(2) ** 3
    np.testing.assert_allclose(holm(p), multipletests(p, method="holm")[1])


@pytest.mark.parametrize("differences", [[3, 1, -2, 5, 4, 6, 7], [1, 1, -1, 0, 2, 3, 3]])
def test_wilcoxon_equals_a_count_of_all_signs(differences):
    signed = np.array([value for value in differences if value])
    ranks = stats.rankdata(abs(signed))
    sums = np.array(list(product([-1, 1], repeat=len(signed)))) @ ranks
    assert wilcoxon(np.array(differences) / 100) == pytest.approx(
        np.mean(abs(sums) >= abs(np.sign(signed) @ ranks))
    )


@pytest.mark.parametrize("n_tests", [1, 4, 16])
def test_the_fewest_datasets_are_just_enough(n_tests):
    least = fewest_datasets(n_tests)
    assert wilcoxon(np.arange(1.0, least + 1)) < 0.05 / n_tests <= wilcoxon(np.arange(1.0, least))


def test_friedman_on_a_case_worked_by_hand():
    ranks, statistic, p = friedman(np.array([[9, 8, 7], [9, 7, 8], [9, 8, 7], [8, 9, 7]]) / 10)
    assert ranks.tolist() == [1.25, 2, 2.75]
    # 12 N / (k (k + 1)) × Σ (rank − 2)², with two degrees of freedom.
    assert (statistic, p) == pytest.approx((4.5, np.exp(-4.5 / 2)))
    assert friedman(np.ones((4, 3)))[2] == 1
