"""The data's columns, and what was set aside."""

import pandas as pd

from binfeat_dask.data.codebook import Kind
from binfeat_dask.data.dataset import Dataset
from binfeat_dask.data.describe import describe
from binfeat_dask.report.blocks import Block, PageTable, Part, Text, listed
from binfeat_dask.report.dataset_results import DatasetResults
from binfeat_dask.text import first_few

_KINDS = {Kind.BINARY: "binary", Kind.NUMBER: "numeric", Kind.CATEGORY: "categorical"}
_MOST_NAMES = 200


def class_sizes(dataset: DatasetResults) -> dict[str, int]:
    """Empty if the run has yet to store its rows."""
    counted = dataset.reader.query(
        "SELECT label, count(*) AS n FROM rows WHERE dataset = ? GROUP BY label ORDER BY n, label",
        [dataset.name],
    )
    return dict(zip(*counted.to_pydict().values(), strict=True))


def data_part(dataset: DatasetResults) -> Part:
    stored, facts = dataset.stored, {}
    # Otherwise the flow of rows has these.
    if not (dataset.data and dataset.data.flows):
        facts["Rows"] = f"{stored.n_samples:,}"
        for label, size in class_sizes(dataset).items():
            role = " (positive)" * (label == stored.positive)
            facts[f"Class {label}{role}"] = f"{size:,} ({size / stored.n_samples:.1%})"
    blocks: list[Block] = []
    if dataset.plan is None:
        what = "the columns, what was set aside, and all that needs new fits"
        blocks.append(dataset.without(what, dataset.obstacle))
    else:
        data = dataset.plan.dataset
        facts |= _facts(data)
        if data.notices:
            blocks.append(Text([dataset.redactor.message(notice) for notice in data.notices], "list"))
        if data.set_aside:
            names = pd.Series([*data.set_aside]).groupby([*data.set_aside.values()], sort=False)
            aside = names.agg(lambda some: first_few(some.tolist(), _MOST_NAMES)).rename_axis("reason")
            caption = "The columns that were not used as predictors."
            blocks.append(
                PageTable.of("set-aside", caption, aside.reset_index(name="columns"), is_fixed=True)
            )
    table = PageTable("data", "", [], [False, False], [list(fact) for fact in facts.items()])
    return Part("Columns and cleaning", [table, *blocks], ("7", "9a"))


def _facts(data: Dataset) -> dict[str, str]:
    found = describe(data)
    kinds = [f"{n:,} {_KINDS[Kind(kind)]}" for kind, n in found["features_by_kind"].items() if n]
    facts = {
        "Candidate predictors": listed(kinds),
        "Columns with missing values": f"{found['n_columns_with_missing']:,}",
        "Columns set aside": f"{len(data.set_aside):,}" if data.set_aside else "none",
    }
    counts = {
        "Constant columns, dropped": len(found["constant_columns"]),
        "Sets of identical columns, merged": len(found["equal_columns"]),
        "Rows that repeat another": found["n_repeated_rows"],
        "Identical rows whose classes differ": found["n_rows_with_conflicting_labels"],
        "Derived lineages" if data.groups_derived else "Groups": found["n_groups"],
    }
    return facts | {name: f"{number:,}" for name, number in counts.items() if number}
