"""Excel workbooks."""

import re
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import IO, Any

from binfeat_dask.data import limits
from binfeat_dask.data.formats.files import EMPTY, check_archive
from binfeat_dask.data.formats.layout import Row, names_target, table_from_rows, take_head
from binfeat_dask.data.spec import DataSpec
from binfeat_dask.data.table import Expected, Table
from binfeat_dask.data.wording import some
from binfeat_dask.errors import InputError, suggest

_MERGED = re.compile(rb'mergeCell ref="([A-Z]+\d+:[A-Z]+\d+)"')


@dataclass
class _Sheet:
    # Each row's cells, as a value and its number format.
    cells: Iterable[Iterable[tuple[object, str]]]
    # For the first cell of each merged range, as line and column, its last line.
    merged: dict[tuple[int, int], int]
    # The columns in which a number was shown as a percentage.
    percentages: set[int] = field(default_factory=set)

    def rows(self) -> Iterator[Row]:
        n_cells = last_filled = 0
        starts = sorted(self.merged, reverse=True)
        carried: dict[int, tuple[str, int]] = {}
        for line, row in enumerate(self.cells, 1):
            cells = [self._text(column, *cell) for column, cell in enumerate(row)]
            n_cells += len(cells)
            limits.check(n_cells, limits.MOST_NUMBER_CELLS, "values in a sheet")
            # Down only: a title that is merged across the table stays one cell.
            for column, (text, last_line) in carried.items():
                if line <= last_line and any(cells):
                    cells += [""] * (column + 1 - len(cells))
                    cells[column] = text
            while starts and starts[-1][0] == line:
                _, column = starts.pop()
                carried[column] = "".join(cells[column : column + 1]), self.merged[line, column]
            while cells and not cells[-1]:
                cells.pop()
            if cells:
                yield from ((empty, []) for empty in range(last_filled + 1, line) if last_filled)
                yield line, cells
                last_filled = line

    def _text(self, column: int, value: object, number_format: str) -> str:
        if value is None:
            return ""
        text = str(value).strip()
        if number_format != "General" and isinstance(value, int | float):
            if "%" in re.sub(r'"[^"]*"|\\.', "", number_format):
                self.percentages.add(column)
            elif set(number_format) == {"0"} and text.isdigit():
                return text.zfill(len(number_format))
        # A stored 1.234 is no thousand, whatever decimal mark the sheet's text cells use.
        return text + "0" if isinstance(value, float) and text[-4:-3] == "." else text


def read_excel(file: IO[bytes], spec: DataSpec, expected: Expected) -> Table:
    with warnings.catch_warnings():
        # They are about styles and data validation, which are not read.
        warnings.filterwarnings("ignore", module="openpyxl")
        is_zip = file.read(2) == b"PK"
        file.seek(0)
        sheets = dict(_xlsx_sheets(file) if is_zip else _xls_sheets(file))
        rows = {name: sheet.rows() for name, sheet in sheets.items()}
        heads = {name: head for name in sheets if len(head := take_head(rows[name])) > 1}
        name = _choose_sheet(heads, spec)
        width = max(len(cells) for _, cells in heads[name])
        full = ((line, cells + [""] * (width - len(cells))) for line, cells in chain(heads[name], rows[name]))
        table = table_from_rows(full, spec, expected)
    fractions = frozenset(table.names[at] for at in sheets[name].percentages if at < len(table.names))
    notices = [f"Read only sheet {name!r}, which has the target."] * (len(heads) > 1 and not spec.sheet)
    return replace(table, style="excel", fractions=fractions, notices=(*notices, *table.notices))


def _xlsx_sheets(file: IO[bytes]) -> Iterator[tuple[str, _Sheet]]:
    from openpyxl.reader.excel import ExcelReader
    from openpyxl.utils import range_boundaries

    check_archive(file)
    reader = ExcelReader(file, read_only=True, data_only=True)
    reader.read()
    parts = {sheet.name: link.target for sheet, link in reader.parser.find_sheets()}
    for sheet in reader.wb.worksheets:
        # The size that a sheet states may be too small, which loses rows, or huge from stray formatting.
        sheet.reset_dimensions()
        # A sheet that is streamed does not list its merged cells.
        found = _MERGED.findall(reader.archive.read(parts[sheet.title]))
        ranges = (range_boundaries(text.decode()) for text in found)
        cells = ([(cell.value, _format_of(cell)) for cell in row] for row in sheet.iter_rows())
        yield sheet.title, _Sheet(cells, {(top, left - 1): bottom for left, top, _, bottom in ranges})


def _format_of(cell: Any) -> str:
    return cell.number_format if cell.value is not None and cell.has_style else "General"


def _xls_sheets(file: IO[bytes]) -> Iterator[tuple[str, _Sheet]]:
    import xlrd

    book = xlrd.open_workbook(file_contents=file.read(), formatting_info=True, ragged_rows=True)

    def read(cell: Any) -> tuple[object, str]:
        value = cell.value
        if cell.ctype == xlrd.XL_CELL_DATE:
            value = xlrd.xldate_as_datetime(value, book.datemode)
        elif cell.ctype == xlrd.XL_CELL_ERROR:
            value = None
        elif cell.ctype == xlrd.XL_CELL_NUMBER and value.is_integer():
            value = int(value)
        return value, book.format_map[book.xf_list[cell.xf_index].format_key].format_str or "General"

    for sheet in book.sheets():
        merged = {(top + 1, left): bottom for top, bottom, left, _ in sheet.merged_cells}
        yield sheet.name, _Sheet((map(read, row) for row in sheet.get_rows()), merged)


def _choose_sheet(heads: dict[str, list[Row]], spec: DataSpec) -> str:
    if spec.sheet is not None:
        if spec.sheet not in heads:
            raise InputError(f"there is no sheet {spec.sheet!r} with data. {suggest(spec.sheet, heads)}")
        return spec.sheet
    if not heads:
        raise InputError(EMPTY)
    # A codebook names the target too, but far down.
    with_target = [
        name for name, head in heads.items() if any(names_target(row, spec) for _, row in head[:1])
    ]
    choices = with_target or list(heads)
    if len(choices) > 1:
        raise InputError(
            f"several sheets hold data: {some(choices)}. Choose the data file's with --sheet; "
            "save labels or groups as a file with one sheet."
        )
    return choices[0]
