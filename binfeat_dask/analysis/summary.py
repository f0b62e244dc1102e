"""From cells to ranked pipelines."""

from typing import Any

import numpy as np
import pandas as pd

from binfeat_dask.analysis.candidates import Candidates, read_stack
from binfeat_dask.analysis.cell_scores import OF_CELLS, Cells, not_as_stored, read_cells
from binfeat_dask.analysis.names import swapped
from binfeat_dask.analysis.predictions import positive_code
from binfeat_dask.errors import InputError, suggest
from binfeat_dask.methods.registry import NONE
from binfeat_dask.metrics.definitions import METRICS, OF_CALLS, metric_names, score_of
from binfeat_dask.metrics.scores import OF_RANKS, STORED, TIE_DECIMALS, measure, of_counts, of_one_pipeline
from binfeat_dask.model.ensemble import ENSEMBLE
from binfeat_dask.steps.pipeline import BASELINE
from binfeat_dask.store.jobs import builds_ensemble
from binfeat_dask.store.manifest import Manifest
from binfeat_dask.store.reader import Reader
from binfeat_dask.store.schemas import PIPELINE

AVERAGES = ("macro", "micro")
_OF_STOPS = {"stopped_after": "after", "race_score": "score", "leader_score": "leader_score"}


def is_micro(average: str) -> bool:
    if average not in AVERAGES:
        raise InputError(f"there is no average {average!r}. {suggest(average, AVERAGES)}")
    return average == "micro"


def labels_of(summary: pd.DataFrame) -> list[tuple[str, ...]]:
    return list(summary[list(PIPELINE)].itertuples(index=False, name=None))


def with_probabilities(summary: pd.DataFrame) -> dict[tuple[str, ...], bool]:
    """For each pipeline, whether its scores are probabilities."""
    return dict(zip(labels_of(summary), summary["brier"].notna().tolist(), strict=True))


def is_baseline(manifest: Manifest, labels: tuple[str, ...]) -> bool:
    return labels != ENSEMBLE and any(step.method == BASELINE for step in manifest.chains[labels[0]])


def candidates_of(manifest: Manifest, summary: pd.DataFrame) -> Candidates:
    """The pipelines of one dataset's ranking that an ensemble may use, whatever the metric."""
    pairs = with_probabilities(summary[_may_win(manifest, summary)]).items()
    return tuple(sorted(pair for pair in pairs if pair[0] != ENSEMBLE))


def with_ensemble(
    reader: Reader, name: str, cells: Cells, by: list[str], micro: bool, candidates: Candidates | None = None
) -> Cells:
    """With the ensemble's folds as if they were cells, if the store has one or `candidates` are given."""
    manifest = reader.manifest
    if candidates is None:
        if not builds_ensemble(manifest, name):
            return cells
        candidates = candidates_of(manifest, rank_cells(manifest, name, cells, by, micro))
        if len(candidates) < 2:
            return cells
    stack = read_stack(reader, name, candidates)
    scored, records, n_classes = stack.out_of_fold, [], len(manifest.datasets[name].classes)
    anew = not_as_stored(reader, name, by)
    for own in (scored.take(scored.split == split) for split in np.unique(scored.split)):
        found: dict[str, Any] = measure(own.y_true, own.y_pred, own.scores, True, stack.positive)
        found |= {metric: found[f"{metric}_micro"] for metric in OF_RANKS if micro}
        for metric in anew:
            found[metric] = of_one_pipeline(metric, own.y_true, own.scores, stack.positive, micro, own.site)
        records.append(found | {"repeat": own.repeat[0], "fold": own.fold[0]})
    table = pd.DataFrame(records).assign(pipeline=len(cells.pipelines), adjusted=False, unchanged=False)
    confusion = np.array(table["confusion"].tolist()).reshape(-1, n_classes, n_classes)
    table = table.assign(**of_counts(confusion, stack.positive, micro))
    table = table.assign(score=score_of(table, by)).reindex(columns=cells.table.columns)
    table, confusion = (
        pd.concat([cells.table, table], ignore_index=True),
        np.vstack([cells.confusion, confusion]),
    )
    return Cells(
        table, confusion, table["pipeline"].to_numpy(), [*cells.pipelines, ENSEMBLE], cells.has_sites
    )


def head_start(figures: Any, by: list[str], class_sizes: np.ndarray) -> float:
    """The ensemble's, since the best of many pipelines is partly lucky: a standard error of its `figures`.

    It is that of a share of the cases, or of all rows. One from the spread of a few folds is mostly noise.
    """
    total = 0.0
    for name in by:
        (low, high), value = METRICS[name].bounds, figures[name]
        n_rows = class_sizes.sum() if METRICS[name].rests_on_all_rows else class_sizes.min()
        total += np.sqrt(max((value - low) * (high - value), 0) / max(n_rows, 1))
    return float(np.nan_to_num(total))


def summarize(reader: Reader, by: str, average: str) -> pd.DataFrame:
    """The ranking alone, which needs predictions only for an ensemble."""
    names, micro, tables = metric_names(by), is_micro(average), []
    for name in reader.manifest.datasets:
        cells = with_ensemble(reader, name, read_cells(reader, name, names, micro), names, micro)
        tables.append(rank_cells(reader.manifest, name, cells, names, micro))
    return pd.concat(tables, ignore_index=True)


def rank_cells(manifest: Manifest, name: str, finished: Cells, by: list[str], micro: bool) -> pd.DataFrame:
    stored, (cells, confusion, owner, listed, has_sites) = manifest.datasets[name], finished
    pipelines = pd.MultiIndex.from_tuples(listed, names=PIPELINE)
    n_classes = len(stored.classes)
    metrics = dict.fromkeys([*STORED, *OF_CALLS, *by])
    by_pipeline = cells[[*metrics, *OF_CELLS, "score"]].groupby(owner)
    everyone = pd.RangeIndex(len(pipelines))
    means, spreads = by_pipeline.mean().reindex(everyone), by_pipeline.std().reindex(everyone)
    if has_sites:
        # Or a site with three cases would count as much as one with three hundred.
        sizes, positive = confusion.sum(axis=2), positive_code(stored)
        n_cases, ranks = sizes.sum(axis=1) if positive is None else sizes[:, positive], cells[list(OF_RANKS)]
        total, worth = (part.mul(n_cases, axis=0).groupby(owner).sum() for part in (ranks, ranks.notna()))
        means[list(OF_RANKS)] = total / worth
    pooled = np.zeros((len(pipelines), stored.repeats, n_classes, n_classes))
    np.add.at(pooled, (owner, cells["repeat"]), confusion)
    by_repeat = of_counts(pooled, positive_code(stored), micro)
    for metric in OF_CALLS:
        means[metric] = pd.DataFrame(by_repeat[metric]).mean(axis=1)

    n_ok = np.bincount(owner, minlength=len(pipelines))
    complete = n_ok == stored.folds * stored.repeats
    score = score_of(means, by).where(complete)
    plain = pipelines.get_indexer([(NONE, NONE, classifier) for *_, classifier in listed])
    is_ensemble = np.array([labels == ENSEMBLE for labels in listed])
    stopped = stored.stopped
    stops = [None if done else stopped.get(labels) for labels, done in zip(listed, complete, strict=True)]
    summary = pipelines.to_frame(index=False).assign(
        status=np.select([complete, [*map(bool, stops)]], ["complete", "stopped"], "incomplete"),
        folds=n_ok,
        positive=pd.array([stored.positive] * len(pipelines), "str"),
        gain=score.mask(is_ensemble).to_numpy() - score.reindex(plain).to_numpy(),
    )
    if len(by) > 1:
        summary["+".join(by)], summary[f"{'+'.join(by)}_sd"] = score, spreads["score"]
    for metric in metrics:
        summary[metric], summary[f"{metric}_sd"] = means[metric], spreads[metric]
    summary[list(OF_CELLS)] = means[list(OF_CELLS)]

    summary["adjusted"], n_unchanged = (
        np.bincount(owner, cells[column], len(pipelines)).astype(int) for column in ("adjusted", "unchanged")
    )
    summary["unchanged"] = complete & (n_unchanged == n_ok)

    if any(stops):
        for column, field in _OF_STOPS.items():
            summary[column] = [getattr(stop, field, None) for stop in stops]

    can_win = score.notna() & _may_win(manifest, summary)
    lead = is_ensemble * head_start(means.iloc[-1], by, pooled[-1, 0].sum(axis=1))
    keys = summary.assign(is_out=~can_win, worse=-score - lead).round(TIE_DECIMALS)
    # Of the stopped, those that came nearest to lasting are first.
    keys["lasted"] = [(-stop.round, stop.behind) if stop else (0, 0) for stop in stops]
    keys = keys.sort_values(["is_out", "worse", "status", "lasted", "brier", *PIPELINE])
    summary = summary.loc[keys.index]
    summary.insert(0, "rank", pd.Series(np.arange(len(keys)) + 1, keys.index, "Int64").where(can_win))
    summary.insert(0, "dataset", name)
    return summary


def _may_win(manifest: Manifest, summary: pd.DataFrame) -> np.ndarray:
    """A baseline is only compared with, and an oversampler that did nothing only repeats a plain pipeline."""
    complete = set(labels_of(summary[summary["status"] == "complete"]))
    return np.array(
        [
            labels in complete
            and not is_baseline(manifest, labels)
            and not (unchanged and swapped(labels, 1, NONE) in complete)
            for labels, unchanged in zip(labels_of(summary), summary["unchanged"], strict=True)
        ]
    )
