"""From a plan's nodes to Dask tasks, a batch of cells at a time."""

import operator
import pickle
import pkgutil
import warnings
from collections.abc import Iterable
from functools import partial
from typing import Any
from uuid import uuid4

import dask
from dask.highlevelgraph import HighLevelGraph, MaterializedLayer
from dask.task_spec import Task, TaskRef
from distributed import Client, Future

from binfeat_dask.engine.isolation import Terms, run_isolated
from binfeat_dask.experiment.node import Node
from binfeat_dask.steps.outcome import run_step

# Tasks find our code by name as they run. So a scheduler needs none of it, and a worker that lacks it
# gives an error, where a task that it cannot unpickle would bring it down.
_call = dask.delayed(operator.call)
_RUN = Task(None, pkgutil.resolve_name, f"{run_isolated.__module__}:{run_isolated.__name__}")


class Submitter:
    """Submits one dataset's cells. It holds a shared step only while cells that need it are to come."""

    def __init__(self, client: Client, terms: Terms) -> None:
        self._client, self._terms = client, pickle.dumps(tuple(terms))
        self._held: dict[Node, Future] = {}
        # Two runs on one cluster must not take each other's results, least of all failures.
        self._token = terms.run + uuid4().hex[:8]

    def submit(self, cells: list[Node]) -> dict[Node, Future]:
        """Futures for the cells, and for the costly steps that they are the first to need."""
        tasks: dict[Node, Any] = {}
        for cell in cells:
            self._task(cell, tasks)
        wanted = [node for node in tasks if node.is_cell or node.is_costly or node.n_waiting > 0]
        # The dataset goes in the graph, where it outlives any worker; Dask would rather it were scattered.
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            futures = self._client.get(
                _merged(tasks), [tasks[node].key for node in wanted], sync=False, fifo_timeout=0
            )
        submitted = dict(zip(wanted, futures, strict=True))
        self._held = {node: future for node, future in (self._held | submitted).items() if node.n_waiting > 0}
        return {node: future for node, future in submitted.items() if node.is_cell or node.is_costly}

    def _task(self, node: Node, tasks: dict[Node, Any]) -> Any:
        if node in self._held:
            return TaskRef(self._held[node].key)
        if node not in tasks:
            inputs = [self._task(parent, tasks) for parent in node.parents]
            for parent in node.parents:
                parent.n_waiting -= 1
            if node.function:
                step = pickle.dumps((partial(run_step, node.name, node.function), len(inputs)))
                work = (_RUN, self._terms, node.name, step, *inputs)
            else:
                work = (bytes, pickle.dumps(node.value, pickle.HIGHEST_PROTOCOL))
            # The dashboard names a progress bar by what comes before the first hyphen.
            bar = f"fit_{node.name}" if node.is_cell else node.name
            tasks[node] = _call(*work, dask_key_name=f"{bar}-{self._token}{node.id}")
        return tasks[node]


def _merged(tasks: dict[Node, Any]) -> HighLevelGraph:
    """One graph of two layers. `Client.compute` would optimise and send a layer for each task."""
    # Long steps go first, with what they wait for, so that none is left to run alone at the end.
    urgent = lineage(node for node in tasks if node.is_costly and node.function)
    first: dict[str, Task] = {}
    rest: dict[str, Task] = {}
    for node, call in tasks.items():
        (first if node in urgent else rest)[call.key] = call.dask[call.key]
    layers = {
        "first": MaterializedLayer(first, annotations={"priority": 1}),
        "rest": MaterializedLayer(rest),
    }
    return HighLevelGraph(layers, {"first": set(), "rest": {"first"}})


def lineage(nodes: Iterable[Node]) -> set[Node]:
    """The nodes and all that they descend from."""
    found, unseen = set[Node](), list(nodes)
    while unseen:
        if (node := unseen.pop()) not in found:
            found.add(node)
            unseen += node.parents
    return found


def count_waiting_anew(cells: list[Node]) -> None:
    """For cells that are to be submitted again, so that they share their steps as they did at first."""
    nodes = lineage(cells)
    for node in nodes:
        # A root's count is infinite, and stays so.
        node.n_waiting = node.n_waiting if node.n_waiting == float("inf") else 0
    for node in nodes:
        for parent in node.parents:
            parent.n_waiting += 1
