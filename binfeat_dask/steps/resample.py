"""The step that changes a fold's training rows. Its result holds only what differs from the fold."""

from collections import defaultdict
from typing import Any

import numpy as np

from binfeat_dask.methods.adjustments import Cause
from binfeat_dask.steps.outcome import adjusting
from binfeat_dask.steps.step import Step
from binfeat_dask.steps.values import Adjustment, Fold, Resampling


def resample(step: Step, seed: int, fold: Fold) -> Resampling:
    X = fold.X_train if step.method.takes_codes else fold.columns.encode(fold.X_train)
    y = fold.y_train
    with adjusting(step, fold.classes) as adjustments:
        sampler = step.build(fold.classes, random_state=seed)
        # Other cells share these rows, and a plug-in may write to what it is given.
        made_X, made_y = sampler.fit_resample(X.copy() if step.method.plug_in else X, y.copy())
    made_X, made_y = np.asarray(made_X, dtype=X.dtype), np.asarray(made_y, dtype=y.dtype)
    rows = _sources(sampler, X, y, made_X, made_y)
    is_new = rows < 0
    n_distinct_kept = len(np.unique(rows[~is_new]))
    rows[is_new] = len(X) + np.arange(is_new.sum())
    new_X = made_X[is_new]
    novel = set(_row_keys(new_X)).difference(_row_keys(X)) if len(new_X) else ()
    name, weights = step.method.name, getattr(sampler, "sample_weight_", None)
    for code in np.setdiff1d(y, made_y):
        text = "all its rows were removed, so it is never predicted"
        adjustments.append(Adjustment(Cause.CLASS_REMOVED, name, text, label=fold.classes[code]))
    same_rows = len(rows) == n_distinct_kept == len(X)
    if same_rows and (weights is None or np.allclose(weights, 1)) and not fold.rebalanced:
        adjustments.append(
            Adjustment(Cause.ROWS_UNCHANGED, name, "it left the rows and their weights unchanged")
        )
    return Resampling(
        rows,
        new_X,
        made_y[is_new],
        weights,
        encoded=len(new_X) > 0 and not step.method.takes_codes,
        n_synthetic=len(rows) - n_distinct_kept,
        n_novel=len(novel),
        adjustments=tuple(adjustments),
    )


def _row_keys(X: np.ndarray) -> list[bytes]:
    # Adding 0 turns -0.0, which has other bytes, into 0.0.
    return [(row + 0).tobytes() for row in X]


def _sources(
    sampler: Any, X: np.ndarray, y: np.ndarray, made_X: np.ndarray, made_y: np.ndarray
) -> np.ndarray:
    """The training row that each of the sampler's rows is, or -1 for one that it made."""
    told = getattr(sampler, "sample_indices_", None)
    if told is not None and np.array_equal(X[told], made_X) and np.array_equal(y[told], made_y):
        return np.array(told)
    rows = np.full(len(made_X), -1)
    if np.array_equal(made_X[: len(X)], X) and np.array_equal(made_y[: len(y)], y):
        rows[: len(X)] = np.arange(len(X))
        return rows
    unused = defaultdict(list)
    for row, key in enumerate(zip(_row_keys(X), y, strict=True)):
        unused[key].append(row)
    for row, key in enumerate(zip(_row_keys(made_X), made_y, strict=True)):
        if unused[key]:
            rows[row] = unused[key].pop(0)
    return rows


def resampled_rows(X: np.ndarray, y: np.ndarray, resampling: Resampling) -> tuple[np.ndarray, np.ndarray]:
    """`X` must be encoded if the resampling is."""
    if len(resampling.new_y):
        X, y = np.vstack([X, resampling.new_X]), np.append(y, resampling.new_y)
        if np.array_equal(resampling.rows, np.arange(len(y))):
            return X, y
    return X[resampling.rows], y[resampling.rows]
