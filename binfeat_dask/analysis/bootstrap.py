"""What to expect from choosing the best of several pipelines: BBC-CV (Tsamardinos et al. 2018).

Each draw resamples the rows, chooses on those drawn and scores the choice on those left out.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from binfeat_dask.analysis.predictions import MOST_SCORES_AT_ONCE, PredictedRows
from binfeat_dask.analysis.summary import TIE_DECIMALS, labels_of, score_of
from binfeat_dask.analysis.weighted import Tally
from binfeat_dask.experiment.identity import seed_from

N_DRAWS = 1000
# With fewer, the ends of a 95% interval are single draws.
_FEWEST_DRAWS = 40
# A row is drawn a few times at most, so each weight takes a byte.
_MOST_WEIGHTS, _FEWEST_MADE = 100_000_000, 200


class Estimate(NamedTuple):
    """A mean over draws, with its 95% interval."""

    value: float
    low: float
    high: float


def estimate(draws: np.ndarray) -> Estimate | None:
    defined = draws[~np.isnan(draws)]
    if len(defined) < _FEWEST_DRAWS:
        return None
    figures = np.round([defined.mean(), *np.percentile(defined, [2.5, 97.5])], TIE_DECIMALS)
    return Estimate(*(figures + 0.0).tolist())


def draw_weights(groups: np.ndarray, seed: int) -> np.ndarray:
    """How often each row is drawn, rows by draws. A group is drawn whole, and a draw serves every repeat."""
    random, n_groups = np.random.RandomState(seed_from(seed, "bootstrap")), groups.max() + 1
    n_draws = np.clip(_MOST_WEIGHTS // len(groups), _FEWEST_MADE, N_DRAWS)
    counts = np.empty((n_draws, n_groups), np.uint8)
    for draw in counts:
        draw[:] = np.bincount(random.randint(n_groups, size=n_groups), minlength=n_groups)
    return np.ascontiguousarray(counts.T)[groups]


@dataclass(frozen=True, eq=False)
class Draws:
    """Each array is pipelines by draws."""

    # In the order of their labels, which settles the last ties, as in the ranking.
    pipelines: list[tuple[str, ...]]
    drawn_score: np.ndarray
    drawn_brier: np.ndarray
    # The metrics on the rows left out.
    left_out: dict[str, np.ndarray]
    # The scores of the summary's first pipeline in each repeat, which spares reading them again.
    leader_scores: list[np.ndarray]

    @classmethod
    def make(
        cls,
        tested: PredictedRows,
        summary: pd.DataFrame,
        by: list[str],
        micro: bool,
        also: Sequence[str] = (),
    ) -> Self:
        """For the complete pipelines in a dataset's `summary`. `also` names more metrics to leave out."""
        complete = summary[summary["status"] == "complete"]
        has_probabilities = dict(zip(labels_of(complete), complete["brier"].notna(), strict=True))
        pipelines = sorted(has_probabilities)
        weights = draw_weights(tested.groups, tested.reader.manifest.datasets[tested.name].seed)
        sides = [(weights, [*by, "brier"]), ((weights == 0).view(np.uint8), [*by, *also])]
        each = max(tested.truth.size, len(tested.classes) ** 2 * weights.shape[1] // 2)
        step = max(1, MOST_SCORES_AT_ONCE // each)
        blocks, leader, leader_scores = [], next(iter(has_probabilities)), []
        # One thread adds in one order, and leaves the cores to a run that is still going.
        with threadpool_limits(1, "blas"):
            for block in (pipelines[start : start + step] for start in range(0, len(pipelines), step)):
                tallies = [Tally(tested, side, len(block), metrics, micro) for side, metrics in sides]
                for repeat in tested.repeats(block):
                    if leader in block:
                        leader_scores.append(repeat.scores[block.index(leader)].copy())
                    for tally in tallies:
                        tally.add(repeat)
                blocks.append([tally.finish() for tally in tallies])
        drawn, left_out = (
            {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
            for parts in zip(*blocks, strict=True)
        )
        for metrics in (drawn, left_out):
            if "brier" in metrics:
                metrics["brier"][[not has_probabilities[labels] for labels in pipelines]] = np.nan
        return cls(pipelines, score_of(drawn, by), drawn["brier"], left_out, leader_scores)

    def of_best(self, among: Sequence[tuple[str, ...]]) -> dict[str, np.ndarray]:
        """In each draw, the left-out metrics of the one among these that the drawn rows rank first."""
        wanted = set(among)
        rows = np.flatnonzero([labels in wanted for labels in self.pipelines])
        score, brier = self.drawn_score[rows].round(TIE_DECIMALS), self.drawn_brier[rows].round(TIE_DECIMALS)
        # NaN sorts last.
        best, draws = np.lexsort((brier, -score), axis=0)[0], np.arange(score.shape[1])
        is_ranked = ~np.isnan(score[best, draws])
        return {
            name: np.where(is_ranked, values[rows[best], draws], np.nan)
            for name, values in self.left_out.items()
        }
