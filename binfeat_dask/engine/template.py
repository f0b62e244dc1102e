"""A process that imports the steps' libraries while the client starts, and forks local workers' children.

Its standard input is a listening socket. The client connects and sends the names of methods to load. A worker
connects, sends the two pipes for a child, and is told the child's number. When the worker hangs up, the child
and all that it started are killed, and the worker is told the exit code.

Only Linux forks safely after such imports, and only with libraries that we know.
"""

import gc
import os
import selectors
import signal
import socket
import struct
import subprocess
import sys
import traceback
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from typing import BinaryIO, NoReturn

from binfeat_dask.engine import child

# The variable that gives local workers the socket's name.
ADDRESS = "BINFEAT_TEMPLATE"
_LONGEST_REQUEST = 4096


class Template:
    """The client's side."""

    _spare: list["Template"] = []

    def __init__(self) -> None:
        with socket.socket(socket.AF_UNIX) as listener:
            # Linux picks a name that is no file, so a killed client leaves nothing behind.
            listener.bind("")
            listener.listen(socket.SOMAXCONN)
            self.address = listener.getsockname()[1:].decode()
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, str(os.getpid())],
                stdin=listener.fileno(),
                env=child.environment(),
                process_group=0,
            )

    @classmethod
    @contextmanager
    def head_start(cls) -> Iterator[None]:
        """Starts one for the block's first `take`, for a caller that has its own imports still to do."""
        cls._spare.extend(filter(None, [cls.take()]))
        try:
            yield
        finally:
            cls.close_spare()

    @classmethod
    def close_spare(cls) -> None:
        while cls._spare:
            cls._spare.pop().close()

    @classmethod
    def take(cls) -> "Template | None":
        if sys.platform != "linux":
            return None
        return cls._spare.pop() if cls._spare else cls()

    def load(self, methods: Iterable[str]) -> None:
        # If it has died, workers start their own children.
        with suppress(OSError), _call(self.address) as line:
            line.sendall(" ".join(methods).encode())

    def close(self) -> None:
        self._process.kill()
        self._process.wait()


class Fork:
    """A worker's side: a child forked by the template."""

    def __init__(self, address: str, is_timed: bool) -> None:
        self._line = _call(address)
        (their_requests, requests), (answers, their_answers) = os.pipe(), os.pipe()
        self.requests: BinaryIO = os.fdopen(requests, "wb")
        self.answers: BinaryIO = os.fdopen(answers, "rb")
        try:
            socket.send_fds(self._line, [bytes([is_timed])], [their_requests, their_answers])
        finally:
            os.close(their_requests)
            os.close(their_answers)
        self.pid = self._number()

    def end(self) -> int:
        """Kill it and all that it started, and give its exit code."""
        with closing(self._line), suppress(OSError):
            self._line.shutdown(socket.SHUT_WR)
            return self._number()
        # The template died, and took its children along.
        return -signal.SIGKILL

    def _number(self) -> int:
        if len(told := self._line.recv(8, socket.MSG_WAITALL)) < 8:
            raise ConnectionResetError
        return int.from_bytes(told, signed=True)


def _call(address: str) -> socket.socket:
    with socket.socket(socket.AF_UNIX) as line:
        line.connect(f"\0{address}")
        if not _is_ours(line):
            raise ConnectionRefusedError
        return line.dup()


def _is_ours(line: socket.socket) -> bool:
    """Any user of the machine can reach such a socket, and both sides go on to read pickles."""
    _, user, _ = struct.unpack("iII", line.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))
    return bool(user == os.geteuid())


def _tell(line: socket.socket, number: int) -> None:
    with suppress(OSError):
        line.sendall(number.to_bytes(8, signed=True))


def _become_child(pipes: list[int], is_timed: bool, inherited: list[socket.socket]) -> NoReturn:
    import numpy as np

    try:
        os.setpgid(0, 0)
        for line in inherited:
            line.close()
        gc.enable()
        # Otherwise all children would draw alike for an estimator that takes no seed.
        np.random.seed()
        requests, answers = os.fdopen(pipes[0], "rb"), os.fdopen(pipes[1], "wb")
        for pipe in pipes:
            os.set_inheritable(pipe, False)
        child.serve(requests, answers, is_timed)
    except BaseException:
        traceback.print_exc()
        os._exit(1)
    os._exit(0)


def _fork(pipes: list[int], is_timed: bool, inherited: list[socket.socket]) -> int:
    if (pid := os.fork()) == 0:
        _become_child(pipes, is_timed, inherited)
    # Here too, since the worker may hang up before the child has run at all.
    with suppress(OSError):
        os.setpgid(pid, pid)
    for pipe in pipes:
        os.close(pipe)
    return pid


def _serve(listener: socket.socket) -> None:
    gc.disable()
    # All methods need this, so it loads before the client can say which are wanted.
    import binfeat_dask.compiled
    import binfeat_dask.methods.validation  # noqa: F401
    from binfeat_dask.experiment.rehearsal import rehearse

    children: dict[socket.socket, int] = {}
    waiting = selectors.PollSelector()
    waiting.register(listener, selectors.EVENT_READ)
    while True:
        ready = {key.fileobj for key, _ in waiting.select()}
        for line in [line for line in children if line in ready]:
            # It has not been waited for, so its number is still its own.
            with suppress(OSError):
                os.killpg(children[line], signal.SIGKILL)
            _tell(line, os.waitstatus_to_exitcode(os.waitpid(children.pop(line), 0)[1]))
            waiting.unregister(line)
            line.close()
        if listener not in ready:
            continue
        line, _ = listener.accept()
        request, pipes, *_ = socket.recv_fds(line, _LONGEST_REQUEST, 2) if _is_ours(line) else (b"", [])
        if pipes:
            # The collector then leaves what is loaded alone, and its pages stay shared.
            gc.freeze()
            children[line] = _fork(pipes, any(request), [line, *children])
            waiting.register(line, selectors.EVENT_READ)
            _tell(line, children[line])
        else:
            line.close()
            for name in request.decode().split():
                rehearse(name)


if __name__ == "__main__":
    child.die_with_parent()
    if os.getppid() == int(sys.argv[1]):
        _serve(socket.socket(fileno=0))
