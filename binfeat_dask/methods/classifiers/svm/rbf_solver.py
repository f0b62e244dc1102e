"""The two-class SVM with a Gaussian kernel, of whose matrix no more than a set size is kept."""

from math import factorial
from typing import Any, NamedTuple

import numpy as np

from binfeat_dask.compiled import inner_kernel, kernel
from binfeat_dask.methods.numerics.smo import (
    ABSENT,
    CONVERGED,
    OUT_OF_STEPS,
    Gram,
    multiplier_bounds,
    optimise_pairs,
)

# From this many columns, one matrix product for all the rows beats computing the needed ones singly.
_MANY_COLUMNS = 48
_PRODUCT_ROWS = 256
# When the kernel matrix is too large to keep, between so many rows are solved for at a time.
_WORKING_ROWS = 64, 2048
# A kept value, and room for the products that it comes from.
_BYTES_A_PAIR = 12
_WIDEST_SPREAD = 1e8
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
    """None if it takes too many steps, or needs products that would be imprecise."""
    n_rows, n_columns = X.shape
    bounds, multipliers, residuals = multiplier_bounds(signs, costs), np.zeros(n_rows), signs.copy()
    state = bounds, multipliers, residuals, tolerance, _MOST_STEPS_A_ROW * n_rows
    fits = 4 * n_rows**2 <= megabytes * 2**20
    products = None if fits and n_columns < _MANY_COLUMNS else _Products(X, gamma)
    if products and products.are_precise and fits:
        outcome, n_steps = optimise_pairs(products.gram(slice(None)), *state)
    elif products and products.are_precise:
        size = np.clip((megabytes * 2**20 / _BYTES_A_PAIR) ** 0.5, *_WORKING_ROWS)
        outcome, n_steps = _optimise_in_parts(products, int(min(size, 4 * n_rows)), *state)
    elif not fits:
        return None
    else:
        gram = Gram(np.empty((n_rows, n_rows), np.float32), np.full(n_rows, ABSENT), np.ones(n_rows))
        outcome, n_steps = _optimise(X.T.copy(), gamma, gram, *state)
    if outcome != CONVERGED:
        return None
    can_fall, can_rise = multipliers > bounds[0], multipliers < bounds[1]
    if (is_free := can_fall & can_rise).any():
        return Solution(multipliers, residuals[is_free].mean(), n_steps)
    return Solution(multipliers, (residuals[can_rise].max() + residuals[can_fall].min()) / 2, n_steps)


class _Products:
    """The kernel's values, from matrix products."""

    def __init__(self, X: np.ndarray, gamma: float) -> None:
        # Far from the origin, the squares would cancel to noise.
        self._X, self._gamma = X - X.mean(axis=0), gamma
        self._norms = np.einsum("ij,ij->i", self._X, self._X)
        # They still do if the rows are spread over very many of the kernel's widths.
        self.are_precise = gamma * self._norms.max() < _WIDEST_SPREAD

    def gram(self, rows: Any) -> Gram:
        X, norms = self._X[rows], self._norms[rows]
        gram = Gram(np.empty((len(X), len(X)), np.float32), np.arange(len(X)), np.ones(len(X)))
        for first in range(0, len(X), _PRODUCT_ROWS):
            part = slice(first, first + _PRODUCT_ROWS)
            values = _from_products(X[part] @ X[first:].T, norms[part], norms[first:], self._gamma)
            gram.rows[part, first:], gram.rows[first:, part] = values, values.T
        return gram

    def weighted_sums(self, rows: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """For every row, over these."""
        X, norms, sums = self._X[rows], self._norms[rows], np.empty(len(self._X))
        for first in range(0, len(sums), _PRODUCT_ROWS):
            part = slice(first, first + _PRODUCT_ROWS)
            sums[part] = _from_products(self._X[part] @ X.T, self._norms[part], norms, self._gamma) @ weights
        return sums


def _optimise_in_parts(
    products: _Products,
    size: int,
    bounds: np.ndarray,
    multipliers: np.ndarray,
    residuals: np.ndarray,
    tolerance: float,
    most_steps: int,
) -> tuple[int, int]:
    """Solve for the rows that are furthest from optimal, again and again."""
    n_steps, last = 0, np.empty(0, np.int64)
    while n_steps < most_steps:
        rising = np.where(multipliers < bounds[1], -residuals, np.inf)
        falling = np.where(multipliers > bounds[0], residuals, np.inf)
        if not (gap := -rising.min() - falling.min()) >= tolerance:
            return CONVERGED, n_steps
        worst = np.append(*(np.argpartition(side, size // 4 - 1)[: size // 4] for side in (rising, falling)))
        # The last round's rows stay, or two sets would undo each other's work in turn.
        rows, last = np.union1d(last, worst), worst
        moved, limits = multipliers[rows], (max(tolerance, gap / 10), most_steps - n_steps)
        own_bounds = bounds.take(rows, axis=1)
        n_steps += optimise_pairs(products.gram(rows), own_bounds, moved, residuals[rows], *limits)[1]
        changes, multipliers[rows] = moved - multipliers[rows], moved
        residuals -= products.weighted_sums(rows[changes != 0], changes[changes != 0])
    return OUT_OF_STEPS, n_steps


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
def _from_products(
    products: np.ndarray, norms: np.ndarray, other_norms: np.ndarray, gamma: float
) -> np.ndarray:
    for i in range(len(norms)):
        for j in range(len(other_norms)):
            products[i, j] = _decay(gamma * (norms[i] - 2 * products[i, j] + other_norms[j]))
    return products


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
    """Computes a row of the matrix when it is first needed."""
    n_rows, n_steps, slot = len(residuals), 0, 0
    squared = np.empty(n_rows)
    while True:
        needed, taken = optimise_pairs(gram, bounds, multipliers, residuals, tolerance, most_steps - n_steps)
        n_steps += taken
        if needed < 0:
            return needed, n_steps
        gram.slots[needed] = slot
        squared[:] = 0
        for column in range(len(columns)):
            own = columns[column, needed]
            for row in range(n_rows):
                squared[row] += (columns[column, row] - own) ** 2
        values = gram.rows[slot]
        for row in range(n_rows):
            values[row] = _decay(gamma * squared[row])
        slot += 1
