"""A cluster on this machine, which listens on loopback only.

Its one worker lives in the client's process, where it needs no second import of Dask. That costs
no core, since each of the worker's threads only hands steps to a process of its own.
"""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import dask
from distributed import LocalCluster, Security
from distributed.system import MEMORY_LIMIT

DASHBOARD = "127.0.0.1:8787"
# The scheduler's log of every transition would grow by 1.6 kB a cell.
LEAN_SCHEDULER = {"distributed.admin.low-level-log-length": 0}
_LOCAL_SETTINGS = {
    # A step that the scheduler held back would wait behind every cell, whatever its priority.
    "distributed.scheduler.worker-saturation": float("inf"),
    # Steps run in children, so the profiler would see only threads that wait.
    "distributed.worker.profile.enabled": False,
    # It would wait for ever for the user's own program to give up memory.
    "distributed.worker.memory.pause": False,
    # Each of these otherwise takes a share of a core that the steps could use.
    "distributed.admin.tick.interval": "500ms",
    "distributed.admin.system-monitor.interval": "2s",
    "distributed.admin.system-monitor.disk": False,
    "distributed.worker.memory.monitor-interval": "1s",
}


@contextmanager
def local_cluster(n_processes: int) -> Iterator[LocalCluster]:
    with dask.config.set(LEAN_SCHEDULER | _LOCAL_SETTINGS):
        # A taken port only moves the dashboard, and its address is printed anyway.
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            cluster = LocalCluster(
                n_workers=1,
                threads_per_worker=n_processes,
                processes=False,
                memory_limit=MEMORY_LIMIT,
                protocol="tls" if Security().require_encryption else "tcp",
                host="127.0.0.1",
                dashboard_address=DASHBOARD,
                silence_logs=logging.CRITICAL,
            )
        with cluster:
            yield cluster
