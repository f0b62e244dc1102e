"""From a plan's nodes to Dask tasks, a batch of cells at a time."""

import operator
import pickle
import pkgutil
import warnings
from collections import Counter
from collections.abc import Generator, Iterable, Iterator
from itertools import islice
from typing import Any
from uuid import uuid4

import dask
from dask.highlevelgraph import HighLevelGraph, MaterializedLayer
from dask.task_spec import Task, TaskRef
from distributed import Client, Future

from binfeat_dask.engine.step_process import pickled_step
from binfeat_dask.engine.task import RunSettings, run_task
from binfeat_dask.experiment.node import Node, count_uses, lineage

# Tasks find our code by name as they run. So a scheduler needs none of it, and a worker that lacks it
# gives an error, where a task that it cannot unpickle would bring it down.
_call = dask.delayed(operator.call)
_RUN = Task(None, pkgutil.resolve_name, f"{run_task.__module__}:{run_task.__name__}")


Futures = dict[Node, Future]


class Submitter:
    """Holds a shared step's result only while nodes that need it are still to be submitted."""

    def __init__(self, client: Client, settings: RunSettings) -> None:
        self._client, self._settings = client, pickle.dumps(tuple(settings))
        self._held: dict[str, Future] = {}
        self._uses_left = Counter[str]()
        # The latest list's datasets, which the next list is likely to need too.
        self._datasets: set[str] = set()
        # Two runs on one cluster must not take each other's results, least of all failures.
        self._token = settings.run + uuid4().hex[:8]

    def batches(self, work: Iterable[list[Node]], size: int) -> Generator[tuple[Futures, Futures]]:
        """Submits `size` nodes at a time. Gives their futures, and those of their new costly steps."""
        nodes = self._counted(work)
        while batch := list(islice(nodes, size)):
            yield self._submit(batch)
        self._held = {}

    def _counted(self, work: Iterable[list[Node]]) -> Iterator[Node]:
        for nodes in filter(None, work):
            self._datasets = {node.id for node in lineage(nodes) if not (node.function or node.is_costly)}
            self._uses_left += count_uses(nodes)
            yield from nodes

    def _is_needed(self, node_id: str) -> bool:
        return self._uses_left[node_id] > 0 or node_id in self._datasets

    def _submit(self, batch: list[Node]) -> tuple[Futures, Futures]:
        tasks: dict[str, tuple[Node, Any]] = {}
        for node in batch:
            self._task(node, tasks)
        asked = {node.id for node in batch}
        costly = [node for node, _ in tasks.values() if node.is_costly and node.id not in asked]
        kept = [
            id_ for id_, (node, _) in tasks.items() if id_ in asked or node.is_costly or self._is_needed(id_)
        ]
        # The dataset goes in the graph, where it outlives any worker; Dask would rather it were scattered.
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            keys = [tasks[id_][1].key for id_ in kept]
            submitted = self._client.get(_merged(tasks), keys, sync=False, fifo_timeout=0) if keys else []
        futures = self._held | dict(zip(kept, submitted, strict=True))
        self._held = {id_: future for id_, future in futures.items() if self._is_needed(id_)}
        return {node: futures[node.id] for node in batch}, {node: futures[node.id] for node in costly}

    def _task(self, node: Node, tasks: dict[str, tuple[Node, Any]]) -> Any:
        self._uses_left[node.id] -= 1
        if node.id in self._held:
            return TaskRef(self._held[node.id].key)
        if node.id not in tasks:
            inputs = [self._task(parent, tasks) for parent in node.parents]
            if node.function:
                work = (_RUN, self._settings, node.name, pickled_step(node), *inputs)
            else:
                work = (bytes, pickle.dumps(node.value, pickle.HIGHEST_PROTOCOL))
            # The dashboard names a progress bar by what comes before the first hyphen.
            bar = f"fit_{node.name}" if node.is_cell else node.name
            tasks[node.id] = node, _call(*work, dask_key_name=f"{bar}-{self._token}{node.id}")
        return tasks[node.id][1]


def _merged(tasks: dict[str, tuple[Node, Any]]) -> HighLevelGraph:
    """One graph of two layers. `Client.compute` would optimise and send a layer for each task."""
    # Long steps go first, with what they wait for, so that none is left to run alone at the end.
    urgent = {
        node.id for node in lineage(node for node, _ in tasks.values() if node.is_costly and node.function)
    }
    first: dict[str, Task] = {}
    rest: dict[str, Task] = {}
    for node, call in tasks.values():
        (first if node.id in urgent else rest)[call.key] = call.dask[call.key]
    layers = {
        "first": MaterializedLayer(first, annotations={"priority": 1}),
        "rest": MaterializedLayer(rest),
    }
    return HighLevelGraph(layers, {"first": set(), "rest": {"first"}})
