"""A rare class that is likely a slip of the pen for a common one."""

import re
from collections.abc import Collection
from difflib import SequenceMatcher

from binfeat_dask.data.conditions import Condition
from binfeat_dask.data.levels import Levels, fold
from binfeat_dask.data.limits import MOST_CLASSES
from binfeat_dask.data.numbers import marks_of
from binfeat_dask.data.wording import count
from binfeat_dask.errors import InputError

_MOST_MISSPELT_ROWS = 2
_SERIES = re.compile(r"(.*?[^\W\d])(?:[ _-]?\d+[a-d]?|[ _-](?:[ivx]+[a-d]?|\w))")


def check_spelling(name: str, labels: Levels, test: Condition | None, confirmed: Collection[str]) -> None:
    sizes = dict(zip(labels.names, labels.counts().tolist(), strict=True))
    common = [label for label, size in sizes.items() if size > _MOST_MISSPELT_ROWS]
    if not 2 <= len(common) <= MOST_CLASSES:
        return
    for label, size in sizes.items():
        if size > _MOST_MISSPELT_ROWS or label in confirmed or (test and label in test.value.split("|")):
            continue
        meant = max(common, key=lambda other: _likeness(fold(label), fold(other)))
        # Among many grades, 11 is one more; beside 0 and 1 it is a slip.
        if _likeness(fold(label), fold(meant)) >= 0.5 and (len(common) == 2 or not marks_of(label)):
            mend = "" if test else f" or with --relabel '{label}={meant}'"
            raise InputError(
                f"the target {name!r} holds {label!r} in {count(size, 'row')}, which looks like "
                f"a misspelling of {meant!r}. Correct it in the file{mend}. "
                f"If it is a class of its own, give --relabel '{label}={label}'."
            )


def _likeness(label: str, other: str) -> float:
    """From 0 to 1. Names in a series, such as stage II and stage III, are not alike."""
    ours, theirs = _SERIES.fullmatch(label), _SERIES.fullmatch(other)
    if ours and theirs and ours[1] == theirs[1] and label != other:
        return 0
    if (
        label.translate(str.maketrans("oli", "011")) == other
        or sorted(label) == sorted(other)
        or label.startswith(other)
        or other.startswith(label)
    ):
        return 0.9
    ratio = SequenceMatcher(None, label, other).ratio()
    return ratio if ratio >= 0.65 or len(label) == len(other) == 2 else 0
