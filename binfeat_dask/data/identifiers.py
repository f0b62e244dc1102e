"""Telling sample ids and row numbers from features."""

import re
from collections.abc import Container, Sequence

import numpy as np
import pandas as pd

from binfeat_dask.data.dates import DATE
from binfeat_dask.data.levels import FEW_LEVELS, read_levels
from binfeat_dask.data.numbers import ZERO_PADDED, is_number
from binfeat_dask.data.table import Table

SAMPLE_ID = "sample id"
ROW_NUMBER = "row number"
# Rows are numbered anew in each of several tables that were joined, so its repeats mean nothing.
INDEX = "index of a data frame"
_PERSON = r"(?:patient|pat|pt|u?subj(?:ect)?|participant|person|donor|individual)"
_THING = r"(?:samples?|specimen|strain|isolate|genome|record|case|study|compound|molecule|encounter)"
_CODE = r"(?:id|no|nr|num|number|code|name|#)"
_PERSON_NAME = re.compile(rf"{_PERSON} ?{_CODE}|id {_PERSON}|patient|subject|participant|donor|mrn|pid|id")
_ID_NAME = re.compile(
    rf"{_THING}(?: ?{_CODE})?|(?:.* )?(?:ids?|uuid|accession|barcode|identifier)|id .*|name|iid"
)
_MOST_NUMBERED_KINDS = 5
_BARE_PERSON = re.compile(r"patient|subject|participant|donor|pid|.* code")
_INDEX_NAME = re.compile(r"unnamed [01]|index level \d+|level 0")
_ROW_NAME = re.compile(r"unnamed \d+|index(?: level \d+)?|row(?: ?names?| no| number)?|(?:s )?no|nr|#")


def _words(name: str) -> str:
    spaced = re.sub(r"(?<=[a-z])(?=I[Dd]$)", " ", name)
    return " ".join(re.findall(r"[^\W_]+|#$", spaced.casefold()))


def named_like_id(name: str) -> bool:
    return bool(_ID_NAME.fullmatch(_words(name))) or names_a_person(name)


def names_a_person(name: str) -> bool:
    """Such ids may repeat, once for each visit."""
    return bool(_PERSON_NAME.fullmatch(_words(name)))


def find_identifiers(table: Table, features: Container[str] = ()) -> dict[str, str]:
    """The columns that only tell rows apart, each with what it is; the likeliest sample id is first."""
    if table.genomic:
        return {}
    found = []
    for position, cells in table.others.items():
        name = table.names[position]
        if name in features:
            continue
        numbers = table.numbers(name)
        if _is_text_id(name, cells, position) if numbers is None else _is_number_id(name, numbers, position):
            counter = numbers is not None and bool((np.diff(numbers[~np.isnan(numbers)]) == 1).all())
            unnamed = not named_like_id(name)
            anonymous = (
                unnamed and numbers is not None and (counter or bool(_ROW_NAME.fullmatch(_words(name))))
            )
            found.append((anonymous, counter, unnamed, position, ROW_NUMBER if anonymous else SAMPLE_ID))
        elif numbers is not None and _is_index(name, numbers):
            found.append((True, True, True, position, INDEX))
    return {table.names[position]: reason for *_, position, reason in sorted(found)}


def _is_index(name: str, numbers: np.ndarray) -> bool:
    if len(numbers) < 2 * FEW_LEVELS or (numbers != numbers.round()).any():
        return False
    # A count of visits starts anew far more often.
    counts_rows = np.mean(np.diff(numbers) == 1) > 0.95 and numbers.min() in (0, 1)
    return bool(_INDEX_NAME.fullmatch(_words(name)) or (counts_rows and _ROW_NAME.fullmatch(_words(name))))


def _name_fits(name: str, distinct: Sequence[object] | np.ndarray, n_rows: int) -> bool:
    n_distinct = len(distinct)
    if names_a_person(name):
        is_few = n_distinct <= min(FEW_LEVELS, n_rows / 4) and _BARE_PERSON.fullmatch(_words(name))
        return n_distinct == n_rows or (n_distinct > 2 and not (is_few and _are_kinds(distinct)))
    if _ROW_NAME.fullmatch(_words(name)):
        return n_distinct >= 0.9 * n_rows
    # A site_id of a few values is an ordinary column.
    return named_like_id(name) and n_distinct > max(min(FEW_LEVELS, n_rows / 2), n_rows / 20)


def _are_kinds(distinct: Sequence[object] | np.ndarray) -> bool:
    """A donor that is living or deceased, or of type 1 to 3, is a predictor. Donors D1 to D3 are people."""
    if isinstance(distinct, np.ndarray):
        return len(distinct) <= _MOST_NUMBERED_KINDS and distinct.max() < FEW_LEVELS
    return not all(re.fullmatch(r"\S*\d\S*|\w+ \d+", str(text)) for text in distinct)


def _is_number_id(name: str, numbers: np.ndarray, position: int) -> bool:
    known = numbers[np.isfinite(numbers)]
    n_rows = len(known)
    if (known % 1).any():
        return named_like_id(name) and len(np.unique(known)) == n_rows
    distinct = np.unique(known)
    n_distinct = len(distinct)
    if n_rows and _name_fits(name, distinct, n_rows):
        return True
    if n_rows < max(5, 0.9 * len(numbers)) or n_distinct < 0.98 * n_rows:
        return False
    steps = np.diff(known)
    # Measurements drawn from so narrow a range would repeat about this many times.
    expected_repeats = n_rows**2 / (2 * (np.ptp(known) + 1))
    return bool(
        (steps == 1).all()
        or expected_repeats > 10 + 4 * (n_rows - n_distinct)
        or (position == 0 and n_rows >= 20 and (steps > 0).all())
    )


def _is_text_id(name: str, cells: pd.Series, position: int) -> bool:
    levels = read_levels(cells, "never")
    n_distinct, n_rows = len(levels.names), int(levels.counts().sum())
    if n_rows and _name_fits(name, levels.names, n_rows):
        return True
    if n_rows < max(3 if position == 0 else FEW_LEVELS, 0.9 * len(cells)) or n_distinct < 0.9 * n_rows:
        return False
    is_padded = any(map(ZERO_PADDED.fullmatch, levels.names[:200]))
    # Ids seldom hold spaces; numbers and dates are told apart later.
    other = [
        bool(" " in text or DATE.fullmatch(text) or (is_number(text) and not is_padded))
        for text in levels.names[:200]
    ]
    return bool(np.mean(other) < 0.5)
