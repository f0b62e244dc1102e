"""A cluster whose workers are jobs in a batch queue."""

import getpass
import logging
import re
import shlex
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import dask
from distributed import Security, Status

from binfeat_dask.engine import tls
from binfeat_dask.engine.local import DASHBOARD, LEAN_SCHEDULER
from binfeat_dask.engine.scaling import JobScaling
from binfeat_dask.errors import InputError, RunError
from binfeat_dask.experiment.job import BatchQueue
from binfeat_dask.extras import require_extra

# Workers retire at this share of the wall time, give or take the next, and hand their results on.
_LIFETIME, _STAGGER = 0.85, 0.05
# Dask checks once a second. A place in a queue is too slow to come by to give up at the first lull.
_IDLE_CHECKS_BEFORE_LEAVING = 30
# Each, followed by a user's name, lists that user's jobs that are waiting or running.
_LISTING = {"slurm": "squeue -h -o %i -u", "pbs": "qstat -u", "sge": "qstat -u", "lsf": "bjobs -u"}


@contextmanager
def queue_cluster(queue: BatchQueue) -> Iterator[Any]:
    """Leaving it takes its jobs out of the queue."""
    with without_jobs(queue) as cluster:
        # `scale` submits in the background, where a refusal goes unheard.
        cluster.worker_spec.update(cluster.new_worker_spec())
        try:
            cluster.sync(_started, cluster)
        except (OSError, RuntimeError) as error:
            raise InputError(f"[cluster]: the queue did not take a job: {error}") from error
        cluster.adapt(
            Adaptive=JobScaling,
            workers_a_job=len(cluster.plan),
            minimum_jobs=1,
            maximum_jobs=queue.max_jobs,
            wait_count=_IDLE_CHECKS_BEFORE_LEAVING,
        )
        yield cluster


async def _started(cluster: Any) -> None:
    await cluster


class QueueWatch:
    """Called while there is no worker. The run waits for as long as any of its jobs is in the queue."""

    def __init__(self, kind: str, cluster: Any, patience: float) -> None:
        self._command, self._cluster, self._patience = _LISTING[kind].split(), cluster, patience
        self._asked_at = self._queued_at = time.monotonic()

    def __call__(self) -> bool:
        if (now := time.monotonic()) - self._asked_at > self._patience / 3:
            self._asked_at = now
            if self._may_have_jobs():
                self._queued_at = now
            elif now - self._queued_at > self._patience:
                raise RunError(
                    "[cluster]: the queue's jobs ended, and no worker of theirs reached this machine. "
                    "Their logs, such as slurm-*.out, say why"
                )
        return True

    def _may_have_jobs(self) -> bool:
        try:
            listed = subprocess.check_output(
                [*self._command, getpass.getuser()], stderr=subprocess.DEVNULL, text=True, timeout=10
            )
        except (OSError, KeyError, subprocess.SubprocessError):
            # A busy queue may not answer, which is no reason to give up a place in it.
            return True
        numbers = set(re.findall(r"^\s*(\d+)", listed, re.MULTILINE))
        return any(
            job.job_id is None or job.job_id in numbers for job in list(self._cluster.workers.values())
        )


@contextmanager
def without_jobs(queue: BatchQueue) -> Iterator[Any]:
    """A running scheduler that has submitted nothing yet."""
    require_extra("dask_jobqueue", "[cluster]")
    require_extra("cryptography", "[cluster]")
    import dask_jobqueue

    kind, settings = getattr(dask_jobqueue, f"{queue.kind.upper()}Cluster"), _settings(queue)
    with dask.config.set(LEAN_SCHEDULER), ExitStack() as opened:
        if settings["scheduler_options"]["dashboard_address"] == DASHBOARD:
            # Dask would put the scheduler's own address in the link.
            link = dask.config.get("distributed.dashboard.link").replace("{host}", "127.0.0.1")
            opened.enter_context(dask.config.set({"distributed.dashboard.link": link}))
        try:
            # The scheduler must listen beyond loopback, and whoever reaches it can run code.
            if settings.get("security", True) is True:
                shared = settings.get("shared_temp_directory") or dask.config.get(
                    f"jobqueue.{queue.kind}.shared-temp-directory", None
                )
                settings["security"] = opened.enter_context(_temporary_credentials(Path(shared or ".")))
            # dask-jobqueue takes any value but None as a wish for TLS.
            settings["security"] = settings["security"] or None
            # A taken port only moves the dashboard.
            with warnings.catch_warnings(action="ignore", category=UserWarning):
                cluster = kind(job_cls=_mended(kind.job_cls), **settings)
        except (OSError, TypeError, ValueError, RuntimeError) as error:
            raise InputError(f"[cluster]: {error}") from error
        with cluster:
            yield cluster


def _mended(job_class: Any) -> type:
    class Job(job_class):
        def __init__(self, *arguments: Any, security: Security | None = None, **options: Any) -> None:
            # dask-jobqueue puts the paths of the keys in a shell's command as they are.
            if security:
                paths = security.get_tls_config_for_role("worker")
                quoted = {name: path and shlex.quote(path) for name, path in paths.items()}
                security = Security(
                    tls_ca_file=quoted["ca_file"],
                    tls_worker_cert=quoted["cert"],
                    tls_worker_key=quoted["key"],
                )
            super().__init__(*arguments, security=security, **options)

        async def close(self) -> None:
            await super().close()
            # A closing cluster asserts this, and dask-jobqueue does not set it.
            self.status = Status.closed

    return Job


@contextmanager
def _temporary_credentials(shared: Path) -> Iterator[Security]:
    """In a folder that only the user can open. dask-jobqueue's own files would outlive the run."""
    made = Security.temporary()
    with tempfile.TemporaryDirectory(prefix=".binfeat-keys-", dir=shared.expanduser().absolute()) as folder:
        cert, key = Path(folder, "cert.pem"), Path(folder, "key.pem")
        cert.write_text(made.tls_client_cert)
        key.write_text(made.tls_client_key)
        files = {
            f"tls_{role}_{file.stem}": str(file)
            for role in ("scheduler", "worker", "client")
            for file in (cert, key)
        }
        yield tls.MendedSecurity(require_encryption=True, tls_ca_file=str(cert), **files)


def _settings(queue: BatchQueue) -> dict[str, Any]:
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
        "python": dask.config.get(f"jobqueue.{queue.kind}.python", None) or shlex.quote(sys.executable),
        "silence_logs": logging.CRITICAL,
        **given,
        "scheduler_options": {"dashboard_address": DASHBOARD, **given.get("scheduler_options", {})},
        "worker_extra_args": [
            *retiring,
            *("--preload", tls.__name__),
            "--dashboard-address",
            "127.0.0.1:0",
            *given.get("worker_extra_args", []),
        ],
    }
