"""The linear SVM (hinge loss, unpenalised intercept) on many more rows than columns."""

import numpy as np
from scipy.linalg.blas import dsyrk
from scipy.linalg.lapack import dpotrf, dpotrs

from binfeat_dask.compiled import kernel

_MOST_ITERATIONS = 200
_RELATIVE_GAP = 1e-11


class TallSVM:
    """Refits as columns are dropped, each time solving only for the rows that were near the margin.

    The other rows are merged into one mean for each class and side of the margin. Hinge loss is linear on
    either side, so the answer is exact if none of them changes side; those that do leave their means.
    """

    def __init__(self, columns: np.ndarray, signs: np.ndarray, costs: np.ndarray) -> None:
        self.signs, self.costs = signs, costs
        # Each row times its sign, the intercept's column last.
        self.signed = np.vstack([columns * signs, signs])
        self.plane: np.ndarray | None = None
        # The greatest relative duality gap at which a fit has stopped.
        self.widest_gap = 0.0

    def drop(self, dropped: np.ndarray) -> None:
        """Remove the columns at these positions among those that are left."""
        if self.plane is not None:
            self.plane[-1] += self.plane[dropped] @ (self.signed[dropped] @ self.signs) / len(self.signs)
            self.plane = np.delete(self.plane, dropped)
        self.signed = np.delete(self.signed, dropped, axis=0)

    def weights(self) -> np.ndarray:
        n_columns, n_rows = self.signed.shape
        n_apart, apart = 2 * n_columns + n_rows // 8, np.zeros(n_rows, bool)
        if self.plane is not None:
            beyond = self.plane @ self.signed - 1
            nearest_first, groups = (
                np.argsort(np.abs(beyond), kind="stable"),
                2 * (beyond > 0) + (self.signs > 0),
            )
            while n_apart < n_rows / 2:
                apart[nearest_first[:n_apart]] = True
                self.plane = self._solve_merged(apart, groups)
                crossed = ~apart & ((self.plane @ self.signed - 1) * np.where(beyond > 0, 1, -1) < -1e-9)
                if not crossed.any():
                    return self.plane[:-1].copy()
                # A few strays join the rows apart. Many mean that the band was too narrow to steer by.
                if np.count_nonzero(crossed) > n_apart / 4:
                    n_apart *= 2
                else:
                    apart |= crossed
        self.plane = self._solve(self.signed, self.costs)
        return self.plane[:-1].copy()

    def _solve_merged(self, apart: np.ndarray, groups: np.ndarray) -> np.ndarray:
        members = (groups == np.arange(4)[:, None]) * (self.costs * ~apart)
        members = members[members.any(axis=1)]
        totals = members.sum(axis=1)
        signed = np.hstack([self.signed.compress(apart, axis=1), self.signed @ members.T / totals])
        return self._solve(signed, np.concatenate([self.costs[apart], totals]))

    def _solve(self, signed: np.ndarray, costs: np.ndarray) -> np.ndarray:
        plane, gap = interior_point(signed, costs)
        self.widest_gap = max(self.widest_gap, gap)
        return plane


def interior_point(signed: np.ndarray, costs: np.ndarray) -> tuple[np.ndarray, float]:
    """The weights and intercept, and the relative gap, by Mehrotra's method in the columns' dimension.

    See Ferris and Munson (2002). The four rows of `state` are the multipliers, what they lack of their costs,
    and the distances beyond and short of the margin; the first two are complementary to the last two.
    """
    n_columns, n_rows = signed.shape
    plane, penalised = np.zeros(n_columns), np.append(np.ones(n_columns - 1), 0)
    state = np.stack([costs / 2, costs / 2, np.ones(n_rows), np.full(n_rows, 2.0)])
    relative_costs, step = costs / costs.mean(), np.empty_like(state)
    for _ in range(_MOST_ITERATIONS):
        products = state[:2] * state[2:]
        gap, unmet = products.sum(), 1 + state[2] - state[3] - plane @ signed
        unbalanced = signed @ state[0] - penalised * plane
        if gap < _RELATIVE_GAP * state[0].sum() and np.abs(unbalanced).max() < 1e-6 * costs.sum():
            break
        scales = 1 / (state[2] / state[0] + state[3] / state[1])
        normal = dsyrk(1.0, (signed * np.sqrt(scales)).T, trans=1)
        # Collinear columns, as of a one-hot category, would otherwise lose definiteness to rounding.
        np.fill_diagonal(normal, normal.diagonal() * (1 + 1e-14) + penalised)
        factor, failed = dpotrf(normal, overwrite_a=True)
        if failed:
            break
        wanted = -products
        for correcting in (False, True):
            right = unmet + wanted[0] / state[0] - wanted[1] / state[1]
            turn = dpotrs(factor, unbalanced + signed @ (scales * right))[0]
            length = _fill_step(state, scales * (right - turn @ signed), wanted, step)
            if not correcting:
                ahead = state + min(1, length) * step
                target = (np.vdot(ahead[:2], ahead[2:]) / gap) ** 3 * gap / (2 * n_rows)
                wanted = target * relative_costs - products - step[:2] * step[2:]
        length = min(1, 0.995 * length)
        state += length * step
        plane += length * turn
    return plane, gap / state[0].sum()


@kernel()
def _fill_step(state: np.ndarray, change: np.ndarray, wanted: np.ndarray, step: np.ndarray) -> float:
    """Complete Newton's step from the multipliers' `change`, and say how far `state` can follow it."""
    steepest = 0.0
    for row in range(len(change)):
        step[0, row], step[1, row] = change[row], -change[row]
        step[2, row] = (wanted[0, row] - state[2, row] * change[row]) / state[0, row]
        step[3, row] = (wanted[1, row] + state[3, row] * change[row]) / state[1, row]
    for part in range(4):
        for row in range(len(change)):
            if -step[part, row] > steepest * state[part, row]:
                steepest = -step[part, row] / state[part, row]
    return np.inf if steepest == 0 else 1 / steepest
