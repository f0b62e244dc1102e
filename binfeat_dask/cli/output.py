"""Tables on standard output, and sentences on standard error. In every format, users' text stays text."""

import csv
import json
import math
import re
import shutil
import sys
import textwrap
from collections.abc import Sequence
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from binfeat_dask.cli.options import Format
from binfeat_dask.text import printable

_FORMULA = re.compile(r"[=+\-@\t\r]")
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")
# An underscore inside a word marks nothing, and a lone > starts no tag.
_MARKDOWN_SPECIAL = re.compile(r"[\\`*\[\]<|~&$]|(?<![^\W_])_|_(?![^\W_])")
_LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "[": "{[}",
        "*": "{*}",
    }
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "±": r"$\pm$"}
)
TOP_ON_SCREEN = 10
_WIDEST_TEXT = 110


def tell(message: str) -> None:
    # Where both streams go to one file, words must stay beside their table.
    sys.stdout.flush()
    print(printable(message), file=sys.stderr)


def print_json(value: Any) -> None:
    print(json.dumps(value, indent=1, default=str, allow_nan=False))


def print_table(table: pd.DataFrame, form: Format) -> None:
    header = [str(column) for column in table.columns]
    columns = [_plain_column(column) for _, column in table.items()]
    if form == Format.CSV:
        is_text = (not pd.api.types.is_numeric_dtype(dtype) for dtype in table.dtypes)
        cells = (
            map(_for_spreadsheet, own) if text else own for own, text in zip(columns, is_text, strict=True)
        )
        writer = csv.writer(sys.stdout, lineterminator="\n")
        writer.writerows(chain([map(_for_spreadsheet, header)], zip(*cells, strict=True)))
        return
    rows = list(zip(*columns, strict=True))
    if form == Format.JSON:
        print_json([dict(zip(header, row, strict=True)) for row in rows])
    else:
        numeric = [all(isinstance(row[at], int | float | None) for row in rows) for at in range(len(header))]
        write = {Format.TABLE: _aligned, Format.MARKDOWN: _markdown, Format.LATEX: _latex}[form]
        print("\n".join(write([[_shown(value) for value in row] for row in [header, *rows]], numeric)))


def _plain_column(column: pd.Series) -> list[Any]:
    is_finite = column.dtype == np.float64 and not np.isinf(column.to_numpy()).any()
    if is_finite or isinstance(column.dtype, pd.StringDtype):
        return column.to_numpy(object, na_value=None).tolist()
    return [_plain(value) for value in column]


def _plain(value: Any) -> Any:
    """As JSON has it."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if value is pd.NA or value is pd.NaT or (isinstance(value, float) and math.isnan(value)):
        return None
    return str(value) if isinstance(value, float) and math.isinf(value) else value


def _for_spreadsheet(value: Any) -> Any:
    if isinstance(value, list | dict):
        return json.dumps(value, default=str)
    if isinstance(value, str) and _FORMULA.match(value) and not _NUMBER.fullmatch(value):
        return f"'{value}"
    return value


def _shown(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.3f}" if abs(value) >= 5e-4 or abs(value) < 1e-12 else f"{value:.1e}"
    return "" if value is None else printable(str(value)).replace("\n", r"\n")


def _aligned(rows: Sequence[list[str]], numeric: list[bool]) -> list[str]:
    from rich.cells import cell_len

    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]

    def line(row: list[str]) -> str:
        gaps = [" " * (width - cell_len(text)) for text, width in zip(row, widths, strict=True)]
        cells = (
            gap + text if right else text + gap for text, gap, right in zip(row, gaps, numeric, strict=True)
        )
        return "  ".join(cells).rstrip()

    return [line(rows[0]), line(["-" * width for width in widths]), *map(line, rows[1:])]


def _markdown(rows: Sequence[list[str]], numeric: list[bool]) -> list[str]:
    lines = [f"| {' | '.join(_MARKDOWN_SPECIAL.sub(_escaped, text) for text in row)} |" for row in rows]
    return [lines[0], f"|{'|'.join('---:' if right else '---' for right in numeric)}|", *lines[1:]]


def _escaped(special: re.Match[str]) -> str:
    return f"\\{special[0]}"


def _latex(rows: Sequence[list[str]], numeric: list[bool]) -> list[str]:
    lines = [" & ".join(text.translate(_LATEX) for text in row) + r" \\" for row in rows]
    columns = "".join("r" if right else "l" for right in numeric)
    return [
        rf"\begin{{tabular}}{{{columns}}}",
        r"\hline",
        lines[0],
        r"\hline",
        *lines[1:],
        r"\hline",
        r"\end{tabular}",
    ]


def rows_wanted(asked: int | None, form: Format, on_screen: int = TOP_ON_SCREEN) -> int:
    """0 is all."""
    return on_screen * (form == Format.TABLE) if asked is None else asked


def tell_sentences(sentences: list[str], heading: str | None = None) -> None:
    if not sentences:
        return
    tell(f"\n{heading}" if heading else "")
    width = min(shutil.get_terminal_size().columns, _WIDEST_TEXT) if sys.stderr.isatty() else sys.maxsize
    for sentence in sentences:
        tell(textwrap.fill(sentence, width, subsequent_indent="  ", break_long_words=False))


def first_rows(table: pd.DataFrame, keys: list[str], most: int) -> tuple[pd.DataFrame, list[str]]:
    """Of each group, or all if `most` is 0. With a sentence if any is left out."""
    shown = table.groupby(keys, sort=False).head(most) if most else table
    said = f"This is {len(shown):,} of the table's {len(table):,} rows. --top 0 shows all."
    return shown, [said] * (len(shown) < len(table))
