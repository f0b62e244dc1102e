"""The linear SVM (hinge loss, unpenalised intercept) on many columns, through the rows' inner products."""

import numpy as np
from scipy.linalg.blas import dgemm
from scipy.linalg.lapack import dposv

from binfeat_dask.compiled import kernel
from binfeat_dask.methods.numerics.smo import CONVERGED, Gram, multiplier_bounds, optimise_pairs

_TOLERANCE = 1e-7
_MOST_ROUNDS = 200
# Columns become floats only this many at a time.
_COLUMN_BLOCK = 1024


class WideSVM:
    """Refits as columns are dropped: their share leaves the Gram matrix, and the last answer is the start."""

    def __init__(self, columns: np.ndarray, signs: np.ndarray, costs: np.ndarray) -> None:
        self.columns, self.left = columns, np.arange(len(columns))
        self.signs, self.bounds = signs, multiplier_bounds(signs, costs)
        self.multipliers = np.zeros(len(signs))  # each times its row's sign
        self.gram = np.zeros((len(signs), len(signs)))
        self._add_to_gram(self.left, 1)

    def drop(self, dropped: np.ndarray) -> None:
        """Remove the columns at these positions among those that are left."""
        self._add_to_gram(self.left[dropped], -1)
        self.left = np.delete(self.left, dropped)

    def weights(self) -> np.ndarray | None:
        """None if the solver gave up, which takes few columns for the rows or very large costs."""
        n_rows = len(self.gram)
        gram = Gram(self.gram, np.arange(n_rows), self.gram.diagonal().copy())
        for _ in range(_MOST_ROUNDS):
            outcome, _ = optimise_pairs(
                gram, self.bounds, self.multipliers, self._residuals(), _TOLERANCE, n_rows
            )
            if outcome == CONVERGED:
                return _combine_rows(self.columns, self.left, self.multipliers)
            self._optimise_free_rows()
        return None

    def _residuals(self) -> np.ndarray:
        return self.signs - self.gram @ self.multipliers

    def _optimise_free_rows(self) -> None:
        """Newton's step for the multipliers off their bounds, which pairs find fast but settle slowly."""
        free = np.flatnonzero((self.bounds[0] < self.multipliers) & (self.multipliers < self.bounds[1]))
        if len(free) < 2:
            return
        curvature = self.gram.take(free, axis=0).take(free, axis=1)
        # The ridge lets the step slide to a bound when the rows are linearly dependent.
        np.fill_diagonal(curvature, curvature.diagonal() * (1 + 1e-9) + 1e-9)
        sides = np.column_stack([self._residuals()[free], np.ones(len(free))])
        _, solved, failed = dposv(curvature.T, sides, overwrite_a=True)
        if failed:
            return
        step = solved[:, 0] - solved[:, 1] * solved[:, 0].sum() / solved[:, 1].sum()
        # The multipliers must keep summing to 0, whatever the rounding.
        step -= step.mean()
        free, step = free[step != 0], step[step != 0]
        limits = self.bounds[(step > 0).astype(np.int64), free]
        lengths = (limits - self.multipliers[free]) / step
        length = lengths.min(initial=1)
        self.multipliers[free] = np.where(lengths > length, self.multipliers[free] + length * step, limits)

    def _add_to_gram(self, chosen: np.ndarray, sign: int) -> None:
        for start in range(0, len(chosen), _COLUMN_BLOCK):
            block = self.columns[chosen[start : start + _COLUMN_BLOCK]].astype(np.float64).T
            # The matrix is symmetric, and BLAS can update its transpose in place.
            dgemm(sign, block, block, 1, self.gram.T, trans_b=True, overwrite_c=True)


@kernel(fastmath={"reassoc"})
def _combine_rows(columns: np.ndarray, left: np.ndarray, multipliers: np.ndarray) -> np.ndarray:
    weights = np.empty(len(left))
    for place in range(len(left)):
        cells, total = columns[left[place]], 0.0
        for row in range(len(cells)):
            total += cells[row] * multipliers[row]
        weights[place] = total
    return weights
