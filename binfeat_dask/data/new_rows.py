"""Reading rows that a trained model is to score."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from binfeat_dask.data.dataset import Dataset
from binfeat_dask.data.formats.read import read_table
from binfeat_dask.data.recode import other_pangenome, recode_features, recode_labels
from binfeat_dask.data.sources import Sources
from binfeat_dask.data.spec import DataSpec
from binfeat_dask.data.table import Table, from_python, numbered
from binfeat_dask.data.wording import count
from binfeat_dask.errors import InputError


@dataclass(frozen=True, eq=False)
class NewRows:
    # In the training dataset's columns, kinds and levels. An unseen level's code is the number of levels.
    X: np.ndarray
    ids: tuple[str, ...] | None
    # Indices into the training classes, and -1 for no label. None unless a target or labels were named.
    y: np.ndarray | None
    notices: tuple[str, ...]
    # For each row, why its risk is to be doubted, or "".
    notes: np.ndarray
    # Rows with no value in any column that the model uses. They get no risk.
    is_empty: np.ndarray


def read_new_rows(
    trained: Dataset, spec: DataSpec, X: Any = None, *, insist: bool = False, used: Collection[str] = ()
) -> NewRows:
    """Every row of `X`, or else of `spec.path`. Options that choose rows, columns or groups play no part."""
    table = read_new_table(trained, spec) if X is None else _from_python(trained, X)
    doubt = other_pangenome(trained, table)
    if doubt and not insist:
        raise InputError(f"{doubt} Build one table of old and new samples, or give --insist.")
    sources, rows = new_sources(trained, table, spec), np.arange(len(table))
    coded, notices = recode_features(trained, sources, rows)
    y = recode_labels(trained, sources, rows) if spec.target or spec.labels else None
    doubts = [f"Read as you insist, but {doubt}"] if doubt else []
    return NewRows(
        coded,
        sources.ids_of(rows),
        y,
        (*sources.notices, *doubts, *notices),
        np.full(len(rows), ""),
        rows < 0,
    )


def read_new_table(trained: Dataset, spec: DataSpec) -> Table:
    if spec.path is None:
        raise InputError("there are no new rows. Give a file or a table.")
    # One row is too few to tell a header by, and columns can only be matched by their names.
    named = spec.header is None and not all(map(str.isdigit, trained.columns))
    options = spec.model_copy(update={"header": True}) if named else spec
    return read_table(spec.path, options, genes=trained.is_presence)


def new_sources(trained: Dataset, table: Table, spec: DataSpec) -> Sources:
    """A table under `spec`, and under the options that gave the training rows' cells their meaning."""
    coding = trained.coding
    lacks_ids = spec.id == coding.get("id_column") and spec.id not in table.positions
    carried = {
        "missing": [*coding.get("missing", ()), *spec.missing],
        "relabel": coding.get("relabel", {}) | spec.relabel,
        "id": None if lacks_ids else spec.id,
    }
    return Sources(table, spec.model_copy(update=carried), trained)


def _from_python(trained: Dataset, X: Any) -> Table:
    table = from_python(X)
    if isinstance(X, pd.DataFrame) and (
        not isinstance(X.columns, pd.RangeIndex) or table.positions.keys() >= set(trained.columns)
    ):
        return table
    width = len(table.names)
    if width == len(trained.columns):
        return replace(table, names=trained.columns)
    # An array like the one trained on still has the columns that were set aside.
    if set(numbered(width)) == {*trained.columns, *trained.set_aside}:
        return replace(table, names=numbered(width))
    raise InputError(
        f"X has {count(width, 'column')} without names, and the model has {len(trained.columns):,}. "
        "Give those in their order, or a DataFrame that names them."
    )
