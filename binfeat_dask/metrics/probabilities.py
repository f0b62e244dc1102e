"""Metrics of probabilities: the Brier score, and the logistic line behind calibration."""

import numpy as np

from binfeat_dask.metrics.counts import ratio

_ROWS_AT_ONCE = 2048
_MOST_STEPS, _LONGEST_STEP = 500, 2


def weighted_sum(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """`values @ weights`, without a float copy of all the weights at once."""
    parts = (slice(start, start + _ROWS_AT_ONCE) for start in range(0, len(weights) or 1, _ROWS_AT_ONCE))
    flat = values.reshape(np.prod(values.shape[:-1]), len(weights))
    total = sum(flat[:, part] @ weights[part].astype(np.float64) for part in parts)
    return np.reshape(total, (*values.shape[:-1], -1))


def squared_errors(truth: np.ndarray, risk: np.ndarray) -> np.ndarray:
    return (risk - truth) ** 2


def brier(truth: np.ndarray, scores: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return ratio(weighted_sum(squared_errors(truth, scores), weights), weights.sum(axis=0))


def expit(log_odds: np.ndarray) -> np.ndarray:
    return np.exp(-np.logaddexp(0, -log_odds))


def logit(probability: np.ndarray, margin: float = 1e-12) -> np.ndarray:
    """The margin keeps 0 and 1 finite and, unlike clipping, makes no two values equal."""
    return np.log((probability + margin) / (1 - probability + margin))


def logistic_line(
    truth: np.ndarray, x: np.ndarray, strata: np.ndarray, penalty: float = 0, slope: float | None = None
) -> tuple[float, np.ndarray]:
    """Logistic regression with one slope, unless that is given, and an intercept for each stratum.

    Strata are numbered from 0, and each must hold both classes. `penalty` is a ridge on the slope.
    """

    def loss(odds: np.ndarray, slope: float) -> float:
        return float((np.logaddexp(0, odds) - truth * odds).sum() + penalty * slope**2 / 2)

    fitted, sizes = slope or 0.0, np.bincount(strata)
    intercepts = logit(np.bincount(strata, truth) / sizes) - fitted * np.bincount(strata, x) / sizes
    for _ in range(_MOST_STEPS):
        risk = expit(odds := intercepts[strata] + fitted * x)
        weight = risk * (1 - risk) + 1e-12
        totals = np.bincount(strata, weight)
        centres = np.bincount(strata, weight * x) / totals
        apart, tilt = x - centres[strata], 0.0
        if slope is None:
            tilt = ((truth - risk) @ apart - penalty * fitted) / (weight @ apart**2 + penalty)
        shifts = np.bincount(strata, truth - risk) / totals
        # Far from the answer, a whole Newton step can overshoot.
        length = max(np.abs(shifts).max(), abs(tilt) * np.sqrt(weight @ apart**2 / totals.sum()))
        scale = _LONGEST_STEP / max(length, _LONGEST_STEP)
        # That length is blind to rows whose risk is near 0 or 1. A move of under 1 in log-odds is safe.
        moves = shifts[strata] + tilt * apart
        while scale * np.abs(moves).max() > 1 and loss(odds + scale * moves, fitted + scale * tilt) > loss(
            odds, fitted
        ):
            scale /= 2
        fitted, intercepts = fitted + scale * tilt, intercepts + scale * (shifts - tilt * centres)
        if length < 1e-8:
            return float(fitted), intercepts
    raise ArithmeticError("the logistic curve of the risks did not converge")
