"""Principal component analysis that chooses its size from the variance."""

from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.decomposition import PCA
from sklearn.utils.validation import validate_data

from binfeat_dask.methods.adjustments import Cause, announce, at_most
from binfeat_dask.methods.numerics.projection import project
from binfeat_dask.methods.parameters import COUNT, check_parameters, reals
from binfeat_dask.methods.stages import Stage
from binfeat_dask.methods.stages.scoring import Projection
from binfeat_dask.methods.validation import checked_rows

# A component with less than this share of the first one's variance is rounding noise.
_NOISE = 1e-10


class PrincipalComponents(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """scikit-learn's PCA, with never more components than the rows span.

    Parameters
    ----------
    n_components : int or float, default=0.95
        A count, or the share of the variance to keep.

    Attributes
    ----------
    mean_ : ndarray of shape (n_features,)
    axes_ : ndarray of shape (n_features, n_components)
    notes_ : list of str
    """

    parameter_rules: dict[str, Any] = {"n_components": [COUNT, reals("(0, 1]")]}

    def __init__(self, *, n_components: float = 0.95) -> None:
        self.n_components = n_components

    def fit(self, X: Any, y: Any = None) -> Self:
        check_parameters(self)
        X = validate_data(self, X, dtype=np.float64, order="C")
        self.notes_: list[str] = []
        self.mean_ = X.mean(axis=0)
        if np.ptp(X, axis=0).any():
            self.axes_ = np.ascontiguousarray(self._find_axes(X))
        else:
            announce(self, Cause.NO_VARIATION, "all rows are equal, so the one component is constant")
            self.axes_ = np.zeros((X.shape[1], 1))
        self._n_features_out = self.axes_.shape[1]
        return self

    def _find_axes(self, X: np.ndarray) -> np.ndarray:
        pca = PCA().fit(X)
        shares = pca.explained_variance_ratio_
        rank = int((shares > _NOISE * shares[0]).sum())
        if isinstance(self.n_components, Integral):
            wanted = at_most(self, "n_components", rank)
        else:
            wanted = int(np.searchsorted(np.cumsum(shares), self.n_components, side="right")) + 1
        return pca.components_[: min(wanted, rank)].T

    def transform(self, X: Any) -> np.ndarray:
        X = checked_rows(self, X)
        return project(X, self.mean_, self.axes_)

    def stages(self) -> list[Stage]:
        return [Projection(self.mean_, self.axes_)]
