"""A score that can be added up by hand."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logit

from binfeat_dask.methods.classifiers.path import PathClassifier
from binfeat_dask.methods.numerics.ridge import RidgeFit
from binfeat_dask.methods.parameters import COUNT, SEQUENCE, integers
from binfeat_dask.methods.stages import Stage
from binfeat_dask.methods.stages.columnwise import Cuts
from binfeat_dask.methods.stages.scoring import Linear
from binfeat_dask.methods.validation import checked_levels

_PENALTY = 1.0
_N_BANDS = 10
# Of more candidates, those least correlated with the class are left out.
_MOST_ITEMS = 4000
# Keeps the weight of an item that one row has within bounds.
_LEAST_SPREAD = 0.05


class Items(NamedTuple):
    """A row has an item if its value in that column is above `low` and at most `high`."""

    columns: np.ndarray
    low: np.ndarray
    high: np.ndarray

    def take(self, kept: Any) -> "Items":
        return Items(self.columns[kept], self.low[kept], self.high[kept])

    def __call__(self, X: np.ndarray) -> np.ndarray:
        values = X.take(self.columns, axis=1)
        return ((values > self.low) & (values <= self.high)).astype(np.float64)


class PointsCard(NamedTuple):
    """The log-odds are `intercept` plus `slope` times the total of the points."""

    items: Items
    points: np.ndarray
    slope: float
    intercept: float


class PointsClassifier(PathClassifier):
    """A card of at most `k` yes-or-no items, each worth a few whole points.

    An item is a 0/1 column, a level of a category, or a number above a round cut near one of its deciles.
    Items are chosen to reproduce the risks of a penalised model of all the candidates, which are less noisy
    than the classes (Paul et al. 2008): one at a time, and then each once more given the others.
    There the classes weigh the same, so that an item which ranks many rows beats one which is sure of a few.

    Parameters
    ----------
    k : int, default=8
    most_points : int, default=5
        What one item may add or take away.
    n_levels : array-like of shape (n_features,) or None, default=None
        0 for a numeric column, else its number of levels, coded from 0. None makes every column numeric.
    n_forced : int, default=0
        So many of the table's first columns each get an item before any other does.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    models_ : list of PointsCard
    notes_ : list of str

    Examples
    --------
    >>> age = np.linspace(20, 90, 200)[:, None]
    >>> (card,) = PointsClassifier(k=1).fit(age, age[:, 0] > 70).models_
    >>> card.items.low.tolist(), card.points.tolist()
    ([70.0], [1])
    """

    parameter_rules = {
        "k": [COUNT],
        "most_points": [COUNT],
        "n_levels": [SEQUENCE, None],
        "n_forced": [integers(0)],
    }

    def __init__(self, *, k: int = 8, most_points: int = 5, n_levels: Any = None, n_forced: int = 0) -> None:
        self.k = k
        self.most_points = most_points
        self.n_levels = n_levels
        self.n_forced = n_forced

    def _fit_path(self, path: Any, X: np.ndarray, y: np.ndarray, weights: np.ndarray) -> Iterator[PointsCard]:
        declared = np.zeros(X.shape[1], int) if self.n_levels is None else self.n_levels
        items = _candidates(X, weights, checked_levels(declared, X.shape[1]))
        blocks = (slice(at, at + _MOST_ITEMS) for at in range(0, len(items.low) or 1, _MOST_ITEMS))
        relevance = np.concatenate([_relevance(items.take(block)(X), y, weights) for block in blocks])
        kept = np.sort(np.lexsort((-relevance, items.columns >= self.n_forced))[:_MOST_ITEMS])
        items = items.take(kept)
        has = items(X)
        risks, balanced = _balanced(_smoothed(has, y, weights, relevance[kept]), weights)
        for member in path:
            chosen = member._choose(has, items.columns, risks, balanced)
            fit = RidgeFit.of(has[:, chosen], risks, balanced, _PENALTY)
            points = member._rounded(fit, items.columns[chosen])
            line = RidgeFit.of(has[:, chosen] @ points[:, None], y, weights, _PENALTY / 10)
            intercept, slope = line.coefficients.tolist()
            yield PointsCard(items.take(chosen[points != 0]), points[points != 0], slope, intercept)

    def _choose(self, has: np.ndarray, columns: np.ndarray, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
        size, chosen = min(self.k, len(columns)), list[int]()
        for _ in range(2 * size):
            chosen = chosen[len(chosen) == size :]
            gains = RidgeFit.of(has[:, chosen], y, weights, _PENALTY).gains(has, has)
            is_owed = (columns < self.n_forced) & ~np.isin(columns, columns[chosen])
            gains[chosen] = -1
            chosen.append(int(np.where(is_owed | ~is_owed.any(), gains.round(6), -1).argmax()))
        return np.sort(np.array(chosen, int))

    def _rounded(self, fit: RidgeFit, columns: np.ndarray) -> np.ndarray:
        """At the scale whose whole numbers keep closest to the fit. A forced column keeps a point."""
        exact, information = fit.coefficients[1:], fit.information
        if np.abs(exact).max(initial=0) < 1e-6:
            return np.zeros(len(exact), int)
        metric = information[1:, 1:] - np.outer(information[0, 1:], information[0, 1:]) / information[0, 0]
        largest = np.arange(1, self.most_points + 0.5, 0.1)[:, None]
        cards = np.round(largest * exact / np.abs(exact).max()).clip(-self.most_points, self.most_points)
        cards = np.where((cards == 0) & (columns < self.n_forced), np.sign(exact), cards)
        closeness = (cards @ metric @ exact) ** 2 / (cards @ metric * cards).sum(axis=1)
        return cards[(closeness / closeness.max()).round(9).argmax()].astype(int)

    @property
    def point_values_(self) -> list[float]:
        """The log-odds that a point is worth on each card."""
        return [card.slope for card in self.models_]

    def _log_odds(self, model: PointsCard, X: np.ndarray) -> np.ndarray:
        return model.intercept + model.slope * (model.items(X) @ model.points)

    def _stages(self, model: PointsCard) -> list[Stage]:
        return [Cuts(*model.items), Linear.of(model.slope * model.points, model.intercept)]


def _candidates(X: np.ndarray, weights: np.ndarray, n_levels: np.ndarray) -> Items:
    is_bit, varies = ((X == 0) | (X == 1)).all(axis=0) & (n_levels == 0), np.ptp(X, axis=0) > 0
    found = [(column, 0.0, np.inf) for column in np.flatnonzero(is_bit & varies).tolist()]
    for column in np.flatnonzero(~is_bit & varies).tolist():
        values, positions = np.unique(X[:, column], return_inverse=True)
        if n_levels[column]:
            found += [(column, level - 1, level) for level in values.tolist()]
        else:
            found += [(column, cut, np.inf) for cut in _cuts(values, np.bincount(positions, weights))]
    columns, low, high = np.array(sorted(found)).reshape(-1, 3).T
    return Items(columns.astype(int), low, high)


def _cuts(values: np.ndarray, weights: np.ndarray) -> set[float]:
    """The roundest number within five percentiles of each decile, or between each two of a few values."""
    edges = np.arange(len(values))
    if len(values) > _N_BANDS:
        edges = np.searchsorted(
            np.cumsum(weights) / weights.sum(), (np.arange(_N_BANDS) + 0.5) / _N_BANDS - 1e-9
        )
    starts = edges[:-1].clip(max=len(values) - 2)
    return set(map(roundest, values[starts].tolist(), values[np.maximum(edges[1:], starts + 1)].tolist()))


def roundest(low: float, high: float) -> float:
    """From `low` up to but not including `high`.

    >>> roundest(61, 68), roundest(0.31, 0.34), roundest(-3, 12), roundest(2, 3), roundest(130, 260)
    (65.0, 0.32, 0.0, 2.0, 200.0)
    """
    if low <= 0 < high:
        return 0.0
    first = math.floor(math.log10(max(abs(low), abs(high))))
    for power in range(first, max(first - 17, -300), -1):
        for digit in (5, 1):
            multiple = round((low + high) / 2 / (digit * 10.0**power))
            for near in (multiple, multiple - 1):
                if low <= (cut := float(f"{near * digit}e{power}")) < high:
                    return cut
    return low


def _relevance(has: np.ndarray, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """In proportion to each item's squared correlation with the class."""
    shares = weights / weights.sum()
    mean = shares @ has
    return ((shares * (y - shares @ y)) @ has) ** 2 / (mean * (1 - mean)).clip(1e-12)


def _balanced(risks: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The risks and weights that the rows would have if the classes were equally common."""
    prevalence = np.average(risks, weights=weights)
    as_case, as_other = risks / prevalence, (1 - risks) / (1 - prevalence)
    return as_case / (as_case + as_other), weights * (as_case + as_other) / 2


def _smoothed(has: np.ndarray, y: np.ndarray, weights: np.ndarray, relevance: np.ndarray) -> np.ndarray:
    """Risks by ridge regression on all items. The prior gives the log-odds a variance of 1, shared among the
    items by their relevance and rarity.
    """
    shares = weights / weights.sum()
    mean, start = shares @ has, logit(shares @ y)
    variances = (mean * (1 - mean)).clip(0)
    prior = relevance / (np.sqrt(variances) + _LEAST_SPREAD)
    scale = np.sqrt(prior / (prior @ variances or 1))

    def odds_of(found: np.ndarray) -> np.ndarray:
        return start + found[0] + has @ (scale * found[1:]) - mean @ (scale * found[1:])

    def loss(found: np.ndarray) -> tuple[float, np.ndarray]:
        odds = odds_of(found)
        errors = weights * (expit(odds) - y)
        gradient = np.append(errors.sum(), scale * (errors @ has - mean * errors.sum()) + found[1:])
        return weights @ (np.logaddexp(0, odds) - y * odds) + found[1:] @ found[1:] / 2, gradient

    return expit(odds_of(minimize(loss, np.zeros(len(mean) + 1), jac=True, method="L-BFGS-B").x))
