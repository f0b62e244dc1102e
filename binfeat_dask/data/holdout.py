"""Rows that are kept out of the whole grid."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from binfeat_dask.data.arrays import from_columns
from binfeat_dask.data.classes import apply_classes, default_target, read_labels, reported_categories
from binfeat_dask.data.codebook import Codebook
from binfeat_dask.data.conditions import ORDERINGS, Condition
from binfeat_dask.data.copies import find_copies
from binfeat_dask.data.dataset import Dataset
from binfeat_dask.data.existing_scores import read_scores
from binfeat_dask.data.features import Features
from binfeat_dask.data.filters import filter_rows, holds
from binfeat_dask.data.flow import flow_of
from binfeat_dask.data.groups import NO_GROUP, Groups, are_sites, stated_groups
from binfeat_dask.data.identifiers import ROW_NUMBER, names_a_person
from binfeat_dask.data.matrix import stacked
from binfeat_dask.data.new_rows import Coder, new_sources, read_new_table
from binfeat_dask.data.saved_column import SavedColumn
from binfeat_dask.data.sources import Sources
from binfeat_dask.data.spec import NONE, DataSpec
from binfeat_dask.data.subject_columns import (
    candidate_columns,
    people_columns,
    subject_cells,
    weigh_columns,
    with_derived,
)
from binfeat_dask.data.wording import count, some
from binfeat_dask.errors import InputError

_IGNORE_GROUPS = "ignore groups with --groups none"
_YEARS = re.compile(r"(19|20)\d\d(\|(19|20)\d\d)*")


def training_part(whole: Sources) -> Sources:
    """All but the rows that a --holdout test picks."""
    spec = whole.spec
    test = None if spec.holdout_file() else Condition.parse(spec.holdout or "")
    if test is None:
        return whole
    held = holds(test, whole, whole.origin, "--holdout") == 1
    if held.all() or not held.any():
        raise InputError(f"--holdout '{test}' picks {'every' if held.any() else 'no'} row. Change the test.")
    # Only the whole table can tell a mistyped value in an option from one that some rows lack.
    read_labels(whole, spec.target or default_target(whole), filter_rows(whole)[0])
    return whole.part(np.flatnonzero(~held))


def held_sources(book: Codebook, whole: Sources) -> Sources:
    """The table that holds the held-out rows."""
    spec = whole.spec.model_copy(update={"target": book.target})
    if file := spec.holdout_file():
        return new_sources(book, read_new_table(book, spec.model_copy(update={"path": file})), spec)
    return new_sources(book, whole.as_read, spec)


def read_holdout(
    trained: Dataset, whole: Sources, training: Sources, used: np.ndarray, given_groups: pd.Series | None
) -> Dataset:
    """`trained` holds the rows `used` of `training`."""
    book = trained.codebook
    sources, file, tested = held_sources(book, whole), whole.spec.holdout_file(), []
    spec, read = sources.spec, np.arange(len(sources.table))
    if file:
        _refuse_by_line(sources.labels is not None and sources.labels.join.id_column is None, "labels")
        rows, notices = filter_rows(sources)
        notices, given_groups = [*sources.notices, *notices], None
    else:
        read, notices = np.setdiff1d(read, training.origin), []
        rows = np.intersect1d(filter_rows(sources)[0], read)
        tested = [test.column for test in [Condition.parse(str(spec.holdout))] if test]
    y = apply_classes(book, sources, rows)
    if n_unlabelled := int((y < 0).sum()):
        notices.append(f"Left out {count(n_unlabelled, 'held-out row')} with no label.")
    rows, y = rows[y >= 0], y[y >= 0]
    if not len(rows):
        raise InputError("none of its rows has a label and passes --where. Hold out other rows.")
    coder = Coder(book, sources, rows, apart=tested)
    stated = stated_groups(sources, rows, given_groups) if book.group_meaning == "groups" else None
    _refuse_by_line(bool(file and stated and stated.by_line), "groups")
    is_later = bool(stated and not file and _is_a_period_in_sites(trained, spec))
    ties = _ties(
        trained, training, used, Dataset.of(book, coder.X, y), sources, rows, stated, tested, is_later
    )

    apart, warnings, groups = np.ones(len(rows), bool), [], stated or Groups()
    for what, ours, theirs, way_out in ties:
        seen = set(map(str.casefold, ours)) - {"", NO_GROUP}
        tied = apart & np.array([name.casefold() in seen for name in theirs])
        shared = some(dict.fromkeys(np.array(theirs, object)[tied]))
        leak = f"{count(tied.sum(), 'held-out row')} whose {what} is also in training ({shared})"
        apart &= ~tied
        if not apart.any() or (file and what == "id" and tied.any()):
            raise InputError(f"it has {leak}, which would leak. Hold out other rows, or {way_out}.")
        if tied.any():
            warnings.append(f"Left out {leak}, which would leak. To score them, {way_out}.")
        if not stated and book.group_meaning in ("subjects", "copies"):
            groups.tie([name or f"held-out row {row + 1}" for name, row in zip(theirs, rows, strict=True)])
    if is_later and not {*(trained.groups or ())}.isdisjoint(groups.names or ()):
        warnings.append(
            "Held-out rows are of sites that are also in training, so their score does not show how the "
            "model would do at a new site."
        )
    if trained.groups_derived:
        warnings.append("Held-out samples may belong to lineages that were seen in training.")
    if book.group_meaning == "scaffolds":
        warnings.append("Held-out molecules may have scaffolds that were seen in training.")
    rows, names = rows[apart], groups.names
    if names is None and book.group_meaning in ("subjects", "copies"):
        names = tuple(f"held-out row {row + 1}" for row in range(len(apart)))
    notices.append(f"Held out {count(len(rows), 'row')}: {file.name if file else spec.holdout}.")
    scores = read_scores(book.scores, sources, rows)
    warnings += [f"The held-out rows lack the score {name!r}." for name in book.scores if name not in scores]
    held = Dataset.of(
        book,
        coder.X[apart],
        y[apart],
        ids=sources.ids_of(rows),
        groups=names and tuple(np.array(names, object)[apart]),
        categories=reported_categories(book, sources, rows),
        notices=(*notices, *coder.said()),
        warnings=tuple(warnings),
        scores=scores,
        flows=(flow_of(sources, read, len(apart), int((~apart).sum())),),
        origin=rows,
    )
    if trained.baseline is None:
        return held
    book = trained.baseline.codebook
    X = Coder(book, sources, rows, apart=tested).X
    return replace(held, baseline=Dataset.of(book, X, held.y, ids=held.ids, groups=held.groups))


def _is_a_period_in_sites(trained: Dataset, spec: DataSpec) -> bool:
    """A hospital's later patients are new patients, whereas a patient's or a lineage's later rows leak."""
    test, book = Condition.parse(spec.holdout or ""), trained.codebook
    column = next(iter(book.group_columns), spec.groups_column)
    is_period = test and (test.sign in ORDERINGS or _YEARS.fullmatch(test.value))
    may_be_places = column and not names_a_person(column) and book.may_be_of_patients
    return bool(is_period and may_be_places and are_sites(trained.group_codes, trained.y))


def _refuse_by_line(by_line: bool, what: str) -> None:
    if by_line:
        raise InputError(
            f"a file of {what} that is joined by line cannot serve two data files. "
            "Give them all sample ids, or join the data files and hold rows out with COL=VALUE."
        )


def _ties(
    trained: Dataset,
    training: Sources,
    used: np.ndarray,
    held: Dataset,
    sources: Sources,
    rows: np.ndarray,
    stated: Groups | None,
    tested: list[str],
    may_share_groups: bool,
) -> Iterator[tuple[str, Sequence[str], Sequence[str], str]]:
    """What may be on both sides: its name, its values in training and held out, and the way out."""
    book, ids = trained.codebook, sources.ids_of(rows)
    only_counts_rows = training.identifiers.get(training.id_column or "") == ROW_NUMBER
    if trained.ids and ids and sources.spec.id != NONE and not only_counts_rows:
        yield "id", trained.ids, ids, "give --id none if equal ids are different samples"
    if trained.groups and stated and stated.names and not may_share_groups:
        yield "group", trained.groups, stated.names, _IGNORE_GROUPS
    if sources.spec.groups == NONE:
        return
    named = {*book.group_columns * (not stated), *people_columns(training)} - {training.id_column}
    both = {
        name: pd.concat([subject_cells(training, name, used).saved, subject_cells(sources, name, rows).saved])
        for name in dict.fromkeys(
            [*sorted(map(str, named)), *candidate_columns(training, [book.target, book.smiles or ""])]
        )
        if name in sources.names
    }
    # A subject with one row on each side shows only when both are seen together.
    X = stacked(trained.X, held.X)
    is_unsaid = not stated and not trained.groups_derived
    if both:
        table = from_columns(list(both), len(X), (cells.reset_index(drop=True) for cells in both.values()))
        cells = with_derived({name: SavedColumn(table, name, np.arange(len(X))) for name in table.names})
        units = np.append(trained.group_codes, len(trained.y) + np.arange(len(rows)))
        features = Features(X, book.columns, book.entries, {})
        unnamed = {name: each for name, each in cells.items() if name not in named and is_unsaid}
        found = weigh_columns(
            unnamed, features, np.append(trained.y, held.y), np.unique(units, return_inverse=True)[1]
        )
        likeliest = [name for name, evidence in found.items() if evidence.is_clear][: not book.group_columns]
        for name in [*(name for name in cells if name in named), *likeliest]:
            texts = cells[name].merged("always").texts().tolist()
            yield repr(name), texts[: len(used)], texts[len(used) :], _IGNORE_GROUPS
    untested = [name not in tested for name in book.columns]
    if (is_unsaid or may_share_groups) and (sets := find_copies(X.compress(untested, axis=1))):
        patterns = np.full(len(X), "", object)
        for same in sets:
            patterns[same] = f"like row {same[0] + 1}"
        yield "every value", patterns[: len(used)].tolist(), patterns[len(used) :].tolist(), _IGNORE_GROUPS
