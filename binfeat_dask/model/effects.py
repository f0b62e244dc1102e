"""The parts of a score that is a sum over columns."""

from typing import Literal, NamedTuple

import numpy as np


class Effect(NamedTuple):
    """What one column adds: `weight` times its value, or where it is the level `at`, is above `at` or is
    missing. A curve adds `heights` at its `knots`, is straight between them and is level beyond them.
    """

    column: int
    form: Literal["slope", "level", "above", "missing", "curve"]
    weight: float = 1.0
    at: float = np.nan
    knots: np.ndarray = np.zeros(0)
    heights: np.ndarray = np.zeros(0)

    def of(self, values: np.ndarray, gaps: np.ndarray | bool = False) -> np.ndarray:
        """The values' gaps have been filled."""
        if self.form == "curve":
            return np.interp(values, self.knots, self.heights)
        if self.form == "slope":
            return self.weight * values
        if self.form == "missing":
            return self.weight * np.broadcast_to(gaps, values.shape)
        return self.weight * (values > self.at if self.form == "above" else values == self.at)


# An intercept, and what is added to it.
Sum = tuple[float, list[Effect]]
