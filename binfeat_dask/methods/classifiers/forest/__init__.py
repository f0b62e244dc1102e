"""The random forest as a scikit-learn classifier."""

from numbers import Integral
from typing import Any, Self

import numpy as np

from binfeat_dask.methods.adjustments import at_most
from binfeat_dask.methods.classifiers.forest.cuts import Packing
from binfeat_dask.methods.classifiers.forest.trees import MergedRows, grow_trees, make_work, rank_columns
from binfeat_dask.methods.classifiers.likeliest import LikeliestClassifier
from binfeat_dask.methods.numerics.tree_arrays import Trees
from binfeat_dask.methods.numerics.votes import sum_votes
from binfeat_dask.methods.parameters import COUNT, SEED, reals, words
from binfeat_dask.methods.stages import Stage
from binfeat_dask.methods.stages.branching import Forest
from binfeat_dask.methods.stages.scoring import Link
from binfeat_dask.methods.validation import checked_rows, checked_training, draw_seed, weighted_rows
from binfeat_dask.packed import PackedBits, pack

# Trees are grown in blocks of about this many leaves, since a forest's size is not known beforehand.
_BLOCK_LEAVES = 1 << 13
# A column is sparse if less than this share of the rows lies above its least value.
_SPARSE = 0.25


class ForestClassifier(LikeliestClassifier):
    """Breiman's random forest (2001): bootstrapped Gini trees with exact cuts, their class shares averaged.

    Row weights are the rows' chances of being drawn into a bootstrap; rows of weight 0 are left out.

    Parameters
    ----------
    n_estimators : int, default=500
    max_features : {"sqrt", "log2"}, int, float or None, default="sqrt"
        How many columns a node tries: a rule, a count, a share, or all.
    max_depth : int or None, default=None
    min_samples_leaf : int, default=1
        The least number of bootstrap draws in a leaf. scikit-learn counts distinct rows instead.
    random_state : int, RandomState or None, default=None

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    notes_ : list of str

    Examples
    --------
    >>> X, y = [[0], [1], [2], [7], [8], [9]], ["a", "a", "a", "b", "b", "b"]
    >>> ForestClassifier(random_state=0).fit(X, y).predict([[1.5], [7.5]]).tolist()
    ['a', 'b']
    """

    takes_packed = True
    parameter_rules = {
        "n_estimators": [COUNT],
        "max_features": [words("sqrt", "log2"), COUNT, reals("(0, 1]"), None],
        "max_depth": [COUNT, None],
        "min_samples_leaf": [COUNT],
        "random_state": SEED,
    }

    def __init__(
        self,
        *,
        n_estimators: int = 500,
        max_features: str | float | None = "sqrt",
        max_depth: int | None = None,
        min_samples_leaf: int = 1,
        random_state: Any = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.max_features = max_features
        self.max_depth = max_depth
        self.min_samples_leaf = min_samples_leaf
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        X, y = checked_training(self, X, y)
        self.notes_: list[str] = []
        self.classes_, labels = np.unique(y, return_inverse=True)
        return self._grow(X, labels, sample_weight)

    def _grow(self, X: np.ndarray, labels: np.ndarray, sample_weight: Any) -> Self:
        table = _tabulate(*weighted_rows(X, labels, sample_weight), len(self.classes_))
        n_rows = len(table.patterns)
        limits = (
            np.uint64(self._columns_tried(X.shape[1])),
            np.uint64(self.max_depth or n_rows),
            int(self.min_samples_leaf),
        )
        state = draw_seed(self.random_state)
        work = make_work(table)
        n_leaves = n_rows + _BLOCK_LEAVES
        room = Trees(
            np.empty((self.n_estimators, 2), np.int64),
            np.empty(2 * n_leaves, np.int32),
            np.empty(2 * n_leaves),
            np.empty(2 * n_leaves, np.uint32),
            np.empty((n_leaves, len(self.classes_))),
        )
        self.blocks_: list[Trees] = []
        while len(room.roots):
            state, n_trees, n_nodes, n_leaves = grow_trees(table, limits, np.uint64(state), work, room)
            used = (n_trees, n_nodes, n_nodes, n_nodes, n_leaves)
            self.blocks_.append(Trees(*(part[:size].copy() for part, size in zip(room, used, strict=True))))
            room = room._replace(roots=room.roots[n_trees:])
        return self

    def _columns_tried(self, n_columns: int) -> int:
        if isinstance(self.max_features, str):
            wanted = np.sqrt(n_columns) if self.max_features == "sqrt" else np.log2(n_columns)
        elif isinstance(self.max_features, Integral):
            wanted = at_most(self, "max_features", n_columns)
        else:
            wanted = (self.max_features or 1) * n_columns
        return max(1, int(wanted))

    def predict_proba(self, X: Any) -> np.ndarray:
        X = checked_rows(self, X)
        parts = X.row_blocks() if isinstance(X, PackedBits) else [X]
        return np.vstack([sum_votes(self.blocks_, part) for part in parts]) / sum(
            len(block.roots) for block in self.blocks_
        )

    def stages(self) -> list[Stage]:
        return [Forest.of(self.blocks_), Link("shares")]


def _tabulate(X: np.ndarray, labels: np.ndarray, weights: np.ndarray, n_classes: int) -> MergedRows:
    seen: dict[bytes, int] = {}
    rows = map(pack, X) if isinstance(X, PackedBits) else X
    patterns = np.array([seen.setdefault(row.tobytes(), len(seen)) for row in rows])
    _, kept, merged_row = np.unique(patterns * n_classes + labels, return_index=True, return_inverse=True)
    # A field must hold a whole bootstrap.
    width = len(X).bit_length()
    packing = Packing(n_classes, width, 64 // width)
    planes, fields = np.divmod(labels[kept].astype(np.uint32), packing.n_fields)
    return MergedRows(
        *(_packed_columns if isinstance(X, PackedBits) else _ranked_columns)(X[kept], packing),
        planes,
        fields * width,
        patterns[kept],
        merged_row.astype(np.uint32),
        np.empty(0) if np.ptp(weights) == 0 else np.cumsum(weights),
        packing,
    )


_Columns = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray]


def _ranked_columns(X: Any, packing: Packing) -> _Columns:
    ranks = np.empty(X.shape[::-1], np.uint32)
    values, offsets, has_crowded_ends = rank_columns(X, ranks)
    flags = _flags(ranks, offsets)
    is_useful = packing.n_classes <= packing.n_fields and not len(flags)
    return ranks, values, offsets, has_crowded_ends, flags, *_rare_rows(ranks, is_useful)


def _packed_columns(X: Any, packing: Packing) -> _Columns:
    """They give the same trees as they would unpacked."""
    n_rows, n_columns = X.shape
    values, offsets = np.tile([0.0, 1.0], n_columns), 2 * np.arange(n_columns + 1)
    rare_rows, spans = np.empty(0, np.uint32), np.full((n_columns, 2), n_rows)
    return X.ones, values, offsets, np.ones(n_columns, bool), np.empty(0, np.uint64), rare_rows, spans


def _rare_rows(ranks: np.ndarray, is_useful: bool) -> tuple[np.ndarray, np.ndarray]:
    """Spreading its loads costs a node two passes over its rows, which pays if many columns are sparse."""
    n_rows, counts = ranks.shape[1], np.count_nonzero(ranks, axis=1)
    is_sparse = counts < n_rows * _SPARSE
    is_sparse &= is_useful and is_sparse.mean() > 0.5
    listed = counts * is_sparse
    spans = np.column_stack([np.cumsum(listed) - listed, np.where(is_sparse, counts, n_rows)])
    return (np.flatnonzero(ranks[is_sparse] > 0) % n_rows).astype(np.uint32), spans


def _flags(ranks: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Gathering them costs a node a pass over its rows, which pays if most columns have two values."""
    if len(ranks) > 64 or np.mean(np.diff(offsets) == 2) < 0.5:
        return np.empty(0, np.uint64)
    return (np.uint64(1) << np.arange(len(ranks), dtype=np.uint64)) @ (ranks == 0)
