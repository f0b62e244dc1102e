"""`binfeat run` and `predict` beside AutoGluon, trained on a small part of each table and scored on the rest.

python -m tests.benchmarks.arena [TABLE ...] [--grid NAME] [--autogluon PYTHON|none]

AutoGluon wants an environment of its own. Unless its Python is named, one is built in .venv/autogluon.
"""

import argparse
import io
import os
import subprocess
import sys
import tempfile
import threading
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
from sklearn.metrics import average_precision_score, roc_auc_score

from binfeat_dask import Results
from tests.benchmarks.grid import ROOT, timed
from tests.support import BINFEAT

FOLDER = ROOT.parent / "shared/arena"
AUTOGLUON = "autogluon.tabular[lightgbm,catboost,xgboost]==1.6.3"
HEADINGS = {
    "auc": "AUC",
    "corrected": "Corrected AUC",
    "precision": "Average precision",
    "skill": "Brier skill",
    "seconds": "Processor seconds",
}


def with_processor_seconds(*command):
    """Its output, and the time of all its processes. Those that it does not wait for are found by looking."""
    process = subprocess.Popen(
        list(map(str, command)), stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    )
    root, seen, done = psutil.Process(process.pid), {}, threading.Event()

    def watch():
        while not done.wait(0.05):
            with suppress(psutil.Error):
                for each in (root, *root.children(recursive=True)):
                    seen[each.pid] = sum(each.cpu_times()[:2])

    watcher, before = threading.Thread(target=watch), sum(os.times()[2:4])
    watcher.start()
    printed, errors = process.communicate()
    done.set()
    watcher.join()
    if process.returncode:
        raise RuntimeError(f"{command} failed:\n{errors[-3000:]}")
    # Each count can only miss some of the time.
    return printed, max(sum(seen.values()), sum(os.times()[2:4]) - before)


def run_ours(grid, train, new, folder):
    store = folder / "store"
    options = ["--target", "target", "--positive", 1, "--grid", grid, "--out", store]
    _, running = with_processor_seconds(BINFEAT, "run", train, *options)
    printed, predicting = with_processor_seconds(BINFEAT, "predict", store, new, "--format", "csv")
    (verdict,) = Results(store).judgement().verdicts
    figures = {"seconds": running + predicting, "corrected": verdict.corrected.value}
    return pd.read_csv(io.StringIO(printed))["risk"].to_numpy(), figures


def run_autogluon(python, train, new, folder):
    _, printed = timed(python, "-P", Path(__file__).with_name("time_autogluon.py"), train, new, folder)
    return np.load(folder / "risks.npy"), {"seconds": float(printed.split()[-1])}


def build_autogluon():
    python = ROOT / ".venv/autogluon/bin/python"
    timed(sys.executable, "-m", "venv", python.parents[1])
    timed(python, "-m", "pip", "install", "--quiet", AUTOGLUON, "pyarrow")
    return python


def score(program, name):
    new = pd.read_parquet(FOLDER / f"{name}.test.parquet")
    y = new.pop("target")
    with tempfile.TemporaryDirectory() as folder:
        new.to_parquet(path := Path(folder, "new.parquet"))
        risks, figures = program(FOLDER / f"{name}.train.parquet", path, Path(folder))
    return figures | {
        "auc": roc_auc_score(y, risks),
        "precision": average_precision_score(y, risks),
        "skill": 1 - np.mean((risks - y) ** 2) / y.var(ddof=0),
    }


def line(name, figures):
    """`figures` has a row for each program."""
    cells = (
        ", ".join(f"{value:.{1 if key == 'seconds' else 3}f}" for value in figures[key].dropna())
        for key in HEADINGS
    )
    return f"| {name} | {' | '.join(cells)} |"


def main(names, grid, python):
    if not FOLDER.is_dir():
        print(f"The arena is skipped: there is no {FOLDER}.")
        return
    names = names or sorted(path.name.partition(".")[0] for path in FOLDER.glob("*.train.parquet"))
    programs = {"binfeat": partial(run_ours, grid)}
    if python != "none":
        programs["AutoGluon"] = partial(run_autogluon, python or build_autogluon())
    # Compiled code is cached before anything is timed.
    score(programs["binfeat"], "dna")
    print(f"Figures are of {' and '.join(programs)}.\n\n| Table | {' | '.join(HEADINGS.values())} |")
    print("|---" * (len(HEADINGS) + 1) + "|")
    tables = {}
    for name in names:
        tables[name] = pd.DataFrame([score(program, name) for program in programs.values()], list(programs))
        print(line(name, tables[name]), flush=True)
    scores = pd.concat(tables)
    by_program = scores.groupby(level=1, sort=False)
    overall = by_program.mean().assign(seconds=by_program["seconds"].sum())
    print(line("Mean; seconds in all", overall))
    if "AutoGluon" in programs:
        lead = scores["auc"].unstack().eval("binfeat - AutoGluon")
        share = overall["seconds"]["binfeat"] / overall["seconds"]["AutoGluon"]
        print(f"\nShare of AutoGluon's time: {share:.2f}")
        print(f"Least lead in AUC: {lead.min():+.3f}, on {lead.idxmin()}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("tables", nargs="*", metavar="TABLE", help="default all")
    parser.add_argument("--grid", default="tuned", metavar="NAME")
    parser.add_argument("--autogluon", default=os.environ.get("AUTOGLUON_PYTHON"), metavar="PYTHON|none")
    arguments = parser.parse_args()
    main(arguments.tables, arguments.grid, arguments.autogluon)
