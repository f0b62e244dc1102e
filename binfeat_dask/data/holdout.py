"""Rows that are kept out of the whole grid."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from binfeat_dask.data.conditions import Condition
from binfeat_dask.data.dataset import Dataset
from binfeat_dask.data.groups import NO_GROUP, Groups, read_groups
from binfeat_dask.data.identifiers import ROW_NUMBER, names_a_person
from binfeat_dask.data.new_rows import new_sources, read_new_table
from binfeat_dask.data.recode import other_pangenome, recode_features, recode_labels
from binfeat_dask.data.sources import Sources
from binfeat_dask.data.spec import NONE
from binfeat_dask.data.target import default_target, filter_rows, read_labels
from binfeat_dask.data.wording import count, some
from binfeat_dask.errors import InputError


def training_part(whole: Sources) -> Sources:
    """All but the rows that a --holdout test picks."""
    spec = whole.spec
    test = None if spec.holdout_file() else Condition.parse(spec.holdout or "")
    if test is None:
        return whole
    held = whole.test(test, whole.origin, "--holdout") == 1
    if held.all() or not held.any():
        raise InputError(f"--holdout '{test}' picks {'every' if held.any() else 'no'} row. Change the test.")
    # Only the whole table can tell a mistyped value in an option from one that some rows lack.
    read_labels(whole, spec.target or default_target(whole), filter_rows(whole)[0])
    return whole.part(np.flatnonzero(~held))


def read_holdout(
    trained: Dataset, whole: Sources, training: Sources, used: np.ndarray, given_groups: pd.Series | None
) -> Dataset:
    """`trained` holds the rows `used` of `training`."""
    spec = whole.spec.model_copy(update={"target": trained.coding["target"]})
    if file := spec.holdout_file():
        table, given_groups = read_new_table(trained, spec.model_copy(update={"path": file})), None
        if doubt := other_pangenome(trained, table):
            raise InputError(f"{doubt} Build one table of all samples, and hold some out with COL=VALUE.")
        sources = new_sources(trained, table, spec)
        _refuse_by_line(sources.labels is not None and sources.labels.join.id_column is None, "labels")
        rows, notices = filter_rows(sources)
        notices = [*sources.notices, *notices]
    else:
        sources, notices = new_sources(trained, whole.table, spec), []
        rows = np.setdiff1d(filter_rows(sources)[0], training.origin)
    y = recode_labels(trained, sources, rows)
    if n_unlabelled := int((y < 0).sum()):
        notices.append(f"Left out {count(n_unlabelled, 'held-out row')} with no label.")
    rows, y = rows[y >= 0], y[y >= 0]
    if not len(rows):
        raise InputError("none of its rows has a label and passes --where. Hold out other rows.")
    groups = read_groups(sources, rows, given_groups) if trained.groups else Groups()
    _refuse_by_line(bool(file) and groups.by_line, "groups")

    apart, warnings = np.ones(len(rows), bool), []
    for what, ours, theirs, way_out in _ties(trained, training, used, sources, rows, groups):
        seen = set(map(str.casefold, ours)) - {"", NO_GROUP}
        tied = apart & np.array([name.casefold() in seen for name in theirs])
        shared = some(dict.fromkeys(np.array(theirs, object)[tied]))
        leak = f"{count(tied.sum(), 'held-out row')} whose {what} is also in training ({shared})"
        apart &= ~tied
        if not apart.any() or (file and what == "id" and tied.any()):
            raise InputError(f"it has {leak}, which would leak. Hold out other rows, or {way_out}.")
        if tied.any():
            warnings.append(f"Left out {leak}, which would leak. To score them, {way_out}.")
    if trained.groups_derived:
        warnings.append("Held-out samples may belong to lineages that were seen in training.")
    rows = rows[apart]
    notices.append(f"Held out {count(len(rows), 'row')}: {file.name if file else spec.holdout}.")

    def coded(like: Dataset) -> Dataset:
        X, about_cells = recode_features(like, sources, rows)
        return replace(
            like,
            X=X,
            y=y[apart],
            ids=sources.ids_of(rows),
            groups=groups.names and tuple(np.array(groups.names, object)[apart]),
            groups_derived=False,
            notices=(*notices, *about_cells),
            warnings=tuple(warnings),
            baseline=like.baseline and coded(like.baseline),
        )

    return coded(trained)


def _refuse_by_line(by_line: bool, what: str) -> None:
    if by_line:
        raise InputError(
            f"a file of {what} that is joined by line cannot serve two data files. "
            "Give them all sample ids, or join the data files and hold rows out with COL=VALUE."
        )


def _ties(
    trained: Dataset, training: Sources, used: np.ndarray, held: Sources, rows: np.ndarray, groups: Groups
) -> Iterator[tuple[str, Sequence[str], Sequence[str], str]]:
    """What may be on both sides: its name, its values in training and held out, and the way out."""
    only_counts_rows = training.identifiers.get(training.id_column or "") == ROW_NUMBER
    ids = held.ids_of(rows)
    if trained.ids and ids and held.spec.id != NONE and not only_counts_rows:
        yield "id", trained.ids, ids, "give --id none if equal ids are different samples"
    way_out = "ignore groups with --groups none"
    if trained.groups and groups.names:
        yield "group", trained.groups, groups.names, way_out
    for name in training.identifiers if held.spec.groups != NONE else ():
        if names_a_person(name) and name != training.id_column and name in held.table.positions:
            ours, theirs = training.reader.levels(name, used), held.reader.levels(name, rows)
            yield repr(name), ours.names, theirs.texts().tolist(), way_out
