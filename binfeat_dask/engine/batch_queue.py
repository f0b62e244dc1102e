"""A cluster whose workers are jobs in a batch queue."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import dask

from binfeat_dask.engine.local import DASHBOARD, LEAN_SCHEDULER
from binfeat_dask.engine.scaling import JobScaling
from binfeat_dask.errors import InputError
from binfeat_dask.grid.job import BatchQueue

# Workers retire at this share of the wall time, give or take the next, and hand their results on.
_LIFETIME, _STAGGER = 0.85, 0.05
# Dask checks once a second. A place in a queue is too slow to come by to give up at the first lull.
_IDLE_CHECKS_BEFORE_LEAVING = 30


@contextmanager
def queue_cluster(queue: BatchQueue) -> Iterator[Any]:
    """Leaving it takes its jobs out of the queue."""
    try:
        import dask_jobqueue
    except ImportError as error:
        raise InputError(
            "[cluster] needs dask-jobqueue. Install binfeat with its extra: pip install '.[queue]'."
        ) from error
    kind = getattr(dask_jobqueue, f"{queue.kind.upper()}Cluster")
    settings = settings_of(queue)
    with dask.config.set(LEAN_SCHEDULER):
        try:
            # A taken port only moves the dashboard.
            with warnings.catch_warnings(action="ignore", category=UserWarning):
                cluster = kind(**settings)
        except (TypeError, ValueError) as error:
            raise InputError(f"[cluster]: {error}") from error
        with cluster:
            try:
                # Scaling alone would retry a refused job for ever, and say nothing.
                cluster.scale(jobs=1)
                cluster.sync(cluster._correct_state)
            except (OSError, RuntimeError) as error:
                raise InputError(f"[cluster]: the queue did not take a job: {error}") from error
            cluster.adapt(
                Adaptive=JobScaling,
                workers_a_job=settings["processes"],
                minimum_jobs=1,
                maximum_jobs=queue.max_jobs,
                wait_count=_IDLE_CHECKS_BEFORE_LEAVING,
            )
            yield cluster


def settings_of(queue: BatchQueue) -> dict[str, Any]:
    """For dask-jobqueue."""
    given = dict(queue.model_extra or {})
    seconds = queue.walltime_seconds
    hours, minutes = seconds // 3600, seconds // 60 % 60
    retiring = [
        "--lifetime",
        f"{seconds * _LIFETIME:.0f}s",
        "--lifetime-stagger",
        f"{seconds * _STAGGER:.0f}s",
    ]
    return {
        "cores": queue.cores,
        "processes": queue.cores,
        "memory": queue.memory,
        "walltime": f"{hours:02}:{minutes:02}" + ("" if queue.kind == "lsf" else f":{seconds % 60:02}"),
        # The scheduler must listen beyond loopback, and whoever reaches it can run code.
        "security": True,
        # Where the workers read their keys, from files that only their owner can open.
        "shared_temp_directory": dask.config.get(f"jobqueue.{queue.kind}.shared-temp-directory", None)
        or str(Path.cwd()),
        "silence_logs": logging.CRITICAL,
        **given,
        "scheduler_options": {"dashboard_address": DASHBOARD, **given.get("scheduler_options", {})},
        "worker_extra_args": [
            *retiring,
            "--dashboard-address",
            "127.0.0.1:0",
            *given.get("worker_extra_args", []),
        ],
    }
