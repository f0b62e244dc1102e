"""The data and the labels file beside it, addressed by the data's rows."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from copy import copy
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from binfeat_dask.data.bit_strings import find_bit_strings, with_bit_columns
from binfeat_dask.data.codebook import Codebook, Entry
from binfeat_dask.data.formats.read import read_table
from binfeat_dask.data.identifiers import SAMPLE_ID, find_identifiers
from binfeat_dask.data.join import Join, id_columns, join
from binfeat_dask.data.kinds import STATED_KINDS
from binfeat_dask.data.numbers import parse_number
from binfeat_dask.data.patterns import column_and_value, match_names, matches
from binfeat_dask.data.saved_column import SavedColumn
from binfeat_dask.data.spec import NONE, DataSpec
from binfeat_dask.data.table import Expected, Table
from binfeat_dask.errors import InputError, suggest


@dataclass(frozen=True)
class SideFile:
    name: str
    table: Table
    join: Join

    @property
    def value_columns(self) -> list[str]:
        """Its columns other than ids."""
        names = [name for name in self.table.names if name != self.join.id_column]
        ids = find_identifiers(self.table) if len(names) > 1 else ()
        return [name for name in names if name not in ids]

    def part(self, rows: np.ndarray) -> "SideFile":
        return replace(self, join=replace(self.join, rows=self.join.rows[rows]))


class Sources:
    def __init__(self, table: Table, spec: DataSpec, codebook: Codebook | None = None) -> None:
        """With a codebook, the table holds other rows, too few perhaps to tell what its columns are."""
        if spec.id not in (None, NONE) and spec.id not in table.positions and table.ids is None:
            raise InputError(f"--id {spec.id!r} is not a column. {suggest(str(spec.id), table.names)}")
        self.spec, self.codebook, self._whole = spec, codebook, self
        # Whether a value that an option names has to occur, as it need not in some of the rows.
        self.is_complete = codebook is None
        # Where each row stands in the file.
        self.origin = np.arange(len(table))
        if codebook:
            self.bit_strings = codebook.bit_strings
        else:
            dropped = [] if spec.keep else spec.drop
            settled = {
                name for pattern in (*spec.kinds, *dropped) for name in matches(pattern, table.positions)
            }
            self.bit_strings = find_bit_strings(
                table, {*settled, *filter(None, (spec.target, spec.id, spec.groups))}
            )
        self.as_read = table
        self._use(with_bit_columns(table, self.bit_strings))
        self.labels = self.side_file(spec.labels, spec.target) if spec.labels else None
        # A dict, for quick look-up in the files' order.
        self.names = dict.fromkeys([*self.table.names, *(self.labels.table.names if self.labels else ())])
        self._read_options()

    def _use(self, table: Table) -> None:
        self.table, book = table, self.codebook
        # The entries of the columns that tests have read.
        self.tested: dict[str, Entry] = dict(book.tested) if book else {}
        self.identifiers = find_identifiers(table, {*self.bit_strings, *(book.columns if book else ())})
        if book and book.id_column in table.positions:
            reason = book.set_aside.get(str(book.id_column), SAMPLE_ID)
            self.identifiers = {str(book.id_column): reason} | self.identifiers
        self.identifiers.pop(self.spec.target or "", None)
        if self.spec.id in table.positions:
            self.identifiers[str(self.spec.id)] = SAMPLE_ID
        self._id_columns = id_columns(table, self.identifiers, self.spec)
        # None also where the format keeps the ids apart from the columns.
        self.id_column = next(iter(self._id_columns), None) or None
        self.ids: Sequence[str] | None = next(iter(self._id_columns.values()), None)

    def _read_options(self) -> None:
        spec, names = self.spec, self.names
        self.stated: dict[str, str] = {}
        for pattern, kind in spec.kinds.items():
            if kind not in STATED_KINDS:
                raise InputError(
                    f"--kinds gives {pattern!r} the kind {kind!r}. {suggest(kind, STATED_KINDS)}"
                )
            self.stated.update(dict.fromkeys(self._matching(pattern, names, "--kinds"), kind))
        # By column, and under "" for all columns.
        self.missing: dict[str, list[str]] = defaultdict(list)
        trained = self.codebook.missing if self.codebook else ()
        for item in dict.fromkeys([*trained, *spec.missing]):
            pattern, value = column_and_value(item, names) or ("", item)
            if not pattern:
                self.missing[""].append(value)
                continue
            for name in (
                matches(pattern, names) if item in trained else match_names([pattern], names, "--missing")
            ):
                self.missing[name].append(value)
        self.kept_codes: dict[str, list[float]] = defaultdict(list)
        self.keep: list[str] = []
        for item in spec.keep:
            pattern, value = column_and_value(item, names) or (item, "")
            if np.isnan(code := parse_number(value, "point")):
                self.keep += self._matching(item, self.table.positions, "--keep")
            else:
                for name in self._matching(pattern, names, "--keep"):
                    self.kept_codes[name].append(code)

    def _matching(self, pattern: str, names: Collection[str], flag: str) -> list[str]:
        return match_names([pattern], names, flag) if self.is_complete else matches(pattern, names)

    @property
    def notices(self) -> list[str]:
        joined = [*self.labels.table.notices, self.labels.join.notice] if self.labels else []
        return [*self.table.notices, *joined]

    def ids_of(self, rows: np.ndarray) -> tuple[str, ...] | None:
        return None if self.ids is None else tuple(self.ids[row] for row in rows)

    def part(self, rows: np.ndarray) -> "Sources":
        """Only these rows, with their columns judged anew, so that the others have no say."""
        part = copy(self)
        part.is_complete, part.origin = False, rows
        part._use(self.table.take(rows))
        part.labels = self.labels and self.labels.part(rows)
        return part

    def side_file(self, path: Path, column: str | None) -> SideFile:
        """Read and join a file of labels or groups, of which `column` is wanted."""
        if self._whole is not self:
            return self._whole.side_file(path, column).part(self.origin)
        options = DataSpec(target=column, where=self.spec.where, encoding=self.spec.encoding)
        table = read_table(path, options, Expected(ids=set(self.ids or ()) - {""}))
        # Two files without headers number their columns alike.
        clashes = {name for name in table.names if name.isdigit() and name in self.table.positions}
        table = replace(
            table, names=tuple(f"{path.stem}_{name}" if name in clashes else name for name in table.names)
        )
        return SideFile(
            path.name, table, join(self._id_columns, len(self.table), table, path.name, self.spec, column)
        )

    def require(self, name: str, flag: str) -> None:
        if name not in self.names:
            choices = [*(self.labels.table.names if self.labels else ()), *self.table.names]
            raise InputError(f"there is no column {name!r} for {flag}. {suggest(name, choices)}")
        if twin := self._file_of(name).twin_of(name):
            raise InputError(
                f"two columns are named {name!r}, with different values, so {flag} could mean either. "
                f"Rename one in the file, or name the second as {twin!r}."
            )

    def cells(self, name: str, rows: np.ndarray) -> SavedColumn:
        """Of the labels file if it has the column, and else of the data."""
        if self.labels and name in self.labels.table.positions:
            return self.cells_in(self.labels, name, rows)
        return self.data_cells(name, rows)

    def cells_in(self, file: SideFile, name: str, rows: np.ndarray) -> SavedColumn:
        file.join.check_repeats(file.table, name, file.name)
        return self._cells(file.table, name, file.join.rows[rows])

    def data_cells(self, name: str, rows: np.ndarray) -> SavedColumn:
        return self._cells(self.table, name, rows)

    def _cells(self, table: Table, name: str, rows: np.ndarray) -> SavedColumn:
        missing = [*self.missing.get("", ()), *self.missing.get(name, ())]
        is_alike = self.codebook is None or table is not self.table or table.style == self.codebook.style
        return SavedColumn(table, name, rows, missing, self.spec.decimal, is_alike)

    def _file_of(self, name: str) -> Table:
        return self.labels.table if self.labels and name in self.labels.table.positions else self.table
