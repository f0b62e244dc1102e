"""A wide 0/1 table at one bit a cell."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from binfeat_dask.errors import InputError

# A table is packed if it has at least so many of both.
WIDE_COLUMNS, WIDE_CELLS = 5_000, 10_000_000
MOST_UNPACKED_CELLS = 1_000_000_000
_CELLS_AT_ONCE = 1_000_000
_WORD = 64


def is_wide(n_rows: int, n_columns: int) -> bool:
    return n_columns >= WIDE_COLUMNS and n_rows * n_columns >= WIDE_CELLS


def pack(marks: np.ndarray) -> np.ndarray:
    """Along the last axis, into whole words."""
    packed = np.zeros((*marks.shape[:-1], -(-marks.shape[-1] // _WORD) * 8), np.uint8)
    packed[..., : -(-marks.shape[-1] // 8)] = np.packbits(marks, axis=-1, bitorder="little")
    return packed.view(np.uint64)


def _unpack(words: np.ndarray, count: int) -> np.ndarray:
    return np.unpackbits(words.view(np.uint8), axis=-1, count=count, bitorder="little").view(np.int8)


def column_spans(n_rows: int, n_columns: int) -> Iterator[slice]:
    """Of a size that stays in the cache."""
    step = _CELLS_AT_ONCE // max(n_rows, 1) + 1
    return (slice(first, first + step) for first in range(0, n_columns, step))


@dataclass(eq=False, repr=False)
class PackedBits(NDArrayOperatorsMixin):
    """Stands in for an int8 array of 0, 1 and -1 for a gap.

    Choosing rows, or many columns, leaves it packed. Any other use works on an unpacked copy.
    """

    # The words of each column, with a bit for each row.
    ones: np.ndarray
    gaps: np.ndarray | None
    n_rows: int
    dtype = np.dtype(np.int8)
    ndim = 2

    @classmethod
    def of(cls, X: Any) -> Self:
        if isinstance(X, cls):
            return X
        return cls.of_blocks(X.shape, (X[:, span].T for span in column_spans(*X.shape)))

    @classmethod
    def of_blocks(cls, shape: tuple[int, int], blocks: Iterable[np.ndarray]) -> Self:
        """Each is some columns by all rows."""
        n_rows, n_columns = shape
        table, first = cls(np.zeros((n_columns, -(-n_rows // _WORD)), np.uint64), None, n_rows), 0
        for block in blocks:
            table[:, first : first + len(block)] = block.T
            first += len(block)
        return table

    @classmethod
    def of_patterns(cls, patterns: np.ndarray, n_rows: int) -> Self:
        ones, gaps = map(np.ascontiguousarray, np.hsplit(patterns, [-(-n_rows // _WORD)]))
        return cls(ones, gaps if gaps.size else None, n_rows)

    @property
    def shape(self) -> tuple[int, int]:
        return self.n_rows, len(self.ones)

    @property
    def size(self) -> int:
        return self.n_rows * len(self.ones)

    def __len__(self) -> int:
        return self.n_rows

    def _block(self, columns: Any) -> np.ndarray:
        block = _unpack(self.ones[columns], self.n_rows)
        return block if self.gaps is None else block - _unpack(self.gaps[columns], self.n_rows)

    def row_blocks(self) -> Iterator[np.ndarray]:
        """The table from the top, unpacked a few rows at a time."""
        for word in range(self.ones.shape[1]):
            gaps = None if self.gaps is None else self.gaps[:, [word]]
            yield np.asarray(PackedBits(self.ones[:, [word]], gaps, min(_WORD, self.n_rows - word * _WORD)))

    def __iter__(self) -> Iterator[np.ndarray]:
        return (row for block in self.row_blocks() for row in block)

    def __array__(self, dtype: Any = None, copy: Any = None) -> np.ndarray:
        if self.size > MOST_UNPACKED_CELLS:
            raise InputError(
                f"this would unpack {self.n_rows:,} × {len(self.ones):,} cells, past the limit of "
                f"{MOST_UNPACKED_CELLS:,}. Use --grid tuned, or select columns first, as in chi2(k=1000)."
            )
        X = np.empty(self.shape, dtype or np.int8)
        for span in column_spans(*self.shape):
            X[:, span] = self._block(span).T
        return X

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
        unpacked = (np.asarray(one) if isinstance(one, PackedBits) else one for one in inputs)
        return getattr(ufunc, method)(*unpacked, **options)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or not hasattr(np.ndarray, name):
            raise AttributeError(name)
        return getattr(np.asarray(self), name)

    def __getitem__(self, key: Any) -> Any:
        rows, columns = key if isinstance(key, tuple) else (key, None)
        if columns is not None:
            if isinstance(columns, int | np.integer):
                return self._block(columns)[rows]
            if not isinstance(rows, slice) and not isinstance(columns, slice):
                return np.asarray(self)[key]
            return self.take(np.arange(len(self.ones))[columns])[rows]
        rows = np.arange(self.n_rows)[rows]
        if not rows.ndim:
            return np.asarray(self[rows[None]])[0]
        if np.array_equal(rows, np.arange(self.n_rows)):
            return self.take(np.arange(len(self.ones)))
        blocks = (self._block(span).take(rows, axis=1) for span in column_spans(*self.shape))
        return self.of_blocks((len(rows), len(self.ones)), blocks)

    def __setitem__(self, key: tuple[slice, Any], values: Any) -> None:
        """Of whole columns."""
        rows, columns = key
        assert rows == slice(None)
        values = np.broadcast_to(np.transpose(values), (*self.ones[columns].shape[:-1], self.n_rows))
        self.ones[columns] = pack(values == 1)
        if self.gaps is None and values.min(initial=0) < 0:
            self.gaps = np.zeros_like(self.ones)
        if self.gaps is not None:
            self.gaps[columns] = pack(values < 0)

    def take(self, columns: Any, axis: int = 1) -> Any:
        """A few columns come unpacked."""
        assert axis == 1
        at = np.asarray(columns, int)
        taken = PackedBits(self.ones[at], None if self.gaps is None else self.gaps[at], self.n_rows)
        return taken if len(at) >= WIDE_COLUMNS else np.asarray(taken)

    def counts(self, chosen: np.ndarray) -> np.ndarray:
        """How many gaps, zeros and ones each column has in the chosen rows: 3 × columns."""
        counts, mask = np.zeros((3, len(self.ones)), np.int64), pack(chosen)
        for span in column_spans(*self.shape):
            for value, words in ((0, self.gaps), (2, self.ones)):
                if words is not None:
                    counts[value, span] = np.bitwise_count(words[span] & mask).sum(axis=1)
        counts[1] = chosen.sum() - counts.sum(axis=0)
        return counts

    @property
    def patterns(self) -> np.ndarray:
        """A row for each column, which is equal for equal columns."""
        return self.ones if self.gaps is None else np.hstack([self.ones, self.gaps])

    def filled(self, fillings: np.ndarray) -> "PackedBits":
        """With each column's gaps set to its 0 or 1."""
        ones = self.ones if self.gaps is None else self.ones | self.gaps * (fillings == 1)[:, None]
        return PackedBits(ones, None, self.n_rows)


def in_usual_form(X: Any) -> Any:
    """Packed if it is wide and 0/1, and otherwise not, whatever it was read from."""
    return PackedBits.of(X) if X.dtype == np.int8 and is_wide(*X.shape) else np.asarray(X)


def beside(left: Any, right: np.ndarray) -> Any:
    if not isinstance(left, PackedBits):
        return np.hstack([left, right])
    parts = (left, PackedBits.of(right))
    gaps = [np.zeros_like(part.ones) if part.gaps is None else part.gaps for part in parts]
    has_gaps = any(part.gaps is not None for part in parts)
    return PackedBits(
        np.vstack([part.ones for part in parts]), np.vstack(gaps) if has_gaps else None, len(left)
    )


def above(upper: PackedBits, lower: Any) -> PackedBits:
    parts = (upper, PackedBits.of(lower))
    blocks = (np.hstack([part._block(span) for part in parts]) for span in column_spans(*upper.shape))
    return PackedBits.of_blocks((len(upper) + len(lower), upper.shape[1]), blocks)
