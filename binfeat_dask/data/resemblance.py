"""Telling from the data that a column names subjects with several rows each, whatever it is called.

Rows that share a subject resemble each other far more than rows of neighbouring values do. Under a
measurement such as weight, neighbours are as alike as equals.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from binfeat_dask.data.levels import FEW_LEVELS
from binfeat_dask.data.matrix import as_floats

_FEWEST_SETS = 5
_MOST_SETS, _MOST_PAIRS_A_SET = 300, 3
_MOST_VALUES = 4000
_MOST_COLUMNS = 128
_MOST_LEVELS = 20
_MOST_ROWS_A_SUBJECT = 20
# The share of the difference between neighbours that sharing a value removes.
_FAINT, _CLEAR, _STRIKING = 0.12, 0.3, 0.5
# The chance that a table of unrelated rows shows any resemblance at all.
_FALSE_ALARMS = 1e-4


@dataclass(frozen=True)
class Evidence:
    # 0 unless it is beyond chance.
    resemblance: float
    # Whether several columns, or the class, stay the same within its sets and differ between them.
    has_fixed_traits: bool
    has_one_class: bool
    has_small_sets: bool

    @property
    def is_clear(self) -> bool:
        return self.has_small_sets and self.resemblance >= (_FAINT if self.has_one_class else _CLEAR)

    @property
    def is_striking(self) -> bool:
        return self.has_small_sets and self.resemblance >= (_FAINT if self.has_one_class else _STRIKING)

    @property
    def is_possible(self) -> bool:
        if self.has_small_sets:
            return self.resemblance >= _FAINT or self.has_fixed_traits or self.has_one_class
        return self.resemblance >= (_FAINT if self.has_one_class else _STRIKING)


class Profiles:
    """The rows, on scales where every column differs about as much between two of them."""

    def __init__(self, X: np.ndarray, n_levels: Mapping[int, int], y: np.ndarray) -> None:
        """`n_levels` is for the categories, by position."""
        sample = as_floats(X[:: len(X) // 2000 + 1, :: X.shape[1] // 20_000 + 1])
        columns = np.arange(X.shape[1])[:: X.shape[1] // 20_000 + 1]
        ordered = np.sort(sample, axis=0)
        # Columns that are nearly all one value, and a second id, tell little.
        usual = np.nan_to_num(
            ordered[np.maximum((~np.isnan(ordered)).sum(axis=0) - 1, 0) // 2, range(len(columns))]
        )
        spread = np.minimum(((sample < usual) | (sample > usual)).mean(axis=0), 0.5)
        spread[[n_levels.get(column, 0) > _MOST_LEVELS for column in columns.tolist()]] = 0
        best = np.argsort(-spread, kind="stable")[: min(_MOST_COLUMNS, np.count_nonzero(spread))]
        self.columns, self._y = columns[best], y
        self._is_category = np.isin(self.columns, list(n_levels))
        self._values = np.empty((len(X), len(best)), np.float32)
        for at, (column, known) in enumerate(zip(self.columns, ordered.T[best], strict=True)):
            values = as_floats(X[:, column])
            if not self._is_category[at]:
                # By rank, so that a long tail does not decide. A gap stands in the middle.
                marks = known[~np.isnan(known)][:: len(known) // 64 + 1]
                ranks = (marks.searchsorted(values) + marks.searchsorted(values, "right")) / (2 * len(marks))
                values = np.where(np.isnan(values), 0.5, ranks) * np.sqrt(3)
            self._values[:, at] = np.nan_to_num(values, nan=-1)

    def _differences(self, pairs: np.ndarray) -> np.ndarray:
        """Pairs × columns, about 0.5 on average between unrelated rows."""
        first, second = self._values[pairs]
        return np.where(self._is_category, 0.5 * (first != second), (first - second) ** 2)

    def weigh(self, values: np.ndarray, own: int, units: np.ndarray, n_tried: int) -> Evidence | None:
        """`values` order the rows, with NaN for a gap, and are column `own` of X if they are in it.

        Rows of one `unit` are known to belong together, so their likeness is no evidence.
        """
        others = self.columns != own
        if not others.any() or (found := _pairs(values, units)) is None:
            return None
        same, near, rows_a_value = found
        within, between = (self._differences(pairs)[:, others] for pairs in (same, near))
        strangers = self._differences(np.array([near[0], np.random.RandomState(0).permutation(near[1])]))
        gains, usual = between.mean(axis=0) - within.mean(axis=0), strangers.mean(axis=0)[others]
        # One column that follows from the value, as a chapter does from a diagnosis, makes no subject.
        rest = np.arange(len(gains)) != gains.argmax()
        resemblance = gains[rest].sum() / max(usual[rest].sum(), 1e-9)
        least = np.sqrt(2 * np.log(n_tried / _FALSE_ALARMS))
        totals = [np.log(part.sum(axis=1) + 0.2 * usual.sum() + 1e-9) for part in (within, between)]
        is_real = _z_score(*totals) > least
        n_fixed = int(((within.mean(axis=0) <= 0.02 * usual) & (gains > 0.5 * usual) & (usual > 0.2)).sum())
        mixed = [(self._y[pairs[0]] != self._y[pairs[1]]).astype(float) for pairs in (same, near)]
        has_one_class = mixed[0].mean() <= 0.1 * mixed[1].mean() and _z_score(*mixed) > least - 2 * is_real
        return Evidence(
            float(resemblance * is_real),
            n_fixed >= 3 and same.shape[1] >= 4 * _FEWEST_SETS,
            bool(has_one_class),
            rows_a_value <= _MOST_ROWS_A_SUBJECT,
        )


def _z_score(within: np.ndarray, between: np.ndarray) -> float:
    error = between.std() * np.sqrt(1 / len(within) + 1 / len(between))
    return float((between.mean() - within.mean()) / error) if error else 0


def _pairs(values: np.ndarray, units: np.ndarray) -> tuple[np.ndarray, np.ndarray, float] | None:
    """Pairs of rows with one value, pairs with neighbouring values, and the rows that a value has."""
    is_known = ~np.isnan(values)
    distinct = np.unique(values[is_known])
    if len(distinct) <= FEW_LEVELS or is_known.sum() - len(distinct) < _FEWEST_SETS:
        return None
    middle = distinct[max(len(distinct) - _MOST_VALUES, 0) // 2 :][:_MOST_VALUES]
    # RandomState's stream is frozen, so the answer is the same under every NumPy release.
    random = np.random.RandomState(0)
    rows = random.permutation(np.flatnonzero((values >= middle[0]) & (values <= middle[-1])))[:50_000]
    rows = (
        rows[np.sort(np.unique(units[rows], return_index=True)[1])] if units.max() < len(units) - 1 else rows
    )
    rows = rows[np.argsort(values[rows], kind="stable")]
    starts = np.flatnonzero(np.diff(values[rows], prepend=-np.inf))
    sizes = np.diff(starts, append=len(rows))
    sets = random.permutation(np.flatnonzero(sizes > 1))[:_MOST_SETS]
    if len(sets) < _FEWEST_SETS:
        return None
    n_pairs = np.minimum(sizes[sets] // 2, _MOST_PAIRS_A_SET)
    offsets = 2 * (np.arange(n_pairs.sum()) - np.repeat(n_pairs.cumsum() - n_pairs, n_pairs))
    sets = np.repeat(sets, n_pairs)
    same = rows[[starts[sets] + offsets, starts[sets] + offsets + 1]]
    last = len(starts) - 1
    beside = np.append(np.abs(sets - 1), last - np.abs(last - sets - 1))
    near = np.array([same.ravel(), rows[starts[beside] + np.tile(offsets, 2) % sizes[beside]]])
    return same, near, is_known.sum() / len(distinct)
