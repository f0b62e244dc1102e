"""imbalanced-learn's SMOTE, made safe on integers and on very rare classes."""

from functools import partial
from typing import Any

import numpy as np
from imblearn.over_sampling import SMOTE

from binfeat_dask.methods.adjustments import at_most
from binfeat_dask.methods.parameters import COUNT
from binfeat_dask.methods.samplers.oversampler import Oversampler, RowMaker


class GuardedSMOTE(Oversampler):
    """imbalanced-learn's SMOTE (Chawla et al. 2002), on float64, and with a note where it would raise.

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
    >>> X, y = np.arange(20)[:, None], [1] * 6 + [0] * 14
    >>> np.bincount(GuardedSMOTE(random_state=0).fit_resample(X, y)[1]).tolist()
    [14, 14]
    """

    parameter_rules = {**Oversampler.parameter_rules, "k_neighbors": [COUNT]}

    def __init__(
        self, *, sampling_strategy: Any = "auto", k_neighbors: int = 5, random_state: Any = None
    ) -> None:
        super().__init__(sampling_strategy=sampling_strategy)
        self.k_neighbors = k_neighbors
        self.random_state = random_state

    def _row_maker(self, X: np.ndarray, y: np.ndarray) -> RowMaker:
        return partial(self._make_rows, X, y)

    def _make_rows(self, X: np.ndarray, y: np.ndarray, label: Any, wanted: int) -> np.ndarray:
        k = at_most(self, "k_neighbors", np.count_nonzero(y == label) - 1, label)
        return rows_made_by(SMOTE(k_neighbors=k, random_state=self.random_state), X, y == label, wanted)


def rows_made_by(sampler: Any, X: np.ndarray, belongs: np.ndarray, wanted: int) -> np.ndarray:
    sampler.sampling_strategy = {1: np.count_nonzero(belongs) + wanted}
    return sampler.fit_resample(X, belongs.astype(np.int64))[0][len(X) :]
