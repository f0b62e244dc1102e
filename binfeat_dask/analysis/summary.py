"""From cells to ranked pipelines."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from binfeat_dask.errors import InputError, suggest
from binfeat_dask.methods.registry import NONE
from binfeat_dask.metrics.scores import METRICS, OF_COUNTS, OF_RANKS, of_counts
from binfeat_dask.steps.pipeline import BASELINE
from binfeat_dask.store.manifest import Manifest, StoredDataset
from binfeat_dask.store.reader import Reader
from binfeat_dask.store.schemas import PIPELINE

DEFAULT_METRIC = "balanced_accuracy"
# Scores are rounded to these, so that the last bits of a sum cannot settle a tie.
TIE_DECIMALS = 12
AVERAGES = ("macro", "micro")
_COUNTS_AT_ONCE = 200_000
_OF_CELLS = ("n_features", "n_synthetic", "n_novel", "seconds")


def metric_names(by: str) -> list[str]:
    """The metrics that a ranking adds up, as in `accuracy+f1`."""
    names = [name.strip() for name in by.split("+")]
    for name in names:
        if name not in METRICS:
            raise InputError(f"there is no metric {name!r}. {suggest(name, METRICS)}")
    return names


def is_micro(average: str) -> bool:
    if average not in AVERAGES:
        raise InputError(f"there is no average {average!r}. {suggest(average, AVERAGES)}")
    return average == "micro"


def labels_of(summary: pd.DataFrame) -> list[tuple[str, ...]]:
    return list(summary[list(PIPELINE)].itertuples(index=False, name=None))


def is_baseline(manifest: Manifest, labels: tuple[str, ...]) -> bool:
    return any(step.method == BASELINE for step in manifest.chains[labels[0]])


class Cells(NamedTuple):
    """A dataset's finished cells, by repeat and fold."""

    # Their metrics, and the `score` that the ranking makes of those.
    table: pd.DataFrame
    confusion: np.ndarray
    # The position of each one's pipeline in the manifest.
    owner: np.ndarray


def cells_of(name: str, pipelines: Sequence[tuple[str, ...]]) -> tuple[str, dict[str, Any]]:
    """SQL, and its values, for these pipelines' finished cells. `pipeline` is a position in the list."""
    labels = ", ".join(f"unnest(${axis}) AS {axis}" for axis in PIPELINE)
    sql = (
        f"(SELECT * FROM cells JOIN (SELECT {labels}, unnest(range(len($classifier)))::INTEGER AS pipeline) "
        f"USING ({', '.join(PIPELINE)}) WHERE status = 'ok' AND dataset = $dataset)"
    )
    return sql, dict(zip(PIPELINE, map(list, zip(*pipelines, strict=True)), strict=True), dataset=name)


def read_cells(reader: Reader, name: str, by: list[str], micro: bool) -> Cells:
    stored = reader.manifest.datasets[name]
    # Only those in the manifest, since a run that began after it was read may have added pipelines.
    source, values = cells_of(name, stored.pipelines)
    of_ranks = ", ".join(f"{metric}{'_micro' * micro} AS {metric}" for metric in OF_RANKS)
    table = reader.query(
        f"SELECT pipeline, repeat, fold, {', '.join(_OF_CELLS)}, {of_ranks}, brier, confusion FROM {source}",
        values,
    )
    # In a fixed order, so that sums do not depend on the order in which cells finished.
    table = table.sort_by([("repeat", "ascending"), ("fold", "ascending")])
    n_classes = len(stored.classes)
    confusion = table["confusion"].combine_chunks().flatten().to_numpy().reshape(-1, n_classes, n_classes)
    cells = table.drop_columns("confusion").to_pandas()
    blocks = np.array_split(confusion, 1 + confusion.size // _COUNTS_AT_ONCE)
    counted = [of_counts(block, positive_code(stored), micro) for block in blocks]
    for metric in OF_COUNTS:
        cells[metric] = np.concatenate([block.pop(metric) for block in counted])
    return Cells(cells.assign(score=score_of(cells, by)), confusion, cells["pipeline"].to_numpy())


def positive_code(stored: StoredDataset) -> int | None:
    return None if stored.positive is None else stored.classes.index(stored.positive)


def summarize(reader: Reader, by: str, average: str) -> pd.DataFrame:
    """The ranking alone, which needs no predictions."""
    names, micro = metric_names(by), is_micro(average)
    tables = [
        rank_cells(reader.manifest, name, read_cells(reader, name, names, micro), names, micro)
        for name in reader.manifest.datasets
    ]
    return pd.concat(tables, ignore_index=True)


def rank_cells(manifest: Manifest, name: str, finished: Cells, by: list[str], micro: bool) -> pd.DataFrame:
    stored, (cells, confusion, owner) = manifest.datasets[name], finished
    pipelines = pd.MultiIndex.from_tuples(stored.pipelines, names=PIPELINE)
    n_classes = len(stored.classes)
    by_pipeline = cells[[*METRICS, *_OF_CELLS, "score"]].groupby(owner)
    everyone = pd.RangeIndex(len(pipelines))
    means, spreads = by_pipeline.mean().reindex(everyone), by_pipeline.std().reindex(everyone)
    pooled = np.zeros((len(pipelines), stored.repeats, n_classes, n_classes))
    np.add.at(pooled, (owner, cells["repeat"]), confusion)
    by_repeat = of_counts(pooled, positive_code(stored), micro)
    for metric in OF_COUNTS:
        means[metric] = pd.DataFrame(by_repeat[metric]).mean(axis=1)

    n_ok = np.bincount(owner, minlength=len(pipelines))
    complete = n_ok == stored.folds * stored.repeats
    score = score_of(means, by).where(complete)
    plain = pipelines.get_indexer([(NONE, NONE, classifier) for *_, classifier in stored.pipelines])
    summary = pipelines.to_frame(index=False).assign(
        status=np.where(complete, "complete", "incomplete"),
        folds=n_ok,
        positive=pd.array([stored.positive] * len(pipelines), "str"),
        gain=score.to_numpy() - score.reindex(plain).to_numpy(),
    )
    if len(by) > 1:
        summary["+".join(by)], summary[f"{'+'.join(by)}_sd"] = score, spreads["score"]
    for metric in METRICS:
        summary[metric], summary[f"{metric}_sd"] = means[metric], spreads[metric]
    summary[list(_OF_CELLS)] = means[list(_OF_CELLS)]

    keys = summary.assign(worse=-score).round(TIE_DECIMALS)
    keys = keys.sort_values(["worse", "status", "brier", *PIPELINE])
    summary = summary.loc[keys.index]
    summary.insert(0, "rank", pd.Series(np.arange(len(keys)) + 1, keys.index, "Int64").where(score.notna()))
    summary.insert(0, "dataset", name)
    return summary


def score_of(metrics: Any, by: list[str]) -> Any:
    """Higher is better. `metrics` gives a column or an array for each name."""
    return sum(-metrics[name] if name == "brier" else metrics[name] for name in by)


def best(summary: pd.DataFrame, top: int) -> pd.DataFrame:
    """Each dataset's first `top` ranked pipelines, and as many of those that have no rank."""
    return summary.groupby([summary["dataset"], summary["rank"].isna()], sort=False).head(top)


def by_size(summary: pd.DataFrame, manifest: Manifest, by: str) -> pd.DataFrame:
    """One metric, with a row for each classifier, oversampler and selector and a column for each `k`."""
    sized = {}
    for extractor in summary["extractor"].unique():
        steps = manifest.chains[extractor]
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
