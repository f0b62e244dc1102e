"""What the delivered model consists of, and the columns that it relies on."""

import numpy as np

from binfeat_dask.analysis.choice import Chosen
from binfeat_dask.errors import InputError
from binfeat_dask.report import canvas
from binfeat_dask.report.blocks import Block, Gallery, PageTable, Part, Text
from binfeat_dask.report.dataset_results import DatasetResults
from binfeat_dask.workflows.importance import importance, importance_key

_MOST_COLUMNS = 15


def model_part(dataset: DatasetResults, chosen: Chosen, with_importance: bool) -> Part:
    blocks: list[Block] = [_members(dataset)] if chosen.blend else []
    return Part("The model", blocks + (_reliance(dataset, chosen) if with_importance else []))


def _members(dataset: DatasetResults) -> PageTable:
    caption = (
        "The ensemble's risk is a weighted mean of these pipelines' risks. They are listed with the weight "
        "of each one and its own cross-validated score."
    )
    return PageTable.of("members", caption, dataset.verdict.members_table(dataset.summary))


def _reliance(dataset: DatasetResults, chosen: Chosen) -> list[Block]:
    try:
        table = importance(chosen)
    except InputError as error:
        why = error if dataset.plan else "it needs the data."
        return [dataset.without("the columns that the model relies on", why)]
    top = table.dropna(subset="roc_auc_lost").head(_MOST_COLUMNS)
    if top.empty:
        return [Text(["No test fold holds every class, so the columns' importance is undefined."], "omitted")]
    names = [canvas.label(dataset.codebook.described(name), 44) for name in top["feature"]]
    figure, axes = canvas.framed(4.6, 0.22 * len(top) + 0.2, left=canvas.width_of(names) + 0.3)
    places = np.arange(len(top))
    axes.barh(places, top["roc_auc_lost"], 0.7, color=canvas.BLUE)
    lost, spread = top["roc_auc_lost"], top["roc_auc_lost_sd"]
    axes.hlines(places, lost - spread, lost + spread, color="black", linewidth=0.8)
    axes.axvline(0, **canvas.GUIDE)
    axes.set_yticks(places, names)
    axes.locator_params("x", nbins=6)
    axes.set(
        title="Columns that the model relies on",
        xlabel="AUC lost when shuffled",
        ylim=(len(top) - 0.4, -0.6),
    )
    caption = (
        f"{importance_key(table)} "
        "Columns that are strongly correlated can all look weak. A column that predicts the outcome need not "
        "cause it."
    )
    caption += f" These are the first {len(top)} of {len(table):,} columns." * (len(top) < len(table))
    titles = {
        "feature": "Column",
        "roc_auc_lost": "AUC lost",
        "roc_auc_lost_sd": "SD",
        "balanced_accuracy_lost_sd": "SD",
    }
    return [
        Gallery([dataset.figures.add("importance", figure, "Permutation importance", caption)]),
        PageTable.of("importance", "The same as a table, with names in full", top, titles, is_folded=True),
    ]
