"""scikit-learn's SVC, with a faster solver for its default kernel."""

from itertools import combinations
from typing import Any

import numpy as np
from sklearn.svm import SVC

from binfeat_dask.methods._neighbors import distance_blocks, grid_below
from binfeat_dask.methods._svm_rbf import apply_gaussian, solve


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

    def _dense_fit(self, X: Any, y: np.ndarray, sample_weight: np.ndarray, *rest: Any, **named: Any) -> None:
        labels = y.astype(np.int64)
        costs = self.C * self.class_weight_[labels] * (sample_weight if len(sample_weight) else 1.0)
        self._solved_here = self._suits(costs) and self._fit_pairs(X, labels, costs)
        if not self._solved_here:
            super()._dense_fit(X, y, sample_weight, *rest, **named)

    def _suits(self, costs: np.ndarray) -> bool:
        is_plain = self.probability in (False, "deprecated") and self.max_iter == -1 and not self.verbose
        numbers = np.append(costs, self._gamma)
        return is_plain and self.kernel == "rbf" and bool(np.isfinite(numbers).all() and numbers.min() > 0)

    def _fit_pairs(self, X: np.ndarray, labels: np.ndarray, costs: np.ndarray) -> bool:
        n_classes = len(self.classes_)
        members = [np.flatnonzero(labels == label) for label in range(n_classes)]
        # As in SVC, a row has one coefficient against each other class, in order.
        coefficients, solutions = np.zeros((n_classes - 1, len(X))), []
        for first, second in combinations(range(n_classes), 2):
            rows = np.append(members[first], members[second])
            signs = np.where(labels[rows] == first, 1.0, -1.0)
            solution = solve(
                X[rows], signs, costs[rows], float(self._gamma), float(self.tol), self.cache_size
            )
            if solution is None:
                return False
            coefficients[np.where(signs > 0, second - 1, first), rows] = solution.multipliers
            solutions.append(solution)
        by_class = np.concatenate(members)
        self.support_ = by_class[coefficients[:, by_class].any(axis=0)].astype(np.int32)
        self.support_vectors_ = X[self.support_]
        self.dual_coef_ = coefficients.take(self.support_, axis=1)
        self.intercept_ = np.array([solution.intercept for solution in solutions])
        self._n_support = np.bincount(labels[self.support_], minlength=n_classes).astype(np.int32)
        self._num_iter = np.array([solution.n_steps for solution in solutions], np.int32)
        self._probA = self._probB = np.empty(0)
        self.fit_status_ = 0
        return True

    def _dense_decision_function(self, X: np.ndarray) -> np.ndarray:
        """A column for each pair of classes, positive for the first."""
        if not self._solved_here or not len(self.support_):
            return super()._dense_decision_function(X)
        ends = np.cumsum(self._n_support)
        # Each class's share of its decision against each other class.
        shares = np.empty((len(X), len(ends), len(ends) - 1))
        for rows, block in distance_blocks(self.support_vectors_, X, grid_below(1 / self._gamma)):
            apply_gaussian(block, float(self._gamma))
            for label, own in enumerate(map(slice, ends - self._n_support, ends)):
                # Not a matrix product, which rounds a row differently in different batches.
                shares[rows, label] = (block[:, None, own] * self._dual_coef_[:, own]).sum(axis=2)
        first, second = np.triu_indices(len(ends), 1)
        return shares[:, first, second - 1] + shares[:, second, first] + self._intercept_

    def _dense_predict(self, X: np.ndarray) -> np.ndarray:
        if not self._solved_here:
            return super()._dense_predict(X)
        n_classes = len(self.classes_)
        winners = np.where(self._dense_decision_function(X) > 0, *np.triu_indices(n_classes, 1))
        return np.argmax([(winners == label).sum(axis=1) for label in range(n_classes)], axis=0)
