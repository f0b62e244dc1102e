"""A k-nearest-neighbour classifier whose answer does not depend on the order of the rows."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from binfeat_dask.compiled import kernel
from binfeat_dask.methods.adjustments import at_most
from binfeat_dask.methods.classifiers.likeliest import LikeliestClassifier
from binfeat_dask.methods.numerics.neighbors import (
    DISTANCES,
    EUCLIDEAN,
    announce_metric,
    keep_least,
    near_blocks,
)
from binfeat_dask.methods.parameters import COUNT
from binfeat_dask.methods.stages import Stage, through
from binfeat_dask.methods.validation import checked_rows, checked_training, row_weights


class NearestNeighborsClassifier(LikeliestClassifier):
    """The vote of the k nearest rows (Cover and Hart 1967).

    Rows tied at the k-th place, the normal case on 0/1 data, share the remaining votes equally. Each vote is
    multiplied by its row's weight; rows of weight 0 are left out. A tied vote goes to the first class.

    Parameters
    ----------
    n_neighbors : int, default=5
        Lowered, with a note, to the number of rows.
    metric : {"euclidean", "hamming", "jaccard"}, default="euclidean"
        The last two are SciPy's on 0/1 rows. Between other values, |a − b| is the amount of mismatch.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    n_neighbors_ : int
    notes_ : list of str

    Examples
    --------
    >>> knn = NearestNeighborsClassifier(n_neighbors=2).fit([[0], [1], [-1]], ["a", "a", "b"])
    >>> knn.predict_proba([[0]]).tolist()
    [[0.75, 0.25]]
    """

    parameter_rules = {"n_neighbors": [COUNT], "metric": DISTANCES}

    def __init__(self, *, n_neighbors: int = 5, metric: str = EUCLIDEAN) -> None:
        self.n_neighbors = n_neighbors
        self.metric = metric

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        X, y = checked_training(self, X, y)
        self.notes_: list[str] = []
        self.classes_, labels = np.unique(y, return_inverse=True)
        weights = row_weights(sample_weight, len(X))
        # Votes are then summed by ascending weight, so not even their last bits depend on the order given.
        kept = np.argsort(weights, kind="stable")[np.count_nonzero(weights == 0) :]
        self.rows_, self.labels_, self.weights_ = X[kept], labels[kept], weights[kept]
        self.n_neighbors_ = at_most(self, "n_neighbors", len(kept))
        announce_metric(self, self.rows_)
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        X = checked_rows(self, X)
        return through(self.stages(), X)

    def stages(self) -> list[Stage]:
        learned = self.rows_, self.labels_, self.weights_
        return [Vote(*learned, len(self.classes_), self.n_neighbors_, self.metric)]


@dataclass(frozen=True, eq=False)
class Vote(Stage):
    rows: np.ndarray
    labels: np.ndarray
    weights: np.ndarray
    n_classes: int
    k: int
    metric: str
    holds_rows = True

    def __call__(self, X: np.ndarray) -> np.ndarray:
        # The compiled vote trusts its labels.
        labels, votes = np.arange(self.n_classes)[self.labels], np.empty((len(X), self.n_classes))
        for rows, near, block in near_blocks(self.rows, X, self.k, metric=self.metric):
            least = np.empty((len(block), self.k))
            keep_least(block, np.empty(least.shape, np.int64), least)
            _vote(block, least, labels[near], self.weights[near], votes[rows])
        return votes / votes.sum(axis=1, keepdims=True)


@kernel()
def _vote(
    block: np.ndarray, least: np.ndarray, labels: np.ndarray, weights: np.ndarray, votes: np.ndarray
) -> None:
    nearer, tied = np.empty(votes.shape[1]), np.empty(votes.shape[1])
    for query in range(len(block)):
        nearer[:], tied[:] = 0, 0
        radius, places, n_tied = least[query, -1], least.shape[1], 0
        for row in range(len(labels)):
            if block[query, row] < radius:
                nearer[labels[row]] += weights[row]
                places -= 1
            elif block[query, row] == radius:
                tied[labels[row]] += weights[row]
                n_tied += 1
        # Scaled by the number tied, so that unweighted votes are whole numbers and equal ones compare equal.
        for label in range(len(tied)):
            votes[query, label] = nearer[label] * n_tied + tied[label] * places
