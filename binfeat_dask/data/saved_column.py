"""One column as it was saved, parsed at most once in each way."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd

from binfeat_dask.data.dates import Order, order_shown
from binfeat_dask.data.levels import Levels, Merging, gap_words, labelled, settle, spellings
from binfeat_dask.data.numbers import BOUND, marks_of, marks_shown, parse_number, plain_numbers
from binfeat_dask.data.table import Table
from binfeat_dask.errors import InputError

Mark = Literal["point", "comma"]


@dataclass(frozen=True, eq=False)
class SavedColumn:
    table: Table
    name: str
    # -1 gives a gap.
    rows: np.ndarray
    # What the user said: the values that mean missing, and the decimal mark.
    missing: Sequence[str] = ()
    decimal: Mark | None = None
    # Whether the file is written as the training file was.
    is_like_training: bool = True
    # Whether 250 and 250.0 are two codes, not one number.
    verbatim: bool = False

    @cached_property
    def saved(self) -> pd.Series:
        return self.table.cells(self.name).reindex(self.rows)

    @property
    def is_text(self) -> bool:
        return isinstance(self.table.cells(self.name).dtype, pd.StringDtype)

    @property
    def is_declared(self) -> bool:
        """Whether the file lists its levels, which are then never merged or blanked."""
        return isinstance(self.table.cells(self.name).dtype, pd.CategoricalDtype)

    @property
    def value_labels(self) -> dict[str, str]:
        return self.table.value_labels.get(self.name, {})

    @property
    def declared_gaps(self) -> tuple[float, ...]:
        return self.table.declared_gaps.get(self.name, ())

    def as_labels(self, labels: Mapping[str, str]) -> "SavedColumn":
        """With its codes read by another file's labels, unless it has labels of its own."""
        if self.value_labels or not labels:
            return self
        return self._holding(labelled(pd.Series(self.levels.texts()), labels), dict(labels))

    def as_codes(self) -> "SavedColumn":
        """The codes behind its labels, if it has any."""
        if not self.value_labels:
            return self
        codes = {label: code for code, label in reversed(self.value_labels.items())}
        texts = [codes.get(label, label.removeprefix("code ")) for label in self.levels.names]
        return self._holding(pd.Series(self.levels.spread(texts, "")).replace("", None).astype("str"), {})

    def _holding(self, cells: pd.Series, labels: dict[str, str]) -> "SavedColumn":
        table = Table((self.name,), np.zeros((len(cells), 1), np.int8), {0: cells})
        table.value_labels = {self.name: labels}
        return replace(self, table=table, rows=np.arange(len(cells)), decimal="point")

    def date_order(self, trained: Order | None = None) -> Order | None:
        """What all its file's rows show, or else the training file if the two are written alike."""
        shown = order_shown(spellings(self.table.cells(self.name)).names, f"column {self.name!r}")
        return shown or (trained if self.is_like_training else None)

    @cached_property
    def numbers(self) -> np.ndarray | None:
        """The quick way, for a column of plain numbers under a decimal point."""
        whole = self.table.numbers(self.name)
        if whole is None and len(self.rows) == len(self.table) and self.rows.min() >= 0:
            return None
        values = (
            plain_numbers(self.saved) if whole is None else np.where(self.rows < 0, np.nan, whole[self.rows])
        )
        if values is None or not self.missing:
            return values
        return np.where(
            np.isin(values, [parse_number(text, "point") for text in self.missing]), np.nan, values
        )

    @cached_property
    def written(self) -> Levels:
        return spellings(self.saved, verbatim=self.verbatim and self.is_text)

    def gaps(self, known: Collection[str] | None = None) -> set[str]:
        """`known` are the training rows' levels."""
        return gap_words(
            self.missing, self.written.names if known is None else known, declared=self.is_declared
        )

    @cached_property
    def levels(self) -> Levels:
        return self.merged("never" if self.is_declared else "words")

    def merged(self, merging: Merging) -> Levels:
        return settle(self.written, self.gaps(), merging)

    def mark(self, trained: Mark | None = None) -> Mark:
        """Its decimal mark: the user's, or what its cells, its table or the training file show."""
        table = self.table
        if not self.is_text or self.decimal:
            return self.decimal if self.is_text and self.decimal else "point"
        # Semicolons part the cells where the comma is taken.
        is_wary = trained == "comma" or (not self.is_like_training and table.style == ";")
        if not (is_wary or table.has_commas) or (
            not is_wary and "comma" not in table.marks and self.numbers is not None
        ):
            return "point"
        texts = [BOUND.sub("", text) for text in self.levels.names]
        if shown := marks_shown(texts):
            is_comma = sum(("comma" in marks) - ("point" in marks) for marks in map(marks_of, texts)) >= 0
            return "comma" if "comma" in shown and is_comma else "point"
        unclear = [
            text
            for text in texts
            if marks_of(text) and parse_number(text, "point") != parse_number(text, "comma")
        ]
        nearby: Mark | None = (
            None if len(table.marks) != 1 else "comma" if "comma" in table.marks else "point"
        )
        if trained and (trained == nearby or (self.is_like_training and not nearby)):
            return trained
        # Other columns settle 1,234. A point is never read as a thousands mark on their word alone.
        if nearby and (not unclear or "," in unclear[0] or nearby == "point"):
            return nearby
        if not unclear or not ("," in unclear[0] or is_wary or table.marks):
            return "point"
        raise InputError(
            f"in column {self.name!r}, {unclear[0]!r} may have a decimal mark or a thousands mark. "
            "Give --decimal point or --decimal comma."
        )
