"""The whole grid: a heat map for each classifier, and the ranked table."""

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from binfeat_dask.analysis.summary import is_baseline, labels_of
from binfeat_dask.analysis.summary_layouts import RANKING_KEY, remarks
from binfeat_dask.analysis.verdict_figures import sign_of
from binfeat_dask.methods.registry import NONE
from binfeat_dask.metrics.definitions import in_words
from binfeat_dask.report import canvas
from binfeat_dask.report.blocks import Block, Gallery, PageTable, Part, Text, capital, shown
from binfeat_dask.report.dataset_results import DatasetResults
from binfeat_dask.store.schemas import PIPELINE

_MOST_MAPS, _MOST_EXTRACTORS, _MOST_OVERSAMPLERS, _MOST_RANKED = 12, 60, 20, 2000
_CELL_WIDTH, _CELL_HEIGHT = 0.5, 0.22
_BESIDE = ("balanced_accuracy", "sensitivity", "specificity", "precision", "f1", "roc_auc", "brier")
_Labels = tuple[str, ...]


def ranking_part(dataset: DatasetResults) -> Part:
    by, summary = dataset.verdict.by, dataset.summary
    columns = ["rank", *PIPELINE, by, f"{by}_sd", "gain", *(name for name in _BESIDE if name != by)]
    if (summary[list(PIPELINE[:2])] == NONE).all(axis=None):
        columns = [name for name in columns if name not in (*PIPELINE[:2], "gain")]
    columns += ["status", "folds"] * bool((summary["status"] != "complete").any())
    caption = (
        f"All pipelines, ranked by {dataset.metric}. The top scores are optimistic, since some of their lead "
        f"is luck. {RANKING_KEY} So they may differ from those under Validation. A blank "
        "means that a figure is undefined."
    )
    if dataset.verdict.n_incomplete:
        caption += (
            " An incomplete pipeline has no rank, and its figures come from the folds that it finished."
        )
    if dataset.verdict.n_stopped:
        caption += (
            " A pipeline that the race stopped early has no rank. Its figures come from the folds that it "
            f"finished, and its note compares its {in_words(dataset.verdict.raced_by)} with the leader's on "
            "the same rows."
        )
    if len(summary) > _MOST_RANKED:
        caption += f" These are the first {_MOST_RANKED:,}; binfeat summary --top 0 lists all."
    first = summary[columns].head(_MOST_RANKED)
    if (notes := remarks(summary, by)).any():
        first = first.assign(note=notes)
    return Part("Ranking", [PageTable.of("ranking", caption, first, {f"{by}_sd": "SD"}, signed=["gain"])])


def heat_maps_part(dataset: DatasetResults) -> Part:
    by, summary = dataset.verdict.by, dataset.summary
    values = dict(zip(labels_of(summary), summary[by].where(summary["status"] == "complete"), strict=True))
    crossed = [labels for labels in values if not is_baseline(dataset.reader.manifest, labels)]
    sizes = pd.Series([labels[2] for labels in crossed]).value_counts()
    # A plain model runs in one setting, which makes no map.
    crossed = [labels for labels in crossed if sizes[labels[2]] > 1]
    apart = sorted(values.keys() - set(crossed), key=list(values).index)
    blocks: list[Block] = []
    if known := [values[labels] for labels in crossed if pd.notna(values[labels])]:
        limits = (_MOST_EXTRACTORS, _MOST_OVERSAMPLERS, _MOST_MAPS)
        rows, columns, classifiers = (_levels(dataset, crossed, *axis) for axis in enumerate(limits))
        said = [f"Darker is better, on one scale from {shown(min(known))} to {shown(max(known))}."]
        said += ["The winner is framed."] * (dataset.verdict.scored_as in crossed)
        why = ", or was stopped in the race" * bool(dataset.verdict.n_stopped)
        said += [f"A pipeline with a dash has no score{why}."] * (len(known) < len(crossed))
        if len(crossed) < len(rows) * len(columns) * len(classifiers):
            said.append("An empty square is a pipeline that was not run.")
        if any(e not in rows or o not in columns or c not in classifiers for e, o, c in crossed):
            said.append("The grid is too large to draw, so only the methods of its best pipelines are shown.")
        scale = Normalize(min(known), max(known))
        pictures = [
            dataset.figures.add(
                f"heat-map-{classifier}",
                _heat_map(dataset, values, rows, columns, classifier, scale),
                f"Heat map for {classifier}",
            )
            for classifier in classifiers
        ]
        blocks += [Text(said), Gallery(pictures)]
    if blocks and apart:
        table = summary.set_index(list(PIPELINE)).loc[apart, ["rank"]].reset_index()
        table[by] = [values[labels] for labels in apart]
        blocks.append(
            PageTable.of("apart", "Plain models and other pipelines that are not in the maps.", table)
        )
    return Part("Heat maps", blocks)


def _levels(dataset: DatasetResults, best_first: list[_Labels], axis: int, most: int) -> list[str]:
    """The best few, in the job's order."""
    best = list(dict.fromkeys(labels[axis] for labels in best_first))[:most]
    in_order = dict.fromkeys(labels[axis] for labels in dataset.stored.pipelines)
    return [level for level in in_order if level in best]


def _heat_map(
    dataset: DatasetResults,
    values: dict[_Labels, float],
    extractors: list[str],
    oversamplers: list[str],
    classifier: str,
    scale: Normalize,
) -> Figure:
    rows, columns = ([canvas.label(name) for name in names] for names in (extractors, oversamplers))
    title = canvas.label(f"{classifier}: {dataset.metric}", 80)
    width, longest = _CELL_WIDTH * len(columns), canvas.width_of(columns)
    # Long names stand steeply, or they would reach far beyond the last column.
    angle = 35 if longest < 1 else 70
    rise, run = np.sin(np.radians(angle)) * longest, np.cos(np.radians(angle)) * longest
    figure, axes = canvas.framed(
        width,
        _CELL_HEIGHT * len(rows),
        left=canvas.width_of(rows) + 0.4,
        bottom=0.1 if len(rows) > 1 else 0.3,
        top=rise + 0.75,
        right=max(0, canvas.width_of([title], 10) - width, run - _CELL_WIDTH / 2) + 0.1,
    )
    table = np.array([[values.get((e, o, classifier), np.nan) for o in oversamplers] for e in extractors])
    shades = np.ma.filled(scale(table), np.nan)
    shades = 1 - shades if sign_of(dataset.verdict.by.split("+")) < 0 else shades
    edges = (np.arange(len(names) + 1) - 0.5 for names in (columns, rows))
    axes.pcolormesh(*edges, shades, cmap=colormaps["Blues"], vmin=-0.05, vmax=1.05, edgecolor="white")
    for (down, across), value in np.ndenumerate(table):
        labels = (extractors[down], oversamplers[across], classifier)
        if labels in values:
            colour = "white" if shades[down, across] > 0.62 else "black"
            axes.text(across, down, shown(value) or "–", ha="center", va="center", color=colour, size=8.5)
        if labels == dataset.verdict.scored_as:
            corner = (across - 0.5, down - 0.5)
            axes.add_patch(
                Rectangle(corner, 1, 1, fill=False, ec=canvas.series(4)["color"], lw=2.5, clip_on=False)
            )
    axes.xaxis.tick_top()
    axes.xaxis.set_label_position("top")
    axes.set_xticks(range(len(columns)), columns, rotation=angle, ha="left", rotation_mode="anchor")
    axes.set_yticks(range(len(rows)), rows)
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    axes.invert_yaxis()
    axes.set_title(title, loc="left", pad=72 * (rise + 0.5))
    axes.set_xlabel(capital(PIPELINE[1]), color=canvas.GREY)
    axes.set_ylabel(capital(PIPELINE[0]), color=canvas.GREY)
    return figure
