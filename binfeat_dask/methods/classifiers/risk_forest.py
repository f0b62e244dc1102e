"""The random forest, set to estimate the risk of a rare class."""

from typing import Any, Self

import numpy as np

from binfeat_dask.methods.classifiers.forest import ForestClassifier
from binfeat_dask.methods.parameters import FLAG
from binfeat_dask.methods.stages import Stage
from binfeat_dask.methods.stages.scoring import Linear
from binfeat_dask.methods.validation import checked_training, row_weights


class RiskForestClassifier(ForestClassifier):
    """A forest with larger leaves, whose bootstraps may draw the classes equally.

    Parameters
    ----------
    n_estimators : int, default=500
    min_samples_leaf : int, default=4
    balanced : bool, default=False
        Whether the classes weigh alike. That shapes the trees alone: risks are moved back to the prevalence.
    max_features, max_depth, random_state
        As in `ForestClassifier`.

    Examples
    --------
    >>> X, y = [[0]] * 90 + [[1]] * 10, [0] * 95 + [1] * 5
    >>> forest = RiskForestClassifier(balanced=True, random_state=0).fit(X, y)
    >>> forest.predict_proba([[0], [1]])[:, 1].round(1).tolist()
    [0.0, 0.5]
    """

    parameter_rules = ForestClassifier.parameter_rules | {"balanced": [FLAG]}

    def __init__(
        self,
        *,
        n_estimators: int = 500,
        max_features: str | float | None = "sqrt",
        max_depth: int | None = None,
        min_samples_leaf: int = 4,
        balanced: bool = False,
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

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        labels = np.unique(checked_training(self, X, y)[1], return_inverse=True)[1]
        weights = row_weights(sample_weight, len(labels))
        totals = np.bincount(labels, weights)
        self.thinning_ = np.where(totals > 0, totals, 1) if self.balanced else np.ones(len(totals))
        return super().fit(X, y, weights / self.thinning_[labels])

    def predict_proba(self, X: Any) -> np.ndarray:
        votes = super().predict_proba(X) * self.thinning_
        return votes / votes.sum(axis=1, keepdims=True)

    def stages(self) -> list[Stage]:
        forest, link = super().stages()
        return [forest, Linear.of(np.diag(self.thinning_), 0), link]
