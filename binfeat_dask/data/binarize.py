"""Turning numeric columns into 0/1 by exact one-dimensional 2-means."""

import numpy as np


def two_means_threshold(values: np.ndarray) -> float:
    """The cut with the least within-cluster sum of squares; infinity if there is nothing to cut."""
    known = np.sort(values[~np.isnan(values)])
    gaps = np.flatnonzero(np.diff(known) > 0)
    if not len(gaps):
        return np.inf
    # Centred values sum to zero, so the two sides' sums differ only in sign.
    left_sum = np.cumsum(known - known.mean())[gaps]
    between = left_sum**2 * (1 / (gaps + 1) + 1 / (len(known) - gaps - 1))
    best = gaps[np.argmax(between >= between.max() * (1 - 1e-12))]
    return float((known[best] + known[best + 1]) / 2)


def binarize(X: np.ndarray) -> np.ndarray:
    """1 for each column's higher cluster, 0 for its lower. NaN stays, as does a 0/1 column."""
    bits = X.astype(np.float64)
    for column in bits.T:
        known = ~np.isnan(column)
        if not np.isin(column[known], (0, 1)).all():
            column[known] = column[known] > two_means_threshold(column)
    return bits
