"""Which rows are used, and the class of each."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import pandas as pd

from binfeat_dask.data.cells import Levels, read_levels
from binfeat_dask.data.conditions import Condition
from binfeat_dask.data.numbers import marks_of
from binfeat_dask.data.sources import Sources, find_level
from binfeat_dask.data.wording import count, some
from binfeat_dask.errors import InputError, suggest

_USUAL_NAMES = ("target", "class", "label")
MOST_CLASSES = 100


@dataclass(frozen=True)
class Target:
    column: str
    # The data's rows that pass the filters and have a label.
    rows: np.ndarray
    classes: Levels
    positive: str | None
    notices: list[str]


def read_target(sources: Sources) -> Target:
    rows, notices = filter_rows(sources)
    name, classes = read_labels(sources, sources.spec.target or default_target(sources), rows)
    labelled = classes.codes >= 0
    # The join has already named the samples that the labels file lacks.
    blank = rows[~labelled & (sources.labels.join.rows[rows] >= 0 if sources.labels else True)]
    if len(blank):
        which = [(sources.ids and sources.ids[row]) or f"row {sources.origin[row] + 1}" for row in blank]
        notices.append(f"Left out {count(len(blank), 'sample')} with no value of {name!r}: {some(which)}.")
    classes = Levels(classes.names, classes.codes[labelled])
    _check_classes(name, classes, sources.spec.positive)
    return Target(name, rows[labelled], *_choose_positive(classes, sources.spec.positive), notices)


def read_labels(
    sources: Sources, target: str, rows: np.ndarray, known: Collection[str] | None = None
) -> tuple[str, Levels]:
    """The column that `target` names or tests, and each row's class. `known` are training's classes."""
    condition = None if target in sources.names else Condition.parse(target)
    name = condition.column if condition else target
    if sources.labels and name not in sources.labels.reader.table.positions:
        advice = suggest(name, sources.labels.reader.table.names)
        raise InputError(f"{sources.labels.name} has no column {name!r} for --target. {advice}")
    if condition:
        names = (str(condition.opposite()), str(condition))
        classes = Levels(names, sources.test(condition, rows, "--target"))
    else:
        sources.require(name, "--target")
        classes = _unify_bits(sources.levels(name, rows, known))
    changes = {
        old: new
        for old, new in sources.spec.relabel.items()
        if sources.is_complete or classes.find(old) is not None
    }
    return name, _relabel(classes, changes) if sources.spec.relabel else classes


def filter_rows(sources: Sources) -> tuple[np.ndarray, list[str]]:
    rows, notices = np.arange(len(sources.table)), []
    for text in sources.spec.where:
        condition = Condition.parse(text)
        if condition is None:
            raise InputError(f"--where {text!r} is no test. Write COLUMN=VALUE, or use !=, <, <=, > or >=.")
        passed = rows[sources.test(condition, rows, "--where") == 1]
        if not len(passed):
            raise InputError(f"no row is left after --where '{condition}'. Loosen the tests.")
        notices.append(f"Kept the {len(passed):,} of {count(len(rows), 'row')} where {condition}.")
        rows = passed
    return rows, notices


def default_target(sources: Sources) -> str:
    if sources.labels is None and sources.table.genomic:
        raise InputError("a gene or variant table holds no classes. Name their file with --labels.")
    if sources.labels is None and sources.table.target:
        return sources.table.target
    names = sources.labels.value_columns if sources.labels else sources.table.names
    usual = [
        name for name in names if name.casefold() in _USUAL_NAMES or (sources.labels and len(names) == 1)
    ]
    if len(usual) != 1:
        raise InputError(
            "name the column to predict with --target, or a file of classes with --labels. "
            + suggest("", names)
        )
    return usual[0]


def _unify_bits(classes: Levels) -> Levels:
    """0 and 1 for true and false, or for a mix such as Y, yes and 1. Plain yes and no keep their names."""
    bits = classes.bits()
    if bits is None or (len(set(bits)) == len(bits) and "true" not in map(str.casefold, classes.names)):
        return classes
    return Levels(("0", "1"), classes.spread(bits, -1))


def _relabel(classes: Levels, changes: dict[str, str]) -> Levels:
    names = list(classes.names)
    for old, new in changes.items():
        existing = classes.find(new) if new.casefold() in map(str.casefold, classes.names) else None
        names[find_level(classes, old, "--relabel")] = new if existing is None else classes.names[existing]
    return read_levels(pd.Series(classes.spread(names, "")))


def _check_classes(name: str, classes: Levels, positive: str | None) -> None:
    present = [label for label, n_rows in zip(classes.names, classes.counts(), strict=True) if n_rows]
    if len(present) < 2:
        found = f"one class only, {present[0]!r}" if present else "no values"
        raise InputError(
            f"the target {name!r} has {found}, and two classes are needed. "
            "Check --target, --where and --missing."
        )
    if infinite := [label for label in present if label.casefold().lstrip("+-") in ("inf", "infinity")]:
        raise InputError(f"the target {name!r} holds {some(infinite)}. Correct it, or list it in --missing.")
    if positive is None and len(present) > min(MOST_CLASSES, max(10, len(classes.codes) / 3)):
        example = (
            f"'{name} > {present[len(present) // 2]}'" if marks_of(present[0]) else f"'{name} = {present[0]}'"
        )
        raise InputError(
            f"the target {name!r} has {len(present):,} different values, too many for classes. "
            f"Make two of them, as in --target {example}."
        )


def against_the_rest(positive: str) -> tuple[str, str]:
    return f"not {positive}", positive


def _choose_positive(classes: Levels, given: str | None) -> tuple[Levels, str | None]:
    if given is None:
        # Of two equal classes, the later: 1 rather than 0.
        minority = classes.names[-1 - classes.counts()[::-1].argmin()]
        return classes, minority if len(classes.names) == 2 else None
    code = find_level(classes, given, "--positive")
    positive = classes.names[code]
    if len(classes.names) > 2:
        classes = Levels(against_the_rest(positive), (classes.codes == code).astype(np.int64))
    return classes, positive
