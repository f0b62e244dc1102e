"""imbalanced-learn's Borderline-SMOTE, made safe on integers and on very rare classes."""

from typing import Any

import numpy as np
from imblearn.over_sampling import BorderlineSMOTE

from binfeat_dask.methods.adjustments import at_most
from binfeat_dask.methods.parameters import COUNT
from binfeat_dask.methods.samplers.oversampler import NothingToAdd
from binfeat_dask.methods.samplers.smote import GuardedSMOTE, rows_made_by


class GuardedBorderlineSMOTE(GuardedSMOTE):
    """imbalanced-learn's Borderline-SMOTE 1 (Han, Wang and Mao 2005), on float64, and never silently idle.

    Parameters
    ----------
    sampling_strategy : float, str, dict or callable, default="auto"
        As in imbalanced-learn. "auto" enlarges every class to the size of the largest.
    k_neighbors : int, default=5
        Lowered, with a note, for a class that has too few rows.
    m_neighbors : int, default=5
        How many neighbours decide whether a row is on the border. The default is R's smotefamily's;
        imbalanced-learn's own is 10.
    random_state : int, RandomState or None, default=None

    Attributes
    ----------
    notes_ : list of str

    Examples
    --------
    >>> X, y = np.sqrt(np.arange(20))[:, None], [1] * 6 + [0] * 14
    >>> np.bincount(GuardedBorderlineSMOTE(random_state=0).fit_resample(X, y)[1]).tolist()
    [14, 14]
    """

    parameter_rules = {**GuardedSMOTE.parameter_rules, "m_neighbors": [COUNT]}

    def __init__(
        self,
        *,
        sampling_strategy: Any = "auto",
        k_neighbors: int = 5,
        m_neighbors: int = 5,
        random_state: Any = None,
    ) -> None:
        super().__init__(
            sampling_strategy=sampling_strategy, k_neighbors=k_neighbors, random_state=random_state
        )
        self.m_neighbors = m_neighbors

    def _make_rows(self, X: np.ndarray, y: np.ndarray, label: Any, wanted: int) -> np.ndarray:
        sampler = BorderlineSMOTE(
            k_neighbors=at_most(self, "k_neighbors", np.count_nonzero(y == label) - 1, label),
            m_neighbors=at_most(self, "m_neighbors", len(X) - 1, label),
            random_state=self.random_state,
        )
        rows = rows_made_by(sampler, X, y == label, wanted)
        if not len(rows):
            raise NothingToAdd("none of its rows is on the border with another class")
        return rows
