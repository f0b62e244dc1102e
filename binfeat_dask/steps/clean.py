"""A fold's first step: fill gaps, drop constant columns and merge equal ones, by the training rows."""

import numpy as np

from binfeat_dask.data.codebook import Kind
from binfeat_dask.data.dataset import MISSING_BIT, Dataset
from binfeat_dask.data.matrix import bit_counts, is_gap
from binfeat_dask.methods.adjustments import Cause
from binfeat_dask.packed import PackedBits, beside
from binfeat_dask.steps.encoding import Columns
from binfeat_dask.steps.gaps import marked_columns
from binfeat_dask.steps.steering import UNSTEERED, Steering
from binfeat_dask.steps.transforms import Cleaning
from binfeat_dask.steps.values import CLEAN, Adjustment, Fold, Split

_ALL_CONSTANT = Adjustment(Cause.NO_VARIATION, CLEAN, "every column is constant in the training rows")


def clean(
    split: Split,
    dataset: Dataset,
    keeps_models: bool = False,
    marks_gaps: bool = False,
    steering: Steering = UNSTEERED,
) -> Fold:
    """Forced columns come first. Indicators of gaps come last, under the names of those that they tell of."""
    forced, barred = steering.positions(dataset.columns)
    train = dataset.X[split.train]
    alike = marked_columns(train) if marks_gaps else []
    marked = [equal[0] for equal in alike]
    marks = is_gap(train.take(marked, axis=1))
    levels: dict[int, np.ndarray] = {}
    if train.dtype == np.int8:
        _, zeros, ones = bit_counts(train)
        is_binary, fillings = np.ones(train.shape[1], bool), (ones > zeros).astype(np.int8)
        varying = np.flatnonzero(np.minimum(zeros, ones))
        if isinstance(train, PackedBits):
            patterns = (train := train.filled(fillings)).ones.T
        else:
            np.copyto(train, fillings, where=train == MISSING_BIT)
            patterns = np.packbits(train, axis=0)
    else:
        is_category = np.array([kind == Kind.CATEGORY for kind in dataset.kinds])
        is_binary, fillings = _fill_numbers(train, is_category)
        for column in np.flatnonzero(is_category).tolist():
            levels[column], train[:, column] = np.unique(train[:, column], return_inverse=True)
        patterns, varying = train, np.flatnonzero(train.min(axis=0) != train.max(axis=0))
    n_levels = np.zeros(train.shape[1], int)
    n_levels[list(levels)] = [len(seen) for seen in levels.values()]
    varying = np.append(np.intersect1d(varying, forced), np.setdiff1d(varying, np.append(forced, barred)))
    merged: dict[tuple[int, bytes], list[int]] = {}
    by_column = np.ascontiguousarray(patterns.T)
    for column in varying.tolist() or np.setdiff1d(range(train.shape[1]), barred)[:1].tolist():
        merged.setdefault((n_levels[column], by_column[column].tobytes()), []).append(column)
    kept = np.array([equal[0] for equal in merged.values()])
    names = tuple(tuple(dataset.columns[column] for column in equal) for equal in (*merged.values(), *alike))
    train, n_levels, is_binary = train.take(kept, axis=1), n_levels[kept], is_binary[kept]
    if marked:
        train, n_levels = beside(train, marks), np.pad(n_levels, (0, len(marked)))
        is_binary = np.pad(is_binary, (0, len(marked)), constant_values=True)
    center, scale = np.zeros(len(names)), np.ones(len(names))
    for column in np.flatnonzero((n_levels == 0) & ~is_binary).tolist():
        center[column], scale[column] = train[:, column].mean(), train[:, column].std() or 1
    cleaning = Cleaning(kept, fillings, levels, marked)
    return Fold(
        train,
        dataset.y[split.train],
        cleaning(dataset.X[split.test]),
        dataset.y[split.test],
        dataset.group_codes[split.train],
        Columns(names, n_levels, is_binary, center, scale),
        dataset.classes,
        None if dataset.positive is None else dataset.classes.index(dataset.positive),
        () if len(varying) or marked else (_ALL_CONSTANT,),
        (cleaning,) if keeps_models else None,
        n_forced=int(np.isin(kept, forced).sum()),
    )


def _fill_numbers(train: np.ndarray, is_category: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Whether a column is 0/1 is judged anew, since the dataset's kinds saw test rows."""
    gaps = np.isnan(train)
    is_binary = (gaps | (train == 0) | (train == 1)).all(axis=0) & ~is_category
    fillings = ((train == 1).sum(axis=0) > (train == 0).sum(axis=0)).astype(np.float64)
    is_whole = ~is_binary & ~is_category & ~gaps.any(axis=0)
    fillings[is_whole] = np.median(train[:, is_whole], axis=0)
    for column in np.flatnonzero(~is_binary & ~is_whole):
        known = train[~gaps[:, column], column]
        mode = is_category[column]
        fillings[column] = np.bincount(known.astype(int), minlength=1).argmax() if mode else np.median(known)
    np.copyto(train, fillings, where=gaps)
    return is_binary, fillings
