"""One run of one step on one split. Only the engine runs it."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from binfeat_dask.data.dataset import Dataset
from binfeat_dask.methods.registry import Method
from binfeat_dask.steps.values import Split


@dataclass(frozen=True, eq=False)
class Place:
    """Where in the store's tables a node's result goes."""

    dataset_name: str
    dataset: Dataset
    split: Split
    # A cell's extractor, oversampler and classifier; a ranking's selector and the oversampler that it saw.
    labels: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Node:
    # Nodes with one id have one result.
    id: str
    # What the dashboard and notes call the step.
    name: str
    # Called with the parents' results. None if the result is already known, as `value`.
    function: Callable[..., Any] | None
    parents: tuple["Node", ...] = ()
    value: Any = None
    # The method that it fits, which is loaded before a time limit starts to count.
    method: Method | None = None
    place: Place | None = None
    is_cell: bool = False
    # Whether its result is worth keeping in the cache.
    is_costly: bool = False


def lineage(nodes: Iterable[Node]) -> list[Node]:
    """The nodes and all that they descend from, each once."""
    found: dict[str, Node] = {}
    unseen = list(nodes)
    for node in unseen:
        if node.id not in found:
            found[node.id] = node
            unseen += node.parents
    return list(found.values())


def count_uses(wanted: list[Node]) -> Counter[str]:
    """How often each node's result is needed: by its children, and by the caller."""
    return Counter(
        node.id for node in (*wanted, *(parent for node in lineage(wanted) for parent in node.parents))
    )
