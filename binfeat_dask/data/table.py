"""A file's named columns, before any is given a kind or a role."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain, islice
from typing import Any, Literal, cast
from unicodedata import normalize

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from binfeat_dask.data import limits
from binfeat_dask.data.dataset import MISSING_BIT
from binfeat_dask.data.levels import texts_of
from binfeat_dask.data.numbers import marks_shown, plain_numbers
from binfeat_dask.data.wording import some
from binfeat_dask.errors import InputError
from binfeat_dask.packed import PackedBits, above, beside, column_spans, is_wide

UNNAMED = "unnamed_"
_NOT_A_BIT = 2
_BITS = {"0": 0, "1": 1, "0.0": 0, "1.0": 1, "": MISSING_BIT}
# So common in tables of bits that they are blanked on sight, unless they may be levels.
USUAL_GAPS = ("?", "NA")
_CELLS_AT_ONCE = 1_000_000


@dataclass(frozen=True)
class Expected:
    """What is known of a file before it is read, from its labels file or from training."""

    # A row that holds one of these sample ids is no header.
    ids: Collection[str] = ()
    genes: bool = False
    # The training file's levels, which are values even if they read as NA or Total.
    levels: frozenset[str] = frozenset()
    # Whether a row with no values is still a sample.
    has_empty_rows: bool = False
    # Whether a gene or variant that is not called is absent.
    lists_presence_only: bool = False


@dataclass(eq=False)
class Table:
    names: tuple[str, ...]
    # int8 or packed, rows × all columns. Where a column is in `others`, its entries here mean nothing.
    bits: Any
    # The columns that are not plain 0/1, by position.
    others: Mapping[int, pd.Series] = field(default_factory=dict)
    # Given when the format keeps sample ids apart from the columns.
    ids: tuple[str, ...] | None = None
    # The column that the format itself marks as the class.
    target: str | None = None
    # The column that the format marks as each row's subject.
    subject: str | None = None
    # The columns that the format marks as no predictors, each with the reason.
    set_aside: Mapping[str, str] = field(default_factory=dict)
    # The columns that a workbook shows as percentages, and holds as fractions.
    fractions: frozenset[str] = frozenset()
    # For the columns whose codes were replaced by their labels: each code's label.
    value_labels: Mapping[str, dict[str, str]] = field(default_factory=dict)
    # The numbers that were blanked because the file says that they mean missing.
    declared_gaps: Mapping[str, tuple[float, ...]] = field(default_factory=dict)
    # Variable labels.
    descriptions: Mapping[str, str] = field(default_factory=dict)
    # Its format or separator. Two files that agree in this are written alike.
    style: str = ""
    # Whether its columns are genes or variants, whose samples are likely to be related.
    genomic: Literal["genes", "variants"] | None = None
    # It calls nothing absent, so what it leaves blank was read as absent.
    lists_presence_only: bool = False
    # The format writes no zeros, so a column that it never mentions is all 0.
    omits_zeros: bool = False
    notices: tuple[str, ...] = ()
    # Columns that repeated an earlier one's name, each with that name.
    renamed: dict[str, str] = field(default_factory=dict)
    # What each gene does, where the file says.
    annotations: Mapping[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not self.bits.size:
            raise InputError("it holds no rows of data. Check that it was saved completely.")
        if len(self.positions) < len(self.names):
            self._rename_repeats()

    def _rename_repeats(self) -> None:
        """As pandas does, so that a frame read from the same file has the same names."""
        names, uses = list(self.names), Counter[str]()
        for at, name in enumerate(self.names):
            while uses[name] and (names[at] in self.positions or names[at] in self.renamed):
                names[at] = f"{name}.{uses[name]}"
                uses[name] += 1
            uses[name] = uses[name] or 1
            if names[at] != name:
                self.renamed[names[at]] = name
        notice = f"Columns that repeat a name are called {some(self.renamed)}."
        self.names, self.notices = tuple(names), (*self.notices, notice)
        del self.positions

    def __len__(self) -> int:
        return len(self.bits)

    @cached_property
    def positions(self) -> dict[str, int]:
        return {name: position for position, name in enumerate(self.names)}

    def cells(self, name: str) -> pd.Series:
        position = self.positions[name]
        if position in self.others:
            return self.others[position]
        return pd.Series(as_floats(self.bits[:, position]))

    def numbers(self, name: str) -> np.ndarray | None:
        """The column as floats, if it is saved as plain numbers."""
        if name not in self._numbers:
            self._numbers[name] = plain_numbers(self.cells(name))
        return self._numbers[name]

    @cached_property
    def _numbers(self) -> dict[str, np.ndarray | None]:
        return {}

    @cached_property
    def _texts(self) -> list[str]:
        return [
            self.names[at] for at, cells in self.others.items() if isinstance(cells.dtype, pd.StringDtype)
        ]

    @cached_property
    def has_commas(self) -> bool:
        """Only a table with commas between digits leaves doubt about its decimal mark."""
        written = (self.cells(name) for name in self._texts if self.numbers(name) is None)
        return any(cells.str.contains(r"\d,\d").any() for cells in written)

    @cached_property
    def marks(self) -> set[str]:
        """The decimal marks that some of its cells can only be read with."""
        return set().union(*(marks_shown(self.cells(name).dropna().unique()[:200]) for name in self._texts))

    def twin_of(self, name: str) -> str | None:
        """A later column that was saved under the same name, with other values."""
        twins = (twin for twin, first in self.renamed.items() if first == name and twin in self.positions)
        return next((twin for twin in twins if not self.cells(name).equals(self.cells(twin))), None)

    def with_columns(self, names: Sequence[str], bits: np.ndarray) -> "Table":
        return replace(self, names=(*self.names, *names), bits=beside(self.bits, bits))

    def take(self, rows: np.ndarray) -> "Table":
        """The table as it would have been read with only these rows in it."""
        bits, others = self.bits[rows], {}
        for position, all_cells in self.others.items():
            cells = all_cells.iloc[rows].reset_index(drop=True)
            numeric = pd.api.types.is_numeric_dtype(cells)
            if cells.dropna().isin([0, 1] if numeric else ["0", "1"]).all():
                bits[:, position] = np.where(cells.isna(), MISSING_BIT, cells.isin([1 if numeric else "1"]))
            else:
                others[position] = cells
        ids = self.ids and tuple(self.ids[row] for row in rows)
        return replace(self, bits=bits, others=others, ids=ids).without_blank_columns()

    def without_blank_columns(self) -> "Table":
        """Leave out columns with neither a name nor a value, which spreadsheets save around a table."""
        blank = {
            position
            for position, name in enumerate(self.names)
            if name.startswith(UNNAMED) and not _has_values(self.cells(name))
        }
        if not blank:
            return self
        kept = [position for position in range(len(self.names)) if position not in blank]
        others = {new: self.others[old] for new, old in enumerate(kept) if old in self.others}
        names = tuple(self.names[position] for position in kept)
        return replace(self, names=names, bits=self.bits[:, kept], others=others)


def _has_values(cells: pd.Series) -> bool:
    return any(texts_of(cells.head())) or any(texts_of(cells))


def as_floats(X: np.ndarray) -> np.ndarray:
    """With NaN for a gap, whether they were bits or floats."""
    return np.where(X == MISSING_BIT, np.nan, X) if X.dtype == np.int8 else X


def stacked(upper: np.ndarray, lower: np.ndarray) -> np.ndarray:
    """As bits only if both are."""
    if isinstance(upper, PackedBits) and lower.dtype == np.int8:
        return cast(np.ndarray, above(upper, lower))
    return np.vstack([upper, lower] if upper.dtype == lower.dtype else [as_floats(upper), as_floats(lower)])


def gaps_as_absent(table: Table, expected: Expected) -> Table:
    """For genes or variants of which none is called absent, as when single isolates' files are merged."""
    is_merged = len(table) > 1 and table.bits.max() == 1
    if not (is_merged or expected.lists_presence_only) or table.bits.min() != MISSING_BIT:
        return table
    notice = (
        "It never marks anything as absent, so a blank or a dot is read as absent, or as the reference "
        "allele."
    )
    bits = table.bits.clip(min=0)
    return replace(table, bits=bits, lists_presence_only=True, notices=(*table.notices, notice))


def as_bits(values: np.ndarray) -> np.ndarray | None:
    """Numbers as int8 with MISSING_BIT, if all are 0, 1 or NaN."""
    ones, gaps = values == 1, np.isnan(values)
    return ones.astype(np.int8) - gaps if (ones | gaps | (values == 0)).all() else None


def tidy_names(names: Iterable[object]) -> tuple[str, ...]:
    texts = (normalize("NFC", " ".join(str(name).split())) for name in names)
    return tuple(text or f"{UNNAMED}{at}" for at, text in enumerate(texts, 1))


def numbered(n_columns: int) -> tuple[str, ...]:
    """Names for columns that have none."""
    return tuple(map(str, range(1, n_columns + 1)))


class TextCells:
    """Gathers rows of text, at one byte for each cell that is 0, 1 or blank."""

    def __init__(self, width: int, expected_rows: int = 0, gaps: Collection[str] = USUAL_GAPS) -> None:
        limits.check_shape(expected_rows, width)
        self._width, self._expected_cells = width, expected_rows * width
        self._bits = bytearray()
        # The cells marked _NOT_A_BIT, in order, after the spellings of MISSING_BIT, 0 and 1.
        self._texts = [pa.array([None, "0", "1"], pa.large_string())]
        self._n_texts = self._text_bytes = 0
        meanings = _BITS | dict.fromkeys(gaps, MISSING_BIT)
        self._spellings, self._meanings = pa.array(meanings.keys()), pa.array(meanings.values(), pa.int8())

    def add_bits(self, row: bytes) -> None:
        self._bits += row

    def add(self, rows: Iterable[Sequence[str | None]]) -> None:
        remaining = iter(rows)
        while batch := list(chain.from_iterable(islice(remaining, _CELLS_AT_ONCE // self._width + 1))):
            self.add_trimmed(pc.utf8_trim_whitespace(pa.array(batch, pa.large_string())).fill_null(""))

    def add_trimmed(self, cells: pa.Array) -> None:
        bits = self._meanings.take(pc.index_in(cells, self._spellings))
        texts = cells.filter(bits.is_null())
        self._bits += bits.fill_null(_NOT_A_BIT).to_numpy().tobytes()
        self._texts.append(texts)
        self._n_texts += len(texts)
        self._text_bytes += texts.nbytes - 8 * len(texts)
        self._check_size()

    def _check_size(self) -> None:
        n_cells = len(self._bits)
        limits.check_shape(n_cells // self._width, self._width)
        # Judging the whole file by its start refuses it before it fills the memory.
        growth = max(1, self._expected_cells / n_cells) if n_cells >= _CELLS_AT_ONCE else 1
        limits.check(self._n_texts * growth, limits.MOST_NUMBER_CELLS, "values that are not 0/1")
        limits.check(self._text_bytes * growth, limits.MOST_HELD_BYTES, "bytes in values that are not 0/1")

    def finish(self, *, transpose: bool = False) -> tuple[np.ndarray, dict[int, pd.Series]]:
        """A table's `bits` and `others`. With `transpose`, each row that was added is a column."""
        stored = np.frombuffer(self._bits, np.int8).reshape(-1, self._width)
        bits = stored.T if transpose else stored
        positions = np.flatnonzero(bits.max(axis=0, initial=0) == _NOT_A_BIT)
        limits.check_shape(len(bits), len(positions), bits=False)
        where = np.take(stored, positions, axis=0 if transpose else 1).astype(np.int32) - MISSING_BIT
        where[where == _NOT_A_BIT - MISSING_BIT] = np.arange(3, 3 + self._n_texts, dtype=np.int32)
        texts = pa.concat_arrays(self._texts)
        columns = (pd.Series(texts.take(column), dtype="str") for column in (where if transpose else where.T))
        return bits, dict(zip(positions.tolist(), columns, strict=True))


def from_columns(names: Sequence[object], n_rows: int, columns: Iterable[pd.Series | np.ndarray]) -> Table:
    limits.check_shape(n_rows, len(names))
    bits = np.zeros((n_rows, len(names)), np.int8, order="F")
    others = {}
    for position, cells in enumerate(columns):
        if cells.dtype.kind == "c":
            raise InputError(f"column {names[position]!r} holds complex numbers. Use real ones.")
        if isinstance(cells, pd.Series) and pd.api.types.is_numeric_dtype(cells):
            column = as_bits(cells.to_numpy(np.float64, na_value=np.nan))
        else:
            column = as_bits(cells) if cells.dtype.kind in "biuf" else None
        if column is None:
            # Lists and the like cannot be compared until they are text.
            series = pd.Series(cells).reset_index(drop=True)
            others[position] = series.astype("str") if series.dtype == object else series
            limits.check_shape(n_rows, len(others), bits=False)
        else:
            bits[:, position] = column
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
            block = as_bits(rows[start : start + step].toarray() if sparse else rows[start : start + step])
            if block is None:
                break
            bits[start : start + step] = block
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
        if (bits := as_bits(part.data)) is None:
            return None
        part.data = bits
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
