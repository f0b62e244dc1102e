"""Text with cells between commas, semicolons, tabs, bars or spaces."""

import csv
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress

from binfeat_dask.data.formats.files import TextFile
from binfeat_dask.errors import InputError

# A line's number in the file, and its cells.
Row = tuple[int, list[str]]

# The likelier a character is to occur inside cells, the later it comes.
_SEPARATORS = "\t;|, "
_NAMED = {"tab": "\t", r"\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}


def split_lines(lines: Iterable[str], separator: str, first_line: int = 1) -> Iterator[Row]:
    if separator == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    # Strict, so that a quote left open is an error and does not swallow the rows after it.
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    line = first_line
    try:
        for cells in reader:
            yield line, cells
            line = first_line + reader.line_num
    except csv.Error as error:
        raise InputError(
            f"line {line} cannot be split into values ({error}). Check its quotation marks and that the "
            "file is complete, or use --separator."
        ) from error


def find_separator(file: TextFile, given: str | None, fallback: str = ",") -> str:
    """The character that cuts the first lines into equally many cells."""
    if given is not None:
        separator = _NAMED.get(given, given)
        if len(separator) != 1 or separator in '"\r\n':
            raise InputError(f"--separator {given!r} is not one character, 'tab' or 'space'.")
        return separator
    lines = [line for line in file.head if not line.startswith("#")] or file.head
    shares = {separator: _share_alike(lines, separator) for separator in _SEPARATORS}
    best = max(_SEPARATORS.strip(" "), key=shares.__getitem__)
    if shares[best] < 0.5 and shares[" "] > 0.8:
        return " "
    return best if shares[best] else fallback


def _share_alike(lines: Iterable[str], separator: str) -> float:
    widths: list[int] = []
    # The first lines may end inside a quoted cell.
    with suppress(InputError):
        widths.extend(len(cells) for _, cells in split_lines(lines, separator))
    split = Counter(width for width in widths if width > 1)
    return max(split.values()) / len(widths) if split else 0
