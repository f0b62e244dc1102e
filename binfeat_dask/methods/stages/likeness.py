"""A fitted kernel model: a row's likeness to each training row, weighted."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from binfeat_dask.methods.numerics.bit_sums import add_shared, add_shared_by_rows, column_sums, row_sums
from binfeat_dask.methods.numerics.projection import project
from binfeat_dask.methods.numerics.terms import Terms
from binfeat_dask.methods.stages import Stage
from binfeat_dask.packed import PackedBits

_BATCH_ROWS = 256


class Reference(NamedTuple):
    """The training rows, as new rows are compared with them."""

    terms: Terms
    squared_weights: np.ndarray
    # Terms × rows, each times its squared weight; or else the words of a packed table, unweighted.
    columns: np.ndarray
    squared_lengths: np.ndarray
    # Between two training rows.
    mean_squared_distance: float
    # As if every row had one more faint 1, so that two empty rows are alike.
    faint: float

    def products(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Of each row with each training row, and with itself."""
        X, weights = self.terms(X), self.squared_weights
        if self.columns.dtype != np.uint64:
            X = np.asarray(X, float)
            return project(X, np.zeros(X.shape[1]), self.columns), (X * X * weights).sum(axis=1)
        products = np.zeros((len(X), len(self.squared_lengths)))
        if isinstance(X, PackedBits):
            add_shared(X.ones, self.columns, weights, products)
            return products, row_sums(X.ones, weights, len(X))
        add_shared_by_rows(X, self.columns, weights, products)
        return products, (X * X * weights).sum(axis=1)

    def slopes(self, coefficients: np.ndarray) -> np.ndarray:
        """Of each term, under the linear kernel."""
        if self.columns.dtype == np.uint64:
            return column_sums(self.columns, coefficients) * self.squared_weights
        return self.columns @ coefficients

    def kernel(self, name: str, products: np.ndarray, squared_lengths: np.ndarray) -> np.ndarray:
        if name == "linear":
            return products
        unshared = squared_lengths[:, None] + self.squared_lengths - products
        if name == "rbf":
            unshared -= products
            return np.exp(np.divide(unshared, -self.mean_squared_distance, out=unshared), out=unshared)
        unshared += self.faint
        return np.divide(products + self.faint, unshared, out=unshared)


class Expansion(NamedTuple):
    reference: Reference
    # One for each training row.
    coefficients: np.ndarray
    intercept: float

    def log_odds(self, kernel: str, X: np.ndarray) -> np.ndarray:
        odds = np.empty(len(X))
        for first in range(0, len(X), _BATCH_ROWS):
            rows = slice(first, first + _BATCH_ROWS)
            likeness = self.reference.kernel(kernel, *self.reference.products(X[rows]))
            odds[rows] = np.multiply(likeness, self.coefficients, out=likeness).sum(axis=1)
        return odds + self.intercept


@dataclass(frozen=True, eq=False)
class Likeness(Stage):
    """An `Expansion`, given a row's terms."""

    kernel: str
    squared_weights: np.ndarray
    weighted_terms: np.ndarray
    squared_lengths: np.ndarray
    mean_squared_distance: float
    faint: float
    coefficients: np.ndarray
    intercept: float
    holds_rows = True

    def __call__(self, X: np.ndarray) -> np.ndarray:
        rows = self.squared_weights, self.weighted_terms, self.squared_lengths
        reference = Reference(Terms(np.arange(X.shape[1]), []), *rows, self.mean_squared_distance, self.faint)
        return Expansion(reference, self.coefficients, self.intercept).log_odds(self.kernel, X)[:, None]
