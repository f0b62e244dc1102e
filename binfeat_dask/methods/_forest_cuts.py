"""The best Gini cut of one column at one node, found without sorting.

A column holds dense ranks. A node's rows add their weights into per-rank counts and mark their ranks in a
two-level bitmap, whose set bits are then walked in order. Every function leaves its scratch arrays zeroed.

A row's `load` is its bootstrap count in the low 32 bits, and in the high 32 bits either that count again
if the row is of the second of two classes, or its class if there are more. With two classes one addition
then sums both counts.
"""

from typing import Any

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from binfeat_dask.methods._base import kernel

# Unsigned indices spare numba's test for negative ones.
U = np.uint64
LOW_BITS = U(0xFFFFFFFF)
HALF = U(32)
CONSTANT = -2.0
NO_CUT = -1.0
# Up to this many rows, comparing all pairs beats the bitmap's mispredicted branches.
_FEW_ROWS = 10

# (score, highest rank on the left, lowest rank on the right). Only scores at one node are comparable.
Cut = tuple[float, Any, Any]


@kernel(inline="always")
def _two_class_score(left: Any, total: Any, min_leaf: int) -> float:
    n_left, n_all = np.int64(left & LOW_BITS), np.int64(total & LOW_BITS)
    n_right = n_all - n_left
    excess = float(np.int64(left >> HALF) * n_all - np.int64(total >> HALF) * n_left)
    return excess * excess / (n_left * n_right) if min(n_left, n_right) >= min_leaf else NO_CUT


@kernel(inline="always")
def _many_class_score(left: np.ndarray, totals: np.ndarray, min_leaf: int) -> float:
    n_left = n_right = squares_left = squares_right = 0
    for label in range(len(totals)):
        right = totals[label] - left[label]
        n_left += left[label]
        n_right += right
        squares_left += left[label] * left[label]
        squares_right += right * right
    return squares_left / n_left + squares_right / n_right if min(n_left, n_right) >= min_leaf else NO_CUT


@kernel(inline="always")
def _mark(rank: Any, words: np.ndarray, pages: np.ndarray) -> None:
    word = rank >> U(6)
    words[word] |= U(1) << (rank & U(63))
    pages[word >> U(6)] |= U(1) << (word & U(63))


@kernel(inline="always")
def _list_marked(words: np.ndarray, pages: np.ndarray, present: np.ndarray) -> Any:
    count = U(0)
    for page in range(U(len(pages))):
        marked_words = pages[page]
        pages[page] = 0
        while marked_words:
            word = (U(page) << U(6)) + trailing_zeros(marked_words)  # type: ignore[call-arg]
            marked_words &= marked_words - U(1)
            marked = words[word]
            words[word] = 0
            while marked:
                present[count] = (word << U(6)) + trailing_zeros(marked)
                marked &= marked - U(1)
                count += U(1)
    return count


@kernel(inline="always")
def _cut_few_rows(ranks: np.ndarray, column: Any, node: Any, total: Any, min_leaf: int, seen: Any) -> Cut:
    rows, loads, start, stop = node
    n_rows = stop - start
    for i in range(n_rows):
        seen[i] = ranks[column, rows[start + i]]
    best, low = CONSTANT, U(0)
    for i in range(n_rows):
        rank, left = seen[i], U(0)
        for j in range(n_rows):
            left += loads[start + j] * U(seen[j] <= rank)
        score = _two_class_score(left, total, min_leaf) if left != total else CONSTANT
        better = (score > best) | ((score == best) & (rank < low))
        best, low = (score if better else best), (rank if better else low)
    high = LOW_BITS
    for i in range(n_rows):
        high = min(high, seen[i] if seen[i] > low else LOW_BITS)
    return best, low, high


@kernel(inline="always")
def cut_two_classes(
    ranks: np.ndarray, column: Any, n_ranks: int, node: Any, total: Any, min_leaf: int, scratch: Any
) -> Cut:
    rows, loads, start, stop = node
    sums, words, pages, present = scratch
    best, low, high = CONSTANT, U(0), U(1)
    if n_ranks <= 2:
        right = U(0)
        for i in range(start, stop):
            right += loads[i] * U(ranks[column, rows[i]])
        if right != 0 and right != total:
            best = _two_class_score(total - right, total, min_leaf)
    elif stop - start <= _FEW_ROWS:
        best, low, high = _cut_few_rows(ranks, column, node, total, min_leaf, present)
    else:
        for i in range(start, stop):
            rank = U(ranks[column, rows[i]])
            sums[rank] += loads[i]
            _mark(rank, words, pages)
        last = _list_marked(words, pages, present) - U(1)
        left = place = U(0)
        for i in range(last):
            left += sums[present[i]]
            sums[present[i]] = 0
            score = _two_class_score(left, total, min_leaf)
            place = U(i) if score > best else place
            best = max(best, score)
        sums[present[last]] = 0
        low, high = present[place], present[place + U(1)]
    return best, low, high


@kernel(inline="always")
def cut_many_classes(
    ranks: np.ndarray,
    column: Any,
    node: Any,
    totals: np.ndarray,
    left: np.ndarray,
    min_leaf: int,
    scratch: Any,
) -> Cut:
    rows, loads, start, stop = node
    sums, words, pages, present = scratch
    n_classes = U(len(totals))
    for i in range(start, stop):
        rank = U(ranks[column, rows[i]])
        sums[rank * n_classes + (loads[i] >> HALF)] += loads[i] & LOW_BITS
        _mark(rank, words, pages)
    count = _list_marked(words, pages, present)
    for label in range(n_classes):
        left[label] = 0
    best, place = CONSTANT, U(0)
    for i in range(count):
        for label in range(n_classes):
            slot = present[i] * n_classes + label
            left[label] += np.int64(sums[slot])
            sums[slot] = 0
        if i + U(1) < count:
            score = _many_class_score(left, totals, min_leaf)
            place = U(i) if score > best else place
            best = max(best, score)
    return best, present[place], present[place + U(1)]
