"""A fingerprint that is saved as one string of bits."""

from collections.abc import Container, Mapping

import numpy as np
import pandas as pd

from binfeat_dask.data import limits
from binfeat_dask.data.dataset import MISSING_BIT
from binfeat_dask.data.levels import MISSING_WORDS
from binfeat_dask.data.table import Table
from binfeat_dask.errors import InputError

# A number that long has other digits too. A shorter string must show a leading zero.
_LONG, _SHORTEST = 8, 4


def find_bit_strings(table: Table, but: Container[str]) -> dict[str, int]:
    """Each such column's number of bits."""
    found = {}
    for at, cells in table.others.items():
        if not isinstance(cells.dtype, pd.StringDtype) or table.names[at] in but:
            continue
        first = [text for text in cells.array[:20].tolist() if isinstance(text, str)]
        if first and not any(len(text) >= _SHORTEST and not text.strip("01") for text in first):
            continue
        known = _without_gaps(cells)
        is_bits = known.str.fullmatch("[01]+")
        known = known[is_bits]
        # Tenfold steps of a dose are numbers.
        if is_bits.mean() >= 0.9 and known.nunique() > 2 and not known.str.fullmatch("0|10*").all():
            lengths, is_padded = known.str.len(), known.str.match("0.").any()
            # A program that took them for numbers has dropped their leading zeros.
            if lengths.min() == lengths.max() >= _SHORTEST if is_padded else lengths.median() >= _LONG:
                found[table.names[at]] = int(lengths.max())
            elif lengths.max() >= _LONG:
                raise InputError(
                    f"column {table.names[at]!r} holds strings of {lengths.min()} to {lengths.max()} bits. "
                    f"Make them equally long, or --drop '{table.names[at]}'."
                )
    return found


def _without_gaps(texts: pd.Series) -> pd.Series:
    return texts[texts.notna() & ~texts.str.lower().isin(MISSING_WORDS)]


def bit_names(name: str, width: int) -> list[str]:
    return [f"{name}_{number}" for number in range(1, width + 1)]


def with_bit_columns(table: Table, widths: Mapping[str, int]) -> Table:
    for name, width in widths.items():
        if name not in table.positions:
            continue
        cells = table.cells(name)
        texts = _without_gaps(
            (cells.astype("Int64") if pd.api.types.is_numeric_dtype(cells) else cells).astype("str")
        )
        lengths = texts.str.len()
        if (
            wrong := ~texts.str.fullmatch("[01]+")
            | (lengths > width)
            | (texts.str.match("0.") & (lengths < width))
        ).any():
            raise InputError(
                f"in column {name!r}, row {wrong.idxmax() + 1} is not a string of {width} bits, as the "
                "others are. Compute it as they were and save it as text, or leave it blank."
            )
        limits.check_shape(len(table), len(table.names) + width)
        bits = np.full((len(table), width), MISSING_BIT, np.int8)
        digits = "".join(texts.str.rjust(width, "0")).encode()
        bits[texts.index] = np.frombuffer(digits, np.int8).reshape(-1, width) - ord("0")
        table = table.with_columns(bit_names(name, width), bits)
    return table
