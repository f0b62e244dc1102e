"""Independent component analysis."""

from typing import Any, Self

import numpy as np
from scipy.linalg import eigh
from sklearn.utils import check_random_state

from binfeat_dask.methods.adjustments import Cause, announce
from binfeat_dask.methods.extractors.pca import PrincipalComponents
from binfeat_dask.methods.parameters import COUNT, SEED

_TOLERANCE = 1e-4


class IndependentComponents(PrincipalComponents):
    """FastICA (Hyvärinen 1999) on the whitened principal components; each output has unit variance.

    It finds the very rotation that scikit-learn's `FastICA` does. That class goes on to invert it by an SVD,
    which we do not need and which LAPACK can fail to find, since all a rotation's singular values are equal.

    Parameters
    ----------
    n_components : int or float, default=0.95
        A count, or the share of the variance to keep.
    max_iter : int, default=200
        Without convergence by then, the last rotation is used, and `notes_` says so.
    random_state : int, RandomState or None, default=None
    """

    parameter_rules = {**PrincipalComponents.parameter_rules, "max_iter": [COUNT], "random_state": SEED}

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
        return (axes / spread) @ self._find_rotation((scores / spread).T).T

    def _find_rotation(self, white: np.ndarray) -> np.ndarray:
        """The fixed-point iteration for the log-cosh contrast. `white` has a row for each component."""
        size, n_rows = white.shape
        rotation = _orthogonal(check_random_state(self.random_state).normal(size=(size, size)))
        for _ in range(self.max_iter):
            self.n_iter_ += 1
            slopes, last = np.tanh(rotation @ white), rotation
            curvatures = (1 - slopes**2).mean(axis=1, keepdims=True)
            rotation = _orthogonal(slopes @ white.T / n_rows - curvatures * last)
            if np.abs(np.abs(np.einsum("ij,ij->i", rotation, last)) - 1).max() < _TOLERANCE:
                return rotation
        text = "did not converge in {iterations} iterations; the last rotation is used"
        announce(self, Cause.NOT_CONVERGED, text, iterations=self.max_iter)
        return rotation


def _orthogonal(W: np.ndarray) -> np.ndarray:
    """(WWᵀ)^(−½) W, the orthogonal matrix nearest to W."""
    values, vectors = eigh(W @ W.T)
    scaled = vectors * (1 / np.sqrt(values.clip(min=np.finfo(float).tiny)))
    return np.linalg.multi_dot([scaled, vectors.T, W])
