"""The process in which steps run, so that one that hangs or crashes can be ended without its worker.

It reads pickles from standard input: a step and its number of inputs, then each input. It answers with 8-byte
signed integers: CLOCK_ON, CLOCK_OFF, or the length of the pickled result that follows.
"""

import builtins
import ctypes
import os
import pickle
import signal
import sys
import threading
from functools import partial
from typing import Any, BinaryIO

CLOCK_ON, CLOCK_OFF = -1, -2
_PR_SET_PDEATHSIG = 1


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


def serve(is_timed: bool) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if sys.platform == "linux":
        # Even a step stuck in native code then ends with its worker.
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    # Whatever a step prints or reads must stay off the two pipes.
    requests, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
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
    serve(is_timed="timed" in sys.argv)
