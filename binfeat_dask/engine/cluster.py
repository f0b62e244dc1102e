"""A client for the run: the user's, or one for their scheduler, their batch queue or this machine."""

import json
import logging
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import dask
from dask.system import CPU_COUNT
from dask.utils import parse_timedelta
from distributed import Client
from distributed.utils import silence_logging_cmgr

from binfeat_dask.engine.batch_queue import queue_cluster
from binfeat_dask.engine.local import local_cluster
from binfeat_dask.engine.template import Template
from binfeat_dask.engine.versions import version_complaint
from binfeat_dask.errors import InputError
from binfeat_dask.experiment.job import Job

# How many times as long a run waits for workers to come back as for its first.
_PATIENCE_ONCE_BEGUN = 10
_SECONDS_TO_GREET = 2


@contextmanager
def connect(
    job: Job, client: Client | None, n_cells: int, template: Template | None
) -> Iterator[tuple[Client, float]]:
    """Also gives how long to wait when there are no workers. Closes what it opened, and nothing else."""
    patience = _patience()
    with ExitStack() as opened:
        if client is None and not job.scheduler:
            start = (
                queue_cluster(job.cluster)
                if job.cluster
                else local_cluster(job.workers or min(CPU_COUNT, n_cells), template)
            )
            client = opened.enter_context(Client(opened.enter_context(start), set_as_default=False))
            # Time in a queue has no bound.
            yield client, float("inf") if job.cluster else patience * _PATIENCE_ONCE_BEGUN
            return
        if client is None:
            # Dask logs a traceback for a lost scheduler, of which the run has its own message.
            opened.enter_context(silence_logging_cmgr(logging.CRITICAL))
            client = opened.enter_context(_reach(str(job.scheduler)))
        # An adaptive cluster starts workers only once it has work.
        if not getattr(client.cluster, "_adaptive", None):
            try:
                client.wait_for_workers(1, timeout=patience)
            except TimeoutError as error:
                raise InputError(
                    f"the scheduler had no workers for {patience:g} s. Start some, then run this again."
                ) from error
        if complaint := version_complaint(client):
            raise InputError(f"{complaint}.")
        yield client, patience * _PATIENCE_ONCE_BEGUN


def _patience() -> float:
    return parse_timedelta(dask.config.get("distributed.comm.timeouts.connect"))


class _Visitor(Client):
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
        return _Visitor(address, set_as_default=False)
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
