"""The columns that a target names: one, a list of outcomes, or the one-hot columns of one outcome."""

import csv
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from binfeat_dask.data.conditions import Condition
from binfeat_dask.data.levels import read_levels
from binfeat_dask.data.patterns import match_names, matches
from binfeat_dask.data.spec import DataSpec
from binfeat_dask.data.table import Table
from binfeat_dask.data.wording import count, some
from binfeat_dask.errors import InputError


def items_of(target: str) -> list[str]:
    """
    >>> items_of('azm, "age, years > 60",PDOC*')
    ['azm', 'age, years > 60', 'PDOC*']
    """
    return [item.strip() for row in csv.reader([target], skipinitialspace=True) for item in row if item]


def column_of(target: str, names: Collection[str]) -> str:
    """The one that it names or tests."""
    return test.column if (test := Condition.unless_named(target, names)) else target


def columns_of(targets: Iterable[str], names: Collection[str]) -> list[str]:
    """Those among `names` that these name, test or match."""
    return [name for target in targets for name in matches(column_of(target, names), names)]


def usual_targets(names: Iterable[str]) -> list[str]:
    """Those that are taken for the target if none is named."""
    return [name for name in names if name.casefold() in ("target", "class", "label")]


def named_outcomes(spec: DataSpec) -> list[str]:
    """The target and the outcomes beside it, as they are written."""
    return [*filter(None, [spec.target]), *spec.outcomes, *items_of(spec.target or "") * bool(spec.one_hot)]


def with_cells(table: Table, columns: Mapping[str, pd.Series]) -> Table:
    wider = table.with_columns(list(columns), np.zeros((len(table), len(columns)), np.int8))
    return replace(wider, others={**table.others, **dict(enumerate(columns.values(), len(table.names)))})


def with_one_hot(table: Table, target: str) -> Table:
    """With a column named `target`, which says for each row which of the target's columns holds its 1."""
    members = list(dict.fromkeys(match_names(items_of(target), table.positions, "--target")))
    if len(members) < 2:
        raise InputError(f"--one-hot takes a column for each class, and {target!r} is only one. List them.")
    marks = np.zeros((len(members), len(table)), bool)
    for marked, name in zip(marks, members, strict=True):
        levels = read_levels(table.cells(name), "words")
        if (bits := levels.bits()) is None:
            raise InputError(f"--one-hot takes 0/1 columns, and {name!r} holds {some(levels.names)}.")
        marked[:] = levels.spread(bits, 0)
    if len(several := np.flatnonzero(marks.sum(axis=0) > 1)):
        raise InputError(
            f"--one-hot gives a row one class, but there are several in {count(len(several), 'row')}: row "
            f"{several[0] + 1} has {some(np.array(members)[marks[:, several[0]]])}. Correct that, or leave "
            "--one-hot out to predict each column on its own."
        )
    labels = pd.Categorical.from_codes(np.where(marks.any(axis=0), marks.argmax(axis=0), -1), members)
    return with_cells(table, {target: pd.Series(labels)})
