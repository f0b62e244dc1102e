"""Rows that are equal where chance could not make them so."""

from collections import defaultdict

import numpy as np

from binfeat_dask.data.matrix import bit_counts
from binfeat_dask.packed import PackedBits

_PATTERNS_PROBED = 15


def equal_rows(X: np.ndarray) -> list[list[int]]:
    """The sets of two or more rows that are the same, gaps included."""
    by_hash = defaultdict(list)
    for position, row in enumerate(X):
        by_hash[hash(row.tobytes())].append(position)
    return [same for same in by_hash.values() if len(same) > 1]


def find_copies(X: np.ndarray) -> list[list[int]]:
    """Of the sets of equal rows, those that are not the natural repeats of a narrow table."""
    if not (sets := equal_rows(X)):
        return []
    is_first = np.ones(len(X), bool)
    is_first[[row for same in sets for row in same[1:]]] = False
    surprise, n_patterns = _surprise(X, is_first), int(is_first.sum())
    repeated = surprise[[same[0] for same in sets]]
    # With independent columns, a pattern this rare would turn up twice in one table of a hundred.
    bar = np.log(100 * n_patterns**2)
    # Columns are not independent, so that is only believed of a pattern with no others around it.
    doubtful = np.flatnonzero((repeated <= 3 * bar) & (repeated > np.log(n_patterns)))
    least = 3 * bar
    if len(doubtful) and not _are_crowded(X, [sets[at] for at in doubtful]):
        rare = surprise[is_first & (surprise > np.log(n_patterns))]
        by_chance = (n_patterns * np.exp(-rare)).sum()
        least = np.log(n_patterns) if len(doubtful) > 5 * by_chance + 5 else bar
    return [same for same, rarity in zip(sets, repeated, strict=True) if rarity > least]


def _surprise(X: np.ndarray, is_counted: np.ndarray) -> np.ndarray:
    """Minus the log of each row's chance, were its columns independent. Gaps come in blocks, so add 0."""
    if X.dtype == np.int8:
        _, zeros, ones = bit_counts(X, is_counted)
        of_zero, of_one = (
            -np.log(n.clip(min=1) / (zeros + ones).clip(min=1)).astype("f4") for n in (zeros, ones)
        )
        blocks = X.row_blocks() if isinstance(X, PackedBits) else np.array_split(X, X.size // 4_000_000 + 1)
        return np.concatenate([(block == 0) @ of_zero + (block == 1) @ of_one for block in blocks])
    surprise = np.zeros(len(X))
    for column in X.T:
        known = ~np.isnan(column)
        codes = np.unique(column[known], return_inverse=True)[1]
        counts = np.bincount(codes, is_counted[known])
        surprise[known] -= np.log(counts[codes] / counts.sum())
    return surprise


def _are_crowded(X: np.ndarray, sets: list[list[int]]) -> bool:
    """Whether rows that differ from a repeated one in a column or two are as common as its repeats."""
    reach, is_crowded = min(2, max(X.shape[1] // 3, 1)), []
    for same in sets[:: len(sets) // _PATTERNS_PROBED + 1]:
        row = X[same[0]]
        differs = row != X if X.dtype == np.int8 else (row != X) & ~(np.isnan(X) & np.isnan(row))
        is_crowded.append((differs.sum(axis=1, dtype=np.int32) <= reach).sum() - len(same) >= len(same) - 1)
    return bool(np.mean(is_crowded) > 1 / 3)
