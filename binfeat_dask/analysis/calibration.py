"""Whether a pipeline's probabilities can be read as risks."""

from typing import NamedTuple

import numpy as np

from binfeat_dask.analysis.predictions import PredictedRows

# Trees and neighbours give probabilities of 0 and 1, which have no logit.
LEAST_PROBABILITY = 1e-3
_MOST_STEPS = 100


class Calibration(NamedTuple):
    # The positive class, or else the rarest.
    label: str
    observed_over_expected: float | None
    slope: float | None


def calibration_of(tested: PredictedRows, scores: list[np.ndarray]) -> Calibration:
    """From each repeat's out-of-fold probabilities, rows by judged classes."""
    column = int(tested.truth.sum(axis=0).argmin())
    risk = np.concatenate([of_repeat[:, column] for of_repeat in scores])
    truth = np.tile(tested.truth[:, column], len(tested.folds))
    ratio = float(truth.sum() / risk.sum()) if risk.any() else None
    label = tested.classes[column if tested.positive is None else tested.positive]
    return Calibration(label, ratio, calibration_slope(truth, risk))


def calibration_slope(truth: np.ndarray, risk: np.ndarray) -> float | None:
    """Of a logistic regression on the logit of the risk. It has none if the risk parts the classes."""
    risk = risk.clip(LEAST_PROBABILITY, 1 - LEAST_PROBABILITY)
    logit = np.log(risk / (1 - risk))
    ones, zeros = logit[truth], logit[~truth]
    if not (ones.size and zeros.size and ones.min() < zeros.max() and zeros.min() < ones.max()):
        return None
    design, fit = np.column_stack([np.ones_like(logit), logit - logit.mean()]), np.zeros(2)
    for _ in range(_MOST_STEPS):
        fitted = (1 + np.tanh(design @ fit / 2)) / 2
        curvature = (design.T * fitted * (1 - fitted)) @ design
        step = np.linalg.lstsq(curvature, design.T @ (truth - fitted))[0]
        fit += step
        if np.abs(step).max() < 1e-9:
            return float(fit[1])
    return None
