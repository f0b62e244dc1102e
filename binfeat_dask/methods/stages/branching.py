"""The stages that send rows down trees."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from binfeat_dask.methods.numerics.tree_arrays import LEAF, Trees
from binfeat_dask.methods.stages import Reading

# Up to so many rows times trees, loading numba would take longer than doing without it.
_FEW_DESCENTS = 100_000


class ThresholdNode(NamedTuple):
    """A node of another library's tree. A row goes right if its value is above the threshold."""

    column: int
    threshold: float
    left: Any
    right: Any


@dataclass(frozen=True, eq=False)
class Forest(Reading):
    """The sum of the leaves that a row reaches. It is laid out as `Trees`, and tests its `columns`."""

    roots: np.ndarray
    tests: np.ndarray
    thresholds: np.ndarray
    links: np.ndarray
    leaves: np.ndarray

    def __post_init__(self) -> None:
        # The compiled descent trusts its links.
        nodes, is_leaf = np.arange(len(self.tests)), self.tests == LEAF
        starts = np.repeat(self.roots.T, np.diff(self.roots[:, 0], append=len(nodes)), axis=1)
        reached = np.where(is_leaf, starts[1], starts[0]) + self.links
        is_sound = np.where(
            is_leaf,
            (reached >= 0) & (reached < len(self.leaves)),
            (reached > nodes) & (reached + 1 < len(nodes)) & (self.tests >= 0),
        )
        is_whole = len(self.thresholds) == len(nodes) > self.roots[-1, 0] and self.roots[0, 0] == 0
        if not (is_whole and is_sound.all() and self.tests.max() < len(self.columns)):
            raise ValueError("a tree's links lead nowhere")

    @classmethod
    def of(cls, blocks: list[Trees]) -> Self:
        sizes = np.array([(len(block.column), len(block.shares)) for block in blocks])
        roots = [block.roots + start for block, start in zip(blocks, sizes.cumsum(0) - sizes, strict=True)]
        _, column, *rest = map(np.concatenate, zip(*blocks, strict=True))
        columns = np.flatnonzero(np.bincount(column - LEAF)[1:])
        tests = np.full(column.max() + 2, LEAF, np.int32)
        tests[columns] = range(len(columns))
        return cls(columns, np.vstack(roots), tests[column], *rest)

    @classmethod
    def copy_of(cls, roots: Iterable[Any], read: Callable[[Any], ThresholdNode | np.ndarray]) -> Self:
        """`read` gives a node's test and children, or its outputs if it is a leaf."""
        blocks = []
        for root in roots:
            waiting, nodes, leaves = [root], [], list[np.ndarray]()
            for node in map(read, waiting):
                if isinstance(node, ThresholdNode):
                    nodes.append((node.column, node.threshold, len(waiting)))
                    waiting += [node.left, node.right]
                else:
                    nodes.append((LEAF, 0.0, len(leaves)))
                    leaves.append(node)
            parts = map(np.array, zip(*nodes, strict=True), (np.int32, np.float64, np.uint32))
            blocks.append(Trees(np.zeros((1, 2), np.int64), *parts, np.array(leaves, np.float64)))  # type: ignore[call-arg]
        return cls.of(blocks)

    def __call__(self, X: np.ndarray) -> np.ndarray:
        X = X.take(self.columns, axis=1)
        if len(X) * len(self.roots) > _FEW_DESCENTS:
            from binfeat_dask.methods.numerics.votes import sum_votes

            return sum_votes([Trees(self.roots, self.tests, self.thresholds, self.links, self.leaves)], X)
        nodes = np.repeat(self.roots[:, :1], len(X), axis=1)
        while len((moving := np.nonzero(self.tests[nodes] != LEAF))[0]):
            (tree, row), at = moving, nodes[moving]
            nodes[moving] = (
                self.roots[tree, 0] + self.links[at] + (X[row, self.tests[at]] > self.thresholds[at])
            )
        # In the trees' order, as the compiled descent adds them.
        return self.leaves[self.roots[:, 1:] + self.links[nodes]].cumsum(axis=0)[-1]


@dataclass(frozen=True, eq=False)
class DecisionTree(Reading):
    """C4.5's, with its forks first in `columns` and `thresholds`, and every node after its parent.

    A fork with no threshold has a branch for each code. Any other code goes down each branch in part.
    """

    thresholds: np.ndarray
    # For each node: its parent's place among the forks (-1 at the root), its branch and its part.
    parents: np.ndarray
    branches: np.ndarray
    parts: np.ndarray
    # For each node: its own place among the forks, or LEAF, and its classes' shares.
    forks: np.ndarray
    shares: np.ndarray

    def __call__(self, X: np.ndarray) -> np.ndarray:
        answer, arrived = np.zeros((len(X), self.shares.shape[1])), dict[int, Any]()
        n_branches = np.bincount(self.parents[1:], minlength=len(self.columns))
        for node, parent in enumerate(self.parents.tolist()):
            if node == 0:
                rows, part = np.arange(len(X)), np.ones(len(X))
            else:
                rows, part = arrived[parent]
                values, threshold = X[rows, self.columns[parent]], self.thresholds[parent]
                taken = values if np.isnan(threshold) else values > threshold
                part = part * np.where(
                    taken < n_branches[parent], taken == self.branches[node], self.parts[node]
                )
                rows, part = rows[part > 0], part[part > 0]
            if self.forks[node] == LEAF:
                answer[rows] += part[:, None] * self.shares[node]
            else:
                arrived[self.forks[node]] = rows, part
        return answer

    def calls(self, scores: np.ndarray) -> np.ndarray:
        """The first of the classes that tie but for rounding."""
        return (scores >= scores.max(axis=1, keepdims=True) - 1e-6).argmax(axis=1)
