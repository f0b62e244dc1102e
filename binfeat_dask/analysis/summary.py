"""From cells to ranked pipelines."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from binfeat_dask.analysis.candidates import Candidates, builds_ensemble, read_stack
from binfeat_dask.analysis.names import swapped
from binfeat_dask.analysis.predictions import PredictedRows, cells_of, positive_code
from binfeat_dask.errors import InputError, suggest
from binfeat_dask.methods.registry import NONE
from binfeat_dask.metrics.definitions import METRICS, OF_CALLS, metric_names, score_of
from binfeat_dask.metrics.scores import OF_RANKS, STORED, TIE_DECIMALS, measure, of_counts, of_scores
from binfeat_dask.model.ensemble import ENSEMBLE
from binfeat_dask.steps.cutoff import OWN
from binfeat_dask.steps.pipeline import BASELINE
from binfeat_dask.store.manifest import Manifest
from binfeat_dask.store.reader import Reader
from binfeat_dask.store.schemas import PIPELINE

DEFAULT_METRIC = "roc_auc"
# Version 0.1.0 had no such settings. Its stores keep the winner and the calls that it gave them.
_BEFORE_SETTINGS = {"by": "balanced_accuracy", "cutoff": OWN}
RANKING_KEY = (
    "SD: over folds. Gain: over the same classifier with no extractor and no oversampler. Figures of calls "
    "are at each pipeline's own threshold, and the Brier score is of its own probabilities."
)
AVERAGES = ("macro", "micro")
_COUNTS_AT_ONCE = 200_000
_OF_STOPS = {"stopped_after": "after", "race_score": "score", "leader_score": "leader_score"}
_OF_CELLS = ("n_features", "n_synthetic", "n_novel", "seconds")


def remembered(manifest: Manifest, setting: str, dataset: str | None = None) -> Any:
    """From the latest job that gave the setting, of those that ran this dataset if one is named."""
    jobs = (run["job"] for run in reversed(manifest.runs) if dataset in (None, *run["job"]["datasets"]))
    return next(filter(None, (job.get(setting, _BEFORE_SETTINGS.get(setting)) for job in jobs)), None)


def ranking_metric(manifest: Manifest, asked: str | None) -> str:
    return "+".join(metric_names(asked or remembered(manifest, "by") or DEFAULT_METRIC))


def is_micro(average: str) -> bool:
    if average not in AVERAGES:
        raise InputError(f"there is no average {average!r}. {suggest(average, AVERAGES)}")
    return average == "micro"


def labels_of(summary: pd.DataFrame) -> list[tuple[str, ...]]:
    return list(summary[list(PIPELINE)].itertuples(index=False, name=None))


def is_baseline(manifest: Manifest, labels: tuple[str, ...]) -> bool:
    return labels != ENSEMBLE and any(step.method == BASELINE for step in manifest.chains[labels[0]])


class Cells(NamedTuple):
    """A dataset's finished cells, by repeat and fold."""

    # Their metrics, and the `score` that the ranking makes of those.
    table: pd.DataFrame
    confusion: np.ndarray
    # The position of each one's pipeline among these.
    owner: np.ndarray
    pipelines: list[tuple[str, ...]]
    has_sites: bool


def read_cells(reader: Reader, name: str, by: list[str], micro: bool) -> Cells:
    stored = reader.manifest.datasets[name]
    # Only those in the manifest, since a run that began after it was read may have added pipelines.
    source, values = cells_of(name, stored.pipelines)
    of_ranks = ", ".join(f"{metric}{'_micro' * micro} AS {metric}" for metric in OF_RANKS)
    table = reader.query(
        f"SELECT pipeline, repeat, fold, {', '.join(_OF_CELLS)}, {of_ranks}, brier, confusion, "
        "cell_id IN (SELECT cell_id FROM adjustments) AS adjusted, "
        "cell_id IN (SELECT cell_id FROM adjustments WHERE kind = 'rows_unchanged') AS unchanged "
        f"FROM {source}",
        values,
    )
    # In a fixed order, so that sums do not depend on the order in which cells finished.
    table = table.sort_by([("repeat", "ascending"), ("fold", "ascending")])
    n_classes = len(stored.classes)
    confusion = table["confusion"].combine_chunks().flatten().to_numpy().reshape(-1, n_classes, n_classes)
    cells = table.drop_columns("confusion").to_pandas()
    blocks = np.array_split(confusion, 1 + confusion.size // _COUNTS_AT_ONCE)
    counted = [of_counts(block, positive_code(stored), micro) for block in blocks]
    for metric in OF_CALLS:
        cells[metric] = np.concatenate([block.pop(metric) for block in counted])
    if len(cells) and (anew := _not_as_stored(reader, name, by)):
        cells[anew] = _from_predictions(reader, name, cells, anew, micro)
    cells = cells.reindex(columns=[*dict.fromkeys([*cells, *by])])
    cells["score"] = score_of(cells, by)
    has_sites = (
        bool(len(cells)) and stored.group_meaning == "groups" and PredictedRows.read(reader, name).has_sites
    )
    return Cells(cells, confusion, cells["pipeline"].to_numpy(), stored.pipelines, has_sites)


def candidates_of(manifest: Manifest, summary: pd.DataFrame) -> Candidates:
    """The pipelines of one dataset's ranking that an ensemble may use, whatever the metric."""
    usable = summary[_may_win(manifest, summary)]
    pairs = zip(labels_of(usable), usable["brier"].notna().tolist(), strict=True)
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
    judged = np.arange(n_classes) if stack.positive is None else [stack.positive]
    anew = _not_as_stored(reader, name, by)
    for own in (scored.take(scored.split == split) for split in np.unique(scored.split)):
        found: dict[str, Any] = measure(own.y_true, own.y_pred, own.scores, True, stack.positive)
        found |= {metric: found[f"{metric}_micro"] for metric in OF_RANKS if micro}
        for metric in anew:
            truth, once = own.y_true[:, None] == judged, np.ones((len(own.row), 1), "u1")
            found[metric] = of_scores(
                metric, truth, own.scores[None, :, judged], once, micro, own.site
            ).item()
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


def _not_as_stored(reader: Reader, name: str, by: list[str]) -> list[str]:
    """Metrics that the table of cells has no column for, or took across the sites that share a fold."""
    has_groups = reader.manifest.datasets[name].group_meaning == "groups"
    across_sites = OF_RANKS * bool(has_groups and PredictedRows.read(reader, name).sites_share_folds)
    return [*across_sites, *(metric for metric in by if metric not in (*STORED, *OF_CALLS))]


def _from_predictions(
    reader: Reader, name: str, cells: pd.DataFrame, metrics: list[str], micro: bool
) -> pd.DataFrame:
    listed, tested = reader.manifest.datasets[name].pipelines, PredictedRows.read(reader, name)
    values = pd.DataFrame(np.nan, cells.index, metrics)
    for (repeat, fold), own in cells.groupby(["repeat", "fold"]):
        rows, pipelines = tested.folds[repeat] == fold, [listed[at] for at in own["pipeline"]]
        values.loc[own.index] = np.vstack(
            [
                np.hstack([tested.of_fold(metric, rows, scores, None, micro) for metric in metrics])
                for scores in tested.scores_in(pipelines, int(repeat), int(fold))
            ]
        )
    values.loc[cells["brier"].isna(), [one for one in metrics if METRICS[one].reads != "scores"]] = np.nan
    return values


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
    by_pipeline = cells[[*metrics, *_OF_CELLS, "score"]].groupby(owner)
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
    summary[list(_OF_CELLS)] = means[list(_OF_CELLS)]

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


def best(summary: pd.DataFrame, top: int) -> pd.DataFrame:
    """Each dataset's first `top` ranked pipelines, and as many others, leaving out those that repeat one."""
    summary = summary[summary["rank"].notna() | ~summary["unchanged"]]
    return summary.groupby([summary["dataset"], summary["rank"].isna()], sort=False).head(top)


def remarks(summary: pd.DataFrame, by: str) -> pd.Series:
    """For each pipeline, what a reader of its figures must know."""
    notes = summary["adjusted"].map(lambda n: f"adjusted in {n:,} fold{'s' * (n > 1)}" if n else "")
    for row in summary[summary["status"] == "stopped"].itertuples():
        own = "no score" if pd.isna(row.race_score) else f"{row.race_score:.3f}"
        notes[row.Index] = f"after {row.stopped_after}: {own} against {row.leader_score:.3f}"
    ranked = summary[summary["rank"].notna()]
    score = score_of(ranked, metric_names(by)).round(TIE_DECIMALS)
    is_outscored = score < score.groupby(ranked["dataset"]).shift(-1)
    notes[ranked.index[is_outscored]] = "ranked with a head start of one standard error"
    return notes.mask(summary["unchanged"], "the oversampler changed nothing")


def by_size(summary: pd.DataFrame, manifest: Manifest, by: str) -> pd.DataFrame:
    """One metric, with a row for each classifier, oversampler and selector and a column for each `k`."""
    sized = {}
    for extractor in summary["extractor"].unique():
        steps = manifest.chains.get(extractor, [])
        if first := next((step for step in steps if step.k), None):
            label = ">".join(str(step.selector) if step is first else step.label for step in steps)
            sized[extractor] = (label, first.k)
    if not sized:
        raise InputError("the layout 'sizes' is for selectors, and this grid has none. Leave --layout out.")
    summary = summary[summary["extractor"].isin(sized)]
    selector, k = zip(*summary["extractor"].map(sized), strict=True)
    value = summary["+".join(metric_names(by))].where(summary["status"] == "complete")
    rows = ["dataset", "classifier", "oversampler", "selector"]
    # A selector's default k may also have been spelled out.
    points = summary.assign(selector=selector, k=k, value=value).drop_duplicates([*rows, "k"])
    table = points.pivot(index=rows, columns="k", values="value")
    return table.rename(columns="k={}".format).rename_axis(columns=None).reset_index()
