"""A worker's side of running a step: it hands the step to a child process, and watches that.

Steps and results stay pickled on the scheduler and the workers, which have no use for what is in them.
"""

import os
import pickle
import signal
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import psutil
from distributed import Reschedule, get_worker

import binfeat_dask
from binfeat_dask.engine import child, template
from binfeat_dask.steps.values import Failure

_WATCH_SECONDS = 0.1
# Finding the processes that a step has started means reading the whole process table.
_SECONDS_BETWEEN_SEARCHES = 1
# A child whose client was killed is never told to stop.
_MOST_IDLE_SECONDS = 300
_CANCELLED = Failure("cancelled")


class Terms(NamedTuple):
    """What holds for all the tasks of a run."""

    # Each run has fresh children, which import its plug-ins as they are now. Its tasks' keys hold this.
    run: str
    timeout: float | None
    version: str


@dataclass
class _Attempt:
    """One try at one task. A verdict belongs to it, so one that comes late cannot fall on the next."""

    key: Any
    # The time that it has used, and when its clock last started.
    clock: tuple[float, float | None] = (0, None)
    searched_at: float = field(default_factory=time.monotonic)
    verdict: Failure | None = None

    @property
    def seconds(self) -> float:
        used, started = self.clock
        return used if started is None else used + time.monotonic() - started


def _start_child(is_timed: bool) -> template.Fork | child.Spawned:
    if address := os.environ.get(template.ADDRESS):
        # The template may have been killed.
        with suppress(OSError):
            return template.Fork(address, is_timed)
    return child.Spawned(is_timed)


class _Child:
    def __init__(self, timeout: float | None) -> None:
        self._timeout, self._worker = timeout, get_worker()
        self._process = _start_child(is_timed=timeout is not None)
        self._exit_code = 0
        self._attempt: _Attempt | None = None
        self._idle_since = time.monotonic()
        self._helpers: list[psutil.Process] = []
        self._ending = threading.Event()
        self.memory = 0
        self._watcher = threading.Thread(target=self._watch, name="binfeat watch", daemon=True)
        self._watcher.start()

    @property
    def is_alive(self) -> bool:
        return not self._ending.is_set()

    def run(self, pickles: tuple[bytes, ...]) -> bytes | Failure:
        requests, answers = self._process.requests, self._process.answers
        attempt = self._attempt = _Attempt(self._worker.get_current_task())
        try:
            with suppress(OSError):
                requests.writelines(pickles)
                requests.flush()
                while len(head := answers.read(8)) == 8:
                    if (number := int.from_bytes(head, signed=True)) < 0:
                        attempt.clock = (
                            attempt.seconds,
                            time.monotonic() if number == child.CLOCK_ON else None,
                        )
                    elif len(body := answers.read(number)) == number:
                        return body
            # The watcher sees the end, or brings it about.
            self._watcher.join()
            return attempt.verdict or self._post_mortem()
        finally:
            self._idle_since, self._attempt = time.monotonic(), None

    def end(self) -> None:
        if attempt := self._attempt:
            attempt.verdict = _CANCELLED
        self._ending.set()
        self._watcher.join()

    def _watch(self) -> None:
        try:
            with suppress(psutil.Error):
                process = psutil.Process(self._process.pid)
                while (
                    self.is_alive and process.status() != psutil.STATUS_ZOMBIE and not self._must_end(process)
                ):
                    self._ending.wait(_WATCH_SECONDS)
        finally:
            self._ending.set()
            self.memory = 0
            # Whatever it started goes too, and lets go of the pipes.
            self._exit_code = self._process.end()

    def _must_end(self, process: psutil.Process) -> bool:
        attempt, now = self._attempt, time.monotonic()
        if attempt and now - attempt.searched_at > _SECONDS_BETWEEN_SEARCHES:
            self._helpers, attempt.searched_at = process.children(recursive=True), now
        self.memory = process.memory_info().rss + sum(map(_own_memory, self._helpers))
        # Dask's nanny does not count children, and a worker's threads share its limit.
        limit = self._worker.memory_manager.memory_limit or float("inf")
        shares = [other.memory for other in list(_children.values()) if other._worker is self._worker]
        is_too_large = sum(shares) > limit and self.memory >= max(shares)
        if attempt is None:
            return is_too_large or now - self._idle_since > _MOST_IDLE_SECONDS
        if getattr(self._worker.state.tasks.get(attempt.key), "state", None) == "cancelled":
            attempt.verdict = _CANCELLED
        elif self._timeout is not None and attempt.seconds > self._timeout:
            note = f"stopped after {self._timeout:g} s; raise --timeout to allow more"
            attempt.verdict = Failure(note, "timeout")
        elif is_too_large:
            note = f"needed more than its worker's {limit / 1e9:.1f} GB; use fewer or larger workers"
            attempt.verdict = Failure(note)
        return attempt.verdict is not None

    def _post_mortem(self) -> Failure:
        code = self._exit_code
        how = signal.strsignal(-code) if code < 0 else f"exit status {code}"
        # SIGKILL, which Windows has no name for.
        hint = "; the machine may have run out of memory" if code == -9 else ""
        return Failure(f"its process crashed ({how}){hint}")


def _own_memory(helper: psutil.Process) -> int:
    """Without the pages that a forked process shares with its parent."""
    try:
        return helper.memory_full_info().uss
    except psutil.Error:
        return 0


_children: dict[tuple[str, int], _Child] = {}


def run_isolated(pickled_terms: bytes, name: str, step: bytes, *inputs: bytes) -> bytes:
    """The Dask task of every step and cell."""
    terms = Terms(*pickle.loads(pickled_terms))
    if terms.version != binfeat_dask.__version__:
        raise RuntimeError(
            f"{get_worker().address} has binfeat {binfeat_dask.__version__}, not {terms.version}"
        )
    owner = terms.run, threading.get_ident()
    # A crash or a lack of memory may be the doing of an earlier step, so the step gets a new process.
    for _ in range(2):
        if (process := _children.get(owner)) is None or not process.is_alive:
            _end_abandoned()
            process = _children[owner] = _Child(terms.timeout)
        if isinstance(result := process.run((step, *inputs)), bytes):
            return result
        if result is _CANCELLED:
            raise Reschedule
        if result.status == "timeout":
            break
    assert isinstance(result, Failure)
    return pickle.dumps(Failure(f"{name}: {result.note}", result.status))


def _end_abandoned() -> None:
    """This thread's children for runs that have nothing left on the worker, as when a client was killed."""
    keys = " ".join(map(str, list(get_worker().state.tasks)))
    for run, thread in list(_children):
        if thread == threading.get_ident() and run not in keys:
            _end((run, thread))


def _end(owner: tuple[str, int]) -> None:
    if process := _children.pop(owner, None):
        process.end()


def end_children(run: str) -> None:
    for owner in list(_children):
        if owner[0] == run:
            _end(owner)
