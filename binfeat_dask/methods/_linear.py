"""PCA and ICA that choose their size from the variance and project each row on its own."""

import warnings
from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.decomposition import PCA, FastICA
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils._param_validation import Interval, RealNotInt
from sklearn.utils.validation import validate_data

from binfeat_dask.methods._base import announce, kernel
from binfeat_dask.methods._input import checked_rows

# A component with less than this share of the first one's variance is rounding noise.
_NOISE = 1e-10
_SIZE = [Interval(Integral, 1, None, closed="left"), Interval(RealNotInt, 0, 1, closed="right")]


@kernel()
def project(X: np.ndarray, mean: np.ndarray, axes: np.ndarray) -> np.ndarray:
    # BLAS rounds a row differently in different batches. C4.5 cuts exactly at training values, so that
    # would send a copy of a training row down the other branch.
    projected = np.zeros((len(X), axes.shape[1]))
    for first in range(0, len(axes), 64):
        for row in range(len(X)):
            sums = projected[row]
            for column in range(first, min(first + 64, len(axes))):
                value, axis = X[row, column] - mean[column], axes[column]
                for component in range(len(sums)):
                    sums[component] += value * axis[component]
    return projected


def _log_cosh(sources: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The slope and mean curvature of FastICA's default contrast, without its loop over the sources."""
    slopes = np.tanh(sources)
    return slopes, (1 - slopes**2).mean(axis=-1)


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

    _parameter_constraints = {"n_components": _SIZE}

    def __init__(self, *, n_components: float = 0.95) -> None:
        self.n_components = n_components

    def fit(self, X: Any, y: Any = None) -> Self:
        self._validate_params()
        X = validate_data(self, X, dtype=np.float64, order="C")
        self.notes_: list[str] = []
        self.mean_ = X.mean(axis=0)
        if np.ptp(X, axis=0).any():
            self.axes_ = np.ascontiguousarray(self._find_axes(X))
        else:
            announce(self, "all rows are equal, so the one component is constant")
            self.axes_ = np.zeros((X.shape[1], 1))
        self._n_features_out = self.axes_.shape[1]
        return self

    def _find_axes(self, X: np.ndarray) -> np.ndarray:
        pca = PCA().fit(X)
        shares = pca.explained_variance_ratio_
        rank = int((shares > _NOISE * shares[0]).sum())
        if isinstance(self.n_components, Integral):
            wanted = int(self.n_components)
            if wanted > rank:
                announce(self, f"n_components lowered from {wanted} to {rank}")
        else:
            wanted = int(np.searchsorted(np.cumsum(shares), self.n_components, side="right")) + 1
        return pca.components_[: min(wanted, rank)].T

    def transform(self, X: Any) -> np.ndarray:
        X = checked_rows(self, X)
        return project(X, self.mean_, self.axes_)


class IndependentComponents(PrincipalComponents):
    """scikit-learn's FastICA on the whitened principal components; each output has unit variance.

    Parameters
    ----------
    n_components : int or float, default=0.95
        A count, or the share of the variance to keep.
    max_iter : int, default=200
        Without convergence by then, the last rotation is used, and `notes_` says so.
    random_state : int, RandomState or None, default=None
    """

    _parameter_constraints = {
        "n_components": _SIZE,
        "max_iter": [Interval(Integral, 1, None, closed="left")],
        "random_state": ["random_state"],
    }

    def __init__(self, *, n_components: float = 0.95, max_iter: int = 200, random_state: Any = None) -> None:
        self.n_components = n_components
        self.max_iter = max_iter
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        self.n_iter_ = 0
        return super().fit(X)

    def _find_axes(self, X: np.ndarray) -> np.ndarray:
        axes = super()._find_axes(X)
        scores = (X - self.mean_) @ axes
        spread = scores.std(axis=0)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            ica = FastICA(whiten=False, fun=_log_cosh, max_iter=self.max_iter, random_state=self.random_state)
            ica.fit(scores / spread)
        self.n_iter_ = ica.n_iter_
        if ica.n_iter_ >= self.max_iter:
            announce(self, f"did not converge in {self.max_iter} iterations; the last rotation is used")
        return (axes / spread) @ ica.components_.T
