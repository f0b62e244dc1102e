"""A table as the elastic net sees it: each column centred, and divided by the root of its deviation."""

import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import enet_path

from binfeat_dask.compiled import kernel
from binfeat_dask.methods.numerics.bit_sums import column_sums, row_sums, rows_of_ones
from binfeat_dask.methods.numerics.terms import Terms
from binfeat_dask.packed import PackedBits

# So many are turned into columns within the cache.
_ROWS_AT_ONCE = 256
_MOST_SWEEPS = 1000
# A sweep that gains less than this share of the first one's gain is the last.
_SWEEP_TOLERANCE = 1e-5
# The change in the active coefficients, in the intercept, and in each row's log-odds.
NewtonStep = tuple[np.ndarray, float, np.ndarray]


class DenseDesign:
    def __init__(self, rows: np.ndarray, terms: Terms, shares: np.ndarray, l1_ratio: float) -> None:
        X = np.empty((len(rows), len(terms.bits) + len(terms.curves)), order="F")
        for first in range(0, len(rows), _ROWS_AT_ONCE):
            X[first : first + _ROWS_AT_ONCE] = terms(rows[first : first + _ROWS_AT_ONCE])
        self.mean = shares @ X
        X -= self.mean
        self.scale = np.einsum("i,ij,ij->j", shares, X, X).clip(1e-12) ** 0.25
        X /= self.scale
        self._X, self._l1_ratio = X, l1_ratio

    def gradient(self, errors: np.ndarray) -> np.ndarray:
        return errors @ self._X

    def odds(self, coefficients: np.ndarray) -> np.ndarray:
        return self._X @ coefficients

    def step(
        self,
        active: np.ndarray,
        start: np.ndarray,
        odds: np.ndarray,
        errors: np.ndarray,
        curvature: np.ndarray,
        l1: float,
        l2: float,
    ) -> NewtonStep:
        """A least-squares elastic net on the active columns. It may be rough, since the caller judges it."""
        columns, wanted, shares = self._X.T[active].T, odds + errors / curvature, curvature / curvature.sum()
        mean, root, step = shares @ columns, np.sqrt(curvature), -start
        if len(active):
            with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                step += enet_path(
                    np.asfortranarray((columns - mean) * root[:, None]),
                    (wanted - shares @ wanted) * root,
                    l1_ratio=self._l1_ratio,
                    alphas=[(l1 + l2) / len(odds)],
                    coef_init=start.copy(),
                    precompute=False,
                    check_input=False,
                )[1][:, 0]
        shift = errors.sum() / curvature.sum() - mean @ step
        return step, shift, columns @ step + shift


class PackedDesign:
    """Centring and scaling stay implicit, so that only the ones are ever visited."""

    def __init__(self, X: PackedBits, shares: np.ndarray) -> None:
        self._X, self.mean = X, column_sums(X.ones, shares)
        self.scale = (self.mean * (1 - self.mean)).clip(1e-12) ** 0.25

    def gradient(self, errors: np.ndarray) -> np.ndarray:
        return (column_sums(self._X.ones, errors) - self.mean * errors.sum()) / self.scale

    def odds(self, coefficients: np.ndarray) -> np.ndarray:
        unscaled = coefficients / self.scale
        return row_sums(self._X.ones, unscaled, len(self._X)) - self.mean @ unscaled

    def step(
        self,
        active: np.ndarray,
        start: np.ndarray,
        odds: np.ndarray,
        errors: np.ndarray,
        curvature: np.ndarray,
        l1: float,
        l2: float,
    ) -> NewtonStep:
        scale, step = self.scale[active], np.zeros(len(self.scale))
        found = start / scale
        _descend(
            *rows_of_ones(self._X.ones, active), errors.copy(), curvature, l1 * scale, l2 * scale**2, found
        )
        step[active] = np.where(found == 0, 0, found * scale) - start
        change = self.odds(step)
        shift = (errors.sum() - curvature @ change) / curvature.sum()
        return step[active], shift, change + shift


@kernel()
def _descend(
    rows: np.ndarray,
    starts: np.ndarray,
    errors: np.ndarray,
    curvature: np.ndarray,
    l1: np.ndarray,
    l2: np.ndarray,
    found: np.ndarray,
) -> None:
    """Coordinate descent with a free intercept. Between full sweeps it visits only columns that are in."""
    weights, total, left = np.zeros(len(found)), curvature.sum(), errors.sum()
    for j in range(len(found)):
        for row in rows[starts[j] : starts[j + 1]]:
            weights[j] += curvature[row]
    is_full, least_gain = True, -1.0
    for _ in range(_MOST_SWEEPS):
        gain = 0.0
        for j in range(len(found)):
            if not is_full and found[j] == 0:
                continue
            own, spread = rows[starts[j] : starts[j + 1]], weights[j] * (1 - weights[j] / total)
            pull = spread * found[j] - weights[j] / total * left
            for row in own:
                pull += errors[row]
            new = np.sign(pull) * (abs(pull) - l1[j]) / (spread + l2[j]) if abs(pull) > l1[j] else 0.0
            change = new - found[j]
            if change != 0:
                for row in own:
                    errors[row] -= change * curvature[row]
                found[j] = new
                left -= change * weights[j]
                gain += spread * change**2
        least_gain = max(_SWEEP_TOLERANCE * gain, 1e-8) if least_gain < 0 else least_gain
        if is_full and gain <= least_gain:
            return
        is_full = gain <= least_gain
