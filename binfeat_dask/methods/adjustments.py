"""What a method says when it cannot follow its settings on the rows that it is given."""

import warnings
from enum import StrEnum
from typing import Any


class Cause(StrEnum):
    """Stores hold these values, so none is ever renamed."""

    SETTING_CHANGED = "setting_changed"
    NOT_CONVERGED = "not_converged"
    NO_ROWS_ADDED = "no_rows_added"
    TOO_FEW_ROWS = "too_few_rows"
    NO_VARIATION = "no_variation"
    COLUMNS_NOT_BINARY = "columns_not_binary"
    WEIGHTS_IGNORED = "weights_ignored"
    ZERO_COEFFICIENTS = "zero_coefficients"
    ROWS_UNCHANGED = "rows_unchanged"
    CLASS_REMOVED = "class_removed"
    WEIGHTED_DRAW = "weighted_draw"
    NO_SCORES = "no_scores"
    # Any other warning, such as a plug-in's.
    OTHER = "other"


class AdjustedWarning(UserWarning):
    """An estimator did something other than what it was set to do. `label` is the class concerned, if any.

    >>> str(AdjustedWarning("k lowered from 5 to 2", Cause.SETTING_CHANGED, {"asked": 5, "used": 2}, label=1))
    'class 1: k lowered from 5 to 2'
    """

    def __init__(self, text: str, kind: Cause, numbers: dict[str, float], label: Any = None) -> None:
        super().__init__(text, kind, numbers, label)
        self.text, self.kind, self.numbers, self.label = text, kind, numbers, label

    def __str__(self) -> str:
        return self.text if self.label is None else f"class {self.label}: {self.text}"


def announce(estimator: Any, kind: Cause, text: str, label: Any = None, **numbers: Any) -> None:
    """Warn, and keep the note in `estimator.notes_`, which `fit` has emptied. The numbers fill in `text`."""
    plain = {name: float(number) for name, number in numbers.items()}
    warning = AdjustedWarning(text.format(**numbers), kind, plain, label)
    estimator.notes_.append(str(warning))
    warnings.warn(warning, stacklevel=3)


def at_most(estimator: Any, setting: str, limit: Any, label: Any = None, why: str = "") -> int:
    """A whole-number setting, lowered with a note if it is above the limit."""
    asked = getattr(estimator, setting)
    if asked > limit:
        text = setting + " lowered from {asked} to {used}" + why
        announce(estimator, Cause.SETTING_CHANGED, text, label, asked=asked, used=limit)
    return int(min(asked, limit))
