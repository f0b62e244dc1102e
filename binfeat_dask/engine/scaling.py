"""Scaling by whole queue jobs. Dask's own takes a job of several workers to be alive for ever."""

import math
import time
from typing import Any

import dask
from dask.utils import parse_timedelta
from distributed.deploy import Adaptive


class JobScaling(Adaptive):
    def __init__(self, cluster: Any, *, workers_a_job: int, **options: Any) -> None:
        self._queue, self._workers_a_job = cluster, workers_a_job
        self._seen_at: dict[str, float] = {}
        # A nanny may yet restart a worker that is gone.
        self._grace = parse_timedelta(dask.config.get("distributed.deploy.lost-worker-timeout"))
        super().__init__(cluster, worker_key=lambda worker: _job_of(worker.name, workers_a_job), **options)

    async def target(self) -> int:
        return math.ceil(await super().target() / self._workers_a_job) * self._workers_a_job

    async def recommendations(self, target: int) -> dict:
        now = time.monotonic()
        self._seen_at |= {_job_of(name, self._workers_a_job): now for name in self.observed}
        for name, submitted in self._queue.workers.items():
            # The queue refused it, and may take it later.
            if submitted.job_id is None:
                self._seen_at.setdefault(name, now)
        for job in [job for job, seen_at in self._seen_at.items() if now - seen_at > self._grace]:
            # Its place in the plan is then free for a new job.
            del self._seen_at[job]
            await self._queue.scale_down([job])
        return await super().recommendations(target)


def _job_of(worker_name: Any, workers_a_job: int) -> str:
    return str(worker_name).rpartition("-")[0] if workers_a_job > 1 else str(worker_name)
