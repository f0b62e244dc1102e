"""Splitting many lines at once, for as long as none of them needs a closer look."""

from collections.abc import Callable, Iterator
from itertools import islice

import pyarrow as pa
import pyarrow.compute as pc

_CELLS_AT_ONCE = 200_000


def plain_blocks(
    lines: Iterator[str], separator: str, width: int, is_odd: Callable[[str], bool]
) -> Iterator[pa.Array]:
    """The trimmed cells of some rows, row after row. It stops before the block that has a row of another
    width, a row with no values, a quoted separator, or a first or last cell that `is_odd`.
    """
    while block := list(islice(lines, _CELLS_AT_ONCE // width + 1)):
        rows = pc.split_pattern(pa.array(block, pa.large_string()), separator)
        if (rows.value_lengths().to_numpy() != width).any():
            return
        cells = pc.utf8_trim_whitespace(rows.flatten())
        if any('"' in line for line in block):
            quoted = cells.filter(pc.match_substring(cells, '"'))
            if not pc.all(pc.match_substring_regex(quoted, '^"[^"]*"$')).as_py():
                return
            cells = pc.utf8_trim_whitespace(pc.utf8_trim(cells, '"'))
        is_filled = pc.binary_length(cells).to_numpy().reshape(-1, width)[:, 1:].any(axis=1)
        ends = pa.concat_arrays([cells[::width], cells[width - 1 :: width]]).unique()
        if not is_filled.all() or any(map(is_odd, ends.to_pylist())):
            return
        yield cells
