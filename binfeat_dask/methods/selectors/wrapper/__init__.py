"""The wrapper around C4.5 as a scikit-learn feature selector."""

from typing import Any, Self

import numpy as np
from sklearn.utils import check_random_state

from binfeat_dask.methods.adjustments import at_most
from binfeat_dask.methods.classifiers.c45 import C45Classifier, rules_of
from binfeat_dask.methods.parameters import SEED, integers, words
from binfeat_dask.methods.selectors.ranking_selector import RankingSelector, Training
from binfeat_dask.methods.selectors.wrapper.forward_search import select_forward
from binfeat_dask.methods.validation import row_weights


class WrapperSelector(RankingSelector):
    """Kohavi and John's wrapper (1997): add, `k` times, the column with which C4.5 cross-validates best.

    This is Weka's `WrapperSubsetEval` around J48 under `GreedyStepwise` in ranking mode, with one repetition
    of the cross-validation. The lowest of equally good columns enters, even if the merit falls. Nothing is
    approximated, and the order for a smaller `k` is the start of that for a larger one.

    Parameters
    ----------
    k : int, default=10
        More than there are columns keeps them all, with a note.
    metric : {"accuracy", "balanced_accuracy"}, default="accuracy"
        Taken over the pooled predictions of all the folds. Accuracy is often flat when a class is rare.
    inner_folds : int, default=5
        Stratified, and the same for every subset. As many as there are rows means leave-one-out; more than
        there are rows or groups is lowered, with a note. Each fold holds a copy of the table.
    n_levels : array-like of shape (n_features,) or None, default=None
        As for `RankingSelector`.
    random_state : int, RandomState or None, default=None
        Draws the folds.

    Attributes
    ----------
    order_ : ndarray of shape (k,)
        Column indices, in order of entry.
    scores_ : ndarray of shape (n_features,)
        The merit just after each column entered, so it need not fall along `order_`. NaN for the rest.
    fold_of_row_ : ndarray of int
        The inner fold of each row of non-zero weight.
    notes_ : list of str

    Examples
    --------
    >>> X = np.random.default_rng(0).integers(2, size=(200, 6))
    >>> y = X[:, 4] & X[:, 1]
    >>> wrapper = WrapperSelector(k=2, metric="balanced_accuracy", random_state=0).fit(X, y)
    >>> wrapper.get_support(indices=True).tolist()
    [1, 4]
    """

    parameter_rules = {
        **RankingSelector.parameter_rules,
        "metric": [words("accuracy", "balanced_accuracy")],
        "inner_folds": [integers(2)],
        "random_state": SEED,
    }

    def __init__(
        self,
        *,
        k: int = 10,
        metric: str = "accuracy",
        inner_folds: int = 5,
        n_levels: Any = None,
        random_state: Any = None,
    ) -> None:
        super().__init__(k=k, n_levels=n_levels)
        self.metric = metric
        self.inner_folds = inner_folds
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Weights reach both the trees and the merit. Rows of one group share an inner fold.

        After resampling, give each row's source as its group, or copies will be tested on each other.
        """
        self._given = (sample_weight, groups)
        try:
            return super().fit(X, y, sample_weight)
        finally:
            del self._given

    def _rank(self, training: Training) -> tuple[np.ndarray, np.ndarray]:
        labels, weights, n_columns = training.labels, training.weights, training.X.shape[1]
        self.fold_of_row_ = self._draw_folds(labels, _number_groups(len(labels), *self._given))
        if self.metric == "accuracy":
            credits = weights / weights.sum()
        else:
            credits = weights / np.bincount(labels, weights)[labels] / training.n_classes
        k, rules = min(self.k, n_columns), rules_of(C45Classifier())
        order, merits = select_forward(training, credits, self.fold_of_row_, k, rules)
        scores = np.full(n_columns, np.nan)
        scores[order] = merits
        return order, scores

    def _draw_folds(self, labels: np.ndarray, groups: np.ndarray) -> np.ndarray:
        """Each group, the largest first, joins the fold that has least of its classes, then fewest rows."""
        counts = np.zeros((groups.max() + 1, labels.max() + 1), np.int64)
        np.add.at(counts, (groups, labels), 1)
        if len(counts) < 2:
            raise ValueError("All rows are in one group; the wrapper's inner folds need at least two.")
        unit = "rows" if len(counts) == len(labels) else "groups"
        n_folds = at_most(self, "inner_folds", len(counts), why=f", the number of {unit}")
        shuffled = check_random_state(self.random_state).permutation(len(counts))
        taken, fold_of_group = np.zeros((n_folds, counts.shape[1]), np.int64), np.empty(len(counts), np.int64)
        for group in shuffled[np.argsort(-counts[shuffled].sum(axis=1), kind="stable")]:
            fold = fold_of_group[group] = np.lexsort((taken.sum(axis=1), taken @ counts[group]))[0]
            taken[fold] += counts[group]
        return fold_of_group[groups]


def _number_groups(n_kept: int, sample_weight: Any, groups: Any) -> np.ndarray:
    """The group, from 0, of each of the `n_kept` rows of non-zero weight."""
    if groups is None:
        return np.arange(n_kept)
    groups, n_rows = np.asarray(groups), n_kept if sample_weight is None else len(sample_weight)
    if groups.shape != (n_rows,):
        raise ValueError(f"groups has shape {groups.shape}; expected ({n_rows},).")
    return np.unique(groups[row_weights(sample_weight, n_rows) > 0], return_inverse=True)[1]
