"""Recursive feature elimination with a linear SVM."""

from typing import Any

import numpy as np

from binfeat_dask.methods.adjustments import Cause, announce
from binfeat_dask.methods.parameters import COUNT, reals
from binfeat_dask.methods.selectors.contingency import filled
from binfeat_dask.methods.selectors.ranking_selector import RankingSelector, Training, unit_scaled
from binfeat_dask.methods.selectors.svm_rfe.tall import TallSVM
from binfeat_dask.methods.selectors.svm_rfe.wide import WideSVM

_COLLAPSED_NORM = 1e-3
_ACCEPTED_GAP = 1e-6
# Weights closer than the solvers' precision count as equal.
_WEIGHT_DECIMALS = 7
_MOST_ROWS_FOR_GRAM = 6000
_MOST_ROWS_PER_COLUMN_FOR_GRAM = 3


class SVMRFESelector(RankingSelector):
    """SVM-RFE (Guyon et al. 2002), as in Weka: fit a linear SVM, drop the feature of least weight, repeat.

    The SVM has hinge loss, C = 1 times each row's weight, and an unpenalised intercept. Numbers are scaled to
    [0, 1], and missing values filled with the mean or the mode. A category is one-hot encoded, and judged by
    the sum of its squared weights. With several classes, each is ranked against the rest and they take turns.

    On imbalanced data the weights fall to 0 once the SVM predicts only the majority. The features left are
    then ordered by the fit before; if there was none, the classes are balanced. Both leave a note.

    Parameters
    ----------
    k : int, default=10
    n_levels : array-like of shape (n_features,) or None, default=None
        Both as in `RankingSelector`.
    step : int or float, default=1
        How many features each fit drops, or what share of those left. More is faster on wide data.

    Attributes
    ----------
    order_ : ndarray of shape (n_features,)
    scores_ : ndarray of shape (n_features,)
        From 1, for the first feature dropped, to `n_features`.
    notes_ : list of str

    Examples
    --------
    >>> SVMRFESelector(k=1).fit([[0, 0], [0, 1], [1, 0], [1, 1]], [0, 0, 1, 1]).scores_.tolist()
    [2.0, 1.0]
    """

    parameter_rules = {**RankingSelector.parameter_rules, "step": [COUNT, reals("(0, 1)")]}

    def __init__(self, *, k: int = 10, n_levels: Any = None, step: float = 1) -> None:
        super().__init__(k=k, n_levels=n_levels)
        self.step = step

    def _rank(self, training: Training) -> tuple[np.ndarray, np.ndarray]:
        training = _merge_equal_rows(training)
        columns, features = _encode(training)
        rankings = []
        for label in range(training.n_classes if training.n_classes > 2 else 1):
            named = self.classes_[label] if training.n_classes > 2 else None
            signs = np.where(training.labels == label, 1.0, -1.0)
            rankings.append(self._eliminate(columns, features, signs, training.weights, named))
        in_turns = np.column_stack(rankings).ravel()
        order = in_turns[np.sort(np.unique(in_turns, return_index=True)[1])]
        return order, len(order) - np.argsort(order).astype(np.float64)

    def _eliminate(
        self, columns: np.ndarray, features: np.ndarray, signs: np.ndarray, costs: np.ndarray, label: Any
    ) -> np.ndarray:
        """The features, best first."""
        svm = ShrinkingSVM(columns, features, signs, costs)
        sizes = svm.feature_weights()
        if np.linalg.norm(sizes) < _COLLAPSED_NORM:
            text = "the first SVM's weights were all 0, so the classes were balanced"
            announce(self, Cause.ZERO_COEFFICIENTS, text, label)
            sides = (signs > 0).astype(np.int64)
            svm = ShrinkingSVM(
                columns, features, signs, costs * (costs.sum() / 2 / np.bincount(sides, costs))[sides]
            )
            sizes = svm.feature_weights()
        left, worst_first = np.arange(len(sizes)), []
        while True:
            count = int(self.step) if self.step >= 1 else max(1, int(self.step * len(left)))
            if count >= len(left) - 1:
                break
            dropped = _least(sizes, count)
            svm.drop(left[dropped])
            worst_first.append(left[dropped])
            left, sizes = np.delete(left, dropped), np.delete(sizes, dropped)
            refitted = svm.feature_weights()[left]
            if np.linalg.norm(refitted) < _COLLAPSED_NORM:
                text = "the SVM's weights fell to 0, so the fit before orders the best {n}"
                announce(self, Cause.ZERO_COEFFICIENTS, text, label, n=len(left))
                break
            sizes = refitted
        if isinstance(svm.solver, TallSVM) and svm.solver.widest_gap > _ACCEPTED_GAP:
            text = "an SVM did not converge; it stopped {gap:.1g} from its optimum"
            announce(self, Cause.NOT_CONVERGED, text, label, gap=svm.solver.widest_gap)
        return np.concatenate([*worst_first, left[_least(sizes, len(left))]])[::-1]


class ShrinkingSVM:
    """An SVM that loses features, in the hands of whichever solver suits the shape that is left."""

    def __init__(
        self, columns: np.ndarray, features: np.ndarray, signs: np.ndarray, costs: np.ndarray
    ) -> None:
        self.columns, self.features, self.signs, self.costs = columns, features, signs, costs
        self.left = np.arange(len(columns))
        self.solver: WideSVM | TallSVM = (WideSVM if self._is_wide() else TallSVM)(columns, signs, costs)

    def _is_wide(self) -> bool:
        return len(self.signs) <= min(_MOST_ROWS_FOR_GRAM, _MOST_ROWS_PER_COLUMN_FOR_GRAM * len(self.left))

    def drop(self, features: np.ndarray) -> None:
        dropped = np.flatnonzero(np.isin(self.features[self.left], features))
        self.solver.drop(dropped)
        self.left = np.delete(self.left, dropped)

    def feature_weights(self) -> np.ndarray:
        """The length of each feature's part of the weight vector; 0 once it is dropped."""
        weights = self.solver.weights() if isinstance(self.solver, TallSVM) or self._is_wide() else None
        if weights is None:
            self.solver = TallSVM(self.columns[self.left], self.signs, self.costs)
            weights = self.solver.weights()
        return np.sqrt(np.bincount(self.features[self.left], weights**2, self.features[-1] + 1))


def _least(sizes: np.ndarray, count: int) -> np.ndarray:
    rounded = sizes.round(_WEIGHT_DECIMALS)
    return rounded.argmin(axis=0, keepdims=True) if count == 1 else np.argsort(rounded, kind="stable")[:count]


def _merge_equal_rows(training: Training) -> Training:
    """Distinct rows in an order of their own, so that even the solver's rounding ignores the order given."""
    X, labels, weights, _, n_classes = training
    patterns = np.unique(X.view(f"V{X.shape[1] * X.itemsize}").ravel(), return_inverse=True)[1]
    _, kept, merged = np.unique(patterns * n_classes + labels, return_index=True, return_inverse=True)
    lightest_first = np.argsort(weights)
    totals = np.bincount(merged[lightest_first], weights[lightest_first])
    return training._replace(X=X[kept], labels=labels[kept], weights=totals)


def _encode(training: Training) -> tuple[np.ndarray, np.ndarray]:
    """The SVM's columns, each as a row of the result, and the feature that each comes from."""
    n_levels = training.n_levels
    if training.X.dtype == np.int8:
        return np.ascontiguousarray(training.X.T), np.arange(len(n_levels))
    blocks = [
        (cells == np.unique(cells)[:, None] if levels > 2 else cells[None])
        for cells, levels in zip(unit_scaled(filled(training), n_levels).T, n_levels, strict=True)
    ]
    features = np.repeat(np.arange(len(blocks)), [len(block) for block in blocks])
    return np.ascontiguousarray(np.vstack(blocks), np.float64), features
