"""From a target such as `a,b` or `PDOC*` to a dataset for each outcome."""

import re
from collections.abc import Collection
from copy import copy
from typing import Any, NamedTuple

from binfeat_dask.data.classes import read_labels
from binfeat_dask.data.conditions import Condition
from binfeat_dask.data.filters import as_labelled, filter_rows
from binfeat_dask.data.holdout import training_part
from binfeat_dask.data.load import read_sources
from binfeat_dask.data.patterns import match_names
from binfeat_dask.data.sources import Sources
from binfeat_dask.data.spec import DataSpec
from binfeat_dask.data.targets import column_of, items_of
from binfeat_dask.data.wording import count
from binfeat_dask.errors import InputError

FEWEST_CASES = 5
_MAY_BE_SEVERAL = re.compile(r"[,*?]|\.\.")


class Outcome(NamedTuple):
    # The dataset that the job names, and how to read it for this outcome.
    table: str
    spec: DataSpec
    # Why it is not run, if it is not.
    skipped: str = ""


def find_outcomes(name: str, spec: DataSpec, **in_memory: Any) -> dict[str, Outcome]:
    """By their targets. There are none if the target is a single column or a test on one."""
    if spec.one_hot or not _MAY_BE_SEVERAL.search(text := spec.target or ""):
        return {}
    items = items_of(text)
    spec = spec.model_copy(update={"outcomes": list(dict.fromkeys([*items, *spec.outcomes]))})
    whole = read_sources(name, spec, **in_memory)[0]
    names = whole.names
    if labels := whole.labels:
        names = dict.fromkeys(column for column in labels.table.names if column != labels.join.id_column)
    is_list = len(items) > 1 and all(column_of(item, names) in names for item in items)
    if text in names or (not is_list and column_of(text, names) in names):
        return {}
    targets = dict.fromkeys(target for item in items for target in _targets(item, names))
    training = training_part(_about(whole, next(iter(targets))))
    rows, outcomes = filter_rows(training)[0], {}
    for target in targets:
        labelled = read_labels(_about(whole, target), target, whole.origin)[2]
        cells = whole.cells(column_of(target, names), whole.origin)
        relabel = {
            old: new
            for old, new in spec.relabel.items()
            if labelled.find(as_labelled(old, cells)) is not None
        }
        own = _about(training, target, relabel)
        classes = read_labels(own, target, rows)[2]
        sizes = dict(zip(classes.names, classes.counts().tolist(), strict=True))
        if spec.positive is not None:
            code = classes.find(as_labelled(spec.positive, cells))
            n_cases = 0 if code is None else sizes[classes.names[code]]
            sizes = {spec.positive: n_cases, f"not {spec.positive}": sum(sizes.values()) - n_cases}
        outcomes[target] = Outcome(name, own.spec, _too_few(sizes))
    if unused := spec.relabel.keys() - {old for outcome in outcomes.values() for old in outcome.spec.relabel}:
        raise InputError(f"--relabel: no outcome has the value {min(unused)!r}. Check its spelling.")
    return outcomes


def _targets(item: str, names: Collection[str]) -> list[str]:
    """A test on a pattern is that test on each of its columns."""
    test = Condition.unless_named(item, names)
    columns = match_names([test.column if test else item], names, "--target")
    return [str(Condition(column, test.sign, test.value)) for column in columns] if test else columns


def _about(sources: Sources, target: str, relabel: dict[str, str] | None = None) -> Sources:
    own = copy(sources)
    own.spec = sources.spec.model_copy(update={"target": target, "relabel": relabel or {}})
    # One outcome may lack a value that the others have.
    own.is_complete = False
    return own


def _too_few(sizes: dict[str, int]) -> str:
    largest = sorted(sizes.items(), key=lambda item: -item[1])[:2]
    if len(largest) == 2 and largest[1][1] >= FEWEST_CASES:
        return ""
    found = " and ".join(f"{count(size, 'row')} of class {label!r}" for label, size in largest)
    return f"it has {found or 'no labels'}, and two classes need {FEWEST_CASES} each."
