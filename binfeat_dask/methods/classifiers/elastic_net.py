"""Penalised logistic regression, fitted from the strongest penalty down."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit, logit

from binfeat_dask.methods.classifiers.path import PathClassifier
from binfeat_dask.methods.numerics.bit_sums import row_sums
from binfeat_dask.methods.numerics.designs import DenseDesign, PackedDesign
from binfeat_dask.methods.numerics.projection import project
from binfeat_dask.methods.numerics.terms import Terms
from binfeat_dask.methods.parameters import FLAG, reals
from binfeat_dask.methods.stages import Stage
from binfeat_dask.methods.stages.columnwise import Curves
from binfeat_dask.methods.stages.scoring import Linear
from binfeat_dask.packed import PackedBits

_MOST_STEPS = 50
# A Newton step that gains less deviance than this is the last.
_TOLERANCE = 0.01


class WeightedTerms(NamedTuple):
    terms: Terms
    coefficients: np.ndarray
    intercept: float


class ElasticNetClassifier(PathClassifier):
    """Logistic regression under the elastic net's penalty (Friedman, Hastie and Tibshirani 2010).

    A number enters as its normal score. Each term is divided by the root of its standard deviation, which is
    halfway to standardising: a rare 0/1 column is then neither ignored nor trusted like a common one.

    Parameters
    ----------
    penalty : float, default=0.125
        As a share of the least penalty that leaves every coefficient at 0.
    l1_ratio : float, default=0.15
        1 is the lasso, which keeps few columns. Toward 0 it is ridge regression, which keeps all.
    smooth : bool, default=True
        Whether a number also has a linear spline, so that its effect can bend or turn.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    models_ : list of WeightedTerms
    notes_ : list of str

    Examples
    --------
    >>> X, y = [[0], [1], [2], [3], [4], [5]] * 3, ["ill", "ill", "well", "well", "ill", "ill"] * 3
    >>> ElasticNetClassifier().fit(X, y).predict([[0], [2.5], [5]]).tolist()
    ['ill', 'well', 'ill']
    """

    takes_packed = True
    parameter_rules = {"penalty": [reals("(0, 1]")], "l1_ratio": [reals("(0, 1]")], "smooth": [FLAG]}

    def __init__(self, *, penalty: float = 0.125, l1_ratio: float = 0.15, smooth: bool = True) -> None:
        self.penalty = penalty
        self.l1_ratio = l1_ratio
        self.smooth = smooth

    def _fit_path(
        self, path: Any, X: np.ndarray, y: np.ndarray, weights: np.ndarray
    ) -> Iterator[WeightedTerms]:
        terms = Terms.learn(X, weights, scores=True, ramps=self.smooth)
        shares = weights / weights.sum()
        design = (
            PackedDesign(X, shares)
            if isinstance(X, PackedBits)
            else DenseDesign(X, terms, shares, self.l1_ratio)
        )
        mean, scale = design.mean, design.scale
        strongest = np.abs(design.gradient(weights * (y - shares @ y))).max(initial=0)
        # Each solution starts from the last rung of one fixed ladder, whatever other penalties are wanted.
        rungs = [(np.zeros(len(scale)), float(logit(shares @ y)), True)]
        for member in path:
            depth = int(-np.log2(member.penalty))
            while len(rungs) <= depth:
                rungs.append(self._solve(design, y, weights, strongest / 2 ** len(rungs), *rungs[-1][:2]))
            found = rungs[depth]
            if member.penalty < 2.0**-depth:
                found = self._solve(design, y, weights, strongest * member.penalty, *found[:2])
            coefficients, intercept, has_converged = found
            if not has_converged:
                member._note_no_convergence(_MOST_STEPS)
            kept, unscaled = np.flatnonzero(coefficients), coefficients / scale
            yield WeightedTerms(terms.take(kept), unscaled[kept], intercept - mean @ unscaled)

    def _solve(
        self,
        design: DenseDesign | PackedDesign,
        y: np.ndarray,
        weights: np.ndarray,
        l1: float,
        start: np.ndarray,
        intercept: float,
    ) -> tuple[np.ndarray, float, bool]:
        """Newton's steps, each a least-squares elastic net on the columns that are in or could enter."""
        l2 = l1 * (1 / self.l1_ratio - 1)

        def loss(coefficients: np.ndarray, odds: np.ndarray) -> float:
            penalty = l1 * np.abs(coefficients).sum() + l2 * coefficients @ coefficients / 2
            return weights @ np.logaddexp(0, (1 - 2 * y) * odds) + penalty

        coefficients, odds = start, design.odds(start) + intercept
        for _ in range(_MOST_STEPS):
            risks = expit(odds)
            errors, curvature = weights * (y - risks), weights * (risks * (1 - risks)).clip(1e-4)
            (active,) = np.nonzero((coefficients != 0) | (np.abs(design.gradient(errors)) > l1))
            step, before = np.zeros(len(start)), loss(coefficients, odds)
            step[active], shift, change = design.step(
                active, coefficients[active], odds, errors, curvature, l1, l2
            )
            # A full step overshoots where a column is nearly that of a rare class.
            while loss(coefficients + step, odds + change) > before:
                step, shift, change = step / 2, shift / 2, change / 2
            coefficients, intercept, odds = coefficients + step, intercept + shift, odds + change
            if curvature @ change**2 < _TOLERANCE:
                return coefficients, intercept, True
        return coefficients, intercept, False

    def _log_odds(self, model: WeightedTerms, X: np.ndarray) -> np.ndarray:
        terms, coefficients, intercept = model
        if isinstance(X := terms(X), PackedBits):
            return row_sums(X.ones, coefficients, len(X)) + intercept
        return (
            project(X.astype(float, copy=False), 0 * coefficients, coefficients[:, None].copy())[:, 0]
            + intercept
        )

    def _stages(self, model: WeightedTerms) -> list[Stage]:
        return [Curves.of(*model.terms), Linear.of(model.coefficients, model.intercept)]
