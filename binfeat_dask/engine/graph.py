"""From a plan's nodes to Dask tasks, a batch of cells at a time."""

import pickle
import warnings
from contextlib import nullcontext
from functools import partial
from typing import Any
from uuid import uuid4

import dask
from distributed import Client, Future

from binfeat_dask.engine.isolation import Terms, run_isolated
from binfeat_dask.grid.outcome import run_step
from binfeat_dask.grid.plan import Node


class Submitter:
    """Submits one dataset's cells. It holds a shared step only while cells that need it are to come."""

    def __init__(self, client: Client, terms: Terms) -> None:
        self._client, self._terms = client, terms
        self._held: dict[Node, Future] = {}
        # Two runs on one cluster must not take each other's results, least of all failures.
        self._token = uuid4().hex[:8]

    def submit(self, cells: list[Node]) -> dict[Node, Future]:
        """Futures for the cells, and for the costly steps that they are the first to need."""
        tasks: dict[Node, Any] = {}
        for cell in cells:
            self._task(cell, tasks)
        wanted = [node for node in tasks if node.is_cell or node.is_costly or node.n_waiting > 0]
        # The dataset goes in the graph, where it outlives any worker; Dask would rather it were scattered.
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            futures = self._client.compute(
                [tasks[node] for node in wanted], optimize_graph=False, fifo_timeout=0
            )
        submitted = dict(zip(wanted, futures, strict=True))
        self._held = {node: future for node, future in (self._held | submitted).items() if node.n_waiting > 0}
        return {node: future for node, future in submitted.items() if node.is_cell or node.is_costly}

    def _task(self, node: Node, tasks: dict[Node, Any]) -> Any:
        if node in self._held:
            return self._held[node]
        if node not in tasks:
            inputs = [self._task(parent, tasks) for parent in node.parents]
            for parent in node.parents:
                parent.n_waiting -= 1
            if node.function:
                step = pickle.dumps((partial(run_step, node.name, node.function), len(inputs)))
                work = partial(run_isolated, self._terms, node.name, step)
            else:
                work = partial(bytes, pickle.dumps(node.value, pickle.HIGHEST_PROTOCOL))
            # The dashboard names a progress bar by what comes before the first hyphen.
            bar = f"fit_{node.name}" if node.is_cell else node.name
            # Long steps go first, so that none is left to run alone at the end.
            with dask.annotate(priority=1) if node.is_costly else nullcontext():
                call = dask.delayed(work, name=bar, traverse=False)
                tasks[node] = call(*inputs, dask_key_name=f"{bar}-{self._token}{node.id}")
        return tasks[node]
