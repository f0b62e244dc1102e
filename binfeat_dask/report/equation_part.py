"""A model's equation or card of points, so that a reader can work out a risk."""

import pandas as pd

from binfeat_dask.analysis.choice import Chosen
from binfeat_dask.data.characteristics import rare_levels
from binfeat_dask.errors import InputError
from binfeat_dask.methods.registry import METHODS
from binfeat_dask.model.equation import CURVE, FILLING, IS, Equation
from binfeat_dask.report.blocks import Block, PageTable, Part, Text
from binfeat_dask.report.dataset_results import DatasetResults
from binfeat_dask.report.privacy import FEWEST_SHOWN, HIDDEN
from binfeat_dask.workflows.printed_model import equation_of

_MOST_ROWS = 100
_ELSEWHERE = "binfeat summary --layout equation prints it in full."
_TITLES = {FILLING: "If missing, use", "unpenalised_odds_ratio": "Unpenalised odds ratio (95% interval)"}


def equation_part(dataset: DatasetResults, chosen: Chosen) -> Part:
    return equation_under("The model's equation", dataset, chosen) if _may_be_a_sum(chosen) else Part("")


def _may_be_a_sum(chosen: Chosen) -> bool:
    """Only a new fit can tell for sure, and that is too slow to try on every model."""
    if chosen.blend:
        return False
    *before, last = (step for label in chosen.labels for step in chosen.reader.manifest.chains[label])
    return not any(step.method in METHODS and METHODS[step.method].draws_map for step in before) and (
        last.method in ("logistic", "elastic_net", "points")
        or last.method.startswith("sklearn.linear_model.")
        or last.settings.get("kernel") == "linear"
    )


def equation_under(title: str, dataset: DatasetResults, chosen: Chosen) -> Part:
    try:
        equation = equation_of(chosen)
    except InputError:
        return Part(title, [] if dataset.data else [dataset.without("the equation", "it needs the data.")])
    if equation.form == "columns":
        return Part(title)
    if why := _why_not_printed(dataset, equation.table):
        return Part(title, [dataset.without("the equation", f"{why}. {_ELSEWHERE}")])
    return Part(title, _blocks(dataset, equation), ("22",))


def _why_not_printed(dataset: DatasetResults, table: pd.DataFrame) -> str:
    if (table["term"] == CURVE).any():
        # They end at the lowest and the highest value, and each of those is one patient's.
        return "each number has a curve, which takes dozens of rows to list"
    if len(table) > _MOST_ROWS:
        return f"it has {len(table):,} rows"
    return "its levels may be ids" * dataset.redactor.identifies(table["value"][table["term"] == IS])


def _blocks(dataset: DatasetResults, equation: Equation) -> list[Block]:
    table, notes = equation.rounded(), [*map(dataset.redactor.note, equation.notes)]
    if (data := dataset.data) and dataset.is_of_patients:
        rare = rare_levels(data, FEWEST_SHOWN, dataset.has_repeated_people)
        is_rare = [pair in rare for pair in zip(table["column"], table["value"], strict=True)]
        table["value"] = table["value"].mask(is_rare, HIDDEN)
        notes += [f"A level that under {FEWEST_SHOWN} patients have is not named here."] * any(is_rare)
    if "low" in table:
        ends = " (" + table.pop("low") + " to " + table.pop("high") + ")"
        table["unpenalised_odds_ratio"] += ends.replace(" ( to )", "")
    table["column"] = table["column"].map(dataset.codebook.described)
    caption = f"The {equation.form} of {equation.pipeline}, fitted on all {dataset.stored.n_samples:,} rows."
    blocks: list[Block] = [PageTable.of("equation", caption, table, _TITLES, is_fixed=True)]
    if equation.totals is not None:
        caption = "The risk for each total of points."
        blocks.append(PageTable.of("totals", caption, equation.totals, is_fixed=True))
    return [*blocks, Text(notes, "list")]
