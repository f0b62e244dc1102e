"""The panel with its equation."""

from matplotlib.figure import Figure

from binfeat_dask.analysis.panel_size import COLUMNS_KEY, MARGIN, SIZES_KEY, PanelChoice
from binfeat_dask.errors import InputError
from binfeat_dask.model.equation import Equation
from binfeat_dask.report import canvas
from binfeat_dask.report.blocks import Block, Gallery, PageTable, Part, Text
from binfeat_dask.report.dataset_results import DatasetResults
from binfeat_dask.store.reader import PANEL
from binfeat_dask.workflows.results import Results

_TITLE = "A panel of a few columns"


def panel_part(dataset: DatasetResults, results: Results) -> Part:
    try:
        choice = PanelChoice.read(dataset.reader, dataset.name)
    except InputError as error:
        return Part(_TITLE, [dataset.without("the panel", error)])
    if choice is None:
        return Part(_TITLE)
    stale = [
        "That is not this report's winner or score. If the store has grown, run binfeat panel again."
    ] * choice.is_stale(dataset.verdict)
    caption = f"The dashed line is the winner's corrected AUC, and the band reaches {MARGIN} below it."
    blocks: list[Block] = [
        Text(choice.sentences + stale),
        Gallery(
            [dataset.figures.add("panel", _scores(choice), "AUC against the number of columns", caption)]
        ),
        PageTable.of("panel_sizes", SIZES_KEY, choice.by_size, is_fixed=True),
    ]
    if choice.chosen is None:
        return Part(_TITLE, blocks)
    blocks.append(PageTable.of("panel_columns", COLUMNS_KEY, choice.by_column, {"stand_ins": "Stand-ins"}))
    try:
        equation = results.equation(PANEL, dataset=dataset.name)
    except InputError as error:
        return Part(_TITLE, [*blocks, dataset.without("the panel's equation", error)])
    return Part(_TITLE, blocks + _written(dataset, equation), tripod=("22",))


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


def _written(dataset: DatasetResults, equation: Equation) -> list[Block]:
    table = equation.rounded()
    if dataset.redactor.identifies(table["value"][table["term"] == "is"]):
        return [dataset.without("the panel's equation", "its levels may be ids. binfeat panel prints it.")]
    blocks: list[Block] = [
        PageTable.of("equation", f"The {equation.form} of {equation.pipeline}", table, is_fixed=True)
    ]
    if equation.totals is not None:
        blocks.append(PageTable.of("totals", "The risk at each total", equation.totals, is_fixed=True))
    return [*blocks, Text(equation.notes)]
