"""What our oversamplers share: float64 rows, one class at a time, and a note where nothing can be added."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from imblearn.over_sampling.base import BaseOverSampler
from imblearn.utils import check_target_type
from scipy import sparse
from sklearn.utils.validation import validate_data

from binfeat_dask.compiled import kernel
from binfeat_dask.methods.adjustments import Cause, announce
from binfeat_dask.methods.numerics.neighbors import distance_grid, nearest
from binfeat_dask.methods.parameters import FUNCTION, MAPPING, SEED, check_parameters, reals, words
from binfeat_dask.methods.validation import draw_seed

# Takes a class and the number of rows wanted for it, and gives the new rows.
RowMaker = Callable[[Any, int], np.ndarray]


class NothingToAdd(Exception):
    """The method has no way to enlarge this class. The message says why."""


class Oversampler(BaseOverSampler):
    """Returns the original rows as float64, then each class's new rows. A subclass writes `_row_maker`."""

    parameter_rules: dict[str, Any] = {
        "sampling_strategy": [
            reals("(0, 1]"),
            words("auto", "minority", "not minority", "not majority", "all"),
            MAPPING,
            FUNCTION,
        ],
        "random_state": SEED,
    }

    def fit_resample(self, X: Any, y: Any, **params: Any) -> tuple[Any, Any]:
        check_parameters(self)
        # imbalanced-learn casts a data frame back to the types it came with, which would truncate new rows.
        if hasattr(X, "columns") and any(getattr(kind, "subtype", kind) != np.float64 for kind in X.dtypes):
            X = X.astype(np.float64)
        return super().fit_resample(X, y, **params)

    def _check_X_y(self, X: Any, y: Any) -> tuple[Any, np.ndarray, bool]:
        y, one_hot = check_target_type(y, indicate_one_vs_all=True)
        X, y = validate_data(self, X, y, dtype=np.float64, order="C", accept_sparse=["csr", "csc"])
        return X, y, one_hot

    def _fit_resample(self, X: Any, y: np.ndarray) -> tuple[Any, np.ndarray]:
        self.notes_: list[str] = []
        rows, labels = [X.toarray(order="C") if sparse.issparse(X) else X], [y]
        make_rows = self._row_maker(rows[0], y)
        for label, wanted in self.sampling_strategy_.items():
            if wanted == 0:
                continue
            try:
                if np.count_nonzero(y == label) == 1:
                    raise NothingToAdd("it has only one row")
                rows.append(make_rows(label, int(wanted)))
                labels.append(np.full(len(rows[-1]), label, y.dtype))
            except NothingToAdd as reason:
                announce(self, Cause.NO_ROWS_ADDED, f"no rows added, as {reason}", label, wanted=wanted)
        stacked = np.concatenate(rows)
        return type(X)(stacked) if sparse.issparse(X) else stacked, np.concatenate(labels)

    def _row_maker(self, X: np.ndarray, y: np.ndarray) -> RowMaker:
        raise NotImplementedError


@dataclass(frozen=True)
class Minority:
    """The class being enlarged, in a table that was shuffled so that file order settles no tie."""

    label: Any
    wanted: int
    table: np.ndarray
    belongs: np.ndarray  # whether each row of the table is in the class
    rows: np.ndarray  # the class's own rows, which all other indices refer to
    origins: np.ndarray  # where they stood in the input
    grid: float
    random: np.random.Generator

    def nearest_in_table(self, k: int) -> np.ndarray:
        return nearest(self.table, k, self.rows, own=np.flatnonzero(self.belongs), grid=self.grid)[0]

    def in_input_order(self, values: np.ndarray) -> np.ndarray:
        return values[np.argsort(self.origins)]


class Segments(NamedTuple):
    """Each new row lies the share `gaps` of the way from one of the class's rows to another."""

    starts: np.ndarray
    ends: np.ndarray
    gaps: np.ndarray


class SegmentOversampler(Oversampler):
    """Puts new rows between two rows of their class. A subclass writes `_segments`."""

    parameter_rules = {**Oversampler.parameter_rules, "counts": [words("balance", "smotefamily")]}
    # Fitted attributes that `_segments` fills, each a dictionary by class.
    _findings: tuple[str, ...] = ()

    def __init__(
        self, *, sampling_strategy: Any = "auto", counts: str = "balance", random_state: Any = None
    ) -> None:
        super().__init__(sampling_strategy=sampling_strategy)
        self.counts = counts
        self.random_state = random_state

    def _row_maker(self, X: np.ndarray, y: np.ndarray) -> RowMaker:
        for name in self._findings:
            setattr(self, name, {})
        random = np.random.default_rng(draw_seed(self.random_state))
        order = random.permutation(len(X))
        table, labels, grid = X[order], y[order], distance_grid(X)

        def make_rows(label: Any, wanted: int) -> np.ndarray:
            belongs = labels == label
            minority = Minority(label, wanted, table, belongs, table[belongs], order[belongs], grid, random)
            new_rows = self._segments(minority)
            return _interpolate(minority.rows, *new_rows, np.empty((len(new_rows.gaps), X.shape[1])))

        return make_rows

    def _segments(self, minority: Minority) -> Segments:
        raise NotImplementedError

    def _allot(self, minority: Minority, bases: np.ndarray, divisor: int) -> np.ndarray:
        """The base of each new row, in the order given. smotefamily gives each ⌊wanted / divisor⌋ rows."""
        if self.counts == "smotefamily":
            if minority.wanted < divisor:
                raise NothingToAdd(
                    f"counts='smotefamily' rounds {minority.wanted}/{divisor} a base down to 0"
                )
            return np.repeat(bases, minority.wanted // divisor)
        each, remainder = divmod(minority.wanted, len(bases))
        counts = np.full(len(bases), each)
        counts[minority.random.choice(len(bases), remainder, replace=False)] += 1
        return np.repeat(bases, counts)


@kernel()
def _interpolate(
    rows: np.ndarray, starts: np.ndarray, ends: np.ndarray, gaps: np.ndarray, new_rows: np.ndarray
) -> np.ndarray:
    for new in range(len(gaps)):
        start, end, gap = rows[starts[new]], rows[ends[new]], gaps[new]
        for column in range(len(start)):
            new_rows[new, column] = start[column] + gap * (end[column] - start[column])
    return new_rows
