"""C4.5 as a scikit-learn classifier."""

from collections.abc import Iterator, Sequence
from statistics import NormalDist
from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from binfeat_dask.methods.classifiers.c45.cases import DELTA, as_cells, tabulate
from binfeat_dask.methods.classifiers.c45.growing import fit_tree
from binfeat_dask.methods.classifiers.c45.nodes import Rules, best_class, label_rows, predict_shares
from binfeat_dask.methods.numerics.tree_arrays import LEAF
from binfeat_dask.methods.parameters import FLAG, POSITIVE, SEQUENCE, reals
from binfeat_dask.methods.stages import Stage
from binfeat_dask.methods.stages.branching import DecisionTree
from binfeat_dask.methods.validation import checked_levels, checked_rows, checked_training, weighted_rows


class Branch(NamedTuple):
    depth: int
    # The column, its threshold or NaN if it is nominal, and the side or level.
    test: tuple[int, float, int] | None = None
    # At a leaf: the training weight, and the classes' weights that it answers by.
    weight: float = 0
    answer: np.ndarray | None = None


class C45Classifier(ClassifierMixin, BaseEstimator):
    """Quinlan's C4.5, release 8 (1993, 1996), which grows the same trees as Weka's J48.

    Splits are chosen by gain ratio and pruned by a pessimistic estimate of their errors. A row whose value
    is NaN goes down every branch in part. Row weights count as given, so their scale matters; rows of
    weight 0 are left out. Numbers no more than 1e-5 apart are never separated. Nothing is random.

    Parameters
    ----------
    min_leaf_weight : float, default=2
        The weight that at least two branches of a split must reach.
    confidence : float, default=0.25
        At most 0.5. The smaller it is, the more is pruned.
    prune : bool, default=True
    raise_subtrees : bool, default=True
        Whether pruning may put a node's heaviest branch in its place.
    collapse : bool, default=True
        Whether to drop, before any pruning, the subtrees that correct no training error.
    n_levels : array-like of shape (n_features,) or None, default=None
        0 for a numeric column, else the number m of its levels, which are coded 0 to m − 1. Any other code
        counts as missing. None makes every column numeric.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        Sorted. The first of equally likely classes is predicted.

    Examples
    --------
    >>> X, y = [[0], [1], [2], [7], [8], [9]], ["a", "a", "a", "b", "b", "b"]
    >>> model = C45Classifier().fit(X, y)
    >>> print(model.to_text(["dose"]))
    dose <= 2: a (3.0)
    dose > 2: b (3.0)
    >>> model.predict_proba([[1], [np.nan]]).tolist()
    [[1.0, 0.0], [0.5, 0.5]]
    """

    parameter_rules = {
        "min_leaf_weight": [POSITIVE],
        "confidence": [reals("(0, 0.5]")],
        "prune": [FLAG],
        "raise_subtrees": [FLAG],
        "collapse": [FLAG],
        "n_levels": [SEQUENCE, None],
    }

    def __init__(
        self,
        *,
        min_leaf_weight: float = 2,
        confidence: float = 0.25,
        prune: bool = True,
        raise_subtrees: bool = True,
        collapse: bool = True,
        n_levels: Any = None,
    ) -> None:
        self.min_leaf_weight = min_leaf_weight
        self.confidence = confidence
        self.prune = prune
        self.raise_subtrees = raise_subtrees
        self.collapse = collapse
        self.n_levels = n_levels

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        X, y = checked_training(self, X, y, finite="allow-nan")
        self.classes_, labels = np.unique(y, return_inverse=True)
        declared = np.zeros(X.shape[1], int) if self.n_levels is None else self.n_levels
        self.n_levels_ = checked_levels(declared, X.shape[1])
        X, labels, weights = weighted_rows(X, labels, sample_weight)
        table = tabulate(X, labels, weights, self.n_levels_, len(self.classes_))
        self.tree_ = fit_tree(table, rules_of(self))
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        X = checked_rows(self, X, finite="allow-nan")
        shares, n_nodes = np.empty((len(X), len(self.classes_))), len(self.tree_.nodes)
        cells = as_cells(X, self.n_levels_)
        predict_shares(self.tree_, cells, shares, np.empty(n_nodes, np.int64), np.empty(n_nodes))
        return shares

    def predict(self, X: Any) -> np.ndarray:
        shares = self.predict_proba(X)
        labels = np.empty(len(shares), np.int64)
        label_rows(shares, labels)
        return self.classes_[labels]

    def stages(self) -> list[Stage]:
        """Of the nodes that pruning left. An empty one answers as its parent."""
        (nodes, class_weights), forks = self.tree_, list[int]()
        found, places, shares = [(0, -1, 0, 1.0)], [], []
        for index, parent, _, _ in found:
            node = nodes[index]
            is_empty = index > 0 and node["weight"] < DELTA
            answering = forks[parent] if is_empty else index
            shares.append(class_weights[answering] / nodes[answering]["weight"])
            places.append(LEAF if is_empty or not node["n_children"] else len(forks))
            if places[-1] != LEAF:
                forks.append(index)
                for branch, child in enumerate(node["first_child"] + np.arange(node["n_children"])):
                    weight = nodes[child]["weight"]
                    found.append((child, places[-1], branch, weight / node["weight"] * (weight >= DELTA)))
        _, parents, branches, parts = map(np.array, zip(*found, strict=True))
        tests = nodes["column"][forks], nodes["threshold"][forks]
        return [DecisionTree(*tests, parents, branches, parts, np.array(places), np.array(shares))]

    def branches(self) -> Iterator[Branch]:
        """In the order in which a tree is read. Only a tree of one leaf has a branch with no test."""
        check_is_fitted(self)
        nodes, class_weights = self.tree_
        stack: list[tuple[int, int, Branch]] = [(0, 0, Branch(-1))]
        while stack:
            index, parent, branch = stack.pop()
            node, own = nodes[index], class_weights[index]
            if not node["n_children"]:
                answering = own if own.sum() >= DELTA else class_weights[parent]
                yield Branch(max(branch.depth, 0), branch.test, own.sum(), answering)
            elif index:
                yield branch
            for at in reversed(range(node["n_children"])):
                test = (int(node["column"]), float(node["threshold"]), at)
                stack.append((node["first_child"] + at, index, Branch(branch.depth + 1, test)))

    def to_text(self, feature_names: Sequence[str] | None = None) -> str:
        """The tree, a line for each branch. A leaf reads `class (weight/weight of the other classes)`."""
        branches, lines = list(self.branches()), []
        if feature_names is None:
            feature_names = getattr(self, "feature_names_in_", [f"x{j}" for j in range(self.n_features_in_)])
        for depth, test, weight, answer in branches:
            line = "|   " * depth
            if test:
                column, threshold, side = test
                cut = np.format_float_positional(threshold + 0.0, precision=6, trim="-")
                line += f"{feature_names[column]} "
                line += f"= {side}" if np.isnan(threshold) else f"{('<=', '>')[side]} {cut}"
            if answer is not None:
                errors = weight - answer[best := best_class(answer)]
                wrong = f"/{round(errors, 2)}" if errors > DELTA else ""
                line += f": {self.classes_[best]} ({round(weight, 2)}{wrong})"
            lines.append(line)
        return "\n".join(lines)


def rules_of(model: C45Classifier) -> Rules:
    return Rules(
        float(model.min_leaf_weight),
        float(model.confidence),
        -NormalDist().inv_cdf(model.confidence),
        bool(model.collapse),
        bool(model.prune),
        bool(model.raise_subtrees),
    )
