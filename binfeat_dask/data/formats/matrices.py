"""Formats that programs write: Parquet, SciPy's .npz and libsvm."""

import io
from collections.abc import Iterator
from dataclasses import replace
from typing import IO

import pandas as pd

from binfeat_dask.data import limits
from binfeat_dask.data.formats.files import TextFile, check_archive
from binfeat_dask.data.table import Table, from_columns, from_matrix

_LIBSVM_TARGET = "target"
_CELLS_AT_ONCE = 10_000_000


def read_parquet(file: IO[bytes]) -> Table:
    import pyarrow.parquet as pq

    parquet = pq.ParquetFile(file)
    names, metadata = parquet.schema_arrow.names, parquet.metadata
    size = sum(metadata.row_group(at).total_byte_size for at in range(metadata.num_row_groups))
    limits.check(size, limits.MOST_FILE_BYTES, "bytes once decompressed")
    step = _CELLS_AT_ONCE // max(metadata.num_rows, 1) + 1

    # A few columns at a time, since 0/1 is often stored as 64-bit numbers.
    def columns() -> Iterator[pd.Series]:
        for start in range(0, len(names), step):
            some_names = names[start : start + step]
            block = parquet.read(some_names, use_threads=False)
            yield from (block.column(block.column_names.index(name)).to_pandas() for name in some_names)

    return from_columns(names, metadata.num_rows, columns())


def read_npz(file: IO[bytes]) -> Table:
    from scipy import sparse

    check_archive(file)
    matrix = sparse.load_npz(file)
    if hasattr(matrix, "check_format"):
        # SciPy trusts the indices, and writes out of bounds if they are damaged.
        matrix.check_format()
    return from_matrix(matrix)


def read_libsvm(file: TextFile) -> Table:
    from scipy import sparse
    from sklearn.datasets import load_svmlight_file

    n_values = sum(line.count(":") for line in file.lines())
    limits.check(n_values, limits.MOST_NUMBER_CELLS, "stored values")
    text = io.BytesIO()
    text.writelines(line.encode() for line in file.lines())
    text.seek(0)
    matrix, labels = load_svmlight_file(text, zero_based=True)
    limits.check_shape(*matrix.shape)
    # Columns are named by the index as written, so that two files agree whatever they count from.
    first = 0 if (matrix.indices == 0).any() else 1
    names = [*map(str, range(first, matrix.shape[1])), _LIBSVM_TARGET]
    table = from_matrix(sparse.hstack([matrix[:, first:], sparse.csr_array((len(labels), 1))]), names)
    others = {**table.others, len(names) - 1: pd.Series(labels)}
    return replace(table, others=others, target=_LIBSVM_TARGET, omits_zeros=True)
