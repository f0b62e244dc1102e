"""The two-class SVM with a Gaussian kernel, whose rows are computed when needed and kept within a limit."""

from math import factorial
from typing import Any, NamedTuple

import numpy as np

from binfeat_dask.methods._base import inner_kernel, kernel
from binfeat_dask.methods._smo import ABSENT, CONVERGED, Gram, multiplier_bounds, optimise_pairs

# From this many columns, one matrix product for all the rows beats computing the needed ones singly.
_MANY_COLUMNS = 48
_PRODUCT_ROWS = 256
# Ordinary problems take about one step a row.
_MOST_STEPS_A_ROW = 1000
_SERIES = tuple(1 / factorial(n) for n in range(8, -1, -1))


class Solution(NamedTuple):
    multipliers: np.ndarray
    intercept: float
    n_steps: int


def solve(
    X: np.ndarray, signs: np.ndarray, costs: np.ndarray, gamma: float, tolerance: float, megabytes: float
) -> Solution | None:
    """None if it takes too many steps."""
    n_rows, n_columns = X.shape
    n_slots = int(np.clip(megabytes * 2**20 / (4 * n_rows), 2, n_rows))
    gram = Gram(np.empty((n_slots, n_rows), np.float32), np.full(n_rows, ABSENT), np.ones(n_rows))
    if n_columns >= _MANY_COLUMNS and n_slots == n_rows:
        _fill_by_product(X, gamma, gram)
        X = X[:, :0]
    bounds, multipliers, residuals = multiplier_bounds(signs, costs), np.zeros(n_rows), signs.copy()
    limits = tolerance, _MOST_STEPS_A_ROW * n_rows
    outcome, n_steps = _optimise(X.T.copy(), gamma, gram, bounds, multipliers, residuals, *limits)
    if outcome != CONVERGED:
        return None
    can_fall, can_rise = multipliers > bounds[0], multipliers < bounds[1]
    if (is_free := can_fall & can_rise).any():
        return Solution(multipliers, residuals[is_free].mean(), n_steps)
    return Solution(multipliers, (residuals[can_rise].max() + residuals[can_fall].min()) / 2, n_steps)


def _fill_by_product(X: np.ndarray, gamma: float, gram: Gram) -> None:
    # Far from the origin, the squares would cancel to noise.
    X = X - X.mean(axis=0)
    norms = np.einsum("ij,ij->i", X, X)
    for first in range(0, len(X), _PRODUCT_ROWS):
        rows = slice(first, first + _PRODUCT_ROWS)
        squared = X[rows] @ X[first:].T
        squared *= -2
        squared += norms[rows, None]
        squared += norms[first:]
        apply_gaussian(squared, gamma)
        gram.rows[rows, first:], gram.rows[first:, rows] = squared, squared.T
    gram.slots[:] = np.arange(len(X))


@inner_kernel
def _decay(x: float) -> float:
    """exp(−x) within 10⁻¹³, as (exp(−x / 256))²⁵⁶. Unlike the library's function, this is vectorised."""
    small, value = min(x, 64.0) / -256, 0.0
    for coefficient in _SERIES:
        value = value * small + coefficient
    for _ in range(8):
        value *= value
    return value


@kernel()
def apply_gaussian(squared: np.ndarray, gamma: float) -> None:
    """Turn squared distances into the kernel's values."""
    for i in range(len(squared)):
        for j in range(squared.shape[1]):
            squared[i, j] = _decay(gamma * squared[i, j])


@kernel()
def _optimise(
    columns: np.ndarray,
    gamma: float,
    gram: Gram,
    bounds: np.ndarray,
    multipliers: np.ndarray,
    residuals: np.ndarray,
    tolerance: float,
    most_steps: int,
) -> tuple[Any, int]:
    n_rows, n_steps, slot = len(residuals), 0, 0
    held, squared = np.full(len(gram.rows), ABSENT), np.empty(n_rows)
    while True:
        needed, taken = optimise_pairs(gram, bounds, multipliers, residuals, tolerance, most_steps - n_steps)
        n_steps += taken
        if needed < 0:
            return needed, n_steps
        # The oldest row makes way.
        if held[slot] != ABSENT:
            gram.slots[held[slot]] = ABSENT
        held[slot], gram.slots[needed] = needed, slot
        squared[:] = 0
        for column in range(len(columns)):
            own = columns[column, needed]
            for row in range(n_rows):
                squared[row] += (columns[column, row] - own) ** 2
        values = gram.rows[slot]
        for row in range(n_rows):
            values[row] = _decay(gamma * squared[row])
        slot = (slot + 1) % len(held)
