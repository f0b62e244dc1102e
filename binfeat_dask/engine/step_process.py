"""Handing steps to a child process, and ending it if one takes too long or too much memory."""

import os
import pickle
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import IO, NamedTuple

import cloudpickle
import psutil

from binfeat_dask.engine import child, forkserver
from binfeat_dask.experiment.node import Node
from binfeat_dask.steps.outcome import run_step
from binfeat_dask.steps.values import Failure

_WATCH_SECONDS = 0.1
# Finding the processes that a step has started means reading the whole process table.
_SECONDS_BETWEEN_SEARCHES = 1
# A child whose client was killed is never told to stop.
_MOST_IDLE_SECONDS = 300


class Cancelled(Exception):
    """Nobody waits for the step any longer."""


class MemoryLimit(NamedTuple):
    """What the children of one worker may use together. Dask's nanny does not count them."""

    worker: str = ""
    n_bytes: float = float("inf")


@dataclass
class _Attempt:
    """One try at one step. A verdict belongs to it, so one that comes late cannot fall on the next."""

    is_cancelled: Callable[[], bool]
    # The time that it has used, and when its clock last started.
    clock: tuple[float, float | None] = (0, None)
    searched_at: float = field(default_factory=time.monotonic)
    verdict: Failure | None = None

    @property
    def seconds(self) -> float:
        used, started = self.clock
        return used if started is None else used + time.monotonic() - started


def pickled_step(node: Node) -> bytes:
    assert node.function
    # It may hold a class that a notebook defines.
    return cloudpickle.dumps((partial(run_step, node.name, node.function), node.method, len(node.parents)))


class StepProcess:
    """Runs pickled steps one at a time in a child, which it replaces when that ends."""

    def __init__(self, timeout: float | None, limit: MemoryLimit | None = None) -> None:
        self._start = partial(_Child, timeout, limit or MemoryLimit())
        self._child: _Child | None = None
        self._is_ended = False

    def run(self, name: str, pickles: tuple[bytes, ...], is_cancelled: Callable[[], bool] = bool) -> bytes:
        """The pickled result of the step and inputs in `pickles`, or a pickled failure."""

        def is_unwanted() -> bool:
            return self._is_ended or is_cancelled()

        # A crash or a lack of memory may be the doing of an earlier step, so the step gets a new process.
        for _ in range(2):
            if self._child is None or not self._child.is_alive:
                self._child = self._start()
            if isinstance(result := self._child.run(pickles, is_unwanted), bytes):
                return result
            if is_unwanted():
                raise Cancelled
            if result.status == "timeout":
                break
        assert isinstance(result, Failure)
        return pickle.dumps(Failure(f"{name}: {result.note}", result.status))

    def end(self) -> None:
        self._is_ended = True
        if self._child:
            self._child.end()


def _start_child(is_timed: bool) -> tuple[forkserver.Fork | subprocess.Popen, IO[bytes], IO[bytes]]:
    """The process, the stream to it and the stream from it."""
    environment = os.environ | child.ONE_THREAD
    if forkserver.serves_this_process():
        ours, theirs = socket.socketpair()
        with ours, theirs:
            ours.settimeout(None)
            theirs.settimeout(None)
            fork = forkserver.Fork(child.serve_as_fork, theirs, is_timed, environment)
            return fork, ours.makefile("wb"), ours.makefile("rb")
    # Dask sets it, and it makes every array of middling size fault its pages in anew.
    environment.pop("MALLOC_TRIM_THRESHOLD_", None)
    # Not by multiprocessing, which refuses to serve Dask's workers, as they are daemons.
    process = subprocess.Popen(
        [sys.executable, "-P", "-m", child.__name__, *["timed"] * is_timed],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=environment | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
        process_group=0,
    )
    assert process.stdin and process.stdout
    return process, process.stdin, process.stdout


class _Child:
    _process: forkserver.Fork | subprocess.Popen
    _requests: IO[bytes]
    _answers: IO[bytes]
    _living: set["_Child"] = set()

    def __init__(self, timeout: float | None, limit: MemoryLimit) -> None:
        self._timeout, self._limit = timeout, limit
        self._started = Future[None]()
        self._exit_code = self._memory = 0
        self._attempt: _Attempt | None = None
        self._idle_since = time.monotonic()
        self._helpers: list[psutil.Process] = []
        self._ending, self._in_use = threading.Event(), threading.Lock()
        self._watcher = threading.Thread(target=self._watch, name="binfeat watch", daemon=True)
        self._watcher.start()

    @property
    def is_alive(self) -> bool:
        return not self._ending.is_set()

    def run(self, pickles: tuple[bytes, ...], is_cancelled: Callable[[], bool]) -> bytes | Failure:
        # The fork server may be compiling for a long while yet, and Ctrl-C must not wait for that.
        while not wait([self._started], _WATCH_SECONDS).done:
            if is_cancelled():
                return Failure("cancelled")
        self._started.result()
        attempt = self._attempt = _Attempt(is_cancelled)
        try:
            # The streams are closed if the child ended a moment ago.
            with self._in_use, suppress(OSError, ValueError):
                self._requests.writelines(pickles)
                self._requests.flush()
                while len(head := self._answers.read(8)) == 8:
                    if (number := int.from_bytes(head, signed=True)) < 0:
                        started = time.monotonic() if number == child.CLOCK_ON else None
                        attempt.clock = attempt.seconds, started
                    elif len(body := self._answers.read(number)) == number:
                        return body
            # The watcher sees the end, or brings it about.
            self._watcher.join()
            return attempt.verdict or self._post_mortem()
        finally:
            self._idle_since, self._attempt = time.monotonic(), None

    def end(self) -> None:
        self._ending.set()
        if self._started.done():
            self._watcher.join()

    def _watch(self) -> None:
        try:
            self._process, self._requests, self._answers = _start_child(self._timeout is not None)
        except Exception as error:
            self._ending.set()
            self._started.set_exception(error)
            return
        self._living.add(self)
        self._started.set_result(None)
        try:
            with suppress(psutil.Error):
                process = psutil.Process(self._process.pid)
                while (
                    self.is_alive and process.status() != psutil.STATUS_ZOMBIE and not self._must_end(process)
                ):
                    self._ending.wait(_WATCH_SECONDS)
        finally:
            self._ending.set()
            self._living.discard(self)
            # Whatever it started goes too, and lets go of the streams.
            with suppress(OSError):
                if sys.platform != "win32":
                    os.killpg(self._process.pid, signal.SIGKILL)
            self._process.kill()
            self._exit_code = self._process.wait()
            with self._in_use, suppress(OSError):
                self._answers.close()
                self._requests.close()

    def _must_end(self, process: psutil.Process) -> bool:
        attempt, now = self._attempt, time.monotonic()
        if attempt and now - attempt.searched_at > _SECONDS_BETWEEN_SEARCHES:
            self._helpers, attempt.searched_at = process.children(recursive=True), now
        self._memory = process.memory_info().rss + sum(map(_own_memory, self._helpers))
        shares = [other._memory for other in list(self._living) if other._limit == self._limit]
        is_too_large = sum(shares) > self._limit.n_bytes and self._memory >= max(shares)
        if attempt is None:
            return is_too_large or now - self._idle_since > _MOST_IDLE_SECONDS
        if self._timeout is not None and attempt.seconds > self._timeout:
            note = f"stopped after {self._timeout:g} s; raise --timeout to allow more"
            attempt.verdict = Failure(note, "timeout")
        elif is_too_large:
            size = self._limit.n_bytes / 1e9
            attempt.verdict = Failure(
                f"needed more than its worker's {size:.1f} GB; use fewer or larger workers"
            )
        return attempt.verdict is not None or attempt.is_cancelled()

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
