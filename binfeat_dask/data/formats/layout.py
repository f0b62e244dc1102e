"""Finding the table in rows of text: below any title, with or without a header, above any total."""

import sys
from collections import Counter, deque
from collections.abc import Callable, Collection, Iterable, Iterator
from itertools import chain, islice

from binfeat_dask.data import limits
from binfeat_dask.data.dates import DATE
from binfeat_dask.data.formats.delimited import Row, split_lines
from binfeat_dask.data.formats.files import EMPTY, TextFile
from binfeat_dask.data.formats.plain_lines import plain_blocks
from binfeat_dask.data.formats.text_cells import USUAL_GAPS, TextCells
from binfeat_dask.data.identifiers import named_like_id
from binfeat_dask.data.levels import MISSING_WORDS
from binfeat_dask.data.numbers import BOUND, is_number, marks_of, parse_number
from binfeat_dask.data.spec import DataSpec
from binfeat_dask.data.table import Expected, Table, numbered, tidy_names
from binfeat_dask.data.targets import column_of, columns_of, named_outcomes
from binfeat_dask.data.wording import count, some
from binfeat_dask.errors import InputError

_HEAD_ROWS = 200
_HEAD_CELLS = 1_000_000
_COLUMNS_JUDGED = 100
_MANY_CELLS = 50_000
_MOST_UNIT_ROWS = 2
_MOST_LAST_EMPTY_ROWS = 3
_TOTALS = {"total", "totals", "grand total", "sum", "mean", "average"}


def ragged(line: int, n_cells: int, width: int) -> InputError:
    return InputError(
        f"line {line} has {count(n_cells, 'value')} where {width:,} are expected. Check that the file is "
        "complete and that values which hold the separator are quoted, or use --separator or --skip-rows."
    )


def take_head(rows: Iterator[Row]) -> list[Row]:
    head, n_cells = [], 0
    for line, cells in rows:
        limits.check(len(cells), limits.MOST_COLUMNS, "columns")
        head.append((line, [cell.strip() for cell in cells]))
        n_cells += len(cells)
        if len(head) >= (_HEAD_ROWS if n_cells < _HEAD_CELLS else 3):
            break
    return head


def names_target(cells: Collection[str], spec: DataSpec) -> bool:
    if spec.target is None:
        return False
    is_plain = not (spec.outcomes or spec.one_hot)
    named = [column_of(spec.target, cells)] if is_plain else columns_of(named_outcomes(spec), cells)
    return any(name in cells and not marks_of(name) for name in named)


def table_from_rows(
    rows: Iterable[Row], spec: DataSpec, expected: Expected, text: tuple[TextFile, str] | None = None
) -> Table:
    """`text` is the file and the separator that the rows were split from, if they were."""
    ids = expected.ids
    empty: deque[Row] = deque()
    take_empty = empty.append if expected.has_empty_rows else len
    filled = _filled((row for row in rows if row[0] > (spec.skip_rows or 0)), take_empty)
    head = take_head(filled)
    if not head:
        raise InputError(EMPTY)
    n_titles = 0 if spec.skip_rows is not None else _count_titles([cells for _, cells in head], spec, ids)
    skipped, head = [next(filter(None, cells)) for _, cells in head[:n_titles]], head[n_titles:]
    first, *below = (cells for _, cells in head)
    has_header = _is_header(first, below, spec, ids)
    if has_header is None:
        raise InputError(
            f"it is unclear whether line {head[0][0]} ({some(first)}) names the columns. "
            "Say so with --header or --no-header, or name the --target."
        )
    notices: list[str] = []
    top = head[0][0]
    units: list[list[str]] = []
    if has_header:
        n_units = _count_unit_rows(below)
        units, below = below[:n_units], below[n_units:]
        header, head = _align(first, below), head[1 + n_units :]
        notices += [f"Skipped a row of units under the header: {some(filter(None, row))}." for row in units]
    else:
        header = list(numbered(len(first)))
        notices.append(f"It has no header, so its columns are named 1 to {len(first)}.")
    n_rows = text[0].n_lines - n_titles - has_header if text else 0
    cells = TextCells(len(header), n_rows, set(USUAL_GAPS) - expected.levels)
    body: Iterator[Row] = chain(head, filled)
    if text and text[1] != " " and n_rows * len(header) > _MANY_CELLS and head and not empty:
        line = _add_plain_lines(cells, *text, head[0][0], header, first if has_header else [])
        if line > head[0][0]:
            body = _filled(split_lines(islice(text[0].lines(), line - 1, None), text[1], line), take_empty)
    body = body if any(map(names_a_total, expected.levels)) else _without_total(body, skipped)
    body = _without_headers(body, first, units, skipped) if has_header else body
    body = _with_empty_rows(body, empty, top, len(header)) if expected.has_empty_rows else body
    cells.add(_full_rows(body, header, skipped))
    notices += skipped_notices(skipped)
    bits, others = cells.finish()
    # Separators that end every line leave a column with nothing in it.
    if not has_header and not any(row[-1] for row in [first, *below]) and (bits[:, -1] < 0).all():
        header[-1] = ""
    return Table(tidy_names(header), bits, others, notices=tuple(notices))


def _add_plain_lines(
    cells: TextCells, file: TextFile, separator: str, line: int, header: list[str], written: list[str]
) -> int:
    """Gives the first line that is left. It leaves all that may be a total or the `written` header again."""
    names = {name.casefold() for name in written if name not in MISSING_WORDS and not marks_of(name)}
    # A header that starts with no word is only known by all its cells.
    names |= {
        name.casefold() for name in written[:1] if not names & {name.casefold(), written[-1].casefold()}
    }

    def is_odd(text: str) -> bool:
        return text.casefold() in names or names_a_total(text)

    for block in plain_blocks(islice(file.lines(), line - 1, None), separator, len(header), is_odd):
        cells.add_trimmed(block)
        line += len(block) // len(header)
    return line


def _filled(rows: Iterable[Row], take_empty: Callable[[Row], object]) -> Iterator[Row]:
    for row in rows:
        if any(map(str.strip, row[1])):
            yield row
        else:
            take_empty(row)


def _with_empty_rows(rows: Iterator[Row], empty: deque[Row], top: int, width: int) -> Iterator[Row]:
    """Puts back those that have their separators, but not the many that a spreadsheet leaves at the end."""
    for row in chain(rows, [(sys.maxsize, [])]):
        while empty and empty[0][0] < row[0] and (row[1] or len(empty) <= _MOST_LAST_EMPTY_ROWS):
            line, cells = empty.popleft()
            if line > top and len(cells) >= width:
                yield line, [""] * width
        if row[1]:
            yield row


def _usual_width(rows: list[list[str]]) -> int:
    return max(Counter(map(len, rows)).items(), key=lambda pair: pair[::-1])[0]


def _n_filled(cells: list[str]) -> int:
    # In ",trait" the blank is the name of the ids.
    return 2 if len(cells) == 2 and cells[1] else sum(map(bool, cells))


def _count_titles(rows: list[list[str]], spec: DataSpec, ids: Collection[str]) -> int:
    width, fullest = _usual_width(rows), max(map(_n_filled, rows))
    full = [at for at, cells in enumerate(rows) if _n_filled(cells) > fullest / 2 and len(cells) >= width - 1]
    for at in full:
        # Of a header in two rows, merged where they agree, the lower has all the names.
        if names_target(rows[at], spec) and not (at + 1 in full and names_target(rows[at + 1], spec)):
            return at
    start = next((at for at in full if len(rows[at]) == width or not rows[at][0].startswith("#")), 0)
    if _is_header(rows[start], rows[start + 1 :], spec, ids):
        return start
    # With no header to mark the start, a row with many gaps may be a sample.
    return next((at for at in range(start) if _n_filled(rows[at]) > 1 or marks_of(rows[at][0])), start)


def _is_header(first: list[str], below: list[list[str]], spec: DataSpec, ids: Collection[str]) -> bool | None:
    """Whether the first row is unlike those below it; None if the signs conflict."""
    if spec.header is not None:
        return spec.header
    if names_target(first, spec) or not below:
        return True
    if first[0] in ids:
        return False
    # Files joined end to end repeat their header now and then.
    names = sorted(map(str.casefold, first[:_COLUMNS_JUDGED]))
    repeats = [
        len(first) > 1 and sorted(map(str.casefold, cells[:_COLUMNS_JUDGED])) == names for cells in below
    ]
    are_headers = sum(repeats) <= len(below) / 5 and not any(map(marks_of, names))
    body = [
        cells
        for cells, again in zip(below, repeats, strict=True)
        if len(cells) >= len(first) and not (are_headers and again)
    ]
    ends = {*range(len(first))[:_COLUMNS_JUDGED], len(first) - 1}
    signs = Counter(_sign(first[at], [cells[at] for cells in body]) for at in ends)
    unlike = signs["name"] + signs["odd"]
    if not signs["value"] or unlike > signs["value"] * (1 if signs["name"] else 3):
        return True
    return False if not signs["name"] and unlike <= signs["value"] else None


def _sign(cell: str, column: list[str]) -> str | None:
    """Whether the top cell looks like a name, a value or an odd value of its column."""
    known = {text.casefold() for text in column} - MISSING_WORDS
    if cell.casefold() in MISSING_WORDS or not known:
        return None
    if cell.casefold() in known or DATE.fullmatch(cell) or (BOUND.match(cell) and is_number(cell)):
        return "value"
    if marks := marks_of(cell):
        numbers = [parse_number(text, max(theirs)) for text in known if (theirs := marks_of(text))]
        inside = not numbers or min(numbers) <= parse_number(cell, max(marks)) <= max(numbers)
        return "value" if inside or len(column) < 10 else "odd"
    sample = sorted(known)[:: len(known) // 20 + 1]
    if sum(bool(marks_of(text)) for text in sample) > 0.8 * len(sample) or named_like_id(cell):
        return "name"
    return "odd" if len(known) <= len(column) / 2 else None


def _count_unit_rows(rows: list[list[str]]) -> int:
    """Rows at the top that hold words above columns of numbers, and no value that is found further down."""
    for n_units, cells in enumerate(rows[:_MOST_UNIT_ROWS]):
        words, n_numeric = 0, 0
        for at, cell in enumerate(cells[:_COLUMNS_JUDGED]):
            column = [row[at] for row in rows[n_units + 1 :] if len(row) > at and row != cells]
            known = [text for text in column[-20:] if text.casefold() not in MISSING_WORDS]
            is_numeric = bool(known) and 2 * sum(map(is_number, known)) >= len(known)
            n_numeric += is_numeric
            if cell.casefold() not in MISSING_WORDS:
                is_value = not is_numeric and (cell in column or (cell[-1].isdigit() and cell.isalnum()))
                if is_value or is_number(cell) or DATE.fullmatch(cell):
                    return n_units
                words += is_numeric
        if not words or words < n_numeric / 4:
            return n_units
    return min(len(rows), _MOST_UNIT_ROWS)


def _align(header: list[str], below: list[list[str]]) -> list[str]:
    """The header, lengthened if the rows are regularly one cell longer."""
    if not below or _usual_width(below) <= len(header):
        return header
    width = _usual_width(below)
    if not any(cell for cells in below for cell in cells[len(header) :]):
        return header + [""] * (width - len(header))
    # R writes no name above its row names.
    if width == len(header) + 1 and len({cells[0] for cells in below}) == len(below):
        return ["", *header]
    return header


def names_a_total(text: str) -> bool:
    return text.strip(" :").casefold() in _TOTALS


def skipped_notices(skipped: Collection[str]) -> tuple[str, ...]:
    return (
        (f"Skipped {count(len(skipped), 'title, header, note or total line')}: {some(skipped)}.",)
        if skipped
        else ()
    )


def _without_total(rows: Iterator[Row], skipped: list[str]) -> Iterator[Row]:
    """Leave out a last row that starts with "Total", unless that is a value of the first column."""
    held: list[Row] = []
    is_value = False
    for row in rows:
        if not is_value and not held and names_a_total(row[1][0]):
            held.append(row)
        elif held and not _is_note(row[1]):
            is_value = True
            yield held.pop()
            yield row
        else:
            yield row
    skipped.extend(cells[0] for _, cells in held)


def _is_note(cells: list[str]) -> bool:
    return not any(cells[1:]) and (cells[0].startswith("#") or len(cells[0].split()) >= 3)


def _without_headers(
    rows: Iterator[Row], header: list[str], units: list[list[str]], skipped: list[str]
) -> Iterator[Row]:
    """Files that were joined end to end repeat their header, and may order their columns differently."""
    wanted, order, follows_header = [name.casefold() for name in header], None, False
    words = {name for name in wanted if name not in MISSING_WORDS and not marks_of(name)}
    for line, cells in rows:
        if follows_header and {cell.strip() for cell in cells} in map(set, units):
            continue
        follows_header = False
        if cells == header or cells[0].strip().casefold() in words or cells[-1].strip().casefold() in words:
            names = [cell.strip().casefold() for cell in cells]
            if follows_header := sorted(names) == sorted(wanted):
                order = None if names == wanted else [names.index(name) for name in wanted]
                skipped.append(cells[0])
                continue
            if wanted[0] in names and len(words.intersection(names)) > max(len(wanted) / 2, 2) and all(names):
                raise InputError(
                    f"line {line} is a second header, which differs from the first in "
                    f"{some(sorted(set(names) ^ set(wanted)))}. Give all parts of the file the same columns."
                )
        yield line, [cells[at] for at in order] if order and len(cells) == len(order) else cells


def _full_rows(rows: Iterator[Row], header: list[str], skipped: list[str]) -> Iterator[list[str]]:
    width = len(header)
    named_width = max(at for at, name in enumerate(header, 1) if name)
    for line, cells in rows:
        if width > 1 and _is_note(cells):
            skipped.append(cells[0])
        elif named_width <= len(cells) <= width:
            yield cells + [""] * (width - len(cells))
        else:
            raise ragged(line, len(cells), width)
