"""A cluster on this machine: on loopback only, with one thread a worker."""

import logging
import os
import signal
import sys
import types
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from multiprocessing import resource_tracker
from typing import Any

import dask
from distributed import LocalCluster
from tornado.web import Application

from binfeat_dask.engine import preload, template

DASHBOARD = "127.0.0.1:8787"
# The scheduler's log of every transition would grow by 1.6 kB a cell.
LEAN_SCHEDULER = {"distributed.admin.low-level-log-length": 0}
_LEAN_WORKERS = {
    # At Dask's one second, a worker stands idle through the end of a short run.
    "distributed.scheduler.work-stealing-interval": "50ms",
    # Steps run in children, so the profiler would see only threads that wait.
    "distributed.worker.profile.enabled": False,
    "distributed.admin.tick.interval": "500ms",
    # Each of these otherwise takes a share of a core that the steps could use.
    "distributed.admin.system-monitor.interval": "2s",
    "distributed.admin.system-monitor.disk": False,
    "distributed.worker.memory.monitor-interval": "1s",
    # Messages hold only bytes, and sizing each one costs more than packing it. Dask reads this on import.
    "distributed.nanny.pre-spawn-environ.DASK_DISTRIBUTED__COMM__OFFLOAD": "False",
}


@contextmanager
def local_cluster(n_workers: int, forking: template.Template | None) -> Iterator[LocalCluster]:
    before = dict(os.environ)
    try:
        with dask.config.set(LEAN_SCHEDULER | _LEAN_WORKERS), _main_script_hidden():
            # A taken port only moves the dashboard, and its address is printed anyway.
            with _interrupts_blocked(), warnings.catch_warnings(action="ignore", category=UserWarning):
                cluster = LocalCluster(
                    n_workers=n_workers,
                    threads_per_worker=1,
                    host="127.0.0.1",
                    dashboard_address=DASHBOARD,
                    scheduler_kwargs={"dashboard": False},
                    silence_logs=logging.CRITICAL,
                    env={template.ADDRESS: forking.address if forking else ""},
                    preload=[preload.__name__, *dask.config.get("distributed.worker.preload")],
                )
            with cluster:
                cluster.scheduler.http_application.add_application(_DashboardOnDemand(cluster.scheduler))
                yield cluster
    finally:
        # Dask sets the workers' variables in this process too.
        for name in os.environ.keys() - before.keys():
            del os.environ[name]
        os.environ.update(before)


class _DashboardOnDemand(Application):
    """Mounts Dask's dashboard at the first visit, since importing it takes a twentieth of a short run."""

    def __init__(self, scheduler: Any) -> None:
        super().__init__()
        self._scheduler, self._is_mounted = scheduler, False

    def find_handler(self, request: Any, **options: Any) -> Any:
        if not self._is_mounted:
            from distributed.dashboard.scheduler import connect

            self._is_mounted = True
            connect(self._scheduler.http_application, self._scheduler.http_server, self._scheduler)
        # It has no page, so the request goes on to the dashboard.
        return super().find_handler(request, **options)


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
