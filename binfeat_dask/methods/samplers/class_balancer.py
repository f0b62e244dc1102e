"""Row weights that balance the classes."""

import numpy as np

from binfeat_dask.methods.samplers.row_sampler import RowSampler


class ClassBalancer(RowSampler):
    """Weka's ClassBalancer (Witten, Frank and Hall 2011): keeps every row, and gives each class equal weight.

    It has no effect unless `sample_weight_` is passed to the classifier, which a `Pipeline` does not do.

    Attributes
    ----------
    sample_indices_ : ndarray of int
        Every row, in order.
    sample_weight_ : ndarray
        They sum to the number of rows.
    notes_ : list of str

    Examples
    --------
    >>> balancer = ClassBalancer()
    >>> _ = balancer.fit_resample(np.arange(5)[:, None], [1, 0, 0, 0, 0])
    >>> balancer.sample_weight_.tolist()
    [2.5, 0.625, 0.625, 0.625, 0.625]
    """

    def __init__(self) -> None:
        """imbalanced-learn's own constructor would add a `sampling_strategy` parameter."""

    def _choose(
        self, classes: np.ndarray, labels: np.ndarray, sizes: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        return np.arange(len(labels)), len(labels) / (len(sizes) * sizes)
