"""Each site's figures in a forest plot, with the pooled ones and what to expect in a new site."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from binfeat_dask.analysis.model_validation import Validation
from binfeat_dask.analysis.sites import NEW_SITE, OF_SITES, POOLED
from binfeat_dask.analysis.validation_figures import CROSS_VALIDATION
from binfeat_dask.metrics.definitions import in_words
from binfeat_dask.report import canvas
from binfeat_dask.report.blocks import Block, Gallery, PageTable, Part, capital, shown, with_interval
from binfeat_dask.report.privacy import withholding

_MOST_DRAWN = 60
_PANEL, _GAP, _ROW = 2.7, 0.35, 0.22
# Where each measure is ideal or, for the AUC, worthless, and the widest that its axis may be.
_AXES = {
    "roc_auc": (0.5, (0, 1)),
    "observed_over_expected": (1, (0.05, 20)),
    "calibration_slope": (1, (-1, 3.5)),
}


def sites_part(found: list[Validation], figures: canvas.FigureWriter) -> Part:
    blocks = [block for one in found if len(one.sites) for block in _blocks(one, figures)]
    return Part("Sites", blocks, ("12d", "23b"))


def _blocks(found: Validation, figures: canvas.FigureWriter) -> list[Block]:
    table = found.sites
    each = table.dropna(subset="rows").drop_duplicates("site").set_index("site")
    sizes, withheld = withholding(each[["rows", "cases"]], "site")
    totals = [name for name in (POOLED, NEW_SITE) if name in set(table["site"])]
    of_measure = {name: own.set_index("site") for name, own in table.groupby("measure")}
    caption = f"Each site's figures {found.place[0].lower()}{found.place[1:]}. "
    caption += "Each was scored by a model fitted without it. " * (found.tested_on == CROSS_VALIDATION)
    caption += "Lines are 95% confidence intervals; a site with under 10 cases has none. "
    caption += (
        "The diamond is the mean over all sites, from a random-effects meta-analysis."
        if totals
        else "Pooling needs at least three sites."
    )
    if NEW_SITE in totals:
        caption += (
            " The thick bar is the 95% prediction interval: where a new site's true figure is likely to lie."
        )
    drawn = [*sizes.index[sizes.index.isin(each["rows"][sizes.index].nlargest(_MOST_DRAWN).index)], *totals]
    more = f" The plot has the {_MOST_DRAWN} largest sites." * (len(sizes) > _MOST_DRAWN)
    name = found.named("sites")
    lines = pd.DataFrame(index=[*sizes.index, *totals]).join(sizes)
    for measure, own in of_measure.items():
        lines[measure] = own.apply(with_interval, axis=1)
    lines["shift"] = each["intercept_shift"].map(lambda shift: "" if pd.isna(shift) else f"{shift:+z.2f}")
    if totals:
        lines.loc["(SD between sites)", list(OF_SITES)] = [
            shown(of_measure[measure]["tau"].get(POOLED)) for measure in OF_SITES
        ]
    about = (
        f"The numbers in the plot.{withheld} The intercept shift is what must be added to the log-odds of "
        "every risk to match that site's rate of the outcome."
        + " The SD between sites is on the scale that was pooled: the log-odds of the AUC, the logarithm "
        "of observed over expected, and the slope itself." * bool(totals)
    )
    lines = lines[["rows", "cases", *OF_SITES, "shift"]].rename_axis("site").reset_index()
    blocks: list[Block] = [PageTable.of(name, about, lines, {"shift": "Intercept shift"}, is_fixed=True)]
    if drawn:
        picture = figures.add(name, _forest(of_measure, drawn), "Forest plot of the sites", caption + more)
        blocks.insert(0, Gallery([picture]))
    return blocks


def _forest(of_measure: dict[str, pd.DataFrame], sites: list[str]) -> Figure:
    names = [{POOLED: "Pooled", NEW_SITE: "A new site"}.get(site) or canvas.label(site, 30) for site in sites]
    places = np.arange(len(sites)) + 0.5 * np.isin(sites, (POOLED, NEW_SITE))
    left, height = canvas.width_of(names) + 0.25, _ROW * (places[-1] + 1.5)
    figure = Figure((left + len(OF_SITES) * (_PANEL + _GAP), height + 0.7))
    for at, measure in enumerate(OF_SITES):
        axes = canvas.panel(figure, left + at * (_PANEL + _GAP), 0.35, _PANEL, height)
        _draw(axes, of_measure[measure].reindex(sites), places, measure)
        axes.set_yticks(places, names if at == 0 else [""] * len(names))
        axes.set(title=capital(in_words(measure)), ylim=(places[-1] + 0.75, -0.75))
        axes.tick_params("y", length=0)
    return figure


def _draw(axes: Axes, lines: pd.DataFrame, places: np.ndarray, measure: str) -> None:
    guide, limits = _AXES[measure]
    axes.axvline(guide, **canvas.GUIDE)
    ends = lines[["value", "low", "high"]].clip(*limits)
    for place, (site, value, low, high) in zip(places, ends.itertuples(), strict=True):
        if site == POOLED:
            axes.fill([low, value, high, value], place + np.array([0, 0.35, 0, -0.35]), color="black")
        elif site == NEW_SITE:
            axes.plot([low, high], [place] * 2, color=canvas.RED, linewidth=4, solid_capstyle="butt")
        else:
            axes.plot([low, high], [place] * 2, color=canvas.BLUE, linewidth=1)
            beyond = lines["value"][site] - value
            marker = ">" if beyond > 0 else "<" if beyond < 0 else "s"
            axes.plot(
                value, place, marker, color=canvas.BLUE, markerfacecolor="white" if np.isnan(low) else None
            )
    if measure == "observed_over_expected":
        axes.set_xscale("log")
        low, high = min(axes.get_xlim()[0], 0.45), max(axes.get_xlim()[1], 2.2)
        ticks = [tick for tick in (0.1, 0.25, 0.5, 1, 2, 4, 10) if low <= tick <= high]
        axes.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
        axes.set_xlim(low, high)
        axes.minorticks_off()
