"""Weka's three supervised instance filters: samplers that only copy, drop or weight rows."""

from numbers import Integral, Real
from typing import Any

import numpy as np
from imblearn.base import BaseSampler
from imblearn.utils import check_target_type
from sklearn.utils import check_random_state
from sklearn.utils._param_validation import Interval, Options
from sklearn.utils.validation import validate_data

from binfeat_dask.methods._base import announce


class _RowSampler(BaseSampler):
    """Returns input rows as they are, missing values included. A subclass writes `_choose`."""

    _sampling_type = "bypass"
    sampling_strategy = "auto"

    def _check_X_y(self, X: Any, y: Any) -> tuple[Any, np.ndarray, bool]:
        y, one_hot = check_target_type(y, indicate_one_vs_all=True)
        X, y = validate_data(self, X, y, dtype=None, accept_sparse=["csr", "csc"], ensure_all_finite=False)
        return X, y, one_hot

    def _fit_resample(self, X: Any, y: np.ndarray) -> tuple[Any, np.ndarray]:
        self.notes_: list[str] = []
        classes, labels, sizes = np.unique(y, return_inverse=True, return_counts=True)
        self.sample_indices_, class_weights = self._choose(classes, labels, sizes)
        self.sample_weight_ = None if class_weights is None else class_weights[labels[self.sample_indices_]]
        return X[self.sample_indices_], y[self.sample_indices_]

    def _choose(
        self, classes: np.ndarray, labels: np.ndarray, sizes: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray | None]:
        """The rows to return, and the weight of a row of each class unless all are 1."""
        raise NotImplementedError

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        tags.sampler_tags.sample_indices = True
        return tags


class Resample(_RowSampler):
    """Weka's supervised Resample (Witten, Frank and Hall 2011): a draw whose class shares lean toward equal.

    Of n rows in K classes, a class of n_c gets ⌊size_percent/100 · ((1 − bias)·n_c + bias·n/K)⌋, but at least
    one. Rows keep their order.

    Parameters
    ----------
    bias : float, default=1.0
        1 makes the classes equal. Weka's default is 0, a bootstrap that balances nothing.
    size_percent : float, default=100
    replacement : bool, default=True
        Without it, a class gives at most the rows it has.
    random_state : int, RandomState or None, default=None

    Attributes
    ----------
    sample_indices_ : ndarray of int
        The input row of each output row.
    sample_weight_ : None
    notes_ : list of str

    Examples
    --------
    >>> X, y = np.arange(10)[:, None], [1] * 2 + [0] * 8
    >>> np.bincount(Resample(random_state=0).fit_resample(X, y)[1]).tolist()
    [5, 5]
    """

    _parameter_constraints = {
        "bias": [Interval(Real, 0, 1, closed="both")],
        "size_percent": [Interval(Real, 0, None, closed="neither")],
        "replacement": ["boolean"],
        "random_state": ["random_state"],
    }

    def __init__(
        self,
        *,
        bias: float = 1.0,
        size_percent: float = 100,
        replacement: bool = True,
        random_state: Any = None,
    ) -> None:
        self.bias = bias
        self.size_percent = size_percent
        self.replacement = replacement
        self.random_state = random_state

    def _choose(self, classes: np.ndarray, labels: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, None]:
        counts = _floor(self.size_percent / 100 * ((1 - self.bias) * sizes + self.bias * sizes.mean()))
        for label in classes[counts == 0]:
            announce(self, f"class {label}: one row kept, though its share rounds to 0")
        if not self.replacement:
            for short in np.flatnonzero(counts > sizes):
                announce(
                    self, f"class {classes[short]}: draw lowered from {counts[short]} to {sizes[short]} rows"
                )
            counts = np.minimum(counts, sizes)
        return _draw(labels, np.maximum(counts, 1), self.replacement, self.random_state), None


class SpreadSubsample(_RowSampler):
    """Weka's SpreadSubsample (Witten, Frank and Hall 2011): drops random rows of the larger classes.

    Parameters
    ----------
    spread : float, default=1.0
        No class keeps more than this many times the smallest's rows. Weka's default is 0, no limit.
    max_count : int, default=0
        No class keeps more rows than this; 0 is no limit.
    keep_class_weights : bool, default=False
        Weight the kept rows so that each class's total is unchanged.
    random_state : int, RandomState or None, default=None

    Attributes
    ----------
    sample_indices_ : ndarray of int
        The input row of each output row.
    sample_weight_ : ndarray or None
        One weight for each output row, if `keep_class_weights`.
    notes_ : list of str

    Examples
    --------
    >>> X, y = np.arange(10)[:, None], [1] * 2 + [0] * 8
    >>> np.bincount(SpreadSubsample(spread=1.5, random_state=0).fit_resample(X, y)[1]).tolist()
    [3, 2]
    """

    _parameter_constraints = {
        "spread": [Options(Real, {0}), Interval(Real, 1, None, closed="left")],
        "max_count": [Interval(Integral, 0, None, closed="left")],
        "keep_class_weights": ["boolean"],
        "random_state": ["random_state"],
    }

    def __init__(
        self,
        *,
        spread: float = 1.0,
        max_count: int = 0,
        keep_class_weights: bool = False,
        random_state: Any = None,
    ) -> None:
        self.spread = spread
        self.max_count = max_count
        self.keep_class_weights = keep_class_weights
        self.random_state = random_state

    def _choose(
        self, classes: np.ndarray, labels: np.ndarray, sizes: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray | None]:
        limit = min(self.spread * sizes.min() or np.inf, self.max_count or np.inf)
        counts = _floor(np.minimum(sizes, limit))
        return _draw(
            labels, counts, False, self.random_state
        ), sizes / counts if self.keep_class_weights else None


class ClassBalancer(_RowSampler):
    """Weka's ClassBalancer (Witten, Frank and Hall 2011): keeps every row, and gives each class equal weight.

    It has no effect unless `sample_weight_` is passed to the classifier, which a `Pipeline` does not do.

    Attributes
    ----------
    sample_indices_ : ndarray of int
        Every row, in order.
    sample_weight_ : ndarray
        They sum to the number of rows.
    notes_ : list of str

    Examples
    --------
    >>> balancer = ClassBalancer()
    >>> _ = balancer.fit_resample(np.arange(5)[:, None], [1, 0, 0, 0, 0])
    >>> balancer.sample_weight_.tolist()
    [2.5, 0.625, 0.625, 0.625, 0.625]
    """

    _parameter_constraints: dict[str, list[Any]] = {}

    def __init__(self) -> None:
        """imbalanced-learn's own constructor would add a `sampling_strategy` parameter."""

    def _choose(
        self, classes: np.ndarray, labels: np.ndarray, sizes: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        return np.arange(len(labels)), len(labels) / (len(sizes) * sizes)


def _floor(counts: np.ndarray) -> np.ndarray:
    # 29% of 100 rows is 28.999… in floating point.
    return np.floor(counts * (1 + 1e-12)).astype(np.int64)


def _draw(labels: np.ndarray, counts: np.ndarray, replacement: bool, random_state: Any) -> np.ndarray:
    random = check_random_state(random_state)
    drawn = [
        random.choice(np.flatnonzero(labels == label), count, replacement)
        for label, count in enumerate(counts)
    ]
    return np.sort(np.concatenate(drawn))
