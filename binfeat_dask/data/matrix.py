"""A matrix of values in either form: bits with `MISSING_BIT` for a gap, or floats with NaN."""

from typing import cast

import numpy as np

from binfeat_dask.data.dataset import MISSING_BIT
from binfeat_dask.packed import PackedBits, above

_CELLS_AT_ONCE = 4_000_000


def as_floats(X: np.ndarray) -> np.ndarray:
    """With NaN for a gap, whether they were bits or floats."""
    return np.where(X == MISSING_BIT, np.nan, X) if X.dtype == np.int8 else X


def are_bits(values: np.ndarray) -> bool:
    return bool(((values == 1) | (values == 0) | np.isnan(values)).all())


def as_bits(values: np.ndarray) -> np.ndarray:
    """For numbers that `are_bits`."""
    return (values == 1).astype(np.int8) - np.isnan(values)


def is_gap(X: np.ndarray) -> np.ndarray:
    return X == MISSING_BIT if X.dtype == np.int8 else np.isnan(X)


def stacked(upper: np.ndarray, lower: np.ndarray) -> np.ndarray:
    """As bits only if both are."""
    if isinstance(upper, PackedBits) and lower.dtype == np.int8:
        return cast(np.ndarray, above(upper, lower))
    return np.vstack([upper, lower] if upper.dtype == lower.dtype else [as_floats(upper), as_floats(lower)])


def bit_counts(bits: np.ndarray, chosen: np.ndarray | None = None) -> np.ndarray:
    """How many gaps, zeros and ones each column has in the chosen rows, or in all: 3 × columns."""
    chosen = np.ones(len(bits), bool) if chosen is None else chosen
    if isinstance(bits, PackedBits):
        return bits.counts(chosen)
    counts = np.zeros((3, bits.shape[1]), np.int64)
    rows, step = np.flatnonzero(chosen), _CELLS_AT_ONCE // max(bits.shape[1], 1) + 1
    for start in range(0, len(rows), step):
        block = bits[rows[start : start + step]]
        for value in (0, 1):
            counts[value + 1] += (block == value).sum(axis=0, dtype=np.int32)
    counts[0] = len(rows) - counts.sum(axis=0)
    return counts


def count_gaps(X: np.ndarray) -> np.ndarray:
    """In each column."""
    return bit_counts(X)[0] if X.dtype == np.int8 else np.isnan(X).sum(axis=0)


def varies(X: np.ndarray) -> np.ndarray:
    """Whether each column has two values or more."""
    if X.dtype == np.int8:
        return bit_counts(X)[1:].min(axis=0) > 0
    return np.fmin.reduce(X) < np.fmax.reduce(X)
