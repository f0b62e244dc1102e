"""Sequential minimal optimisation of an SVM's dual, with the second-order pairs of Fan, Chen and Lin (2005).

Each multiplier carries its row's sign, and they sum to 0. A row's residual is its sign less its decision
value without the intercept.
"""

from typing import Any, NamedTuple

import numpy as np

from binfeat_dask.compiled import inner_kernel, kernel
from binfeat_dask.methods.numerics.lanes import LANES, PLACES, as_floats, greatest, least, load, repeat, where

CONVERGED, OUT_OF_STEPS = -1, -2
ABSENT = -1
_LEAST_CURVATURE = 1e-12


class Gram(NamedTuple):
    """The rows of the kernel matrix that are at hand."""

    rows: np.ndarray
    slots: np.ndarray  # where each row is in `rows`, or ABSENT
    diagonal: np.ndarray


def multiplier_bounds(signs: np.ndarray, costs: np.ndarray) -> np.ndarray:
    return np.sort([np.zeros_like(costs), signs * costs], axis=0)


@inner_kernel
def _first_greatest(values: Any, firsts: Any) -> tuple[int, float]:
    """Each lane holds its own greatest value, and the first row of the block that it was found in."""
    value = greatest(values)
    return least(where(values == value, firsts + load(PLACES, 0), 2**62)), value


@inner_kernel
def _find_rising(bounds: np.ndarray, multipliers: np.ndarray, residuals: np.ndarray) -> Any:
    """The row of greatest residual that can rise, its residual, and the least of those that can fall."""
    highest, lowest, firsts = repeat(-np.inf), repeat(np.inf), repeat(0)
    for first in range(0, len(residuals), LANES):
        own, multiplier = load(residuals, first), load(multipliers, first)
        is_higher = (own > highest) & (multiplier < load(bounds[1], first))
        highest, firsts = where(is_higher, own, highest), where(is_higher, first, firsts)
        lowest = where((own < lowest) & (multiplier > load(bounds[0], first)), own, lowest)
    return *_first_greatest(highest, firsts), least(lowest)


@inner_kernel
def _find_falling(gram: Gram, rising: int, lower: Any, multipliers: Any, residuals: Any) -> tuple[int, float]:
    """The partner with which the objective gains most, and twice that gain."""
    products, own, highest = gram.rows[gram.slots[rising]], gram.diagonal[rising], residuals[rising]
    best, firsts = repeat(-np.inf), repeat(0)
    for first in range(0, len(residuals), LANES):
        slope = highest - load(residuals, first)
        curvature = own + load(gram.diagonal, first) - 2 * as_floats(load(products, first))
        gain = slope * slope / where(curvature > _LEAST_CURVATURE, curvature, _LEAST_CURVATURE)
        is_better = (gain > best) & (slope > 0) & (load(multipliers, first) > load(lower, first))
        best, firsts = where(is_better, gain, best), where(is_better, first, firsts)
    return _first_greatest(best, firsts)


@kernel()
def optimise_pairs(
    gram: Gram,
    bounds: np.ndarray,
    multipliers: np.ndarray,
    residuals: np.ndarray,
    tolerance: float,
    most_steps: int,
) -> tuple[int, int]:
    """Give CONVERGED, OUT_OF_STEPS or the absent row that is needed to go on, and the steps taken."""
    lower, upper = bounds[0], bounds[1]
    for step in range(most_steps):
        rising, highest, lowest = _find_rising(bounds, multipliers, residuals)
        if highest - lowest < tolerance:
            return CONVERGED, step
        if gram.slots[rising] == ABSENT:
            return rising, step
        falling, gain = _find_falling(gram, rising, lower, multipliers, residuals)
        if gram.slots[falling] == ABSENT:
            return falling, step
        headroom, footroom = upper[rising] - multipliers[rising], multipliers[falling] - lower[falling]
        change = min(gain / (highest - residuals[falling]), headroom, footroom)
        multipliers[rising] = upper[rising] if change == headroom else multipliers[rising] + change
        multipliers[falling] = lower[falling] if change == footroom else multipliers[falling] - change
        products, others = gram.rows[gram.slots[rising]], gram.rows[gram.slots[falling]]
        for row in range(len(residuals)):
            residuals[row] -= change * (np.float64(products[row]) - others[row])
    return OUT_OF_STEPS, most_steps
