"""Tables of weight by level and class, and the filling of missing values that rests on them."""

from typing import NamedTuple

import numpy as np

from binfeat_dask.compiled import kernel
from binfeat_dask.methods.numerics.bit_sums import column_sums
from binfeat_dask.methods.selectors.ranking_selector import Training
from binfeat_dask.packed import PackedBits


class Tables(NamedTuple):
    """The nominal columns' tables, side by side."""

    known: np.ndarray  # (classes, levels of all columns)
    missing: np.ndarray  # (classes, columns)
    column: np.ndarray  # of each level

    def by_column(self, values: np.ndarray) -> np.ndarray:
        """Sums one value for each level into one for each column. A numeric column gets 0."""
        return np.bincount(self.column, values, self.missing.shape[1]).astype(np.float64, copy=False)


def tabulate(training: Training) -> Tables:
    X, labels, weights, n_levels, n_classes = training
    known, missing = np.zeros((n_classes, n_levels.sum())), np.zeros((n_classes, X.shape[1]))
    if X.dtype == np.int8:
        ones = np.zeros_like(missing)
        if isinstance(X, PackedBits):
            ones[:] = [column_sums(X.ones, weights * (labels == label)) for label in range(n_classes)]
        else:
            _add_ones(X, labels, weights, ones)
        known[:, 0::2], known[:, 1::2] = np.bincount(labels, weights)[:, None] - ones, ones
    elif n_levels.any():
        _add_levels(
            X, labels, weights, np.flatnonzero(n_levels), np.cumsum(n_levels) - n_levels, known, missing
        )
    return Tables(known, missing, np.repeat(np.arange(X.shape[1]), n_levels))


def filled(training: Training) -> np.ndarray:
    """X with each missing value replaced by its column's weighted mean, or its first heaviest level."""
    X, _, weights, n_levels, _ = training
    absent = np.isnan(X)
    if not absent.any():
        return X
    X = X.copy()
    for column in np.flatnonzero(absent.any(axis=0)):
        known = ~absent[:, column]
        values = X[known, column]
        if not len(values):
            typical = 0
        elif n_levels[column]:
            totals = np.bincount(values.astype(np.int64), weights[known])
            typical = int(np.argmax(totals >= totals.max() * (1 - 1e-12)))
        else:
            # Rounding must not make a constant column vary.
            typical = np.clip(np.average(values, weights=weights[known]), values.min(), values.max())
        X[~known, column] = typical
    return X


@kernel()
def _add_ones(X: np.ndarray, labels: np.ndarray, weights: np.ndarray, ones: np.ndarray) -> None:
    for row in range(len(X)):
        cells, totals, weight = X[row], ones[labels[row]], weights[row]
        for column in range(len(cells)):
            totals[column] += weight * cells[column]


@kernel()
def _add_levels(
    X: np.ndarray,
    labels: np.ndarray,
    weights: np.ndarray,
    columns: np.ndarray,
    offsets: np.ndarray,
    known: np.ndarray,
    missing: np.ndarray,
) -> None:
    for row in range(len(X)):
        label, weight = labels[row], weights[row]
        for column in columns:
            if np.isnan(X[row, column]):
                missing[label, column] += weight
            else:
                known[label, offsets[column] + int(X[row, column])] += weight
