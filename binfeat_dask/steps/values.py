"""What steps hand to each other. Nothing here is changed after it is made."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from binfeat_dask.steps.encoding import Columns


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
    notes: tuple[str, ...] = ()
    # The fitted steps that lead from the dataset's columns to these. Kept only when a model is wanted.
    replay: tuple[Callable[[np.ndarray], np.ndarray], ...] | None = None

    def after(
        self, transform: Callable[[np.ndarray], np.ndarray], X_train: np.ndarray, columns: Columns
    ) -> "Fold":
        """The fold in new columns. Test rows, and later rows, reach them through `transform`."""
        replay = self.replay and (*self.replay, transform)
        return replace(self, X_train=X_train, X_test=transform(self.X_test), columns=columns, replay=replay)

    def with_notes(self, *notes: str) -> "Fold":
        return replace(self, notes=(*self.notes, *notes))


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
    notes: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Ranking:
    # Columns from the best down, with the score and all the names of each.
    order: np.ndarray
    scores: np.ndarray
    names: tuple[tuple[str, ...], ...]
    # How many names there were to choose from.
    n_candidates: int
    notes: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Scored:
    """A finished cell."""

    y_pred: np.ndarray
    # A column for each class.
    scores: np.ndarray
    # Named as in the table of cells.
    measures: dict[str, object] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    # The whole fitted pipeline, if its fold kept its steps.
    model: Any = None


@dataclass(frozen=True)
class Failure:
    """Stands in for a step's result, and for the results of all that follow it."""

    note: str
    status: str = "failed"
