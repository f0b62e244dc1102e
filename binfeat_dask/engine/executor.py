"""The one way to run steps. It keeps to the job's time limit, and to the place where it is to run."""

import pickle
from collections.abc import Callable, Generator, Iterable
from contextlib import ExitStack, closing
from functools import cached_property
from typing import Any

from threadpoolctl import threadpool_limits

from binfeat_dask.engine import forkserver
from binfeat_dask.engine.step_process import StepProcess, pickled_step
from binfeat_dask.errors import InputError
from binfeat_dask.experiment.job import Job
from binfeat_dask.experiment.node import Node, count_uses, lineage
from binfeat_dask.methods.registry import Method
from binfeat_dask.steps.outcome import run_step
from binfeat_dask.steps.values import Failure


class Executor(ExitStack):
    """A cluster starts when it is first needed and serves every later call. Leaving closes it."""

    def __init__(self, job: Job | None = None, client: Any = None) -> None:
        super().__init__()
        self._job, self._client = job, client
        self._timeout = job.timeout if job else None
        self._is_local = client is None and not (job and (job.scheduler or job.cluster))

    def preload(self, methods: Iterable[Method]) -> None:
        """Begin to load these for the steps that are to run here."""
        if self._is_local:
            forkserver.start(methods)

    @cached_property
    def _connection(self) -> Any:
        # Importing Dask would slow down a refit that does without it.
        from binfeat_dask.engine.cluster import connect

        self.preload(())
        return self.enter_context(connect(self._job, self._client))

    @property
    def dashboard_link(self) -> str:
        return self._connection.client.dashboard_link

    def stream(
        self, work: Iterable[list[Node]], should_stop: Callable[[], bool] = bool
    ) -> Generator[list[tuple[Node, Any]]]:
        """Runs nodes on the cluster, sharing steps within each list.

        Yields, many times a second, those just finished and their costly steps, with results or failures.
        """
        from binfeat_dask.engine.scheduling import Execution

        return Execution(self._connection, should_stop).stream(work)

    def results(self, nodes: Iterable[Node]) -> list[Any]:
        """Of a few nodes, as for a refit, which are not worth a local cluster. A failure is raised."""
        wanted = list(nodes)
        if self._is_local:
            results = self._run_here(wanted)
        else:
            with closing(self.stream([wanted])) as stream:
                by_id = {node.id: result for finished in stream for node, result in finished}
            results = [by_id[node.id] for node in wanted]
        for result in results:
            if isinstance(result, Failure):
                raise InputError(f"{result.note}. Name another pipeline.")
        return results

    def _run_here(self, nodes: list[Node]) -> list[Any]:
        if self._timeout is None:
            with threadpool_limits(1):
                return run_in_order(nodes)
        # Only a process of its own can be stopped at a limit.
        self.preload(node.method for node in lineage(nodes) if node.method)
        process = StepProcess(self._timeout)

        def run(node: Node, *inputs: bytes) -> bytes:
            return (
                process.run(node.name, (pickled_step(node), *inputs))
                if node.function
                else pickle.dumps(node.value)
            )

        try:
            return list(map(pickle.loads, run_in_order(nodes, run)))
        finally:
            process.end()


def _run_plainly(node: Node, *inputs: Any) -> Any:
    return run_step(node.name, node.function, *inputs) if node.function else node.value


def run_in_order(nodes: list[Node], run: Callable[..., Any] = _run_plainly) -> list[Any]:
    """Each shared step runs once, and its result is let go at its last use."""
    uses, results = count_uses(nodes), {}

    def result_of(node: Node) -> Any:
        if node.id not in results:
            results[node.id] = run(node, *map(result_of, node.parents))
        uses[node.id] -= 1
        return results[node.id] if uses[node.id] else results.pop(node.id)

    return list(map(result_of, nodes))
