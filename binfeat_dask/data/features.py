"""Choosing the feature columns and gathering them into one matrix."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np

from binfeat_dask.data import limits
from binfeat_dask.data.columns import MOST_PLAIN_LEVELS, Column, match_names
from binfeat_dask.data.dataset import Coding, Kind
from binfeat_dask.data.sources import Sources
from binfeat_dask.data.strength import bit_counts
from binfeat_dask.data.table import Table, as_bits, bits_as_floats
from binfeat_dask.data.target import Target
from binfeat_dask.data.wording import count, some
from binfeat_dask.errors import InputError

DROPPED = "dropped"
_COLUMNS_AT_ONCE = 512
_MOST_COLUMN_NOTICES = 5


@dataclass(frozen=True)
class Features:
    X: np.ndarray
    columns: tuple[str, ...]
    kinds: tuple[Kind, ...]
    levels: dict[int, tuple[str, ...]]
    set_aside: dict[str, str]
    notices: list[str]
    coding: Coding


def read_features(sources: Sources, target: Target, group_column: str | None) -> Features:
    spec = sources.spec
    # A pattern such as *=number is no wish to bring the ids back.
    reasons = {name: reason for name, reason in sources.identifiers.items() if name not in spec.kinds}
    reasons |= {group_column: "groups"} if group_column else {}
    reasons |= dict.fromkeys(match_names(spec.drop, sources.names, "--drop"), DROPPED)
    return _gather(sources, target, reasons, set(match_names(spec.keep, sources.table.positions, "--keep")))


def read_baseline(sources: Sources, target: Target) -> Features:
    names = match_names(sources.spec.baseline, sources.names, "--baseline")
    if target.column in names:
        raise InputError(f"--baseline includes the target, {target.column!r}. Name other columns.")
    if outside := [name for name in names if name not in sources.table.positions]:
        raise InputError(f"--baseline names {some(outside)} of the labels file. Use the data file's columns.")
    return _gather(sources, target, dict.fromkeys(sources.table.names, DROPPED), set(names))


def _gather(sources: Sources, target: Target, reasons: Mapping[str, str], keep: set[str]) -> Features:
    """`reasons` are for setting columns aside, and `keep` overrules them."""
    table, spec, rows, stated = sources.table, sources.spec, target.rows, sources.reader.stated
    set_aside = {name: reasons[name] for name in table.names if name in reasons and name not in keep}
    set_aside.pop(target.column, None)

    parsed: dict[int, Column] = {}
    for position, name in enumerate(table.names):
        if name not in set_aside and name != target.column and (position in table.others or name in stated):
            column = sources.reader.read(name, rows, keep=name in keep)
            if isinstance(column, str):
                set_aside[name] = column
            else:
                parsed[position] = column

    notices = [column.notice for column in parsed.values() if column.notice][:_MOST_COLUMN_NOTICES]
    if not table.genomic:
        useless, ticks = _screen(sources, target, parsed)
        set_aside = {name: why for name, why in useless.items() if name not in keep} | set_aside
        set_aside.pop(target.column, None)
        if ticks := [name for name in ticks if name not in set_aside and name != target.column]:
            notices.append(
                f"Only one value and gaps, so of no use as read: {some(ticks)}. "
                f"If a gap means no, state --kinds '{ticks[0]}=presence'."
            )
    positions = [at for at, name in enumerate(table.names) if name not in set_aside and name != target.column]
    notices = _set_aside_notices(set_aside) + notices
    if not positions:
        raise InputError(" ".join(["no feature columns are left. Check --drop and --separator.", *notices]))
    kinds = tuple(parsed[at].kind if at in parsed else Kind.BINARY for at in positions)
    levels = {new: parsed[at].levels for new, at in enumerate(positions) if kinds[new] == Kind.CATEGORY}
    X = gather_matrix(table, rows, positions, parsed, compact=set(kinds) == {Kind.BINARY})
    coding = Coding(
        target=spec.target or target.column,
        relabel=spec.relabel,
        missing=spec.missing,
        id_column=sources.id_column,
        readings={table.names[at]: column.reading for at, column in parsed.items() if column.reading},
        bit_words={table.names[at]: column.bit_words for at, column in parsed.items() if column.bit_words},
    )
    return Features(X, tuple(table.names[at] for at in positions), kinds, levels, set_aside, notices, coding)


def _screen(
    sources: Sources, target: Target, parsed: Mapping[int, Column]
) -> tuple[dict[str, str], list[str]]:
    """The columns that are empty or recode the target, with the reason; and those of ticks and blanks."""
    table, rows = sources.table, target.rows
    plain = np.array([at not in table.others and at not in parsed for at in range(len(table.names))])
    labelings = [target.classes.codes]
    # A copy of the classes as they were before being merged leaks as much.
    original = sources.levels(target.column, rows)
    if len(target.classes.names) < len(original.names) <= min(MOST_PLAIN_LEVELS, len(rows) / 5):
        labelings.append(original.codes + 1)
    recoded = np.zeros(len(table.names), bool)
    for codes in labelings:
        members = [codes == code for code in np.unique(codes)]
        counts = np.array(
            [bit_counts(table.bits, np.isin(np.arange(len(table)), rows[inside])) for inside in members]
        )
        gaps, zeros, ones = counts.sum(axis=0)
        pure = (counts[:, 1:].min(axis=1) == 0) & (counts[:, 1:].max(axis=1) > counts[:, 0])
        recoded |= plain & pure.all(axis=0) & (zeros > 0) & (ones > 0)
        for at, column in parsed.items():
            recoded[at] |= _recodes(column.values, members)
    empty, ticks = plain & (gaps == len(rows)), plain & (zeros == 0) & (gaps > 0)
    for at, column in parsed.items():
        known = column.values[~np.isnan(column.values)]
        empty[at] = not len(known)
        ticks[at] = (
            0 < len(known) < len(rows) and np.ptp(known) == 0 and (known[0] == 1 or bool(column.levels))
        )
    reasons = {table.names[at]: "recoding of the target" for at in np.flatnonzero(recoded)}
    reasons |= {table.names[at]: "empty" for at in np.flatnonzero(empty)}
    return reasons, [table.names[at] for at in np.flatnonzero(ticks)]


def _recodes(values: np.ndarray, members: Collection[np.ndarray]) -> bool:
    """Whether each class has one value, given for most of its rows, and the classes' values differ."""
    seen = set()
    for inside in members:
        known = values[inside & ~np.isnan(values)]
        if len(known) <= inside.sum() / 2 or np.ptp(known):
            return False
        seen.add(known[0])
    return len(seen) > 1


def _set_aside_notices(set_aside: Mapping[str, str]) -> list[str]:
    by_reason = defaultdict(list)
    for name, reason in set_aside.items():
        by_reason[reason].append(name)
    dropped = by_reason.pop(DROPPED, [])
    notices = [f"Dropped {count(len(dropped), 'column')}: {some(dropped)}."] if dropped else []
    if by_reason:
        listed = "; ".join(f"{some(names)} ({reason})" for reason, names in by_reason.items())
        notices.append(f"Set aside {listed}. --keep brings a column back.")
    return notices


def gather_matrix(
    table: Table, rows: np.ndarray, positions: list[int], parsed: Mapping[int, Column], *, compact: bool
) -> np.ndarray:
    """The table's columns at `positions`, with `parsed` in place of its plain bits."""
    limits.check_shape(len(rows), len(positions), bits=compact)
    X = np.empty((len(rows), len(positions)), np.int8 if compact else np.float64)
    for start in range(0, len(positions), _COLUMNS_AT_ONCE):
        block = table.bits[:, positions[start : start + _COLUMNS_AT_ONCE]][rows]
        X[:, start : start + _COLUMNS_AT_ONCE] = block if compact else bits_as_floats(block)
    for new, at in enumerate(positions):
        if at in parsed:
            X[:, new] = as_bits(parsed[at].values) if compact else parsed[at].values
    return X
