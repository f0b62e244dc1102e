"""Tables from columns, data frames, arrays and sparse matrices."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from binfeat_dask.data import limits
from binfeat_dask.data.levels import texts_of
from binfeat_dask.data.matrix import are_bits, as_bits
from binfeat_dask.data.table import Table, numbered, tidy_names
from binfeat_dask.errors import InputError
from binfeat_dask.packed import PackedBits, column_spans, is_wide

_CELLS_AT_ONCE = 1_000_000


def from_columns(names: Sequence[object], n_rows: int, columns: Iterable[pd.Series | np.ndarray]) -> Table:
    limits.check_shape(n_rows, len(names))
    bits = np.zeros((n_rows, len(names)), np.int8, order="F")
    others = {}
    for position, cells in enumerate(columns):
        if cells.dtype.kind == "c":
            raise InputError(f"column {names[position]!r} holds complex numbers. Use real ones.")
        values: Any = cells
        if isinstance(cells, pd.Series) and pd.api.types.is_numeric_dtype(cells):
            values = cells.to_numpy(np.float64, na_value=np.nan)
        if values.dtype.kind in "biuf" and are_bits(values):
            bits[:, position] = as_bits(values)
        else:
            # Lists and the like cannot be compared until they are text.
            series = pd.Series(cells).reset_index(drop=True)
            others[position] = series.astype("str") if series.dtype == object else series
            limits.check_shape(n_rows, len(others), bits=False)
    return Table(tidy_names(names), bits, others)


def from_python(X: Any) -> Table:
    if isinstance(X, pd.DataFrame):
        return from_frame(X)
    if hasattr(X, "tocsr"):
        return from_matrix(X)
    try:
        if np.ma.isMaskedArray(X):
            X = np.ma.filled(X.astype(np.float64), np.nan)
        matrix = np.asarray(X)
    except ValueError as error:
        raise InputError("X is not a table. Give rows of equal length.") from error
    return from_matrix(matrix)


def from_frame(frame: pd.DataFrame) -> Table:
    dtype, *others = set(frame.dtypes) or {None}
    if isinstance(dtype, pd.SparseDtype) and dtype.fill_value == 0 and not others:
        table = from_matrix(frame.sparse.to_coo(), tidy_names(frame.columns))
    elif isinstance(dtype, np.dtype) and dtype.kind in "biuf" and not others:
        table = from_matrix(frame.to_numpy(), tidy_names(frame.columns))
    else:
        table = from_columns(list(frame.columns), len(frame), (cells for _, cells in frame.items()))
    # Unnamed integers are only where the rows once stood.
    if frame.index.name is None and pd.api.types.is_integer_dtype(frame.index):
        return table
    return replace(table, ids=tuple(texts_of(pd.Series(frame.index.to_flat_index()))))


def from_matrix(matrix: Any, names: Sequence[str] | None = None) -> Table:
    """From an array or a SciPy sparse matrix, which is never made dense as floats if it is 0/1."""
    if matrix.ndim != 2:
        raise InputError(f"X has shape {matrix.shape}. Give a table of samples × features.")
    n_rows, n_columns = matrix.shape
    sparse = hasattr(matrix, "tocsr")
    limits.check_shape(n_rows, n_columns, packed=sparse)
    names = tuple(names or numbered(n_columns))
    if sparse and is_wide(n_rows, n_columns) and matrix.dtype.kind in "biuf":
        if (packed := _packed(matrix.tocsc())) is not None:
            return Table(names, packed)
    elif matrix.dtype.kind in "biuf":
        rows = matrix.tocsr() if sparse else matrix
        bits = np.empty(matrix.shape, np.int8)
        step = _CELLS_AT_ONCE // max(n_columns, 1) + 1
        for start in range(0, n_rows, step):
            block = rows[start : start + step].toarray() if sparse else rows[start : start + step]
            if not are_bits(block):
                break
            bits[start : start + step] = as_bits(block)
        else:
            return Table(names, bits)
    limits.check_shape(n_rows, n_columns, bits=False)
    return from_columns(names, n_rows, (matrix.toarray() if sparse else matrix).T)


def _packed(by_column: Any) -> PackedBits | None:
    """None unless it is all 0/1."""
    n_rows, n_columns = by_column.shape
    packed = PackedBits.of_blocks((n_rows, n_columns), ())
    for span in column_spans(n_rows, n_columns):
        part = by_column[:, span]
        part.sum_duplicates()
        if not are_bits(part.data):
            return None
        part.data = as_bits(part.data)
        packed[:, span] = part.toarray()
    return packed


def with_names(table: Table, names: Sequence[object] | None) -> Table:
    """For a sparse matrix, which has none of its own."""
    n_columns = len(table.names)
    if names is None:
        notice = "Its columns have no names, so they are numbered from 1: column '157' is X[:, 156]."
        return replace(table, notices=(*table.notices, notice))
    if len(names) != n_columns:
        raise InputError(
            f"there are {len(names):,} names for its {n_columns:,} columns. Give one name a column, "
            "and a matrix with a row for each sample."
        )
    return replace(table, names=tidy_names(names))
