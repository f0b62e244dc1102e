"""Excel workbooks."""

import warnings
import zipfile
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain
from typing import IO

import pandas as pd

from binfeat_dask.data import limits
from binfeat_dask.data.formats.files import EMPTY, check_archive
from binfeat_dask.data.formats.layout import Row, names_target, table_from_rows, take_head
from binfeat_dask.data.spec import DataSpec
from binfeat_dask.data.table import Table
from binfeat_dask.data.wording import some
from binfeat_dask.errors import InputError, suggest


def read_excel(file: IO[bytes], spec: DataSpec, ids: Collection[str]) -> Table:
    with warnings.catch_warnings():
        # They are about styles and data validation, which are not read.
        warnings.filterwarnings("ignore", module="openpyxl")
        sheets = {name: _rows(values) for name, values in _sheets(file).items()}
        heads = {name: head for name, rows in sheets.items() if len(head := take_head(rows)) > 1}
        name = _choose_sheet(heads, spec)
        width = max(len(cells) for _, cells in heads[name])
        rows = (
            (line, cells + [""] * (width - len(cells))) for line, cells in chain(heads[name], sheets[name])
        )
        table = table_from_rows(rows, spec, ids)
    if len(heads) == 1 or spec.sheet:
        return table
    return replace(table, notices=(f"Read only sheet {name!r}, which has the target.", *table.notices))


def _sheets(file: IO[bytes]) -> dict[str, Iterable[Sequence[object]]]:
    if not zipfile.is_zipfile(file) or file.seek(0) or file.read(2) != b"PK":
        file.seek(0)
        frames = pd.read_excel(
            file, sheet_name=None, header=None, dtype=object, na_filter=False, engine="xlrd"
        )
        return {name: frame.to_numpy().tolist() for name, frame in frames.items()}
    import openpyxl

    check_archive(file)
    sheets = openpyxl.load_workbook(file, read_only=True, data_only=True).worksheets
    for sheet in sheets:
        # The size that a sheet states may be too small, which loses rows, or huge from stray formatting.
        sheet.reset_dimensions()
    return {sheet.title: sheet.iter_rows(values_only=True) for sheet in sheets}


def _rows(sheet: Iterable[Sequence[object]]) -> Iterator[Row]:
    n_cells = 0
    for line, values in enumerate(sheet, 1):
        n_cells += len(values)
        limits.check(n_cells, limits.MOST_NUMBER_CELLS, "cells in a sheet")
        cells = [_text(value) for value in values]
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            yield line, cells


def _text(value: object) -> str:
    if value is None:
        return ""
    text = str(value).strip()
    # A stored 1.234 is no thousand, whatever decimal mark the sheet's text cells use.
    return text + "0" if isinstance(value, float) and text[-4:-3] == "." else text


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
