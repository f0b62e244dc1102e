"""Growing and collapsing a C4.5 tree."""

from typing import NamedTuple

import numpy as np

from binfeat_dask.methods.classifiers.c45.cases import CASE, DELTA, FULL, RankedCases, Signed, inlined, lean
from binfeat_dask.methods.classifiers.c45.memo import Memo, find, mix, new_memo
from binfeat_dask.methods.classifiers.c45.nodes import (
    NODE,
    NodeTable,
    Room,
    Rules,
    deal_to_children,
    leaf_errors,
    stack_children,
    sum_up,
    weigh,
)
from binfeat_dask.methods.classifiers.c45.pruning import prune
from binfeat_dask.methods.classifiers.c45.split_search import (
    NO_SPLIT,
    SPLIT,
    Subset,
    Tally,
    arrange,
    choose_split,
    score_split,
    subset_of,
    tally_for,
)


class Workspace(NamedTuple):
    tree: NodeTable
    room: Room
    tally: Tally
    splits: np.ndarray  # of the node at hand
    parts: np.ndarray  # for `predict_shares`


class Guide(NamedTuple):
    """An unpruned tree on the same rows. While a new tree chooses the same tests, no cases need dealing."""

    tree: NodeTable
    cases: np.ndarray  # as that tree dealt them


def root_guide(table: RankedCases, key: np.uint64) -> Guide:
    """A lone leaf. Tables that share a memo need different keys."""
    root, cases = np.zeros(1, NODE), table.cases
    class_weights = np.bincount(cases["label"], cases["weight"], table.n_classes)
    root["stop"], root["key"], root["weight"] = len(cases), key, class_weights.sum()
    return Guide(NodeTable(root, class_weights[None]), cases)


def copy_of(tree: NodeTable, n_nodes: int) -> NodeTable:
    return NodeTable(tree.nodes[:n_nodes].copy(), tree.class_weights[:n_nodes].copy())


def workspace_for(table: RankedCases, scale: int) -> Workspace:
    """Rows with missing values multiply as they go down, so no `scale` is enough for every table."""
    size = scale * len(table.cases)
    return Workspace(
        NodeTable(np.zeros(size, NODE), np.empty((size, table.n_classes))),
        Room(np.empty(4 * size, CASE), np.empty(2 * size, np.int64), np.empty(table.n_classes)),
        tally_for(table),
        np.empty(len(table.columns), SPLIT),
        np.empty(size),
    )


def fit_tree(table: RankedCases, rules: Rules) -> NodeTable:
    subset, memo, scale = subset_of(np.arange(len(table.columns))), new_memo(), 1
    while True:
        work = workspace_for(table, scale)
        n_nodes = grow(table, subset, rules, work, memo, root_guide(table, np.uint64(0)))
        if n_nodes != FULL and (not rules.prune or prune(table, rules, work.tree, work.room, memo) != FULL):
            return copy_of(work.tree, n_nodes)
        scale *= 4


@lean
def grow(table: RankedCases, subset: Subset, rules: Rules, work: Workspace, memo: Memo, guide: Guide) -> int:
    """Gives the number of nodes, or FULL."""
    tree, room, root = work.tree, work.room, work.tree.nodes[0]
    arrange(table, subset)
    memo.clock[0] += 1
    free = len(guide.cases)
    for i in range(free):
        room.cases[i] = guide.cases[i]
    _follow(guide, Signed(0), tree, Signed(0))
    room.stack[0], n_nodes, depth = 0, 1, 1
    while depth:
        depth -= 1
        index = room.stack[depth]
        node = tree.nodes[index]
        if node.twin < 0:
            weigh(tree, index, room)
        node.n_children, node.shape, node.errors = 0, 0, leaf_errors(tree.class_weights[index])
        if node.weight <= 2 * rules.min_leaf - DELTA or node.errors < DELTA:
            continue
        splits = work.splits
        if len(memo.node_index):
            splits = memo.node_splits[_recall_splits(table, subset.columns, rules.min_leaf, node, work, memo)]
        else:
            cases = room.cases[node.start : node.stop]
            for place, j in enumerate(subset.columns):
                score_split(table, j, cases, node.weight, rules.min_leaf, work.tally, splits[place])
        place = choose_split(subset, splits)
        if place == NO_SPLIT:
            continue
        node.column, node.threshold = subset.columns[place], splits[place].threshold
        node.first_child, node.n_children = n_nodes, max(table.columns[node.column].n_levels, 2)
        n_nodes += node.n_children
        if n_nodes > len(tree.nodes):
            return FULL
        twin = guide.tree.nodes[max(node.twin, 0)]
        if node.twin >= 0 and twin.n_children and twin.column == node.column:
            for branch in range(node.n_children):
                _follow(guide, twin.first_child + branch, tree, node.first_child + branch)
        else:
            free = deal_to_children(table, tree, node, room, free)
            if free == FULL:
                return FULL
        depth = stack_children(node, room, depth)
    root.free = free
    for index in range(n_nodes - 1, -1, -1):  # children come after their parents
        node = tree.nodes[index]
        if node.n_children:
            as_leaf = node.errors
            node.errors, node.shape = sum_up(tree, node)
            if rules.collapse and node.errors >= as_leaf - 1e-3:
                node.n_children, node.shape = 0, 0
    return n_nodes


@inlined
def _follow(guide: Guide, twin: int, tree: NodeTable, index: int) -> None:
    tree.nodes[index] = guide.tree.nodes[twin]
    tree.nodes[index].twin = twin
    for c in range(tree.class_weights.shape[1]):
        tree.class_weights[index, c] = guide.tree.class_weights[twin, c]


@inlined
def _recall_splits(
    table: RankedCases, columns: np.ndarray, min_leaf: float, node: np.record, work: Workspace, memo: Memo
) -> int:
    """The row of `memo.node_splits` with the node's splits, once those that it lacked are scored.

    The last column is the candidate. Those before it must extend those of the memo's earlier trees.
    """
    cases, last = work.room.cases[node.start : node.stop], len(columns) - 1
    shared = find(memo.node_index, node.key, memo.clock[0])
    own = find(memo.candidate_index, mix(node.key, columns[last]), memo.clock[0])
    kept = memo.node_splits[shared]
    for place in range(memo.node_index[shared].n_filled, last):
        score_split(table, columns[place], cases, node.weight, min_leaf, work.tally, kept[place])
    if not memo.candidate_index[own].n_filled:
        score_split(
            table, columns[last], cases, node.weight, min_leaf, work.tally, memo.candidate_splits[own]
        )
    memo.node_index[shared].n_filled, memo.candidate_index[own].n_filled = last, 1
    kept[last] = memo.candidate_splits[own]
    return shared
