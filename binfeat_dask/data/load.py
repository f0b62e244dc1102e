"""From what a job says about a dataset to a `Dataset`."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from binfeat_dask.data.builtin import BUILTINS, TARGET
from binfeat_dask.data.dataset import MISSING_BIT, Dataset, Kind
from binfeat_dask.data.features import Features, read_baseline, read_features
from binfeat_dask.data.formats.read import read_table
from binfeat_dask.data.groups import NO_GROUP, lineage_groups, read_groups
from binfeat_dask.data.holdout import read_holdout, training_part
from binfeat_dask.data.sources import Sources
from binfeat_dask.data.spec import DataSpec
from binfeat_dask.data.strength import leak_warnings
from binfeat_dask.data.table import Table, from_frame, from_python
from binfeat_dask.data.target import Target, read_target
from binfeat_dask.errors import InputError, suggest


def load(name: str, spec: DataSpec, X: Any = None, y: Any = None, groups: Any = None) -> Dataset:
    """Read a file, a built-in set, or a frame or matrix `X` with labels in `y` or in `spec.target`."""
    whole, given_groups = _sources(name, spec, X, y, groups)
    training = training_part(whole)
    target = read_target(training)
    dataset = _dataset(training, target, given_groups)
    if not spec.holdout:
        return dataset
    try:
        return replace(dataset, holdout=read_holdout(dataset, whole, training, target.rows, given_groups))
    except InputError as error:
        raise InputError(f"--holdout: {error}") from error


def load_column(
    name: str, spec: DataSpec, column: str, X: Any = None, y: Any = None, groups: Any = None
) -> tuple[str | None, ...]:
    """A column of the data or labels file, or "groups", as text for each row of what `load` gives."""
    whole, given_groups = _sources(name, spec, X, y, groups)
    training = training_part(whole)
    target = read_target(training)
    if column == "groups" and column not in training.names:
        if (names := _dataset(training, target, given_groups).groups) is None:
            raise InputError("it has no groups, and no column named 'groups'. Name one of its columns.")
        return tuple(None if group == NO_GROUP else group for group in names)
    training.require(column, "--subgroup")
    return tuple(text or None for text in training.levels(column, target.rows).texts())


def _sources(name: str, spec: DataSpec, X: Any, y: Any, groups: Any) -> tuple[Sources, pd.Series | None]:
    if X is not None:
        table = from_python(X)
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
    return Sources(table, spec), None if groups is None else _per_row(groups, "groups", X, len(table))


def _dataset(sources: Sources, target: Target, given_groups: pd.Series | None) -> Dataset:
    groups = read_groups(sources, target.rows, given_groups)

    def with_columns(features: Features) -> Dataset:
        return Dataset(
            X=features.X,
            y=target.classes.codes,
            classes=target.classes.names,
            positive=target.positive,
            columns=features.columns,
            kinds=features.kinds,
            levels=features.levels,
            ids=sources.ids_of(target.rows),
            groups=groups.names,
            notices=(*sources.notices, *target.notices, *features.notices, *groups.notices),
            set_aside=features.set_aside,
            is_presence=sources.table.genomic,
            coding=features.coding,
        )

    dataset = with_columns(read_features(sources, target, groups.column))
    if groups.derive:
        lineages, meaning = lineage_groups(_binary_part(dataset))
        dataset = replace(dataset, groups=lineages, groups_derived=True, warnings=(meaning,))
    if sources.spec.baseline:
        baseline = with_columns(read_baseline(sources, target))
        baseline = replace(baseline, groups=dataset.groups, groups_derived=groups.derive, notices=())
        dataset = replace(dataset, baseline=baseline)
    return replace(dataset, warnings=(*leak_warnings(dataset), *dataset.warnings))


def _binary_part(dataset: Dataset) -> np.ndarray:
    if dataset.X.dtype == np.int8:
        return dataset.X
    binary = dataset.X[:, [kind == Kind.BINARY for kind in dataset.kinds]]
    return np.nan_to_num(binary, nan=MISSING_BIT).astype(np.int8)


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
