"""Random undersampling."""

from typing import Any

import numpy as np

from binfeat_dask.methods.parameters import FLAG, SEED, integers, reals
from binfeat_dask.methods.samplers.row_sampler import RowSampler, draw_rows, whole_rows


class SpreadSubsample(RowSampler):
    """Weka's SpreadSubsample (Witten, Frank and Hall 2011): drops random rows of the larger classes.

    Parameters
    ----------
    spread : float, default=1.0
        No class keeps more than this many times the smallest's rows. Weka's default is 0, no limit.
    max_count : int, default=0
        No class keeps more rows than this; 0 is no limit.
    keep_class_weights : bool, default=False
        Weight the kept rows so that each class's total is unchanged.
    random_state : int, RandomState or None, default=None

    Attributes
    ----------
    sample_indices_ : ndarray of int
        The input row of each output row.
    sample_weight_ : ndarray or None
        One weight for each output row, if `keep_class_weights`.
    notes_ : list of str

    Examples
    --------
    >>> X, y = np.arange(10)[:, None], [1] * 2 + [0] * 8
    >>> np.bincount(SpreadSubsample(spread=1.5, random_state=0).fit_resample(X, y)[1]).tolist()
    [3, 2]
    """

    parameter_rules = {
        "spread": [reals("[0, 0]"), reals("[1, inf)")],
        "max_count": [integers(0)],
        "keep_class_weights": [FLAG],
        "random_state": SEED,
    }

    def __init__(
        self,
        *,
        spread: float = 1.0,
        max_count: int = 0,
        keep_class_weights: bool = False,
        random_state: Any = None,
    ) -> None:
        self.spread = spread
        self.max_count = max_count
        self.keep_class_weights = keep_class_weights
        self.random_state = random_state

    def _choose(
        self, classes: np.ndarray, labels: np.ndarray, sizes: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray | None]:
        limit = min(self.spread * sizes.min() or np.inf, self.max_count or np.inf)
        counts = whole_rows(np.minimum(sizes, limit))
        return draw_rows(
            labels, counts, False, self.random_state
        ), sizes / counts if self.keep_class_weights else None
