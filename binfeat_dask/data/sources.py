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
from binfeat_dask.data.levels import texts_of
from binfeat_dask.data.molecules import UNUSED_SMILES, Molecules, names_as_in, read_molecules
from binfeat_dask.data.numbers import parse_number
from binfeat_dask.data.once import once
from binfeat_dask.data.patterns import column_and_value, match_names, matches
from binfeat_dask.data.saved_column import SavedColumn
from binfeat_dask.data.spec import NONE, DataSpec
from binfeat_dask.data.susceptibility import Breakpoints
from binfeat_dask.data.table import Expected, Table
from binfeat_dask.data.targets import column_of, columns_of, items_of, with_one_hot
from binfeat_dask.data.wording import count, some
from binfeat_dask.errors import InputError, suggest


def read_shared(path: Path, spec: DataSpec, expected: Expected | None = None) -> Table:
    """Once for all outcomes, except where records are laid out by the event of the target."""
    return once(
        (path, expected), spec, lambda: read_table(path, spec, expected), lambda table: not table.subject
    )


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
        others = [*spec.outcomes, *items_of(spec.target or "") * bool(spec.one_hot)]
        # The data's columns that are outcomes, and so never features or ids.
        self.outcomes = set(columns_of([] if spec.labels else others, table.positions))
        if codebook:
            self.bit_strings = codebook.bit_strings
        else:
            dropped = [] if spec.keep else spec.drop
            settled = {
                name for pattern in (*spec.kinds, *dropped) for name in matches(pattern, table.positions)
            }
            self.bit_strings = find_bit_strings(
                table,
                {*settled, *self.outcomes, *filter(None, (spec.target, spec.id, spec.groups, spec.smiles))},
            )
        self.as_read = table
        if spec.one_hot and not spec.target:
            raise InputError("--one-hot needs its columns. Name them, as in --target 'Host_*'.")
        if spec.one_hot and not spec.labels:
            table = with_one_hot(table, str(spec.target))
        self.smiles = spec.smiles or (codebook.smiles if codebook else None)
        self.molecules: Molecules | None = None
        table = self._with_fingerprint(table, self.smiles) if self.smiles else table
        self._use(with_bit_columns(table, self.bit_strings))
        self.labels = self.side_file(spec.labels, spec.target) if spec.labels else None
        if spec.one_hot and self.labels:
            self.labels = replace(self.labels, table=with_one_hot(self.labels.table, str(spec.target)))
        # A pattern that fits the labels file is not meant for the genes.
        for item in others if self.labels else ():
            found = self.labels and columns_of([item], self.labels.table.positions)
            found = found or columns_of([item], table.positions)
            self.outcomes |= table.positions.keys() & found
        # A dict, for quick look-up in the files' order.
        self.names = dict.fromkeys([*self.table.names, *(self.labels.table.names if self.labels else ())])
        self._read_options()

    def _with_fingerprint(self, table: Table, column: str) -> Table:
        if column not in table.positions:
            raise InputError(f"there is no column {column!r} for --smiles. {suggest(column, table.names)}")
        self.molecules = molecules = read_molecules(tuple(texts_of(table.cells(column))))
        if molecules.is_unreadable.all():
            raise InputError(
                f"column {column!r} holds no readable SMILES: {some(molecules.smiles)}. Check --smiles."
            )
        book = self.codebook
        names = names_as_in([*book.set_aside, *book.columns]) if book else molecules.bit_names
        if clashes := [name for name in names if name in table.positions]:
            raise InputError(f"--smiles makes a column {clashes[0]!r}, which the table has. Rename that one.")
        return table.with_columns(names, molecules.bits)

    def unreadable_notices(self) -> list[str]:
        if not self.molecules or not len(rows := np.flatnonzero(self.molecules.is_unreadable)):
            return []
        which = (f"row {self.origin[row] + 1}: {self.molecules.smiles[row] or 'blank'}" for row in rows)
        return [f"Left out {count(len(rows), 'molecule')} that RDKit cannot read: {some(which, 10)}."]

    def _use(self, table: Table) -> None:
        self.table, book = table, self.codebook
        # The entries of the columns that tests have read.
        self.tested: dict[str, Entry] = dict(book.tested) if book else {}
        no_ids = {*self.bit_strings, *self.outcomes, self.smiles or "", *(book.columns if book else ())}
        # The training file's ids need not be judged again.
        self.identifiers = find_identifiers(table, no_ids | {book.id_column or ""} if book else no_ids)
        if book and book.id_column in table.positions:
            reason = book.set_aside.get(str(book.id_column), SAMPLE_ID)
            reason = SAMPLE_ID if reason == UNUSED_SMILES else reason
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

        self.breakpoints: dict[str, Breakpoints] = dict(self.codebook.breakpoints) if self.codebook else {}
        # Those of a column come after those of all targets.
        for item in sorted(spec.breakpoints, key=lambda item: "=" in item):
            pattern, _, text = item.rpartition("=")
            if not (pattern or spec.target):
                raise InputError("--breakpoints needs the column of MICs. Name it with --target.")
            targets = columns_of([column_of(spec.target or "", names), *spec.outcomes], names)
            columns = self._matching(pattern, names, "--breakpoints") if pattern else targets
            self.breakpoints |= dict.fromkeys(columns, Breakpoints.parse(text))

    def _matching(self, pattern: str, names: Collection[str], flag: str) -> list[str]:
        return match_names([pattern], names, flag) if self.is_complete else matches(pattern, names)

    @property
    def notices(self) -> list[str]:
        joined = [*self.labels.table.notices, self.labels.join.notice] if self.labels else []
        return [*self.table.notices, *joined, *self.unreadable_notices()]

    def ids_of(self, rows: np.ndarray) -> tuple[str, ...] | None:
        return None if self.ids is None else tuple(self.ids[row] for row in rows)

    def part(self, rows: np.ndarray) -> "Sources":
        """Only these rows, with their columns judged anew, so that the others have no say."""
        part = copy(self)
        part.is_complete, part.origin = False, rows
        table = self.table.take(rows)
        if self.molecules:
            part.molecules = self.molecules.take(rows)
        if self.molecules and part.molecules and not self.codebook:
            renamed = dict(zip(self.molecules.bit_names, part.molecules.bit_names, strict=True))
            table = replace(table, names=tuple(renamed.get(name, name) for name in table.names))
            part.names = dict.fromkeys(renamed.get(name, name) for name in self.names)
            part.keep = [renamed.get(name, name) for name in self.keep]
        part._use(table)
        part.labels = self.labels and self.labels.part(rows)
        return part

    def side_file(self, path: Path, column: str | None) -> SideFile:
        """Read and join a file of labels or groups, of which `column` is wanted."""
        if self._whole is not self:
            return self._whole.side_file(path, column).part(self.origin)
        carried = ["where", "encoding", *["outcomes", "one_hot"] * (column == self.spec.target)]
        options = DataSpec(target=column, **{name: getattr(self.spec, name) for name in carried})
        table = read_shared(path, options, Expected(ids=frozenset(self.ids or ()) - {""}))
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
