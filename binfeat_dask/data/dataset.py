"""A labelled table, as every later stage sees it."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from binfeat_dask.data.codebook import Codebook, Kind
from binfeat_dask.data.susceptibility import Categories
from binfeat_dask.packed import PackedBits, in_usual_form

MISSING_BIT = -1


class Flow(NamedTuple):
    n_read: int
    # The number of rows, for each reason.
    left_out: dict[str, int]


@dataclass(frozen=True, eq=False)
class Dataset:
    # int8 with MISSING_BIT for gaps when every column is 0/1; otherwise float64 with NaN.
    # If it is int8 and wide, `PackedBits` stand in for it.
    X: np.ndarray
    # Indices into `classes`.
    y: np.ndarray
    classes: tuple[str, ...]
    # One of two classes; None when there are more.
    positive: str | None
    columns: tuple[str, ...]
    kinds: tuple[Kind, ...]
    # For each category column, by position, the levels that its codes 0, 1, ... stand for.
    levels: Mapping[int, tuple[str, ...]] = field(default_factory=dict)
    ids: tuple[str, ...] | None = None
    # A name for each row; rows of one name stay within one fold.
    groups: tuple[str, ...] | None = None
    # A letter for each row, where the laboratory reported it as S, I or R.
    categories: str = ""
    # Sentences for the user about how the data was read.
    notices: tuple[str, ...] = ()
    # Sentences that bear on what the scores mean, so they go with the summary too.
    warnings: tuple[str, ...] = ()
    # What each gene does, where the file says.
    annotations: Mapping[str, str] = field(default_factory=dict)
    # Empty for a matrix that was not read from a table.
    codebook: Codebook = field(default_factory=Codebook)
    # The same rows with only the columns of --baseline.
    baseline: "Dataset | None" = None
    # The rows of --holdout, coded as these are. Nothing else here depends on them.
    holdout: "Dataset | None" = None
    # The values of the existing scores of --score.
    scores: Mapping[str, np.ndarray] = field(default_factory=dict)
    # Of these rows and then, if there are any, of the held-out ones.
    flows: tuple[Flow, ...] = ()
    # Where the rows stand in their file.
    origin: np.ndarray | None = None

    @classmethod
    def of(cls, codebook: Codebook, X: np.ndarray, y: np.ndarray, **rest: Any) -> Self:
        entries = list(map(codebook.entry, codebook.columns))
        kinds = tuple(entry.kind for entry in entries)
        levels = {at: entry.levels for at, entry in enumerate(entries) if entry.kind == Kind.CATEGORY}
        return cls(
            in_usual_form(X),
            y,
            codebook.classes,
            codebook.positive,
            codebook.columns,
            kinds,
            levels,
            codebook=codebook,
            **rest,
        )

    @property
    def class_counts(self) -> dict[str, int]:
        counts = np.bincount(self.y, minlength=len(self.classes))
        return dict(zip(self.classes, counts.tolist(), strict=True))

    @property
    def set_aside(self) -> Mapping[str, str]:
        return self.codebook.set_aside

    @property
    def reported(self) -> Categories | None:
        of_classes = self.codebook.class_categories
        return Categories(self.categories, of_classes) if self.categories and of_classes else None

    @property
    def groups_derived(self) -> bool:
        """Whether `groups` are lineages worked out from X."""
        return self.groups is not None and self.codebook.group_meaning == "lineages"

    @property
    def group_codes(self) -> np.ndarray:
        """Without groups, each row is its own."""
        if self.groups is None:
            return np.arange(len(self.y))
        return np.unique(self.groups, return_inverse=True)[1]

    @cached_property
    def content_hash(self) -> str:
        """Equal for equal parsed data, whatever file format or dtype it came in."""
        described = [self.classes, self.positive, self.columns, self.kinds, sorted(self.levels.items())]
        digest = hashlib.sha256(json.dumps([*described, self.ids, self.groups]).encode())
        digest.update(self.y.astype("<i8").data)
        for block in self.X.row_blocks() if isinstance(self.X, PackedBits) else [self.X]:
            digest.update(np.ascontiguousarray(block).data)
        return digest.hexdigest()
