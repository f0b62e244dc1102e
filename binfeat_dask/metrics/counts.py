"""Metrics of calls. Each reads confusion counts, so weighting the rows only changes what is counted."""

import numpy as np


def ratio(above: np.ndarray, below: np.ndarray) -> np.ndarray:
    return above / np.where(below == 0, np.nan, below)


def against_rest(confusion: np.ndarray) -> dict[str, np.ndarray]:
    """Each class's counts, from matrices with true classes down and predicted ones across."""
    tp = np.diagonal(confusion, axis1=-2, axis2=-1)
    fp, fn = confusion.sum(axis=-2) - tp, confusion.sum(axis=-1) - tp
    return {"tp": tp, "fp": fp, "fn": fn, "tn": confusion.sum(axis=(-2, -1))[..., None] - tp - fp - fn}


class Counts:
    """Of any number of confusion matrices. The last axis of each array is for classes."""

    def __init__(self, confusion: np.ndarray, positive: int | None, micro: bool = False) -> None:
        tp, fp, fn, _ = counts = list(against_rest(confusion.astype(np.float64)).values())
        self.right, self.true, self.called = tp, tp + fn, tp + fp
        # Of the positive class; or else of every class, for a macro average, or of their sum.
        if positive is not None:
            counts = [count[..., [positive]] for count in counts]
        elif micro:
            counts = [count.sum(axis=-1, keepdims=True) for count in counts]
        self.tp, self.fp, self.fn, self.tn = counts


def accuracy(counts: Counts) -> np.ndarray:
    return ratio(counts.right.sum(axis=-1), counts.true.sum(axis=-1))


def balanced_accuracy(counts: Counts) -> np.ndarray:
    return ratio(counts.right, counts.true).mean(axis=-1)


def sensitivity(counts: Counts) -> np.ndarray:
    return ratio(counts.tp, counts.tp + counts.fn).mean(axis=-1)


def specificity(counts: Counts) -> np.ndarray:
    return ratio(counts.tn, counts.tn + counts.fp).mean(axis=-1)


def precision(counts: Counts) -> np.ndarray:
    return ratio(counts.tp, counts.tp + counts.fp).mean(axis=-1)


def f1(counts: Counts) -> np.ndarray:
    return ratio(2 * counts.tp, 2 * counts.tp + counts.fp + counts.fn).mean(axis=-1)


def mcc(counts: Counts) -> np.ndarray:
    true, called, total = counts.true, counts.called, counts.true.sum(axis=-1)
    spreads = (total**2 - (true**2).sum(axis=-1)) * (total**2 - (called**2).sum(axis=-1))
    return ratio(counts.right.sum(axis=-1) * total - (true * called).sum(axis=-1), np.sqrt(spreads))
