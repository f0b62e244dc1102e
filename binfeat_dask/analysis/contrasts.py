"""Each question about a dataset's grid, as one difference a fold. A positive one is a gain.

A difference is only taken between pipelines that are alike in all else, so the grid need not be a full cross.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from binfeat_dask.analysis.cell_scores import read_cells
from binfeat_dask.analysis.names import swapped
from binfeat_dask.analysis.predictions import Labels, PredictedRows
from binfeat_dask.analysis.summary import is_baseline, labels_of, rank_cells, with_ensemble
from binfeat_dask.methods.registry import NONE
from binfeat_dask.metrics.counts import ratio
from binfeat_dask.metrics.definitions import score_of
from binfeat_dask.metrics.scores import OF_RANKS
from binfeat_dask.store.reader import Reader
from binfeat_dask.store.schemas import PIPELINE

ALL, OTHERS = "all", "the others"


class Contrast(NamedTuple):
    # The columns that say what is compared.
    about: dict[str, Any]
    differences: np.ndarray


def mean_of(rows: Sequence[np.ndarray]) -> np.ndarray:
    """Down the rows, leaving out what is undefined."""
    table = np.asarray(rows)
    counts = (~np.isnan(table)).sum(axis=0)
    return np.nansum(table, axis=0) / np.where(counts, counts, np.nan)


@dataclass(frozen=True, eq=False)
class FoldScores:
    """A dataset's complete pipelines, in the job's order, with their figures in each fold of each repeat."""

    name: str
    n_folds: int
    summary: pd.DataFrame
    # As in the ranking, and higher is better.
    pooled: dict[Labels, float]
    scores: dict[Labels, np.ndarray]
    n_novel: dict[Labels, np.ndarray]
    baselines: list[Labels]
    # While any pipeline stays stopped: all that raced.
    raced: frozenset[Labels]
    # What each fold counts for, as in the ranking: with sites, its cases.
    worth: np.ndarray

    @classmethod
    def read(cls, reader: Reader, name: str, by: list[str], micro: bool, ensemble_too: bool) -> Self:
        stored, cells = reader.manifest.datasets[name], read_cells(reader, name, by, micro)
        cells = with_ensemble(reader, name, cells, by, micro) if ensemble_too else cells
        summary = rank_cells(reader.manifest, name, cells, by, micro)
        complete = summary[summary["status"] == "complete"]
        pooled = dict(zip(labels_of(complete), score_of(complete, by), strict=True))
        place = (cells.owner, cells.table["repeat"] * stored.folds + cells.table["fold"])

        def by_fold(column: str) -> dict[Labels, np.ndarray]:
            values = np.full((len(cells.pipelines), stored.repeats * stored.folds), np.nan)
            values[place] = cells.table[column]
            return {labels: values[at] for at, labels in enumerate(cells.pipelines) if labels in pooled}

        baselines = [labels for labels in pooled if is_baseline(reader.manifest, labels)]
        raced = frozenset(stored.race.entrants if stored.race and stored.stopped.keys() - pooled else ())
        worth = np.ones(stored.repeats * stored.folds)
        if cells.has_sites and {*by} & {*OF_RANKS}:
            tested = PredictedRows.read(reader, name)
            worth = np.hstack([np.bincount(folds, tested.truth.any(axis=1)) for folds in tested.folds])
        figures = (pooled, by_fold("score"), by_fold("n_novel"))
        return cls(name, stored.folds, summary, *figures, baselines, raced, worth)

    def _overall(self, rows: Sequence[np.ndarray]) -> float:
        by_fold = mean_of(rows)
        return float(ratio(np.nansum(by_fold * self.worth), self.worth @ ~np.isnan(by_fold)))

    @property
    def unraced(self) -> Self:
        """A race keeps the pipelines that did well, which would flatter their steps. So none of it counts."""
        return replace(self, scores={one: own for one, own in self.scores.items() if one not in self.raced})

    @cached_property
    def pipelines(self) -> list[Labels]:
        """A baseline is a reference, and no level of an axis."""
        return [labels for labels in self.scores if labels not in self.baselines]

    def levels(self, axis: int) -> dict[str, list[Labels]]:
        found = defaultdict(list)
        for labels in self.pipelines:
            found[labels[axis]].append(labels)
        return found

    def effects(self) -> Iterator[Contrast]:
        """Each level over `none`, or where an axis has none over its other levels; then over a baseline."""
        for axis, name in enumerate(PIPELINE):
            over, gains = NONE, self._over_none(axis)
            if not gains:
                over, gains = OTHERS, self._over_others(axis)
                if len(gains) == 2:
                    # Each would be the other's mirror image.
                    over = next(iter(gains))
                    del gains[over]
            for level, rows in gains.items():
                yield Contrast(
                    {"axis": name, "level": level, "over": over, "pairs": len(rows)}, mean_of(rows)
                )
        for baseline, (axis, name) in product(self.baselines, enumerate(PIPELINE)):
            for level, pipelines in self.levels(axis).items():
                rows = [self.scores[labels] - self.scores[baseline] for labels in pipelines]
                about = {"axis": name, "level": level, "over": baseline[0], "pairs": len(rows)}
                yield Contrast(about, mean_of(rows))

    def _over_none(self, axis: int) -> dict[str, list[np.ndarray]]:
        gains = defaultdict(list)
        for labels in self.pipelines:
            if labels[axis] != NONE and (without := swapped(labels, axis, NONE)) in self.scores:
                gains[labels[axis]].append(self.scores[labels] - self.scores[without])
        return gains

    def _over_others(self, axis: int) -> dict[str, list[np.ndarray]]:
        gains, levels = defaultdict(list), self.levels(axis)
        for level, pipelines in levels.items():
            for labels in pipelines:
                others = (swapped(labels, axis, other) for other in levels if other != level)
                if rows := [self.scores[other] for other in others if other in self.scores]:
                    gains[level].append(self.scores[labels] - mean_of(rows))
        return gains

    @cached_property
    def _squares(self) -> list[tuple[Labels, ...]]:
        """Pipelines with both steps, each with those that have the extractor, the oversampler and neither."""
        squares = [
            (labels, swapped(labels, 1, NONE), swapped(labels, 0, NONE), (NONE, NONE, labels[2]))
            for labels in self.pipelines
            if NONE not in labels[:2]
        ]
        return [square for square in squares if all(labels in self.scores for labels in square)]

    def _squares_by(self, n_axes: int) -> dict[Labels, list[tuple[Labels, ...]]]:
        found = defaultdict(list)
        for square in self._squares:
            found[(*square[0][:n_axes], ALL, ALL)[:2]].append(square)
        return found

    def _synergy(self, square: tuple[Labels, ...]) -> np.ndarray:
        both, extracted, oversampled, neither = (self.scores[labels] for labels in square)
        return (both - extracted) - (oversampled - neither)

    def interactions(self) -> Iterator[Contrast]:
        """What the two steps add together, less the sum of what each adds alone."""
        for n_axes in range(3):
            for (extractor, oversampler), squares in self._squares_by(n_axes).items():
                gains = {
                    name: self._overall([self.scores[one[at]] - self.scores[one[3]] for one in squares])
                    for at, name in [(1, "extractor_alone"), (2, "oversampler_alone"), (0, "together")]
                }
                about = {"extractor": extractor, "oversampler": oversampler, **gains}
                yield Contrast(about, mean_of([self._synergy(square) for square in squares]))

    def novelty(self) -> Iterator[tuple[Contrast, np.ndarray]]:
        """The interaction in the pairs where extraction raised the novel rows, and the rise in all pairs."""
        for n_axes in range(2):
            for (extractor, _), squares in self._squares_by(n_axes).items():
                after, before = (np.array([self.n_novel[square[at]] for square in squares]) for at in (0, 2))
                rose = (after - before).mean(axis=1) > 0
                gains = [self._synergy(square) for square, up in zip(squares, rose, strict=True) if up]
                about = {"extractor": extractor, "novel_without": before.mean(), "novel_with": after.mean()}
                gain = mean_of(gains) if gains else np.full(after.shape[1], np.nan)
                yield Contrast(about, gain), (after - before).mean(axis=0)

    def level_means(self, axis: int) -> dict[str, float]:
        """Each level's score over the settings of the other axes that the levels share."""
        settings = {
            level: {labels[:axis] + labels[axis + 1 :]: self.pooled[labels] for labels in pipelines}
            for level, pipelines in self.levels(axis).items()
        }
        table = pd.DataFrame({level: pd.Series(found) for level, found in settings.items()})
        # A plain control runs in one setting, and would leave the others only that one.
        return table.loc[:, table.count() * 2 > table.count().max()].dropna().mean().dropna().to_dict()
