"""Making a verdict from a store, and adding what the winner's further runs found."""

from collections import Counter
from typing import NamedTuple

import numpy as np
import pandas as pd

from binfeat_dask.analysis import intervals
from binfeat_dask.analysis.bootstrap import Draws, estimate
from binfeat_dask.analysis.candidates import read_stack, stored_family
from binfeat_dask.analysis.cell_scores import read_cells
from binfeat_dask.analysis.intervals import Estimate
from binfeat_dask.analysis.names import find_pipeline, pipeline_name, swapped
from binfeat_dask.analysis.predictions import Labels, PredictedRows
from binfeat_dask.analysis.summary import (
    candidates_of,
    head_start,
    is_baseline,
    is_micro,
    labels_of,
    rank_cells,
    summarize,
    with_ensemble,
    with_probabilities,
)
from binfeat_dask.analysis.verdict import Verdict
from binfeat_dask.analysis.verdict_figures import Rival, defined, sign_of
from binfeat_dask.experiment.grids import CONTROLS
from binfeat_dask.methods.registry import NONE
from binfeat_dask.metrics.definitions import metric_names, score_of
from binfeat_dask.metrics.scores import OF_RANKS
from binfeat_dask.model.ensemble import ENSEMBLE
from binfeat_dask.store.manifest import MANIFEST, Manifest
from binfeat_dask.store.reader import Reader

_ALWAYS_COMPARED = ("balanced_accuracy", "roc_auc")
_PLAIN_ENSEMBLE = (NONE, NONE, "ensemble of plain pipelines")
_MOST_CAUSES = 3
CORRECTED = ("corrected", "corrected_low", "corrected_high")


def judge(
    reader: Reader, name: str, summary: pd.DataFrame, by: list[str], micro: bool, named: Labels | None = None
) -> Verdict:
    """`summary` is the dataset's ranking. The verdict is on its first pipeline, unless one is `named`."""
    is_complete, metric = summary["status"] == "complete", "+".join(by)
    counts, race = Counter(summary["status"]), reader.manifest.datasets[name].race
    verdict = Verdict(
        dataset=name,
        by=metric,
        n_pipelines=len(summary),
        n_ranked=summary["rank"].count(),
        n_incomplete=counts["incomplete"],
        n_stopped=counts["stopped"],
        raced_by=race.by if race else "",
        failures=_failures(reader, name) if counts["incomplete"] else [],
        named=pipeline_name(named) if named else None,
        telling_gaps=_telling_gaps(reader, name),
    )
    scored = summary[is_complete & summary[metric].notna()]
    rows = dict(zip(labels_of(scored), scored.to_dict("records"), strict=True))
    ranked = labels_of(summary[summary["rank"].notna()])
    plain = {labels: swapped(labels, 1, NONE) if row["unchanged"] else labels for labels, row in rows.items()}
    candidates = [labels for labels in rows if named in (labels, plain[labels])][:1] if named else ranked
    if not candidates:
        return verdict
    winner = candidates[0]
    verdict.winner, verdict.scored_as, verdict.score = plain[winner], winner, rows[winner][metric]
    verdict.roc_auc, verdict.has_probabilities = (
        defined(rows[winner]["roc_auc"]),
        pd.notna(rows[winner]["brier"]),
    )
    singles = [labels for labels in ranked if labels != ENSEMBLE]
    controls = [labels for labels in singles if plain[labels][:2] == (NONE, NONE)]
    baselines = [labels for labels in rows if is_baseline(reader.manifest, labels)]
    verdict.n_ranked_with_steps = len(singles) - len(controls)
    has_tuned = any(stored_family(reader.manifest, labels) for labels in controls)
    asks_of_steps = not named and len(controls) < len(singles) and has_tuned
    if race and not named and len(controls) == len(singles):
        verdict.are_all_steps_stopped = not verdict.n_incomplete
    tested, ensembles, lead = PredictedRows.read(reader, name), {}, 0.0
    if ENSEMBLE in rows:
        verdict.candidates = candidates_of(reader.manifest, summary)
        stack, pool = read_stack(reader, name, verdict.candidates), [*dict(verdict.candidates)]
        weights = zip(stack.blend.members, stack.blend.weights.tolist(), strict=True)
        verdict.members = [(pool[at], weight) for at, weight in weights]
        verdict.ensemble_score = rows[ENSEMBLE][metric]
        lead = head_start(rows[ENSEMBLE], by, np.bincount(tested.y))
        ensembles = {ENSEMBLE: stack} if ENSEMBLE in candidates else {}
        if asks_of_steps and len(controls) > 1:
            ensembles[_PLAIN_ENSEMBLE] = stack.among(np.array([labels in controls for labels in pool]))
    singly = (*(singles if ensembles else candidates), *controls, *baselines)
    compared = {labels: pd.notna(rows[labels]["brier"]) for labels in singly}
    draws = Draws.make(tested, compared, by, micro, _ALWAYS_COMPARED, ensembles, lead)
    chosen = verdict.chosen(reader)
    sample = chosen.out_of_fold
    verdict.interval = intervals.question(sample, intervals.rarest(sample))
    if chosen.stored.group_meaning == "copies":
        verdict.interval = intervals.of_copies(verdict.interval)
    elif sample.is_grouped:
        verdict.n_groups = int(sample.unit.max()) + 1

    def left_out(among: list[Labels]) -> dict[str, np.ndarray]:
        metrics = draws.of_best(among)
        shown = metrics[by[0]] if len(by) == 1 else score_of(metrics, by)
        return {metric: shown} | {other: metrics[other] for other in _ALWAYS_COMPARED}

    of_winner = left_out(candidates)
    verdict.corrected = estimate(of_winner[metric], sample, by)
    verdict.corrected_auc = estimate(of_winner["roc_auc"], sample, ["roc_auc"])
    verdict.auc_draws = list(map(defined, of_winner["roc_auc"]))

    def rival(among: list[Labels], judged_by: str = metric, may_be_same: bool = True) -> Rival | None:
        if not among:
            return None
        found = {
            key: estimate(of_winner[key] - values, sample, key.split("+"), is_difference=True)
            for key, values in left_out(among).items()
        }
        outcome = (
            "same" if may_be_same and among[0] == winner else _outcome(found[judged_by], judged_by.split("+"))
        )
        return Rival(
            pipeline=plain[among[0]],
            scored_as=among[0],
            by=judged_by,
            score=rows[among[0]][judged_by],
            differences=found,
            outcome=outcome,
        )

    verdict.control = rival(controls)
    # Its class weights distort its own calls and probabilities, but not the order of its scores.
    verdict.baseline = rival(baselines, metric if metric in OF_RANKS else "roc_auc")
    verdict.single = rival(singles) if winner == ENSEMBLE else None
    verdict.without_steps = rival([*controls, _PLAIN_ENSEMBLE], may_be_same=False) if asks_of_steps else None
    verdict.has_strong_controls = all((NONE, NONE, control) in rows for control in CONTROLS)
    return verdict.delivering(chosen)


def _telling_gaps(reader: Reader, name: str) -> list[str]:
    # Earlier stores name them only in a sub-store, whose scores understate the leak and so are not used.
    earlier = reader.folder / "without_gaps"
    manifests = [reader.manifest, *([Manifest.read(earlier)] if (earlier / MANIFEST).exists() else ())]
    return next(
        filter(None, (one.datasets[name].telling_gaps for one in manifests if name in one.datasets)), []
    )


def _failures(reader: Reader, name: str) -> list[str]:
    causes = reader.query(
        "SELECT note, count(*) AS n FROM cells WHERE dataset = ? AND status != 'ok' "
        f"GROUP BY note ORDER BY n DESC, note LIMIT {_MOST_CAUSES}",
        [name],
    )
    return [f"{row['n']:,} cells failed: {row['note'].rstrip('.')}." for row in causes.to_pylist()]


def _outcome(difference: Estimate | None, by: list[str]) -> str | None:
    return difference.outcome(sign_of(by)) if difference else None


def on_random_folds(verdict: Verdict, reader: Reader, micro: bool) -> Verdict:
    """With the winner's figures from the store of the random folds, if it is complete there."""
    if (row := _row_in(verdict, reader, micro)) is None:
        return verdict
    figures = {"random_folds_score": row[verdict.by], "random_folds_roc_auc": row["roc_auc"]}
    return verdict.model_copy(update={name: defined(value) for name, value in figures.items()})


def without_gaps(verdict: Verdict, reader: Reader, micro: bool) -> Verdict:
    """With the winner's score from the store of the run without those columns, if it is complete there."""
    if (row := _row_in(verdict, reader, micro)) is None:
        return verdict
    return verdict.model_copy(update={"score_without_gaps": defined(row[verdict.by])})


def _row_in(verdict: Verdict, reader: Reader, micro: bool) -> pd.Series | None:
    """The winner's row in a follow-up's ranking. An ensemble's members are weighted anew there."""
    if verdict.winner is None or verdict.dataset not in reader.manifest.datasets:
        return None
    name, by, is_ensemble = verdict.dataset, verdict.by.split("+"), verdict.winner == ENSEMBLE
    cells = read_cells(reader, name, by, micro)
    rows = rank_cells(reader.manifest, name, cells, by, micro).query("status == 'complete'")
    kinds = with_probabilities(rows)
    if not kinds.keys() >= set(members := verdict.fitted):
        return None
    if is_ensemble:
        candidates = tuple((labels, kinds[labels]) for labels in sorted(set(members)))
        cells = with_ensemble(reader, name, cells, by, micro, candidates)
        rows = rank_cells(reader.manifest, name, cells, by, micro)
    return rows.iloc[labels_of(rows).index(verdict.winner if is_ensemble else members[0])]


class SummaryWithVerdicts(NamedTuple):
    summary: pd.DataFrame
    verdicts: list[Verdict]


def judge_store(
    reader: Reader, by: str, average: str, dataset: str | None = None, pipeline: str | None = None
) -> SummaryWithVerdicts:
    """Of one dataset or of all. The verdicts are on the winners, or else on the named pipeline."""
    summary = summarize(reader, by, average)
    summary = summary[summary["dataset"] == dataset].reset_index(drop=True) if dataset else summary
    renamed = [swapped(labels, 1, NONE) for labels in labels_of(summary[summary["unchanged"]])]
    named = find_pipeline(pipeline, labels_of(summary) + renamed) if pipeline else None
    verdicts = [
        judge(reader, name, ranking, metric_names(by), is_micro(average), named)
        for name, ranking in summary.groupby("dataset", sort=False)
    ]
    figures = np.full((len(summary), len(CORRECTED)), np.nan)
    for verdict in verdicts:
        if verdict.corrected and not named:
            figures[np.flatnonzero(summary["dataset"] == verdict.dataset)[0]] = verdict.corrected
    for column, values in zip(CORRECTED, figures.T, strict=True):
        summary.insert(summary.columns.get_loc("gain"), column, values)
    return SummaryWithVerdicts(summary, verdicts)
