"""Lining up the rows of a labels or groups file with the data's."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from binfeat_dask.data.identifiers import INDEX, ROW_NUMBER, SAMPLE_ID, find_identifiers
from binfeat_dask.data.levels import read_levels, texts_of
from binfeat_dask.data.spec import NONE, DataSpec
from binfeat_dask.data.table import Table
from binfeat_dask.data.wording import count, some
from binfeat_dask.errors import InputError

# The text of each column that could identify the samples, best first. A format's own ids are named "".
IdColumns = dict[str, Sequence[str]]


@dataclass(frozen=True)
class Join:
    # For each row of the data, the other file's row, or -1.
    rows: np.ndarray
    notice: str
    # The other file's id column and its text; None when joined by line.
    id_column: str | None = None
    ids: Sequence[str] = ()

    def check_repeats(self, other: Table, column: str, file_name: str) -> None:
        """Refuse ids that the other file lists twice with different values."""
        if self.id_column is None:
            return
        levels = read_levels(other.cells(column), "always")
        seen: dict[str, int] = {}
        pairs = zip(self.ids, levels.codes.tolist(), strict=True)
        if conflicts := [
            sample for sample, code in pairs if sample and seen.setdefault(sample, code) != code
        ]:
            raise InputError(
                f"{file_name}: ids are repeated with different values of {column!r}: "
                f"{some(dict.fromkeys(conflicts))}. Keep one row for each sample."
            )


def id_columns(table: Table, identifiers: dict[str, str], spec: DataSpec) -> IdColumns:
    if spec.id in table.positions:
        return {str(spec.id): _texts(table, str(spec.id))}
    if table.ids is not None:
        return {"": table.ids}
    # Two files' row numbers always match, and say nothing about which sample is which.
    named = [name for name, reason in identifiers.items() if reason == SAMPLE_ID]
    return {name: _texts(table, name) for name in named or identifiers if identifiers[name] != INDEX}


def _texts(table: Table, name: str) -> list[str]:
    return texts_of(table.cells(name))


def join(
    data_ids: IdColumns, n_rows: int, other: Table, file_name: str, spec: DataSpec, value: str | None
) -> Join:
    """`value` is the other file's column that is wanted, if known, which cannot be its ids."""
    candidates = _candidates(data_ids, other, spec, value)
    if spec.id == NONE or not (data_ids or candidates):
        return _by_line(n_rows, other, file_name)
    if not (data_ids and candidates):
        has, lacks = ("the data", file_name) if data_ids else (file_name, "the data")
        raise InputError(
            f"{has} has sample ids ({some(next(iter((data_ids or candidates).values())))}) but {lacks} has "
            "none. Name their column with --id, or give --id none to join the files line by line."
        )
    for name, ids in data_ids.items():
        pairs = {column: _fold_case(ids, theirs) for column, theirs in candidates.items()}
        shared = {column: len((set(ours) & set(theirs)) - {""}) for column, (ours, theirs) in pairs.items()}
        best = name if shared.get(name) else max(shared, key=shared.__getitem__)
        if shared[best]:
            return _by_id(ids, candidates[best], best, file_name)
    raise InputError(
        f"no sample id in the data ({some(next(iter(data_ids.values())))}) is in {file_name} "
        f"({some(next(iter(candidates.values())))}). Spell them alike or name their column with --id; "
        "if the data has a column for each sample, give --file-format rtab."
    )


def _candidates(data_ids: IdColumns, other: Table, spec: DataSpec, value: str | None) -> IdColumns:
    identifiers = find_identifiers(other)
    candidates = id_columns(other, identifiers, spec)
    names = [
        name
        for name in data_ids
        if name in other.positions and identifiers.get(name) not in (ROW_NUMBER, INDEX)
    ]
    # Ids of a small file, or with spaces in them, may not have been recognised.
    if data_ids and other.names[0] not in identifiers and 0 in other.others:
        names.append(other.names[0])
    candidates |= {name: _texts(other, name) for name in names}
    only_column = other.names[0] if len(other.names) == 1 else None
    return {name: ids for name, ids in candidates.items() if name not in (value, only_column)}


def _fold_case(ours: Sequence[str], theirs: Sequence[str]) -> tuple[Sequence[str], Sequence[str]]:
    """Both lists in one case, unless that would merge two samples."""
    folded = [sample.casefold() for sample in ours], [sample.casefold() for sample in theirs]
    distinct = len(set(folded[0])) == len(set(ours)) and len(set(folded[1])) == len(set(theirs))
    return folded if distinct else (ours, theirs)


def _by_line(n_rows: int, other: Table, file_name: str) -> Join:
    if len(other) != n_rows:
        raise InputError(
            f"the data has {count(n_rows, 'row')} and {file_name} has {len(other):,}, so they cannot be "
            "joined by line. Write NA for a missing value, or give both files sample ids."
        )
    return Join(
        np.arange(n_rows),
        f"{file_name}: joined by line (its rows are taken to be in the data's order), "
        f"{count(n_rows, 'sample')}.",
    )


def _by_id(ours: Sequence[str], theirs: Sequence[str], column: str, file_name: str) -> Join:
    our_keys, their_keys = _fold_case(ours, theirs)
    row_of = {key: row for row, key in reversed(list(enumerate(their_keys))) if key}
    rows = np.array([row_of.get(key, -1) for key in our_keys])
    absent = [sample for sample, row in zip(ours, rows, strict=True) if row < 0]
    wanted = set(our_keys)
    unused = [theirs[row] for key, row in reversed(row_of.items()) if key not in wanted]
    notice = f"{file_name}: {len(ours) - len(absent):,} of {count(len(ours), 'sample')} matched by id."
    if absent:
        notice += f" That file has no row for {count(len(absent), 'sample')}: {some(absent)}."
    if unused:
        notice += f" {len(unused):,} of its ids not in the data: {some(unused)}."
    return Join(rows, notice, column, theirs)
