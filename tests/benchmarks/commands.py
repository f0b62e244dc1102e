"""Every command and its Python call: on a small table, and on two that are ten times 1,000 × 100.

Processor seconds count every process. A call is made in this one, which has done its imports.
"""

import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyreadstat

import binfeat_dask
from binfeat_dask import Job, Results
from binfeat_dask.data.describe import describe
from tests.benchmarks.arena import with_processor_seconds
from tests.benchmarks.large import processor_seconds
from tests.support import BINFEAT

SIZES = {"small": (200, 20), "10× rows": (10_000, 100), "10× columns": (1000, 1000)}
GRID = {
    "extractors": "none,pca(n_components=10),chi2(k=[5,10])",
    "oversamplers": "none,smote,class_balancer",
    "classifiers": "naive_bayes,logistic,c45",
    "folds": 3,
}
AUDITED = {"extractors": "none,chi2(k=10)", "classifiers": "naive_bayes", "folds": 3}
SQL = "SELECT cell_id, avg(score) FROM predictions GROUP BY cell_id ORDER BY 2 LIMIT 5"
N_EXPLAINED = 100


def write_table(path, n_rows, n_columns):
    random = np.random.default_rng(0)
    X = random.random((n_rows, n_columns)) < 0.2
    y = X[:, :8].sum(axis=1) + random.normal(size=n_rows) > 3
    table = pd.DataFrame(X.astype(int)).add_prefix("x").assign(y=y.astype(int))
    table.to_csv(path, index=False)
    return table


def uses(file, spss, few, out):
    """Each command's arguments, and the call that does the same. Their order matters."""
    store, tuned, model = out / "grid", out / "tuned", out / "model.binfeat"

    def running(command, function, **options):
        options = {"target": "y", "workers": 1, "out": store} | options
        flags = [f"--{name}={value}" for name, value in options.items()]
        return [*command, file, *flags], lambda: function(Job.from_source(file, **options), quiet=True)

    def inspecting(path):
        job = Job.from_source(path, target="y")
        return ["inspect", path, "--target", "y"], lambda: describe(job.load(path.stem))

    def predicting(source, rows, *flags, **options):
        arguments = ["predict", source, rows, "--format", "csv", *flags]
        return arguments, lambda: binfeat_dask.predict(source, rows, quiet=True, **options)

    reporting = ["report", tuned], lambda: binfeat_dask.write_report(Results(tuned), quiet=True)
    return {
        "inspect": inspecting(file),
        "inspect, of a .sav": inspecting(spss),
        "run --dry-run": running(["run", "--dry-run"], binfeat_dask.dry_run, **GRID),
        "run": running(["run"], binfeat_dask.run, **GRID),
        "run, again": running(["run"], binfeat_dask.run, **GRID),
        "status": (["status", store], lambda: Results(store).status()),
        "summary": (["summary", store], lambda: Results(store).summary()),
        "summary --by f1": (["summary", store, "--by", "f1"], lambda: Results(store).summary(by="f1")),
        "query": (["query", store, SQL], lambda: Results(store).query(SQL)),
        "features": (
            ["features", store],
            lambda: (Results(store).associations(), Results(store).features(), Results(store).stability()),
        ),
        "compare": (["compare", store], lambda: Results(store).compare()),
        "audit": running(["audit"], binfeat_dask.audit, **AUDITED),
        "run --grid tuned": running(["run"], binfeat_dask.run, grid="tuned", out=tuned),
        "report": reporting,
        "report, again": reporting,
        "predict": predicting(tuned, file),
        "predict, again": predicting(tuned, file),
        "predict --target": predicting(tuned, file, "--target", "y", target="y"),
        "predict --explain": predicting(tuned, few, "--explain", explain=True),
        "export": (
            ["export", tuned, "--out", model, "--with-rows"],
            lambda: binfeat_dask.export(Results(tuned), model, with_rows=True, quiet=True),
        ),
        "predict, from the model file": predicting(model, file),
        "panel": (
            ["panel", tuned, "--workers", 1],
            lambda: binfeat_dask.panel(Results(tuned), workers=1, quiet=True),
        ),
    }


def of_command(arguments, _):
    return with_processor_seconds(BINFEAT, *arguments)[1]


def of_call(_, call):
    before = processor_seconds()
    call()
    return processor_seconds() - before


def time_all(size, folder, timer):
    file, spss, few, out = (folder / name for name in ("table.csv", "table.sav", "few.csv", "out"))
    table = write_table(file, *SIZES[size])
    pyreadstat.write_sav(table, spss)
    table[:N_EXPLAINED].to_csv(few, index=False)
    seconds = {name: timer(*use) for name, use in uses(file, spss, few, out).items()}
    shutil.rmtree(out)
    return seconds


def main(sizes):
    print("| Size | Command | Processor seconds for the command, and for the call |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        # Loads this process's libraries, and fills numba's cache.
        time_all("small", Path(folder), of_call)
        for size in sizes:
            commands, calls = (time_all(size, Path(folder), timer) for timer in (of_command, of_call))
            for name in commands:
                print(f"| {size} | `{name}` | {commands[name]:.1f}, {calls[name]:.1f} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:] or SIZES)
