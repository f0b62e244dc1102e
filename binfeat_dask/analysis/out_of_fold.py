"""One pipeline's stored predictions, with all that is known of each."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from binfeat_dask.analysis.predictions import PredictedRows
from binfeat_dask.store.reader import Reader


@dataclass(frozen=True, eq=False)
class OutOfFold:
    """An entry for each row in each repeat. Classes are coded by their position."""

    row: np.ndarray
    repeat: np.ndarray
    fold: np.ndarray
    # A code for the row's group, or for the row if it has none.
    unit: np.ndarray
    y_true: np.ndarray
    y_pred: np.ndarray
    # A column for each class.
    scores: np.ndarray
    are_probabilities: bool

    @classmethod
    def read(cls, reader: Reader, name: str, labels: tuple[str, ...]) -> Self:
        """The pipeline must be complete."""
        tested = PredictedRows.read(reader, name)
        repeats = list(tested.repeats([labels]))
        briers = reader.query(
            "SELECT brier FROM cells WHERE (dataset, extractor, oversampler, classifier) = (?, ?, ?, ?)",
            [name, *labels],
        )
        are_probabilities = briers["brier"].null_count == 0
        scores = np.vstack([repeat.scores[0] for repeat in repeats])
        if tested.positive is not None:
            scores = np.where(np.arange(2) == tested.positive, scores, are_probabilities - scores)
        rows, units, y = (np.tile(part, len(repeats)) for part in (tested.rows, tested.groups, tested.y))
        numbers = np.repeat(np.arange(len(repeats)), len(tested.y))
        y_pred = np.concatenate([repeat.y_pred[0] for repeat in repeats])
        return cls(rows, numbers, tested.folds.ravel(), units, y, y_pred, scores, are_probabilities)
