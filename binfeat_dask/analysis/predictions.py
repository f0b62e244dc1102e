"""A dataset's stored predictions as arrays, a bounded block at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from binfeat_dask.analysis.summary import cells_of, positive_code
from binfeat_dask.errors import InputError
from binfeat_dask.experiment.splits import NEVER_TESTED
from binfeat_dask.store.reader import Reader, matrix_of

MOST_SCORES_AT_ONCE = 2_000_000


class Repeat(NamedTuple):
    """What several pipelines said of every row in one repeat."""

    folds: np.ndarray
    # Pipelines by rows.
    y_pred: np.ndarray
    # Pipelines by rows by judged classes.
    scores: np.ndarray


@dataclass(frozen=True, eq=False)
class PredictedRows:
    """The rows of a dataset that were predicted."""

    reader: Reader
    name: str
    rows: np.ndarray
    y: np.ndarray
    # Without groups, each row is its own.
    groups: np.ndarray
    # Repeats by rows.
    folds: np.ndarray
    classes: list[str]
    positive: int | None

    @classmethod
    def read(cls, reader: Reader, name: str) -> Self:
        stored = reader.manifest.datasets[name]
        table = reader.query(
            'SELECT row, list_position(?, label) - 1 AS y, folds, dense_rank() OVER (ORDER BY "group", '
            'CASE WHEN "group" IS NULL THEN row END) - 1 AS unit '
            "FROM rows WHERE dataset = ? AND folds[1] != ? ORDER BY row",
            [stored.classes, name, NEVER_TESTED],
        )
        if not table:
            raise InputError(_missing(reader, "rows", name))
        rows, y, groups = (table[column].to_numpy() for column in ("row", "y", "unit"))
        folds = matrix_of(table["folds"]).T
        return cls(reader, name, rows, y, groups, folds, stored.classes, positive_code(stored))

    @property
    def truth(self) -> np.ndarray:
        """Rows by judged classes: the positive one, or else all."""
        return self.y[:, None] == (range(len(self.classes)) if self.positive is None else [self.positive])

    def repeats(self, pipelines: Sequence[tuple[str, ...]]) -> Iterator[Repeat]:
        """The pipelines must be complete."""
        step = max(1, MOST_SCORES_AT_ONCE // (len(pipelines) * self.truth.size))
        for first in range(0, len(self.folds), step):
            folds = self.folds[first : first + step]
            yield from map(Repeat, folds, *self._block(pipelines, first, len(folds)))

    def _block(
        self, pipelines: Sequence[tuple[str, ...]], first: int, n_repeats: int
    ) -> tuple[np.ndarray, np.ndarray]:
        cells, values = cells_of(self.name, pipelines)
        # Left to itself, DuckDB may build its hash table from the predictions.
        table = self.reader.query(
            f"WITH chosen AS MATERIALIZED (SELECT cell_id, pipeline, repeat FROM {cells} "
            "WHERE repeat >= $first AND repeat < $end) "
            "SELECT pipeline, repeat, row, list_position($classes, y_pred) - 1 AS y_pred, "
            f"{'scores' if self.positive is None else '[score]'} AS scores "
            "FROM predictions JOIN chosen USING (cell_id)",
            values | {"classes": self.classes, "first": first, "end": first + n_repeats},
        )
        shape = (n_repeats, len(pipelines), len(self.rows))
        if len(table) != np.prod(shape):
            raise InputError(_missing(self.reader, "predictions", self.name))
        repeat, pipeline, row = (table[column].to_numpy() for column in ("repeat", "pipeline", "row"))
        at = (repeat - first, pipeline, np.searchsorted(self.rows, row))
        y_pred, scores = np.zeros(shape, np.int32), np.zeros((*shape, self.truth.shape[1]))
        y_pred[at], scores[at] = table["y_pred"].to_numpy(), matrix_of(table["scores"])
        return y_pred, scores


def _missing(reader: Reader, table: str, name: str) -> str:
    return (
        f"{reader.folder / table} does not match the cells of dataset {name!r}. "
        "Restore its files, or run the job into another --out."
    )
