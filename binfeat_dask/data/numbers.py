"""Numbers as people write them."""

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
_SIGNS = {"=<": "<=", "=>": ">=", **dict.fromkeys("≤≦⩽", "<="), **dict.fromkeys("≥≧⩾", ">=")}
BOUND = re.compile(rf"^(?:{'|'.join(_SIGNS)}|[<>]=?|=) ?")
ZERO_PADDED = re.compile(r"0\d+(?:\.\d+)?")
_PADDED = pa.array(["00", "0:"], pa.large_string())


def parse_number(text: str, mark: str) -> float:
    """NaN if `text` is no number under that decimal mark.

    >>> parse_number("1.234,5", "comma"), parse_number("−12 %", "point"), parse_number("1,5", "point")
    (1234.5, -12.0, nan)
    """
    bare = _UNIT.sub("", text).replace("−", "-").lower()
    return float(bare.translate(_TO_PYTHON[mark])) if _PATTERNS[mark].fullmatch(bare) else np.nan


def marks_of(text: str) -> frozenset[str]:
    """The decimal marks under which `text` is a number."""
    return frozenset(mark for mark in _PATTERNS if not np.isnan(parse_number(text, mark)))


def is_number(text: str) -> bool:
    """Under either decimal mark, with or without a bound such as <."""
    return bool(marks_of(BOUND.sub("", text)))


def marks_shown(texts: Iterable[str]) -> set[str]:
    """The decimal marks that some of the texts can only be read with."""
    return {mark for marks in map(marks_of, texts) if len(marks) == 1 for mark in marks}


def bound_of(text: str) -> str:
    """The sign before a censored value, such as <= for ≤0.5."""
    sign = found[0].strip() if (found := BOUND.match(text)) else ""
    return _SIGNS.get(sign, sign)


def unit_of(text: str) -> str:
    return "".join(_UNIT.findall(text)).strip()


def plain_numbers(cells: pd.Series) -> np.ndarray | None:
    """The quick way: the column as floats, if it holds them or spells them as a program would: not 0042."""
    if pd.api.types.is_numeric_dtype(cells):
        return cells.to_numpy(np.float64, na_value=np.nan)
    if not isinstance(cells.dtype, pd.StringDtype):
        return None
    texts = pa.array(cells)
    try:
        numbers = pc.cast(texts, pa.float64()).to_numpy(zero_copy_only=False)
    except pa.ArrowInvalid:
        return None
    # In sorted order, these bound all that starts with a zero and another digit.
    is_padded = pc.any(pc.and_(pc.greater_equal(texts, _PADDED[0]), pc.less(texts, _PADDED[1]))).as_py()
    return None if is_padded else numbers
