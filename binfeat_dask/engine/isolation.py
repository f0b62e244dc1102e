"""A worker's side of running a step: it hands the step to a child process, and watches that.

Steps and results stay pickled on the scheduler and the workers, which have no use for what is in them.
"""

import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from typing import Any, NamedTuple

import psutil
from distributed import Reschedule, get_worker

import binfeat_dask
from binfeat_dask.engine import child
from binfeat_dask.grid.values import Failure

_WATCH_SECONDS = 0.1
# A child whose client was killed is never told to stop.
_MOST_IDLE_SECONDS = 300
# One thread, so that results do not depend on the cluster, and no worker takes another's core.
_ONE_THREAD = dict.fromkeys(
    (
        "OMP_NUM_THREADS",
        "MKL_NUM_THREADS",
        "OPENBLAS_NUM_THREADS",
        "VECLIB_MAXIMUM_THREADS",
        "NUMBA_NUM_THREADS",
    ),
    "1",
)
_CANCELLED = Failure("cancelled")


class Terms(NamedTuple):
    """What holds for all the tasks of a run."""

    # Each run has fresh children, which import its plug-ins as they are now.
    run: str
    timeout: float | None
    version: str


class _Child:
    def __init__(self, timeout: float | None) -> None:
        self._timeout, self._worker = timeout, get_worker()
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", child.__name__, *["timed"] * (timeout is not None)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | _ONE_THREAD | {"PYTHONPATH": os.pathsep.join(sys.path)},
            process_group=0,
        )
        # The task in hand, the time that it has used, and when its clock last started.
        self._key: Any = None
        self._clock: tuple[float, float | None] = (0, None)
        self._idle_since = time.monotonic()
        self.ended_for: Failure | None = None
        threading.Thread(target=self._watch, name="binfeat watch", daemon=True).start()

    @property
    def is_alive(self) -> bool:
        return self.ended_for is None and self._process.poll() is None

    def run(self, pickles: tuple[bytes, ...]) -> bytes | None:
        """None if the process ended first."""
        requests, answers = self._process.stdin, self._process.stdout
        assert requests and answers
        self._clock, self._key = (0, None), self._worker.get_current_task()
        try:
            requests.writelines(pickles)
            requests.flush()
            while len(head := answers.read(8)) == 8:
                number = int.from_bytes(head, signed=True)
                if number >= 0:
                    return body if len(body := answers.read(number)) == number else None
                self._clock = (self._used(), time.monotonic() if number == child.CLOCK_ON else None)
        except (OSError, ValueError):
            pass
        finally:
            self._idle_since, self._key = time.monotonic(), None
        return None

    def _used(self) -> float:
        used, started = self._clock
        return used if started is None else used + time.monotonic() - started

    def _watch(self) -> None:
        with suppress(psutil.Error):
            process = psutil.Process(self._process.pid)
            while self.is_alive:
                if cause := self._cause_to_end(process):
                    self.end(cause)
                time.sleep(_WATCH_SECONDS)
        # Whatever it started goes too, and lets go of the pipes.
        self._kill()

    def _cause_to_end(self, process: psutil.Process) -> Failure | None:
        if (key := self._key) is None:
            return _CANCELLED if time.monotonic() - self._idle_since > _MOST_IDLE_SECONDS else None
        if getattr(self._worker.state.tasks.get(key), "state", None) == "cancelled":
            return _CANCELLED
        if self._timeout is not None and self._used() > self._timeout:
            return Failure(f"stopped after {self._timeout:g} s; raise --timeout to allow more", "timeout")
        # Dask's nanny does not count a child's memory.
        limit = self._worker.memory_manager.memory_limit
        if limit and process.memory_info().rss > limit:
            return Failure(f"needed more than its worker's {limit / 1e9:.1f} GB; use fewer or larger workers")
        return None

    def end(self, cause: Failure) -> None:
        self.ended_for = self.ended_for or cause
        self._kill()

    def _kill(self) -> None:
        with suppress(OSError):
            if sys.platform == "win32":
                self._process.kill()
            else:
                os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()

    def post_mortem(self) -> Failure:
        code = self._process.wait()
        how = signal.strsignal(-code) if code < 0 else f"exit status {code}"
        return Failure(f"its process crashed ({how})")


_children: dict[tuple[str, int], _Child] = {}


def run_isolated(terms: Terms, name: str, step: bytes, *inputs: bytes) -> bytes:
    """The Dask task of every step and cell."""
    if terms.version != binfeat_dask.__version__:
        raise RuntimeError(
            f"{get_worker().address} has binfeat {binfeat_dask.__version__}, not {terms.version}"
        )
    owner = terms.run, threading.get_ident()
    # A first crash may not be this step's doing.
    for _ in range(2):
        if owner not in _children or not _children[owner].is_alive:
            _children[owner] = _Child(terms.timeout)
        process = _children[owner]
        if (result := process.run((step, *inputs))) is not None:
            return result
        if process.ended_for is _CANCELLED:
            raise Reschedule
        if process.ended_for:
            break
    failure = process.ended_for or process.post_mortem()
    return pickle.dumps(Failure(f"{name}: {failure.note}", failure.status))


def end_children(run: str) -> None:
    for owner in [owner for owner in _children if owner[0] == run]:
        _children.pop(owner).end(_CANCELLED)
