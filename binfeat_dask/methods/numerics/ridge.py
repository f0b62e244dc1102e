"""Logistic regression on a few columns under a ridge penalty, and which further column would help it most."""

from typing import NamedTuple, Self

import numpy as np
from scipy.special import expit

_MOST_STEPS, _TOLERANCE, _LONGEST_STEP = 60, 1e-7, 4


class RidgeFit(NamedTuple):
    # A column of ones, then the others.
    design: np.ndarray
    coefficients: np.ndarray
    # With the penalty.
    deviance: float
    # For each row, the first and second derivative of its log-likelihood.
    errors: np.ndarray
    curvature: np.ndarray
    information: np.ndarray
    penalty: float
    has_converged: bool

    @classmethod
    def of(cls, X: np.ndarray, y: np.ndarray, weights: np.ndarray, penalty: float, start: object = 0) -> Self:
        """By Newton's method. `y` may hold probabilities. `start` has the first coefficients, if any."""
        design, first = np.column_stack([np.ones(len(X)), X]), np.atleast_1d(np.asarray(start, float))
        ridge = np.append(0, np.full(X.shape[1], penalty))

        def deviance(coefficients: np.ndarray) -> float:
            odds = design @ coefficients
            return 2 * weights @ (np.logaddexp(0, odds) - y * odds) + ridge @ coefficients**2

        found = np.append(first, np.zeros(len(ridge) - len(first)))
        least, length = deviance(found), np.inf
        for _ in range(_MOST_STEPS):
            risks = expit(design @ found)
            errors, curvature = weights * (y - risks), weights * risks * (1 - risks)
            information = (design.T * curvature) @ design + np.diag(ridge + 1e-12)
            step = np.linalg.solve(information, errors @ design - ridge * found)
            if (length := np.abs(step).max()) < _TOLERANCE:
                break
            step *= min(1, _LONGEST_STEP / length)
            while (reached := deviance(found + step)) > least * (1 + 1e-12):
                step /= 2
            found, least = found + step, reached
        return cls(design, found, least, errors, curvature, information, penalty, length < _TOLERANCE)

    def gains(self, X: np.ndarray, squares: np.ndarray) -> np.ndarray:
        """About how much deviance each column of X would remove if it joined: Rao's score statistic."""
        sums = np.vstack([self.errors, self.design.T * self.curvature]).astype(X.dtype) @ X
        spread = sums[1] if squares is X else self.curvature.astype(X.dtype) @ squares
        explained = (np.linalg.inv(self.information) @ sums[1:] * sums[1:]).sum(axis=0)
        return sums[0] ** 2 / ((spread - explained).clip(0) + self.penalty)
