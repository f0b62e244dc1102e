"""The process in which steps run, so that one that hangs or crashes can be ended without its worker.

It reads pickles from standard input: a step and its number of inputs, then each input. It answers with 8-byte
signed integers: CLOCK_ON, CLOCK_OFF, or the length of the pickled result that follows.
"""

import builtins
import ctypes
import os
import pickle
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from functools import partial
from io import BufferedReader
from typing import Any, BinaryIO

CLOCK_ON, CLOCK_OFF = -1, -2
_PR_SET_PDEATHSIG = 1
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
# As Dask sets it for its workers.
_SAME_HASHES = {"PYTHONHASHSEED": "6640"}


def environment() -> dict[str, str]:
    variables = _SAME_HASHES | os.environ | _ONE_THREAD | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))}
    # Dask sets it, and it makes every array of middling size fault its pages in anew.
    variables.pop("MALLOC_TRIM_THRESHOLD_", None)
    return variables


class Spawned:
    """A worker's side: a child started from nothing."""

    def __init__(self, is_timed: bool) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, *["timed"] * is_timed],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=environment(),
            process_group=0,
        )
        assert self._process.stdin and self._process.stdout
        self.pid, self.requests, self.answers = self._process.pid, self._process.stdin, self._process.stdout

    def end(self) -> int:
        """Kill it and all that it started, and give its exit code."""
        # It has not been waited for, so its number is still its own.
        with suppress(OSError):
            if sys.platform == "win32":
                self._process.kill()
            else:
                os.killpg(self.pid, signal.SIGKILL)
        return self._process.wait()


class _Clock:
    """Tells the worker when the step itself runs: importing and compiling do not count toward a limit."""

    def __init__(self, answers: BinaryIO) -> None:
        self._answers = answers
        self._n_holds = 1
        # A step's other threads and forks must not write into an answer.
        self._owner = os.getpid(), threading.get_ident()

    def hold(self) -> None:
        if self._owner == (os.getpid(), threading.get_ident()):
            self._n_holds += 1
            if self._n_holds == 1:
                _answer(self._answers, CLOCK_OFF)

    def release(self) -> None:
        if self._owner == (os.getpid(), threading.get_ident()):
            self._n_holds -= 1
            if self._n_holds == 0:
                _answer(self._answers, CLOCK_ON)

    def hold_while_importing_or_compiling(self) -> None:
        from numba.core import event

        listener = type(
            "Holder",
            (event.Listener,),
            {"on_start": lambda *_: self.hold(), "on_end": lambda *_: self.release()},
        )
        event.register("numba:compiler_lock", listener())
        builtins.__import__ = partial(self._import, builtins.__import__)

    def _import(self, original: Any, name: str, *arguments: Any, **options: Any) -> Any:
        if name in sys.modules:
            return original(name, *arguments, **options)
        self.hold()
        try:
            return original(name, *arguments, **options)
        finally:
            self.release()


def _answer(answers: BinaryIO, number: int, body: bytes = b"") -> None:
    answers.write(number.to_bytes(8, signed=True))
    answers.write(body)
    answers.flush()


def die_with_parent() -> None:
    """Even a step stuck in native code then ends."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)


def serve(requests: BufferedReader, answers: BinaryIO, is_timed: bool) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    die_with_parent()
    # Whatever a step prints or reads must stay off the two pipes.
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    clock = _Clock(answers)
    if is_timed:
        clock.hold_while_importing_or_compiling()
    while requests.peek(1):
        _serve_one(requests, answers, clock, is_timed)


def _serve_one(requests: BinaryIO, answers: BinaryIO, clock: _Clock, is_timed: bool) -> None:
    step, n_inputs = pickle.load(requests)
    inputs = [pickle.load(requests) for _ in range(n_inputs)]
    if is_timed:
        clock.release()
    result = step(*inputs)
    if is_timed:
        clock.hold()
    body = pickle.dumps(result, pickle.HIGHEST_PROTOCOL)
    _answer(answers, len(body), body)


if __name__ == "__main__":
    serve(os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb"), is_timed="timed" in sys.argv)
