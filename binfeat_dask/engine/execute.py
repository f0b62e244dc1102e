"""Keeping a cluster busy with a bounded number of cells, and bringing back each result as it comes."""

import time
from collections.abc import Callable, Generator, Iterable, Iterator
from itertools import islice
from typing import Any

from distributed import Client, Future, KilledWorker

from binfeat_dask.engine.graph import Submitter
from binfeat_dask.errors import RunError
from binfeat_dask.grid.plan import Node
from binfeat_dask.grid.values import Failure

_BATCH_CELLS = 250
_CELLS_IN_FLIGHT_A_THREAD = 250
_POLL_SECONDS = 0.05


def execute(
    client: Client, datasets: Iterable[Iterator[Node]], should_stop: Callable[[], bool]
) -> Generator[list[tuple[Node, Any]]]:
    """Run each dataset's cells. Yields, many times a second, the cells and costly steps just finished."""
    batches = _submitted(client, datasets)
    cells: dict[Node, Future] = {}
    steps: dict[Node, Future] = {}
    exhausted = False
    try:
        while cells or steps or not exhausted:
            stopping = should_stop()
            room = _CELLS_IN_FLIGHT_A_THREAD * max(2, sum(client.nthreads().values())) - _BATCH_CELLS
            while not (exhausted or stopping) and len(cells) <= room:
                batch = next(batches, {})
                exhausted = not batch
                for node, future in batch.items():
                    (cells if node.is_cell else steps)[node] = future
            # Cells are looked at first and given last, so that none comes before the steps that it used.
            finished_cells = _pop_finished(cells)
            yield _results(client, _pop_finished(steps) | finished_cells)
            if stopping:
                return
            time.sleep(_POLL_SECONDS)
    finally:
        batches.close()
        for future in (*cells.values(), *steps.values()):
            future.release()


def _submitted(client: Client, datasets: Iterable[Iterator[Node]]) -> Generator[dict[Node, Future]]:
    for cells in datasets:
        submitter = Submitter(client)
        while batch := list(islice(cells, _BATCH_CELLS)):
            yield submitter.submit(batch)


def _pop_finished(futures: dict[Node, Future]) -> dict[Node, Future]:
    return {node: futures.pop(node) for node in [node for node, future in futures.items() if future.done()]}


def _results(client: Client, futures: dict[Node, Future]) -> list[tuple[Node, Any]]:
    if any(future.cancelled() for future in futures.values()):
        raise RunError("the scheduler was lost, or the run was cancelled there")
    to_fetch = {node.id: future for node, future in futures.items() if node.function}
    fetched = client.gather(to_fetch, errors="skip") if to_fetch else {}
    return [
        (node, node.value if not node.function else fetched.get(node.id) or _failure(future))
        for node, future in futures.items()
    ]


def _failure(future: Future) -> Failure:
    error = future.exception()
    if isinstance(error, KilledWorker):
        return Failure(f"its worker died each time that it ran {str(error.task).partition('-')[0]}")
    return Failure(f"{type(error).__name__}: {error}")
