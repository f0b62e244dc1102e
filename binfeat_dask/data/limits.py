"""How large a table may be. Readers check before they allocate."""

from binfeat_dask.errors import InputError
from binfeat_dask.packed import is_wide

MOST_ROWS = 5_000_000
MOST_COLUMNS = 2_000_000
MOST_CLASSES = 100
# A 0/1 cell takes one byte and any other eight.
MOST_BIT_CELLS = 1_000_000_000
# A wide 0/1 table from a sparse format is packed as it is read, at one bit a cell.
MOST_PACKED_CELLS = 5_000_000_000
MOST_LISTED_ONES = 1_000_000_000
MOST_NUMBER_CELLS = 100_000_000
# With a column for each level of each category.
MOST_ENCODED_CELLS = 200_000_000
MOST_FILE_BYTES = 4_000_000_000
MOST_LINE_BYTES = 64_000_000
# What has to be held at once: cells that are not 0/1, or a workbook or archive.
MOST_HELD_BYTES = 1_000_000_000


def check(size: float, limit: int, what: str) -> None:
    if size > limit:
        raise InputError(f"it is past the limit of {limit:,} {what}. Use fewer samples or features.")


def check_shape(n_rows: int, n_columns: int, *, bits: bool = True, packed: bool = False) -> None:
    shape = f"({n_rows:,} × {n_columns:,})"
    check(n_rows, MOST_ROWS, f"rows {shape}")
    check(n_columns, MOST_COLUMNS, f"columns {shape}")
    if bits:
        most = MOST_PACKED_CELLS if packed and is_wide(n_rows, n_columns) else MOST_BIT_CELLS
        check(n_rows * n_columns, most, f"cells {shape}")
    else:
        check(n_rows * n_columns, MOST_NUMBER_CELLS, f"values for a table that is not all 0/1 {shape}")
