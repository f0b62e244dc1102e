"""What steps hand to each other. Nothing here is changed after it is made."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from binfeat_dask.methods.adjustments import Cause
from binfeat_dask.steps.encoding import Columns

CLEAN = "clean"


@dataclass(frozen=True)
class Adjustment:
    """What a step did in place of what it was set to do."""

    # A value of `Cause`.
    kind: str
    # The method's name, or `CLEAN`.
    step: str
    text: str
    numbers: dict[str, float] = field(default_factory=dict, hash=False)
    # The class concerned, if only one is.
    label: str | None = None

    def __str__(self) -> str:
        step = "" if self.step == CLEAN else f"{self.step}: "
        return step + ("" if self.label is None else f"class {self.label}: ") + self.text


@dataclass(frozen=True, eq=False)
class Split:
    repeat: int
    fold: int
    # Shuffled, since some methods settle ties by row order and files are often sorted by class.
    train: np.ndarray
    test: np.ndarray


@dataclass(frozen=True, eq=False)
class Fold:
    X_train: np.ndarray
    y_train: np.ndarray
    X_test: np.ndarray
    y_test: np.ndarray
    # Training rows of one value stay together in inner folds.
    groups: np.ndarray
    columns: Columns
    classes: tuple[str, ...]
    # An index into `classes`; None when there are more than two.
    positive: int | None
    adjustments: tuple[Adjustment, ...] = ()
    # The fitted steps that lead from the dataset's columns to these. Kept only when a model is wanted.
    replay: tuple[Callable[[np.ndarray], np.ndarray], ...] | None = None
    # Whether its columns were selected on rows that an oversampler had changed.
    rebalanced: bool = False
    # So many of its first columns must be chosen.
    n_forced: int = 0

    def after(
        self,
        transform: Callable[[np.ndarray], np.ndarray],
        X_train: np.ndarray,
        columns: Columns,
        n_forced: int = 0,
    ) -> "Fold":
        """The fold in new columns. Test rows, and later rows, reach them through `transform`."""
        replay = self.replay and (*self.replay, transform)
        return replace(
            self,
            X_train=X_train,
            X_test=transform(self.X_test),
            columns=columns,
            replay=replay,
            n_forced=n_forced,
        )

    def adjusted(self, *adjustments: Adjustment) -> "Fold":
        return replace(self, adjustments=(*self.adjustments, *adjustments))


@dataclass(frozen=True, eq=False)
class Resampling:
    # Indices into the fold's training rows followed by the new ones.
    rows: np.ndarray
    new_X: np.ndarray
    new_y: np.ndarray
    weights: np.ndarray | None = None
    # Whether `new_X` is encoded.
    encoded: bool = False
    n_synthetic: int = 0
    n_novel: int = 0
    adjustments: tuple[Adjustment, ...] = ()

    def decoded(self, columns: Columns) -> "Resampling":
        return replace(self, new_X=columns.decode(self.new_X), encoded=False) if self.encoded else self


@dataclass(frozen=True, eq=False)
class Ranking:
    # Columns from the best down, with the score and all the names of each.
    order: np.ndarray
    scores: np.ndarray
    names: tuple[tuple[str, ...], ...]
    # How many names there were to choose from.
    n_candidates: int
    adjustments: tuple[Adjustment, ...] = ()
    rebalanced: bool = False


@dataclass(frozen=True, eq=False)
class Scored:
    """A finished cell."""

    y_pred: np.ndarray
    # A column for each class.
    scores: np.ndarray
    # Named as in the table of cells.
    measures: dict[str, object] = field(default_factory=dict)
    adjustments: tuple[Adjustment, ...] = ()
    # The whole fitted pipeline, if its fold kept its steps.
    model: Any = None

    @property
    def note(self) -> str:
        """The adjustments in words. That an oversampler changed nothing is no departure from its settings."""
        return "; ".join(str(one) for one in self.adjustments if one.kind != Cause.ROWS_UNCHANGED)


@dataclass(frozen=True)
class Failure:
    """Stands in for a step's result, and for the results of all that follow it."""

    note: str
    status: str = "failed"
