"""A fold's first step: fill gaps, drop constant columns and merge equal ones, by the training rows."""

import numpy as np

from binfeat_dask.datasets.dataset import MISSING_BIT, Dataset, Kind
from binfeat_dask.grid.columns import Columns
from binfeat_dask.grid.splits import Split, group_codes
from binfeat_dask.grid.values import Fold


def clean(split: Split, dataset: Dataset) -> Fold:
    train, test = dataset.X[split.train], dataset.X[split.test]
    if train.dtype == np.int8:
        n_levels, is_binary = np.zeros(train.shape[1], int), np.ones(train.shape[1], bool)
        _fill_bits(train, test)
        patterns = np.packbits(train, axis=0)
    else:
        n_levels, is_binary = _fill_and_recode(train, test, dataset.kinds)
        patterns = train
    varying = np.flatnonzero(train.min(axis=0) != train.max(axis=0))
    notes = () if len(varying) else ("every column is constant in the training rows",)
    merged: dict[tuple[int, bytes], list[int]] = {}
    by_column = np.ascontiguousarray(patterns.T)
    for column in varying.tolist() or [0]:
        merged.setdefault((n_levels[column], by_column[column].tobytes()), []).append(column)
    kept = np.array([equal[0] for equal in merged.values()])
    names = tuple(tuple(dataset.columns[column] for column in equal) for equal in merged.values())
    train, test = train.take(kept, axis=1), test.take(kept, axis=1)
    n_levels, is_binary = n_levels[kept], is_binary[kept]
    center, scale = np.zeros(len(kept)), np.ones(len(kept))
    for column in np.flatnonzero((n_levels == 0) & ~is_binary).tolist():
        center[column], scale[column] = train[:, column].mean(), train[:, column].std() or 1
    return Fold(
        train,
        dataset.y[split.train],
        test,
        dataset.y[split.test],
        group_codes(dataset)[split.train],
        Columns(names, n_levels, is_binary, center, scale),
        dataset.classes,
        None if dataset.positive is None else dataset.classes.index(dataset.positive),
        notes,
    )


def _fill_bits(train: np.ndarray, test: np.ndarray) -> None:
    gappy = np.flatnonzero((train.min(axis=0) == MISSING_BIT) | (test.min(axis=0) == MISSING_BIT))
    known = train[:, gappy]
    mode = (known == 1).sum(axis=0) > (known == 0).sum(axis=0)
    for rows in (train, test):
        rows[:, gappy] = np.where(rows[:, gappy] == MISSING_BIT, mode, rows[:, gappy])


def _fill_and_recode(
    train: np.ndarray, test: np.ndarray, kinds: tuple[Kind, ...]
) -> tuple[np.ndarray, np.ndarray]:
    """Whether a column is 0/1, and which levels it has, is judged anew: the dataset's kinds saw test rows."""
    is_category = np.array([kind == Kind.CATEGORY for kind in kinds])
    gaps = np.isnan(train)
    is_binary = (gaps | (train == 0) | (train == 1)).all(axis=0) & ~is_category
    for column in np.flatnonzero(gaps.any(axis=0) | np.isnan(test).any(axis=0)):
        known = train[~gaps[:, column], column]
        if is_binary[column] or is_category[column]:
            filling = np.bincount(known.astype(int), minlength=1).argmax()
        else:
            filling = np.median(known)
        for values in (train[:, column], test[:, column]):
            values[np.isnan(values)] = filling
    n_levels = np.zeros(len(kinds), int)
    for column in np.flatnonzero(is_category):
        seen, train[:, column] = np.unique(train[:, column], return_inverse=True)
        n_levels[column] = len(seen)
        values = test[:, column]
        test[:, column] = np.where(np.isin(values, seen), np.searchsorted(seen, values), len(seen))
    return n_levels, is_binary
