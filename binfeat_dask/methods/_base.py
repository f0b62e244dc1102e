"""What all our estimators share: notes on what they adjusted, checks of input, and compiled kernels."""

import warnings
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.extending import register_jitable
from sklearn.utils import check_array, check_random_state

from binfeat_dask.methods.adjustments import AdjustedWarning, Kind

Function = TypeVar("Function", bound=Callable[..., Any])


def announce(estimator: Any, note: str) -> None:
    """Keep a note in `estimator.notes_`, which `fit` has emptied, and warn with it."""
    estimator.notes_.append(note)
    warnings.warn(AdjustedWarning(note, Kind.SETTING_CHANGED, {}), stacklevel=3)


def kernel(**options: Any) -> Callable[[Function], Function]:
    """Compile with numba, once per machine, and leave the interpreter free for Dask's heartbeat."""
    return cast(Any, numba.njit(cache=True, nogil=True, error_model="numpy", **options))


def inner_kernel(function: Function) -> Function:
    """A part of other kernels. It may not allocate, and so need not count references to its arrays."""
    return cast(Any, register_jitable(_nrt=False, forceinline=True, error_model="numpy")(function))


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


def checked_levels(n_levels: Any, n_columns: int) -> np.ndarray:
    """The parameter `n_levels` as one int64 a column."""
    levels = np.asarray(n_levels)
    if levels.shape != (n_columns,) or levels.dtype.kind not in "iu" or (levels < 0).any():
        raise ValueError(
            f"n_levels must hold one integer for each of the {n_columns} columns: "
            "0 for a numeric column, else its number of levels."
        )
    return levels.astype(np.int64)
