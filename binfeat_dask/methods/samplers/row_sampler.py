"""What the samplers that only copy, drop or weight rows share."""

from typing import Any

import numpy as np
from imblearn.base import BaseSampler
from imblearn.utils import check_target_type
from sklearn.utils import check_random_state
from sklearn.utils.validation import validate_data

from binfeat_dask.methods.parameters import check_parameters


class RowSampler(BaseSampler):
    """Returns input rows as they are, missing values included. A subclass writes `_choose`."""

    _sampling_type = "bypass"
    sampling_strategy = "auto"
    # imbalanced-learn asks this of every sampler. Ours are in `parameter_rules`.
    _parameter_constraints: dict[str, Any] = {}

    def _check_X_y(self, X: Any, y: Any) -> tuple[Any, np.ndarray, bool]:
        y, one_hot = check_target_type(y, indicate_one_vs_all=True)
        X, y = validate_data(self, X, y, dtype=None, accept_sparse=["csr", "csc"], ensure_all_finite=False)
        return X, y, one_hot

    def _fit_resample(self, X: Any, y: np.ndarray) -> tuple[Any, np.ndarray]:
        check_parameters(self)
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


def whole_rows(counts: np.ndarray) -> np.ndarray:
    # 29% of 100 rows is 28.999… in floating point.
    return np.floor(counts * (1 + 1e-12)).astype(np.int64)


def draw_rows(labels: np.ndarray, counts: np.ndarray, replacement: bool, random_state: Any) -> np.ndarray:
    random = check_random_state(random_state)
    drawn = [
        random.choice(np.flatnonzero(labels == label), count, replacement)
        for label, count in enumerate(counts)
    ]
    return np.sort(np.concatenate(drawn))
