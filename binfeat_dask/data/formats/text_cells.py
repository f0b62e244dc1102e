"""Gathering a file's rows of text into a table's two parts."""

from collections.abc import Collection, Iterable, Sequence
from itertools import chain, islice

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from binfeat_dask.data import limits
from binfeat_dask.data.dataset import MISSING_BIT

_NOT_A_BIT = 2
_BITS = {"0": 0, "1": 1, "0.0": 0, "1.0": 1, "": MISSING_BIT}
# So common in tables of bits that they are blanked on sight, unless they may be levels.
USUAL_GAPS = ("?", "NA")
_CELLS_AT_ONCE = 1_000_000


class TextCells:
    """Gathers rows of text, at one byte for each cell that is 0, 1 or blank."""

    def __init__(self, width: int, expected_rows: int = 0, gaps: Collection[str] = USUAL_GAPS) -> None:
        limits.check_shape(expected_rows, width)
        self._width, self._expected_cells = width, expected_rows * width
        self._bits = bytearray()
        # The cells marked _NOT_A_BIT, in order, after the spellings of MISSING_BIT, 0 and 1.
        self._texts = [pa.array([None, "0", "1"], pa.large_string())]
        self._n_texts = self._text_bytes = 0
        meanings = _BITS | dict.fromkeys(gaps, MISSING_BIT)
        self._spellings, self._meanings = pa.array(meanings.keys()), pa.array(meanings.values(), pa.int8())

    def add_bits(self, row: bytes) -> None:
        self._bits += row

    def add(self, rows: Iterable[Sequence[str | None]]) -> None:
        remaining = iter(rows)
        while batch := list(chain.from_iterable(islice(remaining, _CELLS_AT_ONCE // self._width + 1))):
            self.add_trimmed(pc.utf8_trim_whitespace(pa.array(batch, pa.large_string())).fill_null(""))

    def add_trimmed(self, cells: pa.Array) -> None:
        bits = self._meanings.take(pc.index_in(cells, self._spellings))
        texts = cells.filter(bits.is_null())
        self._bits += bits.fill_null(_NOT_A_BIT).to_numpy().tobytes()
        self._texts.append(texts)
        self._n_texts += len(texts)
        self._text_bytes += texts.nbytes - 8 * len(texts)
        self._check_size()

    def _check_size(self) -> None:
        n_cells = len(self._bits)
        limits.check_shape(n_cells // self._width, self._width)
        # Judging the whole file by its start refuses it before it fills the memory.
        growth = max(1, self._expected_cells / n_cells) if n_cells >= _CELLS_AT_ONCE else 1
        limits.check(self._n_texts * growth, limits.MOST_NUMBER_CELLS, "values that are not 0/1")
        limits.check(self._text_bytes * growth, limits.MOST_HELD_BYTES, "bytes in values that are not 0/1")

    def finish(self, *, transpose: bool = False) -> tuple[np.ndarray, dict[int, pd.Series]]:
        """A table's `bits` and `others`. With `transpose`, each row that was added is a column."""
        stored = np.frombuffer(self._bits, np.int8).reshape(-1, self._width)
        bits = stored.T if transpose else stored
        positions = np.flatnonzero(bits.max(axis=0, initial=0) == _NOT_A_BIT)
        limits.check_shape(len(bits), len(positions), bits=False)
        where = np.take(stored, positions, axis=0 if transpose else 1).astype(np.int32) - MISSING_BIT
        where[where == _NOT_A_BIT - MISSING_BIT] = np.arange(3, 3 + self._n_texts, dtype=np.int32)
        texts = pa.concat_arrays(self._texts)
        columns = (pd.Series(texts.take(column), dtype="str") for column in (where if transpose else where.T))
        return bits, dict(zip(positions.tolist(), columns, strict=True))
