"""Tables to test on, and ways to run a job and to wait for one."""

import io
import subprocess
import sys
import time
from contextlib import redirect_stderr, redirect_stdout
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd

from binfeat_dask import Job
from binfeat_dask.cli.app import main
from binfeat_dask.engine.executor import run_in_order
from binfeat_dask.experiment.plan import plan_job
from binfeat_dask.experiment.tree import cells_by_split

ROOT = Path(__file__).resolve().parents[1]
BINFEAT = str(Path(sys.executable).with_name("binfeat"))


def bits(n_rows=90, n_columns=8, minority=0.3, signal=0.35, seed=0):
    """A 0/1 table whose first three columns tell the rare class."""
    random = np.random.default_rng(seed)
    y = (np.arange(n_rows) < n_rows * minority).astype(int)
    chance = 0.3 + signal * y[:, None] * (np.arange(n_columns) < 3)
    return (random.random((n_rows, n_columns)) < chance).astype(np.int8), y


def mixed(n_rows=120, seed=0):
    """Numbers, 0/1 and categories with gaps, and a target `y` that `age` and `ward` tell."""
    random = np.random.default_rng(seed)
    y = np.arange(n_rows) % 4 == 0
    table = pd.DataFrame(
        {
            "age": random.normal(60 + 12 * y, 10).round(1),
            "smoker": random.integers(2, size=n_rows).astype(float),
            "ward": np.where(random.random(n_rows) < 0.6 * y, "icu", random.choice(["a", "b", "c"], n_rows)),
            "pulse": random.normal(70, 9, n_rows).round(1),
            "site": random.choice(["north", "south", "east"], n_rows),
        }
    )
    return table.mask(random.random(table.shape) < 0.05).assign(y=np.where(y, "died", "lived"))


def small_job(**options):
    grid = {"extractors": "none", "oversamplers": "none", "classifiers": "knn", "folds": 3}
    return Job.from_arrays(*options.pop("data", bits()), **grid | options)


def cells_of(job):
    """Each cell's node, for a job of one dataset."""
    (plan,) = plan_job(job)
    return list(chain(*cells_by_split(plan)))


def evaluate(node):
    """Its result or its failure, computed in this process."""
    return run_in_order([node])[0]


def run_here(job):
    """A row for each cell, with its labels, its result and that result's measures."""
    records, cells = [], cells_of(job)
    for cell, result in zip(cells, run_in_order(cells), strict=True):
        labels = dict(zip(["extractor", "oversampler", "classifier"], cell.place.labels, strict=True))
        records.append(
            labels | {"cell": cell, "result": result, "note": result.note} | getattr(result, "measures", {})
        )
    return pd.DataFrame(records)


def assert_same_results(one, other):
    pd.testing.assert_frame_equal(*(r.cells.drop(columns="seconds") for r in (one, other)), check_exact=True)
    pd.testing.assert_frame_equal(one.predictions, other.predictions, check_exact=True)
    assert len(one.predictions) > 0


def binfeat(*arguments, cwd):
    return subprocess.run(
        [BINFEAT, *map(str, arguments)], cwd=cwd, capture_output=True, text=True, check=False
    )


def command(*arguments):
    """The command in this process, which spares it the imports."""
    printed, said, status = io.StringIO(), io.StringIO(), 0
    with redirect_stdout(printed), redirect_stderr(said):
        try:
            main(list(map(str, arguments)))
        except SystemExit as ended:
            status = ended.code
    return subprocess.CompletedProcess(arguments, status, printed.getvalue(), said.getvalue())


def wait_until(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.05)
    return value
