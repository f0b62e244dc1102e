"""From what a job says about a dataset to a `Dataset`."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from binfeat_dask.datasets.builtin import BUILTINS, TARGET
from binfeat_dask.datasets.dataset import MISSING_BIT, Dataset, Kind
from binfeat_dask.datasets.features import read_features
from binfeat_dask.datasets.formats.read import read_table
from binfeat_dask.datasets.groups import lineage_groups, read_groups
from binfeat_dask.datasets.sources import Sources
from binfeat_dask.datasets.spec import DataSpec
from binfeat_dask.datasets.strength import leak_warnings
from binfeat_dask.datasets.table import Table, from_frame, from_matrix
from binfeat_dask.datasets.target import read_target
from binfeat_dask.errors import InputError, suggest


def load(name: str, spec: DataSpec, X: Any = None, y: Any = None, groups: Any = None) -> Dataset:
    """Read a file, a built-in set, or a frame or matrix `X` with labels in `y` or in `spec.target`."""
    if X is not None:
        table = _from_python(X)
    elif spec.path is not None:
        table = read_table(spec.path, spec)
    elif name in BUILTINS:
        table = replace(from_frame(BUILTINS[name].make()), target=TARGET)
    else:
        raise InputError(f"it has no path and is not built in. {suggest(name, BUILTINS)}")
    if y is not None:
        if spec.labels or spec.target in table.positions:
            raise InputError("classes are given both in y and by target or labels. Give one of them.")
        table = _with_target(table, _per_row(y, "y", X, len(table)))
        spec = spec.model_copy(update={"target": spec.target or table.target})
    return label_table(table, spec, None if groups is None else _per_row(groups, "groups", X, len(table)))


def label_table(table: Table, spec: DataSpec, given_groups: pd.Series | None = None) -> Dataset:
    sources = Sources(table, spec)
    target = read_target(sources)
    groups = read_groups(sources, target.rows, given_groups)
    features = read_features(sources, target, groups.column)
    labels = sources.labels
    joined = [*labels.reader.table.notices, labels.join.notice] if labels else []
    dataset = Dataset(
        X=features.X,
        y=target.classes.codes,
        classes=target.classes.names,
        positive=target.positive,
        columns=features.columns,
        kinds=features.kinds,
        levels=features.levels,
        ids=None if sources.ids is None else tuple(sources.ids[row] for row in target.rows),
        groups=groups.names,
        notices=(*table.notices, *joined, *target.notices, *features.notices, *groups.notices),
        set_aside=features.set_aside,
    )
    if groups.derive:
        lineages, meaning = lineage_groups(_binary_part(dataset))
        dataset = replace(dataset, groups=lineages, groups_derived=True, warnings=(meaning,))
    return replace(dataset, warnings=(*leak_warnings(dataset), *dataset.warnings))


def _binary_part(dataset: Dataset) -> np.ndarray:
    if dataset.X.dtype == np.int8:
        return dataset.X
    binary = dataset.X[:, [kind == Kind.BINARY for kind in dataset.kinds]]
    return np.nan_to_num(binary, nan=MISSING_BIT).astype(np.int8)


def _from_python(X: Any) -> Table:
    if isinstance(X, pd.DataFrame):
        return from_frame(X)
    if hasattr(X, "tocsr"):
        return from_matrix(X)
    try:
        matrix = np.ma.filled(X.astype(np.float64), np.nan) if np.ma.isMaskedArray(X) else np.asarray(X)
    except ValueError as error:
        raise InputError("X is not a table. Give rows of equal length.") from error
    return from_matrix(matrix)


def _per_row(values: Any, what: str, X: Any, n_rows: int) -> pd.Series:
    if np.shape(values) not in ((n_rows,), (n_rows, 1)):
        raise InputError(
            f"{what} has shape {np.shape(values)} and X has {n_rows:,} rows. Give one value a row."
        )
    if isinstance(X, pd.DataFrame) and isinstance(values, pd.Series | pd.DataFrame):
        reordered = not X.index.equals(values.index) and set(X.index) == set(values.index)
        if reordered:
            raise InputError(
                f"X and {what} have the same index in different orders. "
                f"Give {what}.loc[X.index] to match by index, or {what}.to_numpy() to match by position."
            )
    return pd.Series(np.asarray(values, dtype=object).ravel()).infer_objects()


def _with_target(table: Table, y: pd.Series) -> Table:
    name = TARGET
    while name in table.positions:
        name += "_"
    bits = np.pad(table.bits, ((0, 0), (0, 1)))
    others = {**table.others, len(table.names): y}
    return replace(table, names=(*table.names, name), bits=bits, others=others, target=name)
