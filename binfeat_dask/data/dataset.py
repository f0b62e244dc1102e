"""A labelled table, as every later stage sees it."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cached_property
from typing import TypedDict

import numpy as np

MISSING_BIT = -1


class Kind(StrEnum):
    BINARY = "binary"
    NUMBER = "number"
    CATEGORY = "category"


class Coding(TypedDict, total=False):
    """What reading other rows alike needs besides kinds and levels. Plain JSON, so that it can be stored."""

    target: str
    relabel: dict[str, str]
    missing: list[str]
    id_column: str | None
    # By column: presence, days, or number where stray words were allowed.
    readings: dict[str, str]
    # By column: the words for 0 and 1, where a few rows alone would not tell.
    bit_words: dict[str, dict[str, int]]


@dataclass(frozen=True, eq=False)
class Dataset:
    # int8 with MISSING_BIT for gaps when every column is 0/1; otherwise float64 with NaN.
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
    # Sentences for the user about how the data was read.
    notices: tuple[str, ...] = ()
    # Sentences that bear on what the scores mean, so they go with the summary too.
    warnings: tuple[str, ...] = ()
    # The reason for each column of the file that is neither a feature nor the target.
    set_aside: Mapping[str, str] = field(default_factory=dict)
    # Whether `groups` are lineages worked out from X.
    groups_derived: bool = False
    # From a gene or variant table, where a column that other rows lack is absent from them.
    is_presence: bool = False
    coding: Coding = field(default_factory=Coding)
    # The same rows with only the columns of --baseline.
    baseline: "Dataset | None" = None
    # The rows of --holdout, coded as these are. Nothing else here depends on them.
    holdout: "Dataset | None" = None

    @property
    def class_counts(self) -> dict[str, int]:
        counts = np.bincount(self.y, minlength=len(self.classes))
        return dict(zip(self.classes, counts.tolist(), strict=True))

    @property
    def target(self) -> str:
        return self.coding.get("target", "")

    @property
    def codebook(self) -> "Dataset":
        """What new rows are read by, with no sample's id or label in it."""
        return replace(
            self, X=self.X[:0], y=self.y[:0], ids=None, groups=None, notices=(), baseline=None, holdout=None
        )

    @property
    def group_codes(self) -> np.ndarray:
        """Without groups, each row is its own."""
        return (
            np.arange(len(self.y)) if self.groups is None else np.unique(self.groups, return_inverse=True)[1]
        )

    @cached_property
    def content_hash(self) -> str:
        """Equal for equal parsed data, whatever file format or dtype it came in."""
        described = [self.classes, self.positive, self.columns, self.kinds, sorted(self.levels.items())]
        digest = hashlib.sha256(json.dumps([*described, self.ids, self.groups]).encode())
        digest.update(self.y.astype("<i8").data)
        digest.update(np.ascontiguousarray(self.X).data)
        return digest.hexdigest()
