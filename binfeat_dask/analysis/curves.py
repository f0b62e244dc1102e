"""The points of a pipeline's curves, from its out-of-fold predictions."""

import numpy as np

from binfeat_dask.metrics.ranks import Curve
from binfeat_dask.model.risk import OutOfFold

STEPS = np.linspace(0, 1, 401)
_MOST_BINS, _FEWEST_BINS, _ROWS_A_BIN = 10, 3, 25


def _folds(scored: OutOfFold, code: int) -> list[Curve]:
    """Those with both sides. The ranking averages over the same, so a mean curve's area is its figure."""
    split = scored.split
    folds = (split == fold for fold in np.unique(split))
    curves = (Curve(scored.y_true[own] == code, scored.scores[own, code]) for own in folds)
    return [curve for curve in curves if curve.is_defined]


def _mean(curves: list[np.ndarray]) -> np.ndarray:
    return np.mean(curves, axis=0) if curves else np.full(len(STEPS), np.nan)


def mean_roc(scored: OutOfFold, code: int) -> np.ndarray:
    """The sensitivity at each of `STEPS` in 1 − specificity."""
    points = ([np.append(0, count / count[-1]) for count in (c.fp, c.tp)] for c in _folds(scored, code))
    return _mean([np.interp(STEPS, across, up) for across, up in points])


def mean_precision(scored: OutOfFold, code: int) -> np.ndarray:
    """The precision with which each of `STEPS` in sensitivity is first reached."""
    return _mean(
        [
            (c.tp / (c.tp + c.fp))[np.searchsorted(c.tp / c.tp[-1], STEPS.clip(1e-9))]
            for c in _folds(scored, code)
        ]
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
