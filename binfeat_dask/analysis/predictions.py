"""A dataset's stored predictions as arrays, a bounded block at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from binfeat_dask.data.groups import are_sites
from binfeat_dask.errors import InputError
from binfeat_dask.experiment.splits import NEVER_TESTED
from binfeat_dask.metrics.scores import judged_classes, of_scores
from binfeat_dask.model.risk import OutOfFold
from binfeat_dask.store.manifest import StoredDataset
from binfeat_dask.store.reader import Reader, matrix_of
from binfeat_dask.store.schemas import PIPELINE

MOST_SCORES_AT_ONCE = 2_000_000
Labels = tuple[str, ...]


def positive_code(stored: StoredDataset) -> int | None:
    return None if stored.positive is None else stored.classes.index(stored.positive)


def cells_of(name: str, pipelines: Sequence[Labels]) -> tuple[str, dict[str, Any]]:
    """SQL, and its values, for these pipelines' finished cells. `pipeline` is a position in the list."""
    labels = ", ".join(f"unnest(${axis}) AS {axis}" for axis in PIPELINE)
    sql = (
        f"(SELECT * FROM cells JOIN (SELECT {labels}, unnest(range(len($classifier)))::INTEGER AS pipeline) "
        f"USING ({', '.join(PIPELINE)}) WHERE status = 'ok' AND dataset = $dataset)"
    )
    return sql, dict(zip(PIPELINE, map(list, zip(*pipelines, strict=True)), strict=True), dataset=name)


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
    seed: int
    has_sites: bool = field(default=False, kw_only=True)

    @classmethod
    def read(cls, reader: Reader, name: str, n_folds: int | None = None) -> Self:
        """With `n_folds`, only those of the first repeat's first folds."""
        stored = reader.manifest.datasets[name]
        table = reader.query(
            'SELECT row, list_position(?, label) - 1 AS y, folds, dense_rank() OVER (ORDER BY "group", '
            'CASE WHEN "group" IS NULL THEN row END) - 1 AS unit '
            "FROM rows WHERE dataset = ? AND folds[1] != ? AND folds[1] < ? ORDER BY row",
            [stored.classes, name, NEVER_TESTED, n_folds or stored.folds],
        )
        if not table:
            raise InputError(_missing(reader, "rows", name))
        rows, y, groups = (table[column].to_numpy() for column in ("row", "y", "unit"))
        folds = matrix_of(table["folds"]).T[: 1 if n_folds else None]
        about = (stored.classes, positive_code(stored), stored.seed)
        has_sites = stored.group_meaning == "groups" and are_sites(groups, y)
        return cls(reader, name, rows, y, groups, folds, *about, has_sites=has_sites)

    @cached_property
    def truth(self) -> np.ndarray:
        """Rows by judged classes: the positive one, or else all."""
        return self.y[:, None] == judged_classes(len(self.classes), self.positive)

    @property
    def is_grouped(self) -> bool:
        return bool(self.groups.max() + 1 < len(self.y))

    @property
    def sites_share_folds(self) -> bool:
        return self.has_sites and self.groups.max() > self.folds.max()

    def of_fold(
        self, metric: str, rows: np.ndarray, scores: np.ndarray, weights: np.ndarray | None, micro: bool
    ) -> np.ndarray:
        """A metric of the scores and weights of these rows, which are one fold's: pipelines by draws."""
        weights = np.ones((scores.shape[1], 1), "u1") if weights is None else weights
        sites = self.groups[rows] if self.has_sites else None
        return of_scores(metric, self.truth[rows], scores, weights, micro, sites)

    def out_of_fold(self, labels: Labels, are_probabilities: bool) -> OutOfFold:
        repeats = list(self.repeats([labels]))
        scores = np.vstack([repeat.scores[0] for repeat in repeats])
        if self.positive is not None:
            scores = np.where(np.arange(2) == self.positive, scores, are_probabilities - scores)
        rows, units, y = (np.tile(part, len(repeats)) for part in (self.rows, self.groups, self.y))
        numbers = np.repeat(np.arange(len(repeats)), len(self.y))
        y_pred = np.concatenate([repeat.y_pred[0] for repeat in repeats])
        about = (are_probabilities, self.is_grouped, units if self.has_sites else None)
        return OutOfFold(rows, numbers, self.folds.ravel(), units, y, y_pred, scores, *about)

    def repeats(self, pipelines: Sequence[Labels]) -> Iterator[Repeat]:
        """The pipelines must be complete."""
        step = max(1, MOST_SCORES_AT_ONCE // (len(pipelines) * self.truth.size))
        for first in range(0, len(self.folds), step):
            folds = self.folds[first : first + step]
            yield from map(Repeat, folds, *self._block(pipelines, first, len(folds)))

    def scores_in(self, pipelines: Sequence[Labels], repeat: int, fold: int) -> Iterator[np.ndarray]:
        """Of pipelines that finished this fold, some at a time: pipelines by its rows by judged classes."""
        step = max(1, MOST_SCORES_AT_ONCE // self.truth[self.folds[repeat] == fold].size)
        for first in range(0, len(pipelines), step):
            yield self._block(pipelines[first : first + step], repeat, 1, fold)[1][0]

    def _block(
        self, pipelines: Sequence[Labels], first: int, n_repeats: int, fold: int | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        rows = self.rows if fold is None else self.rows[self.folds[first] == fold]
        folds = np.unique(self.folds[first]).tolist() if fold is None else [fold]
        cells, values = cells_of(self.name, pipelines)
        # Left to itself, DuckDB may build its hash table from the predictions.
        table = self.reader.query(
            f"WITH chosen AS MATERIALIZED (SELECT cell_id, pipeline, repeat FROM {cells} "
            "WHERE repeat >= $first AND repeat < $end AND list_contains($folds, fold)) "
            "SELECT pipeline, repeat, row, list_position($classes, y_pred) - 1 AS y_pred, "
            f"{'scores' if self.positive is None else '[score]'} AS scores "
            "FROM predictions JOIN chosen USING (cell_id)",
            values | {"classes": self.classes, "first": first, "end": first + n_repeats, "folds": folds},
        )
        shape = (n_repeats, len(pipelines), len(rows))
        if len(table) != np.prod(shape):
            raise InputError(_missing(self.reader, "predictions", self.name))
        repeat, pipeline, row = (table[column].to_numpy() for column in ("repeat", "pipeline", "row"))
        at = (repeat - first, pipeline, np.searchsorted(rows, row))
        y_pred, scores = np.zeros(shape, np.int32), np.zeros((*shape, self.truth.shape[1]))
        y_pred[at], scores[at] = table["y_pred"].to_numpy(), matrix_of(table["scores"])
        return y_pred, scores


def _missing(reader: Reader, table: str, name: str) -> str:
    return (
        f"{reader.folder / table} does not match the cells of dataset {name!r}. "
        "Restore its files, or run the job into another --out."
    )
