"""Cutting a wide table to the columns that trees should look at."""

from collections.abc import Iterable

import numpy as np

from binfeat_dask.methods.numerics.bit_sums import column_sums
from binfeat_dask.packed import PackedBits


def most_relevant(
    X: np.ndarray, outcomes: Iterable[np.ndarray], shares: np.ndarray, most: int | None
) -> np.ndarray:
    """In order, those that correlate most with the 0/1 outcomes. `shares` are row weights that sum to 1.

    Numbers come before 0/1 columns, since a number's effect may turn, and so escape a correlation.
    """
    if most is None or X.shape[1] <= most:
        return np.arange(X.shape[1])
    if isinstance(X, PackedBits):
        means, is_bit = column_sums(X.ones, shares), np.ones(X.shape[1], bool)
        covariances = [column_sums(X.ones, shares * (y - shares @ y)) for y in outcomes]
        variances = np.where(means < 1 - 1e-9, means * (1 - means), np.inf)
    else:
        centred, is_bit = X - shares @ X, ((X == 0) | (X == 1)).all(axis=0)
        covariances = [(shares * y) @ centred for y in outcomes]
        variances = np.where(
            (X[0] != X).any(axis=0), np.einsum("i,ij,ij->j", shares, centred, centred), np.inf
        )
    relevance = np.square(covariances).sum(axis=0) / variances.clip(1e-300)
    return np.sort(np.lexsort((-relevance.round(12), is_bit))[:most])
