"""One fold in ten of study 1 and the controls on a wide or tall table, on two workers: time and memory.

python -m tests.benchmarks.large [TABLE ...]

The tables are read from ../shared/data/large, and skipped without it.
"""

import gzip
import sys
import tempfile
import threading
import time
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
from scipy import sparse

from binfeat_dask import Job
from binfeat_dask.experiment.plan import plan_job
from binfeat_dask.workflows.cells import CellRunner
from binfeat_dask.workflows.progress import RunLog

FOLDER = Path(__file__).parents[3] / "shared/data/large"


def dorothea(**options):
    with gzip.open(FOLDER / "dorothea_valid.data.gz", "rt") as lines:
        ones = [(row, int(index) - 1) for row, line in enumerate(lines) for index in line.split()]
    X = sparse.coo_array((np.ones(len(ones)), tuple(zip(*ones, strict=True))), shape=(350, 100_000))
    return Job.from_arrays(X, np.loadtxt(FOLDER / "dorothea_valid.labels", int), **options)


JOBS = {
    "dorothea": dorothea,
    "hiva": lambda **options: Job.from_source(
        FOLDER / "hiva_train.data.gz", labels=FOLDER / "hiva_train.labels", **options
    ),
    "w8a": lambda **options: Job.from_source(FOLDER / "w8a.gz", **options),
}


def processor_seconds():
    """Of this process and its descendants, living or ended."""
    total, root = 0, psutil.Process()
    for process in (root, *root.children(recursive=True)):
        with suppress(psutil.Error):
            total += sum(process.cpu_times()[:4])
    return total


def peak_since_last_asked(process):
    """By Linux's own high-water mark, so that no peak falls between two looks."""
    status = Path(f"/proc/{process.pid}/status").read_text()
    Path(f"/proc/{process.pid}/clear_refs").write_text("5")
    return 1024 * int(status.partition("VmHWM:")[2].split()[0])


def watch(peaks, done):
    """Keeps the greatest memory of each process that runs steps. They are the fork server's children."""
    while not done.wait(1):
        with suppress(psutil.Error, OSError, IndexError):
            for child in (child for process in psutil.Process().children() for child in process.children()):
                peaks[child.pid] = max(peaks[child.pid], peak_since_last_asked(child))


def one_fold(name, store):
    started, peaks, done = time.perf_counter(), Counter(), threading.Event()
    before = processor_seconds()
    job = JOBS[name](grid="study1", controls=True, workers=2)
    (plan,) = plan_job(job)
    plan = replace(plan, splits=plan.splits[:1])
    threading.Thread(target=watch, args=(peaks, done), daemon=True).start()
    with CellRunner(job, None, RunLog(quiet=True)) as runner:
        runner.run(store, [plan])
    done.set()
    cells = pd.read_parquet(store / "cells")
    seconds = cells.groupby("classifier")["seconds"].sum().nlargest(4)
    size = f"{len(plan.dataset.y):,} × {len(plan.dataset.columns):,}"
    memory = ", ".join(f"{peak / 1e9:.2f}" for peak in peaks.values())
    costs = ", ".join(f"{classifier} {value:.0f}" for classifier, value in seconds.items())
    took = f"{time.perf_counter() - started:.0f}, {processor_seconds() - before:.0f}"
    counts = f"{len(cells)}, {runner.n_failed}"
    return f"| {name} | {size} | {counts} | {took} | {memory} | {costs} | {cells['roc_auc'].max():.4f} |"


def main(names):
    if not FOLDER.is_dir():
        print(f"The large tables are skipped: there is no {FOLDER}.")
        return
    print("| Table | Rows × columns | Cells, failed | Seconds: clock, processor ", end="")
    print(f"| Workers' peaks, GB | Seconds in cells | Best AUC |\n{'|---' * 7}|")
    for name in names:
        with tempfile.TemporaryDirectory() as folder:
            print(one_fold(name, Path(folder, "store")), flush=True)


if __name__ == "__main__":
    main(sys.argv[1:] or JOBS)
