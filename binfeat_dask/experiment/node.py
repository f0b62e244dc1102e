"""One run of one step on one split."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from binfeat_dask.errors import InputError
from binfeat_dask.steps.outcome import run_step
from binfeat_dask.steps.values import Failure, Split

if TYPE_CHECKING:
    from binfeat_dask.experiment.plan import Plan


@dataclass(frozen=True, eq=False)
class Place:
    """Where in the store's tables a node's result goes."""

    plan: "Plan"
    split: Split
    # A cell's extractor, oversampler and classifier; a ranking's selector and the oversampler that it saw.
    labels: tuple[str, ...]


@dataclass(eq=False)
class Node:
    id: str
    # What the dashboard and notes call the step.
    name: str
    # Called with the parents' results. None if the result is already known, as `value`.
    function: Callable[..., Any] | None
    parents: tuple["Node", ...] = ()
    value: Any = None
    place: Place | None = None
    is_cell: bool = False
    # Whether its result is worth keeping in the cache.
    is_costly: bool = False
    # How many nodes that take its result have yet to be submitted.
    n_waiting: float = 0

    def evaluate(self) -> Any:
        """Its result, computed in this process, and once."""
        if self.function:
            inputs = [parent.evaluate() for parent in self.parents]
            self.value, self.function = run_step(self.name, self.function, *inputs), None
        return self.value

    def result(self) -> Any:
        """As `evaluate`, on one thread as a worker would, but a failure is raised."""
        from threadpoolctl import threadpool_limits

        with threadpool_limits(1):
            if isinstance(value := self.evaluate(), Failure):
                raise InputError(f"{value.note}. Name another pipeline.")
        return value
