"""The rows that C4.5 learns from, and how a split deals them to its branches."""

from typing import Any, NamedTuple

import numpy as np

from binfeat_dask.compiled import kernel
from binfeat_dask.methods.numerics.level_codes import blank_unknown_codes
from binfeat_dask.methods.numerics.word_bits import U

# These kernels allocate nothing, so they can do without numba's reference counts, which cost more than
# the work on a small node.
lean = kernel(_nrt=False, forceinline=False)  # left unsaid, `forceinline` is inherited from the caller
# Only for calls from other kernels: building an entry for Python would take most of the compile time.
inlined = kernel(_nrt=False, forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True)

Signed: Any = np.int64
DELTA = 1e-6
FULL = -1  # returned when an array is too short; the caller tries again with more room
MISSING = -1
_CELLS_SORTED_AT_ONCE = 1 << 18

# A row at a node. Its weight is a fraction of the original below a split on a value that it lacks.
CASE = np.dtype([("row", np.uint32), ("label", np.uint32), ("weight", np.float64)], align=True)
COLUMN = np.dtype(
    [
        ("n_levels", np.int64),  # 0 if numeric
        ("n_values", np.int64),  # distinct numbers, or levels; also the rank of a missing value
        ("first_value", np.int64),  # in `RankedCases.values`
        ("has_missing", np.bool_),
    ],
    align=True,
)


class RankedCases(NamedTuple):
    cells: np.ndarray  # (columns, rows), NaN if missing
    ranks: np.ndarray  # (columns, rows): the place among the column's distinct numbers, or the level
    values: np.ndarray  # each numeric column's distinct numbers, in order, end to end
    columns: np.ndarray  # of COLUMN
    cases: np.ndarray  # of CASE
    n_classes: int
    has_missing: bool


def as_cells(X: np.ndarray, n_levels: np.ndarray) -> np.ndarray:
    """X by columns, with NaN for every code that is not one of its column's levels."""
    cells = np.array(X.T, np.float64, order="C")
    blank_unknown_codes(cells.T, n_levels)
    return cells


def tabulate(
    X: np.ndarray, labels: np.ndarray, weights: np.ndarray, n_levels: np.ndarray, n_classes: int
) -> RankedCases:
    """Sort each numeric column, once. No weight may be 0."""
    cells = as_cells(X, n_levels)
    cases = np.empty(len(X), CASE)
    cases["row"], cases["label"], cases["weight"] = np.arange(len(X)), labels, weights
    columns = np.zeros(len(cells), COLUMN)
    columns["n_levels"] = n_levels
    ranks, values = np.empty(cells.shape, np.uint32), np.empty(cells.size)
    n_values, width = 0, max(1, _CELLS_SORTED_AT_ONCE // len(X))
    for block in (slice(first, first + width) for first in range(0, len(cells), width)):
        order = np.argsort(cells[block][n_levels[block] == 0], axis=1)
        n_values = _rank(cells[block], order, columns[block], ranks[block], values, n_values)
    has_missing = bool(columns["has_missing"].any())
    return RankedCases(cells, ranks, values[:n_values], columns, cases, n_classes, has_missing)


@lean
def _rank(
    cells: np.ndarray, order: np.ndarray, columns: np.ndarray, ranks: np.ndarray, values: np.ndarray, end: int
) -> int:
    """`order` has a line for each numeric column. Fills `values` from `end`, and gives their new end."""
    n_numeric = 0
    for j in range(len(columns)):
        column = columns[j]
        column.first_value, column.n_values = end, column.n_levels
        for i in range(cells.shape[1]):
            row = i if column.n_levels else order[n_numeric, i]
            value = cells[j, row]
            if np.isnan(value):  # sorted last, so `n_values` is final
                ranks[j, row], column.has_missing = column.n_values, True
            elif column.n_levels:
                ranks[j, row] = int(value)
            else:
                if column.n_values == 0 or value > values[end - 1]:
                    values[end] = value
                    end += 1
                    column.n_values += 1
                ranks[j, row] = column.n_values - 1
        n_numeric += column.n_levels == 0
    return end


@inlined
def branch_of(value: float, threshold: float) -> int:
    """The threshold of a nominal split is NaN."""
    if np.isnan(value):
        return MISSING
    return int(value) if np.isnan(threshold) else int(value > threshold)


@inlined
def add_class_weights(cases: np.ndarray, class_weights: np.ndarray) -> None:
    if len(class_weights) == 2:  # sums kept in registers do not wait for each other's stores
        first = second = 0.0
        for case in cases:
            part = case.weight * case.label
            first += case.weight - part
            second += part
        class_weights[0] += first
        class_weights[1] += second
    else:
        for case in cases:
            class_weights[case.label] += case.weight


@lean
def deal(
    cells: np.ndarray,
    has_missing: bool,
    threshold: float,
    cases: np.ndarray,
    span: tuple[int, int, int],
    branches: np.ndarray,
) -> int:
    """Deal `cases[start:stop]` to the branches, in order, and set each branch's `start` and `stop`.

    `span` is (start, stop, free), where `cases[free:]` is unused. Gives the new `free`, or FULL.
    The cases stay in their span unless some lack the value, and so go down every branch.
    """
    start, stop, free = span
    if free + stop - start > len(cases):
        return FULL
    if not has_missing and len(branches) == 2:
        cut = 0.5 if np.isnan(threshold) else threshold
        low, high = U(start), U(free)
        for i in range(U(start), U(stop)):
            above = U(cells[cases[i].row] > cut)
            cases[high] = cases[i]
            cases[low] = cases[i]
            low, high = low + U(1) - above, high + above
        for i in range(high - U(free)):
            cases[low + i] = cases[U(free) + i]
        branches[0].start, branches[0].stop = start, low
        branches[1].start, branches[1].stop = low, stop
        return free

    for branch in branches:
        branch.stop, branch.share = 0, 0.0
    n_missing, known = 0, 0.0
    for case in cases[start:stop]:
        b = branch_of(cells[case.row], threshold)
        if b == MISSING:
            n_missing += 1
        else:
            branches[b].stop += 1
            branches[b].share += case.weight
            known += case.weight
    end = free
    for branch in branches:
        branch.share = branch.share / known if known >= DELTA else 1 / len(branches)
        size = branch.stop + (n_missing if branch.share > DELTA else 0)
        branch.start = branch.stop = end
        end += size
    if end > len(cases):
        return FULL
    for case in cases[start:stop]:
        b = branch_of(cells[case.row], threshold)
        if b != MISSING:
            cases[branches[b].stop] = case
            branches[b].stop += 1
            continue
        for branch in branches:
            if branch.share > DELTA:
                cases[branch.stop] = case
                cases[branch.stop].weight *= branch.share
                branch.stop += 1
    if n_missing:
        return end
    for i in range(stop - start):
        cases[start + i] = cases[free + i]
    for branch in branches:
        branch.start += start - free
        branch.stop += start - free
    return free
