"""The points of a pipeline's curves, from its out-of-fold predictions."""

from collections.abc import Callable

import numpy as np

from binfeat_dask.metrics.ranks import Curve
from binfeat_dask.model.risk import OutOfFold

STEPS = np.linspace(0, 1, 401)
_MOST_BINS, _FEWEST_BINS, _ROWS_A_BIN = 10, 3, 25


def compared(scored: OutOfFold, truth: np.ndarray, risk: np.ndarray) -> list[tuple[np.ndarray, Curve, float]]:
    """Each fold, or site in a fold, that has both sides: its entries, its curve and its share of the mean.

    As in the ranking, folds count alike, and sites by their cases.
    """
    block = scored.block
    order = np.argsort(block, kind="stable")
    blocks = np.split(order, np.flatnonzero(np.diff(block[order])) + 1)
    found = [(own, curve) for own in blocks if (curve := Curve(truth[own], risk[own])).is_defined]
    worth = np.array([1 if scored.site is None else curve.tp[-1] for _, curve in found])
    return [(*pair, share) for pair, share in zip(found, (worth / max(worth.sum(), 1)).tolist(), strict=True)]


def _mean(
    scored: OutOfFold, code: int, points: Callable[[Curve], np.ndarray], size: int = len(STEPS)
) -> np.ndarray:
    found = compared(scored, scored.y_true == code, scored.scores[:, code])
    return sum((share * points(curve) for _, curve, share in found), np.full(size, 0 if found else np.nan))


def mean_areas(scored: OutOfFold, code: int) -> np.ndarray:
    """The AUC and the average precision."""
    return _mean(scored, code, lambda c: np.array(c.areas()), 2)


def mean_roc(scored: OutOfFold, code: int) -> np.ndarray:
    """The sensitivity at each of `STEPS` in 1 − specificity."""
    return _mean(
        scored, code, lambda c: np.interp(STEPS, np.append(0, c.fp / c.fp[-1]), np.append(0, c.tp / c.tp[-1]))
    )


def mean_precision(scored: OutOfFold, code: int) -> np.ndarray:
    """The precision with which each of `STEPS` in sensitivity is first reached."""
    return _mean(
        scored, code, lambda c: (c.tp / (c.tp + c.fp))[np.searchsorted(c.tp / c.tp[-1], STEPS.clip(1e-9))]
    )


def reliability(truth: np.ndarray, risk: np.ndarray, n_rows: int) -> tuple[np.ndarray, np.ndarray]:
    """The mean risk and the observed share in bins of about equal size. Equal risks share a bin."""
    n_bins = np.clip(n_rows // _ROWS_A_BIN, _FEWEST_BINS, _MOST_BINS)
    edges = np.quantile(risk, np.arange(1, n_bins) / n_bins)
    bins = np.unique(np.searchsorted(edges, risk), return_inverse=True)[1]
    sizes = np.bincount(bins)
    return np.bincount(bins, risk) / sizes, np.bincount(bins, truth) / sizes


def net_benefit(truth: np.ndarray, risk: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
    """True less false positives a row, the false ones weighted by the threshold's odds.

    >>> net_benefit(np.array([True, True, False, False]), np.array([0.9, 0.1, 0.2, 0.1]), np.array([0.2]))
    array([0.1875])
    """
    true, false = (
        len(part) - np.searchsorted(np.sort(part), thresholds) for part in (risk[truth], risk[~truth])
    )
    return (true - false * thresholds / (1 - thresholds)) / len(truth)
