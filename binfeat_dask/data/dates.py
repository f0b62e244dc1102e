"""Dates as people write them, as days since 1970."""

import re
from collections.abc import Iterable, Sequence
from typing import Literal

import numpy as np
import pandas as pd

from binfeat_dask.errors import InputError

Order = Literal["day first", "month first"]
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = rf"(?:{'|'.join(_MONTHS)})[a-z]*\.?"
_TIME = r"\d{1,2}:\d\d(?::\d\d(?:\.\d+)?)? ?(?:[ap]m|z|utc|[+-]\d\d:?\d\d)?"
_NUMBERED = r"(\d\d?)[-/.](\d\d?)[-/.](\d{4}|\d\d)"
_NAMED = rf"(\d\d?)\.?[- /]?({_MONTH})[- /]?(\d{{4}}|\d\d)|({_MONTH}) (\d\d?)(?:st|nd|rd|th)?,? (\d{{4}})"
_YEAR_FIRST = r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)"
_DAY = rf"{_YEAR_FIRST}|{_NUMBERED}|(?:19|20)\d\d-[01]\d|{_NAMED}|{_MONTH}[- /]?\d{{2,4}}"
DATE = re.compile(rf"(?:{_DAY})(?:,?[ t:]{_TIME})?|{_TIME}", re.IGNORECASE)
_IN_EITHER_ORDER = re.compile(rf"{_NUMBERED}(?:,?[ t]({_TIME}))?", re.IGNORECASE)
_WITH_MONTHS_NAME = re.compile(rf"(?:{_NAMED})(?:,?[ :]({_TIME}))?", re.IGNORECASE)
_WITH_AM_OR_PM = re.compile(rf"{_YEAR_FIRST},? ({_TIME})(?<=[ap]m)", re.IGNORECASE)
# A later year of two digits may well be one of birth, in the 1900s.
_LAST_SHORT_YEAR = 39
_WRITE_ISO = "Write its dates as 2024-01-31."


def order_shown(texts: Iterable[str], what: str) -> Order | None:
    """The order of day and month that some of the dates can only be read in."""
    shown: dict[Order, str] = {}
    for found in filter(None, map(_IN_EITHER_ORDER.fullmatch, texts)):
        if max(int(found[1]), int(found[2])) > 12:
            shown.setdefault("day first" if int(found[1]) > 12 else "month first", found[0])
    if len(shown) > 1:
        raise InputError(
            f"{what} has the day first in {shown['day first']!r} and the month first in "
            f"{shown['month first']!r}. {_WRITE_ISO}"
        )
    return next(iter(shown), None)


def days_since_1970(texts: Sequence[str], order: Order | None, what: str) -> np.ndarray:
    """NaN for a text that is no date. One whose meaning is in doubt is refused.

    >>> days_since_1970(["1970-01-03", "1/2/1970", "4 Jan 1970", "soon"], "day first", "it")
    array([ 2., 31.,  3., nan])
    """
    standard = [_in_iso(text, order, what) for text in texts]
    dates = pd.to_datetime(standard, format="ISO8601", errors="coerce", utc=True)
    return np.asarray((dates - pd.Timestamp(0, tz="UTC")) / pd.Timedelta(days=1))


def _in_iso(text: str, order: Order | None, what: str) -> str:
    if numbered := _IN_EITHER_ORDER.fullmatch(text):
        first, second, year, time = numbered.groups("")
        if order is None and int(first) != int(second):
            raise InputError(
                f"{what} holds {text!r}, and no date in it shows whether the day or the month comes first. "
                + _WRITE_ISO
            )
        day, month = (first, second) if order == "day first" else (second, first)
    elif named := _WITH_MONTHS_NAME.fullmatch(text):
        day, month, year, time = named[1] or named[5], named[2] or named[4], named[3] or named[6], named[7]
    elif timed := _WITH_AM_OR_PM.fullmatch(text):
        year, month, day, time = timed.groups()
    else:
        return text
    if len(year) == 2 and int(year) > _LAST_SHORT_YEAR:
        raise InputError(f"{what} holds {text!r}, whose century is not certain. {_WRITE_ISO}")
    month = month if month.isdigit() else str(_MONTHS.index(month[:3].lower()) + 1)
    standard = f"{'20' * (len(year) == 2)}{year}-{month:0>2}-{day:0>2}"
    return str(pd.to_datetime(f"{standard} {time}", errors="coerce")) if time else standard
