"""How risks compare with what happened: a smooth curve with its band, and the spread of the risks."""

from typing import NamedTuple

import numpy as np
from scipy import special

from binfeat_dask.analysis import intervals
from binfeat_dask.analysis.performance import by_rows_if_few_groups, rarer
from binfeat_dask.metrics.probabilities import expit, logit
from binfeat_dask.model.risk import OutOfFold

# Harrell's quantiles for the knots, by the fewest cases that can bear them.
_KNOTS = {200: (0.05, 0.275, 0.5, 0.725, 0.95), 75: (0.05, 0.35, 0.65, 0.95), 0: (0.1, 0.5, 0.9)}
_N_POINTS, _MOST_STEPS = 100, 50
# The curve stops short of the few most extreme rows, which cannot carry it.
_ROWS_BEYOND = 5
# A published score may give a risk of exactly 0 or 1.
_LEAST_RISK = 1e-6


class SmoothCurve(NamedTuple):
    predicted: np.ndarray
    observed: np.ndarray
    # The 95% band, at each point alone. None where no interval is honest.
    low: np.ndarray | None
    high: np.ndarray | None


def smooth_curve(scored: OutOfFold, code: int) -> SmoothCurve | None:
    """A logistic regression on a restricted cubic spline of the risk's log-odds, if the rows allow one."""
    truth, x = scored.y_true == code, logit(scored.scores[:, code].clip(_LEAST_RISK, 1 - _LEAST_RISK))
    cases, n_repeats = rarer(truth), scored.n_repeats
    if (n_cases := cases.sum() // n_repeats) < intervals.FEWEST_CASES:
        return None
    lowest, highest = np.sort(x)[[(_ROWS_BEYOND - 1) * n_repeats, -_ROWS_BEYOND * n_repeats]]
    if highest - lowest < 1e-6:
        return None
    knots = np.unique(np.quantile(x, next(at for fewest, at in _KNOTS.items() if n_cases >= fewest)))
    # Where the lowest risks have no case at all, fewer knots may still have a finite fit.
    for tried in (knots, np.unique(np.quantile(x, _KNOTS[0])), knots[:0]):
        if (fit := _fit(terms := _spline(x, tried), truth)) is not None:
            break
    else:
        return None
    (coefficients, inverse), predicted = fit, np.linspace(expit(lowest), expit(highest), _N_POINTS)
    points = _spline(logit(predicted), tried)
    middle, (scored, _) = points @ coefficients, by_rows_if_few_groups(scored, cases)
    if not intervals.question(scored, cases).has_interval:
        return SmoothCurve(predicted, expit(middle), None, None)
    variance, reach = ((points @ inverse) * points).sum(axis=1) * n_repeats, special.ndtri(0.975)
    if scored.is_grouped:
        influences = terms @ inverse * (truth - expit(terms @ coefficients))[:, None]
        between = [intervals.variance_of(influences @ point, scored.unit, cases) for point in points]
        variance = np.maximum(variance, between)
        reach = special.stdtrit(intervals.Support.of(scored, cases).degrees, 0.975)
    return SmoothCurve(predicted, *(expit(middle + side * reach * np.sqrt(variance)) for side in (0, -1, 1)))


def _spline(x: np.ndarray, knots: np.ndarray) -> np.ndarray:
    """A constant, x, and cubics that are straight beyond the outer knots."""
    if len(knots) < 3:
        return np.column_stack([np.ones(len(x)), x])
    cubes = (x[:, None] - knots).clip(0) ** 3
    tails = (cubes[:, :-1] - cubes[:, -1:]) / (knots[-1] - knots[:-1])
    return np.column_stack([np.ones(len(x)), x, (tails[:, :-1] - tails[:, -1:]) / np.ptp(knots)])


def _fit(terms: np.ndarray, truth: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
    """The coefficients and their covariance, by Newton's method. None if there is no finite answer.

    `RidgeFit` caps its steps, so it gives up on the huge coefficients that nearly parted classes need.
    """
    coefficients = np.zeros(terms.shape[1])
    for _ in range(_MOST_STEPS):
        risk = expit(terms @ coefficients)
        information = terms.T * (risk * (1 - risk)) @ terms
        if not np.linalg.cond(information) < 1e11:
            return None
        coefficients = coefficients + (step := np.linalg.solve(information, (truth - risk) @ terms))
        if np.abs(terms @ step).max() < 1e-7:
            return coefficients, np.linalg.inv(information)
    return None


def intercept_shift(truth: np.ndarray, risk: np.ndarray) -> float:
    """What must be added to every risk's log-odds for the risks to add up to the cases. NaN for one class."""
    if truth.all() or not truth.any():
        return np.nan
    from scipy.optimize import brentq

    odds = logit(risk)
    return float(brentq(lambda shift: expit(odds + shift).sum() - truth.sum(), -60, 60))


def histogram(risk: np.ndarray, edges: np.ndarray, fewest: int) -> tuple[np.ndarray, np.ndarray]:
    """The share of the rows in each bin, and the bins' edges. Bins are joined until they hold `fewest`.

    A joined bin's share is spread over its width.

    >>> histogram(np.array([0.1, 0.1, 0.3, 0.9]), np.linspace(0, 1, 5), 2)[0].round(2).tolist()
    [0.5, 0.17]
    """
    below, kept = np.append(0, np.histogram(risk.clip(max=edges[-1]), edges)[0].cumsum()), [0]
    for at in range(1, len(edges) - 1):
        if below[at] - below[kept[-1]] >= fewest and below[-1] - below[at] >= fewest:
            kept.append(at)
    kept.append(len(edges) - 1)
    return np.diff(below[kept]) / np.diff(kept) / max(len(risk), 1), edges[kept]
