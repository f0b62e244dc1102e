"""From what a job says about a dataset to a `Dataset`, and its codebook."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from binfeat_dask.data.arrays import from_frame, from_python, with_names
from binfeat_dask.data.builtin import BUILTINS, TARGET
from binfeat_dask.data.classes import Target, apply_classes, read_target
from binfeat_dask.data.codebook import Codebook, remarks
from binfeat_dask.data.dataset import Dataset
from binfeat_dask.data.existing_scores import infer_scores, named_scores, read_scores, score_notices
from binfeat_dask.data.features import Features, check_usable, read_baseline, read_features
from binfeat_dask.data.filters import filter_rows
from binfeat_dask.data.flow import flow_of
from binfeat_dask.data.formats.vcf import FAILED_FILTER
from binfeat_dask.data.groups import Groups, find_groups, stated_groups
from binfeat_dask.data.holdout import held_sources, read_holdout, training_part
from binfeat_dask.data.new_rows import Coder
from binfeat_dask.data.once import once
from binfeat_dask.data.sources import Sources, read_shared
from binfeat_dask.data.spec import DataSpec
from binfeat_dask.data.strength import column_strengths, leak_warnings, telling_columns
from binfeat_dask.data.subgroups import GROUPS, Subgroups, read_subgroup, subgroup_items
from binfeat_dask.data.table import Table
from binfeat_dask.data.targets import column_of, with_cells
from binfeat_dask.errors import InputError, suggest


def load(
    name: str, spec: DataSpec, X: Any = None, y: Any = None, groups: Any = None, columns: Any = None
) -> Dataset:
    """Read a file, a built-in set, or a frame or matrix `X` with labels in `y` or in `spec.target`."""
    whole, given_groups = read_sources(name, spec, X, y, groups, columns)
    training = training_part(whole)
    target = read_target(training, by_minority=X is None and spec.path is None)
    return _with_holdout(_infer(training, target, given_groups), whole, training, target.rows, given_groups)


def load_with(
    books: Sequence[Codebook], name: str, spec: DataSpec, groups: tuple[str, ...] | None
) -> Dataset:
    """The training rows again, by their stored groups and codebook, and their baseline's if it is given."""
    whole, _ = read_sources(name, spec, book=books[0])
    training = training_part(whole)
    rows = filter_rows(training)[0]
    y = apply_classes(books[0], training, rows)
    rows, y = rows[y >= 0], y[y >= 0]
    dataset, *baseline = (
        Dataset.of(book, Coder(book, training, rows).X, y, ids=training.ids_of(rows), groups=groups)
        for book in books
    )
    dataset = replace(dataset, baseline=next(iter(baseline), None), annotations=whole.table.annotations)
    return _with_holdout(dataset, whole, training, rows, None)


def _with_holdout(
    dataset: Dataset, whole: Sources, training: Sources, rows: np.ndarray, given_groups: pd.Series | None
) -> Dataset:
    flow = flow_of(training, np.arange(len(training.table)), len(rows))
    dataset = replace(dataset, flows=(flow,), origin=training.origin[rows])
    if not whole.spec.holdout:
        return dataset
    try:
        held = read_holdout(dataset, whole, training, rows, given_groups)
    except InputError as error:
        raise InputError(f"--holdout: {error}") from error
    return replace(dataset, holdout=held, flows=(flow, *held.flows))


def load_subgroups(name: str, spec: DataSpec, dataset: Dataset, text: str) -> Subgroups:
    """For the dataset's rows and then, where they have the column, for its held-out ones."""
    (whole, _), held = read_sources(name, spec), dataset.holdout
    assert dataset.origin is not None
    found = {
        item: read_subgroup(item, whole, dataset.origin, dataset.groups)
        for item in subgroup_items(text, whole)
    }
    if held is None or held.origin is None:
        return found
    book = dataset.codebook.model_copy(update={"tested": whole.tested | dataset.codebook.tested})
    sources = held_sources(book, whole) if spec.holdout_file() else whole
    for item, names in found.items():
        if column_of(item, whole.names) in sources.names or (item == GROUPS and held.groups):
            found[item] = np.append(names, read_subgroup(item, sources, held.origin, held.groups))
    return found


def read_sources(
    name: str,
    spec: DataSpec,
    X: Any = None,
    y: Any = None,
    groups: Any = None,
    columns: Any = None,
    book: Codebook | None = None,
) -> tuple[Sources, pd.Series | None]:
    if X is not None:
        table = once((id(X), id(y)), spec, lambda: _with_labels(_in_memory(X, columns), X, y, spec))
        spec = spec.model_copy(update={"target": spec.target or table.target})
    elif spec.path is not None:
        table = read_shared(spec.path, spec)
    elif name in BUILTINS:
        table = replace(from_frame(BUILTINS[name].make()), target=TARGET)
    else:
        raise InputError(f"it has no path and is not built in. {suggest(name, BUILTINS)}")
    return Sources(table, spec, book), None if groups is None else _per_row(groups, "groups", X, len(table))


def _infer(sources: Sources, target: Target, given_groups: pd.Series | None) -> Dataset:
    groups = stated_groups(sources, target.rows, given_groups)
    features = read_features(sources, target, next(iter(groups.columns), None) if groups else None)
    if groups is None:
        groups = find_groups(sources, target, features)
        features = features.without(groups.set_aside)
    tested = remarks({name: entry for name, entry in sources.tested.items() if name not in features.entries})
    positive = None if target.positive is None else target.classes.names.index(target.positive)
    if target.column in named_scores(sources):
        raise InputError(f"--score names the target, {target.column!r}. Name another column.")
    scores = infer_scores(
        sources, target.rows, None if positive is None else target.classes.codes == positive
    )
    notices = (
        *sources.notices,
        *tested,
        *target.notices,
        *features.notices(),
        *check_usable(features),
        *groups.notices,
        *score_notices(scores),
    )
    baseline = (
        _dataset(sources, target, read_baseline(sources, target), groups) if sources.spec.baseline else None
    )
    dataset = _dataset(sources, target, features, groups)
    strengths = column_strengths(dataset)
    telling = telling_columns(dataset, strengths) if sources.table.genomic else ()
    return replace(
        dataset,
        codebook=dataset.codebook.model_copy(update={"telling": telling, "scores": scores}),
        scores=read_scores(scores, sources, target.rows),
        baseline=baseline,
        annotations=sources.table.annotations,
        categories=target.categories,
        notices=notices,
        warnings=(*leak_warnings(dataset, strengths), *groups.warnings),
    )


def _dataset(sources: Sources, target: Target, features: Features, groups: Groups) -> Dataset:
    spec, table = sources.spec, sources.table
    failed = (name for name, reason in table.set_aside.items() if reason == FAILED_FILTER)
    book = Codebook(
        columns=features.columns,
        entries=features.entries,
        descriptions=dict(table.descriptions),
        set_aside=features.set_aside,
        bit_strings=sources.bit_strings,
        smiles=sources.smiles,
        unfiltered=tuple(name for name in failed if name not in features.set_aside),
        target=target.text,
        classes=target.classes.names,
        positive=target.positive,
        labels=target.labels,
        class_categories=target.class_categories,
        breakpoints=sources.breakpoints,
        tested=sources.tested,
        relabel=spec.relabel,
        missing=tuple(spec.missing),
        where=tuple(spec.where),
        id_column=sources.id_column,
        group_meaning=groups.meaning,
        group_columns=tuple(groups.columns),
        style=table.style,
        genomic=table.genomic,
        lists_presence_only=table.lists_presence_only,
    )
    return Dataset.of(
        book, features.X, target.classes.codes, ids=sources.ids_of(target.rows), groups=groups.names
    )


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


def _in_memory(X: Any, columns: Any) -> Table:
    table = from_python(X)
    return with_names(table, columns) if columns is not None or hasattr(X, "tocsr") else table


def _with_labels(table: Table, X: Any, y: Any, spec: DataSpec) -> Table:
    if y is None:
        return table
    several = list(map(str, y.columns)) if isinstance(y, pd.DataFrame) and y.shape[1] > 1 else []
    if spec.labels or table.positions.keys() & {spec.target, *several}:
        raise InputError("classes are given both in y and by target or labels. Give one of them.")
    if several:
        return with_cells(
            table, {str(name): _per_row(cells, "y", X, len(table)) for name, cells in y.items()}
        )
    name = TARGET
    while name in table.positions:
        name += "_"
    return replace(with_cells(table, {name: _per_row(y, "y", X, len(table))}), target=name)
