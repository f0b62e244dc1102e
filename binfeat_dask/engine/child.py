"""The process in which steps run, so that one that hangs or crashes can be ended alone.

It reads pickles: a step with its method and its number of inputs, then each input. It answers with 8-byte
signed integers: CLOCK_ON, CLOCK_OFF, or the length of the pickled result that follows. NumPy must not be
imported with this module, since it reads ONE_THREAD as it loads.
"""

import ctypes
import multiprocessing
import os
import pickle
import signal
import socket
import sys
import threading
from io import BufferedReader
from typing import IO

import cloudpickle

CLOCK_ON, CLOCK_OFF = -1, -2
_PR_SET_PDEATHSIG = 1
# So that results do not depend on the cluster, no step takes another's core, and forking is safe.
ONE_THREAD = {
    **{f"{library}_NUM_THREADS": "1" for library in ("OMP", "MKL", "OPENBLAS", "NUMBA")},
    "VECLIB_MAXIMUM_THREADS": "1",
    "JE_ARROW_MALLOC_CONF": "background_thread:false",
}


class _Clock:
    """Tells the parent when the step itself runs: loading and compiling do not count toward a limit."""

    def __init__(self, answers: IO[bytes]) -> None:
        # Steps import it only as they need it.
        import sklearn.metrics  # noqa: F401
        from numba.core import event

        self._answers = answers
        self._n_holds = 1
        # A step's other threads and forks must not write into an answer.
        self._owner = os.getpid(), threading.get_ident()
        calls = {"on_start": lambda *_: self.hold(), "on_end": lambda *_: self.release()}
        event.register("numba:compiler_lock", type("Compiling", (event.Listener,), calls)())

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


def _answer(answers: IO[bytes], number: int, body: bytes = b"") -> None:
    answers.write(number.to_bytes(8, signed=True))
    answers.write(body)
    answers.flush()


def die_with_parent() -> None:
    """Even a step stuck in native code then ends."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)


def serve_as_fork(line: socket.socket, is_timed: bool, environment: dict[str, str]) -> None:
    import fcntl

    from threadpoolctl import threadpool_limits

    # Its parent is the fork server, which may outlive the client. So Linux is asked to kill this process,
    # and all that it starts, when the client's end of their pipe closes.
    os.setpgid(0, 0)
    client = multiprocessing.parent_process()
    assert client
    fcntl.fcntl(client.sentinel, fcntl.F_SETOWN, -os.getpid())
    fcntl.fcntl(client.sentinel, fcntl.F_SETSIG, signal.SIGKILL)
    fcntl.fcntl(client.sentinel, fcntl.F_SETFL, os.O_ASYNC)
    os.environ.update(environment)
    line.set_inheritable(False)
    if numpy := sys.modules.get("numpy"):
        # Otherwise all forks would draw alike for an estimator that takes no seed.
        numpy.random.seed()
    if client.is_alive():
        # The server may be one that the user's own program started.
        with threadpool_limits(1):
            _serve(line.makefile("rb"), line.makefile("wb"), is_timed)


def _serve(requests: BufferedReader, answers: IO[bytes], is_timed: bool) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # Whatever a step prints or reads must stay off the pipes, and off the command's own output.
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    clock = _Clock(answers) if is_timed else None
    while requests.peek(1):
        _serve_one(requests, answers, clock)


def _serve_one(requests: BufferedReader, answers: IO[bytes], clock: _Clock | None) -> None:
    step, method, n_inputs = pickle.load(requests)
    inputs = [pickle.load(requests) for _ in range(n_inputs)]
    if clock:
        from binfeat_dask.steps.warm_up import warm_up

        if method:
            warm_up(method)
        clock.release()
    result = step(*inputs)
    if clock:
        clock.hold()
    body = cloudpickle.dumps(result, pickle.HIGHEST_PROTOCOL)
    _answer(answers, len(body), body)


if __name__ == "__main__":
    die_with_parent()
    _serve(os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb"), is_timed="timed" in sys.argv)
