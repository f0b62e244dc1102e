"""Running a job."""

import signal
import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import pandas as pd

from binfeat_dask.analysis.results import Results
from binfeat_dask.grid.job import Job
from binfeat_dask.grid.plan import Plan, plan_job
from binfeat_dask.grid.values import Failure
from binfeat_dask.runner.progress import Voice, metering
from binfeat_dask.store.cache import Cache
from binfeat_dask.store.writer import Holdings, Writer, writing

_MOST_CAUSES_SHOWN = 5


def run(job: Job | str | Path, client: Any = None, *, quiet: bool = False) -> Results:
    """Compute the job's cells that its store lacks, on the Dask `client` if one is given.

    Ctrl-C stores the finished cells, then raises KeyboardInterrupt.
    """
    started, voice = time.monotonic(), Voice(quiet)
    job, plans = _prepare(job, voice)
    with writing(job.store_folder, job.model_dump(mode="json"), plans) as writer:
        # Whatever is in the cache, the cells to run are the same.
        to_run = {
            plan: sum(1 for _ in plan.cells(writer.done, lambda _: None)) if writer.done else plan.n_cells
            for plan in plans
        }
        n_stored = sum(plan.n_cells - count for plan, count in to_run.items())
        if n_stored:
            voice.say(f"{n_stored:,} cells are already in {job.store_folder}.")
        causes = _compute(job, client, to_run, writer, voice) if any(to_run.values()) else Counter()
        writer.flush()
        results = Results(job.store_folder, n_failed=causes.total())
        results.store_summary()
    for cause, count in causes.most_common(_MOST_CAUSES_SHOWN):
        voice.say(f"{count:,} cells failed: {cause}")
    n_ok = sum(to_run.values()) - causes.total()
    voice.say(
        f"{n_ok:,} cells computed and {causes.total():,} failed in {time.monotonic() - started:.1f} s. "
        f"Results are in {job.store_folder}."
    )
    return results


def dry_run(job: Job | str | Path, *, quiet: bool = False) -> pd.DataFrame:
    """Check a job and count what running it would compute: the cells, and each kind of shared step."""
    job, plans = _prepare(job, Voice(quiet))
    done, cache = Holdings(job.store_folder, plans).done, Cache(job.store_folder)
    counts = []
    for plan in plans:
        _, in_all = plan.count((), lambda _: None)
        n_cells, steps = plan.count(done, lambda step_id: cache.has(step_id) or None)
        counts.append((plan.name, "cells", plan.n_cells, n_cells))
        counts += [(plan.name, step, total, steps[step]) for step, total in in_all.items()]
    return pd.DataFrame(counts, columns=["dataset", "step", "total", "to_run"])


def _prepare(job: Job | str | Path, voice: Voice) -> tuple[Job, list[Plan]]:
    job = job if isinstance(job, Job) else Job.from_source(job)
    plans = plan_job(job)
    for plan in plans:
        voice.introduce(plan)
    return job, plans


def _compute(job: Job, client: Any, to_run: dict[Plan, int], writer: Writer, voice: Voice) -> Counter[str]:
    """Gives the causes of failed cells."""
    from binfeat_dask.engine.cluster import connect
    from binfeat_dask.engine.execute import Execution

    causes = Counter[str]()
    with connect(job, client, sum(to_run.values())) as (client, patience):
        voice.say(f"Dashboard: {client.dashboard_link}")
        datasets = (plan.cells(writer.done, writer.cache.get) for plan in to_run)
        with (
            _interrupt_deferred() as interrupted,
            metering(voice, to_run) as meter,
            closing(Execution(client, job.timeout, patience, interrupted.is_set).rounds(datasets)) as rounds,
        ):
            for finished in rounds:
                for node, result in finished:
                    writer.add(node, result)
                    if node.is_cell and node.place:
                        meter.count(node.place.plan, isinstance(result, Failure))
                        causes.update([result.note] if isinstance(result, Failure) else [])
                writer.flush_if_due()
                meter.show()
            writer.flush()
        if interrupted.is_set():
            voice.say(f"Interrupted. The {meter.n_done:,} finished cells are kept; run this again to go on.")
            raise KeyboardInterrupt
    return causes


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
