"""What trees on the same rows but different columns remember of each other's work.

A node's cases depend only on the tests that lead to it, so a hash of those tests, its key, names them in
every tree. What has been forgotten is computed again, so the size of a memo changes only the speed.
"""

from typing import NamedTuple

import numpy as np

from binfeat_dask.methods.classifiers.c45.cases import Signed, inlined
from binfeat_dask.methods.classifiers.c45.split_search import SPLIT
from binfeat_dask.methods.numerics.word_bits import GOLDEN_GAMMA, U, scrambled

_WAYS = 8
_MOST_BYTES = 48 << 20  # for each kind of thing remembered
_ENTRY = np.dtype([("key", np.uint64), ("last_use", np.uint32), ("n_filled", np.uint32)], align=True)


class Memo(NamedTuple):
    """Three stores, each with its index. A memo with empty indexes remembers nothing."""

    node_index: np.ndarray
    node_splits: np.ndarray  # (nodes, columns): for the columns that all trees share, in order of entry
    candidate_index: np.ndarray
    candidate_splits: np.ndarray  # for the column that is on trial
    raised_index: np.ndarray
    raised_errors: np.ndarray
    clock: np.ndarray  # one number: how many trees have been grown


def new_memo(n_nodes: int = 0, n_columns: int = 1) -> Memo:
    def index(item_bytes: int) -> np.ndarray:
        n_entries = min(n_nodes, _MOST_BYTES // (item_bytes + _ENTRY.itemsize))
        return np.zeros(n_entries // _WAYS * _WAYS, _ENTRY)

    nodes, candidates, raised = index(n_columns * SPLIT.itemsize), index(3 * SPLIT.itemsize), index(200)
    return Memo(
        nodes,
        np.empty((len(nodes), n_columns), SPLIT),
        candidates,
        np.empty(len(candidates), SPLIT),
        raised,
        np.empty(len(raised)),
        np.zeros(1, np.uint32),
    )


@inlined
def mix(key: np.uint64, part: int | np.uint64) -> np.uint64:
    """A key for `key` followed by `part`."""
    return scrambled(U(key) + (U(part) + U(1)) * GOLDEN_GAMMA)


@inlined
def find(index: np.ndarray, key: np.uint64, now: int) -> int:
    """The key's place. A new key takes that of the least recently used of a few, with nothing filled."""
    first = Signed((key >> U(32)) * U(len(index) // _WAYS) >> U(32)) * _WAYS
    place = -1
    for way in range(_WAYS):
        if index[U(first + way)].key == key:
            place = first + way
    if place < 0:
        place = first
        for way in range(1, _WAYS):
            if index[U(first + way)].last_use < index[U(place)].last_use:
                place = first + way
        index[place].key, index[place].n_filled = key, 0
    index[place].last_use = now
    return place
