"""A client for the run: the user's, or one for their scheduler, their batch queue or this machine."""

import json
import logging
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple
from uuid import uuid4

import dask
from dask.system import CPU_COUNT
from dask.utils import parse_timedelta
from distributed import Client
from distributed.utils import silence_logging_cmgr

from binfeat_dask.engine.batch_queue import QueueWatch, queue_cluster
from binfeat_dask.engine.local import local_cluster
from binfeat_dask.engine.task import RunSettings, end_processes
from binfeat_dask.engine.tls import MendedSecurity
from binfeat_dask.engine.versions import version_complaint
from binfeat_dask.errors import InputError, RunError
from binfeat_dask.experiment.identity import versions
from binfeat_dask.experiment.job import Job

# How many times as long a run waits for workers to come back as for its first.
_PATIENCE_ONCE_BEGUN = 10
_SECONDS_TO_GREET = 2


class Connection(NamedTuple):
    client: Client
    settings: RunSettings
    # The most seconds to wait with no worker, not counting the time when one is expected.
    patience: float
    expects_workers: Callable[[], bool]


@contextmanager
def connect(job: Job | None, client: Client | None) -> Iterator[Connection]:
    """Closes what it opened, and nothing else."""
    settings = RunSettings(uuid4().hex[:12], job.timeout if job else None, versions())
    patience = _patience() * _PATIENCE_ONCE_BEGUN
    expects_workers: Callable[[], bool] = bool
    with ExitStack() as opened:
        if client is not None:
            _check_workers(client)
        elif job and job.scheduler:
            # Dask logs a traceback for a lost scheduler, of which the run has its own message.
            opened.enter_context(silence_logging_cmgr(logging.CRITICAL))
            client = opened.enter_context(_reach(job.scheduler))
            _check_workers(client)
        else:
            try:
                if job and job.cluster:
                    cluster = opened.enter_context(queue_cluster(job.cluster))
                    expects_workers = QueueWatch(job.cluster.kind, cluster, 2 * _patience())
                else:
                    cluster = opened.enter_context(local_cluster((job and job.workers) or CPU_COUNT))
                client = opened.enter_context(Client(cluster, set_as_default=False))
            except (OSError, RuntimeError) as error:
                raise RunError(f"Dask could not start a cluster: {error.__cause__ or error}") from error
        try:
            yield Connection(client, settings, patience, expects_workers)
        finally:
            if client.status == "running":
                with suppress(OSError):
                    client.run(end_processes, settings.run, on_error="ignore", callback_timeout=5)


def _check_workers(client: Client) -> None:
    # A cluster that the user's program made may start workers only once it has work.
    if client.cluster is None:
        try:
            client.wait_for_workers(1, timeout=_patience())
        except TimeoutError as error:
            raise InputError(
                f"the scheduler had no workers for {_patience():g} s. Start some, then run this again."
            ) from error
    if complaint := version_complaint(client):
        raise InputError(f"{complaint}.")


def _patience() -> float:
    return parse_timedelta(dask.config.get("distributed.comm.timeouts.connect"))


class _PromptClient(Client):
    def start(self, **options: Any) -> None:
        try:
            # Dask's own limit does not cover a port that takes the connection and then says nothing.
            super().start(callback_timeout=_patience() + _SECONDS_TO_GREET, **options)
        except Exception:
            # Left half open, it would hold up Python's exit for a minute and then print a traceback.
            self.close()
            raise


def _reach(scheduler: str) -> Client:
    address = _address_of(scheduler)
    try:
        return _PromptClient(address, security=MendedSecurity(), set_as_default=False)
    except (OSError, ValueError, TypeError, RuntimeError, ImportError) as error:
        cause = str(error.__cause__ or "") or str(error)
        raise InputError(
            f"cannot reach a scheduler at {address}: {cause.rstrip('.')}. Check the address, "
            "and for tls:// the certificates in Dask's settings."
        ) from error


def _address_of(scheduler: str) -> str:
    if not Path(scheduler).is_file():
        if ":" in scheduler:
            return scheduler
        raise InputError(f"{scheduler!r} is neither a scheduler file nor an address such as tcp://HOST:8786.")
    try:
        return str(json.loads(Path(scheduler).read_bytes())["address"])
    except (OSError, ValueError, TypeError, KeyError) as error:
        raise InputError(
            f"{scheduler} holds no address. Name the scheduler file that 'dask scheduler' writes."
        ) from error
