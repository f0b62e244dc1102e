"""Where a classifier's scores are cut into classes, if not where it would cut them itself."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from binfeat_dask.steps.step import Step
from binfeat_dask.steps.values import Scored


@dataclass(frozen=True, eq=False)
class Cutoff:
    # The positive class is called from this score up.
    score: float | None = None
    # Or else the class whose probability is highest over its share of the training rows.
    shares: np.ndarray | None = None

    def decide(self, y_pred: np.ndarray, scores: np.ndarray, positive: int | None) -> np.ndarray:
        if self.shares is not None:
            return (scores / np.where(self.shares > 0, self.shares, np.inf)).argmax(axis=1)
        if self.score is None or positive is None:
            return y_pred
        return np.where(scores[:, positive] >= self.score, positive, 1 - positive)


def class_shares(classifier: Any, y: np.ndarray, weights: np.ndarray | None, n_classes: int) -> np.ndarray:
    """As the classifier saw them: after resampling, row weights and its own class weights."""
    totals = np.bincount(y, weights, n_classes).astype(np.float64)
    class_weight = getattr(classifier, "class_weight", None)
    if isinstance(class_weight, dict):
        totals *= [class_weight.get(code, 1) for code in range(n_classes)]
    elif class_weight is not None:
        totals = np.sign(totals)
    return totals / totals.sum()


def tune(step: Step, positive: int, truths: list[np.ndarray], *inner: Scored) -> Cutoff:
    """From inner folds' scores: the best balanced accuracy, or the highest cut that is sensitive enough."""
    from sklearn.metrics import roc_curve

    is_positive = np.concatenate([[], *truths]) == positive
    if is_positive.all() or not is_positive.any():
        raise ValueError(
            f"a class has too few rows or groups for inner folds to choose the cut-off of {step.label}. "
            "Leave that setting out, and give --cutoff or --min-sensitivity to summary and predict"
        )
    scores = np.concatenate([scored.scores[:, positive] for scored in inner])
    false_alarms, sensitivity, cuts = (
        part[1:] for part in roc_curve(is_positive, scores, drop_intermediate=False)
    )
    if (least := step.cut.get("min_sensitivity")) is not None:
        chosen = int(np.argmax(sensitivity >= least))
    else:
        gain = (sensitivity - false_alarms).round(12)
        best = np.flatnonzero(gain == gain.max())
        chosen = int(best[len(best) // 2])
    # Midway to the next score down, which calls the same inner rows. Below the lowest, it calls every row.
    return Cutoff(float(cuts[chosen : chosen + 2].mean()) if chosen + 1 < len(cuts) else -np.inf)
