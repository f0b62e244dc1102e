"""scikit-learn's checks of input, passed over for plain arrays: they cost more than a small fit does."""

from typing import Any

import numpy as np
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data


def checked_training(
    estimator: Any, X: Any, y: Any, *, dtypes: tuple[Any, ...] = (np.float64,), finite: bool | str = True
) -> tuple[np.ndarray, np.ndarray]:
    """Check the parameters, and give C-ordered rows, in the first of `dtypes` if in none, and labels."""
    estimator._validate_params()
    if is_plain_training(estimator, X, y, finite):
        estimator.n_features_in_ = X.shape[1]
        return np.ascontiguousarray(X, X.dtype if X.dtype in dtypes else dtypes[0]), np.ascontiguousarray(y)
    X, y = validate_data(estimator, X, y, dtype=list(dtypes), order="C", ensure_all_finite=finite)
    check_classification_targets(y)
    return X, y


def checked_rows(estimator: Any, X: Any, *, finite: bool | str = True) -> np.ndarray:
    """New rows for a fitted estimator, as C-ordered float64."""
    check_is_fitted(estimator)
    if _is_plain(estimator, X, finite) and X.shape[1] == estimator.n_features_in_:
        return np.ascontiguousarray(X, np.float64)
    return validate_data(estimator, X, dtype=np.float64, order="C", ensure_all_finite=finite, reset=False)


def is_plain_training(estimator: Any, X: Any, y: Any, finite: bool | str = True) -> bool:
    has_codes = type(y) is np.ndarray and y.dtype.kind in "iub"
    return has_codes and _is_plain(estimator, X, finite) and y.shape == X.shape[:1]


def _is_plain(estimator: Any, X: Any, finite: bool | str) -> bool:
    if type(X) is not np.ndarray or X.ndim != 2 or not X.size or hasattr(estimator, "feature_names_in_"):
        return False
    return X.dtype.kind in "iub" or (X.dtype == np.float64 and (not finite or bool(np.isfinite(X).all())))
