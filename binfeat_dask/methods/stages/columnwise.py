"""The stages that prepare columns, each by itself."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from binfeat_dask.methods.stages import Columnwise


@dataclass(frozen=True, eq=False)
class Fill(Columnwise):
    """A column with its gaps filled or, where `marks` says so, 1 for a gap and 0 for a value."""

    fillings: np.ndarray
    marks: np.ndarray
    by_output = ("fillings", "marks")

    def __call__(self, X: np.ndarray) -> np.ndarray:
        gaps = np.isnan(X := X.take(self.columns, axis=1))
        np.copyto(X, self.fillings, where=gaps)
        np.copyto(X, gaps, where=self.marks)
        return X


@dataclass(frozen=True, eq=False)
class Encode(Columnwise):
    """A number standardised or, where a level is given in place of -1, whether a category has that code."""

    centers: np.ndarray
    scales: np.ndarray
    levels: np.ndarray
    by_output = ("centers", "scales", "levels")

    def __call__(self, X: np.ndarray) -> np.ndarray:
        X = X.take(self.columns, axis=1)
        X -= self.centers
        X /= self.scales
        np.copyto(X, self.levels == X, where=self.levels >= 0)
        return X


@dataclass(frozen=True, eq=False)
class Curves(Columnwise):
    """A column as it is, where its curve is -1, or else straight between knots and level beyond them."""

    curves: np.ndarray
    # All the curves end to end, and where each starts and the last ends.
    knots: np.ndarray
    heights: np.ndarray
    bounds: np.ndarray
    by_output = ("curves",)

    @classmethod
    def of(cls, bits: np.ndarray, curves: list[tuple[int, np.ndarray, np.ndarray]]) -> Self:
        """From the fields of `Terms`."""
        columns, knots, heights = zip(*curves, strict=True) if curves else ((), (), ())
        return cls(
            np.append(bits, columns).astype(int),
            np.append(np.full(len(bits), -1), np.arange(len(columns))),
            np.concatenate([[], *knots]),
            np.concatenate([[], *heights]),
            np.cumsum([0, *map(len, knots)]),
        )

    def __call__(self, X: np.ndarray) -> np.ndarray:
        X = X.take(self.columns, axis=1)
        for at in np.flatnonzero(self.curves >= 0):
            X[:, at] = np.interp(X[:, at], *self.curve(self.curves[at]))
        return X

    def curve(self, number: int) -> tuple[np.ndarray, np.ndarray]:
        """Its knots and its heights."""
        own = slice(*self.bounds[number:][:2])
        return self.knots[own], self.heights[own]


@dataclass(frozen=True, eq=False)
class Cuts(Columnwise):
    """1 where low < x <= high, and otherwise 0."""

    lows: np.ndarray
    highs: np.ndarray
    by_output = ("lows", "highs")

    def __call__(self, X: np.ndarray) -> np.ndarray:
        X = X.take(self.columns, axis=1)
        return ((self.lows < X) & (self.highs >= X)).astype(np.float64)
