"""Putting a test, such as `age >= 65` or `site = A|B`, to a table's rows."""

from collections.abc import Collection

import numpy as np

from binfeat_dask.data.codebook import FRACTION, Entry, Kind
from binfeat_dask.data.coding import read_values
from binfeat_dask.data.conditions import GAP, ORDERINGS, UNSETTLED, Condition
from binfeat_dask.data.dates import DATE, days_since_1970, order_shown
from binfeat_dask.data.gap_codes import judge_gap_codes
from binfeat_dask.data.kinds import infer_numbers
from binfeat_dask.data.levels import BIT_WORDS, MISSING_WORDS, Levels, fold, settle, spell
from binfeat_dask.data.numbers import BOUND, bound_of, is_number, parse_number
from binfeat_dask.data.saved_column import SavedColumn
from binfeat_dask.data.sealing import unsealed
from binfeat_dask.data.sources import Sources
from binfeat_dask.data.wording import count, some
from binfeat_dask.errors import InputError, suggest


def filter_rows(sources: Sources) -> tuple[np.ndarray, list[str]]:
    """The rows that pass --where, less molecules that cannot be read."""
    rows, notices = np.arange(len(sources.table)), []
    rows = rows[~sources.molecules.is_unreadable] if sources.molecules else rows
    for text in sources.spec.where:
        condition = Condition.parse(text)
        if condition is None:
            raise InputError(f"--where {text!r} is no test. Write COLUMN=VALUE, or use !=, <, <=, > or >=.")
        outcome = holds(condition, sources, rows, "--where")
        passed = rows[outcome == 1]
        if not len(passed):
            raise InputError(f"no row is left after --where '{condition}'. Loosen the tests.")
        notices.append(f"Kept the {len(passed):,} of {count(len(rows), 'row')} where {condition}.")
        notices += unsettled_notices(condition, outcome)
        rows = passed
    return rows, notices


def unsettled_notices(condition: Condition, outcome: np.ndarray) -> list[str]:
    if not (n_rows := int((outcome == UNSETTLED).sum())):
        return []
    return [
        f"Left out {count(n_rows, 'row')} whose {condition.column!r} is only a bound, as with <5, that "
        "could lie on either side of the test."
    ]


def holds(condition: Condition, sources: Sources, rows: np.ndarray, flag: str) -> np.ndarray:
    """For each row 1, 0, GAP or UNSETTLED."""
    sources.require(condition.column, flag)
    if condition.sign in ORDERINGS:
        return _compare(condition, sources, rows, flag)
    levels = tested_levels(sources, condition.column, np.arange(len(sources.table)))
    wanted, cells = [], tested_cells(sources, condition.column, rows)
    for value in condition.value.split("|"):
        value = as_labelled(value, cells)
        if levels.find(value) is None and value.strip().casefold() in MISSING_WORDS:
            wanted.append(GAP)
        elif levels.find(value) is None and (same := _same_day(value.strip(), levels, cells)):
            wanted += same
        elif sources.is_complete or levels.find(value) is not None:
            wanted += same_levels(levels, find_level(levels, value, f"{flag} '{condition}'"))
    codes = levels.codes[rows]
    passes = np.isin(codes, wanted) == (condition.sign == "=")
    open_levels = [
        at for at, text in enumerate(levels.names) if at not in wanted and _may_be(text, condition)
    ]
    outcome = np.where(np.isin(codes, open_levels), UNSETTLED, passes)
    return outcome if GAP in wanted else np.where(codes < 0, GAP, outcome)


def as_labelled(value: str, cells: SavedColumn) -> str:
    """A value that the user may have named by its code."""
    labels = cells.value_labels
    return value if spell(value) in labels.values() else labels.get(spell(value), value)


def _day_named(value: str, cells: SavedColumn) -> float:
    """A date in a test is in the column's order, unless it shows its own."""
    order = order_shown([value], "the test") or cells.date_order()
    return days_since_1970([value], order, f"the test on {cells.name!r}")[0]


def _same_day(value: str, levels: Levels, cells: SavedColumn) -> list[int]:
    if not DATE.fullmatch(value):
        return []
    days = days_since_1970(levels.names, cells.date_order(), f"column {cells.name!r}")
    return np.flatnonzero(np.floor(days) == _day_named(value, cells)).tolist()


def _may_be(text: str, condition: Condition) -> bool:
    """Whether a censored value, such as >8, could be a number that the test names."""
    if (bound := bound_of(text)) not in ORDERINGS:
        return False
    limit = parse_number(BOUND.sub("", text), "point")
    return any(
        ORDERINGS[bound](parse_number(value.strip(), "point"), limit) for value in condition.value.split("|")
    )


def same_levels(levels: Levels, code: int) -> list[int]:
    """The level itself and, among ways to write yes and no, those that mean the same."""
    bits = levels.bits()
    return [code] if bits is None else [at for at, bit in enumerate(bits) if bit == bits[code]]


def find_level(levels: Levels, text: str, option: str) -> int:
    """The code of a value that the user named."""
    if (code := levels.find(text)) is None:
        raise InputError(f"{option}: no row has the value {text!r}. {suggest(text, levels.names)}")
    return code


def tested_cells(sources: Sources, name: str, rows: np.ndarray) -> SavedColumn:
    """With the training file's value labels, which are noted here, if this file has only codes."""
    cells = sources.cells(name, rows)
    if cells.value_labels or cells.declared_gaps:
        entry = Entry(kind=Kind.NUMBER, value_labels=cells.value_labels, gap_codes=cells.declared_gaps)
        sources.tested.setdefault(name, entry)
    if name not in sources.tested or not sources.tested[name].value_labels:
        return cells
    return cells.as_labels(unsealed(sources.tested[name], cells.written.names).value_labels)


def tested_levels(
    sources: Sources, name: str, rows: np.ndarray, known: Collection[str] | None = None
) -> Levels:
    """A column's values as text, less its codes for a gap. `known` are the training rows' levels."""
    cells = tested_cells(sources, name, rows)
    if known and set(known) <= cells.value_labels.keys() - cells.value_labels.values():
        cells = cells.as_codes()
    if name not in sources.tested and sources.codebook is None and not cells.is_declared:
        levels = cells.levels
        numbers = levels.spread(
            [BIT_WORDS.get(fold(text), parse_number(text, "point")) for text in levels.names], np.nan
        )
        # PLINK writes 1 for a control, 2 for a case and 0 for neither.
        is_plink = "IID" in cells.table.positions and set(levels.names) - {"-9"} == {"0", "1", "2"}
        if np.isfinite(numbers[levels.codes >= 0]).all():
            codes, remark = judge_gap_codes(name, numbers, sources.kept_codes[name], [0.0] * is_plink)
            if codes:
                sources.tested[name] = Entry(kind=Kind.NUMBER, gap_codes=codes, remark=remark)
    codes = sources.tested[name].gap_codes if name in sources.tested else ()
    gaps = (cells.gaps(known) - {level.casefold() for level in known or ()}) | {
        f"{code:.15g}" for code in codes
    }
    levels = settle(cells.written, gaps, "never" if cells.is_declared else "words")
    breakpoints = sources.breakpoints.get(name)
    return breakpoints.applied_to(levels, name, cells.mark()) if breakpoints else levels


def _compare(condition: Condition, sources: Sources, rows: np.ndarray, flag: str) -> np.ndarray:
    name, cells = condition.column, tested_cells(sources, condition.column, rows)
    codes = {label.casefold(): code for code, label in cells.value_labels.items()}
    cells, value = cells.as_codes(), codes.get(condition.value.casefold(), condition.value)
    if not np.isnan(threshold := parse_number(value, "point")):
        entry = _as_numbers(sources, name)
        sources.tested[name] = sources.tested[name] if codes else entry
        threshold /= 100 if "%" in condition.value and entry.unit == FRACTION else 1
    elif not np.isnan(threshold := _day_named(condition.value, cells)):
        entry = Entry(kind=Kind.NUMBER, form="days")
    else:
        raise InputError(f"{flag} '{condition}' compares with no number or date. Write one: 0.5, 2024-01-31.")
    bounds = np.full(len(rows), "")
    if cells.numbers is None:
        bounds = cells.levels.spread(list(map(bound_of, cells.levels.names)), "").astype(str)
    return _with_bounds(condition.sign, read_values(entry, cells).values, bounds, threshold)


def _with_bounds(sign: str, values: np.ndarray, bounds: np.ndarray, threshold: float) -> np.ndarray:
    """1 or 0, or UNSETTLED where a censored value, whose sign is in `bounds`, may lie on either side.

    >>> _with_bounds(">", np.full(5, 2.0), np.array(["", ">", "<=", ">=", "<"]), 2)
    array([ 0,  1,  0, -2,  0])
    """
    lowest = np.where(np.isin(bounds, ("<", "<=")), -np.inf, values)
    highest = np.where(np.isin(bounds, (">", ">=")), np.inf, values)
    lowest = np.where(bounds == ">", np.nextafter(values, np.inf), lowest)
    highest = np.where(bounds == "<", np.nextafter(values, -np.inf), highest)
    at_lowest, at_highest = (ORDERINGS[sign](end, threshold) for end in (lowest, highest))
    return np.where(np.isnan(values), GAP, np.where(at_lowest == at_highest, at_lowest, UNSETTLED))


def _as_numbers(sources: Sources, name: str) -> Entry:
    """Bounds such as >16 are let through, and words only where the user has called the column a number."""
    cells = tested_cells(sources, name, np.arange(len(sources.table))).as_codes()
    known = sources.tested.get(name)
    texts = () if cells.numbers is not None else cells.levels.names
    if texts and cells.levels.bits() is not None:
        return Entry(kind=Kind.BINARY)
    words = tuple(text for text in texts if not is_number(text))
    if set(words) - set(known.levels if known else ()) and sources.stated.get(name) != Kind.NUMBER:
        raise InputError(
            f"column {name!r} is not numbers: it holds {some(words)}. "
            f"Test it with = or !=, or state --kinds '{name}=number'."
        )
    if known and known.limits:
        return known
    return infer_numbers(cells, Kind.NUMBER, sources.kept_codes[name])[0].model_copy(update={"levels": words})
