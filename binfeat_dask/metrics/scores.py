"""The metrics, applied to predictions. An undefined score is NaN, and null when stored."""

from collections.abc import Callable, Iterable
from functools import partial

import numpy as np

from binfeat_dask.metrics.counts import Counts, against_rest, ratio
from binfeat_dask.metrics.definitions import METRICS, OF_CALLS
from binfeat_dask.metrics.probabilities import squared_errors
from binfeat_dask.metrics.ranks import Curve

# Scores are rounded to these, so that the last bits of a sum cannot settle a tie.
TIE_DECIMALS = 12
# The columns of the table of cells. Any other metric is computed from stored predictions when asked for.
_OF_COUNTS = ("accuracy", "balanced_accuracy", "sensitivity", "specificity", "precision", "f1", "mcc")
OF_RANKS = ("roc_auc", "average_precision")
STORED = (*_OF_COUNTS, *OF_RANKS, "brier")


def judged_classes(n_classes: int, positive: int | None) -> list[int]:
    """The positive one, or else all."""
    return list(range(n_classes)) if positive is None else [positive]


def of_judged(scores: np.ndarray, positive: int | None) -> np.ndarray:
    """From scores whose last axis has every class."""
    return scores if positive is None else scores[..., [positive]]


def of_counts(
    confusion: np.ndarray, positive: int | None, micro: bool = False, names: Iterable[str] = OF_CALLS
) -> dict[str, np.ndarray]:
    counts = Counts(confusion, positive, micro)
    return {name: METRICS[name].function(counts) for name in names}


def of_scores(
    name: str,
    truth: np.ndarray,
    scores: np.ndarray,
    weights: np.ndarray,
    micro: bool,
    sites: np.ndarray | None = None,
) -> np.ndarray:
    """In one fold, pipelines by draws. The last axis of `truth` and `scores` is for the judged classes."""
    function = METRICS[name].function
    if sites is not None and METRICS[name].reads == "scores":
        function = partial(_within_sites, function, np.repeat(sites, truth.shape[1] if micro else 1))
    if micro:
        weights = np.repeat(weights, truth.shape[1], axis=0)
        truth, scores = truth.reshape(-1, 1), scores.reshape(len(scores), -1, 1)
    by_class = zip(np.ascontiguousarray(truth.T), np.moveaxis(scores, -1, 0).copy(), strict=True)
    return np.mean([function(*of_class, weights) for of_class in by_class], axis=0)


def of_one_pipeline(
    name: str, y: np.ndarray, scores: np.ndarray, positive: int | None, micro: bool, sites: np.ndarray | None
) -> float:
    """In one fold, from its scores for every class."""
    truth, once = y[:, None] == judged_classes(scores.shape[1], positive), np.ones((len(y), 1), "u1")
    return of_scores(name, truth, of_judged(scores, positive)[None], once, micro, sites).item()


def _within_sites(
    function: Callable[..., np.ndarray],
    sites: np.ndarray,
    truth: np.ndarray,
    scores: np.ndarray,
    weights: np.ndarray,
) -> np.ndarray:
    """The mean of the sites' own figures, each counting by its cases."""
    total, n_cases = np.zeros((2, len(scores), weights.shape[1]))
    for rows in sites == np.unique(sites)[:, None]:
        values = function(truth[rows], scores.compress(rows, axis=1), weights[rows])
        worth = weights[rows & truth].sum(axis=0) * ~np.isnan(values)
        total, n_cases = total + np.nan_to_num(values) * worth, n_cases + worth
    return ratio(total, n_cases)


def measure(
    y_true: np.ndarray, y_pred: np.ndarray, scores: np.ndarray, are_probabilities: bool, positive: int | None
) -> dict[str, object]:
    """All that the table of cells says about one fold's predictions."""
    n_classes = scores.shape[1]
    confusion = np.bincount(y_true * n_classes + y_pred, minlength=n_classes**2).reshape(n_classes, -1)
    judged = judged_classes(n_classes, positive)
    truth, scores = y_true[:, None] == judged, scores[:, judged]
    by_class = [Curve(truth[:, column], scores[:, column]).areas() for column in range(len(judged))]
    micro = Curve(truth.ravel(), scores.ravel()).areas() if positive is None else by_class[0]
    return {
        "confusion": confusion.ravel().tolist(),
        **{name: int(count[judged].sum()) for name, count in against_rest(confusion).items()},
        **{name: float(value) for name, value in of_counts(confusion, positive, names=_OF_COUNTS).items()},
        **dict(zip(OF_RANKS, np.mean(by_class, axis=0).tolist(), strict=True)),
        **{f"{name}_micro": float(value) for name, value in zip(OF_RANKS, micro, strict=True)},
        "brier": float(squared_errors(truth, scores).mean()) if are_probabilities else np.nan,
    }
