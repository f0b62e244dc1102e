"""Products with a packed 0/1 table. Every sum runs in one order on any processor."""

from typing import Any

import numpy as np

from binfeat_dask.compiled import inner_kernel, kernel
from binfeat_dask.methods.numerics.lanes import LANES, as_flags, load, repeat, store, where
from binfeat_dask.methods.numerics.word_bits import U, trailing_zeros


@inner_kernel
def _list_ones(words: np.ndarray, rows: np.ndarray, count: Any) -> Any:
    """Write a column's rows from `count` on, and give where they end."""
    for at in range(len(words)):
        word = words[at]
        while word:
            rows[count] = U(64 * at) + trailing_zeros(word)
            word &= word - U(1)
            count += U(1)
    return count


@kernel()
def _listed(ones: np.ndarray, columns: np.ndarray, rows: np.ndarray) -> None:
    count = U(0)
    for column in columns:
        count = _list_ones(ones[column], rows, count)


def rows_of_ones(ones: np.ndarray, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Those of the columns, end to end, and where each column's start."""
    starts = np.append(0, np.bitwise_count(ones[columns]).sum(axis=1, dtype=np.int64).cumsum())
    rows = np.empty(starts[-1], np.uint32)
    _listed(ones, columns, rows)
    return rows, starts


@kernel()
def column_sums(ones: np.ndarray, of_rows: np.ndarray) -> np.ndarray:
    """of_rows @ X"""
    sums, parts, padded = np.empty(len(ones)), np.empty(LANES), np.zeros(64 * ones.shape[1])
    padded[: len(of_rows)] = of_rows
    for column in range(len(ones)):
        totals = repeat(0.0)
        for at in range(ones.shape[1]):
            for first in range(0, 64, LANES):
                is_one = as_flags(ones[column, at] >> U(first))
                totals = where(is_one, totals + load(padded, 64 * at + first), totals)
        store(parts, 0, totals)
        sums[column] = parts.sum()
    return sums


@kernel()
def row_sums(ones: np.ndarray, of_columns: np.ndarray, n_rows: int) -> np.ndarray:
    """X @ of_columns"""
    sums, rows = np.zeros(n_rows), np.empty(n_rows, np.uint32)
    for column in np.flatnonzero(of_columns):
        for i in range(_list_ones(ones[column], rows, U(0))):
            sums[rows[i]] += of_columns[column]
    return sums


@kernel()
def add_shared(left: np.ndarray, right: np.ndarray, weights: np.ndarray, products: np.ndarray) -> None:
    """For each row of `left` and each of `right`, add the weights of the columns in which both have a 1."""
    ours, theirs = np.empty(products.shape[0], np.uint32), np.empty(products.shape[1], np.uint32)
    for column in range(len(weights)):
        n_ours = _list_ones(left[column], ours, U(0))
        if n_ours:
            n_theirs, weight = _list_ones(right[column], theirs, U(0)), weights[column]
            for i in range(n_ours):
                sums = products[ours[i]]
                for j in range(n_theirs):
                    sums[theirs[j]] += weight


@kernel()
def add_shared_by_rows(X: np.ndarray, right: np.ndarray, weights: np.ndarray, products: np.ndarray) -> None:
    """As `add_shared`, for rows of any numbers."""
    theirs = np.empty(products.shape[1], np.uint32)
    for row in range(len(X)):
        for column in np.flatnonzero(X[row]):
            for j in range(_list_ones(right[column], theirs, U(0))):
                products[row, theirs[j]] += X[row, column] * weights[column]
