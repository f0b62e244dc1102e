"""imbalanced-learn's ADASYN, made safe on integers and on very rare classes."""

from typing import Any

import numpy as np
from imblearn.over_sampling import ADASYN
from sklearn.utils import check_random_state

from binfeat_dask.methods.adjustments import at_most
from binfeat_dask.methods.parameters import COUNT
from binfeat_dask.methods.samplers.oversampler import NothingToAdd, Oversampler, RowMaker
from binfeat_dask.methods.samplers.smote import rows_made_by


class GuardedADASYN(Oversampler):
    """imbalanced-learn's ADASYN (He et al. 2008), on float64, and with a note where it would raise.

    Each row's share is rounded, so the classes end up only roughly equal.

    Parameters
    ----------
    sampling_strategy : float, str, dict or callable, default="auto"
        As in imbalanced-learn. "auto" enlarges every class to the size of the largest.
    n_neighbors : int, default=5
        Lowered, with a note, for a class that has too few rows.
    random_state : int, RandomState or None, default=None

    Attributes
    ----------
    notes_ : list of str

    Examples
    --------
    >>> X, y = np.sqrt(np.arange(20))[:, None], [1] * 6 + [0] * 14
    >>> np.bincount(GuardedADASYN(random_state=0).fit_resample(X, y)[1]).tolist()
    [14, 13]
    """

    parameter_rules = {**Oversampler.parameter_rules, "n_neighbors": [COUNT]}

    def __init__(
        self, *, sampling_strategy: Any = "auto", n_neighbors: int = 5, random_state: Any = None
    ) -> None:
        super().__init__(sampling_strategy=sampling_strategy)
        self.n_neighbors = n_neighbors
        self.random_state = random_state

    def _row_maker(self, X: np.ndarray, y: np.ndarray) -> RowMaker:
        # ADASYN draws all classes from one stream, whereas SMOTE seeds each afresh.
        random = check_random_state(self.random_state)

        def make_rows(label: Any, wanted: int) -> np.ndarray:
            k = at_most(self, "n_neighbors", np.count_nonzero(y == label) - 1, label)
            try:
                return rows_made_by(ADASYN(n_neighbors=k, random_state=random), X, y == label, wanted)
            except (RuntimeError, ValueError) as error:
                if "belong to the majority" in str(error):
                    raise NothingToAdd("none of its rows has a neighbour of another class") from error
                if "No samples will be generated" in str(error):
                    raise NothingToAdd(f"each row's share of the {wanted} wanted rounds to 0") from error
                raise

        return make_rows
