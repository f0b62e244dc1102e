"""scikit-learn's histogram gradient boosting, sized for small and for wide tables."""

from typing import Any, Self

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.utils import Tags

from binfeat_dask.methods.adjustments import Cause, announce
from binfeat_dask.methods.classifiers.likeliest import LikeliestClassifier
from binfeat_dask.methods.parameters import CLASS_WEIGHTS, COUNT, POSITIVE, SEED, integers, reals
from binfeat_dask.methods.stages import Stage, UnsavableError
from binfeat_dask.methods.stages.branching import Forest, ThresholdNode
from binfeat_dask.methods.stages.scoring import Linear, Link
from binfeat_dask.methods.validation import checked_rows, checked_training, several_classes, weighted_rows

_MOST_BINS, _FEWEST_BINS = 255, 16
# Every node clears and scans all the bins of all the columns, however few rows it has.
_BINS_A_NODE = 1 << 16


class BoostingClassifier(LikeliestClassifier):
    """Gradient-boosted trees (Friedman 2001) on histograms, by scikit-learn.

    It never stops early. scikit-learn does above 10,000 rows, judging by a random tenth of them; after
    oversampling those are copies and blends of the rows that it learns from. Rows of weight 0 are left out.

    Parameters
    ----------
    max_iter : int, default=100
        The number of trees; with several classes, of trees for each.
    learning_rate : float, default=0.1
    max_leaf_nodes : int or None, default=31
    max_depth : int or None, default=None
    min_samples_leaf : int or None, default=None
        None is a twentieth of the rows, from 2 to 20, and at most the smallest class's size.
        scikit-learn's fixed 20 allows no split under 40 rows.
    l2_regularization : float, default=0.0
    max_features : float, default=1.0
        The share of the columns that a node tries.
    max_bins : int or None, default=None
        None is 255, lowered with a note toward 16 on tables of more than 257 columns.
    class_weight : "balanced", dict or None, default=None
    random_state : int, RandomState or None, default=None

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    model_ : HistGradientBoostingClassifier
    notes_ : list of str

    Examples
    --------
    >>> X, y = [[0], [1], [2], [7], [8], [9]], ["a", "a", "a", "b", "b", "b"]
    >>> BoostingClassifier().fit(X, y).predict([[1.5], [7.5]]).tolist()
    ['a', 'b']
    """

    parameter_rules = {
        "max_iter": [COUNT],
        "learning_rate": [POSITIVE],
        "max_leaf_nodes": [integers(2), None],
        "max_depth": [COUNT, None],
        "min_samples_leaf": [COUNT, None],
        "l2_regularization": [reals("[0, inf)")],
        "max_features": [reals("(0, 1]", float, "a float")],
        "max_bins": [integers(2, _MOST_BINS), None],
        "class_weight": CLASS_WEIGHTS,
        "random_state": SEED,
    }

    def __init__(
        self,
        *,
        max_iter: int = 100,
        learning_rate: float = 0.1,
        max_leaf_nodes: int | None = 31,
        max_depth: int | None = None,
        min_samples_leaf: int | None = None,
        l2_regularization: float = 0.0,
        max_features: float = 1.0,
        max_bins: int | None = None,
        class_weight: Any = None,
        random_state: Any = None,
    ) -> None:
        self.max_iter = max_iter
        self.learning_rate = learning_rate
        self.max_leaf_nodes = max_leaf_nodes
        self.max_depth = max_depth
        self.min_samples_leaf = min_samples_leaf
        self.l2_regularization = l2_regularization
        self.max_features = max_features
        self.max_bins = max_bins
        self.class_weight = class_weight
        self.random_state = random_state

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        X, y = checked_training(self, X, y, finite="allow-nan")
        self.notes_: list[str] = []
        X, y, weights = weighted_rows(X, y, sample_weight)
        self.classes_, sizes = several_classes(y), np.unique_counts(y).counts
        sized = {
            "min_samples_leaf": self.min_samples_leaf or int(np.clip(min(len(X) // 20, sizes.min()), 2, 20)),
            "max_bins": self.max_bins or self._count_bins(X),
        }
        self.model_ = HistGradientBoostingClassifier(**self.get_params() | sized, early_stopping=False)
        self.n_iter_ = self.model_.fit(X, y, None if sample_weight is None else weights).n_iter_
        return self

    def _count_bins(self, X: np.ndarray) -> int:
        """No more than a column has values, which changes no tree and saves most of the time on 0/1 data."""
        n_values = 1 + int((np.diff(np.sort(X, axis=0), axis=0) > 0).sum(axis=0).max())
        wanted = min(max(n_values, 2), _MOST_BINS)
        allowed = max(_BINS_A_NODE // X.shape[1], _FEWEST_BINS)
        if allowed < wanted:
            text = "max_bins lowered from {asked} to {used}, as the table is wide"
            announce(self, Cause.SETTING_CHANGED, text, asked=_MOST_BINS, used=allowed)
        return min(wanted, allowed)

    def predict_proba(self, X: Any) -> np.ndarray:
        X = checked_rows(self, X, finite="allow-nan")
        return self.model_.predict_proba(X)

    def stages(self) -> list[Stage]:
        # scikit-learn shows its trees in no public way. Saving checks the copy against the original.
        try:
            rounds, start = self.model_._predictors, self.model_._baseline_prediction.ravel()
        except AttributeError as error:
            raise UnsavableError("this version of scikit-learn does not give its trees") from error
        outputs = np.eye(len(start))

        def read(place: tuple[np.ndarray, int, np.ndarray]) -> ThresholdNode | np.ndarray:
            nodes, at, output = place
            if (node := nodes[at])["is_leaf"]:
                return node["value"] * output
            sides = ((nodes, node[side], output) for side in ("left", "right"))
            return ThresholdNode(node["feature_idx"], node["num_threshold"], *sides)

        roots = ((tree.nodes, 0, outputs[label]) for trees in rounds for label, tree in enumerate(trees))
        return [Forest.copy_of(roots, read), Linear.of(outputs, start), Link("softmax")]
