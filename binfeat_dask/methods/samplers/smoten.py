"""SMOTE for categories: a new row is the vote of a row and its neighbours, so 0/1 columns stay 0/1."""

import numpy as np

from binfeat_dask.compiled import kernel
from binfeat_dask.methods.adjustments import Cause, announce, at_most
from binfeat_dask.methods.numerics.neighbors import nearest
from binfeat_dask.methods.samplers.oversampler import RowMaker
from binfeat_dask.methods.samplers.smote import GuardedSMOTE
from binfeat_dask.methods.validation import draw_seed


class NominalSMOTE(GuardedSMOTE):
    """SMOTE-N (Chawla et al. 2002): each new cell is the commonest among a random row and its neighbours.

    Two levels are close if the class has a like share of their rows (the value difference metric). A column
    is a category if it has at most two values, or holds just the codes 0 to m − 1. Any other is a number,
    which the paper does not provide for: it adds its difference over 4 standard deviations to the distance
    (Wilson and Martinez 1997), takes the voters' median, and leaves a note.

    imbalanced-learn's `SMOTEN` votes alike, but takes every distinct number for a level and gives a tied vote
    to the lowest code. Here the row itself, or else the nearest voter, settles it, and each class is set
    against all the rest.

    Parameters
    ----------
    sampling_strategy : float, str, dict or callable, default="auto"
        As in imbalanced-learn. "auto" enlarges every class to the size of the largest.
    k_neighbors : int, default=5
        Lowered, with a note, for a class that has too few rows.
    random_state : int, RandomState or None, default=None

    Attributes
    ----------
    notes_ : list of str

    Examples
    --------
    >>> X, y = [[1, 1, 0], [1, 0, 1], [0, 1, 1], [1, 1, 1]] + [[0, 0, 0]] * 6, [1] * 4 + [0] * 6
    >>> NominalSMOTE(k_neighbors=3, random_state=0).fit_resample(X, y)[0][10:]
    [[1.0, 1.0, 1.0], [1.0, 1.0, 1.0]]
    """

    def _row_maker(self, X: np.ndarray, y: np.ndarray) -> RowMaker:
        random = np.random.default_rng(draw_seed(self.random_state))
        low, high = X.min(axis=0), X.max(axis=0)
        n_levels = _count_levels(X, low, high)
        numeric = np.flatnonzero(n_levels == 0)
        if len(numeric) and any(self.sampling_strategy_.values()):
            text = "{n} of {of} columns are numbers, not categories; "
            text += "there a new row takes the median of a row and its neighbours"
            announce(self, Cause.COLUMNS_NOT_BINARY, text, n=len(numeric), of=X.shape[1])

        def make_rows(label: object, wanted: int) -> np.ndarray:
            belongs = y == label
            # Shuffled, so that file order settles no tie.
            members = random.permutation(np.flatnonzero(belongs))
            k = at_most(self, "k_neighbors", len(members) - 1, label)
            rows, places = X[members], _class_shares(X, belongs, members, n_levels, high)
            places[:, numeric] = rows[:, numeric] / (4 * X[:, numeric].std(axis=0))
            bases, drawn = np.unique(random.integers(len(rows), size=wanted), return_inverse=True)
            neighbors, _ = nearest(places, k, places[bases], own=bases)
            return _vote(rows, np.column_stack([bases, neighbors]), n_levels)[drawn]

        return make_rows


def _count_levels(X: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """0 for a numeric column."""
    n_levels = np.where(((low < X) & (high > X)).any(axis=0), 0, 2)
    for column in np.flatnonzero((n_levels == 0) & (low == 0)):
        values = np.unique(X[:, column])
        if np.array_equal(values, np.arange(len(values))):
            n_levels[column] = len(values)
    return n_levels


@kernel()
def _class_shares(
    X: np.ndarray, belongs: np.ndarray, members: np.ndarray, n_levels: np.ndarray, high: np.ndarray
) -> np.ndarray:
    """Each member's levels as points on a line, where Euclidean distance is the value difference metric."""
    places = np.zeros((len(members), X.shape[1]))
    codes = np.empty(len(X), np.int64)
    for column in np.flatnonzero(n_levels):
        inside, total = np.zeros(n_levels[column]), np.zeros(n_levels[column])
        for row in range(len(X)):
            value = X[row, column]
            codes[row] = int(value) if n_levels[column] > 2 else int(value == high[column])
            inside[codes[row]] += belongs[row]
            total[codes[row]] += 1
        for place, row in enumerate(members):
            # The share of the other classes differs by as much again.
            places[place, column] = np.sqrt(2) * inside[codes[row]] / total[codes[row]]
    return places


@kernel()
def _vote(rows: np.ndarray, voters: np.ndarray, n_levels: np.ndarray) -> np.ndarray:
    k = voters.shape[1]
    made, values = np.empty((len(voters), rows.shape[1])), np.empty(k)
    for base in range(len(voters)):
        for column in range(rows.shape[1]):
            for place in range(k):
                values[place] = rows[voters[base, place], column]
            best = -np.inf
            for value in values:
                equal = above = below = 0
                for other in values:
                    equal += other == value
                    above += int(other > value)
                    below += int(other < value)
                # Of two middle numbers the nearer voter's is the median, so every cell is one observed.
                merit = equal if n_levels[column] else -max(above, below, k // 2)
                if merit > best:
                    best, made[base, column] = merit, value
    return made
