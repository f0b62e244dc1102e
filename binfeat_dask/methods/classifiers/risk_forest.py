"""The random forest, set to estimate the risk of a rare class."""

from typing import Any, Self

import numpy as np

from binfeat_dask.methods.classifiers.forest import ForestClassifier
from binfeat_dask.methods.numerics.relevance import most_relevant
from binfeat_dask.methods.numerics.tree_arrays import LEAF
from binfeat_dask.methods.parameters import COUNT, FLAG
from binfeat_dask.methods.stages import Stage
from binfeat_dask.methods.stages.scoring import Linear
from binfeat_dask.methods.validation import row_weights


class RiskForestClassifier(ForestClassifier):
    """A forest with larger leaves, whose bootstraps may draw the classes equally.

    Parameters
    ----------
    n_estimators : int, default=500
    min_samples_leaf : int, default=4
    balanced : bool, default=False
        Whether the classes weigh alike. That shapes the trees alone: risks are moved back to the prevalence.
    max_columns : int or None, default=10000
        A wider table is first cut to so many, as in `LightBoostingClassifier`.
    max_features, max_depth, random_state
        As in `ForestClassifier`.

    Examples
    --------
    >>> X, y = [[0]] * 90 + [[1]] * 10, [0] * 95 + [1] * 5
    >>> forest = RiskForestClassifier(balanced=True, random_state=0).fit(X, y)
    >>> forest.predict_proba([[0], [1]])[:, 1].round(1).tolist()
    [0.0, 0.5]
    """

    parameter_rules = ForestClassifier.parameter_rules | {"balanced": [FLAG], "max_columns": [COUNT, None]}

    def __init__(
        self,
        *,
        n_estimators: int = 500,
        max_features: str | float | None = "sqrt",
        max_depth: int | None = None,
        min_samples_leaf: int = 4,
        balanced: bool = False,
        max_columns: int | None = 10_000,
        random_state: Any = None,
    ) -> None:
        super().__init__(
            n_estimators=n_estimators,
            max_features=max_features,
            max_depth=max_depth,
            min_samples_leaf=min_samples_leaf,
            random_state=random_state,
        )
        self.balanced = balanced
        self.max_columns = max_columns

    def _grow(self, X: np.ndarray, labels: np.ndarray, sample_weight: Any) -> Self:
        weights = row_weights(sample_weight, len(labels))
        totals = np.bincount(labels, weights)
        self.thinning_ = np.where(totals > 0, totals, 1) if self.balanced else np.ones(len(totals))
        outcomes = (labels == code for code in range(len(totals)))
        columns = most_relevant(X, outcomes, weights / weights.sum(), self.max_columns)
        kept = X if len(columns) == X.shape[1] else X.take(columns, axis=1)
        super()._grow(kept, labels, weights / self.thinning_[labels])
        for block in self.blocks_:
            block.column[:] = np.where(block.column == LEAF, LEAF, columns[block.column])
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        votes = super().predict_proba(X) * self.thinning_
        return votes / votes.sum(axis=1, keepdims=True)

    def stages(self) -> list[Stage]:
        forest, link = super().stages()
        return [forest, Linear.of(np.diag(self.thinning_), 0), link]
