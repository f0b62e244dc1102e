"""A file's named columns, before any is given a kind or a role."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal
from unicodedata import normalize

import numpy as np
import pandas as pd

from binfeat_dask.data.dataset import MISSING_BIT
from binfeat_dask.data.levels import texts_of
from binfeat_dask.data.matrix import as_floats
from binfeat_dask.data.numbers import marks_shown, plain_numbers
from binfeat_dask.data.wording import some
from binfeat_dask.errors import InputError
from binfeat_dask.packed import beside

UNNAMED = "unnamed_"
NO_ROWS = "it holds no rows of data. Check that it was saved completely."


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
            raise InputError(NO_ROWS)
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


def tidy_names(names: Iterable[object]) -> tuple[str, ...]:
    texts = (normalize("NFC", " ".join(str(name).split())) for name in names)
    return tuple(text or f"{UNNAMED}{at}" for at, text in enumerate(texts, 1))


def numbered(n_columns: int) -> tuple[str, ...]:
    """Names for columns that have none."""
    return tuple(map(str, range(1, n_columns + 1)))
