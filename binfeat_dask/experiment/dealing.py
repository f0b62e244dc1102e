"""The folds of scikit-learn's `StratifiedKFold` and `StratifiedGroupKFold`, shuffled.

Importing scikit-learn for them would take a tenth of a short run, and it deals groups far more slowly.
"""

import numpy as np


def deal(y: np.ndarray, groups: np.ndarray | None, n_folds: int, seed: int) -> np.ndarray:
    """The fold of each row."""
    random = np.random.RandomState(seed)
    return _of_rows(y, n_folds, random) if groups is None else _of_groups(y, groups, n_folds, random)


def _of_rows(y: np.ndarray, n_folds: int, random: np.random.RandomState) -> np.ndarray:
    folds, n_dealt = np.empty(len(y), np.int32), 0
    for label in dict.fromkeys(y.tolist()):
        rows = np.flatnonzero(y == label)
        folds[rows] = random.permutation(np.sort((n_dealt + np.arange(len(rows))) % n_folds))
        n_dealt += len(rows)
    return folds


def _of_groups(y: np.ndarray, groups: np.ndarray, n_folds: int, random: np.random.RandomState) -> np.ndarray:
    """The most one-sided group first, each to the fold where it leaves the classes most evenly spread."""
    y, groups = (np.unique(values, return_inverse=True)[1] for values in (y, groups))
    counts = np.zeros((groups.max() + 1, y.max() + 1))
    np.add.at(counts, (groups, y), 1)
    shuffled, totals = random.permutation(len(counts)), counts.sum(axis=0)
    held, folds = np.zeros((n_folds, len(totals))), np.empty(len(counts), np.int32)
    each_fold = np.eye(n_folds)[..., None]
    for group in shuffled[np.argsort(-counts[shuffled].std(axis=1), kind="stable")]:
        spreads = ((held + each_fold * counts[group]) / totals).std(axis=1).mean(axis=1).tolist()
        sizes, best = held.sum(axis=1).tolist(), 0
        for fold, spread in enumerate(spreads):
            is_tied = spread - spreads[best] <= 1e-8 + 1e-5 * spreads[best]
            if spread < spreads[best] or (is_tied and sizes[fold] < sizes[best]):
                best = fold
        folds[group] = best
        held[best] += counts[group]
    return folds[groups]
