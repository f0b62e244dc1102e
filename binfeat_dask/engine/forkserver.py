"""Python's fork server, with a job's methods loaded once for all the processes that run steps here."""

import multiprocessing
import multiprocessing.forkserver
import sys
import threading
import types
from collections.abc import Callable, Iterable
from typing import Any

from binfeat_dask.methods.registry import Method

# Multiprocessing polls all its children whenever it starts one, so threads must take turns.
_turn = threading.Lock()


def start(methods: Iterable[Method] = ()) -> bool:
    """Have the server load in the background, unless it is running. False where steps cannot be forked."""
    # Only Linux forks safely after such imports, and a daemon may have no children.
    is_unsafe = sys.platform != "linux" or multiprocessing.current_process().daemon
    if is_unsafe or multiprocessing.get_start_method(allow_none=True) == "spawn":
        return False
    modules = dict.fromkeys(method.path.rpartition(".")[0] for method in methods if not method.plug_in)
    multiprocessing.set_forkserver_preload(
        [f"{__package__}.preload_first", *modules, f"{__package__}.preload_last"]
    )
    try:
        multiprocessing.forkserver.ensure_running()
    except OSError:
        # Its socket goes in the temporary folder, whose path may be too long for one.
        return False
    return True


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
