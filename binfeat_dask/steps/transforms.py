"""The fitted steps that lead from a dataset's columns to a classifier's. Each is called on other rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from binfeat_dask.data.matrix import is_gap
from binfeat_dask.packed import PackedBits, beside
from binfeat_dask.steps.encoding import Columns


@dataclass(frozen=True, eq=False)
class Cleaning:
    kept: np.ndarray
    # For each of the dataset's columns: what fills its gaps and, for a category, the levels that were seen.
    fillings: np.ndarray
    levels: dict[int, np.ndarray]
    # The dataset's columns that get an indicator of their gaps.
    marked: list[int]

    def __call__(self, X: np.ndarray) -> np.ndarray:
        marks, X = is_gap(X.take(self.marked, axis=1)), X.take(self.kept, axis=1)
        fillings = self.fillings[self.kept]
        X = X.filled(fillings) if isinstance(X, PackedBits) else np.where(is_gap(X), fillings, X)
        for position in np.flatnonzero(np.isin(self.kept, list(self.levels))) if self.levels else ():
            seen, values = self.levels[self.kept[position]], X[:, position]
            X[:, position] = np.where(np.isin(values, seen), np.searchsorted(seen, values), len(seen))
        return beside(X, marks) if self.marked else X


@dataclass(frozen=True, eq=False)
class Selection:
    kept: np.ndarray

    def __call__(self, X: np.ndarray) -> np.ndarray:
        return X.take(self.kept, axis=1)


@dataclass(frozen=True, eq=False)
class Extraction:
    extractor: Any
    # Those that it is given.
    columns: Columns

    def __call__(self, X: np.ndarray) -> np.ndarray:
        return dense(self.extractor.transform(self.columns.encode(X)))


@dataclass(frozen=True)
class Encoding:
    columns: Columns

    def __call__(self, X: np.ndarray) -> np.ndarray:
        return self.columns.encode(X)


def dense(table: Any) -> np.ndarray:
    rows = np.ascontiguousarray(table.toarray() if hasattr(table, "toarray") else table, dtype=np.float64)
    # Some classifiers would take such values for gaps, and go on.
    if not np.isfinite(rows).all():
        raise ValueError("the columns that it made are not all finite numbers")
    return rows
