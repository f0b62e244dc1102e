"""Running one step: its errors and warnings become values."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from binfeat_dask.methods.adjustments import AdjustedWarning, Cause
from binfeat_dask.steps.step import Step
from binfeat_dask.steps.values import Adjustment, Failure

_LONGEST_NOTE = 500
_ABOUT_THE_CODE = (
    DeprecationWarning,
    PendingDeprecationWarning,
    FutureWarning,
    ImportWarning,
    ResourceWarning,
)


def run_step(name: str, function: Callable[..., Any], *inputs: Any) -> Any:
    """The step's result, or the first failure among its inputs, or its own."""
    for value in inputs:
        if isinstance(value, Failure):
            return value
    try:
        return function(*inputs)
    except (Exception, SystemExit) as error:
        return Failure(_one_line(f"{name}: {type(error).__name__}: {error}"))


@contextmanager
def adjusting(step: Step, classes: tuple[str, ...]) -> Iterator[list[Adjustment]]:
    """Gives a list to which, once the block ends, all that the step warned of is added."""
    adjustments: list[Adjustment] = []
    with warnings.catch_warnings(record=True, action="always") as caught:
        yield adjustments
    said = (warning.message for warning in caught if not issubclass(warning.category, _ABOUT_THE_CODE))
    adjustments += dict.fromkeys(_adjustment(step.method.name, warning, classes) for warning in said)


def _adjustment(name: str, warning: Warning | str, classes: tuple[str, ...]) -> Adjustment:
    if not isinstance(warning, AdjustedWarning):
        return Adjustment(Cause.OTHER, name, _one_line(str(warning)))
    # An estimator knows a class by its position only, unless a plug-in has labelled the rows anew.
    label = dict(enumerate(classes)).get(warning.label, warning.label)
    return Adjustment(
        warning.kind, name, warning.text, warning.numbers, None if label is None else str(label)
    )


def _one_line(message: str) -> str:
    return " ".join(message.split())[:_LONGEST_NOTE]
