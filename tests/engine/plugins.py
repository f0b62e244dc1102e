"""Plug-ins that cost nothing or go wrong. They import little, so that a new process starts quickly."""

import ctypes
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np


class Trivial:
    """Scores rows by one column, and logs its process.

    It waits while the file `held_by` exists. Then it takes `seconds`, unless the file `slow_while` is gone.
    """

    def __init__(self, tag=0, seconds=0, slow_while=None, held_by=None, log=None):
        self.tag, self.seconds, self.slow_while, self.held_by = tag, seconds, slow_while, held_by
        self.log = log

    def fit(self, X, y):
        if self.log:
            with Path(self.log).open("a") as file:
                file.write(f"{os.getpid()}\n")
        while self.held_by and Path(self.held_by).exists():
            time.sleep(0.01)
        if self.seconds and (not self.slow_while or Path(self.slow_while).exists()):
            time.sleep(self.seconds)
        self.prior_ = y.sum() / len(y)
        return self

    def predict(self, X):
        return X[:, self.tag % X.shape[1]] > 0

    def predict_proba(self, X):
        return (np.eye(2)[self.predict(X).astype(int)] + [1 - self.prior_, self.prior_]) / 2


class Faulty(Trivial):
    """A classifier or an extractor whose fit goes wrong."""

    def __init__(self, how=None, log=None):
        super().__init__(log=log)
        self.how = how

    def fit(self, X, y=None):
        super().fit(X, np.ones(1))
        _FAULTS[self.how]()
        return self

    def transform(self, X):
        return X


def _hang_in_native_code():
    # It keeps the interpreter's lock, and no signal that can be blocked ends it.
    signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
    ctypes.PyDLL(None).pause()


def _exhaust_memory():
    # Bounded, so that a broken guard fails the test and not the machine.
    _hoard = [np.ones(2**23) for _ in range(24)]
    time.sleep(3600)


def _exhaust_memory_in_a_helper():
    subprocess.run([sys.executable, "-c", f"import {__name__} as m; m._exhaust_memory()"], check=False)


def _raise():
    raise ArithmeticError("no model today")


def _chatter():
    print("chatter" * 20)
    os.write(1, b"\xff" * 8)
    sys.stdin.read()


_FAULTS = {
    "hang": lambda: time.sleep(3600),
    "native_hang": _hang_in_native_code,
    "segfault": lambda: ctypes.string_at(0),
    "exit": lambda: os._exit(3),
    "memory": _exhaust_memory,
    "helper_memory": _exhaust_memory_in_a_helper,
    "raise": _raise,
    "chatter": _chatter,
    "kill_worker": lambda: (os.kill(os.getppid(), signal.SIGKILL), time.sleep(3600)),
}
