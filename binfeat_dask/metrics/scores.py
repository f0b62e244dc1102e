"""Scores of predictions, for one fold or many at once. An undefined score is NaN, and null when stored."""

import numpy as np

OF_COUNTS = ("accuracy", "balanced_accuracy", "sensitivity", "specificity", "precision", "f1", "mcc")
OF_RANKS = ("roc_auc", "average_precision")
METRICS = (*OF_COUNTS, *OF_RANKS, "brier")


def _ratio(above: np.ndarray, below: np.ndarray) -> np.ndarray:
    return above / np.where(below == 0, np.nan, below)


def against_rest(confusion: np.ndarray) -> dict[str, np.ndarray]:
    """Each class's counts, from matrices with true classes down and predicted ones across."""
    tp = np.diagonal(confusion, axis1=-2, axis2=-1)
    fp, fn = confusion.sum(axis=-2) - tp, confusion.sum(axis=-1) - tp
    return {"tp": tp, "fp": fp, "fn": fn, "tn": confusion.sum(axis=(-2, -1))[..., None] - tp - fp - fn}


def of_counts(confusion: np.ndarray, positive: int | None, micro: bool = False) -> dict[str, np.ndarray]:
    """With no positive class, classes are averaged (macro), or their counts summed first (micro)."""
    counts = against_rest(confusion.astype(np.float64))
    tp, fp, fn, tn = counts.values()
    true, predicted = tp + fn, tp + fp
    total, right = true.sum(axis=-1), tp.sum(axis=-1)
    spreads = (total**2 - (true**2).sum(axis=-1)) * (total**2 - (predicted**2).sum(axis=-1))
    overall = {
        "accuracy": _ratio(right, total),
        "balanced_accuracy": _ratio(tp, true).mean(axis=-1),
        "mcc": _ratio(right * total - (true * predicted).sum(axis=-1), np.sqrt(spreads)),
    }
    if positive is not None:
        tp, fp, fn, tn = (count[..., [positive]] for count in counts.values())
    elif micro:
        tp, fp, fn, tn = (count.sum(axis=-1, keepdims=True) for count in counts.values())
    return overall | {
        "sensitivity": _ratio(tp, tp + fn).mean(axis=-1),
        "specificity": _ratio(tn, tn + fp).mean(axis=-1),
        "precision": _ratio(tp, tp + fp).mean(axis=-1),
        "f1": _ratio(2 * tp, 2 * tp + fp + fn).mean(axis=-1),
    }


def _of_ranks(truth: np.ndarray, score: np.ndarray) -> tuple[float, float]:
    if truth.all() or not truth.any():
        return np.nan, np.nan
    order = np.argsort(-score)
    called = np.append(np.flatnonzero(np.diff(score[order])) + 1, len(score))
    tp = np.cumsum(truth[order])[called - 1]
    fp = called - tp
    new_tp, new_fp = np.diff(tp, prepend=0), np.diff(fp, prepend=0)
    return (new_fp * (tp - new_tp / 2)).sum() / (tp[-1] * fp[-1]), (new_tp * tp / called).sum() / tp[-1]


def measure(
    y_true: np.ndarray, y_pred: np.ndarray, scores: np.ndarray, are_probabilities: bool, positive: int | None
) -> dict[str, object]:
    """All that the table of cells says about one fold's predictions."""
    n_classes = scores.shape[1]
    confusion = np.bincount(y_true * n_classes + y_pred, minlength=n_classes**2).reshape(n_classes, -1)
    judged = list(range(n_classes)) if positive is None else [positive]
    truth, scores = y_true[:, None] == judged, scores[:, judged]
    by_class = [_of_ranks(truth[:, column], scores[:, column]) for column in range(len(judged))]
    micro = _of_ranks(truth.ravel(), scores.ravel()) if positive is None else by_class[0]
    return {
        "confusion": confusion.ravel().tolist(),
        **{name: int(count[judged].sum()) for name, count in against_rest(confusion).items()},
        **{name: float(value) for name, value in of_counts(confusion, positive).items()},
        **dict(zip(OF_RANKS, np.mean(by_class, axis=0).tolist(), strict=True)),
        **{f"{name}_micro": float(value) for name, value in zip(OF_RANKS, micro, strict=True)},
        "brier": float(((scores - truth) ** 2).mean()) if are_probabilities else np.nan,
    }
