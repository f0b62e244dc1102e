"""Computing the cells that a store lacks, on a cluster that starts only if there are any."""

import signal
import threading
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any

from binfeat_dask.engine.template import Template
from binfeat_dask.experiment.job import Job
from binfeat_dask.experiment.plan import Plan
from binfeat_dask.steps.step import Step
from binfeat_dask.steps.values import Failure
from binfeat_dask.store.writer import Writer, writing
from binfeat_dask.workflows.progress import Voice, metering

_MOST_CAUSES_SHOWN = 5
_SAFE_TO_FORK = ("binfeat_dask.", "sklearn.", "imblearn.")


class Filler(ExitStack):
    """Fills a store and its sub-stores on one cluster, which it closes on leaving."""

    def __init__(self, job: Job, client: Any, voice: Voice) -> None:
        super().__init__()
        self._job, self._client, self._voice = job, client, voice
        self._connection: tuple[Any, float] | None = None
        self.n_computed = self.n_failed = 0
        # It starts now, so that its imports overlap ours. If no cell needs it, it is killed.
        self._template = None if client is not None or job.scheduler or job.cluster else Template.take()
        Template.close_spare()
        self.callback(self._close_template)

    def expect(self, steps: Iterable[Step]) -> None:
        """Have these steps' code loaded for local workers. Others' code gets processes that are not forks."""
        methods = dict.fromkeys(step.method for step in steps if step.method.path)
        if not all(method.path.startswith(_SAFE_TO_FORK) for method in methods):
            self._close_template()
        elif self._template:
            self._template.load(method.name for method in methods if not method.plug_in)

    def _close_template(self) -> None:
        if self._template:
            self._template.close()
            self._template = None

    @contextmanager
    def filled(
        self, folder: Path, plans: list[Plan], meanwhile: Callable[[], object] | None = None
    ) -> Iterator[Writer]:
        """The store stays locked until the block ends. `meanwhile` runs once workers have their cells."""
        self.expect(step for plan in plans for step in plan.steps)
        with writing(folder, self._job.resolved(), plans) as writer:
            # Whatever is in the cache, the cells to run are the same.
            to_run = {
                plan: sum(1 for _ in plan.cells(writer.done, lambda _: None)) if writer.done else plan.n_cells
                for plan in plans
            }
            if n_stored := sum(plan.n_cells - count for plan, count in to_run.items()):
                self._voice.say(f"{n_stored:,} cells are already in {folder}.")
            if any(to_run.values()):
                self._compute(to_run, writer, meanwhile)
            yield writer

    def fill(self, folder: Path, plans: list[Plan]) -> None:
        with self.filled(folder, plans):
            pass

    def _compute(
        self, to_run: dict[Plan, int], writer: Writer, meanwhile: Callable[[], object] | None
    ) -> None:
        from binfeat_dask.engine.cluster import connect
        from binfeat_dask.engine.execute import Execution

        voice, causes = self._voice, Counter[str]()
        if self._connection is None:
            n_cells = sum(to_run.values())
            self._connection = self.enter_context(connect(self._job, self._client, n_cells, self._template))
            # Before the cluster closes, since a worker may be waiting on it.
            self.callback(self._close_template)
            voice.say(f"Dashboard: {self._connection[0].dashboard_link}")
        client, patience = self._connection
        datasets = (plan.cells(writer.done, writer.cache.get) for plan in to_run)
        with _interrupt_deferred() as interrupted, metering(voice, to_run) as meter:
            execution = Execution(client, self._job.timeout, patience, interrupted.is_set)
            with closing(execution.rounds(datasets)) as rounds:
                for finished in rounds:
                    if meanwhile:
                        meanwhile()
                        meanwhile = None
                    for node, result in finished:
                        writer.add(node, result)
                        if node.is_cell and node.place:
                            meter.count(node.place.plan, isinstance(result, Failure))
                            if isinstance(result, Failure):
                                causes[result.note] += 1
                    writer.flush_if_due()
                    meter.show()
            writer.flush()
        if interrupted.is_set():
            voice.say(f"Interrupted. The {meter.n_done:,} finished cells are kept; run this again to go on.")
            raise KeyboardInterrupt
        for cause, count in causes.most_common(_MOST_CAUSES_SHOWN):
            voice.say(f"{count:,} cells failed: {cause}")
        self.n_computed += meter.n_done - meter.n_failed
        self.n_failed += meter.n_failed


@contextmanager
def _interrupt_deferred() -> Iterator[threading.Event]:
    """A first Ctrl-C or SIGTERM only sets the event, so that results are stored. A second acts at once."""
    interrupted = threading.Event()
    if threading.current_thread() is not threading.main_thread():
        yield interrupted
        return

    def note(*_: Any) -> None:
        if interrupted.is_set():
            raise KeyboardInterrupt
        interrupted.set()

    before = {number: signal.signal(number, note) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield interrupted
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
