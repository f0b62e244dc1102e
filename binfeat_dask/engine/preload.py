"""Run by each local worker as it starts."""

import gc

from distributed import Worker

_SECONDS_BETWEEN_REPORTS = 0.02


def dask_setup(worker: Worker) -> None:
    # At Dask's 2 ms each quick cell has a message of its own, which costs a fifth of the cell's overhead.
    worker.batched_stream.interval = _SECONDS_BETWEEN_REPORTS
    # The collector need not go through the imported modules again and again.
    gc.freeze()
