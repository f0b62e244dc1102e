"""Forward selection by the cross-validated merit of C4.5."""

from typing import NamedTuple

import numpy as np

from binfeat_dask.methods.classifiers.c45.cases import FULL, RankedCases, as_cells, lean, tabulate
from binfeat_dask.methods.classifiers.c45.growing import (
    Guide,
    Workspace,
    copy_of,
    grow,
    root_guide,
    workspace_for,
)
from binfeat_dask.methods.classifiers.c45.memo import Memo, new_memo
from binfeat_dask.methods.classifiers.c45.nodes import Rules, best_class, predict_shares
from binfeat_dask.methods.classifiers.c45.pruning import prune
from binfeat_dask.methods.classifiers.c45.split_search import Subset, subset_of
from binfeat_dask.methods.selectors.ranking_selector import Training

# Merits this close differ only by the rounding of their sums.
_TIE = 1e-12


class HeldOut(NamedTuple):
    cells: np.ndarray
    labels: np.ndarray  # as the fold's tree numbers them; -1 for a class that it never saw
    credits: np.ndarray  # what each row adds to the merit if it is classified rightly
    shares: np.ndarray  # room for the predictions


class _Fold:
    def __init__(self, training: Training, credits: np.ndarray, is_held: np.ndarray, key: np.uint64) -> None:
        X, y, weights, n_levels, n_classes = training
        classes, labels = np.unique(y[~is_held], return_inverse=True)
        self.table = tabulate(X[~is_held], labels, weights[~is_held], n_levels, len(classes))
        renumbered = np.full(n_classes, -1)
        renumbered[classes] = np.arange(len(classes))
        shares = np.empty((is_held.sum(), len(classes)))
        self.held = HeldOut(as_cells(X[is_held], n_levels), renumbered[y[is_held]], credits[is_held], shares)
        self.root = self.guide = root_guide(self.table, key)
        self.scale = 1

    def merits(self, chosen: list[int], candidates: np.ndarray, rules: Rules, memo: Memo) -> np.ndarray:
        """What this fold's rows add to the merit of the chosen columns with each candidate."""
        subset, merits = subset_of(np.array([*chosen, 0])), np.empty(len(candidates))
        while True:
            work = workspace_for(self.table, self.scale)
            if (not chosen or self._grow_guide(chosen, rules, work, memo)) and _try_each(
                self.table, subset, rules, work, memo, self.guide, self.held, candidates, merits
            ):
                return merits
            self.scale *= 4

    def _grow_guide(self, chosen: list[int], rules: Rules, work: Workspace, memo: Memo) -> bool:
        subset = subset_of(np.array(chosen))
        n_nodes = grow(self.table, subset, rules._replace(collapse=False), work, memo, self.root)
        if n_nodes != FULL:
            self.guide = Guide(
                copy_of(work.tree, n_nodes), work.room.cases[: work.tree.nodes[0]["free"]].copy()
            )
        return n_nodes != FULL


def select_forward(
    training: Training, credits: np.ndarray, fold_of_row: np.ndarray, k: int, rules: Rules
) -> tuple[np.ndarray, np.ndarray]:
    """The first `k` columns in order of entry, and the merit that each one's entry gave."""
    n_rows, n_columns = training.X.shape
    keys = np.random.SeedSequence(0).generate_state(fold_of_row.max() + 1, np.uint64)
    folds = [_Fold(training, credits, fold_of_row == fold, key) for fold, key in enumerate(keys)]
    memo = new_memo(len(folds) * n_columns * n_rows // 2, k)
    candidates, chosen, gained = np.arange(n_columns), list[int](), list[float]()
    while len(chosen) < k:
        merits = np.sum([fold.merits(chosen, candidates, rules, memo) for fold in folds], axis=0)
        best = np.argmax(merits >= merits.max() - _TIE)
        chosen.append(int(candidates[best]))
        gained.append(merits[best])
        candidates = np.delete(candidates, best)
    return np.array(chosen), np.array(gained)


@lean
def _try_each(
    table: RankedCases,
    subset: Subset,
    rules: Rules,
    work: Workspace,
    memo: Memo,
    guide: Guide,
    held: HeldOut,
    candidates: np.ndarray,
    merits: np.ndarray,
) -> bool:
    """Put each candidate in the subset's last place and fill in its merit. False if room ran out."""
    tree, plain_shape, plain_merit = work.tree, np.uint64(0), np.nan
    for i, candidate in enumerate(candidates):
        subset.columns[-1] = candidate
        n_nodes = grow(table, subset, rules, work, memo, guide)
        if n_nodes == FULL:
            return False
        shape = tree.nodes[0].shape
        if shape == plain_shape and not np.isnan(plain_merit):
            merits[i] = plain_merit
            continue
        is_used = False
        for node in tree.nodes[:n_nodes]:
            is_used |= node.n_children > 0 and node.column == candidate
        if prune(table, rules, tree, work.room, memo) == FULL:
            return False
        predict_shares(tree, held.cells, held.shares, work.room.stack, work.parts)
        merits[i] = 0.0
        for row, label in enumerate(held.labels):
            merits[i] += held.credits[row] * (best_class(held.shares[row]) == label)
        if not is_used:  # so other candidates are likely to grow this same tree
            plain_shape, plain_merit = shape, merits[i]
    return True
