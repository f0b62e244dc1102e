"""Keeping a cluster busy with a bounded number of cells, and bringing back each result as it comes."""

import asyncio
import pickle
import time
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import CancelledError, wait
from typing import Any

from distributed import KilledWorker

from binfeat_dask.engine.cluster import Connection
from binfeat_dask.engine.graph import Futures, Submitter
from binfeat_dask.engine.versions import version_complaint
from binfeat_dask.errors import RunError
from binfeat_dask.experiment.node import Node
from binfeat_dask.steps.values import Failure

Finished = list[tuple[Node, Any]]

_BATCH_CELLS = 250
_CELLS_IN_FLIGHT_A_THREAD = 250
_POLL_SECONDS = 0.1
_SECONDS_BETWEEN_COUNTS = 2
_LAST_FETCH_SECONDS = 5


class Execution:
    """Runs nodes to the last, or until `should_stop`. Those asked for are called cells here."""

    def __init__(self, connection: Connection, should_stop: Callable[[], bool]) -> None:
        self._client, self._settings, self._patience, self._expects_workers = connection
        self._should_stop = should_stop
        self._cells: Futures = {}
        self._steps: Futures = {}
        # Cells that were on a worker each time it died. That may be their doing, or a neighbour's.
        self._suspects: list[Node] = []
        self._trials = self._try_suspects()
        self._alone: Node | None = None
        self._n_threads, self._counted_at, self._staffed_at = 0, -float("inf"), time.monotonic()

    def stream(self, work: Iterable[list[Node]]) -> Generator[Finished]:
        """Yields, many times a second, the cells and costly steps just finished."""
        batches = Submitter(self._client, self._settings).batches(work, _BATCH_CELLS)
        try:
            while not self._should_stop():
                self._count_threads()
                self._top_up(batches)
                if not (self._cells or self._steps):
                    return
                time.sleep(_POLL_SECONDS if self._alone is None else _POLL_SECONDS / 10)
                yield from self._harvest()
            yield from self._harvest()
        except (OSError, CancelledError) as error:
            raise RunError(f"the scheduler was lost ({str(error) or type(error).__name__})") from error
        finally:
            batches.close()
            self._trials.close()
            for future in (*self._cells.values(), *self._steps.values()):
                future.release()

    def _top_up(self, batches: Iterator[tuple[Futures, Futures]]) -> None:
        room = _CELLS_IN_FLIGHT_A_THREAD * max(2, self._n_threads) - _BATCH_CELLS
        while len(self._cells) <= room and (batch := next(batches, None)):
            self._track(*batch)
        if self._suspects and not (self._cells or self._steps):
            self._track(*next(self._trials))

    def _try_suspects(self) -> Generator[tuple[Futures, Futures]]:
        """One at a time, once all else is done. They still share steps, and so also a step's failure."""
        batches = Submitter(self._client, self._settings).batches([self._suspects.copy()], 1)
        while self._suspects:
            self._alone = self._suspects.pop(0)
            yield next(batches)

    def _track(self, cells: Futures, steps: Futures) -> None:
        self._cells |= cells
        self._steps |= steps

    def _count_threads(self) -> None:
        if self._client.status != "running":
            raise ConnectionError("its connection closed")
        if (now := time.monotonic()) - self._counted_at > _SECONDS_BETWEEN_COUNTS:
            self._n_threads, self._counted_at = sum(self._client.nthreads().values()), now
            if self._n_threads or self._expects_workers():
                self._staffed_at = now
            elif now - self._staffed_at > self._patience:
                raise RunError(f"the scheduler has had no workers for {self._patience:g} s")

    def _harvest(self) -> Iterator[Finished]:
        # Cells are looked at first and given last, so that none comes before the steps that it used.
        cells = _pop_finished(self._cells)
        futures = _pop_finished(self._steps) | cells
        if any(future.cancelled() for future in futures.values()):
            raise ConnectionError("its tasks were cancelled")

        async def fetch() -> dict[str, bytes]:
            wanted = {node.id: future for node, future in futures.items() if node.function}
            return await self._client.gather(wanted, errors="skip", asynchronous=True) if wanted else {}

        # If a worker dies now, its results come only once they are made again.
        loop: Any = self._client.loop
        fetching, began = asyncio.run_coroutine_threadsafe(fetch(), loop.asyncio_loop), time.monotonic()
        while not wait([fetching], _POLL_SECONDS).done:
            if self._should_stop() and time.monotonic() - began > _LAST_FETCH_SECONDS:
                fetching.cancel()
                return
            self._count_threads()
            yield []
        fetched, finished = fetching.result(), []
        for node, future in futures.items():
            if not node.function:
                finished.append((node, node.value))
            elif body := fetched.get(node.id):
                finished.append((node, pickle.loads(body)))
            elif not isinstance(error := future.exception(), KilledWorker):
                yield finished
                # A worker that joined late has not been checked.
                raise RunError(
                    version_complaint(self._client)
                    or f"a worker could not run {node.name} ({type(error).__name__}: {error})"
                )
            elif node is self._alone:
                step = str(error.task).partition("-")[0].removeprefix("fit_")
                finished.append((node, Failure(f"{step}: its worker died each time")))
            elif node in cells:
                self._suspects.append(node)
        yield finished


def _pop_finished(futures: Futures) -> Futures:
    return {node: futures.pop(node) for node in [node for node, future in futures.items() if future.done()]}
