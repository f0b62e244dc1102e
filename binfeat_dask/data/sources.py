"""The data and the labels file beside it, addressed by the data's rows."""

from collections.abc import Collection, Sequence
from copy import copy
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from binfeat_dask.data.cells import MISSING_WORDS, Levels
from binfeat_dask.data.columns import DAYS, ColumnReader, stated_kinds
from binfeat_dask.data.conditions import ORDERINGS, Condition
from binfeat_dask.data.dataset import Dataset
from binfeat_dask.data.formats.read import read_table
from binfeat_dask.data.identifiers import SAMPLE_ID, find_identifiers
from binfeat_dask.data.join import Join, id_columns, join
from binfeat_dask.data.numbers import days_since_1970, parse_number
from binfeat_dask.data.spec import NONE, DataSpec
from binfeat_dask.data.table import Table
from binfeat_dask.errors import InputError, suggest


@dataclass(frozen=True)
class SideFile:
    name: str
    reader: ColumnReader
    join: Join

    @property
    def value_columns(self) -> list[str]:
        """Its columns other than ids."""
        table = self.reader.table
        names = [name for name in table.names if name != self.join.id_column]
        return names if len(names) == 1 else [name for name in names if name not in find_identifiers(table)]

    def part(self, rows: np.ndarray) -> "SideFile":
        return replace(self, join=replace(self.join, rows=self.join.rows[rows]))


class Sources:
    def __init__(self, table: Table, spec: DataSpec, trained: Dataset | None = None) -> None:
        """With `trained`, the table holds other rows, too few perhaps to tell its ids from its features."""
        if spec.id not in (None, NONE) and spec.id not in table.positions and table.ids is None:
            raise InputError(f"--id {spec.id!r} is not a column. {suggest(str(spec.id), table.names)}")
        self.spec, self._whole = spec, self
        # Whether a value that an option names has to occur, as it need not in some of the rows.
        self.is_complete = trained is None
        # Where each row stands in the file.
        self.origin = np.arange(len(table))
        self._use(table, trained)
        self.labels = self.side_file(spec.labels, spec.target) if spec.labels else None
        # A dict, for quick look-up in the files' order.
        self.names = dict.fromkeys([*table.names, *(self.labels.reader.table.names if self.labels else ())])
        stated = stated_kinds(spec, self.names, must_match=self.is_complete)
        self.reader = ColumnReader(table, spec, stated)
        if self.labels:
            self.labels.reader.stated.update(stated)

    def _use(self, table: Table, trained: Dataset | None = None) -> None:
        self.table = table
        self.identifiers = find_identifiers(table, set(trained.columns if trained else ()))
        if trained and (known := trained.coding.get("id_column")) and known in table.positions:
            self.identifiers = {known: trained.set_aside.get(known, SAMPLE_ID)} | self.identifiers
        self.identifiers.pop(self.spec.target or "", None)
        if self.spec.id in table.positions:
            self.identifiers[str(self.spec.id)] = SAMPLE_ID
        self._id_columns = id_columns(table, self.identifiers, self.spec)
        # None also where the format keeps the ids apart from the columns.
        self.id_column = next(iter(self._id_columns), None) or None
        self.ids: Sequence[str] | None = next(iter(self._id_columns.values()), None)

    @property
    def notices(self) -> list[str]:
        joined = [*self.labels.reader.table.notices, self.labels.join.notice] if self.labels else []
        return [*self.table.notices, *joined]

    def ids_of(self, rows: np.ndarray) -> tuple[str, ...] | None:
        return None if self.ids is None else tuple(self.ids[row] for row in rows)

    def part(self, rows: np.ndarray) -> "Sources":
        """Only these rows, with their columns judged anew, so that the others have no say."""
        part = copy(self)
        part.is_complete, part.origin = False, rows
        part._use(self.table.take(rows))
        part.reader = replace(self.reader, table=part.table)
        part.labels = self.labels and self.labels.part(rows)
        return part

    def side_file(self, path: Path, column: str | None) -> SideFile:
        """Read and join a file of labels or groups, of which `column` is wanted."""
        if self._whole is not self:
            return self._whole.side_file(path, column).part(self.origin)
        options = DataSpec(target=column, encoding=self.spec.encoding)
        table = read_table(path, options, set(self.ids or ()) - {""})
        # Two files without headers number their columns alike.
        clashes = {name for name in table.names if name.isdigit() and name in self.table.positions}
        table = replace(
            table, names=tuple(f"{path.stem}_{name}" if name in clashes else name for name in table.names)
        )
        joined = join(self._id_columns, len(self.table), table, path.name, self.spec, column)
        return SideFile(path.name, ColumnReader(table, self.spec, {}), joined)

    def require(self, name: str, flag: str) -> None:
        if name not in self.names:
            choices = [*(self.labels.reader.table.names if self.labels else ()), *self.table.names]
            raise InputError(f"there is no column {name!r} for {flag}. {suggest(name, choices)}")

    def levels(self, name: str, rows: np.ndarray, known: Collection[str] | None = None) -> Levels:
        reader, its_rows = self._locate(name, rows)
        return reader.levels(name, its_rows, known)

    def test(self, condition: Condition, rows: np.ndarray, flag: str) -> np.ndarray:
        """1 where the condition holds, 0 where it does not, and -1 where the column has a gap."""
        self.require(condition.column, flag)
        reader, its_rows = self._locate(condition.column, rows)
        if condition.sign in ORDERINGS:
            if not np.isnan(threshold := parse_number(condition.value, "point")):
                values = reader.numbers(condition.column, its_rows)
            elif not np.isnan(threshold := days_since_1970([condition.value])[0]):
                values = reader.read_numbers(condition.column, its_rows, DAYS).values
            else:
                raise InputError(
                    f"{flag} '{condition}' compares with no number or date. Write one: 0.5, 2024-01-31."
                )
            return np.where(np.isnan(values), -1, ORDERINGS[condition.sign](values, threshold))
        levels = self.levels(condition.column, np.arange(len(self.table)))
        wanted = [
            -1 if _names_gap(levels, value) else find_level(levels, value, f"{flag} '{condition}'")
            for value in condition.value.split("|")
            if self.is_complete or _names_gap(levels, value) or levels.find(value) is not None
        ]
        codes = levels.codes[rows]
        holds = np.isin(codes, wanted) == (condition.sign == "=")
        return holds.astype(int) if -1 in wanted else np.where(codes < 0, -1, holds)

    def _locate(self, name: str, rows: np.ndarray) -> tuple[ColumnReader, np.ndarray]:
        if self.labels and name in self.labels.reader.table.positions:
            self.labels.join.check_repeats(self.labels.reader, name, self.labels.name)
            return self.labels.reader, self.labels.join.rows[rows]
        return self.reader, rows


def _names_gap(levels: Levels, text: str) -> bool:
    return levels.find(text) is None and text.strip().casefold() in MISSING_WORDS


def find_level(levels: Levels, text: str, option: str) -> int:
    """The code of a value that the user named."""
    code = levels.find(text)
    if code is not None:
        return code
    raise InputError(f"{option}: no row has the value {text!r}. {suggest(text, levels.names)}")
