"""Selection by correlation with the class."""

import numpy as np
from sklearn.utils import assert_all_finite

from binfeat_dask.compiled import kernel
from binfeat_dask.methods.adjustments import Cause, announce
from binfeat_dask.methods.selectors.contingency import filled, tabulate
from binfeat_dask.methods.selectors.independence import ratio_or_zero
from binfeat_dask.methods.selectors.ranking_selector import RankingSelector, Training, by_score


class CorrelationSelector(RankingSelector):
    """Ranks columns by their absolute Pearson correlation with the class (Hall 1999), as Weka does.

    Each class, and each level of a category, is taken against the rest, and the results are averaged by their
    shares of the rows. Missing values are filled with the mean or the mode; row weights play no other part.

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
    >>> CorrelationSelector(k=1).fit([[0, 1], [1, 1], [0, 0], [1, 0]], [0, 0, 1, 1]).scores_.tolist()
    [0.0, 1.0]
    """

    takes_packed = _sees_infinities = True

    def _rank(self, training: Training) -> tuple[np.ndarray, np.ndarray]:
        if np.ptp(training.weights):
            announce(self, Cause.WEIGHTS_IGNORED, "row weights are used only to impute missing values")
        labels, n_rows, sizes = training.labels, len(training.X), np.bincount(training.labels)
        tables = tabulate(training._replace(weights=np.ones(n_rows)))
        sums, squares = np.zeros(tables.missing.shape), np.zeros(len(training.n_levels))
        if not training.n_levels.all():
            _add_moments(training.X, labels, sums, squares)
        # Infinities and gaps show in the sums, which spares a whole table a search for them.
        if not np.isfinite(squares).all():
            assert_all_finite(training.X, allow_nan=True, input_name="X")
        if tables.missing.any() or np.isnan(squares).any():
            return self._rank(training._replace(X=filled(training), weights=np.ones(n_rows)))
        counts = tables.known.sum(axis=0)
        scores = tables.by_column(counts / n_rows * _correlation(tables.known, counts, sizes))
        if not training.n_levels.all():
            scores = np.where(training.n_levels, scores, _correlation(sums, squares, sizes))
        return by_score(scores)


def _correlation(class_sums: np.ndarray, squares: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """The mean over the rows' classes of |Pearson(x, in that class)|, from the sums of x and of x²."""
    n_rows, sums = sizes.sum(), class_sums.sum(axis=0)
    covariances = np.abs(n_rows * class_sums - sizes[:, None] * sums)
    factors = sizes / n_rows / np.sqrt(sizes * (n_rows - sizes))
    return ratio_or_zero(
        (factors[:, None] * covariances).sum(axis=0), np.sqrt((n_rows * squares - sums**2).clip(min=0))
    )


@kernel()
def _add_moments(X: np.ndarray, labels: np.ndarray, class_sums: np.ndarray, squares: np.ndarray) -> None:
    """Measured from the first row, so that a large offset costs no precision."""
    origin = X[0]
    for row in range(len(X)):
        cells, sums = X[row], class_sums[labels[row]]
        for column in range(len(cells)):
            value = cells[column] - origin[column]
            sums[column] += value
            squares[column] += value * value
