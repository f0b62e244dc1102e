"""Selection by chi-squared."""

import numpy as np

from binfeat_dask.methods.selectors.independence import IndependenceSelector, ratio_or_zero


class ChiSquaredSelector(IndependenceSelector):
    """Ranks columns by Pearson's chi-squared statistic with the class (Liu and Setiono 1995), as Weka does.

    Numbers are first cut into intervals (Fayyad and Irani 1993), and score 0 if no cut pays. Rows with a
    missing value are shared among the levels. scikit-learn's `chi2` is another statistic, meant for counts.

    Parameters
    ----------
    k : int, default=10
    n_levels : array-like of shape (n_features,) or None, default=None
        Both as in `RankingSelector`.

    Attributes
    ----------
    order_ : ndarray of shape (n_features,)
    scores_ : ndarray of shape (n_features,)
    notes_ : list of str

    Examples
    --------
    >>> ChiSquaredSelector(k=1).fit([[0, 0], [1, 0], [0, 1], [1, 1]], [0, 0, 1, 1]).scores_.tolist()
    [0.0, 4.0]
    """

    def _terms(self, observed: np.ndarray, expected: np.ndarray, total: float) -> np.ndarray:
        return ratio_or_zero((observed - expected) ** 2, expected)
