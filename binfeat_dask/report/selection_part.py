"""Selectors: the score against `k`, and how stably features were chosen."""

from functools import cached_property

import pandas as pd
from matplotlib.figure import Figure

from binfeat_dask.analysis.names import swapped
from binfeat_dask.analysis.summary import labels_of
from binfeat_dask.analysis.summary_layouts import by_size
from binfeat_dask.errors import InputError
from binfeat_dask.methods.registry import NONE
from binfeat_dask.report import canvas
from binfeat_dask.report.blocks import Block, Gallery, PageTable, Part, capital
from binfeat_dask.report.dataset_results import DatasetResults
from binfeat_dask.workflows.results import Results

_MOST_CLASSIFIERS, _MOST_PANELS, _MOST_FEATURES, _MOST_TICKS = 6, 12, 20, 8
_ACROSS, _WIDTH, _HEIGHT, _GAP = 3, 2.7, 1.9, 0.75


class Selections:
    """Read once for all datasets, and only if one has selectors."""

    def __init__(self, results: Results) -> None:
        self._results = results

    @cached_property
    def stability(self) -> pd.DataFrame:
        return self._results.stability()

    @cached_property
    def features(self) -> pd.DataFrame:
        return self._results.features()


def selection_part(dataset: DatasetResults, selections: Selections) -> Part:
    title, chains = "Feature selection", dataset.reader.manifest.chains
    selects = [
        any(step.k for step in chains.get(extractor, ())) for extractor in dataset.scored_rows["extractor"]
    ]
    if not any(selects):
        return Part(title)
    ranked = dataset.scored_rows[selects]
    blocks: list[Block] = [_scores(dataset, ranked)]
    try:
        blocks += [*_stability(dataset, selections), *_chosen(dataset, selections, labels_of(ranked)[0])]
    except InputError as error:
        blocks.append(dataset.without("the chosen features", error))
    return Part(title, blocks)


def _scores(dataset: DatasetResults, ranked: pd.DataFrame) -> Gallery:
    wide = by_size(ranked, dataset.reader.manifest, dataset.verdict.by)
    points = wide.melt(["dataset", "classifier", "oversampler", "selector"], var_name="k").dropna()
    points["k"] = points["k"].str.removeprefix("k=").astype(int)
    pictures = []
    for classifier in ranked["classifier"].unique()[:_MOST_CLASSIFIERS]:
        figure = _panels(
            dataset, points[points["classifier"] == classifier], capital(dataset.metric), classifier
        )
        title = f"Score against k for {classifier}"
        caption = (
            f"{capital(dataset.metric)} of {classifier} by the number of features kept, for each oversampler."
        )
        if (
            ranked["classifier"].nunique() > _MOST_CLASSIFIERS
            or ranked["oversampler"].nunique() > _MOST_PANELS
        ):
            caption += " The grid is too large to draw; binfeat summary --layout sizes lists it all."
        pictures.append(dataset.figures.add(f"sizes-{classifier}", figure, title, caption))
    return Gallery(pictures)


def _stability(dataset: DatasetResults, selections: Selections) -> list[Block]:
    table = selections.stability
    points = table[table["dataset"] == dataset.name].dropna().rename(columns={"stability": "value"})
    if points.empty:
        return []
    caption = (
        "Nogueira's index is 1 if every fold chose the same features, and 0 if they agree only by chance. "
        "Each plot is titled with the oversampler that ran before the selectors."
    )
    figure = _panels(dataset, points, "Stability", "oversampler", (0, 1))
    return [Gallery([dataset.figures.add("stability", figure, "Feature stability", caption)])]


def _chosen(dataset: DatasetResults, selections: Selections, best: tuple[str, ...]) -> list[Block]:
    steps = dataset.reader.manifest.chains[best[0]]
    at, step = next((at, step) for at, step in enumerate(steps) if step.k)
    selector = ">".join([*(before.label for before in steps[:at]), str(step.selector)])
    table = selections.features
    table = table[
        (table["dataset"] == dataset.name)
        & (table["selector"] == selector)
        & table["oversampler"].isin([NONE, best[1]])
        & (table["k"] == step.k)
        & (table["chosen"] > 0)
    ]
    caption = f"The best selector was {best[0]}. These are the features that it chose most often."
    caption += f" The first {_MOST_FEATURES} of {len(table):,} are shown." * (len(table) > _MOST_FEATURES)
    first = table[["feature", "chosen", "folds", "mean_rank"]].head(_MOST_FEATURES)
    first = first.assign(mean_rank=first["mean_rank"].map("{:.1f}".format))
    return [PageTable.of("features", caption, first, {"chosen": "Chosen in", "folds": "Of folds"})] * (
        len(first) > 0
    )


def _plain(selector: str) -> str:
    """Its label when it ranks the original rows."""
    return swapped((selector, NONE), 1, NONE)[0]


def _panels(
    dataset: DatasetResults, points: pd.DataFrame, measure: str, lead: str, spans: tuple[float, ...] = ()
) -> Figure:
    """A panel for each oversampler and a line for each selector, dashed if it ranked resampled rows."""
    in_order = dict.fromkeys(labels[1] for labels in dataset.stored.pipelines)
    oversamplers = [name for name in in_order if name in set(points["oversampler"])][:_MOST_PANELS]
    selectors = sorted(points["selector"].unique())
    families = sorted(set(map(_plain, selectors)))
    across, down = min(_ACROSS, len(oversamplers)), -(-len(oversamplers) // _ACROSS)
    width, entry = across * (_WIDTH + _GAP) + 0.1, canvas.width_of(map(canvas.label, selectors)) + 0.7
    n_columns = max(1, int(width // entry))
    below = canvas.LINE * -(-len(selectors) // n_columns) + 0.1
    figure = Figure((max(width, entry), below + down * (_HEIGHT + _GAP + 0.1)))
    sizes, values = sorted(points["k"].unique()), [*points["value"], *spans]
    low, high = min(values), max(values)
    pad, handles = max(0.08 * (high - low), 0.005), {}
    for at, oversampler in enumerate(oversamplers):
        left, rise = _GAP + at % across * (_WIDTH + _GAP), (down - 1 - at // across) * (_HEIGHT + _GAP + 0.1)
        axes = canvas.panel(figure, left, below + 0.5 + rise, _WIDTH, _HEIGHT)
        for selector, line in (
            points[points["oversampler"] == oversampler].sort_values("k").groupby("selector")
        ):
            look = canvas.series(families.index(_plain(selector)))
            look |= {} if selector in families else {"linestyle": "--", "markerfacecolor": "white"}
            (handles[selector],) = axes.plot(line["k"], line["value"], linewidth=1.2, **look)
        axes.set(xlabel="Features kept (k)", ylabel=measure, ylim=(low - pad, high + pad))
        axes.set_title(canvas.label(f"{lead}: {oversampler}", 42), size=9)
        axes.locator_params("y", nbins=4)
        axes.set_xticks(sizes[:: -(-len(sizes) // _MOST_TICKS)])
    entries = [(handles[selector], canvas.label(selector)) for selector in sorted(handles)]
    canvas.add_legend(figure, entries, columns=n_columns)
    return figure
