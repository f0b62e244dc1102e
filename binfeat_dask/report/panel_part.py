"""The panel, its performance and its equation."""

from matplotlib.figure import Figure

from binfeat_dask.analysis.panel_choice import COLUMNS_KEY, MARGIN, SIZES_KEY, PanelChoice
from binfeat_dask.errors import InputError
from binfeat_dask.report import canvas
from binfeat_dask.report.blocks import Block, Gallery, PageTable, Part, Text
from binfeat_dask.report.dataset_results import DatasetResults
from binfeat_dask.report.equation_part import equation_under
from binfeat_dask.report.validation_part import for_readers, performance_block
from binfeat_dask.store.reader import PANEL
from binfeat_dask.workflows.results import Results
from binfeat_dask.workflows.validating import alarms_of, validations

_TITLE = "A panel of a few columns"


def panel_part(dataset: DatasetResults, results: Results) -> Part:
    try:
        choice = PanelChoice.read(dataset.reader, dataset.name)
    except InputError as error:
        return Part(_TITLE, [dataset.without("the panel", error)])
    if choice is None:
        return Part(_TITLE)
    stale = [
        "The panel was compared with another winner or score than this report's. If more pipelines have run "
        "since, run binfeat panel again."
    ] * choice.is_stale(dataset.verdict)
    caption = (
        f"The dashed line is the winner's corrected AUC. A panel in the shaded band loses under {MARGIN} of "
        "it."
    )
    blocks: list[Block] = [
        Text(choice.sentences + stale),
        Gallery(
            [dataset.figures.add("panel", _scores(choice), "AUC against the number of columns", caption)]
        ),
        PageTable.of("panel_sizes", SIZES_KEY, choice.by_size, is_fixed=True),
    ]
    if choice.chosen is None:
        return Part(_TITLE, blocks)
    columns = choice.by_column.assign(column=lambda table: table["column"].map(dataset.codebook.described))
    titles = {"chosen": "Chosen in", "folds": "Of folds", "stand_ins": "Stand-ins"}
    blocks.append(PageTable.of("panel_columns", COLUMNS_KEY, columns, titles))
    if dataset.is_panel:
        return Part(_TITLE, blocks)
    try:
        ((verdict, chosen),) = results.chosen(PANEL, dataset.name)
    except InputError as error:
        return Part(_TITLE, [*blocks, dataset.without("the panel's performance and equation", error)])
    found = [
        for_readers(one, dataset.redactor, dataset.is_of_patients) for one in validations(verdict, chosen)
    ]
    about = f"The panel's own performance; binfeat report --pipeline panel adds its curves. {verdict.call}"
    blocks += [Text([alarm], "warning") for alarm in alarms_of(found)]
    blocks.append(performance_block("panel_performance", found, about))
    equation = equation_under(_TITLE, dataset, chosen)
    return Part(_TITLE, blocks + equation.blocks, equation.tripod)


def _scores(choice: PanelChoice) -> Figure:
    (figure, axes), table, winner = canvas.framed(4.2, 2.4), choice.by_size, choice.winner_auc.value
    axes.axhspan(winner - MARGIN, winner, color=canvas.BLUE, alpha=0.12, linewidth=0)
    axes.axhline(winner, color="black", linestyle="--", linewidth=0.8)
    axes.plot(table["size"], table["roc_auc"], marker="o", color=canvas.BLUE, linewidth=1.2)
    axes.set(xscale="log", xlabel="Columns", ylabel="AUC", title="AUC against the number of columns")
    axes.set_xticks(table["size"], map(str, table["size"]))
    axes.minorticks_off()
    axes.locator_params("y", nbins=5)
    return figure
