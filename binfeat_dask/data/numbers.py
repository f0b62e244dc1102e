"""Numbers and dates as people write them."""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc


def _pattern(decimal: str, grouping: str) -> re.Pattern[str]:
    whole = rf"\d+|[1-9]\d{{0,2}}(?:[{grouping} '’]\d{{3}})+"
    return re.compile(
        rf"[+-]?(?:(?:{whole})(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:e[+-]?\d+)?|[+-]?inf(?:inity)?"
    )


_PATTERNS = {"point": _pattern(".", ","), "comma": _pattern(",", ".")}
_TO_PYTHON = {"point": str.maketrans("", "", ", '’"), "comma": str.maketrans(",", ".", ". '’")}
_UNIT = re.compile(r" ?[%$€£¥] ?")
BOUND = re.compile(r"^(?:[<>]=?|[≤≥]) ?")
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_TIME = r"\d{1,2}:\d\d(?::\d\d(?:\.\d+)?)? ?(?:[ap]m|z|utc|[+-]\d\d:?\d\d)?"
_DAY = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](?:\d\d|\d{4})|(?:19|20)\d\d-[01]\d"
    rf"|(?:\d\d?\.?[- /]?)?{_MONTH}[- /]?\d{{2,4}}|{_MONTH} \d\d?(?:st|nd|rd|th)?,? \d{{4}}"
)
DATE = re.compile(rf"(?:{_DAY})(?:,?[ t]{_TIME})?|{_TIME}", re.IGNORECASE)


def parse_number(text: str, mark: str) -> float:
    """NaN if `text` is no number under that decimal mark.

    >>> parse_number("1.234,5", "comma"), parse_number("−12 %", "point"), parse_number("1,5", "point")
    (1234.5, -12.0, nan)
    """
    bare = _UNIT.sub("", text).replace("−", "-").lower()
    return float(bare.translate(_TO_PYTHON[mark])) if _PATTERNS[mark].fullmatch(bare) else np.nan


def days_since_1970(texts: Iterable[str]) -> np.ndarray:
    """NaN for a text that is no ISO date: others leave the order of day and month open."""
    dates = pd.to_datetime(list(texts), format="ISO8601", errors="coerce", utc=True)
    return np.asarray((dates - pd.Timestamp(0, tz="UTC")) / pd.Timedelta(days=1))


def marks_of(text: str) -> frozenset[str]:
    """The decimal marks under which `text` is a number."""
    return frozenset(mark for mark in _PATTERNS if not np.isnan(parse_number(text, mark)))


def marks_shown(texts: Iterable[str]) -> set[str]:
    """The decimal marks that some of the texts can only be read with."""
    return {mark for marks in map(marks_of, texts) if len(marks) == 1 for mark in marks}


def unit_of(text: str) -> str:
    return "".join(_UNIT.findall(text)).strip()


def plain_numbers(cells: pd.Series) -> np.ndarray | None:
    """The quick way: the column as floats, if it holds them or spells them as a program would."""
    if pd.api.types.is_numeric_dtype(cells):
        return cells.to_numpy(np.float64, na_value=np.nan)
    if not isinstance(cells.dtype, pd.StringDtype):
        return None
    try:
        return pc.cast(pa.array(cells), pa.float64()).to_numpy(zero_copy_only=False)
    except pa.ArrowInvalid:
        return None
