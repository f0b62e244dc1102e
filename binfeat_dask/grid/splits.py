"""Which rows train and which are tested, in each repeat and fold."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from binfeat_dask.datasets.dataset import Dataset
from binfeat_dask.errors import InputError
from binfeat_dask.grid.identity import seed_from

_USUAL_FOLDS = 10


@dataclass(frozen=True, eq=False)
class Split:
    repeat: int
    fold: int
    # Shuffled, since some methods settle ties by row order and files are often sorted by class.
    train: np.ndarray
    test: np.ndarray


def assign_folds(dataset: Dataset, folds: int | None, repeats: int, seed: int) -> np.ndarray:
    """The fold of each row in each repeat: stratified, with each group kept whole."""
    from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold

    groups = group_codes(dataset)
    n_folds = _count_folds(dataset, groups, folds)
    splitter = StratifiedKFold if dataset.groups is None else StratifiedGroupKFold
    assigned = np.empty((repeats, len(dataset.y)), np.int32)
    for repeat, folds_of_rows in enumerate(assigned):
        splits = splitter(n_folds, shuffle=True, random_state=seed_from(seed, repeat))
        # The plain splitter warns that it has no use for groups.
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            for fold, (_, test) in enumerate(splits.split(dataset.y, dataset.y, groups)):
                folds_of_rows[test] = fold
        make_up = fold_make_up(dataset, folds_of_rows, n_folds)
        if not make_up.any(axis=1).all() or ((make_up > 0).sum(axis=0) < 2).any():
            raise InputError(
                f"its groups cannot fill {n_folds} folds that all train on every class. "
                "Use other --folds or another --seed, or ignore the groups with --groups none."
            )
    return assigned


def group_codes(dataset: Dataset) -> np.ndarray:
    """Without groups, each row is its own."""
    if dataset.groups is None:
        return np.arange(len(dataset.y))
    return np.unique(dataset.groups, return_inverse=True)[1]


def fold_make_up(dataset: Dataset, folds_of_rows: np.ndarray, n_folds: int) -> np.ndarray:
    """Test rows by fold and class."""
    counts = np.zeros((n_folds, len(dataset.classes)), int)
    np.add.at(counts, (folds_of_rows, dataset.y), 1)
    return counts


def _count_folds(dataset: Dataset, groups: np.ndarray, wanted: int | None) -> int:
    if wanted is not None and wanted < 2:
        raise InputError(f"cross-validation needs at least 2 folds, not {wanted}. Use folds = 2 or more.")
    rarest, n_rarest = min(dataset.class_counts.items(), key=lambda item: item[1])
    if n_rarest < 2:
        raise InputError(
            f"class {rarest!r} has 1 row, so it cannot be both learned and tested. "
            "Remove that row, or set one class against the rest with --positive."
        )
    for code, label in enumerate(dataset.classes):
        if np.ptp(groups[dataset.y == code]) == 0:
            raise InputError(
                f"all rows of class {label!r} are in one group, so it cannot be both learned and tested. "
                "Set another class against the rest with --positive, or ignore the groups with --groups none."
            )
    n_groups = int(groups.max()) + 1
    most = min(n_rarest, n_groups)
    if wanted is not None and wanted > most:
        cause = f"class {rarest!r} has {most} rows" if most == n_rarest else f"there are {most} groups"
        raise InputError(f"{cause}, fewer than the {wanted} folds. Use folds = {most} or fewer.")
    return wanted or min(_USUAL_FOLDS, most)


def splits_of(assigned: np.ndarray, seed: int) -> Iterator[Split]:
    for repeat, folds_of_rows in enumerate(assigned):
        for fold in range(folds_of_rows.max() + 1):
            random = np.random.RandomState(seed_from(seed, repeat, fold))
            train = random.permutation(np.flatnonzero(folds_of_rows != fold))
            yield Split(repeat, fold, train, np.flatnonzero(folds_of_rows == fold))
