"""Lines that are split in blocks give the table that they give one by one."""

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from binfeat_dask import InputError
from binfeat_dask.data.formats import layout, plain_lines
from binfeat_dask.data.formats.read import read_table
from binfeat_dask.data.spec import DataSpec
from binfeat_dask.data.table import Expected

ODD_LINES = [
    "",
    ",,",
    "id,age,ward",
    "ward,age,ID",
    "Total,9,",
    "see the notes below,,",
    "# note",
    "P0,1",
    "a,b,c,d",
]
ODD_LINES += [
    '"P0", " 7 ",""',
    'P0,"1,5"',
    'P0,1,"a,b"',
    'P0,1,"a\nb"',
    'P0,1,5" tall',
    'P0,1,"a ""b"""',
    " P0 ,NA,?",
]


def read(path, many_cells, has_empty_rows):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(layout, "_MANY_CELLS", many_cells)
        patch.setattr(layout, "_HEAD_ROWS", 5)
        patch.setattr(plain_lines, "_CELLS_AT_ONCE", 8)
        try:
            table = read_table(path, DataSpec(separator=","), Expected(has_empty_rows=has_empty_rows))
        except InputError as error:
            return str(error)
    return pd.DataFrame({name: table.cells(name) for name in table.names}).to_csv(), table.notices


@settings(max_examples=60)
@given(st.lists(st.tuples(st.integers(1, 20), st.sampled_from(ODD_LINES)), max_size=2), st.booleans())
def test_blocks_change_no_cell_notice_or_error(tmp_path_factory, odd, has_empty_rows):
    lines = ["id,age,ward", *(f"P{row},{row % 7},{'ab'[row % 2]}" for row in range(1, 19))]
    for at, line in odd:
        lines.insert(at, line)
    (path := tmp_path_factory.getbasetemp() / "lines.csv").write_text("\n".join(lines))
    assert read(path, 0, has_empty_rows) == read(path, 10**9, has_empty_rows)


def test_quoted_lines_are_split_in_blocks_too():
    (block,) = plain_lines.plain_blocks(iter(['"P1", 7 ,"a"\n', "P2,,b"]), ",", 3, "Total".__eq__)
    assert block.to_pylist() == ["P1", "7", "a", "P2", "", "b"]
