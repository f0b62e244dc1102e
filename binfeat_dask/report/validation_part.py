"""The winner's table."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from binfeat_dask.analysis.choice import Chosen
from binfeat_dask.analysis.performance import MISSING_SUBGROUP
from binfeat_dask.data.identifiers import names_a_person
from binfeat_dask.metrics.registry import in_words
from binfeat_dask.report.blocks import Block, PageTable, capital, shown, span
from binfeat_dask.report.dataset_results import DatasetResults
from binfeat_dask.workflows.winner import table_of

_EVERYONE = "all"
_MEANINGS = {
    "sensitivity": "share of the class that is found",
    "specificity": "share of the others that is cleared",
    "positive_predictive_value": "share of those flagged that are in the class",
    "negative_predictive_value": "share of those cleared that are not in it",
    "roc_auc": "chance that a row of the class outscores another",
    "very_major_error": "share of the class that is missed",
    "major_error": "share of the others that is flagged",
    "observed_over_expected": "cases over the sum of the risks; under 1, the risks are too high",
    "calibration_slope": "1 is right; under 1, the risks are too extreme",
    "brier": "mean squared error of the risk",
}


def performance(dataset: DatasetResults, chosen: Chosen, subgroup: str | Sequence[Any] | None) -> list[Block]:
    if dataset.plan is None and isinstance(subgroup, str):
        return [*performance(dataset, chosen, None), dataset.without("the subgroups", "they need the data.")]
    table = table_of(dataset.verdict, chosen, subgroup)
    caption = (
        f"{chosen.name}, as binfeat predict delivers it. {dataset.verdict.call} These figures are not "
        "corrected for the luck of being chosen."
    )
    is_overall = table.get("subgroup", pd.Series(_EVERYONE, table.index)) == _EVERYONE
    blocks: list[Block] = [PageTable.of("winner", caption, _overall(table[is_overall]))]
    if subgroup is not None:
        blocks.append(_by_subgroup(dataset, table[~is_overall], subgroup))
    return blocks


def _overall(table: pd.DataFrame) -> pd.DataFrame:
    columns = {name: table[name] for name in ("tested_on", "class") if table[name].nunique() > 1} | {
        "measure": [capital(in_words(measure)) for measure in table["measure"]],
        "value": table["value"],
        "95% interval": list(map(span, table["low"], table["high"])),
        "interval for": table["interval"],
        "rows": table["rows"],
        "meaning": table["measure"].map(_MEANINGS),
    }
    return pd.DataFrame(columns)


def _by_subgroup(dataset: DatasetResults, table: pd.DataFrame, subgroup: str | Sequence[Any]) -> PageTable:
    column = subgroup if isinstance(subgroup, str) else "subgroup"
    caption = f"By {column}, with 95% intervals and the rows that each figure rests on. "
    caption += f"Intervals are for: {'; '.join(table['interval'].unique())}."
    names = [name for name in table["subgroup"].unique() if name != MISSING_SUBGROUP]
    if names_a_person(column) or dataset.redactor.identifies(names):
        numbers = {name: f"subgroup {number}" for number, name in enumerate(names, 1)}
        table = table.assign(subgroup=[numbers.get(name, name) for name in table["subgroup"]])
        caption += " Their names may be ids, so they are numbered in the order of binfeat summary --subgroup."
    texts = [
        f"{shown(row.value)} ({span(row.low, row.high) or 'no interval'}; {row.rows:,})"
        if pd.notna(row.value)
        else ""
        for row in table.itertuples()
    ]
    keys = ["subgroup", "class"]
    wide = table.assign(text=texts).pivot(index=keys, columns="measure", values="text")
    wide = wide.loc[pd.MultiIndex.from_frame(table[keys].drop_duplicates()), table["measure"].unique()]
    return PageTable.of("subgroups", caption, wide.reset_index())
