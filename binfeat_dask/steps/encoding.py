"""What a fold's columns are, and how they become the numbers that most methods need."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Columns:
    """Learned from training rows alone."""

    # A column that merges equal ones has all their names.
    names: tuple[tuple[str, ...], ...]
    # A category's count of levels, coded from 0; the count itself codes any other level. 0 for the rest.
    n_levels: np.ndarray
    is_binary: np.ndarray
    center: np.ndarray
    scale: np.ndarray

    @classmethod
    def extracted(cls, prefix: str, count: int) -> "Columns":
        """An extractor's output, which is used as it is."""
        names = tuple((f"{prefix}{number}",) for number in range(1, count + 1))
        return cls(names, np.zeros(count, int), np.zeros(count, bool), np.zeros(count), np.ones(count))

    def take(self, kept: np.ndarray) -> "Columns":
        names = tuple(self.names[column] for column in kept)
        return Columns(names, self.n_levels[kept], self.is_binary[kept], self.center[kept], self.scale[kept])

    def encode(self, X: np.ndarray) -> np.ndarray:
        """A new float table: numbers standardised, 0/1 as it is, and a 0/1 column for each level."""
        numbers = X.astype(np.float64, order="C")
        if self.center.any() or (self.scale != 1).any():
            numbers -= self.center
            numbers /= self.scale
        if not self.n_levels.any():
            return numbers
        source, level = self.origins()
        spread = numbers.take(source, axis=1)
        return np.where(self.n_levels[source] > 0, spread == level, spread)

    def origins(self) -> tuple[np.ndarray, np.ndarray]:
        """For each encoded column, the column and the level that it stands for."""
        widths = np.maximum(self.n_levels, 1)
        source = np.repeat(np.arange(len(widths)), widths)
        return source, np.arange(len(source)) - (np.cumsum(widths) - widths)[source]

    def decode(self, numbers: np.ndarray) -> np.ndarray:
        """Undo `encode`. A synthetic row that lies between levels takes the nearest."""
        widths = np.maximum(self.n_levels, 1)
        starts = np.cumsum(widths) - widths
        X = numbers.take(starts, axis=1) * self.scale + self.center
        X[:, self.is_binary] = X[:, self.is_binary] > 0.5
        for column in np.flatnonzero(self.n_levels):
            X[:, column] = numbers[:, starts[column] : starts[column] + widths[column]].argmax(axis=1)
        return X
