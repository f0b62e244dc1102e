"""A client for the run: the user's, or one for their scheduler, their batch queue or this machine."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import dask
from dask.system import CPU_COUNT
from dask.utils import parse_timedelta
from distributed import Client

from binfeat_dask.engine.batch_queue import queue_cluster
from binfeat_dask.engine.local import local_cluster
from binfeat_dask.engine.versions import version_complaint
from binfeat_dask.errors import InputError
from binfeat_dask.grid.job import Job

# How many times as long a run waits for workers to come back as for its first.
_PATIENCE_ONCE_BEGUN = 10


@contextmanager
def connect(job: Job, client: Client | None, n_cells: int) -> Iterator[tuple[Client, float]]:
    """Also gives how long to wait when there are no workers. Closes what it opened, and nothing else."""
    patience = parse_timedelta(dask.config.get("distributed.comm.timeouts.connect"))
    with ExitStack() as opened:
        if client is None and not job.scheduler:
            start = (
                queue_cluster(job.cluster)
                if job.cluster
                else local_cluster(job.workers or min(CPU_COUNT, n_cells))
            )
            client = opened.enter_context(Client(opened.enter_context(start), set_as_default=False))
            # Time in a queue has no bound.
            yield client, float("inf") if job.cluster else patience * _PATIENCE_ONCE_BEGUN
            return
        client = client or opened.enter_context(_reach(str(job.scheduler)))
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


def _reach(scheduler: str) -> Client:
    is_file = Path(scheduler).is_file()
    if not is_file and ":" not in scheduler:
        raise InputError(f"{scheduler!r} is neither a scheduler file nor an address such as tcp://HOST:8786.")
    try:
        return Client(**{"scheduler_file" if is_file else "address": scheduler}, set_as_default=False)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise InputError(
            f"cannot reach a scheduler at {scheduler}: {error.__cause__ or error}. Check the address, "
            "and for tls:// the certificates in Dask's settings."
        ) from error
