"""Logistic PCA: the projection of the saturated model's logits that has the least deviance."""

from typing import Any, Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import logit
from sklearn.decomposition import PCA

from binfeat_dask.methods.adjustments import Cause, announce
from binfeat_dask.methods.extractors.pca import PrincipalComponents
from binfeat_dask.methods.parameters import COUNT, POSITIVE, reals

_OUT_OF_STEPS = 1  # a status of SciPy's L-BFGS


class LogisticComponents(PrincipalComponents):
    """Logistic PCA in the projection form of Landgraf and Lee (2020), made for 0/1 columns.

    A row's saturated logits θ = m·(2x − 1) are approximated by μ + (θ − μ)UUᵀ, with the μ and orthonormal U
    of least Bernoulli deviance. Its scores are θU, centred, so a new row costs one product and no fit.
    Any other column has θ = x and the Gaussian deviance, with a note; standardise those first.

    The paper minimises by majorisation, which decomposes a columns × columns matrix at each step. This runs
    L-BFGS from the principal components, then turns U within its span so that the scores are uncorrelated.

    Parameters
    ----------
    n_components : int or float, default=0.95
        A count, or as many as PCA needs for this share of the variance.
    m : float, default=4
        The logit that stands for a 1.
    max_iter : int, default=500
        Without convergence by then, the last projection is used, and `notes_` says so.
    tol : float, default=1e-5
        It stops once a step gains less than this share of the deviance of the column means.

    Attributes
    ----------
    components_ : ndarray of shape (n_components, n_features)
        Uᵀ. It is 0 for a constant column.
    deviance_explained_ : float
        The share of the deviance of the column means that the projection removes.
    n_iter_ : int
    notes_ : list of str

    Examples
    --------
    >>> X = [[1, 1, 0, 0], [0, 0, 1, 1]] * 3
    >>> np.abs(LogisticComponents().fit_transform(X)[:2]).round(6).tolist()
    [[8.0], [8.0]]
    """

    parameter_rules = {
        **PrincipalComponents.parameter_rules,
        "m": [POSITIVE],
        "max_iter": [COUNT],
        "tol": [reals("[0, inf)")],
    }

    def __init__(
        self, *, n_components: float = 0.95, m: float = 4, max_iter: int = 500, tol: float = 1e-5
    ) -> None:
        self.n_components = n_components
        self.m = m
        self.max_iter = max_iter
        self.tol = tol

    def fit(self, X: Any, y: Any = None) -> Self:
        self.n_iter_, self.deviance_explained_ = 0, 0.0
        self._stretch: Any = 1.0
        super().fit(X)
        self.components_ = self.axes_.T / self._stretch
        return self

    def _find_axes(self, X: np.ndarray) -> np.ndarray:
        # A constant 0/1 column has no best μ: its deviance falls for ever.
        varies = np.ptp(X, axis=0) > 0
        is_bit = ((X == 0) | (X == 1)).all(axis=0)
        if n_others := int(np.sum(varies & ~is_bit)):
            text = "{n} of {of} columns are not 0/1, and are fitted as in PCA"
            announce(self, Cause.COLUMNS_NOT_BINARY, text, n=n_others, of=X.shape[1])
        self._stretch = np.where(is_bit, 2.0 * self.m, 1.0)
        # The 0/1 columns first, so that each kind is a slice.
        used = np.concatenate([np.flatnonzero(varies & is_bit), np.flatnonzero(varies & ~is_bit)])
        deviance = _Deviance(X.take(used, axis=1), len(used) - n_others, self.m)
        starts = [super()._find_axes(X)[used]]
        if 0 < n_others < len(used):
            # A span of mostly numbers and one of mostly bits are often two separate minima.
            starts.append(PCA(starts[0].shape[1], svd_solver="full").fit(deviance.saturated).components_.T)
        span = self._minimise(deviance, starts)
        scores = (deviance.saturated - deviance.saturated.mean(axis=0)) @ span
        turned = span @ np.linalg.eigh(scores.T @ scores)[1][:, ::-1]
        axes = np.zeros((X.shape[1], span.shape[1]))
        axes[used] = turned * np.sign(turned[np.abs(turned).argmax(axis=0), np.arange(turned.shape[1])])
        return axes * self._stretch[:, None]

    def _minimise(self, deviance: "_Deviance", starts: list[np.ndarray]) -> np.ndarray:
        """An orthonormal basis of the best span."""
        options = {"maxiter": self.max_iter, "ftol": self.tol, "gtol": 1e-12, "maxcor": 5}
        found = min(
            (
                minimize(deviance, deviance.at(start), jac=True, method="L-BFGS-B", options=options)
                for start in starts
            ),
            key=lambda result: result.fun,
        )
        self.n_iter_, self.deviance_explained_ = max(found.nit, 1), 1 - float(found.fun)
        if found.status == _OUT_OF_STEPS:
            text = "did not converge in {iterations} iterations; the last projection is used"
            announce(self, Cause.NOT_CONVERGED, text, iterations=found.nit)
        return np.linalg.qr(found.x.reshape(len(starts[0]), -1)[:, 1:])[0]


class _Deviance:
    """As a share of the column means' deviance, with its gradient. The first `n_bits` columns are 0/1."""

    def __init__(self, X: np.ndarray, n_bits: int, m: float) -> None:
        self.X, self.n_bits = X, n_bits
        self.saturated, self.null_offsets = X.copy(), X.mean(axis=0)
        self.saturated[:, :n_bits] = m * (2 * X[:, :n_bits] - 1)
        self.null_offsets[:n_bits] = logit(self.null_offsets[:n_bits])
        self.null = self._loss(np.tile(self.null_offsets, (len(X), 1)))[0]

    def at(self, axes: np.ndarray) -> np.ndarray:
        """The parameters of these orthonormal axes and of the column means."""
        # A vector's length leaves the span alone. These lengths even out the curvature, which saves steps.
        return np.column_stack([self.null_offsets, axes * (self.saturated @ axes).std(axis=0)]).ravel()

    def __call__(self, flat: np.ndarray) -> tuple[float, np.ndarray]:
        """`flat` holds μ beside any basis W of the span, whose projector is W(WᵀW)⁻¹Wᵀ: no constraint."""
        parameters = flat.reshape(self.X.shape[1], -1)
        offsets, basis = parameters[:, 0], np.ascontiguousarray(parameters[:, 1:])
        dual = basis @ np.linalg.inv(basis.T @ basis)
        centred = self.saturated - offsets
        scores = centred @ dual
        loss, residuals = self._loss(scores @ basis.T + offsets)
        gradient = np.column_stack(
            [residuals.sum(axis=0), centred.T @ (residuals @ dual) + residuals.T @ scores]
        )
        gradient -= dual @ (basis.T @ gradient)
        return loss / self.null, gradient.ravel() / self.null

    def _loss(self, natural: np.ndarray) -> tuple[float, np.ndarray]:
        """Half the deviance, and its derivative by each natural parameter, which overwrites `natural`."""
        logits, numbers = natural[:, : self.n_bits], natural[:, self.n_bits :]
        bits = self.X[:, : self.n_bits]
        # The likelier value's probability is 1 / (1 + exp(−|logit|)), which cannot overflow.
        odds = 1 + np.exp(-np.abs(logits))
        loss = np.log(odds).sum() + np.maximum(logits, 0).sum() - np.einsum("ij,ij->", logits, bits)
        logits[:] = 0.5 + np.copysign(1 / odds - 0.5, logits) - bits
        numbers -= self.X[:, self.n_bits :]
        return float(loss + np.square(numbers).sum() / 2), natural
