"""The Dask task of every step and cell. Each of a worker's threads hands its steps to a process of its own.

Steps and results stay pickled on the scheduler and the workers, which have no use for what is in them.
"""

import pickle
import threading
from typing import NamedTuple

from distributed import Reschedule, get_worker

from binfeat_dask.engine.step_process import Cancelled, MemoryLimit, StepProcess
from binfeat_dask.experiment.identity import versions


class RunSettings(NamedTuple):
    # Each run has fresh processes, which import its plug-ins as they are now. Its tasks' keys hold this.
    run: str
    timeout: float | None
    versions: dict[str, str]


_processes: dict[tuple[str, int], StepProcess] = {}


def run_task(pickled_settings: bytes, name: str, step: bytes, *inputs: bytes) -> bytes:
    settings, worker = RunSettings(*pickle.loads(pickled_settings)), get_worker()
    key, owner = worker.get_current_task(), (settings.run, threading.get_ident())
    if (process := _processes.get(owner)) is None:
        if settings.versions != versions():
            raise RuntimeError(f"{worker.address} has {versions()}, not {settings.versions}")
        _end_abandoned()
        limit = MemoryLimit(worker.address, worker.memory_manager.memory_limit or float("inf"))
        process = _processes[owner] = StepProcess(settings.timeout, limit)
    try:
        return process.run(
            name, (step, *inputs), lambda: getattr(worker.state.tasks.get(key), "state", None) == "cancelled"
        )
    except Cancelled:
        raise Reschedule from None


def _end_abandoned() -> None:
    """This thread's processes for runs that have nothing left on the worker, as when a client was killed."""
    keys = " ".join(map(str, list(get_worker().state.tasks)))
    for run, thread in list(_processes):
        if thread == threading.get_ident() and run not in keys:
            _end((run, thread))


def _end(owner: tuple[str, int]) -> None:
    if process := _processes.pop(owner, None):
        process.end()


def end_processes(run: str) -> None:
    for owner in list(_processes):
        if owner[0] == run:
            _end(owner)
