"""The cuts of a node's columns, listed without sorting and scored sixteen at a time.

A row's *load* is its bootstrap count, shifted to its class's field of a word, so that one addition sums the
counts of several classes. Classes that do not fit go in further words, each a *plane* that is summed alone.

A listed cut is the summed load on its left, and a *key*: its column's turn in the high 32 bits, and the
highest rank on its left in the low 32. Of cuts that score alike, the least key wins.
"""

from typing import Any, NamedTuple

import numpy as np

from binfeat_dask.compiled import inner_kernel
from binfeat_dask.methods.numerics.lanes import (
    LANES,
    as_bits,
    as_floats,
    greatest,
    least,
    load,
    ones_in_each,
    repeat,
    singly,
    store,
    summed,
    where,
)
from binfeat_dask.methods.numerics.word_bits import U, count_ones, trailing_zeros

LOW_BITS = U(0xFFFFFFFF)
HALF = U(32)
CONSTANT = -2.0
NO_CUT = -1.0
_NO_KEY = U(2**63 - 1)
# Up to this many rows, comparing all pairs beats the bitmap's mispredicted branches.
_FEW_ROWS = 64


class Packing(NamedTuple):
    n_classes: int
    # The bits of a field, and the fields of a word.
    width: int
    n_fields: int


class Scratch(NamedTuple):
    ranks: np.ndarray  # of the node's rows, in one column
    loads: np.ndarray
    sums: np.ndarray  # by rank; left zeroed
    words: np.ndarray  # a bit for each rank; left zeroed


@inner_kernel
def class_count(loads: Any, field: int, packing: Packing) -> Any:
    """Of one load, or of lanes of them."""
    return (loads >> U(field * packing.width)) & ((U(1) << U(packing.width)) - U(1))


@inner_kernel
def _merge_ends(column: np.ndarray, top: Any, rows: np.ndarray, loads: np.ndarray, scratch: Scratch) -> Any:
    """Gather the rows, those of rank 0 as one. Those of the top rank are left of no cut, and are dropped."""
    bottom, count = U(0), U(1)
    for i in range(U(len(rows))):
        rank, own = U(column[rows[i]]), loads[i]
        scratch.ranks[count], scratch.loads[count] = rank, own
        bottom += own * U(rank == 0)
        count += U(rank - U(1) < top - U(1))
    scratch.ranks[0], scratch.loads[0] = 0, bottom
    return count


@inner_kernel
def gather_rare(
    column: np.ndarray, top: Any, rare: np.ndarray, spread: np.ndarray, total: Any, scratch: Scratch
) -> Any:
    """As `_merge_ends`, from all the table's rows above rank 0. Those of other nodes have no load."""
    count = U(1)
    for i in range(U(len(rare))):
        rank, own = U(column[rare[i]]), spread[rare[i]]
        scratch.ranks[count], scratch.loads[count] = rank, own
        total -= own
        count += U(own != 0) & U(rank != top)
    scratch.ranks[0], scratch.loads[0] = 0, total
    return count


@inner_kernel
def sum_at(spread: np.ndarray, rows: np.ndarray) -> Any:
    total = U(0)
    for i in range(U(len(rows))):
        total += singly(spread[rows[i]])
    return total


@inner_kernel
def _list_by_pairs(ranks: np.ndarray, loads: np.ndarray, count: Any, turn: Any, listed: Any) -> Any:
    keys, lefts, start = listed
    for first in range(0, np.int64(count), LANES):
        own, left = load(ranks, first), repeat(U(0))
        for other in range(count):
            left = where(own >= ranks[other], left + loads[other], left)
        store(keys, start + U(first), own | turn)
        store(lefts, start + U(first), left)
    return count


@inner_kernel
def _list_by_bitmap(loads: np.ndarray, count: Any, top: Any, turn: Any, scratch: Scratch, listed: Any) -> Any:
    keys, lefts, start = listed
    ranks, _, sums, words = scratch
    for i in range(count):
        rank = ranks[i]
        sums[rank] += loads[i]
        words[rank >> U(6)] |= U(1) << (rank & U(63))
    n_listed = start
    for first in range(0, np.int64(top >> U(6)) + 1, LANES):
        marked_words = as_bits(load(words, first) != 0)
        while marked_words:
            word = U(first) + trailing_zeros(marked_words)
            marked_words &= marked_words - U(1)
            marked, place = words[word], n_listed
            words[word] = 0
            n_listed += count_ones(marked)
            # Four at a time, to mispredict less. What is written beyond the last is overwritten.
            while place < n_listed:
                for _ in range(4):
                    keys[place] = turn + (word << U(6)) + trailing_zeros(marked)
                    marked &= marked - U(1)
                    place += U(1)
    left = U(0)
    for i in range(start, n_listed):
        rank = keys[i] & LOW_BITS
        left += sums[rank]
        lefts[i], sums[rank] = left, 0
    return n_listed - start


@inner_kernel
def rank_at(column: np.ndarray, row: Any) -> Any:
    """A packed column has words with a bit for each row. The compiler keeps only one of the two ways."""
    if column.itemsize == 8:
        return (U(column[U(row) >> U(6)]) >> (U(row) & U(63))) & U(1)
    return U(column[row])


@inner_kernel
def mask_loads(rows: np.ndarray, loads: np.ndarray, masks: np.ndarray) -> Any:
    """For each bit of a load, pack the rows whose load has it. Give the bits that any has."""
    masks[:] = 0
    used = U(0)
    for i in range(U(len(rows))):
        row, left = U(rows[i]), loads[i]
        used |= left
        while left:
            mask = masks[U(trailing_zeros(left))]
            mask[row >> U(6)] |= U(1) << (row & U(63))
            left &= left - U(1)
    return used


@inner_kernel
def masked_sum(column: np.ndarray, masks: np.ndarray, used: Any) -> Any:
    """The summed load of a packed column's ones, 1,024 rows at a time."""
    totals = repeat(U(0))
    for first in range(0, len(column), LANES):
        words, left = load(column, first), used
        while left:
            bit = U(trailing_zeros(left))
            totals += ones_in_each(words & load(masks[bit], first)) << bit
            left &= left - U(1)
    return summed(totals)


@inner_kernel
def left_of_only_cut(
    ranks: np.ndarray, flags: np.ndarray, column: Any, rows: np.ndarray, loads: np.ndarray
) -> Any:
    """For a column of two values. The rows' `flags`, if not empty, hold the column as a bit."""
    if len(flags):
        lefts = repeat(U(0))
        for first in range(0, len(flags), LANES):
            lefts = where((load(flags, first) & (U(1) << column)) != 0, lefts + load(loads, first), lefts)
        return summed(lefts)
    left = U(0)
    for i in range(U(len(rows))):
        # The compiler would make a branch of a comparison.
        left += loads[i] * (U(1) - rank_at(ranks, rows[i]))
    return left


@inner_kernel
def list_cuts(
    column: np.ndarray,
    top: Any,
    has_crowded_ends: bool,
    rows: np.ndarray,
    loads: np.ndarray,
    turn: Any,
    scratch: Scratch,
    listed: Any,
) -> Any:
    """List one plane's cuts of a column of ranks from 0 to `top`, and count them. Some may part no rows.

    `listed` is the keys, the loads on the left, and where to go on writing in them.
    """
    count = U(len(rows))
    if has_crowded_ends:
        count, loads = _merge_ends(column, top, rows, loads, scratch), scratch.loads
    else:
        for i in range(count):
            scratch.ranks[i] = column[rows[i]]
    return list_gathered(loads, count, top, turn, scratch, listed)


@inner_kernel
def list_gathered(loads: np.ndarray, count: Any, top: Any, turn: Any, scratch: Scratch, listed: Any) -> Any:
    """As `list_cuts`, once the ranks are in `scratch`."""
    if count <= _FEW_ROWS:
        return _list_by_pairs(scratch.ranks, loads, count, turn, listed)
    return _list_by_bitmap(loads, count, top, turn, scratch, listed)


@inner_kernel
def _if_allowed(score: Any, n_left: Any, weight: float, min_leaf: int) -> Any:
    fewer = where(n_left < weight - n_left, n_left, weight - n_left)
    return where(fewer >= min_leaf, score, where(fewer > 0, NO_CUT, CONSTANT))


@inner_kernel
def two_class_score(left: Any, totals: np.ndarray, weight: float, min_leaf: int, packing: Packing) -> Any:
    """Of one cut, or of lanes of them. It rises as Gini impurity falls; only one node's are comparable."""
    second = as_floats(class_count(left, 1, packing))
    n_left = as_floats(class_count(left, 0, packing)) + second
    excess = second * weight - n_left * totals[1]
    return _if_allowed(excess * excess / (n_left * (weight - n_left)), n_left, weight, min_leaf)


@inner_kernel
def _score(
    lefts: np.ndarray, first: int, totals: np.ndarray, weight: float, min_leaf: int, packing: Packing
) -> Any:
    if packing.n_classes == 2:
        return two_class_score(load(lefts[0], first), totals, weight, min_leaf, packing)
    n_left = squares_left = squares_right = repeat(0.0)
    for plane in range(len(lefts)):
        left, label = load(lefts[plane], first), plane * packing.n_fields
        for field in range(min(packing.n_fields, packing.n_classes - label)):
            on_left = as_floats(class_count(left, field, packing))
            on_right = totals[U(label + field)] - on_left
            n_left += on_left
            squares_left += on_left * on_left
            squares_right += on_right * on_right
    return _if_allowed(squares_left / n_left + squares_right / (weight - n_left), n_left, weight, min_leaf)


@inner_kernel
def better_cut(score: Any, key: Any, best: Any, best_key: Any) -> Any:
    wins = (score > best) | ((score >= best) & (key < best_key))
    return where(wins, score, best), where(wins, key, best_key)


@inner_kernel
def best_cut(
    keys: np.ndarray,
    lefts: np.ndarray,
    count: Any,
    totals: np.ndarray,
    weight: float,
    min_leaf: int,
    packing: Packing,
) -> tuple[float, Any]:
    """The best listed cut's score and key. CONSTANT if none parts the rows, NO_CUT if none is allowed."""
    for plane in range(len(lefts)):
        store(lefts[plane], count, repeat(U(0)))
    best, best_keys = repeat(CONSTANT), repeat(_NO_KEY)
    for first in range(0, np.int64(count), LANES):
        scores = _score(lefts, first, totals, weight, min_leaf, packing)
        best, best_keys = better_cut(scores, load(keys, first), best, best_keys)
    score = greatest(best)
    return score, least(where(best == score, best_keys, _NO_KEY))
