"""LightGBM's boosted trees, with settings for few rows and a rare class."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import lightgbm
import numpy as np

from binfeat_dask.methods.classifiers.path import PathClassifier
from binfeat_dask.methods.numerics.relevance import most_relevant
from binfeat_dask.methods.parameters import COUNT, FLAG, POSITIVE, SEED, integers, reals
from binfeat_dask.methods.stages import Stage
from binfeat_dask.methods.stages.branching import Forest, ThresholdNode
from binfeat_dask.methods.validation import draw_seed

_FIXED = {
    "objective": "binary",
    "lambda_l2": 3,
    "min_data_in_leaf": 3,
    "min_data_in_bin": 1,
    "max_bin": 32,
    "bagging_freq": 1,
    "feature_pre_filter": False,
    # Otherwise it times two ways of summing, and takes the quicker.
    "force_col_wise": True,
    "deterministic": True,
    "num_threads": 1,
    "verbosity": -1,
}
# So many columns are tried at least, or a narrow table's trees would have one each, and no interactions.
_FEWEST_TRIED = 8


class BoostedTrees(NamedTuple):
    columns: np.ndarray
    # It may have more rounds than the estimator reads.
    booster: lightgbm.Booster


class LightBoostingClassifier(PathClassifier):
    """Gradient-boosted trees by LightGBM (Ke et al. 2017), on one thread. It never stops early.

    Parameters
    ----------
    rounds : int, default=200
    learning_rate : float, default=0.04
    leaves : int, default=16
    random_cuts : bool, default=False
        Whether a node tries one random cut in each column, and not the best. That smooths the model.
    max_features : float, default=0.25
        The share of the columns that a tree may use, but at least 8 of them.
    subsample : float, default=0.7
        The share of the rows that a tree learns from.
    max_columns : int or None, default=200
        A wider table is first cut to so many: numbers before 0/1 columns, and of each kind those that
        correlate most with the class.
    random_state : int, RandomState or None, default=None

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    models_ : list of BoostedTrees
    notes_ : list of str

    Examples
    --------
    >>> X, y = [[0], [1], [2], [7], [8], [9]] * 3, ["a", "a", "a", "b", "b", "b"] * 3
    >>> LightBoostingClassifier(random_state=0).fit(X, y).predict([[1.5], [7.5]]).tolist()
    ['a', 'b']
    """

    takes_packed = True
    parameter_rules = {
        "rounds": [COUNT],
        "learning_rate": [POSITIVE],
        "leaves": [integers(2, 131_072)],
        "random_cuts": [FLAG],
        "max_features": [reals("(0, 1]")],
        "subsample": [reals("(0, 1]")],
        "max_columns": [COUNT, None],
        "random_state": SEED,
    }

    def __init__(
        self,
        *,
        rounds: int = 200,
        learning_rate: float = 0.04,
        leaves: int = 16,
        random_cuts: bool = False,
        max_features: float = 0.25,
        subsample: float = 0.7,
        max_columns: int | None = 200,
        random_state: Any = None,
    ) -> None:
        self.rounds = rounds
        self.learning_rate = learning_rate
        self.leaves = leaves
        self.random_cuts = random_cuts
        self.max_features = max_features
        self.subsample = subsample
        self.max_columns = max_columns
        self.random_state = random_state

    def _fit_path(
        self, path: Any, X: np.ndarray, y: np.ndarray, weights: np.ndarray
    ) -> Iterator[BoostedTrees]:
        columns = most_relevant(X, [y], weights / weights.sum(), self.max_columns)
        settings = _FIXED | {
            "learning_rate": self.learning_rate,
            "num_leaves": self.leaves,
            "extra_trees": self.random_cuts,
            "feature_fraction": min(1, max(self.max_features, _FEWEST_TRIED / len(columns))),
            "bagging_fraction": self.subsample,
            "seed": draw_seed(self.random_state),
        }
        rows = lightgbm.Dataset(np.asarray(X.take(columns, axis=1), float), y, weight=weights)
        booster = lightgbm.train(settings, rows, max(member.rounds for member in path))
        return (BoostedTrees(columns, booster) for _ in path)

    def _log_odds(self, model: BoostedTrees, X: np.ndarray) -> np.ndarray:
        rows = np.asarray(X.take(model.columns, axis=1), float)
        return np.asarray(
            model.booster.predict(rows, num_iteration=self.rounds, raw_score=True, num_threads=1)
        )

    def _stages(self, model: BoostedTrees) -> list[Stage]:
        def read(node: dict[str, Any]) -> ThresholdNode | np.ndarray:
            if "leaf_value" in node:
                return np.array([node["leaf_value"]])
            column = model.columns[node["split_feature"]]
            return ThresholdNode(column, node["threshold"], node["left_child"], node["right_child"])

        trees = model.booster.dump_model(self.rounds)["tree_info"]
        return [Forest.copy_of((tree["tree_structure"] for tree in trees), read)]
