"""A draw of rows whose class shares lean toward equal."""

from typing import Any

import numpy as np

from binfeat_dask.methods.adjustments import Cause, announce
from binfeat_dask.methods.parameters import FLAG, POSITIVE, SEED, reals
from binfeat_dask.methods.samplers.row_sampler import RowSampler, draw_rows, whole_rows


class Resample(RowSampler):
    """Weka's supervised Resample (Witten, Frank and Hall 2011): a draw whose class shares lean toward equal.

    Of n rows in K classes, a class of n_c gets ⌊size_percent/100 · ((1 − bias)·n_c + bias·n/K)⌋, but at least
    one. Rows keep their order.

    Parameters
    ----------
    bias : float, default=1.0
        1 makes the classes equal. Weka's default is 0, a bootstrap that balances nothing.
    size_percent : float, default=100
    replacement : bool, default=True
        Without it, a class gives at most the rows it has.
    random_state : int, RandomState or None, default=None

    Attributes
    ----------
    sample_indices_ : ndarray of int
        The input row of each output row.
    sample_weight_ : None
    notes_ : list of str

    Examples
    --------
    >>> X, y = np.arange(10)[:, None], [1] * 2 + [0] * 8
    >>> np.bincount(Resample(random_state=0).fit_resample(X, y)[1]).tolist()
    [5, 5]
    """

    parameter_rules = {
        "bias": [reals("[0, 1]")],
        "size_percent": [POSITIVE],
        "replacement": [FLAG],
        "random_state": SEED,
    }

    def __init__(
        self,
        *,
        bias: float = 1.0,
        size_percent: float = 100,
        replacement: bool = True,
        random_state: Any = None,
    ) -> None:
        self.bias = bias
        self.size_percent = size_percent
        self.replacement = replacement
        self.random_state = random_state

    def _choose(self, classes: np.ndarray, labels: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, None]:
        counts = whole_rows(self.size_percent / 100 * ((1 - self.bias) * sizes + self.bias * sizes.mean()))
        for label in classes[counts == 0]:
            announce(self, Cause.TOO_FEW_ROWS, "one row kept, though its share rounds to 0", label)
        if not self.replacement:
            for short in np.flatnonzero(counts > sizes):
                text = "draw lowered from {asked} to {used} rows"
                announce(
                    self, Cause.TOO_FEW_ROWS, text, classes[short], asked=counts[short], used=sizes[short]
                )
            counts = np.minimum(counts, sizes)
        return draw_rows(labels, np.maximum(counts, 1), self.replacement, self.random_state), None
