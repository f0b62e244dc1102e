"""The points of a pipeline's curves, from its out-of-fold predictions."""

from collections.abc import Iterator

import numpy as np
from sklearn.metrics import precision_recall_curve, roc_curve

from binfeat_dask.analysis.out_of_fold import OutOfFold
from binfeat_dask.model.risk import Recalibration

STEPS = np.linspace(0, 1, 401)
_MOST_BINS, _FEWEST_BINS, _ROWS_A_BIN = 10, 3, 25


def _folds(scored: OutOfFold, code: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Those with both sides. The ranking averages over the same, so a mean curve's area is its figure."""
    folds = scored.repeat * (scored.fold.max() + 1) + scored.fold
    for fold in np.unique(folds):
        truth = scored.y_true[folds == fold] == code
        if 0 < truth.sum() < len(truth):
            yield truth, scored.scores[folds == fold, code]


def _mean(curves: list[np.ndarray]) -> np.ndarray:
    return np.mean(curves, axis=0) if curves else np.full(len(STEPS), np.nan)


def mean_roc(scored: OutOfFold, code: int) -> np.ndarray:
    """The sensitivity at each of `STEPS` in 1 − specificity."""
    return _mean([np.interp(STEPS, *roc_curve(*fold)[:2]) for fold in _folds(scored, code)])


def mean_precision(scored: OutOfFold, code: int) -> np.ndarray:
    """The precision with which each of `STEPS` in sensitivity is first reached."""
    curves = []
    for fold in _folds(scored, code):
        precision, recall = (values[::-1] for values in precision_recall_curve(*fold)[:2])
        curves.append(precision[np.searchsorted(recall, STEPS.clip(1e-9))])
    return _mean(curves)


def recalibrated(scored: OutOfFold) -> np.ndarray:
    """Risks as `predict` gives them, but each from a curve that was fitted without its own row."""
    n_repeats = int(scored.repeat.max()) + 1
    folds, risks = np.tile(scored.fold[scored.repeat == 0], n_repeats), np.empty_like(scored.scores)
    for own in (folds == fold for fold in np.unique(folds)):
        curve = Recalibration.fit(
            scored.scores[~own], scored.y_true[~own], scored.are_probabilities, n_repeats
        )
        risks[own] = curve(scored.scores[own])
    return risks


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
