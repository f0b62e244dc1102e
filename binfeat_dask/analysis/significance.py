"""Tests of differences, over folds and over datasets. An undefined figure is NaN."""

from typing import NamedTuple

import numpy as np

from binfeat_dask.metrics.scores import TIE_DECIMALS

ALPHA = 0.05


class FoldTest(NamedTuple):
    folds: int
    difference: float = np.nan
    low: float = np.nan
    high: float = np.nan
    t: float = np.nan
    p: float = np.nan
    p_better: float = np.nan
    p_equivalent: float = np.nan
    p_worse: float = np.nan


def corrected_t_test(
    differences: np.ndarray, n_folds: int, rope: float, worth: np.ndarray | None = None
) -> FoldTest:
    """Nadeau and Bengio's test of one difference a fold, over all repeats of `n_folds` folds.

    The probabilities are those of a true difference above, within and below ±`rope`, from the same
    t distribution read as a posterior (Corani and Benavoli 2015). Folds count by their `worth`, if given.
    """
    from scipy import special

    shares = np.where(np.isnan(differences), 0, 1.0 if worth is None else worth)
    defined, shares = differences[shares > 0], shares[shares > 0] / shares.sum()
    mean = shares @ defined if (n := len(defined)) else np.nan
    if n < 2 or n_folds < 2:
        return FoldTest(n, mean)
    if np.ptp(defined) < 10.0**-TIE_DECIMALS:
        mean = round(mean, TIE_DECIMALS) + 0.0
        # With no spread t is infinite, yet small folds can agree by chance. The sign test allows for that.
        p = 2.0 ** (1 - min(n, n_folds)) if mean else 1.0
        sides = (mean > rope, abs(mean) <= rope, mean < -rope)
        return FoldTest(n, mean, np.nan, np.nan, np.nan, p, *map(float, sides))
    # The second term is for the training rows that folds share.
    error = np.sqrt(np.cov(defined, aweights=shares) * (shares @ shares + 1 / (n_folds - 1)))
    reach, t = error * special.stdtrit(n - 1, 1 - ALPHA / 2), mean / error
    better, worse, tail = special.stdtr(n - 1, [(mean - rope) / error, (-mean - rope) / error, -abs(t)])
    return FoldTest(
        n, mean, mean - reach, mean + reach, t, 2 * tail, better, max(0, 1 - better - worse), worse
    )


def smallest_detectable(test: FoldTest, n_tests: int) -> float:
    """The least difference that Holm's first step would accept, given this test's spread."""
    from scipy import special

    quantiles = special.stdtrit(test.folds - 1, [1 - ALPHA / 2, 1 - ALPHA / 2 / n_tests])
    return (test.high - test.difference) * quantiles[1] / quantiles[0]


def holm(p: np.ndarray) -> np.ndarray:
    """
    >>> holm(np.array([0.04, np.nan, 0.01, 0.03])).tolist()
    [0.06, nan, 0.03, 0.06]
    """
    order = np.argsort(p)[: np.count_nonzero(~np.isnan(p))]
    adjusted = np.full(len(p), np.nan)
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(len(order), 0, -1)).clip(max=1)
    return adjusted


def wilcoxon(differences: np.ndarray) -> float:
    """The two-sided p of the signed-rank test. Zeros are left out."""
    from scipy import stats

    differences = differences[~np.isnan(differences)].round(TIE_DECIMALS)
    if len(differences) < 2:
        return np.nan
    return float(stats.wilcoxon(differences).pvalue) if differences.any() else 1.0


def fewest_datasets(n_tests: int) -> int:
    """With fewer, Wilcoxon's test finds nothing even if all datasets agree: its least p is 2 / 2^n.

    >>> fewest_datasets(1), fewest_datasets(15)
    (6, 10)
    """
    return int(np.log2(n_tests / ALPHA)) + 2


def friedman(scores: np.ndarray) -> tuple[np.ndarray, float, float]:
    """Each method's mean rank (1 is best), the statistic and p, from a table of datasets by methods."""
    from scipy import stats

    scores = scores.round(TIE_DECIMALS)
    ranks = stats.rankdata(-scores, axis=1).mean(axis=0)
    if not np.ptp(scores, axis=1).any():
        return ranks, 0.0, 1.0
    statistic, p = stats.friedmanchisquare(*scores.T)
    return ranks, float(statistic), float(p)
