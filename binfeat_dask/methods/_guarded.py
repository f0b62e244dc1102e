"""imbalanced-learn's oversamplers, made safe on integers and on very rare classes."""

from functools import partial
from numbers import Integral
from typing import Any

import numpy as np
from imblearn.over_sampling import ADASYN, SMOTE, BorderlineSMOTE, RandomOverSampler
from sklearn.utils import check_random_state
from sklearn.utils._param_validation import Interval

from binfeat_dask.methods._base import announce
from binfeat_dask.methods._oversampler import NothingToAdd, Oversampler, RowMaker

_COUNT = [Interval(Integral, 1, None, closed="left")]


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

    _parameter_constraints = {**Oversampler._parameter_constraints, "k_neighbors": _COUNT}

    def __init__(
        self, *, sampling_strategy: Any = "auto", k_neighbors: int = 5, random_state: Any = None
    ) -> None:
        super().__init__(sampling_strategy=sampling_strategy)
        self.k_neighbors = k_neighbors
        self.random_state = random_state

    def _row_maker(self, X: np.ndarray, y: np.ndarray) -> RowMaker:
        return partial(self._make_rows, X, y)

    def _make_rows(self, X: np.ndarray, y: np.ndarray, label: Any, wanted: int) -> np.ndarray:
        k = self._at_most("k_neighbors", np.count_nonzero(y == label) - 1, label)
        return _new_rows(SMOTE(k_neighbors=k, random_state=self.random_state), X, y == label, wanted)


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

    _parameter_constraints = {**GuardedSMOTE._parameter_constraints, "m_neighbors": _COUNT}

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
            k_neighbors=self._at_most("k_neighbors", np.count_nonzero(y == label) - 1, label),
            m_neighbors=self._at_most("m_neighbors", len(X) - 1, label),
            random_state=self.random_state,
        )
        rows = _new_rows(sampler, X, y == label, wanted)
        if not len(rows):
            raise NothingToAdd("none of its rows is on the border")
        return rows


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

    _parameter_constraints = {**Oversampler._parameter_constraints, "n_neighbors": _COUNT}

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
            k = self._at_most("n_neighbors", np.count_nonzero(y == label) - 1, label)
            try:
                return _new_rows(ADASYN(n_neighbors=k, random_state=random), X, y == label, wanted)
            except (RuntimeError, ValueError) as error:
                if "belong to the majority" in str(error):
                    raise NothingToAdd("none of its rows has a neighbour of another class") from error
                if "No samples will be generated" in str(error):
                    raise NothingToAdd(f"each row's share of the {wanted} wanted rounds to 0") from error
                raise

        return make_rows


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

    _parameter_constraints = Oversampler._parameter_constraints

    def __init__(self, *, sampling_strategy: Any = "auto", random_state: Any = None) -> None:
        super().__init__(sampling_strategy=sampling_strategy, random_state=random_state)

    def _fit_resample(self, X: Any, y: np.ndarray) -> tuple[Any, np.ndarray]:
        self.notes_: list[str] = []
        for label, wanted in self.sampling_strategy_.items():
            if wanted and np.count_nonzero(y == label) == 1:
                announce(self, f"class {label}: every new row is a copy of its only row")
        return super()._fit_resample(X, y)


def _new_rows(sampler: Any, X: np.ndarray, belongs: np.ndarray, wanted: int) -> np.ndarray:
    # The rows are checked already, and checking them again would double the time on a small table.
    sampler.sampling_strategy_ = {1: wanted}
    return sampler._fit_resample(X, belongs.astype(np.int64))[0][len(X) :]
