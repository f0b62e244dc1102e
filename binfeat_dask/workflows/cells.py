"""Computing the cells that a store lacks, on a cluster that starts only if there are any."""

import signal
import threading
from collections import Counter
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any

from binfeat_dask.engine.executor import Executor
from binfeat_dask.errors import InputError
from binfeat_dask.experiment.job import Job
from binfeat_dask.experiment.node import Node
from binfeat_dask.experiment.plan import Plan
from binfeat_dask.experiment.tree import cells_by_split
from binfeat_dask.methods.registry import METHODS
from binfeat_dask.steps.gaps import marked_columns
from binfeat_dask.steps.step import Step
from binfeat_dask.steps.values import Failure
from binfeat_dask.store.contents import StoreContents
from binfeat_dask.store.writer import Writer, writing
from binfeat_dask.workflows.progress import RunLog, counting_cells

_MOST_CAUSES_SHOWN = 5


class CellRunner(ExitStack):
    """Completes a store and its sub-stores on one cluster, which it closes on leaving."""

    def __init__(self, job: Job, client: Any, log: RunLog) -> None:
        super().__init__()
        self._job, self._log = job, log
        self.executor = self.enter_context(Executor(job, client))
        self.n_computed = self.n_failed = self._n_found = 0

    def expect(self, steps: Iterable[Step]) -> None:
        """Have these steps' code loaded while the data is read."""
        self.executor.preload(step.method for step in steps)

    @contextmanager
    def writing(self, folder: Path, plans: list[Plan]) -> Iterator[Writer]:
        """The store stays locked until the block ends."""
        self.expect(step for plan in plans for step in plan.steps)
        if self._job.gaps is False:
            _refuse_indicators(folder, plans)
        with writing(folder, self._job.resolved(), plans) as writer:
            yield writer

    def run(self, folder: Path, plans: list[Plan]) -> None:
        with self.writing(folder, plans) as writer:
            self.compute(plans, writer)

    def compute(
        self, plans: list[Plan], writer: Writer, meanwhile: Callable[[], object] | None = None
    ) -> None:
        """The plans may be any part of the writer's. `meanwhile` runs once workers have their cells."""
        log, causes, done = self._log, Counter[str](), writer.done
        to_run = {plan: sum(map(len, cells_by_split(plan, done))) if done else plan.n_cells for plan in plans}
        if n_found := sum(plan.n_cells - count for plan, count in to_run.items()):
            log.say(f"{n_found:,} cells are already in {writer.folder}.")
        self._n_found += n_found
        if not any(to_run.values()):
            return
        if not (self.n_computed or self.n_failed):
            log.say(f"Dashboard: {self.executor.dashboard_link}")
        with (
            _interrupt_deferred() as interrupted,
            counting_cells(log, to_run) as counter,
            closing(self._stream(plans, writer, interrupted.is_set)) as stream,
        ):
            for finished in stream:
                if meanwhile:
                    meanwhile()
                    meanwhile = None
                for node, result in finished:
                    writer.add(node, result)
                    if node.is_cell and node.place:
                        counter.count(len(node.place.dataset.y), isinstance(result, Failure))
                        if isinstance(result, Failure):
                            causes[result.note] += 1
                writer.flush_if_due()
                counter.show()
        self.n_computed += counter.n_done - counter.n_failed
        self.n_failed += counter.n_failed
        if interrupted.is_set():
            n_kept = self._n_found + self.n_computed
            log.say(f"Interrupted. The {n_kept:,} finished cells are kept; run this again to go on.")
            raise KeyboardInterrupt
        for cause, count in causes.most_common(_MOST_CAUSES_SHOWN):
            log.say(f"{count:,} cells failed: {cause}")

    def _stream(
        self, plans: list[Plan], writer: Writer, should_stop: Callable[[], bool]
    ) -> Generator[list[tuple[Node, Any]]]:
        """A stage is stored before the next begins, whose long steps would otherwise be put ahead of it."""
        for stage in zip(*(plan.stages for plan in plans), strict=True):
            if any(plan.pipelines for plan in stage) and not should_stop():
                work = (
                    cells for plan in stage for cells in cells_by_split(plan, writer.done, writer.cache.get)
                )
                yield from self.executor.stream(work, should_stop)
                writer.flush()


def _refuse_indicators(folder: Path, plans: list[Plan]) -> None:
    """A store ranks all its pipelines, so those of an earlier job would still win by the gaps."""
    held = StoreContents(folder, plans)
    gapped = {plan.name for plan in plans if marked_columns(plan.dataset.X)}
    tuned = {name for name, method in METHODS.items() if method.is_tuned_member}
    for name, *labels in held.scored:
        is_tuned = held.manifest.classifier(labels).method in tuned
        if name in gapped and is_tuned and held.manifest.pipeline(labels).marks_gaps:
            raise InputError(
                f"{folder} holds models that use which values are missing, and one of those could still "
                "win. For --no-gaps, name another folder with --out."
            )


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
