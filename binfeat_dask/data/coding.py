"""Applying a codebook's entry to a column's cells. Training rows and new ones both pass through here."""

from dataclasses import dataclass, replace

import numpy as np

from binfeat_dask.data.codebook import FRACTION, Entry, Kind
from binfeat_dask.data.dates import days_since_1970
from binfeat_dask.data.levels import BIT_WORDS, Levels, fold, level_finder
from binfeat_dask.data.numbers import BOUND, parse_number, unit_of
from binfeat_dask.data.saved_column import SavedColumn
from binfeat_dask.data.wording import some
from binfeat_dask.errors import InputError

TICKS = frozenset({"x", "✓", "✔", "√", "☑", "☒", "×", "*", *(word for word, bit in BIT_WORDS.items() if bit)})


@dataclass(frozen=True)
class Values:
    # float64 with NaN for gaps. A category's are indices into its levels, and one more for any other level.
    values: np.ndarray
    # Texts that the entry has no meaning for: new levels, or words that were read as gaps.
    strays: tuple[str, ...] = ()


def read_values(entry: Entry, cells: SavedColumn) -> Values:
    cells = cells.as_labels(entry.value_labels) if _knows_labels(entry, cells) else cells.as_codes()
    if entry.kind == Kind.CATEGORY:
        return _category(entry, cells)
    if entry.form == "presence":
        return _presence(entry, cells)
    if entry.levels and entry.form == "plain":
        return _words(entry, cells)
    read = _days(entry, cells) if entry.form == "days" else _numbers(entry, cells)
    values = read.values
    if np.isinf(values).any():
        raise InputError(
            f"column {cells.name!r} holds infinite values. Correct them, read them as missing values with "
            f"--missing inf,-inf, or leave the column out with --drop '{cells.name}'."
        )
    is_gap = np.isnan(values) | np.isin(values, entry.gap_codes) if entry.gap_codes else np.isnan(values)
    # One bit pattern for zero and one for a gap, so that equal data has one hash.
    return Values(np.where(is_gap, np.nan, values + 0.0), read.strays)


def _knows_labels(entry: Entry, cells: SavedColumn) -> bool:
    """Whether the training file held a labelled column's labels, not its codes."""
    if entry.value_labels or not cells.value_labels:
        return True
    labels = set(map(fold, cells.value_labels.values()))
    return bool(labels & {*map(fold, entry.levels), *(BIT_WORDS if entry.kind == Kind.BINARY else ())})


def _codes(known: tuple[str, ...], cells: SavedColumn) -> tuple[np.ndarray, tuple[str, ...]]:
    """Each row's place among the known levels, and the texts that have none."""
    find, gaps, written = level_finder(known), cells.gaps(known), cells.written
    # NA is a level if the training file declared it as one.
    gaps -= {level.casefold() for level in known} - {word.casefold() for word in cells.missing}
    codes = [np.nan if text.casefold() in gaps else find(text) for text in written.names]
    unseen = dict.fromkeys(text for text, code in zip(written.names, codes, strict=True) if code is None)
    return written.spread([len(known) if code is None else code for code in codes], np.nan), tuple(unseen)


def _category(entry: Entry, cells: SavedColumn) -> Values:
    return Values(*_codes(entry.levels, replace(cells, verbatim=True) if entry.form == "verbatim" else cells))


def _words(entry: Entry, cells: SavedColumn) -> Values:
    codes, unseen = _codes(entry.levels, cells)
    if unseen and (bits := cells.levels.bits()) and set(entry.levels) <= BIT_WORDS.keys():
        is_dash = cells.written.spread([text == "-" for text in cells.written.names], False)
        return Values(np.where(is_dash, 0, cells.levels.spread(bits, np.nan)))
    if unseen:
        raise _unknown_words(cells.name, unseen, some(entry.levels))
    return Values(codes)


def _unknown_words(name: str, strays: tuple[str, ...], known: str) -> InputError:
    return InputError(
        f"column {name!r} holds {some(strays)}, where the training rows had only {known}. "
        f"Correct that, or give --missing '{name}={strays[0]}'."
    )


def _presence(entry: Entry, cells: SavedColumn) -> Values:
    levels, ticks = cells.levels, {*map(fold, entry.levels), *TICKS}
    unknown = tuple(text for text in levels.names if fold(text) not in ticks and fold(text) not in BIT_WORDS)
    if unknown and entry.levels:
        raise _unknown_words(cells.name, unknown, f"blanks and {some(entry.levels)}")
    return Values(levels.spread([float(BIT_WORDS.get(fold(text), 1)) for text in levels.names], 0.0))


def _days(entry: Entry, cells: SavedColumn) -> Values:
    days = days_since_1970(cells.levels.names, cells.date_order(entry.date_order), f"column {cells.name!r}")
    if np.isnan(days).any():
        raise InputError(
            f"column {cells.name!r} holds {cells.levels.names[np.isnan(days).argmax()]!r}, which is no "
            "date. Correct it, writing dates as 2024-01-31, or list it in --missing."
        )
    return Values(cells.levels.spread(days.tolist(), np.nan))


def _numbers(entry: Entry, cells: SavedColumn) -> Values:
    mark, name = cells.mark(entry.decimal), cells.name
    saved_unit = FRACTION if name in cells.table.fractions else ""
    if mark == "point" and cells.numbers is not None:
        return Values(_in_unit(entry, cells.numbers, saved_unit, name))
    levels = cells.levels
    if entry.kind == Kind.BINARY:
        levels = Levels(tuple(str(BIT_WORDS.get(fold(text), text)) for text in levels.names), levels.codes)
    texts = [BOUND.sub("", text) for text in levels.names] if entry.form == "lenient" else levels.names
    values = np.array([parse_number(text, mark) for text in texts])
    strays = tuple(text for text, value in zip(texts, values, strict=True) if np.isnan(value))
    if strays and entry.kind == Kind.BINARY and entry.form == "plain":
        raise _unknown_words(name, strays, "yes or no, 1 or 0")
    if strays and entry.form == "plain":
        raise mixed_with_words(name, strays)
    units = np.array([unit_of(text) or saved_unit for text in texts])
    for unit in set(units.tolist()):
        values[units == unit] = _in_unit(entry, values[units == unit], unit, name)
    return Values(levels.spread(values, np.nan), strays)


def _in_unit(entry: Entry, values: np.ndarray, unit: str, name: str) -> np.ndarray:
    """55% is 55 or 0.55, as the training rows had it."""
    if unit in ("", entry.unit) or not entry.limits:
        return values
    if unit not in ("%", FRACTION) or entry.unit not in ("", "%", FRACTION):
        if entry.unit and entry.form == "plain":
            raise InputError(
                f"column {name!r} is in {unit}, and the training rows' in {entry.unit}. Convert it."
            )
        return values
    wanted = entry.unit or (FRACTION if entry.limits[1] <= 1 else "%")
    return values if unit == wanted else (values * (100 if wanted == "%" else 0.01)).round(12)


def mixed_with_words(name: str, strays: tuple[str, ...]) -> InputError:
    return InputError(
        f"column {name!r} holds numbers and also {some(strays)}. State its kind: --kinds '{name}=number' "
        f"reads <0.5 as 0.5 and words as missing values; --kinds '{name}=category' keeps each value as a "
        "category of its own. Or list the words in --missing, or --drop the column."
    )
