"""Random oversampling."""

from typing import Any

import numpy as np
from imblearn.over_sampling import RandomOverSampler

from binfeat_dask.methods.adjustments import Cause, announce
from binfeat_dask.methods.samplers.oversampler import Oversampler


class GuardedRandomOverSampler(RandomOverSampler):
    """imbalanced-learn's random oversampling: copies of rows, drawn with replacement, of any type.

    Its smoothed bootstrap is left out, since that would add noise to the codes of categories.

    Parameters
    ----------
    sampling_strategy : float, str, dict or callable, default="auto"
        As in imbalanced-learn. "auto" enlarges every class to the size of the largest.
    random_state : int, RandomState or None, default=None

    Attributes
    ----------
    sample_indices_ : ndarray of int
        The input row of each output row.
    notes_ : list of str

    Examples
    --------
    >>> X, y = np.arange(20)[:, None], [1] * 6 + [0] * 14
    >>> np.bincount(GuardedRandomOverSampler(random_state=0).fit_resample(X, y)[1]).tolist()
    [14, 14]
    """

    parameter_rules = Oversampler.parameter_rules

    def __init__(self, *, sampling_strategy: Any = "auto", random_state: Any = None) -> None:
        super().__init__(sampling_strategy=sampling_strategy, random_state=random_state)

    def _fit_resample(self, X: Any, y: np.ndarray) -> tuple[Any, np.ndarray]:
        self.notes_: list[str] = []
        for label, wanted in self.sampling_strategy_.items():
            if wanted and np.count_nonzero(y == label) == 1:
                announce(
                    self, Cause.TOO_FEW_ROWS, "every new row is a copy of its only row", label, wanted=wanted
                )
        return super()._fit_resample(X, y)
