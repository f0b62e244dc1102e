"""Logistic regression on a row's likeness to each training row."""

from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

import numpy as np
from scipy.sparse.linalg import LinearOperator, cg
from scipy.special import expit, logit

from binfeat_dask.methods.classifiers.path import PathClassifier
from binfeat_dask.methods.numerics.bit_sums import add_shared, column_sums
from binfeat_dask.methods.numerics.terms import Terms
from binfeat_dask.methods.parameters import FLAG, POSITIVE, words
from binfeat_dask.methods.stages import Stage
from binfeat_dask.methods.stages.columnwise import Curves
from binfeat_dask.methods.stages.likeness import Expansion, Likeness, Reference
from binfeat_dask.methods.stages.scoring import Linear
from binfeat_dask.packed import PackedBits

_MOST_STEPS, _MOST_INNER_STEPS, _TOLERANCE = 50, 200, 1e-4
# The prior variance of the intercept, around the log-odds of the prevalence.
_INTERCEPT_VARIANCE = 4
# Keeps the weight of a column with a single 1 within bounds.
_LEAST_SPREAD = 0.05


class KernelLogisticClassifier(PathClassifier):
    """Kernel logistic regression: the most probable curve of a Gaussian process (Rasmussen and Williams 2006,
    section 3.4). Time and memory grow as the square of the rows.

    A number enters as ramps from 0 to 1, so that 0/1 columns and numbers share one kernel.

    Parameters
    ----------
    kernel : {"tanimoto", "rbf", "linear"}, default="tanimoto"
        Tanimoto's is the share of two rows' ones that they have in common (Ralaivola et al. 2005). The RBF
        kernel falls to 1/e at the mean squared distance between training rows.
    weighting : {"rarity", "relevance"}, default="rarity"
        Either divides a column by the root of its standard deviation. The second also multiplies it by its
        correlation with the class, which suits a table in which few columns matter.
    C : float, default=2.0
        The prior variance of the log-odds among rows, whatever the kernel's scale. Less is a simpler model.
    balanced : bool, default=False
        Whether the classes weigh alike. That shapes the fit alone: risks are moved back to the prevalence.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    models_ : list of Expansion
    notes_ : list of str

    Examples
    --------
    >>> X, y = [[1, 1, 0, 0], [0, 0, 1, 1], [1, 0, 1, 0], [0, 1, 0, 1]], ["a", "a", "b", "b"]
    >>> KernelLogisticClassifier().fit(X, y).predict(X).tolist()
    ['a', 'a', 'b', 'b']
    """

    takes_packed = True
    parameter_rules = {
        "kernel": [words("tanimoto", "rbf", "linear")],
        "weighting": [words("rarity", "relevance")],
        "C": [POSITIVE],
        "balanced": [FLAG],
    }

    def __init__(
        self, *, kernel: str = "tanimoto", weighting: str = "rarity", C: float = 2.0, balanced: bool = False
    ) -> None:
        self.kernel = kernel
        self.weighting = weighting
        self.C = C
        self.balanced = balanced

    def _fit_path(self, path: Any, X: np.ndarray, y: np.ndarray, weights: np.ndarray) -> Iterator[Expansion]:
        terms, shares = Terms.learn(X, weights, scores=False, ramps=True), weights / weights.sum()
        X, prevalence = terms(X), shares @ y
        if isinstance(X, PackedBits):
            squares = means = column_sums(X.ones, shares)
            covariances = column_sums(X.ones, shares * (y - prevalence))
        else:
            squares, means = np.einsum("i,ij,ij->j", shares, X, X), shares @ X
            covariances = (shares * (y - prevalence)) @ X
        variances = (squares - means**2).clip(1e-12)
        squared = 1 / (np.sqrt(variances) + _LEAST_SPREAD)
        if self.weighting == "relevance":
            squared *= covariances**2 / variances
        if isinstance(X, PackedBits):
            columns, products = X.ones, np.zeros((len(X), len(X)))
            add_shared(columns, columns, squared, products)
        else:
            columns = np.multiply(X.T, squared[:, None], order="C")
            X *= np.sqrt(squared)
            products = X @ X.T
        lengths = products.diagonal().copy()
        distance, faint = 2 * squared @ variances or 1, 1e-3 * shares @ lengths or 1
        reference = Reference(terms, squared, columns, lengths, distance, faint)

        @cache
        def gram(kernel: str) -> tuple[np.ndarray, float]:
            matrix = reference.kernel(kernel, products, lengths)
            return matrix, max(shares @ matrix.diagonal() - shares @ matrix @ shares, 1e-12)

        for member in path:
            matrix, variance = gram(member.kernel)
            counts, offset = weights, logit(prevalence)
            if member.balanced:
                counts, offset = weights / np.where(y, 2 * prevalence, 2 - 2 * prevalence), 0
            scale = member.C / variance
            coefficients, has_converged = _most_probable(matrix, scale, y, counts, offset)
            if not has_converged:
                member._note_no_convergence(_MOST_STEPS)
            intercept = logit(prevalence) + _INTERCEPT_VARIANCE * coefficients.sum()
            yield Expansion(reference, scale * coefficients, intercept)

    def _log_odds(self, model: Expansion, X: np.ndarray) -> np.ndarray:
        return model.log_odds(self.kernel, X)

    def _stages(self, model: Expansion) -> list[Stage]:
        rows, coefficients, intercept = model
        if self.kernel == "linear":
            return [Curves.of(*rows.terms), Linear.of(rows.slopes(coefficients), intercept)]
        arrays = rows.squared_weights, rows.columns, rows.squared_lengths
        likeness = Likeness(
            self.kernel, *arrays, rows.mean_squared_distance, rows.faint, coefficients, intercept
        )
        return [Curves.of(*rows.terms), likeness]


def _most_probable(
    gram: np.ndarray, scale: float, y: np.ndarray, weights: np.ndarray, offset: float
) -> tuple[np.ndarray, bool]:
    """Newton's method, with a step halved until it gains."""

    def covary(values: np.ndarray) -> np.ndarray:
        return scale * (gram @ values) + _INTERCEPT_VARIANCE * values.sum()

    def loss(coefficients: np.ndarray, odds: np.ndarray) -> float:
        return weights @ np.logaddexp(0, (1 - 2 * y) * (odds + offset)) + coefficients @ odds / 2

    coefficients, odds = np.zeros(len(y)), np.zeros(len(y))
    for _ in range(_MOST_STEPS):
        risks = expit(odds + offset)
        gradient, root = weights * (y - risks) - coefficients, np.sqrt(weights * risks * (1 - risks))
        pull = covary(gradient)
        if gradient @ pull < _TOLERANCE:
            return coefficients, True
        step = gradient - root * _conjugate_gradients(covary, root, root * pull, gradient @ pull)
        change, before = covary(step), loss(coefficients, odds)
        while loss(coefficients + step, odds + change) > before:
            step, change = step / 2, change / 2
        coefficients, odds = coefficients + step, odds + change
    return coefficients, False


def _conjugate_gradients(covary: Callable, root: np.ndarray, wanted: np.ndarray, gap: float) -> np.ndarray:
    """Solves (I + root K root) x = wanted, only as closely as the `gap` to the optimum calls for."""
    operator = LinearOperator((len(root),) * 2, lambda x: x + root * covary(root * x), dtype=float)
    close = np.sqrt(min(1e-4 * wanted @ wanted, 1e-2 * gap))
    return cg(operator, wanted, rtol=0, atol=close, maxiter=_MOST_INNER_STEPS)[0]
