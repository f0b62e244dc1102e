"""Running one step: its errors and warnings become values."""

import re
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from binfeat_dask.steps.step import Step
from binfeat_dask.steps.values import Failure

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
        return Failure(_note(name, f"{type(error).__name__}: {error}"))


@contextmanager
def noting(step: Step, classes: tuple[str, ...]) -> Iterator[list[str]]:
    """Gives a list that holds, once the block ends, what the step warned of."""
    notes: list[str] = []
    with warnings.catch_warnings(record=True, action="always") as caught:
        yield notes
    said = (str(warning.message) for warning in caught if not issubclass(warning.category, _ABOUT_THE_CODE))
    for message in dict.fromkeys(said):
        if not step.method.plug_in:
            # Our methods know a class by its position only.
            message = re.sub(r"^class (\d+):", lambda found: f"class {classes[int(found[1])]}:", message)
        notes.append(_note(step.method.name, message))


def _note(name: str, message: str) -> str:
    return f"{name}: {' '.join(message.split())}"[:_LONGEST_NOTE]
