"""Applying a codebook to rows that a trained model is to score."""

from collections import Counter, defaultdict
from collections.abc import Collection, Container
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from binfeat_dask.data import plausibility
from binfeat_dask.data.arrays import from_python
from binfeat_dask.data.classes import apply_classes
from binfeat_dask.data.codebook import Codebook, Entry, Kind
from binfeat_dask.data.coding import read_values
from binfeat_dask.data.conditions import Condition
from binfeat_dask.data.dataset import MISSING_BIT
from binfeat_dask.data.features import gather_matrix
from binfeat_dask.data.filters import holds
from binfeat_dask.data.formats.read import read_table
from binfeat_dask.data.formats.vcf import FAILED_FILTER
from binfeat_dask.data.gap_codes import codes_beyond
from binfeat_dask.data.levels import MISSING_WORDS
from binfeat_dask.data.matching import doubt_about_names, find_columns
from binfeat_dask.data.matrix import are_bits, is_gap
from binfeat_dask.data.numbers import ZERO_PADDED, parse_number
from binfeat_dask.data.sealing import is_sealed, unsealed
from binfeat_dask.data.sources import Sources
from binfeat_dask.data.spec import DataSpec
from binfeat_dask.data.table import Expected, Table, numbered
from binfeat_dask.data.wording import count, some
from binfeat_dask.errors import InputError

_MOST_NOTICES, _MOST_NOTES_A_ROW = 8, 3
# In fewer rows, a column may well be missing by chance.
_FEWEST_FOR_A_BLANK_COLUMN = 10
_FRAME = "frame"


@dataclass(frozen=True, eq=False)
class NewRows:
    # In the training columns, kinds and levels. An unseen level's code is the number of levels.
    X: np.ndarray
    ids: tuple[str, ...] | None
    # Indices into the training classes, and -1 for no label. None unless a target or labels were named.
    y: np.ndarray | None
    notices: tuple[str, ...]
    # For each row, why its risk is to be doubted, or "".
    notes: np.ndarray
    # Rows with no value in any column that the model uses. They get no risk.
    is_empty: np.ndarray
    # For reading the file's other columns.
    sources: Sources


def read_new_rows(book: Codebook, spec: DataSpec, X: Any = None, *, used: Collection[str] = ()) -> NewRows:
    """Every row of `X`, or else of `spec.path`. If only some columns are `used`, the rest are 0."""
    table = read_new_table(book, spec) if X is None else _from_python(book, X)
    sources = new_sources(book, table, spec)
    rows = np.arange(len(table))
    coder = Coder(book, sources, rows, used)
    coder.note_where()
    is_empty = coder.note_gaps()
    for row in np.flatnonzero(sources.molecules.is_unreadable if sources.molecules else ()).tolist():
        is_empty[row], coder.notes[row] = True, ["no risk: its SMILES cannot be read"]
    y = apply_classes(book, sources, rows) if spec.target or spec.labels else None
    notes = np.full(len(rows), "", object)
    for row, said in coder.notes.items():
        notes[row] = "; ".join(said[:_MOST_NOTES_A_ROW]) + "; and more" * (len(said) > _MOST_NOTES_A_ROW)
    return NewRows(
        coder.X, sources.ids_of(rows), y, (*sources.notices, *coder.said()), notes, is_empty, sources
    )


def read_new_table(book: Codebook, spec: DataSpec) -> Table:
    if spec.path is None:
        raise InputError("there are no new rows. Give a file or a table.")
    # One row is too few to tell a header by, and columns can only be matched by their names.
    named = spec.header is None and not all(map(str.isdigit, book.columns))
    levels = {*book.labels, *(level for entry in book.entries.values() for level in entry.levels)}
    expected = Expected((), bool(book.genomic), frozenset(levels), True, book.lists_presence_only)
    return read_table(spec.path, spec.model_copy(update={"header": True}) if named else spec, expected)


def new_sources(book: Codebook, table: Table, spec: DataSpec) -> Sources:
    lacks_ids = spec.id == book.id_column and spec.id not in table.positions
    carried = {"relabel": book.relabel | spec.relabel, "id": None if lacks_ids else spec.id}
    return Sources(table, spec.model_copy(update=carried), book)


class Coder:
    """Codes some rows of a table into `X`, and gathers what there is to say about them."""

    def __init__(
        self,
        book: Codebook,
        sources: Sources,
        rows: np.ndarray,
        used: Collection[str] = (),
        apart: Container[str] = (),
    ) -> None:
        """The columns `apart` are known to lie outside the training range."""
        self._book, self._sources, self._rows, self._apart = book, sources, rows, apart
        self._used = set(used or book.columns)
        self._notices: list[str] = []
        self.notes: dict[int, list[str]] = defaultdict(list)
        table = sources.table
        positions = find_columns(book, table, self._used)
        if doubt := doubt_about_names(book, table, positions, used):
            self._doubt(doubt, "read what it lacks as absent", can_insist=max(positions) >= 0)
        wanted = {name: at for name, at in zip(book.columns, positions, strict=True) if name in self._used}
        positions = [wanted.get(name, -1) for name in book.columns]
        if book.genomic and (absent := [name for name, at in wanted.items() if at < 0]):
            self._notices.append(
                f"{count(len(absent), 'column')} not in the table, read as absent: {some(absent)}."
            )
        parsed, failed = {}, []
        for at, (name, position) in enumerate(zip(book.columns, positions, strict=True)):
            if position < 0:
                continue
            if table.set_aside.get(table.names[position]) == FAILED_FILTER and name not in book.unfiltered:
                parsed[at] = np.where(table.bits[rows, position] == 0, 0, np.nan)
                failed.append(name)
            elif name in book.entries or position in table.others or name in sources.missing:
                parsed[at] = self._column(name, table.names[position])
        if failed:
            self._notices.append(f"Variants that failed FILTER are read as missing: {some(failed)}.")
        compact = all(entry.kind == Kind.BINARY for entry in book.entries.values())
        compact = compact and all(map(are_bits, parsed.values()))
        self.X = gather_matrix(table, rows, positions, parsed, compact=compact)

    def said(self) -> list[str]:
        n_more = len(self._notices) - _MOST_NOTICES
        return self._notices[:_MOST_NOTICES] + [f"There are {n_more:,} more such notices."] * (n_more > 0)

    def _doubt(self, doubt: str, otherwise: str, *, can_insist: bool = True) -> None:
        if not can_insist:
            raise InputError(doubt)
        if not self._sources.spec.insist:
            raise InputError(f"{doubt} Or give --insist to {otherwise}.")
        self._notices.insert(0, f"Read as you insist, but {doubt}")

    def _note(
        self, is_meant: np.ndarray, note: str, values: np.ndarray | None = None, entry: Entry | None = None
    ) -> None:
        for row in np.flatnonzero(is_meant).tolist():
            value = "" if values is None else plausibility.as_written(values[row], entry)
            self.notes[row].append(note.replace("\0", value))

    def _column(self, name: str, saved_as: str) -> np.ndarray:
        entry, cells = self._book.entry(name), self._sources.data_cells(saved_as, self._rows)
        if (
            entry.form == "plain"
            and entry.kind == Kind.NUMBER
            and self._sources.stated.get(name) == Kind.NUMBER
        ):
            entry = entry.model_copy(update={"form": "lenient"})
        if any(map(is_sealed, entry.levels)):
            entry = unsealed(entry, cells.written.names)
        read = read_values(entry, cells)
        if entry.kind != Kind.CATEGORY:
            if read.strays:
                self._notices.append(f"In {name!r}, {some(read.strays)} read as missing.")
            return self._numbers(name, entry, read.values) if entry.limits else read.values
        if read.strays:
            self._notices.append(f"In {name!r}, not seen in training: {some(read.strays)}.")
            self._note(read.values == len(entry.levels), f"its {name} was not seen in training")
        padded = [level for level in entry.levels if ZERO_PADDED.fullmatch(level)]
        numbers = Counter(parse_number(level, "point") for level in entry.levels) if padded else Counter()
        if (
            cells.numbers is not None
            and not cells.is_text
            and (alike := [code for code in padded if numbers[float(code)] > 1])
        ):
            self._notices.append(
                f"{name!r} is saved as numbers, so codes such as {some(alike)} have lost their zeros. "
                "Save it as text."
            )
        blanked = [
            level for level in entry.levels if level.casefold() in {"none", *MISSING_WORDS} - {"-", "."}
        ]
        if (
            cells.table.style == _FRAME
            and np.isnan(read.values).any()
            and (lost := set(blanked) - set(cells.written.names))
        ):
            self._notices.append(
                f"{name!r} has missing values, and in training it had the category {some(sorted(lost))}, "
                "which pandas reads as missing. If it did so here, read the file with keep_default_na=False."
            )
        return read.values

    def _numbers(self, name: str, entry: Entry, values: np.ndarray) -> np.ndarray:
        outside, span = plausibility.is_outside(entry, values), plausibility.span_of(entry)
        if not (outside.any() or plausibility.is_shifted(entry, values)):
            return values
        if codes := codes_beyond(values, *(entry.limits or (0, 1))):
            self._notices.append(f"In {name!r}, {some(f'{code:.15g}' for code in codes)} read as missing.")
            self._note(np.isin(values, codes), f"{name} is \0, read as missing", values)
            values = np.where(np.isin(values, codes), np.nan, values)
            outside &= ~np.isnan(values)
        if name not in self._apart and (change := plausibility.other_unit(entry, values)):
            self._doubt(
                f"column {name!r} seems to be in another unit: its values are {change} in training "
                f"({span}). Convert it.",
                "score it as it is",
            )
        is_other_population = outside.sum() > (~np.isnan(values)).sum() / 2 > 1
        if entry.kind == Kind.BINARY or is_other_population:
            doubted, how = outside, "outside"
        else:
            doubted, how = plausibility.is_impossible(entry, values), "far outside"
        if doubted.any():
            self._notices.append(
                f"In {count(doubted.sum(), 'row')}, {name!r} is {how} the training range ({span})."
            )
            self._note(doubted, f"{name} is \0, {how} the training range ({span})", values, entry)
        elif plausibility.is_shifted(entry, values):
            self._notices.append(
                f"The median of {name!r} is {np.nanmedian(values):.6g}, far from that of the training rows. "
                "Check that its unit is the same."
            )
        return values

    def note_where(self) -> None:
        for test in filter(None, map(Condition.parse, self._book.where)):
            if test.column not in self._sources.names:
                self._notices.append(
                    f"The model was trained where {test}, and these rows lack the column to check that."
                )
            elif (fails := holds(test, self._sources, self._rows, "--where") != 1).any():
                self._notices.append(
                    f"The model was trained where {test}, which is not true of {count(fails.sum(), 'row')} "
                    "here."
                )
                self._note(fails, f"the model was trained only where {test}")

    def note_gaps(self) -> np.ndarray:
        """Gives the rows that are empty."""
        book, X = self._book, self.X
        if X.dtype == np.int8 and X.min() > MISSING_BIT:
            return np.zeros(len(X), bool)
        is_used = np.array([name in self._used for name in book.columns])
        is_ticks = np.array([book.entry(name).form == "presence" for name in book.columns])
        n_columns = int((is_used & ~is_ticks).sum())
        is_missing = is_gap(X) & is_used
        gaps = is_missing.sum(axis=1)
        is_empty = (gaps == n_columns) & (n_columns > 0) & ~(X[:, is_used & is_ticks] == 1).any(axis=1)
        is_sparse = (gaps > is_used.sum() / 2) & ~is_empty
        for row in np.flatnonzero(is_empty).tolist():
            self.notes[row].insert(0, "no risk: it has none of the values that the model uses")
        self._note(is_sparse, f"\0 of the model's {is_used.sum()} values are missing", gaps)
        if (~is_empty).sum() >= _FEWEST_FOR_A_BLANK_COLUMN and (is_blank := is_missing.all(axis=0)).any():
            blank = some(np.array(book.columns)[is_blank], 5)
            self._notices.insert(
                0, f"No row has a value of {blank}, which the model uses, so all are imputed."
            )
        if is_sparse.any():
            self._notices.insert(
                0, f"In {count(is_sparse.sum(), 'row')}, most of what the model uses is missing."
            )
        if is_empty.any():
            self._notices.insert(
                0,
                f"No risk is given for {count(is_empty.sum(), 'row')} with no value that the model can use.",
            )
        return is_empty


def _from_python(book: Codebook, X: Any) -> Table:
    table = replace(from_python(X), style=_FRAME)
    if isinstance(X, pd.DataFrame) and (
        not isinstance(X.columns, pd.RangeIndex) or table.positions.keys() >= set(book.columns)
    ):
        return table
    width = len(table.names)
    if width == len(book.columns):
        return replace(table, names=book.columns)
    # An array like the one trained on still has the columns that were set aside.
    if set(numbered(width)) == {*book.columns, *book.set_aside}:
        return replace(table, names=numbered(width))
    raise InputError(
        f"X has {count(width, 'column')} without names, and the model has {len(book.columns):,}. "
        "Give those in their order, or a DataFrame that names them."
    )
