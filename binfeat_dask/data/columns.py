"""Giving a column its kind and its values."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from fnmatch import translate
from functools import cached_property

import numpy as np
import pandas as pd

from binfeat_dask.data.cells import BIT_WORDS, Levels, fold, read_levels
from binfeat_dask.data.dataset import Kind
from binfeat_dask.data.numbers import (
    BOUND,
    DATE,
    days_since_1970,
    marks_of,
    marks_shown,
    parse_number,
    plain_numbers,
    unit_of,
)
from binfeat_dask.data.spec import DataSpec
from binfeat_dask.data.table import Table, as_bits
from binfeat_dask.data.wording import count, some
from binfeat_dask.errors import InputError, suggest

PRESENCE = "presence"
DAYS = "days"
MOST_PLAIN_LEVELS = 10
_MOST_STRAY_WORDS = 3
_DATE_NAME = re.compile(r"(?<![A-Za-z])(?i:date|dob)(?![a-z])|(?<=[a-z])Date$")
_STATED_KINDS = (*map(str, Kind), PRESENCE)


@dataclass(frozen=True)
class Column:
    kind: Kind
    # float64 with NaN for gaps; a category's are indices into `levels`.
    values: np.ndarray
    levels: tuple[str, ...] = ()
    notice: str | None = None
    # Its entries in a `Coding`.
    reading: str | None = None
    bit_words: dict[str, int] | None = None


def match_names(patterns: Iterable[str], names: Collection[str], flag: str) -> list[str]:
    """The names that match any name, wildcard pattern or FIRST..LAST range. Each must match some."""
    found: list[str] = []
    for pattern in map(str.strip, patterns):
        if not (matches := _matches(pattern, names)):
            raise InputError(f"{flag} {pattern!r} matches no column. {suggest(pattern, names)}")
        found += matches
    return found


def _matches(pattern: str, names: Collection[str]) -> list[str]:
    first, dots, last = pattern.partition("..")
    if pattern in names:
        return [pattern]
    if dots and first in names and last in names:
        ordered = list(names)
        return ordered[ordered.index(first) : ordered.index(last) + 1]
    return list(filter(re.compile(translate(pattern)).match, names))


def stated_kinds(spec: DataSpec, names: Collection[str], *, must_match: bool) -> dict[str, str]:
    stated = {}
    for pattern, kind in spec.kinds.items():
        if kind not in _STATED_KINDS:
            raise InputError(f"--kinds gives {pattern!r} the kind {kind!r}. {suggest(kind, _STATED_KINDS)}")
        if must_match or _matches(pattern.strip(), names):
            stated.update(dict.fromkeys(match_names([pattern], names, "--kinds"), kind))
    return stated


@dataclass(frozen=True)
class ColumnReader:
    """Reads one table's columns under a job's options."""

    table: Table
    spec: DataSpec
    stated: dict[str, str]

    def levels(self, name: str, rows: np.ndarray, known: Collection[str] | None = None) -> Levels:
        """`rows` may hold -1, which gives a gap."""
        return read_levels(self._cells(name, rows), self.spec.missing, known=known)

    def read(self, name: str, rows: np.ndarray, *, keep: bool = False) -> Column | str:
        """The column, or the reason for setting it aside, which `keep` or a stated kind overrules."""
        column = self._read(name, rows, keep=keep)
        if isinstance(column, Column) and self.stated.get(name) in (PRESENCE, Kind.NUMBER):
            return replace(column, reading=column.reading or self.stated[name])
        return column

    def read_numbers(self, name: str, rows: np.ndarray, reading: str | None) -> Column:
        """A column that is known to be numbers, however few its rows."""
        cells = self._cells(name, rows)
        if reading == PRESENCE:
            return _presence(read_levels(cells, self.spec.missing))
        if reading == DAYS:
            return _days(name, read_levels(cells, self.spec.missing))
        if (values := self._plain(cells)) is not None:
            return self._numbers(name, values)
        return self._written_numbers(name, read_levels(cells, self.spec.missing), lenient=bool(reading))

    def _read(self, name: str, rows: np.ndarray, *, keep: bool) -> Column | str:
        kind, cells = self.stated.get(name), self._cells(name, rows)
        declared = isinstance(cells.dtype, pd.CategoricalDtype)
        if kind in (None, Kind.NUMBER) and (values := self._plain(cells)) is not None:
            return (
                "date"
                if not (keep or kind) and _is_numbered_date(name, values)
                else self._numbers(name, values)
            )
        levels = read_levels(cells, self.spec.missing)
        if kind == PRESENCE:
            return _presence(levels)
        if kind == Kind.CATEGORY:
            return _category(levels)
        if (bits := levels.bits()) is not None:
            signs = {"-": 0, "+": 1} if "+" in levels.names else None
            return replace(self._numbers(name, levels.spread(bits, np.nan)), bit_words=signs)
        if kind == Kind.BINARY:
            return _two_levels(name, levels)
        if kind is None and declared:
            return _category(levels)
        if _share(levels, [bool(DATE.fullmatch(text)) for text in levels.names]) > 0.8:
            return _days(name, levels) if keep or kind else "date"
        if kind == Kind.NUMBER or _mostly_numbers(levels):
            return self._written_numbers(name, levels, lenient=kind is not None)
        if not keep and _is_free_text(levels):
            return "free text"
        mixed = any(map(marks_of, levels.names))
        notice = f"{name!r} mixes numbers and words, so it is a category: {some(levels.names, 5)}."
        return replace(_category(levels), notice=notice if mixed else None)

    def numbers(self, name: str, rows: np.ndarray) -> np.ndarray:
        """For comparing with a threshold."""
        # A date written as 20240131 is set aside as a feature, but compares well.
        column = self.read(name, rows, keep=self._plain(self._cells(name, rows)) is not None)
        if isinstance(column, str) or column.kind == Kind.CATEGORY:
            raise InputError(
                f"column {name!r} is not numbers: it holds {some(self.levels(name, rows).names)}. "
                f"Test it with = or !=, or state --kinds '{name}=number'."
            )
        return column.values

    def _cells(self, name: str, rows: np.ndarray) -> pd.Series:
        return self.table.cells(name).reindex(rows)

    def _plain(self, cells: pd.Series) -> np.ndarray | None:
        is_text = not pd.api.types.is_numeric_dtype(cells)
        if self.spec.missing or (is_text and "comma" in self._marks):
            return None
        return plain_numbers(cells)

    @cached_property
    def _marks(self) -> set[str]:
        """The decimal marks in use. Only a table with commas in its cells leaves room for doubt."""
        if self.spec.decimal:
            return {self.spec.decimal}
        texts = [cells for cells in self.table.others.values() if isinstance(cells.dtype, pd.StringDtype)]
        if not any(cells.str.contains(r"\d,\d").any() for cells in texts):
            return {"point"}
        return set().union(*(marks_shown(cells.dropna().unique()[:200].tolist()) for cells in texts))

    def _numbers(self, name: str, values: np.ndarray, notice: str | None = None) -> Column:
        if np.isinf(values).any():
            raise InputError(
                f"column {name!r} holds infinite values. Correct them, read them as gaps with "
                f"--missing inf,-inf, or leave the column out with --drop '{name}'."
            )
        binary = self.stated.get(name) != Kind.NUMBER and as_bits(values) is not None
        # One bit pattern for zero and one for a gap, so that equal data has one hash.
        values = np.where(np.isnan(values), np.nan, values + 0.0)
        return Column(Kind.BINARY if binary else Kind.NUMBER, values, notice=notice)

    def _written_numbers(self, name: str, levels: Levels, *, lenient: bool) -> Column:
        texts = [BOUND.sub("", text) for text in levels.names] if lenient else levels.names
        mark = self._mark(name, texts)
        values = np.array([parse_number(text, mark) for text in texts])
        strays = [text for text, value in zip(texts, values, strict=True) if np.isnan(value)]
        units = {unit_of(text) for text, value in zip(texts, values, strict=True) if value and value == value}
        if not lenient and len(units) > 1:
            strays += [text for text in texts if unit_of(text)]
        if strays and not lenient:
            raise InputError(
                f"column {name!r} holds numbers and also {some(strays)}. State its kind: "
                f"--kinds '{name}=number' reads <0.5 as 0.5 and words as gaps; "
                f"--kinds '{name}=category' keeps each value as a level. "
                "Or list the words in --missing, or --drop the column."
            )
        notice = f"In {name!r}, {some(strays)} read as missing." if strays else None
        return self._numbers(name, levels.spread(values, np.nan), notice)

    def _mark(self, name: str, texts: Collection[str]) -> str:
        if self.spec.decimal and isinstance(self.table.cells(name).dtype, pd.StringDtype):
            return self.spec.decimal
        if shown := marks_shown(texts):
            return max(sorted(shown), key=lambda mark: sum(mark in marks_of(text) for text in texts))
        unclear = [
            text
            for text in texts
            if marks_of(text) and parse_number(text, "point") != parse_number(text, "comma")
        ]
        if not unclear or not isinstance(self.table.cells(name).dtype, pd.StringDtype):
            return "point"
        # Other columns settle 1,234. A point is never read as a thousands mark on their word alone.
        if "," not in unclear[0] and "comma" not in self._marks:
            return "point"
        if "," in unclear[0] and len(self._marks) == 1:
            return next(iter(self._marks))
        raise InputError(
            f"in column {name!r}, {unclear[0]!r} may have a decimal mark or a thousands mark. "
            "Give --decimal point or --decimal comma."
        )


def _share(levels: Levels, flags: list[bool]) -> float:
    """Of the rows that have a value, how many have a flagged one."""
    return float(np.average(flags, weights=levels.counts()))


def _mostly_numbers(levels: Levels) -> bool:
    """Tells numbers with stray words from levels such as 2, 3, 4, 5more."""
    numeric = [bool(marks_of(BOUND.sub("", text))) for text in levels.names]
    n_words = levels.counts()[np.logical_not(numeric)].sum()
    share = _share(levels, numeric)
    if sum(numeric) > MOST_PLAIN_LEVELS:
        # Most rows of a laboratory value may say "negative".
        return share >= 0.5 or numeric.count(False) <= _MOST_STRAY_WORDS
    return share >= 0.9 or (share >= 0.5 and n_words == 1)


def _is_numbered_date(name: str, values: np.ndarray) -> bool:
    """A spreadsheet's count of days, such as 45292, or 20240101. Only the column's name tells."""
    return bool(_DATE_NAME.search(name) and (values > 10_000).any() and not (values < 0).any())


def _is_free_text(levels: Levels) -> bool:
    n_levels, n_rows = len(levels.names), levels.counts().sum()
    sentences = np.median([len(text.split()) for text in levels.names]) >= 4
    if n_levels > MOST_PLAIN_LEVELS:
        return bool(n_levels > n_rows / 2 or (sentences and n_levels > n_rows / 5))
    return bool(sentences and n_levels == n_rows)


def _category(levels: Levels) -> Column:
    return Column(Kind.CATEGORY, np.where(levels.codes < 0, np.nan, levels.codes), levels.names)


def _presence(levels: Levels) -> Column:
    present = levels.spread([BIT_WORDS.get(fold(text), 1) for text in levels.names], 0)
    return Column(Kind.BINARY, present.astype(np.float64))


def _two_levels(name: str, levels: Levels) -> Column:
    if len(levels.names) != 2:
        raise InputError(
            f"--kinds calls {name!r} binary, but it has {count(len(levels.names), 'value')}: "
            f"{some(levels.names)}. Make it a category, or list the others in --missing."
        )
    notice = f"In {name!r}, {levels.names[0]!r} is 0 and {levels.names[1]!r} is 1."
    words = {word: bit for bit, word in enumerate(levels.names)}
    return Column(Kind.BINARY, _category(levels).values, notice=notice, bit_words=words)


def _days(name: str, levels: Levels) -> Column:
    days = days_since_1970(levels.names)
    if np.isnan(days).any():
        raise InputError(
            f"column {name!r} holds {levels.names[np.isnan(days).argmax()]!r}, which is not certain as a "
            "date. Write dates as 2024-01-31 to use them."
        )
    notice = f"{name!r} is in days since 1970."
    return Column(Kind.NUMBER, levels.spread(days.tolist(), np.nan), notice=notice, reading=DAYS)
