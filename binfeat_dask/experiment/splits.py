"""Which rows train and which are tested, in each repeat and fold."""

from dataclasses import replace

import numpy as np

from binfeat_dask.data.dataset import Dataset
from binfeat_dask.data.spec import EACH, Folds
from binfeat_dask.errors import InputError
from binfeat_dask.experiment.dealing import deal
from binfeat_dask.experiment.identity import seed_from
from binfeat_dask.steps.values import Split

_USUAL_FOLDS = 10
_INNER_FOLDS = 5
# Groups are dealt one at a time, which is slow for more than so many.
_MANY_GROUPS = 5000
_MOST_LEFT_OUT_IN_TURN = 200
# The fold of a row that only ever trains.
NEVER_TESTED = -1


def deal_splits(
    dataset: Dataset, folds: Folds | None, repeats: int, seed: int, usual: int = _USUAL_FOLDS
) -> list[Split]:
    return splits_of(assign_folds(dataset, folds, repeats, seed, usual), seed)


def assign_folds(
    dataset: Dataset, folds: Folds | None, repeats: int, seed: int, usual: int = _USUAL_FOLDS
) -> np.ndarray:
    """The fold of each row in each repeat: stratified, with each group kept whole."""
    groups = dataset.group_codes
    if isinstance(folds, str):
        return _each_group(dataset, repeats)
    n_folds = _count_folds(dataset, groups, folds, usual)
    is_loose = _loose_rows(dataset.y, groups) if dataset.groups else np.zeros(len(groups), bool)
    assigned = np.empty((repeats, len(dataset.y)), np.int32)
    for repeat, folds_of_rows in enumerate(assigned):
        for rows, within in ((~is_loose, groups if dataset.groups else None), (is_loose, None)):
            if rows.any():
                among = None if within is None else within[rows]
                folds_of_rows[rows] = deal(dataset.y[rows], among, n_folds, seed_from(seed, repeat))
        make_up = fold_make_up(dataset, folds_of_rows, n_folds)
        if not make_up.any(axis=1).all() or ((make_up > 0).sum(axis=0) < 2).any():
            raise InputError(
                f"its groups cannot be shared among {n_folds} folds so that every fold has every class to "
                "train on. Use other --folds or another --seed, or ignore the groups with --groups none."
            )
    return assigned


def _each_group(dataset: Dataset, repeats: int) -> np.ndarray:
    groups = dataset.group_codes
    if dataset.groups is None:
        raise InputError(f"--folds {EACH} leaves each group out in turn. Name their column with --groups.")
    if repeats > 1:
        raise InputError(f"--folds {EACH} gives the same folds every time. Leave --repeats out.")
    if groups.max() >= _MOST_LEFT_OUT_IN_TURN:
        raise InputError(
            f"--folds {EACH} is for up to {_MOST_LEFT_OUT_IN_TURN} groups, and there are "
            f"{groups.max() + 1:,}. Give a number of folds, which also keeps each group whole."
        )
    # It refuses a class that lies in one group.
    _count_folds(dataset, groups, None, _USUAL_FOLDS)
    return groups[None].astype(np.int32)


def _loose_rows(y: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Of a class that has very many groups of one row, most of those rows. They can be dealt all at once."""
    is_single, is_loose = np.bincount(groups)[groups] == 1, np.zeros(len(y), bool)
    for code in np.flatnonzero(np.bincount(y[is_single]) > _MANY_GROUPS):
        # The rest stay, to even out the larger groups.
        is_loose[np.flatnonzero(is_single & (y == code))[_MANY_GROUPS // 5 :]] = True
    return is_loose


def inner_splits(dataset: Dataset, outer: Split, seed: int) -> list[Split]:
    """Folds of the training rows alone. There may be none that trains on every class."""
    y, groups = dataset.y[outer.train], dataset.group_codes[outer.train]
    n_folds = min(_INNER_FOLDS, np.bincount(y).min(), len(np.unique(groups)))
    if n_folds < 2:
        return []
    dealt = deal(
        y, groups if dataset.groups else None, n_folds, seed_from(seed, outer.repeat, outer.fold, "inner")
    )
    return [
        Split(outer.repeat, outer.fold, outer.train[~tested], outer.train[tested])
        for tested in (dealt == fold for fold in range(n_folds))
        if tested.any() and len(np.unique(y[~tested])) == len(dataset.classes)
    ]


def fold_make_up(dataset: Dataset, folds_of_rows: np.ndarray, n_folds: int) -> np.ndarray:
    """Test rows by fold and class."""
    counts = np.zeros((n_folds, len(dataset.classes)), int)
    np.add.at(counts, (folds_of_rows, dataset.y), 1)
    return counts


def _count_folds(dataset: Dataset, groups: np.ndarray, wanted: int | None, usual: int) -> int:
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
    return wanted or min(usual, most)


def splits_of(assigned: np.ndarray, seed: int) -> list[Split]:
    """From the fold that tests each row in each repeat."""
    splits, rows = [], np.arange(assigned.shape[1], dtype=np.int32)
    for repeat, folds_of_rows in enumerate(assigned):
        for fold in range(folds_of_rows.max() + 1):
            random, is_tested = np.random.RandomState(seed_from(seed, repeat, fold)), folds_of_rows == fold
            splits.append(Split(repeat, fold, random.permutation(rows[~is_tested]), rows[is_tested]))
    return splits


def whole_split(n_rows: int, seed: int) -> Split:
    """All rows train, in the order that they do beside a holdout. Steps need a test row, so one stands in."""
    (split,) = splits_of(np.array([[*[NEVER_TESTED] * n_rows, 0]]), seed)
    return replace(split, test=split.train[:1])
