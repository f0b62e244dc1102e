"""Python's fork server, with a job's methods loaded once for all the processes that run steps here."""

import multiprocessing
import multiprocessing.forkserver
import os
import sys
import threading
import types
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

from binfeat_dask.methods.registry import Method

# Multiprocessing polls all its children whenever it starts one, so threads must take turns.
_turn = threading.Lock()
_served: set[int] = set()


def start(methods: Iterable[Method] = ()) -> None:
    """Have the server load in the background, unless it is running or steps cannot be forked here."""
    # Only Linux forks safely after such imports, and a daemon may have no children.
    is_unsafe = sys.platform != "linux" or multiprocessing.current_process().daemon
    if is_unsafe or multiprocessing.get_start_method(allow_none=True) == "spawn":
        return
    multiprocessing.set_forkserver_preload(modules_for(methods))
    # Its socket goes in the temporary folder, whose path may be too long for one.
    with suppress(OSError):
        multiprocessing.forkserver.ensure_running()
        _served.add(os.getpid())


def modules_for(methods: Iterable[Method]) -> list[str]:
    modules = dict.fromkeys(method.path.rpartition(".")[0] for method in methods if not method.plug_in)
    return [f"{__package__}.preload_first", *modules, f"{__package__}.preload_last"]


def serves_this_process() -> bool:
    return os.getpid() in _served


class Fork:
    """A process from the server, with the part of `subprocess.Popen`'s face that we use."""

    def __init__(self, target: Callable[..., None], *arguments: Any) -> None:
        self._process = multiprocessing.get_context("forkserver").Process(target=target, args=arguments)
        with _turn:
            # The child would run the user's script again, and fail unless that has a `__main__` guard.
            # Multiprocessing has no setting for this: it looks for the module's file as it starts a child.
            main, stand_in = sys.modules["__main__"], types.ModuleType("__main__")
            vars(stand_in).update(vars(main), __spec__=None, __file__=None)
            sys.modules["__main__"] = stand_in
            try:
                self._process.start()
            finally:
                sys.modules["__main__"] = main
        self.pid, self.kill = self._process.pid or 0, self._process.kill

    def wait(self) -> int:
        with _turn:
            self._process.join()
        return self._process.exitcode or 0
