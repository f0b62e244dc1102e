"""The checks of input that all our estimators share."""

from typing import Any

import numpy as np
from sklearn.utils import check_array, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from binfeat_dask.methods.parameters import check_parameters
from binfeat_dask.packed import PackedBits


def takes_packed(estimator: Any) -> bool:
    """Any other estimator gets a packed table unpacked."""
    return getattr(estimator, "takes_packed", False)


def checked_training(
    estimator: Any, X: Any, y: Any, *, dtypes: tuple[Any, ...] = (np.float64,), finite: bool | str = True
) -> tuple[np.ndarray, np.ndarray]:
    """Check the parameters, and give C-ordered rows, in the first of `dtypes` if in none, and labels."""
    check_parameters(estimator)
    is_packed = isinstance(X, PackedBits) and takes_packed(estimator)
    X, y = validate_data(
        estimator, X, y, skip_check_array=is_packed, dtype=list(dtypes), order="C", ensure_all_finite=finite
    )
    check_classification_targets(y)
    return X, y


def checked_rows(estimator: Any, X: Any, *, finite: bool | str = True) -> np.ndarray:
    """New rows for a fitted estimator, as C-ordered float64."""
    check_is_fitted(estimator)
    if isinstance(X, PackedBits) and takes_packed(estimator):
        return validate_data(estimator, X, skip_check_array=True, reset=False)
    return validate_data(estimator, X, dtype=np.float64, order="C", ensure_all_finite=finite, reset=False)


def draw_seed(random_state: Any) -> int:
    """One integer seed from anything that scikit-learn accepts as a `random_state`."""
    return int(check_random_state(random_state).randint(np.iinfo(np.int32).max))


def row_weights(sample_weight: Any, n_rows: int) -> np.ndarray:
    """One checked float64 weight a row; ones if none were given."""
    if sample_weight is None:
        return np.ones(n_rows)
    weights = check_array(
        sample_weight,
        ensure_2d=False,
        dtype=np.float64,
        order="C",
        copy=True,
        ensure_non_negative=True,
        input_name="sample_weight",
    )
    if weights.shape != (n_rows,):
        raise ValueError(f"sample_weight has shape {weights.shape}; expected ({n_rows},).")
    if not weights.any():
        raise ValueError("Sample weights must contain at least one non-zero number.")
    return weights


def weighted_rows(
    X: np.ndarray, y: np.ndarray, sample_weight: Any
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The rows that have any weight, with their labels and their checked weights."""
    weights = row_weights(sample_weight, len(X))
    return (X, y, weights) if weights.all() else (X[weights > 0], y[weights > 0], weights[weights > 0])


def several_classes(y: np.ndarray) -> np.ndarray:
    if len(classes := np.unique(y)) < 2:
        raise ValueError("Nothing can be learned from one class; y needs at least two.")
    return classes


def checked_levels(n_levels: Any, n_columns: int) -> np.ndarray:
    """The parameter `n_levels` as one int64 a column."""
    levels = np.asarray(n_levels)
    if levels.shape != (n_columns,) or levels.dtype.kind not in "iu" or (levels < 0).any():
        raise ValueError(
            f"n_levels must hold one integer for each of the {n_columns} columns: "
            "0 for a numeric column, else its number of levels."
        )
    return levels.astype(np.int64)
