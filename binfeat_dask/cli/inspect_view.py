"""What `binfeat inspect` prints, of a data file or of a model's."""

from typing import Any

import pandas as pd

import binfeat_dask
from binfeat_dask.cli.options import Format
from binfeat_dask.cli.output import (
    TOP_ON_SCREEN,
    print_json,
    print_table,
    tell,
)
from binfeat_dask.data.describe import values_of

_COLUMNS_ON_SCREEN = 150
# For people. Programs get the keys.
_IN_WORDS = {
    "n_samples": "rows",
    "n_features": "features (columns used to predict)",
    "classes": "rows in each class",
    "positive": "class of the cases",
    "events_per_parameter": "events per candidate parameter",
    "n_samples_needed": "rows needed, by Riley's criteria",
    "n_missing_cells": "missing values",
    "n_columns_with_missing": "columns with missing values",
    "n_repeated_rows": "rows that repeat another's features",
    "n_rows_with_conflicting_labels": "equal rows with different outcomes",
    "possible_categories": "numbers that may be category codes",
    "n_groups": "groups",
    "groups_derived": "groups worked out from the data",
    "strongest_columns": "strongest columns, each alone",
    "holdout_classes": "held-out rows in each class",
}


def show_description(description: dict[str, Any], form: Format) -> None:
    if form == Format.JSON:
        print_json(description)
        return
    codebook = pd.DataFrame(description.pop("codebook")) if form.is_for_people else None
    facts = [(name, line) for name, value in description.items() for line in _lines(value, form)]
    table = pd.DataFrame(facts, columns=["property", "value"])
    if form.is_for_people:
        table["property"] = [_IN_WORDS.get(name, name.replace("_", " ")) for name in table["property"]]
        table.loc[table["property"].duplicated(), "property"] = ""
    if codebook is not None:
        _show_codebook(codebook, form)
    print_table(table, form)


def _show_codebook(codebook: pd.DataFrame, form: Format) -> None:
    is_plain = (codebook["values"] == "0, 1") & (codebook["done"] == "")
    codebook["share_missing"] = [
        "<0.1%" if 0 < share < 0.001 else f"{share:.1%}" * (share > 0)
        for share in codebook["share_missing"].fillna(0)
    ]
    # Of a wide table, the columns that need no thought make room for the others.
    shown = codebook.loc[is_plain.sort_values(kind="stable").index[:_COLUMNS_ON_SCREEN]].sort_index()
    print_table(shown.rename(columns={"share_missing": "missing"}), form)
    tell(
        f"and {len(codebook) - len(shown):,} more columns; --format json lists all\n"
        * (len(shown) < len(codebook))
    )


def _lines(value: Any, form: Format) -> list[str]:
    if isinstance(value, dict):
        return [", ".join(f"{key}: {_brief(item)}" for key, item in value.items()) or "none"]
    if not isinstance(value, list):
        return [_brief(value)]
    shown = value[: 2 * TOP_ON_SCREEN] if form == Format.TABLE else value
    lines = [line for item in shown for line in _lines(item, form)] or ["none"]
    return lines + [f"and {len(value) - len(shown):,} more; --format json lists all"] * (
        len(shown) < len(value)
    )


def _brief(value: Any) -> str:
    return "none" if value is None else f"{value:.3g}" if isinstance(value, float) else str(value)


def show_model(path: str, form: Format) -> None:
    model = binfeat_dask.load_model(path)
    tell(f"{model}\n")
    entries = zip(model.columns, map(model.codebook.entry, model.columns), strict=True)
    lines = [(name, str(entry.kind), values_of(entry)) for name, entry in entries]
    print_table(pd.DataFrame(lines, columns=["column", "kind", "values"]), form)
