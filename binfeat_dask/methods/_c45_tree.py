"""Growing, collapsing, pruning and applying a C4.5 tree."""

from typing import NamedTuple

import numpy as np

from binfeat_dask.methods._c45_splits import (
    NO_SPLIT,
    SPLIT,
    Tally,
    choose_split,
    score_split,
    tally_for,
    total,
)
from binfeat_dask.methods._c45_table import (
    CASE,
    DELTA,
    FULL,
    MISSING,
    Table,
    add_class_weights,
    branch_of,
    deal,
    inlined,
    lean,
)

NODE = np.dtype(
    [
        ("column", np.int64),
        ("threshold", np.float64),  # NaN if the column is nominal
        ("first_child", np.int64),  # its siblings follow it
        ("n_children", np.int64),  # 0 at a leaf
        ("weight", np.float64),
        # The rest serves only while fitting.
        ("errors", np.float64),  # summed over the leaves below: counted, then, once pruned, estimated
        ("share", np.float64),
        ("start", np.int64),
        ("stop", np.int64),
        ("free", np.int64),
    ],
    align=True,
)


class Rules(NamedTuple):
    min_leaf: float
    confidence: float
    z: float  # the normal deviate that `confidence` lies above
    collapse: bool
    prune: bool
    raise_subtrees: bool


class Tree(NamedTuple):
    nodes: np.ndarray  # of NODE, the root first; pruning leaves some unreachable
    class_weights: np.ndarray  # (nodes, classes)


class Room(NamedTuple):
    cases: np.ndarray
    stack: np.ndarray
    trial: np.ndarray  # by class


def fit_tree(table: Table, rules: Rules) -> Tree:
    subset = np.arange(len(table.columns))
    splits, tally = np.empty(len(subset), SPLIT), tally_for(table)
    size = 2 * len(table.cases)
    while True:
        tree = Tree(np.zeros(size, NODE), np.empty((size, table.n_classes)))
        room = Room(np.empty(4 * size, CASE), np.empty(2 * size, np.int64), np.empty(table.n_classes))
        n_nodes = _grow(table, subset, rules, tree, room, tally, splits)
        if n_nodes != FULL and (not rules.prune or _prune(table, rules, tree, room) != FULL):
            return Tree(tree.nodes[:n_nodes].copy(), tree.class_weights[:n_nodes].copy())
        size *= 4


@inlined
def best_class(class_weights: np.ndarray) -> int:
    best = 0
    for c in range(1, len(class_weights)):
        if class_weights[c] - class_weights[best] > DELTA:
            best = c
    return best


@inlined
def _errors(class_weights: np.ndarray) -> float:
    return total(class_weights) - class_weights[best_class(class_weights)]


@inlined
def _start_at_root(table: Table, tree: Tree, room: Room) -> None:
    for i in range(len(table.cases)):
        room.cases[i] = table.cases[i]
    root = tree.nodes[0]
    root.start, root.stop, root.free = 0, len(table.cases), len(table.cases)
    room.stack[0] = 0


@inlined
def _weigh(tree: Tree, index: int, room: Room) -> None:
    node, class_weights = tree.nodes[index], tree.class_weights[index]
    class_weights[:] = 0.0
    add_class_weights(room.cases[node.start : node.stop], class_weights)
    node.weight = total(class_weights)


@lean
def _descend(table: Table, tree: Tree, node: np.record, room: Room, depth: int) -> int:
    """Deal a node's cases to its children and stack them. Gives the stack's new depth, or FULL."""
    children = tree.nodes[node.first_child : node.first_child + node.n_children]
    has_missing = table.columns[node.column].has_missing
    span = (node.start, node.stop, node.free)
    free = deal(table.cells[node.column], has_missing, node.threshold, room.cases, span, children)
    if free == FULL:
        return FULL
    for b in range(node.n_children):
        children[b].free = free
        room.stack[depth + b] = node.first_child + b
    return depth + node.n_children


@lean
def _grow(
    table: Table, subset: np.ndarray, rules: Rules, tree: Tree, room: Room, tally: Tally, splits: np.ndarray
) -> int:
    _start_at_root(table, tree, room)
    n_nodes = depth = 1
    while depth:
        depth -= 1
        index = room.stack[depth]
        node = tree.nodes[index]
        _weigh(tree, index, room)
        node.n_children, node.errors = 0, _errors(tree.class_weights[index])
        if node.weight <= 2 * rules.min_leaf - DELTA or node.errors < DELTA:
            continue
        cases = room.cases[node.start : node.stop]
        for place, j in enumerate(subset):
            score_split(table, j, cases, node.weight, rules.min_leaf, tally, splits[place])
        place = choose_split(table, subset, splits)
        if place == NO_SPLIT:
            continue
        node.column, node.threshold = subset[place], splits[place].threshold
        node.first_child, node.n_children = n_nodes, max(table.columns[node.column].n_levels, 2)
        n_nodes += node.n_children
        if n_nodes > len(tree.nodes):
            return FULL
        depth = _descend(table, tree, node, room, depth)
        if depth == FULL:
            return FULL
    if rules.collapse:
        for index in range(n_nodes - 1, -1, -1):
            node = tree.nodes[index]
            if node.n_children:
                below = _errors_below(tree, node)
                if below >= node.errors - 1e-3:
                    node.n_children = 0
                node.errors = below
    return n_nodes


@inlined
def _errors_below(tree: Tree, node: np.record) -> float:
    errors = 0.0
    for child in tree.nodes[node.first_child : node.first_child + node.n_children]:
        errors += child.errors
    return errors


@inlined
def _upper_limit(weight: float, errors: float, z: float) -> float:
    if errors + 0.5 >= weight:
        return max(weight, errors)
    f = (errors + 0.5) / weight
    spread = z * np.sqrt(f * (1 - f) / weight + z * z / (4 * weight * weight))
    return weight * (f + z * z / (2 * weight) + spread) / (1 + z * z / weight)


@lean
def pessimistic_errors(class_weights: np.ndarray, rules: Rules) -> float:
    weight, errors = total(class_weights), _errors(class_weights)
    if weight < DELTA:
        return 0.0
    if errors >= 1:
        return _upper_limit(weight, errors, rules.z)
    if_pure = weight * (1 - rules.confidence ** (1 / weight))
    return (1 - errors) * if_pure + errors * _upper_limit(weight, 1.0, rules.z)


@lean
def _errors_if_raised(
    table: Table, rules: Rules, tree: Tree, node: np.record, heaviest: int, room: Room, floor: int
) -> float:
    """The estimate for the heaviest child's subtree if it took all the node's cases, or FULL."""
    child = tree.nodes[heaviest]
    # With no missing values the child's own cases fall where they did, so only the others need sending.
    only_others = not table.has_missing
    own_start, own_stop = (child.start, child.stop) if only_others else (node.stop, node.stop)
    if node.free + node.stop - node.start > len(room.cases):
        return FULL
    end = node.free
    for start, stop in ((node.start, own_start), (own_stop, node.stop)):
        for i in range(start, stop):
            room.cases[end] = room.cases[i]
            end += 1
    child.start, child.stop, child.free = node.free, end, end
    room.stack[floor] = heaviest
    depth, errors = floor + 1, 0.0
    while depth > floor:
        depth -= 1
        index = room.stack[depth]
        below = tree.nodes[index]
        if below.start == below.stop:
            errors += below.errors if only_others else 0.0
        elif below.n_children:
            depth = _descend(table, tree, below, room, depth)
            if depth == FULL:
                return FULL
        else:
            for c in range(table.n_classes):
                room.trial[c] = tree.class_weights[index, c] if only_others else 0.0
            add_class_weights(room.cases[below.start : below.stop], room.trial)
            errors += pessimistic_errors(room.trial, rules)
    return errors


@lean
def _prune(table: Table, rules: Rules, tree: Tree, room: Room) -> int:
    """Prune from the bottom up. A node is stacked as `~index` while it waits for its children."""
    _start_at_root(table, tree, room)
    depth = 1
    while depth:
        depth -= 1
        index = room.stack[depth]
        if index >= 0:
            node = tree.nodes[index]
            _weigh(tree, index, room)
            node.errors = pessimistic_errors(tree.class_weights[index], rules)
            if node.n_children:
                room.stack[depth] = ~index
                depth = _descend(table, tree, node, room, depth + 1)
                if depth == FULL:
                    return FULL
            continue
        node = tree.nodes[~index]
        heaviest = node.first_child
        for child in range(heaviest + 1, heaviest + node.n_children):
            if tree.nodes[child].weight > tree.nodes[heaviest].weight - DELTA:
                heaviest = child
        as_leaf, as_tree, if_raised = node.errors, _errors_below(tree, node), np.inf
        if rules.raise_subtrees and tree.nodes[heaviest].n_children:
            if_raised = _errors_if_raised(table, rules, tree, node, heaviest, room, depth)
            if if_raised == FULL:
                return FULL
        if min(as_tree, if_raised) + 0.1 > as_leaf - DELTA:
            node.n_children = 0
        elif as_tree + 0.1 > if_raised - DELTA:
            raised = tree.nodes[heaviest]
            node.column, node.threshold = raised.column, raised.threshold
            node.first_child, node.n_children = raised.first_child, raised.n_children
            room.stack[depth] = ~index
            depth += 1
        else:
            node.errors = as_tree
    return 0


@lean
def add_class_shares(
    tree: Tree, cells: np.ndarray, shares: np.ndarray, stack: np.ndarray, parts: np.ndarray
) -> None:
    """Add each row's answer to `shares`. `stack` and `parts` have room for every node."""
    for row in range(len(shares)):
        stack[0], parts[0], depth = 0, 1.0, 1
        while depth:
            depth -= 1
            index, part = stack[depth], parts[depth]
            node, branch = tree.nodes[index], 0
            while node.n_children:
                branch = branch_of(cells[node.column, row], node.threshold)
                if branch == MISSING or tree.nodes[node.first_child + branch].weight < DELTA:
                    break
                index = node.first_child + branch
                node = tree.nodes[index]
            if branch != MISSING:
                for c in range(shares.shape[1]):
                    shares[row, c] += part * tree.class_weights[index, c] / node.weight
                continue
            for child in range(node.first_child, node.first_child + node.n_children):
                if tree.nodes[child].weight >= DELTA:
                    stack[depth], parts[depth] = child, part * tree.nodes[child].weight / node.weight
                    depth += 1


@lean
def label_rows(shares: np.ndarray, labels: np.ndarray) -> None:
    for row in range(len(shares)):
        labels[row] = best_class(shares[row])
