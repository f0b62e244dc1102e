"""C4.5's pruning, by a pessimistic estimate of each subtree's errors."""

import numpy as np

from binfeat_dask.methods.classifiers.c45.cases import (
    DELTA,
    FULL,
    RankedCases,
    add_class_weights,
    inlined,
    lean,
)
from binfeat_dask.methods.classifiers.c45.memo import Memo, find, mix
from binfeat_dask.methods.classifiers.c45.nodes import (
    NodeTable,
    Room,
    Rules,
    deal_to_children,
    leaf_errors,
    stack_children,
    sum_up,
    weigh,
)
from binfeat_dask.methods.classifiers.c45.split_search import total


@inlined
def _upper_limit(weight: float, errors: float, z: float) -> float:
    if errors + 0.5 >= weight:
        return max(weight, errors)
    f = (errors + 0.5) / weight
    spread = z * np.sqrt(f * (1 - f) / weight + z * z / (4 * weight * weight))
    return weight * (f + z * z / (2 * weight) + spread) / (1 + z * z / weight)


@lean
def pessimistic_errors(class_weights: np.ndarray, rules: Rules) -> float:
    weight, errors = total(class_weights), leaf_errors(class_weights)
    if weight < DELTA:
        return 0.0
    if errors >= 1:
        return _upper_limit(weight, errors, rules.z)
    if_pure = weight * (1 - rules.confidence ** (1 / weight))
    return (1 - errors) * if_pure + errors * _upper_limit(weight, 1.0, rules.z)


@lean
def _errors_if_raised(
    table: RankedCases, rules: Rules, tree: NodeTable, node: np.record, heaviest: int, room: Room, floor: int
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
            if deal_to_children(table, tree, below, room, below.free) == FULL:
                return FULL
            depth = stack_children(below, room, depth)
        else:
            for c in range(table.n_classes):
                room.trial[c] = tree.class_weights[index, c] if only_others else 0.0
            add_class_weights(room.cases[below.start : below.stop], room.trial)
            errors += pessimistic_errors(room.trial, rules)
    return errors


@inlined
def _recall_if_raised(
    table: RankedCases,
    rules: Rules,
    tree: NodeTable,
    node: np.record,
    heaviest: int,
    room: Room,
    floor: int,
    memo: Memo,
) -> float:
    if len(memo.raised_index) == 0:
        return _errors_if_raised(table, rules, tree, node, heaviest, room, floor)
    place = find(memo.raised_index, mix(node.key, tree.nodes[heaviest].shape), memo.clock[0])
    if not memo.raised_index[place].n_filled:
        memo.raised_errors[place] = _errors_if_raised(table, rules, tree, node, heaviest, room, floor)
        memo.raised_index[place].n_filled = memo.raised_errors[place] != FULL
    return memo.raised_errors[place]


@lean
def prune(table: RankedCases, rules: Rules, tree: NodeTable, room: Room, memo: Memo) -> int:
    """Prune a tree that has just been grown in `room`, from the bottom up. Gives 0, or FULL."""
    tree.nodes[0].is_moved, room.stack[0], depth = False, 0, 1
    while depth:
        depth -= 1
        index = room.stack[depth]
        if index >= 0:
            node = tree.nodes[index]
            if node.is_moved:
                weigh(tree, index, room)
            node.errors = pessimistic_errors(tree.class_weights[index], rules)
            if node.n_children:
                free = deal_to_children(table, tree, node, room, node.free) if node.is_moved else node.free
                if free == FULL:
                    return FULL
                for child in tree.nodes[node.first_child : node.first_child + node.n_children]:
                    child.free, child.is_moved = free, node.is_moved
                room.stack[depth] = ~index  # to be judged after its children
                depth = stack_children(node, room, depth + 1)
            continue
        node = tree.nodes[~index]
        heaviest = node.first_child
        for sibling in range(heaviest + 1, heaviest + node.n_children):
            if tree.nodes[sibling].weight > tree.nodes[heaviest].weight - DELTA:
                heaviest = sibling
        as_leaf, if_raised = node.errors, np.inf
        node.errors, node.shape = sum_up(tree, node)
        if rules.raise_subtrees and tree.nodes[heaviest].n_children:
            if_raised = _recall_if_raised(table, rules, tree, node, heaviest, room, depth, memo)
            if if_raised == FULL:
                return FULL
        if min(node.errors, if_raised) + 0.1 > as_leaf - DELTA:
            node.n_children, node.shape, node.errors = 0, 0, as_leaf
        elif node.errors + 0.1 > if_raised - DELTA:
            raised = tree.nodes[heaviest]
            node.column, node.threshold, node.is_moved = raised.column, raised.threshold, True
            node.first_child, node.n_children = raised.first_child, raised.n_children
            room.stack[depth] = ~index
            depth += 1
    return 0
