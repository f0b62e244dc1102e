"""Ruling out most rows as neighbours: by a ceiling, and by a rough matrix product whose error is bounded."""

from collections.abc import Iterator

import numpy as np

from binfeat_dask.compiled import kernel

_PRODUCT_QUERIES = 128
# This many queries share a list of rows.
_LISTED_QUERIES = 8


def is_worth_screening(reference: np.ndarray, queries: np.ndarray, k: int) -> bool:
    n_rows, n_columns = reference.shape
    is_large = n_columns >= 24 and len(queries) >= 64 and reference.size >= 100_000
    return is_large and n_rows >= 8 * _LISTED_QUERIES * k


def screen(
    reference: np.ndarray, queries: np.ndarray, k: int, grid: float
) -> Iterator[tuple[slice, np.ndarray]]:
    """For a few queries at a time, the rows that can be as near as their k-th, once rounded to `grid`."""
    mean, unit = reference.mean(axis=0), float(np.ptp(reference, axis=0).max()) or 1.0
    rough, norms = _roughened(reference, mean, unit)
    for first in range(0, len(queries), _PRODUCT_QUERIES):
        asked, own_norms = _roughened(queries[first : first + _PRODUCT_QUERIES], mean, unit)
        # A query too far away for float32 gets no finite margin, and so keeps every row.
        with np.errstate(over="ignore", invalid="ignore"):
            products = asked @ rough.T
            errors = (reference.shape[1] + 8) * np.finfo(np.float32).eps * (own_norms + norms.max())
            margins = 2 * errors + 2 * grid / unit / unit
        for start in range(0, len(asked), _LISTED_QUERIES):
            few = slice(start, min(start + _LISTED_QUERIES, len(asked)))
            near = _within_margin(products[few], norms, margins[few], k)
            yield slice(first + few.start, first + few.stop), np.flatnonzero(near)


@kernel()
def _roughened(X: np.ndarray, mean: np.ndarray, unit: float) -> tuple[np.ndarray, np.ndarray]:
    rough, norms = np.empty(X.shape, np.float32), np.empty(len(X), np.float32)
    for row in range(len(X)):
        for column in range(len(mean)):
            rough[row, column] = (X[row, column] - mean[column]) / unit
        norms[row] = np.dot(rough[row], rough[row])
    return rough, norms


@kernel()
def _within_margin(products: np.ndarray, norms: np.ndarray, margins: np.ndarray, k: int) -> np.ndarray:
    near, lanes = np.zeros(len(norms), np.bool_), np.empty(count_lanes(k), np.float32)
    for query in range(len(products)):
        # Each is a squared distance less the query's own norm.
        values = products[query]
        for row in range(len(norms)):
            values[row] = norms[row] - (values[row] + values[row])
        bound = ceiling(values, k, lanes) + margins[query]
        for row in range(len(norms)):
            near[row] |= not values[row] > bound
    return near


@kernel()
def count_lanes(k: int) -> int:
    return 32 * (k // 17 + 1)


@kernel()
def ceiling(values: np.ndarray, k: int, lanes: np.ndarray) -> float:
    """At least k values are this small, and few more: it is the k-th least of the lanes' least values."""
    found = np.inf
    if len(values) >= 4 * len(lanes):
        lanes[:] = np.inf
        for first in range(0, len(values) - len(lanes) + 1, len(lanes)):
            part = values[first:]
            for lane in range(len(lanes)):
                lanes[lane] = part[lane] if part[lane] < lanes[lane] else lanes[lane]
        for candidate in lanes:
            n_within = 0
            for lane in range(len(lanes)):
                n_within += lanes[lane] <= candidate
            found = min(found, candidate if n_within >= k else np.inf)
    return found
