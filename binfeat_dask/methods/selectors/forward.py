"""Forward selection by logistic regression."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from binfeat_dask.methods.numerics.ridge import RidgeFit
from binfeat_dask.methods.parameters import integers
from binfeat_dask.methods.selectors.ranking_selector import RankingSelector, Training
from binfeat_dask.packed import column_spans

# That of `logistic`.
_PENALTY = 1.0
# At each step so many columns, the best by their score statistic, are fitted in full.
_N_FINALISTS = 4
# A category's rarer levels are judged as one.
_MOST_LEVELS = 30
# The deviance that a category must remove for each level beyond two, as in Akaike's criterion.
_PRICE_OF_A_LEVEL = 2


class ForwardSelector(RankingSelector):
    """Adds, `k` times, the column that most improves a logistic regression on those already chosen.

    The regression has a ridge penalty of 1, with numbers standardised. A category enters with all its levels.
    With several classes, each is taken against the rest and their gains are added. The order for a smaller
    `k` is the start of that for a larger one.

    Parameters
    ----------
    k : int, default=10
    n_levels : array-like of shape (n_features,) or None, default=None
        Both as in `RankingSelector`.
    n_forced : int, default=0
        So many of the table's first columns enter before any other.

    Attributes
    ----------
    order_ : ndarray of shape (k,)
    scores_ : ndarray of shape (n_features,)
        The deviance that each column removed as it entered. NaN for the rest.
    notes_ : list of str

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(200, 6))
    >>> ForwardSelector(k=2).fit(X, 2 * X[:, 4] - X[:, 1] > 0).order_.tolist()
    [4, 1]
    """

    takes_packed = True
    parameter_rules = {**RankingSelector.parameter_rules, "n_forced": [integers(0)]}

    def __init__(self, *, k: int = 10, n_levels: Any = None, n_forced: int = 0) -> None:
        super().__init__(k=k, n_levels=n_levels)
        self.n_forced = n_forced

    def _rank(self, training: Training) -> tuple[np.ndarray, np.ndarray]:
        (X, source), weights, n_columns = _encoded(training), training.weights, training.X.shape[1]
        codes = range(training.n_classes == 2, training.n_classes)
        outcomes = [training.labels == code for code in codes]
        prices = _PRICE_OF_A_LEVEL * len(outcomes) * (np.bincount(source, minlength=n_columns) - 2).clip(0)
        fits = [RidgeFit.of(X[:, :0], y, weights, _PENALTY) for y in outcomes]
        order, scores = list[int](), np.full(n_columns, np.nan)
        while len(order) < min(self.k, n_columns):
            hopes = np.bincount(source, np.concatenate([*_gains(fits, X)]), n_columns) - prices
            allowed = np.setdiff1d(range(self.n_forced if len(order) < self.n_forced else n_columns), order)
            finalists = np.sort(allowed[np.argsort(-hopes[allowed].round(3), kind="stable")[:_N_FINALISTS]])
            trials = [
                [
                    RidgeFit.of(wider, y, weights, _PENALTY, fit.coefficients)
                    for y, fit in zip(outcomes, fits, strict=True)
                ]
                for wider in (np.hstack([fits[0].design[:, 1:], X[:, source == at]]) for at in finalists)
            ]
            before, *after = (sum(fit.deviance for fit in trial) for trial in (fits, *trials))
            best = np.argmin((after + prices[finalists]).round(8))
            order.append(finalists[best])
            fits, scores[order[-1]] = trials[best], before - after[best]
        return np.array(order), scores


def _gains(fits: list[RidgeFit], X: np.ndarray) -> Iterator[Any]:
    """A few columns at a time, so that a packed table stays so."""
    for span in column_spans(*X.shape):
        block = np.asarray(X[:, span], np.float32)
        squares = block if X.dtype == np.int8 else block * block
        yield sum(fit.gains(block, squares) for fit in fits)


def _encoded(training: Training) -> tuple[np.ndarray, np.ndarray]:
    """As numbers, with the column that each one comes from. A gap takes the mean."""
    X, weights, n_levels = training.X, training.weights, training.n_levels
    if X.dtype == np.int8:
        return X, np.arange(X.shape[1])
    plain = np.flatnonzero(n_levels <= 2)
    numbers, known = np.nan_to_num(X[:, plain]), ~np.isnan(X[:, plain])
    numbers = known * (numbers - weights @ numbers / (weights @ known).clip(1e-300))
    spread = np.sqrt(weights @ numbers**2 / weights.sum())
    parts, source = [numbers / np.where((n_levels[plain] == 0) & (spread > 0), spread, 1)], plain.tolist()
    for column in np.flatnonzero(n_levels > 2):
        levels, codes = np.unique(X[:, column], return_inverse=True)
        common = levels[np.argsort(-np.bincount(codes, weights), kind="stable")[:_MOST_LEVELS]]
        parts.append(X[:, [column]] == common)
        source += [int(column)] * len(common)
    return np.hstack(parts, dtype=np.float32), np.array(source)
