"""Which rows are used, and the class of each."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from binfeat_dask.datasets.cells import Levels, read_levels
from binfeat_dask.datasets.conditions import Condition
from binfeat_dask.datasets.numbers import marks_of
from binfeat_dask.datasets.sources import Sources, find_level
from binfeat_dask.datasets.wording import count, some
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
    spec = sources.spec
    rows, notices = _filter_rows(sources)
    name = spec.target or _default_target(sources)
    condition = None if name in sources.names else Condition.parse(name)
    name = condition.column if condition else name
    if sources.labels and name not in sources.labels.reader.table.positions:
        advice = suggest(name, sources.labels.reader.table.names)
        raise InputError(f"{sources.labels.name} has no column {name!r} for --target. {advice}")
    if condition:
        classes = Levels(
            (str(condition.opposite()), str(condition)), sources.test(condition, rows, "--target")
        )
    else:
        sources.require(name, "--target")
        classes = _unify_bits(sources.levels(name, rows))
    if spec.relabel:
        classes = _relabel(classes, spec.relabel)
    labelled = classes.codes >= 0
    # The join has already named the samples that the labels file lacks.
    blank = rows[~labelled & (sources.labels.join.rows[rows] >= 0 if sources.labels else True)]
    if len(blank):
        which = [(sources.ids and sources.ids[row]) or f"row {row + 1}" for row in blank]
        notices.append(f"Left out {count(len(blank), 'sample')} with no value of {name!r}: {some(which)}.")
    classes = Levels(classes.names, classes.codes[labelled])
    _check_classes(name, classes, spec.positive)
    return Target(name, rows[labelled], *_choose_positive(classes, spec.positive), notices)


def _filter_rows(sources: Sources) -> tuple[np.ndarray, list[str]]:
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


def _default_target(sources: Sources) -> str:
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
            f"the target {name!r} has {found}, and two classes are needed. Check --target and --where."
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


def _choose_positive(classes: Levels, given: str | None) -> tuple[Levels, str | None]:
    if given is None:
        # Of two equal classes, the later: 1 rather than 0.
        return classes, classes.names[1 - classes.counts()[::-1].argmin()] if len(
            classes.names
        ) == 2 else None
    code = find_level(classes, given, "--positive")
    positive = classes.names[code]
    if len(classes.names) > 2:
        classes = Levels((f"not {positive}", positive), (classes.codes == code).astype(np.int64))
    return classes, positive
