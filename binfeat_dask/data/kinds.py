"""Inferring a column's entry in the codebook from its training cells."""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import replace

import numpy as np

from binfeat_dask.data.codebook import FRACTION, Entry, Kind
from binfeat_dask.data.coding import TICKS, mixed_with_words, read_values
from binfeat_dask.data.dates import DATE
from binfeat_dask.data.gap_codes import judge_gap_codes
from binfeat_dask.data.levels import BIT_WORDS, FEW_LEVELS, Levels, fold
from binfeat_dask.data.numbers import ZERO_PADDED, is_number, marks_of, unit_of
from binfeat_dask.data.saved_column import SavedColumn
from binfeat_dask.data.wording import count, some
from binfeat_dask.errors import InputError

PRESENCE = "presence"
STATED_KINDS = (*map(str, Kind), PRESENCE)
_MOST_STRAY_WORDS = 3
_DATE_NAME = re.compile(r"(?<![A-Za-z])(?i:date|dob)(?![a-z])|(?<=[a-z])Date$")

# An entry, and the training rows' values under it.
Inferred = tuple[Entry, np.ndarray]


def infer(
    cells: SavedColumn, stated: str | None, keep: bool, kept_codes: Collection[float]
) -> Inferred | str:
    """Or the reason for setting the column aside, which `keep` or a stated kind overrules."""
    if stated == Kind.NUMBER:
        cells = cells.as_codes()
    if stated in (None, Kind.NUMBER) and (numbers := cells.numbers) is not None:
        if not (keep or stated) and _is_numbered_date(cells.name, numbers):
            return "date"
        if stated or not _are_ones_and_gaps(numbers):
            return infer_numbers(cells, stated, kept_codes)
    levels = cells.levels
    if not levels.names and stated != PRESENCE:
        return _applied(cells, kind=Kind(stated or Kind.BINARY), form="lenient" if stated else "plain")
    if stated == PRESENCE or (not stated and _are_ticks(cells)):
        remark = "" if stated else f"{some(levels.names)} is 1 and a blank is 0"
        return _applied(
            cells, kind=Kind.BINARY, form=PRESENCE, levels=() if stated else levels.names, remark=remark
        )
    if stated == Kind.CATEGORY:
        return _category(cells)
    if (bits := levels.bits()) is not None and not (cells.is_declared and len(set(bits)) < len(bits)):
        signs = ("-", "+") if "+" in levels.names else ()
        written = {bit: name for bit, name in zip(bits, levels.names, strict=True) if name.isalpha()}
        spelling = (written[0], written[1]) if written.keys() == {0, 1} else ()
        entry, values = _applied(cells, kind=Kind.BINARY, levels=signs, spelling=spelling, limits=(0, 1))
        return entry.model_copy(update={"kind": Kind.NUMBER} if stated == Kind.NUMBER else {}), values
    if stated == Kind.BINARY:
        return _two_levels(cells)
    if not stated and cells.is_declared:
        return _category(cells)
    if _share(levels, [bool(DATE.fullmatch(text)) for text in levels.names]) > 0.8:
        if not (keep or stated):
            return "date"
        remark, order = "dates are days since 1970", cells.date_order()
        entry, values = _applied(cells, kind=Kind.NUMBER, form="days", date_order=order, remark=remark)
        return entry.model_copy(update=_range_of(np.sort(values[~np.isnan(values)]))), values
    padded = [text for text in levels.names if ZERO_PADDED.fullmatch(text)]
    # An instrument pads its readings to one width, as in 06.2.
    if (
        all(re.fullmatch(r"\d\d(?:\.\d+)?", text) for text in padded)
        and "." in "".join(padded)
        and len(levels.names) > FEW_LEVELS
    ):
        padded = []
    if stated or (not padded and _mostly_numbers(levels)):
        return infer_numbers(cells, stated, kept_codes)
    if not keep and _is_free_text(levels):
        return "code that few rows share" if padded else "free text"
    if padded:
        return _category(cells, f"codes such as {padded[0]!r} are categories, not numbers")
    mixed = any(map(marks_of, levels.names))
    return _category(
        cells, f"it mixes numbers and words, so it is a category: {some(levels.names, 5)}" * mixed
    )


def infer_numbers(cells: SavedColumn, stated: str | None, kept_codes: Collection[float]) -> Inferred:
    """A stated kind lets words through as gaps."""
    mark = cells.mark()
    texts = () if mark == "point" and cells.numbers is not None else cells.levels.names
    numerals = [text for text in texts if is_number(text) and text != "0"]
    units = {unit_of(text) for text in numerals}
    if len(units) > 1 and not stated:
        raise mixed_with_words(cells.name, tuple(filter(unit_of, numerals)))
    unit = FRACTION if cells.name in cells.table.fractions else max(units, default="")
    entry = Entry(kind=Kind.NUMBER, form="lenient" if stated else "plain", decimal=mark, unit=unit)
    read = read_values(entry, cells)
    codes, remark = judge_gap_codes(cells.name, read.values, kept_codes)
    values = np.where(np.isin(read.values, codes), np.nan, read.values) if codes else read.values
    ordered = np.sort(values[~np.isnan(values)])
    remarks = [f"{some(read.strays)} read as missing"] * bool(read.strays) + [remark] * bool(codes)
    is_bits = not len(ordered) or (ordered[0] >= 0 and ordered[-1] <= 1 and not (ordered % 1).any())
    found: dict[str, object] = (
        _range_of(ordered) if stated or not is_bits else {"kind": Kind.BINARY, "limits": (0, 1)}
    )
    found |= {"gap_codes": (*codes, *cells.declared_gaps), "remark": "; ".join(remarks)}
    return entry.model_copy(update=found), values


def _range_of(ordered: np.ndarray) -> dict[str, object]:
    if not len(ordered):
        return {}
    # Zero is zero in most units, so it says nothing about them.
    others = ordered[ordered != 0]
    middle = (
        tuple(others[(np.array([0.1, 0.5, 0.9]) * len(others)).astype(int)].tolist()) if len(others) else None
    )
    return {"limits": (float(ordered[0]), float(ordered[-1])), "percentiles": middle}


def _applied(cells: SavedColumn, **fields: object) -> Inferred:
    entry = Entry.model_validate(fields | {"value_labels": cells.value_labels})
    return entry, read_values(entry, cells).values


def _category(cells: SavedColumn, remark: str = "") -> Inferred:
    # Among codes such as 250.01, the zeros of 250.0 and 250.00 mean something.
    if any(re.fullmatch(r"\d+\.\d+", name) for name in cells.levels.names):
        exact = replace(cells, verbatim=True)
        cells = exact if len(exact.levels.names) > len(cells.levels.names) else cells
    levels, uses = cells.levels, Counter(map(fold, cells.levels.names))
    merged = ", ".join(f"{text!r} is read as {level!r}" for text, level in levels.merged[:3])
    merged += f", and {len(levels.merged) - 3} more alike" * (len(levels.merged) > 3)
    alike = [name for name in levels.names if uses[fold(name)] > 1 and not cells.is_declared]
    remarks = (remark, merged, f"{some(alike)} differ only in case, and are kept apart" * bool(alike))
    return _applied(
        cells,
        kind=Kind.CATEGORY,
        form="verbatim" if cells.verbatim else "plain",
        levels=levels.names,
        remark="; ".join(filter(None, remarks)),
    )


def _two_levels(cells: SavedColumn) -> Inferred:
    if len(names := cells.levels.names) != 2:
        raise InputError(
            f"--kinds says that {cells.name!r} is binary, but it has {count(len(names), 'value')}: "
            f"{some(names)}. Make it a category, or list the others in --missing."
        )
    return _applied(cells, kind=Kind.BINARY, levels=names, remark=f"{names[0]!r} is 0 and {names[1]!r} is 1")


def _are_ones_and_gaps(numbers: np.ndarray) -> bool:
    gaps = np.isnan(numbers)
    return bool(gaps.any() and (numbers[~gaps] == 1).all())


def _are_ticks(cells: SavedColumn) -> bool:
    """One word or mark, and blanks. Read in any other way, such a column would be constant."""
    levels = cells.levels
    keys = set(map(fold, levels.names))
    if levels.codes.min() >= 0 or cells.missing:
        return False
    return keys <= TICKS or (len(keys) == 1 and not keys & BIT_WORDS.keys() and not any(map(marks_of, keys)))


def _share(levels: Levels, flags: list[bool]) -> float:
    """Of the rows that have a value, how many have a flagged one."""
    return float(np.average(flags, weights=levels.counts()))


def _mostly_numbers(levels: Levels) -> bool:
    """Tells numbers with stray words from levels such as 2, 3, 4, 5more."""
    numeric = list(map(is_number, levels.names))
    n_words = levels.counts()[np.logical_not(numeric)].sum()
    share = _share(levels, numeric)
    if sum(numeric) > FEW_LEVELS:
        # Most rows of a laboratory value may say "negative".
        return share >= 0.5 or numeric.count(False) <= _MOST_STRAY_WORDS
    return share >= 0.9 or (share >= 0.5 and n_words == 1)


def _is_numbered_date(name: str, values: np.ndarray) -> bool:
    """A spreadsheet's count of days, such as 45292, or 20240101. Only the column's name tells."""
    return bool(_DATE_NAME.search(name) and (values > 10_000).any() and not (values < 0).any())


def _is_free_text(levels: Levels) -> bool:
    n_levels, n_rows = len(levels.names), levels.counts().sum()
    sentences = np.median([len(text.split()) for text in levels.names]) >= 4
    if n_levels > FEW_LEVELS:
        return bool(n_levels > n_rows / 2 or (sentences and n_levels > n_rows / 5))
    return bool(sentences and n_levels == n_rows)
