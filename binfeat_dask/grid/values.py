"""What steps hand to each other. Nothing here is changed after it is made."""

from dataclasses import dataclass, field

import numpy as np

from binfeat_dask.grid.columns import Columns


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


@dataclass(frozen=True)
class Failure:
    """Stands in for a step's result, and for the results of all that follow it."""

    note: str
    status: str = "failed"
