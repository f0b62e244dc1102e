"""Exact neighbours, on distances rounded so that equal ones stay equal after a rotation."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist

from binfeat_dask.compiled import kernel
from binfeat_dask.methods.adjustments import Cause, announce
from binfeat_dask.methods.numerics.screening import ceiling, count_lanes, is_worth_screening, screen
from binfeat_dask.methods.numerics.word_bits import count_ones
from binfeat_dask.methods.parameters import words
from binfeat_dask.packed import pack

EUCLIDEAN = "euclidean"
DISTANCES = [words(EUCLIDEAN, "hamming", "jaccard")]

_QUERY_BLOCK = 64
# A tile of the reference stays in the cache while a block of queries passes over it.
_TILE_ROWS = 256
_TILE_COLUMNS = 32


def nearest(
    reference: np.ndarray,
    k: int,
    queries: np.ndarray | None = None,
    *,
    own: np.ndarray | None = None,
    grid: float | None = None,
    metric: str = EUCLIDEAN,
) -> tuple[np.ndarray, np.ndarray]:
    """Each query's `k` nearest reference rows and their distances, nearest first. Euclidean ones are squared.

    Ties go to the lower index. A query never finds its `own` reference row; without `queries`, every
    reference row is asked for the others. `grid` defaults to the reference's `distance_grid`.

    >>> indices, squared = nearest(np.array([[0.0], [0.0], [3.0]]), 1)
    >>> indices.tolist(), squared.tolist()
    ([[1], [0], [0]], [[0.0], [0.0], [9.0]])
    """
    if queries is None:
        queries, own = reference, np.arange(len(reference))
    available = len(reference) - (own is not None)
    if not 1 <= k <= available:
        raise ValueError(f"Cannot find {k} neighbours among {available} rows.")
    indices, squared = np.empty((len(queries), k), np.int64), np.empty((len(queries), k))
    for rows, near, block in near_blocks(reference, queries, k + (own is not None), grid, metric):
        if own is not None:
            places = np.searchsorted(near, own[rows]).clip(max=len(near) - 1)
            (found,) = np.nonzero(near[places] == own[rows])
            block[found, places[found]] = np.inf
        keep_least(block, indices[rows], squared[rows])
        indices[rows] = near[indices[rows]]
    return indices, squared


def near_blocks(
    reference: np.ndarray, queries: np.ndarray, k: int, grid: float | None = None, metric: str = EUCLIDEAN
) -> Iterator[tuple[slice, np.ndarray, np.ndarray]]:
    """As `distance_blocks`, but to the listed reference rows only: at least the `k` nearest and all ties."""
    if metric != EUCLIDEAN or not is_worth_screening(reference, queries, k) or _are_bits(reference, queries):
        every = np.arange(len(reference))
        yield from ((rows, every, block) for rows, block in distance_blocks(reference, queries, grid, metric))
        return
    step = grid or distance_grid(reference)
    for rows, near in screen(reference, queries, k, step):
        block = np.empty((len(queries[rows]), len(near)))
        _sum_squares(reference[near], queries[rows], step, block)
        yield rows, near, block


def distance_blocks(
    reference: np.ndarray, queries: np.ndarray, grid: float | None = None, metric: str = EUCLIDEAN
) -> Iterator[tuple[slice, np.ndarray]]:
    """Rounded distances, squared if Euclidean, a few queries at a time. Each block overwrites the last."""
    if metric == EUCLIDEAN:
        return _squared_blocks(reference, queries, grid)
    return _mismatch_blocks(reference, queries, metric)


def announce_metric(estimator: Any, X: np.ndarray) -> None:
    """Say so if a metric for 0/1 rows meets other numbers. A blend of 0/1 rows is at home in it."""
    n_others = np.count_nonzero((X.min(axis=0) < 0) | (X.max(axis=0) > 1))
    if estimator.metric != EUCLIDEAN and n_others:
        text = (
            "{n} of {of} columns are not 0/1; there "
            + f"{estimator.metric} distance counts absolute differences"
        )
        announce(estimator, Cause.COLUMNS_NOT_BINARY, text, n=n_others, of=X.shape[1])


def _mismatch_blocks(
    reference: np.ndarray, queries: np.ndarray, metric: str
) -> Iterator[tuple[slice, np.ndarray]]:
    """Hamming or Jaccard distances, with Σ|a − b| as the count of mismatches.

    SciPy's would take a SMOTE row's 0.01 for a whole mismatch, or for a whole 1.
    """
    if _are_bits(reference, queries):
        blocks = _squared_blocks(reference, queries, None)
    else:
        batches = (slice(start, start + _QUERY_BLOCK) for start in range(0, len(queries), _QUERY_BLOCK))
        blocks = ((rows, cdist(queries[rows], reference, "cityblock")) for rows in batches)
    sizes = np.abs(reference).sum(axis=1)
    step = grid_below(1 if metric == "jaccard" else float(np.ptp(reference, axis=0).mean()))
    for rows, mismatches in blocks:
        if metric == "jaccard":
            union = (np.abs(queries[rows]).sum(axis=1, keepdims=True) + sizes + mismatches) / 2
            yield rows, on_grid(mismatches / np.where(union > 0, union, 1), step)
        else:
            yield rows, on_grid(mismatches / reference.shape[1], step)


def _squared_blocks(
    reference: np.ndarray, queries: np.ndarray, grid: float | None
) -> Iterator[tuple[slice, np.ndarray]]:
    binary = (grid is None or grid <= 1) and _are_bits(reference, queries)
    if binary:
        words, queries = np.ascontiguousarray(pack(reference != 0).T), pack(queries != 0)
    else:
        step = grid or distance_grid(reference)
    room = np.empty((min(_QUERY_BLOCK, len(queries)), len(reference)))
    for start in range(0, len(queries), _QUERY_BLOCK):
        rows = slice(start, min(start + _QUERY_BLOCK, len(queries)))
        block = room[: rows.stop - start]
        if binary:
            count_differing_bits(words, queries[rows], block)
        else:
            _sum_squares(reference, queries[rows], step, block)
        yield rows, block


def distance_grid(reference: np.ndarray) -> float:
    """The step to which squared distances are rounded: 2⁻³⁶ of the greatest possible one."""
    return grid_below(float(np.square(np.ptp(reference, axis=0)).sum()))


def grid_below(greatest: float) -> float:
    exponent = np.ceil(np.log2(greatest)) if greatest > 0 else 0
    # Both the step and its inverse must be finite.
    return float(2.0 ** (np.clip(exponent, -980, 1023) - 36))


def on_grid(distances: Any, grid: float) -> Any:
    return np.rint(distances / grid) * grid


@kernel()
def is_binary(X: np.ndarray) -> bool:
    for row in range(X.shape[0]):
        others = 0
        for column in range(X.shape[1]):
            others += (X[row, column] != 0) & (X[row, column] != 1)
        if others:
            return False
    return True


def _are_bits(reference: np.ndarray, queries: np.ndarray) -> bool:
    return is_binary(reference) and is_binary(queries)


@kernel()
def count_differing_bits(words: np.ndarray, queries: np.ndarray, block: np.ndarray) -> None:
    """Hamming distances. `words` has one column for each reference row, `queries` one row for each query."""
    counts = np.empty(words.shape[1], np.int32)
    for query in range(len(queries)):
        counts[:] = 0
        for position in range(len(words)):
            word, others = queries[query, position], words[position]
            for row in range(len(others)):
                counts[row] += np.int32(count_ones(word ^ others[row]))
        for row in range(len(counts)):
            block[query, row] = counts[row]


@kernel()
def _sum_squares(reference: np.ndarray, queries: np.ndarray, grid: float, block: np.ndarray) -> None:
    """Vectorised over reference rows, so that every pair's sum runs in the same order wherever it stands."""
    n_rows, n_columns = reference.shape
    tile = np.empty((_TILE_COLUMNS, _TILE_ROWS))
    block[:] = 0
    for top in range(0, n_rows, _TILE_ROWS):
        height = min(_TILE_ROWS, n_rows - top)
        for left in range(0, n_columns, _TILE_COLUMNS):
            width = min(_TILE_COLUMNS, n_columns - left)
            for row in range(height):
                source = reference[top + row, left:]
                for column in range(width):
                    tile[column, row] = source[column]
            for query in range(len(queries)):
                sums, own = block[query, top:], queries[query, left:]
                for column in range(0, width - 3, 4):
                    a, b, c, d = own[column], own[column + 1], own[column + 2], own[column + 3]
                    ta, tb, tc, td = tile[column], tile[column + 1], tile[column + 2], tile[column + 3]
                    for row in range(height):
                        da, db, dc, dd = a - ta[row], b - tb[row], c - tc[row], d - td[row]
                        sums[row] += (da * da + db * db) + (dc * dc + dd * dd)
                for column in range(width - width % 4, width):
                    a, ta = own[column], tile[column]
                    for row in range(height):
                        sums[row] += (a - ta[row]) * (a - ta[row])
    inverse = 1 / grid
    for query in range(len(queries)):
        for row in range(n_rows):
            block[query, row] = np.rint(block[query, row] * inverse) * grid


@kernel()
def keep_least(block: np.ndarray, indices: np.ndarray, least: np.ndarray) -> None:
    """Fill `least` and `indices` with each row's smallest values, ascending, the first of equals first."""
    k = indices.shape[1]
    lanes = np.empty(count_lanes(k))
    for query in range(len(block)):
        values, kept, positions = block[query], least[query], indices[query]
        bound, n_kept = ceiling(values, k, lanes), 0
        for row in range(len(values)):
            value = values[row]
            if not value > bound and (n_kept < k or value < bound):
                place, n_kept = min(n_kept, k - 1), min(n_kept + 1, k)
                while place > 0 and value < kept[place - 1]:
                    kept[place], positions[place] = kept[place - 1], positions[place - 1]
                    place -= 1
                kept[place], positions[place] = value, row
                bound = kept[k - 1] if n_kept == k else bound
