"""Numbers as terms that a penalised model can weigh beside 0/1 columns, whatever their unit or skew."""

from typing import NamedTuple, Self

import numpy as np
from scipy.special import ndtri

from binfeat_dask.packed import PackedBits

_N_RAMPS = 4
# A number with no more values than this is a grade, and has a ramp between each two.
_MOST_GRADES = 6
# So that a fitted model holds an outline of each column, and not every value in it.
_N_QUANTILES = 64


class Terms(NamedTuple):
    """The 0/1 columns, then curves of the numbers, each straight between its knots and level beyond them."""

    bits: np.ndarray
    # The column, the knots, and the heights there.
    curves: list[tuple[int, np.ndarray, np.ndarray]]

    @classmethod
    def learn(cls, X: np.ndarray, weights: np.ndarray, *, scores: bool, ramps: bool) -> Self:
        """A number's normal score is halved, to vary as an even 0/1 column does (Gelman 2008). Its ramps
        each rise from 0 to 1 across a quarter of the rows, so that their weighted sum is a linear spline.
        """
        if isinstance(X, PackedBits):
            return cls(np.arange(X.shape[1]), [])
        is_bit, curves = ((X == 0) | (X == 1)).all(axis=0), []
        for column in np.flatnonzero(~is_bit).tolist():
            values, positions = np.unique(X[:, column], return_inverse=True)
            shares = np.bincount(positions, weights) / weights.sum()
            if len(values) > 1:
                normal = ndtri((np.cumsum(shares) - shares / 2).clip(1e-9, 1 - 1e-9))
                outline = _quantiles(shares, _N_QUANTILES) if len(values) > _N_QUANTILES else slice(None)
                knots, heights = values[outline], normal[outline]
                ends = normal[_quantiles(shares, _N_RAMPS)] if len(values) > _MOST_GRADES else normal
                shapes = [heights / 2] * scores
                if ramps:
                    shapes += list(((heights - ends[:-1, None]) / np.diff(ends)[:, None]).clip(0, 1))
                curves += [(column, knots, shape) for shape in shapes]
        return cls(np.flatnonzero(is_bit), curves)

    def __call__(self, X: np.ndarray) -> np.ndarray:
        """A new table."""
        terms = X.take(np.append(self.bits, [curve[0] for curve in self.curves]).astype(int), axis=1)
        for at, (_, knots, heights) in enumerate(self.curves, len(self.bits)):
            terms[:, at] = np.interp(terms[:, at], knots, heights)
        return terms

    def take(self, kept: np.ndarray) -> "Terms":
        """`kept` is in rising order."""
        n_bits = len(self.bits)
        return Terms(
            self.bits[kept[kept < n_bits]], [self.curves[at - n_bits] for at in kept[kept >= n_bits]]
        )


def _quantiles(shares: np.ndarray, n_parts: int) -> np.ndarray:
    """The positions of the least value, the greatest, and those that cut the rows into equal parts."""
    cuts = np.searchsorted(np.cumsum(shares), np.arange(1, n_parts) / n_parts - 1e-9)
    return np.unique([0, *cuts, len(shares) - 1])
