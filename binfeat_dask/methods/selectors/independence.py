"""What the selectors that test a column's independence of the class share."""

import numpy as np

from binfeat_dask.methods.selectors.contingency import tabulate
from binfeat_dask.methods.selectors.discretize import discretized
from binfeat_dask.methods.selectors.ranking_selector import RankingSelector, Training, by_score


class IndependenceSelector(RankingSelector):
    """Compares each column's table of level by class with what independence would give."""

    takes_packed = True

    def _rank(self, training: Training) -> tuple[np.ndarray, np.ndarray]:
        tables = tabulate(discretized(training))
        level_weights, class_weights = (
            tables.known.sum(axis=0),
            np.bincount(training.labels, training.weights),
        )
        shares = ratio_or_zero(level_weights, tables.by_column(level_weights)[tables.column])
        observed = tables.known + tables.missing.take(tables.column, axis=1) * shares
        terms = self._terms(observed, class_weights[:, None] * shares, class_weights.sum())
        varies = tables.by_column(level_weights > 0) > 1
        return by_score(tables.by_column(terms.sum(axis=0)).clip(min=0) * varies)

    def _terms(self, observed: np.ndarray, expected: np.ndarray, total: float) -> np.ndarray:
        raise NotImplementedError


def ratio_or_zero(numerator: np.ndarray, denominator: np.ndarray) -> np.ndarray:
    return numerator / np.where(denominator > 0, denominator, np.inf)
