"""scikit-learn's SVC, with a faster solver for its default kernel."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.svm import SVC
from sklearn.utils.class_weight import compute_class_weight

from binfeat_dask.methods.classifiers.svm.rbf_solver import apply_gaussian, solve
from binfeat_dask.methods.numerics.neighbors import distance_blocks, grid_below
from binfeat_dask.methods.numerics.projection import project
from binfeat_dask.methods.parameters import (
    CLASS_WEIGHTS,
    FLAG,
    FUNCTION,
    POSITIVE,
    SEED,
    check_parameters,
    integers,
    reals,
    words,
)
from binfeat_dask.methods.stages import Stage, UnsavableError
from binfeat_dask.methods.stages.scoring import Duels, Linear
from binfeat_dask.methods.validation import checked_rows, checked_training

_ROWS_AT_ONCE = 256


class SupportVectorClassifier(SVC):
    """The C-SVC (Cortes and Vapnik 1995), one class against one, with `SVC`'s parameters and attributes.

    With the RBF kernel on dense rows, the dual is solved here, to the same `tol`, keeping at most
    `cache_size` megabytes of the kernel matrix. Other kernels, sparse rows, weights of 0, `probability`,
    `max_iter` and `verbose` go to `SVC` itself, which alone uses `shrinking`.

    Examples
    --------
    >>> X, y = [[0], [1], [2], [7], [8], [9]], ["a", "a", "a", "b", "b", "b"]
    >>> SupportVectorClassifier().fit(X, y).predict([[1.5], [7.5]]).tolist()
    ['a', 'b']
    """

    # With two classes, a decision value other than 0 tells a caller what `predict` would say.
    predicts_by_sign = True
    parameter_rules = {
        "C": [reals("(0, inf]")],
        "kernel": [words("rbf", "linear", "poly", "sigmoid", "precomputed"), FUNCTION],
        "degree": [integers(0)],
        "gamma": [words("scale", "auto"), reals("[0, inf)")],
        "coef0": [reals("(-inf, inf)")],
        "class_weight": CLASS_WEIGHTS,
        "max_iter": [integers(-1)],
        "decision_function_shape": [words("ovr", "ovo")],
        "random_state": SEED,
        **dict.fromkeys(["tol", "cache_size"], (POSITIVE,)),
        **dict.fromkeys(["shrinking", "break_ties"], (FLAG,)),
    }
    _solved_here = False

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        check_parameters(self)
        self._solved_here = self._suits(X) and self._fit_pairs(*checked_training(self, X, y), sample_weight)
        if not self._solved_here:
            super().fit(X, y, sample_weight)
            if not callable(self.kernel):
                self.gamma_ = self._gamma_for(X if sparse.issparse(X) else np.asarray(X, np.float64))
        return self

    def _gamma_for(self, X: Any) -> float:
        if not isinstance(self.gamma, str):
            return float(self.gamma)
        if self.gamma == "auto":
            return 1 / X.shape[1]
        variance = X.multiply(X).mean() - X.mean() ** 2 if sparse.issparse(X) else X.var()
        return float(1 / (X.shape[1] * variance) if variance else 1)

    def _suits(self, X: Any) -> bool:
        is_refused = self.break_ties and self.decision_function_shape == "ovo"
        needs_libsvm = hasattr(self, "predict_proba") or self.max_iter != -1 or self.verbose
        return self.kernel == "rbf" and not (sparse.issparse(X) or needs_libsvm or is_refused)

    def _fit_pairs(self, X: np.ndarray, y: np.ndarray, sample_weight: Any) -> bool:
        self.classes_, labels = np.unique(y, return_inverse=True)
        self.class_weight_ = compute_class_weight(self.class_weight, classes=self.classes_, y=y)
        weights = np.ones(len(y)) if sample_weight is None else np.asarray(sample_weight, np.float64)
        if (n_classes := len(self.classes_)) < 2 or weights.shape != y.shape:
            return False
        costs, self.gamma_ = self.C * self.class_weight_[labels] * weights, self._gamma_for(X)
        if not (np.isfinite(numbers := np.append(costs, self.gamma_)).all() and numbers.min() > 0):
            return False
        members = [np.flatnonzero(labels == label) for label in range(n_classes)]
        # As in SVC, a row has one coefficient against each other class, in order.
        coefficients, solutions = np.zeros((n_classes - 1, len(X))), []
        for first, second in combinations(range(n_classes), 2):
            rows = np.append(members[first], members[second])
            signs = np.where(labels[rows] == first, 1.0, -1.0)
            solution = solve(X[rows], signs, costs[rows], self.gamma_, float(self.tol), self.cache_size)
            if solution is None:
                return False
            coefficients[np.where(signs > 0, second - 1, first), rows] = solution.multipliers
            solutions.append(solution)
        by_class = np.concatenate(members)
        self.support_ = by_class[coefficients[:, by_class].any(axis=0)].astype(np.int32)
        self.support_vectors_ = X[self.support_]
        # As in SVC, a pair's decision is positive for its first class, but for the second of only two.
        sign = -1 if n_classes == 2 else 1
        self.dual_coef_ = sign * coefficients.take(self.support_, axis=1)
        self.intercept_ = sign * np.array([solution.intercept for solution in solutions])
        self._support_sizes = np.bincount(labels[self.support_], minlength=n_classes).astype(np.int32)
        self.n_iter_ = np.array([solution.n_steps for solution in solutions], np.int32)
        self.fit_status_, self.shape_fit_ = 0, X.shape
        return len(self.support_) > 0

    @property
    def n_support_(self) -> np.ndarray:
        return self._support_sizes if self._solved_here else super().n_support_

    def decision_function(self, X: Any) -> np.ndarray:
        if not self._solved_here:
            return super().decision_function(X)
        decisions = self._pairs()(checked_rows(self, X))
        if len(self.classes_) == 2:
            return decisions.ravel()
        return decisions if self.decision_function_shape == "ovo" else self._duels()(decisions)

    def predict(self, X: Any) -> np.ndarray:
        if not self._solved_here:
            return super().predict(X)
        duels, decisions = self._duels(), self._pairs()(checked_rows(self, X))
        if len(self.classes_) == 2 or self.break_ties:
            return self.classes_[duels.calls(duels(decisions))]
        return self.classes_[duels.votes(decisions > 0).argmax(axis=1)]

    def _pairs(self) -> Stage:
        if self.kernel == "linear":
            return Linear.of(self.coef_, self.intercept_)
        learned = self.support_vectors_, self.n_support_, self.dual_coef_, self.intercept_
        return SupportVectors(*learned, self.kernel, self.gamma_, self.degree, self.coef0)

    def _duels(self) -> Duels:
        return Duels(len(self.classes_), self.break_ties)

    def stages(self) -> list[Stage]:
        if hasattr(self, "predict_proba") or self.kernel not in ("rbf", "linear", "poly", "sigmoid"):
            raise UnsavableError("it has libsvm's probabilities, or a kernel that is not built in")
        return [self._pairs(), self._duels()]


@dataclass(frozen=True, eq=False)
class SupportVectors(Stage):
    """A decision value for each pair of classes. The arrays are laid out as `SVC`'s."""

    vectors: np.ndarray
    class_sizes: np.ndarray
    coefficients: np.ndarray
    intercepts: np.ndarray
    kernel: str
    gamma: float
    degree: int
    coef0: float
    holds_rows = True

    def __call__(self, X: np.ndarray) -> np.ndarray:
        ends = np.cumsum(self.class_sizes)
        # Each class's share of its decision against each other class.
        shares = np.empty((len(X), len(ends), len(ends) - 1))
        for rows, block in self._likeness(X):
            for label, own in enumerate(map(slice, ends - self.class_sizes, ends)):
                # Not a matrix product, which rounds a row differently in different batches.
                shares[rows, label] = (block[:, None, own] * self.coefficients[:, own]).sum(axis=2)
        first, second = np.triu_indices(len(ends), 1)
        return shares[:, first, second - 1] + shares[:, second, first] + self.intercepts

    def _likeness(self, X: np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
        if self.kernel == "rbf":
            for rows, block in distance_blocks(self.vectors, X, grid_below(1 / (self.gamma or 1))):
                apply_gaussian(block, self.gamma)
                yield rows, block
            return
        vectors = self.vectors.T.copy()
        for first in range(0, len(X), _ROWS_AT_ONCE):
            rows = slice(first, first + _ROWS_AT_ONCE)
            products = self.gamma * project(X[rows], np.zeros(X.shape[1]), vectors) + self.coef0
            yield rows, products**self.degree if self.kernel == "poly" else np.tanh(products)
