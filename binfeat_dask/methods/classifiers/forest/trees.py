"""Growing and applying the forest's trees, on columns of dense ranks."""

from typing import Any, NamedTuple

import numpy as np

from binfeat_dask.compiled import inner_kernel, kernel
from binfeat_dask.methods.classifiers.forest.cuts import (
    CONSTANT,
    HALF,
    LOW_BITS,
    NO_CUT,
    Packing,
    Scratch,
    best_cut,
    better_cut,
    class_count,
    gather_rare,
    left_of_only_cut,
    list_cuts,
    list_gathered,
    mask_loads,
    masked_sum,
    rank_at,
    sum_at,
    two_class_score,
)
from binfeat_dask.methods.numerics.lanes import LANES, where
from binfeat_dask.methods.numerics.tree_arrays import LEAF, Trees
from binfeat_dask.methods.numerics.word_bits import GOLDEN_GAMMA, U, count_ones, scrambled

# Cuts are scored once this many are listed, so that the list stays in the cache.
_MOST_CUTS_WAITING = 256
_WORDS_IN_A_CACHE_LINE = 8


class MergedRows(NamedTuple):
    """The training rows, with equal rows of one class merged."""

    ranks: np.ndarray  # (columns, merged rows), or the words of a packed table
    values: np.ndarray  # each column's distinct values, in order, end to end
    offsets: np.ndarray  # where each column starts in `values`
    has_crowded_ends: np.ndarray  # whether most of a column's rows hold its least or greatest value
    flags: np.ndarray  # a word for each row, with a bit for each column in which its rank is 0; or empty
    rare_rows: np.ndarray  # the rows above rank 0 of the columns that have few, end to end; or empty
    rare_spans: np.ndarray  # (columns, 2): where each starts there, and how many it has; all, if it is absent
    planes: np.ndarray  # the word, and the place in it, of each merged row's class
    shifts: np.ndarray
    patterns: np.ndarray  # equal for merged rows that differ only in class
    merged_row: np.ndarray  # of each original row
    cumulative_weight: np.ndarray  # over the original rows; empty if they weigh the same
    packing: Packing


class _Work(NamedTuple):
    rows: np.ndarray  # (2, rows): a node's rows lie in one half, and its children's in the other
    row_loads: np.ndarray  # (planes, rows)
    loads: np.ndarray  # the same, of the present node's rows
    flags: np.ndarray  # of the present node's rows
    spread: np.ndarray  # each row's load if it is in the present node, and otherwise 0
    masks: np.ndarray  # (64, words): the same, packed for each bit of a load
    totals: np.ndarray  # of the present node, by class
    candidates: np.ndarray  # the columns, shuffled further by each node
    keys: np.ndarray
    lefts: np.ndarray  # (planes, cuts)
    stack: np.ndarray
    scratch: Scratch


@kernel()
def rank_columns(X: np.ndarray, ranks: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Fill `ranks` (columns, rows), and give a table's `values`, `offsets` and `has_crowded_ends`."""
    n_rows, n_columns = X.shape
    lowest, highest = X[0].copy(), X[0].copy()
    for row in X:
        for j in range(n_columns):
            lowest[j], highest[j] = min(lowest[j], row[j]), max(highest[j], row[j])
    n_between = np.zeros(n_columns, np.int64)
    for row in X:
        for j in range(n_columns):
            n_between[j] += (lowest[j] < row[j]) & (row[j] < highest[j])
    values = np.empty(2 * n_columns + n_between.sum())
    offsets = np.zeros(n_columns + 1, np.int64)
    for j in range(n_columns):
        first = offsets[j]
        values[first], values[first + 1] = lowest[j], highest[j]
        rank = 0
        if n_between[j]:
            column = X[:, j].copy()
            for i in np.argsort(column, kind="mergesort"):
                rank += column[i] > values[first + rank]
                values[first + rank], ranks[j, i] = column[i], rank
        else:
            rank = 1
            for i in range(n_rows):
                ranks[j, i] = X[i, j] > lowest[j]
        offsets[j + 1] = first + rank + 1
    return values[: offsets[-1]].copy(), offsets, 2 * n_between < n_rows


@inner_kernel
def _next_random(state: Any) -> tuple[Any, Any]:
    """SplitMix64: the next state and 32 random bits."""
    state += GOLDEN_GAMMA
    return state, scrambled(state) >> HALF


@inner_kernel
def _first_above(cumulative: np.ndarray, value: float) -> Any:
    """A binary search with no branch to mispredict."""
    first, size = U(0), U(len(cumulative))
    while size > 1:
        half = size >> U(1)
        first += half * U(cumulative[first + half - U(1)] <= value)
        size -= half
    return first


@inner_kernel
def _draw_bootstrap(table: MergedRows, state: Any, work: _Work) -> tuple[Any, Any]:
    merged_row, cumulative, counts = table.merged_row, table.cumulative_weight, work.scratch.sums
    for _ in range(len(merged_row)):
        state, bits = _next_random(state)
        if len(cumulative):
            drawn = _first_above(cumulative, bits * 2.0**-32 * cumulative[-1])
        else:
            drawn = (bits * U(len(merged_row))) >> HALF
        counts[merged_row[drawn]] += U(1)
    n_drawn = U(0)
    for row in range(U(len(table.planes))):
        count = counts[row]
        counts[row] = 0
        work.rows[0, n_drawn], work.row_loads[table.planes[row], row] = row, count << table.shifts[row]
        n_drawn += U(count > 0)
    return state, n_drawn


@inner_kernel
def _count_classes(rows: np.ndarray, packing: Packing, work: _Work) -> tuple[float, float]:
    """Fill `work.loads` and `work.totals`. Give the node's draws, and those of its largest class."""
    weight = largest = 0.0
    for plane in range(len(work.loads)):
        row_loads, loads, total = work.row_loads[plane], work.loads[plane], U(0)
        for i in range(U(len(rows))):
            loads[i] = row_loads[rows[i]]
            total += loads[i]
        label = plane * packing.n_fields
        for field in range(min(packing.n_fields, packing.n_classes - label)):
            count = float(np.int64(class_count(total, field, packing)))
            work.totals[U(label + field)] = count
            weight, largest = weight + count, max(largest, count)
    return weight, largest


@inner_kernel
def _rows_differ(patterns: np.ndarray, rows: np.ndarray) -> bool:
    i = U(1)
    while i < len(rows) and patterns[rows[i]] == patterns[rows[0]]:
        i += U(1)
    return bool(i < len(rows))


@inner_kernel
def _draw_column(candidates: np.ndarray, turn: Any, state: Any) -> Any:
    state, bits = _next_random(state)
    pick = turn + ((bits * (U(len(candidates)) - turn)) >> HALF)
    candidates[pick], candidates[turn] = candidates[turn], candidates[pick]
    return state


@inner_kernel
def _choose_packed_cut(
    table: MergedRows, limits: Any, state: Any, rows: np.ndarray, weight: float, work: _Work
) -> Any:
    """As `_choose_cut`, for two classes in a packed table."""
    n_tried, _, min_leaf = limits
    # The view changes nothing, but lets this compile for a table of ranks too.
    candidates, words, loads = work.candidates, table.ranks.view(np.uint64), work.loads[0]
    used, total, touched = mask_loads(rows, loads, work.masks), U(0), U(0)
    for i in range(U(len(rows))):
        total += loads[i]
    is_few = len(rows) < count_ones(used) * U(words.shape[1]) // U(8)
    for turn in range(n_tried):
        state = _draw_column(candidates, U(turn), state)
    # Reading ahead brings the columns into the cache together. The sum is stored only to keep the reads.
    for column in candidates[:n_tried]:
        for at in range(0, words.shape[1], _WORDS_IN_A_CACHE_LINE):
            touched += U(words[column, U(at)])
        touched += U(words[column, -1])
    work.keys[0] = touched
    best, best_key, tried = CONSTANT, U(0), U(0)
    while tried < len(candidates) and (tried < n_tried or best == CONSTANT):
        if tried >= n_tried:
            state = _draw_column(candidates, tried, state)
        if is_few:
            left = left_of_only_cut(words[candidates[tried]], table.flags, U(0), rows, loads)
        else:
            left = total - masked_sum(words[candidates[tried]], work.masks, used)
        score = two_class_score(left, work.totals, weight, min_leaf, table.packing)
        best, best_key = better_cut(score, tried << HALF, best, best_key)
        tried += U(1)
    return state, best, best_key


@inner_kernel
def _choose_cut(
    table: MergedRows, limits: Any, state: Any, rows: np.ndarray, weight: float, work: _Work
) -> Any:
    """The random state, and the score and key of the best cut among randomly drawn columns."""
    n_tried, _, min_leaf = limits
    candidates, n_columns = work.candidates, U(len(work.candidates))
    keys, totals, packing = work.keys, work.totals, table.packing
    best, best_key, tried, n_listed = CONSTANT, U(0), U(0), U(0)
    flags = work.flags[: len(rows) if len(table.flags) and len(rows) > LANES else 0]
    for i in range(U(len(flags))):
        flags[i] = table.flags[rows[i]]
    spread_rows, total = rows[: len(rows) if len(table.rare_rows) and len(rows) > LANES else 0], U(0)
    for i in range(U(len(spread_rows))):
        work.spread[rows[i]] = work.loads[0, i]
        total += work.loads[0, i]
    # As in scikit-learn, constant columns count as tried, but one that varies must be among them.
    while tried < n_columns and (tried < n_tried or best == CONSTANT):
        state = _draw_column(candidates, tried, state)
        column = candidates[tried]
        ranks, top = table.ranks[column], U(table.offsets[column + U(1)] - table.offsets[column] - 1)
        turn, tried, count = tried << HALF, tried + U(1), U(1)
        # A sparse column is read from its own few rows, if the node has more.
        first, n_rare = table.rare_spans[column, 0], table.rare_spans[column, 1]
        is_sparse = n_rare < len(spread_rows)
        if top == 1 and packing.n_classes == 2:
            # One cut is scored sooner than it is listed.
            if is_sparse:
                left = total - sum_at(work.spread, table.rare_rows[first : first + n_rare])
            else:
                left = left_of_only_cut(ranks, flags, column, rows, work.loads[0])
            score = two_class_score(left, totals, weight, min_leaf, packing)
            best, best_key = better_cut(score, turn, best, best_key)
        elif is_sparse:
            rare = table.rare_rows[first : first + n_rare]
            count = gather_rare(ranks, top, rare, work.spread, total, work.scratch)
            listed = keys, work.lefts[0], n_listed
            n_listed += list_gathered(work.scratch.loads, count, top, turn, work.scratch, listed)
        else:
            for plane in range(len(work.loads)):
                loads, lefts = work.loads[plane], work.lefts[plane]
                if top == 1:
                    keys[n_listed], lefts[n_listed] = (
                        turn,
                        left_of_only_cut(ranks, flags, column, rows, loads),
                    )
                else:
                    is_crowded, listed = table.has_crowded_ends[column], (keys, lefts, n_listed)
                    count = list_cuts(ranks, top, is_crowded, rows, loads, turn, work.scratch, listed)
            n_listed += count
        if n_listed > (0 if tried >= n_tried else _MOST_CUTS_WAITING):
            score, key = best_cut(keys, work.lefts, n_listed, totals, weight, min_leaf, packing)
            (best, best_key), n_listed = better_cut(score, key, best, best_key), U(0)
    for i in range(U(len(spread_rows))):
        work.spread[rows[i]] = 0
    return state, best, best_key


@inner_kernel
def _partition(column: np.ndarray, low: Any, rows: np.ndarray, parted: np.ndarray) -> tuple[Any, Any]:
    """Put the left child's rows first, with no branch to mispredict. Count them, and give the next rank."""
    front, back, gap = U(0), U(len(rows) - 1), LOW_BITS
    for i in range(U(len(rows))):
        row = rows[i]
        rank = rank_at(column, row)
        parted[where(rank <= low, front, back)] = row
        front, back = front + U(rank <= low), back - U(rank > low)
        # For a row on the left this wraps around, to more than any rank.
        gap = min(gap, rank - low - U(1))
    return front, low + U(1) + gap


@inner_kernel
def _grow_tree(table: MergedRows, limits: Any, state: Any, work: _Work, tree: Trees) -> tuple[Any, int, int]:
    state, n_drawn = _draw_bootstrap(table, state, work)
    stack, max_depth = work.stack, limits[1]
    stack[0, 0], stack[0, 1], stack[0, 2], stack[0, 3] = 0, 0, n_drawn, 0
    n_waiting, n_nodes, n_leaves = 1, 1, 0
    while n_waiting:
        n_waiting -= 1
        waiting = stack[U(n_waiting)]
        index, start, stop, depth = waiting[0], waiting[1], waiting[2], waiting[3]
        rows = work.rows[depth & U(1)][start:stop]
        weight, largest = _count_classes(rows, table.packing, work)
        best, key = CONSTANT, U(0)
        if largest < weight and depth < max_depth and _rows_differ(table.patterns, rows):
            if table.ranks.itemsize == 8 and table.packing.n_classes == 2:
                state, best, key = _choose_packed_cut(table, limits, state, rows, weight, work)
            else:
                state, best, key = _choose_cut(table, limits, state, rows, weight, work)
        if best <= NO_CUT:
            tree.column[index], tree.threshold[index], tree.link[index] = LEAF, 0.0, n_leaves
            for label in range(len(work.totals)):
                tree.shares[U(n_leaves), label] = work.totals[label] / weight
            n_leaves += 1
            continue
        chosen, low = work.candidates[key >> HALF], key & LOW_BITS
        n_left, high = _partition(table.ranks[chosen], low, rows, work.rows[~depth & U(1)][start:stop])
        first_value = U(table.offsets[chosen])
        below, above = table.values[first_value + low], table.values[first_value + high]
        midpoint = below / 2 + above / 2
        tree.column[index], tree.link[index] = chosen, n_nodes
        tree.threshold[index] = midpoint if midpoint < above else below
        for child, first, last in ((1, start + n_left, stop), (0, start, start + n_left)):
            waiting = stack[U(n_waiting)]
            waiting[0], waiting[1], waiting[2], waiting[3] = n_nodes + child, first, last, depth + U(1)
            n_waiting += 1
        n_nodes += 2
    return state, n_nodes, n_leaves


def make_work(table: MergedRows) -> _Work:
    n_columns, n_rows = len(table.ranks), len(table.patterns)
    n_classes, _, n_fields = table.packing
    n_planes, n_cuts = -(-n_classes // n_fields), n_rows + _MOST_CUTS_WAITING + 2 * LANES
    return _Work(
        rows=np.zeros((2, n_rows), np.uint32),
        row_loads=np.zeros((n_planes, n_rows), U),
        loads=np.zeros((n_planes, n_rows), U),
        flags=np.zeros(n_rows, U),
        spread=np.zeros(n_rows, U),
        masks=np.zeros((64, -(-n_rows // (64 * LANES)) * LANES), U),
        totals=np.zeros(n_classes),
        candidates=np.arange(n_columns, dtype=U),
        keys=np.zeros(n_cuts, U),
        lefts=np.zeros((n_planes, n_cuts), U),
        stack=np.zeros((n_rows + 1, 4), U),
        scratch=Scratch(*(np.zeros(size + LANES, U) for size in (n_rows, n_rows, n_rows, n_rows // 64))),
    )


@kernel(_nrt=False)
def grow_trees(table: MergedRows, limits: Any, state: Any, work: _Work, room: Trees) -> tuple[Any, ...]:
    """Grow trees into `room` until it may not hold another. Give the random state and how much was used.

    `limits` is (columns tried at a node, depth, least draws in a leaf).
    """
    n_trees = n_nodes = n_leaves = 0
    while n_trees < len(room.roots) and n_leaves + len(table.planes) <= len(room.shares):
        tree = Trees(
            room.roots,
            room.column[n_nodes:],
            room.threshold[n_nodes:],
            room.link[n_nodes:],
            room.shares[n_leaves:],
        )
        state, new_nodes, new_leaves = _grow_tree(table, limits, state, work, tree)
        room.roots[n_trees, 0], room.roots[n_trees, 1] = n_nodes, n_leaves
        n_trees, n_nodes, n_leaves = n_trees + 1, n_nodes + new_nodes, n_leaves + new_leaves
    return state, n_trees, n_nodes, n_leaves
