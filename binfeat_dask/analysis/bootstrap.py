"""What to expect from choosing the best of several pipelines: BBC-CV (Tsamardinos et al. 2018).

Each draw resamples the rows, chooses on those drawn and scores the choice on those left out. An ensemble
is learned anew from the rows drawn.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from threadpoolctl import threadpool_limits

from binfeat_dask.analysis.intervals import Estimate, Support, question, rarest
from binfeat_dask.analysis.predictions import MOST_SCORES_AT_ONCE, Labels, PredictedRows, Repeat
from binfeat_dask.experiment.identity import seed_from
from binfeat_dask.metrics.counts import ratio
from binfeat_dask.metrics.definitions import METRICS, OF_CALLS, score_of
from binfeat_dask.metrics.probabilities import weighted_sum
from binfeat_dask.metrics.scores import OF_RANKS, TIE_DECIMALS, of_counts, of_judged
from binfeat_dask.model.ensemble import Stack
from binfeat_dask.model.risk import OutOfFold

N_DRAWS = 1000
# With fewer, their mean and spread are mostly chance.
_FEWEST_DRAWS = 40
# A row is drawn a few times at most, so each weight takes a byte.
_MOST_WEIGHTS, _FEWEST_MADE = 100_000_000, 200
_BLENDS_AT_ONCE = 50


def draw_weights(groups: np.ndarray, seed: int, most: int | None = None) -> np.ndarray:
    """How often each row is drawn, rows by draws. A group is drawn whole, and a draw serves every repeat."""
    random, n_groups = np.random.RandomState(seed_from(seed, "bootstrap")), groups.max() + 1
    n_draws = np.clip(_MOST_WEIGHTS // len(groups), _FEWEST_MADE, most or N_DRAWS)
    counts = np.empty((n_draws, n_groups), np.uint8)
    for draw in counts:
        draw[:] = np.bincount(random.randint(n_groups, size=n_groups), minlength=n_groups)
    return np.ascontiguousarray(counts.T)[groups]


class _Means:
    """Metrics under many weightings of the rows, pipelines by draws, averaged as in the ranking."""

    def __init__(self, tested: PredictedRows, weights: np.ndarray, names: Iterable[str], micro: bool) -> None:
        self._tested, self._weights, self._micro = tested, weights, micro
        self._sums = dict.fromkeys(names, np.zeros(1))
        self._counts = dict(self._sums)

    def add(self, repeat: Repeat) -> None:
        tested, weights = self._tested, self._weights
        if of_calls := [name for name in self._sums if name in OF_CALLS]:
            codes = np.arange(len(tested.classes))
            votes = repeat.y_pred[:, None] == codes[:, None]
            by_class = [weighted_sum(votes[..., rows], weights[rows]) for rows in tested.y == codes[:, None]]
            confusion = np.moveaxis(np.stack(by_class, axis=1), -1, 1)
            for name, values in of_counts(confusion, tested.positive, self._micro, of_calls).items():
                self._count(name, values)
        for rows in repeat.folds == np.unique(repeat.folds)[:, None]:
            n_cases = weights[rows & tested.truth.any(axis=1)].sum(axis=0) if tested.has_sites else 1
            for name in self._sums.keys() - of_calls:
                values = tested.of_fold(name, rows, repeat.scores[:, rows], weights[rows], self._micro)
                self._count(name, values, n_cases if name in OF_RANKS else 1)

    def _count(self, name: str, values: np.ndarray, worth: np.ndarray | int = 1) -> None:
        defined = ~np.isnan(values)
        self._sums[name] = self._sums[name] + np.where(defined, values, 0) * worth
        self._counts[name] = self._counts[name] + defined * worth

    def finish(self) -> dict[str, np.ndarray]:
        return {name: ratio(total, self._counts[name]) for name, total in self._sums.items()}


def weighted_metrics(
    tested: PredictedRows, pipelines: list[Labels], sides: list[tuple[np.ndarray, list[str]]], micro: bool
) -> list[dict[str, np.ndarray]]:
    """For each side, which is weights and the names of metrics: those metrics, pipelines by draws."""
    each = max(tested.truth.size, len(tested.classes) ** 2 * sides[0][0].shape[1] // 2)
    step, blocks = max(1, MOST_SCORES_AT_ONCE // each), []
    for block in (pipelines[start : start + step] for start in range(0, len(pipelines), step)):
        both = [_Means(tested, side, names, micro) for side, names in sides]
        for repeat in tested.repeats(block):
            for means in both:
                means.add(repeat)
        blocks.append([means.finish() for means in both])
    return _joined(blocks)


def weighted_metric(tested: PredictedRows, scored: OutOfFold, weights: np.ndarray, name: str) -> np.ndarray:
    """For each draw, of one model's predictions, which need not be a stored pipeline's."""
    return _of_model(tested, scored, weights, [name], False)[name][0]


def _of_model(
    tested: PredictedRows, scored: OutOfFold, weights: np.ndarray, names: list[str], micro: bool
) -> dict[str, np.ndarray]:
    means = _Means(tested, weights, names, micro)
    for number, folds in enumerate(tested.folds):
        own = scored.take(scored.repeat == number)
        means.add(Repeat(folds, own.y_pred[None], of_judged(own.scores, tested.positive)[None]))
    return means.finish()


def left_out_weights(weights: np.ndarray) -> np.ndarray:
    """1 for the rows that each draw left out, and then for all rows."""
    return np.column_stack([weights == 0, np.ones(len(weights), bool)]).view(np.uint8)


def resampling_bias(tested: PredictedRows, scores: np.ndarray) -> np.ndarray:
    """How much higher fixed models score on the rows left out than on all, given `left_out_weights`' scores.

    That is no luck of being chosen. A few large lineages cause it, since most draws leave out none of them.
    """
    draws, whole = scores[:, :-1], scores[:, -1:]
    mean = ratio(np.nansum(draws, axis=1), (~np.isnan(draws)).sum(axis=1))[:, None]
    return np.nan_to_num(mean - whole) * tested.is_grouped


def _joined(blocks: list[list[dict[str, np.ndarray]]]) -> list[dict[str, np.ndarray]]:
    return [
        {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
        for parts in zip(*blocks, strict=True)
    ]


@dataclass(frozen=True, eq=False)
class Draws:
    """Each array is pipelines by draws."""

    # In the order of their labels, which settles the last ties, as in the ranking.
    pipelines: list[Labels]
    drawn_score: np.ndarray
    drawn_brier: np.ndarray
    # The metrics on the rows left out.
    left_out: dict[str, np.ndarray]

    @classmethod
    def make(
        cls,
        tested: PredictedRows,
        has_probabilities: dict[Labels, bool],
        by: list[str],
        micro: bool,
        also: Sequence[str] = (),
        ensembles: dict[Labels, Stack] | None = None,
        head_start: float = 0,
    ) -> Self:
        """For these complete pipelines. `also` names more metrics to measure on the rows left out."""
        pipelines, ensembles = sorted(has_probabilities), ensembles or {}
        weights = draw_weights(tested.groups, tested.seed, _FEWEST_MADE if ensembles else None)
        on_drawn, outside, names = (weights, [*by, "brier"]), left_out_weights(weights), [*by, *also]
        # One thread adds in one order, and leaves the cores to a run that is still going.
        with threadpool_limits(1, "blas"):
            drawn, fixed = weighted_metrics(tested, pipelines, [on_drawn, (outside, names)], micro)
            blocks = [[drawn, {name: own[:, :-1] for name, own in fixed.items()}]]
            unchosen = [[fixed]]
            for stack in ensembles.values():
                blocks.append(_of_ensemble(tested, stack, [on_drawn, (outside[:, :-1], names)], micro))
                unchosen.append([_of_model(tested, stack.out_of_fold, outside, names, micro)])
        (drawn, left_out), (fixed,) = _joined(blocks), _joined(unchosen)
        left_out = {name: own - resampling_bias(tested, fixed[name]) for name, own in left_out.items()}
        pipelines += ensembles
        drawn["brier"][[not has_probabilities.get(labels, True) for labels in pipelines]] = np.nan
        lead = head_start * np.array([[labels in ensembles] for labels in pipelines])
        return cls(pipelines, score_of(drawn, by) + lead, drawn["brier"], left_out)

    def of_best(self, among: Sequence[Labels]) -> dict[str, np.ndarray]:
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


def _of_ensemble(
    tested: PredictedRows, stack: Stack, sides: list[tuple[np.ndarray, list[str]]], micro: bool
) -> list[dict[str, np.ndarray]]:
    """As one more pipeline. Each draw's ensemble is scored under a block of draws, and its own is kept."""
    (weights, _), parts = sides[0], []
    step = int(np.clip(MOST_SCORES_AT_ONCE // tested.truth.size, 1, _BLENDS_AT_ONCE))
    for block in (slice(start, start + step) for start in range(0, weights.shape[1], step)):
        blends = [stack.learn(counts) for counts in weights.T[block]]
        both = [_Means(tested, side[:, block].copy(), names, micro) for side, names in sides]
        for number, folds in enumerate(tested.folds):
            entries = np.flatnonzero(stack.entries.repeat == number)
            calls, scores = map(np.array, zip(*(stack.answer(one, entries) for one in blends), strict=True))
            for means in both:
                means.add(Repeat(folds, calls, of_judged(scores, tested.positive)))
        parts.append([means.finish() for means in both])
    return [
        {name: np.concatenate([part[name].diagonal() for part in side])[None] for name in side[0]}
        for side in zip(*parts, strict=True)
    ]


def estimate(
    draws: np.ndarray, scored: OutOfFold, by: list[str], is_difference: bool = False
) -> Estimate | None:
    """The mean of a metric's or a sum's draws. `scored` is any of the pipelines, for its rows and groups."""
    defined, cases = draws[~np.isnan(draws)], rarest(scored)
    if len(defined) < _FEWEST_DRAWS:
        return None
    value = float(defined.mean().round(TIE_DECIMALS)) + 0.0
    metrics = [METRICS[name] for name in by]
    low, high = np.sort([np.multiply(m.bounds, m.sign if len(by) > 1 else 1) for m in metrics]).sum(axis=0)
    value = value if is_difference else float(np.clip(value, low, high))
    if not question(scored, cases).has_interval:
        return Estimate(value)
    support = Support.of(scored, cases | all(metric.rests_on_all_rows for metric in metrics))
    # A draw leaves out a share 1/e of the rows, whose score varies e - 1 times as much as that of all rows.
    variance = defined.var() / (math.e - 1)
    if is_difference:
        # Pipelines that agree on these rows may yet differ on a few others.
        return support.around(value, variance + (0.15 / support.n_rows) ** 2)
    found = support.bounded((value - low) / (high - low), variance / (high - low) ** 2)
    return Estimate(value, *(low + (high - low) * np.array(found[1:])).tolist())
