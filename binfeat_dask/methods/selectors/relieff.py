"""ReliefF, with ties among neighbours shared."""

from typing import Any, NamedTuple

import numpy as np

from binfeat_dask.compiled import kernel
from binfeat_dask.methods.adjustments import Cause, announce, at_most
from binfeat_dask.methods.numerics.neighbors import count_differing_bits, grid_below, keep_least
from binfeat_dask.methods.parameters import COUNT
from binfeat_dask.methods.selectors.ranking_selector import RankingSelector, Training, by_score, unit_scaled
from binfeat_dask.packed import pack

_QUERY_BLOCK = 64
_TILE_ROWS = 512
_TILE_COLUMNS = 8


class SplitColumns(NamedTuple):
    """The table in two parts, since 0/1 columns are compared 64 at a time."""

    bits: np.ndarray  # int8
    others: np.ndarray  # numbers scaled to [0, 1] and levels; columns with missing values come last
    n_complete: int
    n_levels: np.ndarray  # of `others`


class ReliefFSelector(RankingSelector):
    """ReliefF (Kononenko 1994), as in Weka: among close rows, a good column differs only across classes.

    Every row is used, distances are Manhattan on columns scaled to [0, 1], and row weights are ignored. Rows
    tied at the last place share it, where Weka takes the first in the file.

    Parameters
    ----------
    k : int, default=10
    n_levels : array-like of shape (n_features,) or None, default=None
        Both as in `RankingSelector`.
    n_neighbors : int, default=10
        How many rows of each class a row is compared with; all of them, with a note, if there are fewer.

    Attributes
    ----------
    order_ : ndarray of shape (n_features,)
    scores_ : ndarray of shape (n_features,)
    notes_ : list of str

    Examples
    --------
    >>> X, y = [[0, 0], [1, 0], [0, 1], [1, 1]], [0, 0, 1, 1]
    >>> ReliefFSelector(k=1, n_neighbors=1).fit(X, y).scores_.tolist()
    [-1.0, 1.0]
    """

    parameter_rules = {**RankingSelector.parameter_rules, "n_neighbors": [COUNT]}

    def __init__(self, *, k: int = 10, n_levels: Any = None, n_neighbors: int = 10) -> None:
        super().__init__(k=k, n_levels=n_levels)
        self.n_neighbors = n_neighbors

    def _rank(self, training: Training) -> tuple[np.ndarray, np.ndarray]:
        if np.ptp(training.weights):
            announce(self, Cause.WEIGHTS_IGNORED, "row weights are ignored")
        labels, sizes = training.labels, np.bincount(training.labels)
        cells, columns = _split(training)
        words, grid, sums = pack(cells.bits), grid_below(len(columns)), np.zeros(len(columns))
        for label, size in enumerate(sizes):
            at_most(self, "n_neighbors", size - 1, self.classes_[label])
            members, is_member = np.flatnonzero(labels == label), labels == label
            their_words, their_others = (
                np.ascontiguousarray(part[members].T) for part in (words, cells.others)
            )
            factors = np.where(is_member, -1, size / (len(labels) - sizes[labels]))
            places = np.minimum(self.n_neighbors, size - is_member)
            room = np.empty((_QUERY_BLOCK, size))
            for start in range(0, len(labels), _QUERY_BLOCK):
                queries = np.arange(start, min(start + _QUERY_BLOCK, len(labels)))
                block, own = room[: len(queries)], is_member[queries]
                count_differing_bits(their_words, words[queries], block)
                if cells.others.size:
                    _add_distances(their_others, cells, start, grid, block)
                block[own, np.searchsorted(members, queries[own])] = np.inf
                least = np.empty((len(block), min(self.n_neighbors, size)))
                keep_least(block, np.empty(least.shape, np.int64), least)
                _add_neighbors(block, least, start, members, places, factors, cells, sums)
        scores = np.empty(len(columns))
        scores[columns] = sums / len(labels)
        return by_score(scores)


def _split(training: Training) -> tuple[SplitColumns, np.ndarray]:
    """The cells, and the column of X that each of their columns is."""
    X, n_levels = training.X, training.n_levels
    if X.dtype == np.int8:
        return SplitColumns(X, np.empty((len(X), 0)), 0, n_levels[:0]), np.arange(X.shape[1])
    complete = ~np.isnan(X).any(axis=0)
    is_bit = complete & (n_levels == 2)
    bits, whole = np.flatnonzero(is_bit), np.flatnonzero(complete & ~is_bit)
    rest = np.concatenate([whole, np.flatnonzero(~complete)])
    others = unit_scaled(X.take(rest, axis=1), n_levels[rest])
    cells = SplitColumns(X.take(bits, axis=1).astype(np.int8), others, len(whole), n_levels[rest])
    return cells, np.concatenate([bits, rest])


@kernel(inline="always")
def _known_difference(a: float, b: float) -> float:
    """Unequal levels are at least 1 apart, and scaled numbers at most 1."""
    gap = abs(a - b)
    return gap if gap < 1 else 1.0


@kernel(inline="always")
def _difference(a: float, b: float, n_levels: int) -> float:
    known = b if np.isnan(a) else a
    farthest = 1.0 if np.isnan(known) else 0.5 + abs(known - 0.5)
    guess = 1 - 1 / n_levels if n_levels else farthest
    return guess if np.isnan(a - b) else _known_difference(a, b)


@kernel()
def _add_distances(
    theirs: np.ndarray, cells: SplitColumns, start: int, grid: float, block: np.ndarray
) -> None:
    """Add to `block` the distances in `cells.others` from the rows at `start` to `theirs`, and round."""
    (n_columns, n_rows), kinds = theirs.shape, cells.n_levels
    n_unrolled, inverse = cells.n_complete - cells.n_complete % 4, 1 / grid
    for top in range(0, n_rows, _TILE_ROWS):
        for left in range(0, n_columns, _TILE_COLUMNS):
            right = min(left + _TILE_COLUMNS, n_columns)
            for query in range(len(block)):
                sums, own = block[query, top : top + _TILE_ROWS], cells.others[start + query]
                for column in range(left, min(right, n_unrolled), 4):
                    a, b, c, d = own[column], own[column + 1], own[column + 2], own[column + 3]
                    ta, tb = theirs[column, top:], theirs[column + 1, top:]
                    tc, td = theirs[column + 2, top:], theirs[column + 3, top:]
                    if not (kinds[column] | kinds[column + 1] | kinds[column + 2] | kinds[column + 3]):
                        # Four numbers need no capping.
                        for row in range(len(sums)):
                            first = abs(a - ta[row]) + abs(b - tb[row])
                            sums[row] += first + (abs(c - tc[row]) + abs(d - td[row]))
                        continue
                    for row in range(len(sums)):
                        first = _known_difference(a, ta[row]) + _known_difference(b, tb[row])
                        sums[row] += first + (_known_difference(c, tc[row]) + _known_difference(d, td[row]))
                for column in range(max(left, n_unrolled), right):
                    a, ta, n_levels = own[column], theirs[column, top:], cells.n_levels[column]
                    for row in range(len(sums)):
                        sums[row] += _difference(a, ta[row], n_levels)
    for query in range(len(block)):
        sums = block[query]
        for row in range(n_rows):
            sums[row] = np.rint(sums[row] * inverse) * grid


@kernel()
def _add_neighbors(
    block: np.ndarray,
    least: np.ndarray,
    start: int,
    members: np.ndarray,
    places: np.ndarray,
    factors: np.ndarray,
    cells: SplitColumns,
    sums: np.ndarray,
) -> None:
    """Add to `sums` each query's mean differences from its nearest `members`, times the query's factor."""
    bits, others, _, n_levels = cells
    other_sums, within = sums[bits.shape[1] :], np.empty(len(members), np.int64)
    for query in range(len(block)):
        distances, row, n_places = block[query], start + query, places[start + query]
        if n_places == 0:
            continue
        radius, n_within, n_nearer = least[query, n_places - 1], 0, 0
        for member in range(len(distances)):
            if distances[member] <= radius:
                within[n_within] = member
                n_within += 1
                n_nearer += distances[member] < radius
        for member in within[:n_within]:
            share = factors[row] / n_places
            if distances[member] == radius:
                share *= (n_places - n_nearer) / (n_within - n_nearer)
            own_bits, their_bits = bits[row], bits[members[member]]
            for column in range(len(own_bits)):
                sums[column] += share if own_bits[column] != their_bits[column] else 0.0
            own, theirs = others[row], others[members[member]]
            for column in range(len(own)):
                other_sums[column] += share * _difference(own[column], theirs[column], n_levels[column])
