"""What each step adds, and whether extraction and oversampling interact."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from binfeat_dask.analysis.comparison import Comparison
from binfeat_dask.analysis.contrasts import ALL
from binfeat_dask.analysis.findings import CLAIMS
from binfeat_dask.report import canvas
from binfeat_dask.report.blocks import Block, Gallery, PageTable, Part, Text, capital, first_of
from binfeat_dask.report.dataset_results import DatasetResults

_MOST_LINES, _MOST_ROWS = 70, 300
_CAPTIONS = {
    "effects": "The effects as a table",
    "interaction": "The interaction for each extractor and oversampler",
    "best_extractor": "What the best extractor adds, before and after correcting for its being chosen",
    "wilcoxon": "Wilcoxon's signed-rank test",
    "friedman": "Friedman's test (rank 1 is best)",
}
_TITLES = {"p": "p", "p_holm": "Adjusted p"}
_SIGNED = (
    *("difference", "low", "high", "extractor_alone", "oversampler_alone", "together"),
    *("gain", "corrected", "corrected_low", "corrected_high"),
)
_DETAILS = ["t", "folds", "p_better", "p_equivalent", "p_worse"]
_NO_INTERACTION = (
    "Whether extraction and oversampling interact was not tested. That needs complete pipelines with an "
    "extractor only, with an oversampler only, with both and with neither."
)
_KEY = (
    "Lines are 95% intervals. A filled diamond is a difference that is significant after Holm's adjustment "
    "for multiple tests."
)


def effects_part(dataset: DatasetResults, comparison: Comparison) -> Part:
    # Of classifiers alone, the ranking says all.
    if len({labels[:2] for labels in dataset.stored.pipelines}) == 1:
        return Part("Effects and interaction")
    tables, pictures = comparison.of(dataset.name), []
    effects = tables["effects"].dropna(subset="difference")
    if not effects.empty:
        headings = [f"{capital(row.axis)}s against {row.over}" for row in effects.itertuples()]
        figure = _forest(effects.assign(heading=headings), "What each step adds", dataset.metric)
        caption = (
            "Each step is compared between pipelines that differ in that step only. "
            f"{_KEY}{_cut_short(effects)}"
        )
        pictures.append(dataset.figures.add("effects", figure, "Effects", caption))
    pairs = tables["interaction"].dropna(subset="difference")
    if not (overall := pairs[pairs["oversampler"] == ALL]).empty:
        lines = overall.assign(heading="With oversampling", level=overall["extractor"])
        figure = _forest(lines.replace({"level": {ALL: "all extractors"}}), "Interaction", dataset.metric)
        caption = (
            "The gain from an extractor and an oversampler together, minus the sum of their separate gains. "
            f"{_KEY}{_cut_short(overall)}"
        )
        pictures.append(dataset.figures.add("interaction", figure, "Interaction", caption))
    sentences = Text(comparison.sentences[dataset.name] + [_NO_INTERACTION] * pairs.empty, "list")
    return Part("Effects and interaction", [sentences, Gallery(pictures), *_folded(tables)])


def across_datasets(comparison: Comparison) -> list[Block]:
    return [Text(comparison.sentences[None], "list"), *_folded(comparison.of(None))]


def _folded(tables: dict[str, pd.DataFrame]) -> list[Block]:
    blocks: list[Block] = []
    for name, table in tables.items():
        if name in _CAPTIONS and not table.empty:
            first = table.drop(columns=_DETAILS, errors="ignore").head(_MOST_ROWS)
            for column in _TITLES.keys() & set(first):
                first[column] = [f"{p:.2g}" if pd.notna(p) else "" for p in first[column]]
            caption = _CAPTIONS[name] + first_of(table, _MOST_ROWS)
            blocks.append(PageTable.of(name, caption, first, _TITLES, _SIGNED, is_folded=True))
    return blocks


def _cut_short(lines: pd.DataFrame) -> str:
    return f" Only the {_MOST_LINES} with the smallest p-values are drawn." * (len(lines) > _MOST_LINES)


def _forest(lines: pd.DataFrame, title: str, metric: str) -> Figure:
    lines = lines.loc[lines["p"].sort_values(kind="stable").index[:_MOST_LINES]].sort_index()
    opens = (lines["heading"] != lines["heading"].shift()).to_numpy()
    places = np.arange(len(lines)) + 1.3 * opens.cumsum()
    names, headings = ([canvas.label(text) for text in lines[column]] for column in ("level", "heading"))
    # Headings are bold, and so wider.
    left = max(canvas.width_of(names), 1.15 * canvas.width_of(set(headings))) + 0.25
    figure, axes = canvas.framed(3.1, canvas.LINE * (places[-1] + 1), left=left)
    axes.axvline(0, **canvas.GUIDE)
    axes.hlines(places, lines["low"], lines["high"], color=canvas.BLUE)
    claimed, values = lines["finding"].isin(CLAIMS).to_numpy(), lines["difference"].to_numpy()
    axes.plot(values[claimed], places[claimed], "D", color=canvas.RED, markersize=5.5)
    axes.plot(values[~claimed], places[~claimed], "o", color=canvas.BLUE, markerfacecolor="white")
    margin: dict[str, Any] = {"transform": axes.get_yaxis_transform(), "ha": "right", "va": "center"}
    for place, name, heading, is_first in zip(places, names, headings, opens, strict=True):
        axes.text(-0.03, place, name, **margin)
        if is_first:
            axes.text(-0.03, place - 1, heading, weight="bold", **margin)
    axes.locator_params("x", nbins=5)
    axes.set(title=title, xlabel=f"Gain in {metric}", yticks=[], ylim=(places[-1] + 0.8, -0.2))
    return figure
