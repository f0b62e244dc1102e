"""What a cell costs beyond its own work, and what a second worker brings.

python -m tests.benchmarks.scale [N_CELLS ...]
"""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pyarrow.parquet as pq

from tests.support import BINFEAT, ROOT, bits

_ENVIRONMENT = os.environ | {"PYTHONPATH": str(ROOT)}
_PIPELINES, _FOLDS = 100, 10
_FORESTS = ["car_evaluation", "--extractors", "none", "--oversamplers", "smote", "--classifiers", "rf"]


def trivial_job(folder, n_cells):
    X, y = bits(n_rows=100)
    pd.DataFrame(X).add_prefix("x").assign(y=y).to_csv(folder / "table.csv", index=False)
    (folder / "job.toml").write_text(
        f"folds = {_FOLDS}\nrepeats = {max(1, n_cells // (_PIPELINES * _FOLDS))}\n"
        'extractors = ["none"]\noversamplers = ["none"]\n'
        f'classifiers = [{{ method = "tests.engine.plugins.Trivial", tag = {list(range(_PIPELINES))} }}]\n'
        '[datasets.table]\npath = "table.csv"\ntarget = "y"\n'
    )
    return folder / "job.toml"


def watch(*arguments):
    """Runs the command. Gives its seconds, and samples of its memory and of each kind of process's CPU."""
    samples, used = [], {}
    with tempfile.TemporaryFile("w+") as said:
        started = time.perf_counter()
        command = psutil.Popen([BINFEAT, *map(str, arguments)], env=_ENVIRONMENT, stdout=said, stderr=said)
        while command.poll() is None:
            with suppress(psutil.Error):
                for process in (command, *command.children(recursive=True)):
                    kind = "client" if process is command else "child"
                    used[kind, process.pid] = sum(process.cpu_times()[:2])
                sample = dict.fromkeys(("client", "child"), 0)
                for (kind, _), seconds in used.items():
                    sample[kind] += seconds
                samples.append(sample | {"time": time.time(), "memory": command.memory_info().rss})
            with suppress(psutil.TimeoutExpired):
                command.wait(0.25)
        seconds = time.perf_counter() - started
        said.seek(0)
        if command.returncode:
            sys.exit(said.read())
    return seconds, pd.DataFrame(samples)


def progress(store):
    """When each batch was stored, and how many cells there were then."""
    files = sorted((file.stat().st_mtime, file) for file in (store / "cells").glob("part-*"))
    return [when for when, _ in files], np.cumsum([pq.read_metadata(file).num_rows for _, file in files])


def overhead(n_cells, folder):
    run = ["run", trivial_job(folder, n_cells), "--workers", 2, "--out", folder / "store"]
    seconds, samples = watch(*run)
    times, counts = progress(folder / "store")
    # Without the first and last tenth of the cells, so that starting and the summary are left out.
    marks = np.linspace(counts[-1] * 0.1, counts[-1] * 0.9, 4)
    moments = np.interp(marks, counts, times)

    def a_cell(column):
        first, last = np.interp(moments[[0, -1]], samples["time"], samples[column])
        return (last - first) / (marks[-1] - marks[0])

    return {
        "cells": f"{counts[-1]:,}",
        "whole command, s": f"{seconds:.1f}",
        "ms a cell, whole command": f"{seconds / counts[-1] * 1e3:.2f}",
        "ms a cell, once started": f"{a_cell('time') * 1e3:.2f}",
        "  early, middle, late": " ".join(f"{ms:.2f}" for ms in np.diff(moments) / np.diff(marks) * 1e3),
        "  CPU of client, scheduler and worker": f"{a_cell('client') * 1e3:.2f}",
        "  CPU of the steps' processes": f"{a_cell('child') * 1e3:.2f}",
        "client and scheduler: peak MB": f"{samples['memory'].max() / 1e6:.0f}",
        "  growth, bytes a cell": f"{a_cell('memory'):.0f}",
        "summary": _cost(*watch("summary", folder / "store")),
        "rerun": _cost(*watch(*run)),
    }


def _cost(seconds, samples):
    return f"{seconds:.1f} s ({samples['client'].max():.1f} of CPU), {samples['memory'].max() / 1e6:.0f} MB"


def speed_up(folder, repeats=100):
    # Fills numba's cache, which neither run should pay for.
    watch("run", *_FORESTS, "--folds", 2, "--workers", 1, "--out", folder / "warm")
    seconds = []
    for n_workers in ("1", "2"):
        # Not watched, since that takes a tenth of a core, which only the run on one worker has to spare.
        command = [BINFEAT, "run", *_FORESTS, "--repeats", str(repeats), "--workers", n_workers]
        started = time.perf_counter()
        subprocess.run([*command, "--out", folder / n_workers], capture_output=True, check=True)
        seconds.append(time.perf_counter() - started)
    one, two = seconds
    rates = []
    for n_workers in (1, 2):
        times, counts = progress(folder / str(n_workers))
        rates.append((counts[-2] - counts[1]) / (times[-2] - times[1]))
    return (
        f"{repeats * 10:,} forests: {one:.1f} s on one worker, {two:.1f} s on two; "
        f"{one / two:.2f} times as fast for the whole command, {rates[1] / rates[0]:.2f} once started"
    )


def main(sizes=(10_000,)):
    with tempfile.TemporaryDirectory() as place:
        for n_cells in sizes:
            (folder := Path(place, f"cells-{n_cells}")).mkdir()
            print(pd.Series(overhead(n_cells, folder)).to_string(), end="\n\n", flush=True)
        print(speed_up(Path(place)))


if __name__ == "__main__":
    main([int(size.replace(",", "")) for size in sys.argv[1:]] or (10_000,))
