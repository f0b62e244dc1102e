"""Every command and its Python call: on a small table, on a usual one, and on three ten times that size.

A command is timed as a whole process. A call is timed in this process, which has done its imports.
"""

import shutil
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

import binfeat_dask
from binfeat_dask import Job, Results
from binfeat_dask.data.describe import describe
from tests.benchmarks.grid import timed
from tests.support import BINFEAT

# rows, columns, repeats
SIZES = {
    "small": (200, 20, 1),
    "usual": (1000, 100, 1),
    "10× rows": (10_000, 100, 1),
    "10× columns": (1000, 1000, 1),
    "10× repeats": (1000, 100, 10),
}
GRID = {
    "extractors": "none,pca(n_components=10),chi2(k=[5,10])",
    "oversamplers": "none,smote,class_balancer",
    "classifiers": "naive_bayes,logistic,c45",
}
AUDITED = {"extractors": "none,chi2(k=10)", "classifiers": "naive_bayes"}
SQL = "SELECT cell_id, avg(score) FROM predictions GROUP BY cell_id ORDER BY 2 LIMIT 5"


def write_table(path, n_rows, n_columns):
    random = np.random.default_rng(0)
    X = random.random((n_rows, n_columns)) < 0.2
    y = X[:, :8].sum(axis=1) + random.normal(size=n_rows) > 3
    pd.DataFrame(X.astype(int)).add_prefix("x").assign(y=y.astype(int)).to_csv(path, index=False)


def uses(file, store, repeats):
    """Each command's arguments, and the call that does the same."""
    data = [file, "--target", "y"]
    run, audit = (
        [
            command,
            *data,
            *(f"--{axis}={names}" for axis, names in axes.items()),
            "--repeats",
            repeats,
            "--out",
            store,
        ]
        for command, axes in (("run", GRID), ("audit", AUDITED))
    )

    def job(**options):
        return Job.from_source(file, target="y", repeats=repeats, out=store, **options)

    return {
        "inspect": (["inspect", *data], lambda: describe(job().load(file.stem))),
        "run --dry-run": ([*run, "--dry-run"], lambda: binfeat_dask.dry_run(job(**GRID), quiet=True)),
        "run": (run, lambda: binfeat_dask.run(job(**GRID), quiet=True)),
        "run, again": (run, lambda: binfeat_dask.run(job(**GRID), quiet=True)),
        "status": (["status", store], lambda: Results(store).status()),
        "summary": (["summary", store], lambda: Results(store).summary()),
        "summary --by f1": (["summary", store, "--by", "f1"], lambda: Results(store).summary(by="f1")),
        "query": (["query", store, SQL], lambda: Results(store).query(SQL)),
        "features": (["features", store], lambda: (Results(store).features(), Results(store).stability())),
        "compare": (["compare", store], lambda: Results(store).compare()),
        "predict": (["predict", store, file], lambda: binfeat_dask.predict(Results(store), file, quiet=True)),
        "report": (["report", store], lambda: binfeat_dask.write_report(Results(store), quiet=True)),
        "audit": (audit, lambda: binfeat_dask.audit(job(**AUDITED), quiet=True)),
    }


def time_all(size, folder):
    n_rows, n_columns, repeats = SIZES[size]
    file, store = folder / "table.csv", folder / "store"
    write_table(file, n_rows, n_columns)
    listed, seconds = uses(file, store, repeats), {}
    for name, (arguments, _) in listed.items():
        seconds[name] = f"{timed(BINFEAT, *arguments)[0]:.1f}"
    shutil.rmtree(store)
    for name, (_, call) in listed.items():
        started = time.perf_counter()
        call()
        seconds[name] += f", {time.perf_counter() - started:.2f}"
    shutil.rmtree(store)
    return seconds


def main(sizes):
    print("| Size | Command | Seconds for the command, and for the call |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        # Loads this process's libraries, and fills numba's cache.
        time_all("small", Path(folder))
        for size in sizes:
            for name, seconds in time_all(size, Path(folder)).items():
                print(f"| {size} | `{name}` | {seconds} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:] or SIZES)
