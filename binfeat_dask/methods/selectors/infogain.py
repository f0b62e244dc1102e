"""Selection by information gain."""

import numpy as np
from scipy.special import rel_entr

from binfeat_dask.methods.selectors.independence import IndependenceSelector


class InfoGainSelector(IndependenceSelector):
    """Ranks columns by the bits that they tell about the class (Quinlan 1986), as Weka does.

    Numbers and missing values are treated as in `ChiSquaredSelector`.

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
    >>> InfoGainSelector(k=1).fit([[0, 0], [1, 0], [0, 1], [1, 1]], [0, 0, 1, 1]).scores_.tolist()
    [0.0, 1.0]
    """

    def _terms(self, observed: np.ndarray, expected: np.ndarray, total: float) -> np.ndarray:
        return rel_entr(observed, expected) / (total * np.log(2))
