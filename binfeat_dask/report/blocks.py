"""What a page is made of. All text here is plain, and the template escapes it."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from numbers import Integral, Real
from typing import Any, ClassVar, Self

import pandas as pd

from binfeat_dask.analysis.validation_figures import estimate_in
from binfeat_dask.metrics.definitions import in_words


def shown(value: Any, signed: bool = False) -> str:
    """
    >>> shown(0.5), shown(0.5, signed=True), shown(-1e-9), shown(1200), shown(None)
    ('0.500', '+0.500', '0.000', '1,200', '')
    """
    if pd.isna(value):
        return ""
    if isinstance(value, Integral):
        return f"{value:,}"
    return format(value, "+z.3f" if signed else "z.3f") if isinstance(value, Real) else str(value)


def span(low: float | None, high: float | None, signed: bool = False) -> str:
    return "" if pd.isna(low) else f"{shown(low, signed)} to {shown(high, signed)}"


def with_interval(line: pd.Series, signed: bool = False, decimals: int = 3) -> str:
    """Of a table's line with `value`, `low` and `high`."""
    return "" if pd.isna(line["value"]) else estimate_in(line).text(f"{'+' * signed}z.{decimals}f")


def capital(text: str) -> str:
    """Unlike `str.capitalize`, it leaves AUC alone."""
    return text[:1].upper() + text[1:]


def first_of(table: pd.DataFrame, most: int) -> str:
    """For the caption of a table that may be cut short."""
    return f" (the first {most} are shown)" * (len(table) > most)


def listed(items: Collection[str]) -> str:
    """
    >>> listed("a"), listed("abc")
    ('a', 'a, b and c')
    """
    *first, last = items
    return f"{', '.join(first)} and {last}" if first else last


@dataclass(frozen=True)
class Text:
    kind: ClassVar[str] = "text"
    sentences: list[str]
    # "paragraph", "caption", "list", "references", or "omitted" for what had to be left out.
    style: str = "paragraph"
    heading: str = ""


def omitted(what: str, why: str) -> Text:
    return Text([f"Left out: {what}.", capital(why)], "omitted")


@dataclass(frozen=True)
class PageTable:
    kind: ClassVar[str] = "table"
    name: str
    caption: str
    header: list[str]
    is_number: list[bool]
    rows: list[list[str]]
    # A folded table shows only its caption until it is opened.
    is_folded: bool = False
    # A fixed table has an order that means something, so it does not sort, and it prints whole.
    is_fixed: bool = False

    @classmethod
    def of(
        cls,
        name: str,
        caption: str,
        frame: pd.DataFrame,
        titles: Mapping[str, str] = {},
        signed: Collection[str] = (),
        is_folded: bool = False,
        is_fixed: bool = False,
    ) -> Self:
        header = [titles.get(column) or capital(in_words(column)) for column in frame]
        is_number = [pd.api.types.is_numeric_dtype(dtype) for dtype in frame.dtypes]
        columns = [[shown(value, column in signed) for value in frame[column].tolist()] for column in frame]
        rows = list(map(list, zip(*columns, strict=True)))
        return cls(name, caption, header, is_number, rows, is_folded, is_fixed)


@dataclass(frozen=True)
class Picture:
    # Its file's name, without the suffix.
    name: str
    title: str
    caption: str
    svg: str


@dataclass(frozen=True)
class Gallery:
    """Pictures that stand side by side where there is room."""

    kind: ClassVar[str] = "gallery"
    pictures: list[Picture]


@dataclass(frozen=True)
class Box:
    title: str
    lines: list[str] = field(default_factory=list)
    # Whether its rows leave the flow.
    is_aside: bool = False


@dataclass(frozen=True)
class FlowChart:
    kind: ClassVar[str] = "flow"
    # A box above the columns, if they share their source.
    top: str
    columns: list[list[Box]]


Block = Text | PageTable | Gallery | FlowChart


@dataclass(frozen=True)
class Part:
    title: str
    blocks: list[Block] = field(default_factory=list)
    # The items of TRIPOD+AI that it supplies.
    tripod: tuple[str, ...] = ()
