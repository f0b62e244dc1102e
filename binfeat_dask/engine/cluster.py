"""A client for the run: the user's, one for their scheduler, or one for a cluster on this machine."""

import logging
import os
import signal
import sys
import types
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from multiprocessing import resource_tracker

import dask
from dask.system import CPU_COUNT
from distributed import Client, LocalCluster

from binfeat_dask.errors import InputError

_PATIENCE_SECONDS = 20


@contextmanager
def connect(
    client: Client | None, scheduler: str | None, workers: int | None, n_cells: int
) -> Iterator[Client]:
    """Closes what it opened, and nothing else."""
    with ExitStack() as opened:
        if client is None and scheduler:
            client = opened.enter_context(_reach(scheduler))
        elif client is None:
            cluster = opened.enter_context(_local_cluster(workers or min(CPU_COUNT, n_cells)))
            client = opened.enter_context(Client(cluster, set_as_default=False))
        try:
            client.wait_for_workers(1, timeout=_PATIENCE_SECONDS)
        except TimeoutError as error:
            raise InputError(
                f"the scheduler had no workers for {_PATIENCE_SECONDS} s. Start some, then run this again."
            ) from error
        yield client


def _reach(scheduler: str) -> Client:
    try:
        return Client(scheduler, timeout=_PATIENCE_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"cannot reach a scheduler at {scheduler}: {error}. Check the address, or leave --scheduler out."
        ) from error


@contextmanager
def _local_cluster(n_workers: int) -> Iterator[LocalCluster]:
    before = dict(os.environ)
    one_thread = dask.config.get("distributed.nanny.pre-spawn-environ") | {"NUMBA_NUM_THREADS": 1}
    settings = {
        "distributed.nanny.pre-spawn-environ": one_thread,
        "distributed.admin.low-level-log-length": 0,
    }
    try:
        with dask.config.set(settings), _main_script_hidden():
            # A taken port only moves the dashboard, and its address is printed anyway.
            with _interrupts_blocked(), warnings.catch_warnings(action="ignore", category=UserWarning):
                cluster = LocalCluster(
                    n_workers=n_workers,
                    threads_per_worker=1,
                    host="127.0.0.1",
                    dashboard_address="127.0.0.1:8787",
                    silence_logs=logging.CRITICAL,
                )
            with cluster:
                yield cluster
    finally:
        # Dask sets the workers' variables in this process too.
        for name in os.environ.keys() - before.keys():
            del os.environ[name]
        os.environ.update(before)


@contextmanager
def _main_script_hidden() -> Iterator[None]:
    """A new worker would run the user's script again, and fail unless that has a `__main__` guard."""
    main = sys.modules["__main__"]
    stand_in = types.ModuleType("__main__")
    vars(stand_in).update(vars(main), __spec__=None, __file__=None)
    sys.modules["__main__"] = stand_in
    try:
        yield
    finally:
        sys.modules["__main__"] = main


@contextmanager
def _interrupts_blocked() -> Iterator[None]:
    """Workers inherit the block, so a terminal's Ctrl-C reaches the client alone, which saves their work."""
    if not hasattr(signal, "pthread_sigmask"):
        yield
        return
    # Starting it lifts the block, so it must come first.
    resource_tracker.ensure_running()
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
