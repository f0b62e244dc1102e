"""A codebook to hand over: what a model needs of it, with nothing that points to one patient."""

import math
from collections.abc import Sequence

import numpy as np

from binfeat_dask.data.codebook import Codebook, Entry, Kind
from binfeat_dask.data.conditions import Condition
from binfeat_dask.data.dataset import Dataset
from binfeat_dask.data.identifiers import names_a_person
from binfeat_dask.data.levels import FEW_LEVELS
from binfeat_dask.data.numbers import marks_of
from binfeat_dask.data.sealing import reworded, sealed

_FEWEST_ROWS_A_LEVEL = 5


def identifying_columns(data: Dataset, used: Sequence[int]) -> list[str]:
    """Those among the used that tell people apart, and that the user kept nonetheless."""
    book, found = data.codebook, []
    subjects = book.group_columns * (book.group_meaning == "subjects")
    for at in used:
        entry = book.entry(name := book.columns[at])
        is_many = len(entry.levels) > FEW_LEVELS
        is_unique = is_many and (_level_counts(entry, data, at) == 1).sum() > len(data.y) / 2
        if name in (book.id_column, *subjects) or is_unique or (is_many and names_a_person(name)):
            found.append(name)
    return found


def anonymous(data: Dataset, used: Sequence[int]) -> Codebook:
    """Remarks and reasons quote values, and a test on a column that is no feature may name a patient."""
    book, entries = data.codebook, {}
    for at in used:
        if (name := book.columns[at]) in book.entries:
            entries[name] = _sealed(_blurred(book.entries[name]), data, at)
    tests = [*filter(None, map(Condition.parse, book.where))]
    where = [test for test in tests if test.column in book.columns and test.column != book.id_column]
    tested = {test.column for test in (*where, Condition.parse(book.target)) if test} | {book.target}
    named = " ".join([book.target, *book.classes, *map(str, where), *book.relabel, *book.missing]).casefold()
    # The outcome's column may hold free text, of which a test or --positive names only a part.
    words = [*book.labels, *(word for entry in book.tested.values() for word in entry.value_labels.values())]
    hidden = {word: sealed(word) for word in words if word.casefold() not in named and not marks_of(word)}
    return book.model_copy(
        update={
            "entries": entries,
            "set_aside": {name: reason * (name == book.id_column) for name, reason in book.set_aside.items()},
            "labels": tuple(hidden.get(label, label) for label in book.labels),
            "tested": {
                name: reworded(_blurred(book.tested[name]), hidden) for name in book.tested if name in tested
            },
            "scores": {
                name: score.model_copy(update={"entry": _blurred(score.entry)})
                for name, score in book.scores.items()
            },
            "where": tuple(map(str, where)),
        }
    )


def _sealed(entry: Entry, data: Dataset, at: int) -> Entry:
    if not entry.levels:
        return entry
    counts = dict(zip(entry.levels, _level_counts(entry, data, at), strict=False))
    gaps = {item.rpartition("=")[2].casefold() for item in data.codebook.missing}
    words = (word for word in (*entry.levels, *entry.value_labels.values()) if word.casefold() not in gaps)
    return reworded(
        entry, {word: sealed(word) for word in words if counts.get(word, 0) < _FEWEST_ROWS_A_LEVEL}
    )


def _level_counts(entry: Entry, data: Dataset, at: int) -> np.ndarray:
    values = data.X[:, at]
    counts = np.bincount(values[values >= 0].astype(int), minlength=max(len(entry.levels), 2))
    return np.repeat(counts[1], len(entry.levels)) if entry.form == "presence" else counts


def _blurred(entry: Entry) -> Entry:
    """The lowest and highest values are single patients', so they are rounded outward."""
    changes: dict[str, object] = {"remark": ""}
    if entry.kind == Kind.NUMBER and entry.limits:
        low, high = entry.limits
        digits = 1 - math.floor(math.log10(high - low or abs(high) or 1))
        step = 10.0**-digits
        ends = math.floor(round(low / step, 6)), math.ceil(round(high / step, 6))
        changes["limits"] = tuple(round(end * step, digits) for end in ends)
        changes["percentiles"] = entry.percentiles and tuple(
            round(value, max(digits, 1 - math.floor(math.log10(abs(value))))) for value in entry.percentiles
        )
    return entry.model_copy(update=changes)
