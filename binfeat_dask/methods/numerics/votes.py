"""Sending many rows down many trees."""

import numpy as np

from binfeat_dask.compiled import kernel
from binfeat_dask.methods.numerics.tree_arrays import LEAF, Trees
from binfeat_dask.methods.numerics.word_bits import U

# This many rows stay in the cache while they pass through the trees.
_BATCH_ROWS = 512


def sum_votes(blocks: list[Trees], X: np.ndarray) -> np.ndarray:
    votes = np.zeros((len(X), blocks[0].shares.shape[1]))
    for first in range(0, len(X), _BATCH_ROWS):
        for block in blocks:
            _add_votes(block, X[first : first + _BATCH_ROWS], votes[first : first + _BATCH_ROWS])
    return votes


@kernel()
def _add_votes(trees: Trees, X: np.ndarray, votes: np.ndarray) -> None:
    """A batch of rows goes down a tree level by level, so that no row waits on a mispredicted branch."""
    roots, column, threshold, link, shares = trees
    nodes, moving = np.empty(len(X), np.uint64), np.empty(len(X), np.uint64)
    for tree in range(len(roots)):
        root, first_leaf = U(roots[tree, 0]), U(roots[tree, 1])
        for row in range(U(len(X))):
            nodes[row], moving[row] = root, row
        n_moving = U(0 if column[root] == LEAF else len(X))
        while n_moving:
            n_moved, n_moving = n_moving, U(0)
            for i in range(n_moved):
                row = moving[i]
                node = nodes[row]
                node = root + U(link[node]) + U(X[row, U(column[node])] > threshold[node])
                nodes[row], moving[n_moving] = node, row
                n_moving += U(column[node] != LEAF)
        for label in range(U(shares.shape[1])):
            for row in range(U(len(X))):
                votes[row, label] += shares[first_leaf + U(link[nodes[row]]), label]
