"""Formats that programs write: Parquet, SciPy's .npz and libsvm."""

import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import IO

import numpy as np
import pandas as pd
import pyarrow as pa

from binfeat_dask.data import limits
from binfeat_dask.data.arrays import from_columns, from_matrix
from binfeat_dask.data.formats.files import TextFile, check_archive, decompressed
from binfeat_dask.data.identifiers import INDEX
from binfeat_dask.data.table import Table, tidy_names
from binfeat_dask.errors import InputError

_LIBSVM_TARGET, _LIBSVM_GROUP = "target", "qid"
_LIBSVM_LINE = re.compile(r"[+-]?[\d.]+(?:\s+qid:\d+)?(?:\s+\d+:(?:[-+\d.eE]+|nan))*")
_TIME = re.compile(r"\d+:[0-5]\d")
_CELLS_AT_ONCE = 10_000_000


def read_parquet(file: IO[bytes]) -> Table:
    import pyarrow.parquet as pq

    parquet = pq.ParquetFile(file)
    names, metadata = parquet.schema_arrow.names, parquet.metadata
    size = sum(metadata.row_group(at).total_byte_size for at in range(metadata.num_row_groups))
    limits.check(size, limits.MOST_FILE_BYTES, "bytes once decompressed")
    step = _CELLS_AT_ONCE // max(metadata.num_rows, 1) + 1

    noted = parquet.schema_arrow.pandas_metadata or {}
    categories = {
        each["field_name"] for each in noted.get("columns", ()) if each["pandas_type"] == "categorical"
    }

    # A few columns at a time, since 0/1 is often stored as 64-bit numbers.
    def columns() -> Iterator[pd.Series | np.ndarray]:
        for start in range(0, len(names), step):
            some_names = names[start : start + step]
            block = parquet.read(some_names, use_threads=False)
            for name, column in zip(some_names, map(block.column, some_names), strict=True):
                is_number = pa.types.is_integer(column.type) or pa.types.is_floating(column.type)
                cells = column.to_numpy() if is_number else column.to_pandas()
                # Parquet keeps a category of numbers as plain numbers, and only pandas' note tells.
                yield pd.Series(cells, dtype="category") if name in categories else cells

    if len(set(names)) < len(names):
        raise InputError("its column names are repeated. Give each column its own name.")
    table = from_columns(names, metadata.num_rows, columns())
    index = noted.get("index_columns", ())
    return replace(table, set_aside=dict.fromkeys(tidy_names(name for name in index if name in names), INDEX))


def read_npz(file: IO[bytes]) -> Table:
    from scipy import sparse

    check_archive(file)
    matrix = sparse.load_npz(file)
    if hasattr(matrix, "check_format"):
        # SciPy trusts the indices, and writes out of bounds if they are damaged.
        matrix.check_format()
    return from_matrix(matrix)


def read_matrix_market(file: TextFile) -> Table:
    from scipy.io import mminfo, mmread

    with decompressed(file.path) as stream:
        n_rows, n_columns, n_values, layout, *_ = mminfo(io.BytesIO("".join(file.head).encode()))
        limits.check_shape(n_rows, n_columns, bits=layout == "coordinate", packed=True)
        limits.check(n_values, limits.MOST_LISTED_ONES, "stored values")
        return from_matrix(mmread(stream, spmatrix=False))


def read_libsvm(file: TextFile) -> Table:
    from scipy import sparse
    from sklearn.datasets import load_svmlight_file

    text, n_values = io.BytesIO(), 0
    for line in file.lines():
        n_values += line.count(":")
        limits.check(n_values, limits.MOST_NUMBER_CELLS, "stored values")
        text.write(line.encode())
    text.seek(0)
    matrix, labels, queries = load_svmlight_file(text, zero_based=True, query_id=True)
    limits.check_shape(matrix.shape[0], matrix.shape[1], packed=True)
    # Columns are named by the index as written, so that two files agree whatever they count from.
    first = 0 if (matrix.indices == 0).any() else 1
    names = list(map(str, range(first, matrix.shape[1])))
    if 0 < len(queries) < len(labels):
        raise InputError("only some of its lines have a qid. Give each line one, or none.")
    named = {_LIBSVM_TARGET: labels} | ({_LIBSVM_GROUP: queries} if len(queries) else {})
    blank = sparse.csr_array((len(labels), len(named)))
    table = from_matrix(sparse.hstack([matrix[:, first:], blank]), [*names, *named])
    others = {**table.others, **dict(enumerate(map(pd.Series, named.values()), len(names)))}
    subject = _LIBSVM_GROUP if len(queries) else None
    return replace(table, others=others, target=_LIBSVM_TARGET, subject=subject, omits_zeros=True)


def is_libsvm(head: Sequence[str]) -> bool:
    """Every line must fit, and not only as a number beside times would."""
    lines = [text for line in head if (text := line.partition("#")[0].strip())]
    pairs = [pair for line in lines for pair in line.split()[1:]]
    return all(map(_LIBSVM_LINE.fullmatch, lines)) and not all(map(_TIME.fullmatch, pairs))
