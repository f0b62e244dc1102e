"""The data and the labels file beside it, addressed by the data's rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from binfeat_dask.datasets.cells import MISSING_WORDS, Levels
from binfeat_dask.datasets.columns import ColumnReader, stated_kinds
from binfeat_dask.datasets.conditions import ORDERINGS, Condition
from binfeat_dask.datasets.formats.read import read_table
from binfeat_dask.datasets.identifiers import SAMPLE_ID, find_identifiers
from binfeat_dask.datasets.join import Join, id_columns, join
from binfeat_dask.datasets.numbers import parse_number
from binfeat_dask.datasets.spec import NONE, DataSpec
from binfeat_dask.datasets.table import Table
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


class Sources:
    def __init__(self, table: Table, spec: DataSpec) -> None:
        if spec.id not in (None, NONE) and spec.id not in table.positions and table.ids is None:
            raise InputError(f"--id {spec.id!r} is not a column. {suggest(str(spec.id), table.names)}")
        self.table, self.spec = table, spec
        self.identifiers = find_identifiers(table)
        self.identifiers.pop(spec.target or "", None)
        if spec.id in table.positions:
            self.identifiers[str(spec.id)] = SAMPLE_ID
        self._id_columns = id_columns(table, self.identifiers, spec)
        self.ids: Sequence[str] | None = next(iter(self._id_columns.values()), None)
        self.labels = self.side_file(spec.labels, spec.target) if spec.labels else None
        # A dict, for quick look-up in the files' order.
        self.names = dict.fromkeys([*table.names, *(self.labels.reader.table.names if self.labels else ())])
        stated = stated_kinds(spec, self.names)
        self.reader = ColumnReader(table, spec, stated)
        if self.labels:
            self.labels.reader.stated.update(stated)

    def side_file(self, path: Path, column: str | None) -> SideFile:
        """Read and join a file of labels or groups, of which `column` is wanted."""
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

    def levels(self, name: str, rows: np.ndarray) -> Levels:
        reader, its_rows = self._locate(name, rows)
        return reader.levels(name, its_rows)

    def test(self, condition: Condition, rows: np.ndarray, flag: str) -> np.ndarray:
        """1 where the condition holds, 0 where it does not, and -1 where the column has a gap."""
        self.require(condition.column, flag)
        reader, its_rows = self._locate(condition.column, rows)
        if condition.sign in ORDERINGS:
            threshold = parse_number(condition.value, "point")
            if np.isnan(threshold):
                raise InputError(f"{flag} '{condition}' compares with no number. Write one, as in 0.5.")
            values = reader.numbers(condition.column, its_rows)
            return np.where(np.isnan(values), -1, ORDERINGS[condition.sign](values, threshold))
        levels = self.levels(condition.column, np.arange(len(self.table)))
        wanted = [
            find_level(levels, value, f"{flag} '{condition}'", gap=True)
            for value in condition.value.split("|")
        ]
        codes = levels.codes[rows]
        holds = np.isin(codes, wanted) == (condition.sign == "=")
        return holds.astype(int) if -1 in wanted else np.where(codes < 0, -1, holds)

    def _locate(self, name: str, rows: np.ndarray) -> tuple[ColumnReader, np.ndarray]:
        if self.labels and name in self.labels.reader.table.positions:
            self.labels.join.check_repeats(self.labels.reader, name, self.labels.name)
            return self.labels.reader, self.labels.join.rows[rows]
        return self.reader, rows


def find_level(levels: Levels, text: str, option: str, *, gap: bool = False) -> int:
    """The code of a value that the user named. With `gap`, NA may be named and is -1."""
    code = levels.find(text)
    if code is not None:
        return code
    if gap and text.strip().casefold() in MISSING_WORDS:
        return -1
    raise InputError(f"{option}: no row has the value {text!r}. {suggest(text, levels.names)}")
