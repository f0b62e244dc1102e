"""A C4.5 tree: its nodes, sending training cases down it, and predicting with it."""

from typing import NamedTuple

import numpy as np

from binfeat_dask.methods.classifiers.c45.cases import (
    DELTA,
    MISSING,
    RankedCases,
    add_class_weights,
    branch_of,
    deal,
    inlined,
    lean,
)
from binfeat_dask.methods.classifiers.c45.memo import mix
from binfeat_dask.methods.classifiers.c45.split_search import total

NODE = np.dtype(
    [
        ("column", np.int64),
        ("threshold", np.float64),  # NaN if the column is nominal
        ("first_child", np.int64),  # its siblings follow it
        ("n_children", np.int64),  # 0 at a leaf
        ("weight", np.float64),
        # The rest serves only while fitting.
        ("errors", np.float64),  # summed over the leaves below: counted, then, once pruned, estimated
        ("share", np.float64),  # of a case that lacks the parent's value
        ("start", np.int64),  # its cases are `Room.cases[start:stop]`
        ("stop", np.int64),
        ("free", np.int64),  # where its descendants may put more
        ("key", np.uint64),  # a hash of the tests that lead to it
        ("shape", np.uint64),  # a hash of the tests at and below it
        ("twin", np.int64),  # the node of the guide that has the same cases, or -1
        ("is_moved", np.bool_),  # it is in a raised subtree, so its cases must be dealt again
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


class NodeTable(NamedTuple):
    nodes: np.ndarray  # of NODE, the root first; pruning leaves some unreachable
    class_weights: np.ndarray  # (nodes, classes)


class Room(NamedTuple):
    cases: np.ndarray  # of CASE
    stack: np.ndarray  # of node indices
    trial: np.ndarray  # by class


@lean
def best_class(class_weights: np.ndarray) -> int:
    best = 0
    for c in range(1, len(class_weights)):
        if class_weights[c] - class_weights[best] > DELTA:
            best = c
    return best


@inlined
def leaf_errors(class_weights: np.ndarray) -> float:
    return total(class_weights) - class_weights[best_class(class_weights)]


@inlined
def _test_key(key: np.uint64, node: np.record) -> np.uint64:
    return mix(mix(key, node.column), np.float64(node.threshold).view(np.uint64))


@inlined
def sum_up(tree: NodeTable, node: np.record) -> tuple[float, np.uint64]:
    """The `errors` and `shape` that a node has from its children."""
    errors, shape = 0.0, _test_key(np.uint64(0), node)
    for child in tree.nodes[node.first_child : node.first_child + node.n_children]:
        errors += child.errors
        shape = mix(shape, child.shape)
    return errors, shape


@lean
def weigh(tree: NodeTable, index: int, room: Room) -> None:
    node, class_weights = tree.nodes[index], tree.class_weights[index]
    for c in range(len(class_weights)):
        class_weights[c] = 0.0
    add_class_weights(room.cases[node.start : node.stop], class_weights)
    node.weight = total(class_weights)


@lean
def deal_to_children(table: RankedCases, tree: NodeTable, node: np.record, room: Room, free: int) -> int:
    """`room.cases[free:]` is unused. Gives where the unused part starts afterwards, or FULL."""
    children = tree.nodes[node.first_child : node.first_child + node.n_children]
    has_missing = table.columns[node.column].has_missing
    span = (node.start, node.stop, free)
    free = deal(table.cells[node.column], has_missing, node.threshold, room.cases, span, children)
    key = _test_key(node.key, node)
    for branch, child in enumerate(children):
        child.free, child.key, child.twin = free, mix(key, branch), -1
    return free


@inlined
def stack_children(node: np.record, room: Room, depth: int) -> int:
    for branch in range(node.n_children):
        room.stack[depth + branch] = node.first_child + branch
    return depth + node.n_children


@lean
def predict_shares(
    tree: NodeTable, cells: np.ndarray, shares: np.ndarray, stack: np.ndarray, parts: np.ndarray
) -> None:
    """Fill `shares` with each row's answer. `stack` and `parts` have room for every node."""
    for row in range(len(shares)):
        for c in range(shares.shape[1]):
            shares[row, c] = 0.0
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
