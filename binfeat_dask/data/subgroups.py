"""The subgroups that figures are broken down by: a column's values, or the two sides of a test."""

from collections.abc import Sequence

import numpy as np

from binfeat_dask.data.conditions import Condition
from binfeat_dask.data.filters import holds, tested_levels
from binfeat_dask.data.groups import NO_GROUP
from binfeat_dask.data.levels import Levels
from binfeat_dask.data.sources import Sources
from binfeat_dask.data.targets import items_of
from binfeat_dask.errors import InputError

GROUPS = "groups"
_MOST_SUBGROUPS = 200
# For each column or test, a name for each row, or "" where it has no value.
Subgroups = dict[str, np.ndarray]


def subgroup_items(text: str, sources: Sources) -> list[str]:
    """They are parted by commas, as in `sex,age>=65`."""
    return [text] if text in sources.names else list(dict.fromkeys(items_of(text) or [text]))


def read_subgroup(item: str, sources: Sources, rows: np.ndarray, groups: Sequence[str] | None) -> np.ndarray:
    if item == GROUPS and item not in sources.names:
        if groups is None:
            raise InputError("it has no groups, and no column named 'groups'. Name one of its columns.")
        return checked(["" if group == NO_GROUP else group for group in groups], len(rows))
    if test := Condition.unless_named(item, sources.names):
        outcome = holds(test, sources, rows, "--subgroup").clip(min=-1)
        return Levels((str(test.opposite()), str(test)), outcome).texts()
    sources.require(item, "--subgroup")
    return checked(tested_levels(sources, item, rows).texts().tolist(), len(rows))


def subgroup_test(item: str, names: np.ndarray) -> Condition | None:
    """The test whose sides these names are. A column's own name may only look like one."""
    test = Condition.parse(item)
    return test if test and {*names} <= {"", str(test), str(test.opposite())} else None


def checked(names: Sequence[str], n_rows: int) -> np.ndarray:
    if len(names) != n_rows:
        raise InputError(f"the subgroup has {len(names):,} values for {n_rows:,} rows. Give one a row.")
    if len(set(names)) > _MOST_SUBGROUPS:
        raise InputError(
            f"the subgroup has {len(set(names)):,} different values, and the limit is {_MOST_SUBGROUPS}. "
            "Name a column of bands or sites, or a test such as 'age>=65'."
        )
    return np.array(names, object)
