"""The front door of the feature selectors: one check of the input, then a ranking, of which k are kept."""

from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from binfeat_dask.compiled import kernel
from binfeat_dask.methods.adjustments import Cause, announce, at_most
from binfeat_dask.methods.numerics.level_codes import blank_unknown_codes
from binfeat_dask.methods.parameters import COUNT, SEQUENCE
from binfeat_dask.methods.validation import checked_levels, checked_training, several_classes, weighted_rows
from binfeat_dask.packed import PackedBits


class Training(NamedTuple):
    """Checked training rows. Rows of weight 0, and classes that have no others, are gone."""

    # C-ordered and not to be written to. It is int8 only if every cell is 0 or 1 and every column has two
    # levels; otherwise float64, with levels coded from 0 and NaN for whatever is missing.
    X: np.ndarray
    labels: np.ndarray  # from 0 to n_classes - 1
    weights: np.ndarray
    n_levels: np.ndarray  # 0 for a numeric column
    n_classes: int


class RankingSelector(SelectorMixin, BaseEstimator):
    """Ranks the columns and keeps the best `k`, in the table's order. A subclass writes `_rank`.

    Parameters
    ----------
    k : int, default=10
        More than there are columns keeps them all, with a note.
    n_levels : array-like of shape (n_features,) or None, default=None
        0 for a numeric column, else its number of levels m, coded from 0 to m - 1. Any other code is missing,
        as is NaN. None takes a column with at most two values as nominal and the rest as numeric.

    Attributes
    ----------
    order_ : ndarray of int
        Column indices, best first.
    scores_ : ndarray of shape (n_features,)
        Higher is better; NaN where there is none.
    classes_ : ndarray of shape (n_classes,)
    notes_ : list of str
    """

    parameter_rules: dict[str, list[Any]] = {"k": [COUNT], "n_levels": [SEQUENCE, None]}

    # Whether `_rank` itself refuses infinite numbers, which spares the table a pass.
    _sees_infinities = False

    def __init__(self, *, k: int = 10, n_levels: Any = None) -> None:
        self.k = k
        self.n_levels = n_levels

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        finite = False if self._sees_infinities else "allow-nan"
        X, y = checked_training(self, X, y, dtypes=(np.float64, np.int8, np.uint8, np.bool_), finite=finite)
        self.notes_: list[str] = []
        X, y, weights = weighted_rows(X, y, sample_weight)
        self.classes_ = several_classes(y)
        declared = None if self.n_levels is None else checked_levels(self.n_levels, X.shape[1])
        X, n_levels = _code_levels(X, declared)
        at_most(self, "k", X.shape[1], why=": all features are kept")
        labels = np.searchsorted(self.classes_, y)
        self.order_, self.scores_ = self._rank(Training(X, labels, weights, n_levels, len(self.classes_)))
        if X.shape[1] > 1 and not self.scores_.any():
            announce(
                self, Cause.NO_VARIATION, "every feature scores 0, so they are ranked in the table's order"
            )
        return self

    def _rank(self, training: Training) -> tuple[np.ndarray, np.ndarray]:
        """The values of `order_` and `scores_`."""
        raise NotImplementedError

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self)
        mask = np.zeros(self.n_features_in_, bool)
        mask[self.order_[: self.k]] = True
        return mask

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.target_tags.required = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def by_score(scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The columns by descending score, the lower of equals first, and the scores.

    Scores that differ only by the rounding of their sums count as equal.
    """
    order = np.argsort(-scores)
    steps = -np.diff(scores[order], prepend=scores[order[0]]) > 1e-12 * np.abs(scores).max(initial=1)
    return np.sort(np.cumsum(steps) * len(order) + order) % len(order), scores


def unit_scaled(X: np.ndarray, n_levels: np.ndarray) -> np.ndarray:
    """X with each numeric column scaled to [0, 1] by its range. A constant one becomes 0."""
    low, high = np.fmin.reduce(X), np.fmax.reduce(X)
    numeric = n_levels == 0
    return (X - np.where(numeric, low, 0)) / np.where(numeric & (low < high), high - low, 1)


def _code_levels(X: np.ndarray, n_levels: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    if isinstance(X, PackedBits):
        return X, np.full(X.shape[1], 2)
    if (n_levels is None or (n_levels == 2).all()) and X.min() >= 0 and X.max() <= 1:
        bits = X.astype(np.int8) if X.itemsize > 1 else X.view(np.int8)
        if X.itemsize == 1 or (bits == X).all():
            return bits, np.full(X.shape[1], 2)
    if n_levels is not None and not n_levels.any():
        return X.astype(np.float64, copy=False), n_levels
    X = X.astype(np.float64)
    if n_levels is None:
        low, high = np.fmin.reduce(X), np.fmax.reduce(X)
        two_valued = ~((low < X) & (high > X)).any(axis=0)
        # A constant column of ones keeps its code, as it does in a table of nothing but 0 and 1.
        upper = np.where(low < high, high, 1)
        _mark_upper(X, np.flatnonzero(two_valued), upper)
        return X, 2 * two_valued.astype(np.int64)
    blank_unknown_codes(X, n_levels)
    return X, n_levels


@kernel()
def _mark_upper(X: np.ndarray, columns: np.ndarray, upper: np.ndarray) -> None:
    for row in X:
        for column in columns:
            if not np.isnan(row[column]):
                row[column] = row[column] == upper[column]
