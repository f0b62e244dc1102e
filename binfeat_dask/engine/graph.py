"""From a plan's nodes to Dask tasks, a batch of cells at a time."""

import warnings
from functools import partial
from typing import Any
from uuid import uuid4

from dask import delayed
from distributed import Client, Future

from binfeat_dask.grid.outcome import run_step
from binfeat_dask.grid.plan import Node


class Submitter:
    """Submits one dataset's cells. It holds a shared step only while cells that need it are to come."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self._held: dict[Node, Future] = {}
        # Two runs on one cluster must not take each other's results, least of all failures.
        self._token = uuid4().hex[:8]

    def submit(self, cells: list[Node]) -> dict[Node, Future]:
        """Futures for the cells, and for the costly steps that they are the first to need."""
        tasks: dict[Node, Any] = {}
        for cell in cells:
            self._task(cell, tasks)
        wanted = [node for node in tasks if node.is_cell or node.is_costly or node.n_waiting]
        # The dataset goes in the graph, where it outlives any worker; Dask would rather it were scattered.
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            futures = self._client.compute(
                [tasks[node] for node in wanted], optimize_graph=False, fifo_timeout=0
            )
        submitted = dict(zip(wanted, futures, strict=True))
        self._held = {node: future for node, future in (self._held | submitted).items() if node.n_waiting}
        return {node: future for node, future in submitted.items() if node.is_cell or node.is_costly}

    def _task(self, node: Node, tasks: dict[Node, Any]) -> Any:
        if node in self._held:
            return self._held[node]
        if node not in tasks:
            # The dashboard names a progress bar by what comes before the first hyphen.
            bar = f"fit_{node.name}" if node.is_cell else node.name
            key = f"{bar}-{self._token}{node.id}"
            inputs = [self._task(parent, tasks) for parent in node.parents]
            for parent in node.parents:
                parent.n_waiting -= 1
            work = (
                partial(run_step, node.name, node.function) if node.function else partial(_given, node.value)
            )
            tasks[node] = delayed(work, name=bar, traverse=False)(*inputs, dask_key_name=key)
        return tasks[node]


def _given(value: Any) -> Any:
    return value
