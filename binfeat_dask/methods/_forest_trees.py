"""Growing and applying the forest's trees, on columns of dense ranks."""

from typing import Any, NamedTuple

import numpy as np

from binfeat_dask.methods._base import kernel
from binfeat_dask.methods._forest_cuts import (
    CONSTANT,
    HALF,
    LOW_BITS,
    NO_CUT,
    U,
    cut_many_classes,
    cut_two_classes,
)

LEAF = -1


class Table(NamedTuple):
    """The training rows, with equal rows of one class merged."""

    ranks: np.ndarray  # (columns, merged rows)
    values: np.ndarray  # each column's distinct values, in order, end to end
    offsets: np.ndarray  # where each column starts in `values`
    labels: np.ndarray
    patterns: np.ndarray  # equal for merged rows that differ only in class
    merged_row: np.ndarray  # of each original row
    cumulative_weight: np.ndarray  # over the original rows; empty if they weigh the same
    n_classes: int


class Trees(NamedTuple):
    roots: np.ndarray  # the first node and first leaf of each tree, from which its links count
    column: np.ndarray  # LEAF at a leaf
    threshold: np.ndarray
    link: np.ndarray  # the left child, which the right one follows; at a leaf, its row of `shares`
    shares: np.ndarray


@kernel()
def rank_columns(X: np.ndarray, ranks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Fill `ranks` (columns, rows), and give `Table.values` and `Table.offsets`."""
    n_rows, n_columns = X.shape
    lowest, highest = X[0].copy(), X[0].copy()
    for row in X:
        for j in range(n_columns):
            lowest[j], highest[j] = min(lowest[j], row[j]), max(highest[j], row[j])
    has_between = np.zeros(n_columns, np.bool_)
    for row in X:
        for j in range(n_columns):
            has_between[j] |= (lowest[j] < row[j]) & (row[j] < highest[j])
    values = np.empty(2 * n_columns + n_rows * has_between.sum())
    offsets = np.zeros(n_columns + 1, np.int64)
    for j in range(n_columns):
        first = offsets[j]
        values[first], values[first + 1] = lowest[j], highest[j]
        rank = 0
        if has_between[j]:
            column = X[:, j].copy()
            for i in np.argsort(column, kind="mergesort"):
                rank += column[i] > values[first + rank]
                values[first + rank], ranks[j, i] = column[i], rank
        else:
            rank = 1
            for i in range(n_rows):
                ranks[j, i] = X[i, j] > lowest[j]
        offsets[j + 1] = first + rank + 1
    return values[: offsets[-1]].copy(), offsets


@kernel(inline="always")
def _next_random(state: Any) -> tuple[Any, Any]:
    """SplitMix64: the next state and 32 random bits."""
    state += U(0x9E3779B97F4A7C15)
    bits = (state ^ (state >> U(30))) * U(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> U(27))) * U(0x94D049BB133111EB)
    return state, (bits ^ (bits >> U(31))) >> HALF


@kernel()
def _draw_bootstrap(table: Table, state: Any, rows: np.ndarray, loads: np.ndarray) -> tuple[Any, Any]:
    merged_row, cumulative, labels = table.merged_row, table.cumulative_weight, table.labels
    loads[:] = 0
    for _ in range(len(merged_row)):
        state, bits = _next_random(state)
        if len(cumulative):
            drawn = U(np.searchsorted(cumulative, bits * 2.0**-32 * cumulative[-1], side="right"))
        else:
            drawn = (bits * U(len(merged_row))) >> HALF
        loads[merged_row[drawn]] += U(1)
    n_drawn = U(0)
    for row in range(U(len(labels))):
        count = loads[row]
        upper = U(labels[row]) * count if table.n_classes == 2 else U(labels[row])
        rows[n_drawn], loads[n_drawn] = row, count | (upper << HALF)
        n_drawn += U(count > 0)
    return state, n_drawn


@kernel(inline="always")
def _count_classes(node: Any, totals: np.ndarray) -> Any:
    """Fill `totals`; with two classes, also give the summed load."""
    _, loads, start, stop = node
    total = U(0)
    if len(totals) == 2:
        for i in range(start, stop):
            total += loads[i]
        totals[1] = np.int64(total >> HALF)
        totals[0] = np.int64(total & LOW_BITS) - totals[1]
    else:
        for label in range(len(totals)):
            totals[label] = 0
        for i in range(start, stop):
            totals[loads[i] >> HALF] += np.int64(loads[i] & LOW_BITS)
    return total


@kernel(inline="always")
def _rows_differ(patterns: np.ndarray, node: Any) -> bool:
    rows, _, start, stop = node
    differ = False
    for i in range(start + U(1), stop):
        if patterns[rows[i]] != patterns[rows[start]]:
            differ = True
            break
    return differ


@kernel(inline="always")
def _partition(ranks: np.ndarray, column: Any, low: Any, node: Any) -> Any:
    """Move the left child's rows to the front, with no branch to mispredict."""
    rows, loads, start, stop = node
    middle = start
    for i in range(start, stop):
        row, load = rows[i], loads[i]
        rows[i], loads[i] = rows[middle], loads[middle]
        rows[middle], loads[middle] = row, load
        middle += U(U(ranks[column, row]) <= low)
    return middle


# Without the runtime, the inlined helpers do not count references to every array at every call.
@kernel(_nrt=False)
def _grow_tree(
    table: Table, limits: Any, state: Any, drawn: Any, work: Any, tree: Trees
) -> tuple[Any, int, int]:
    n_tried, max_depth, min_leaf = limits
    rows, loads, n_drawn = drawn
    stack, candidates, totals, left, scratch = work
    ranks, offsets = table.ranks, table.offsets
    n_columns = U(len(candidates))
    stack[0, 0], stack[0, 1], stack[0, 2], stack[0, 3] = 0, 0, n_drawn, 0
    n_waiting, n_nodes, n_leaves = 1, 1, 0
    while n_waiting:
        n_waiting -= 1
        index, start, stop, depth = (
            stack[n_waiting, 0],
            stack[n_waiting, 1],
            stack[n_waiting, 2],
            stack[n_waiting, 3],
        )
        node = (rows, loads, start, stop)
        total = _count_classes(node, totals)
        weight = largest = 0
        for label in range(len(totals)):
            weight, largest = weight + totals[label], max(largest, totals[label])

        best, chosen, low, high = CONSTANT, U(0), U(0), U(0)
        if largest < weight and depth < max_depth and _rows_differ(table.patterns, node):
            tried = U(0)
            # As in scikit-learn, constant columns count as tried, but one that varies must be among them.
            while tried < n_columns and (tried < n_tried or best == CONSTANT):
                state, bits = _next_random(state)
                pick = tried + ((bits * (n_columns - tried)) >> HALF)
                column = candidates[pick]
                candidates[pick], candidates[tried] = candidates[tried], column
                tried += U(1)
                if len(totals) == 2:
                    n_ranks = offsets[column + U(1)] - offsets[column]
                    cut = cut_two_classes(ranks, column, n_ranks, node, total, min_leaf, scratch)
                else:
                    cut = cut_many_classes(ranks, column, node, totals, left, min_leaf, scratch)
                if cut[0] > best:
                    (best, low, high), chosen = cut, column

        if best <= NO_CUT:
            tree.column[index], tree.threshold[index], tree.link[index] = LEAF, 0.0, n_leaves
            for label in range(len(totals)):
                tree.shares[n_leaves, label] = totals[label] / weight
            n_leaves += 1
            continue
        below, above = table.values[U(offsets[chosen]) + low], table.values[U(offsets[chosen]) + high]
        midpoint = below / 2 + above / 2
        tree.column[index], tree.link[index] = chosen, n_nodes
        tree.threshold[index] = midpoint if midpoint < above else below
        middle = _partition(ranks, chosen, low, node)
        for child, first, last in ((1, middle, stop), (0, start, middle)):
            stack[n_waiting, 0], stack[n_waiting, 3] = n_nodes + child, depth + U(1)
            stack[n_waiting, 1], stack[n_waiting, 2] = first, last
            n_waiting += 1
        n_nodes += 2
    return state, n_nodes, n_leaves


@kernel()
def grow_trees(table: Table, limits: Any, state: Any, candidates: np.ndarray, room: Trees) -> tuple[Any, ...]:
    """Grow trees into `room` until it may not hold another. Give the random state and how much was used.

    `limits` is (columns tried at a node, depth, least draws in a leaf).
    """
    n_rows, n_classes = len(table.labels), table.n_classes
    most_ranks = np.diff(table.offsets).max()
    scratch = (
        np.zeros(most_ranks * n_classes, np.uint64),
        np.zeros(most_ranks // 64 + 1, np.uint64),
        np.zeros(most_ranks // 4096 + 1, np.uint64),
        np.zeros(n_rows + 1, np.uint64),
    )
    stack = np.empty((n_rows + 1, 4), np.uint64)
    work = (stack, candidates, np.zeros(n_classes, np.int64), np.zeros(n_classes, np.int64), scratch)
    rows, loads = np.empty(n_rows, np.uint32), np.empty(n_rows, np.uint64)
    n_trees = n_nodes = n_leaves = 0
    while n_trees < len(room.roots) and n_leaves + n_rows <= len(room.shares):
        state, n_drawn = _draw_bootstrap(table, state, rows, loads)
        tree = Trees(
            room.roots,
            room.column[n_nodes:],
            room.threshold[n_nodes:],
            room.link[n_nodes:],
            room.shares[n_leaves:],
        )
        state, new_nodes, new_leaves = _grow_tree(table, limits, state, (rows, loads, n_drawn), work, tree)
        room.roots[n_trees, 0], room.roots[n_trees, 1] = n_nodes, n_leaves
        n_trees, n_nodes, n_leaves = n_trees + 1, n_nodes + new_nodes, n_leaves + new_leaves
    return state, n_trees, n_nodes, n_leaves


@kernel()
def add_votes(trees: Trees, X: np.ndarray, votes: np.ndarray) -> None:
    roots, column, threshold, link, shares = trees
    for tree in range(len(roots)):
        root, first_leaf = U(roots[tree, 0]), U(roots[tree, 1])
        for row in range(U(len(X))):
            node = root
            while column[node] != LEAF:
                node = root + U(link[node]) + U(X[row, U(column[node])] > threshold[node])
            for label in range(U(shares.shape[1])):
                votes[row, label] += shares[first_leaf + U(link[node]), label]
