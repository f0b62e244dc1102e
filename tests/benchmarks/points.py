"""`points(k=8)` beside FasterRisk, trained on a small part of each arena table and scored on the rest.

python -m tests.benchmarks.points [--fasterrisk PYTHON]

FasterRisk wants an environment of its own. Unless its Python is named, one is built in .venv/fasterrisk.
Each program's time runs from the training table in memory to the fitted card.
"""

import argparse
import os
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score
from threadpoolctl import threadpool_limits

from binfeat_dask import Job
from binfeat_dask.data.new_rows import read_new_rows
from binfeat_dask.data.spec import DataSpec
from binfeat_dask.engine.executor import Executor
from binfeat_dask.experiment.axes import parse_pipeline
from binfeat_dask.experiment.plan import Plan
from binfeat_dask.experiment.splits import whole_split
from binfeat_dask.model.fitting import fit_model
from tests.benchmarks.arena import FOLDER
from tests.benchmarks.grid import ROOT, timed


def run_ours(train, test):
    job = Job.from_source(train, target="target", positive="1", groups="none")
    dataset = job.load(*job.datasets)
    split = whole_split(len(dataset.y), 0)
    plan = Plan("data", dataset, [split], 0, [parse_pipeline(["none", "none", "points(k=8)"])])
    started = time.process_time()
    model = fit_model(plan, None, split, Executor()).model
    seconds = time.process_time() - started
    new = read_new_rows(dataset.codebook, DataSpec(), pd.read_parquet(test).drop(columns="target"))
    return model.answer(new.X)[1][:, model.positive], seconds


def run_fasterrisk(python, train, test):
    with tempfile.TemporaryDirectory() as folder:
        risks = Path(folder, "risks.npy")
        _, printed = timed(python, "-P", Path(__file__).with_name("time_fasterrisk.py"), train, test, risks)
        return np.load(risks), float(printed.split()[-1])


def build_fasterrisk():
    python = ROOT / ".venv/fasterrisk/bin/python"
    timed(sys.executable, "-m", "venv", python.parents[1])
    timed(python, "-m", "pip", "install", "--quiet", "fasterrisk==0.1.10", "pyarrow<18")
    return python


def main(python):
    if not FOLDER.is_dir():
        print(f"The points score is skipped: there is no {FOLDER}.")
        return
    python, rows = python or build_fasterrisk(), {}
    # Imports are not timed.
    run_ours(FOLDER / "dna.train.parquet", FOLDER / "dna.test.parquet")
    for train in sorted(FOLDER.glob("*.train.parquet")):
        test = train.with_name(train.name.replace(".train.", ".test."))
        y = pd.read_parquet(test, columns=["target"])["target"]
        risks, seconds = zip(run_ours(train, test), run_fasterrisk(python, train, test), strict=True)
        rows[train.name.partition(".")[0]] = [*(roc_auc_score(y, own) for own in risks), *seconds]
    figures = np.array(list(rows.values()))
    rows["Mean; seconds in all"] = overall = [*figures[:, :2].mean(axis=0), *figures[:, 2:].sum(axis=0)]
    print("| Table | AUC | FasterRisk's | Processor seconds | FasterRisk's |\n|---|---|---|---|---|")
    for name, row in rows.items():
        print("| {} | {:.3f} | {:.3f} | {:.2f} | {:.2f} |".format(name, *row))
    print(f"\nMean AUC {overall[0]:.4f}, fitted {overall[3] / overall[2]:.0f} times as fast.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--fasterrisk", default=os.environ.get("FASTERRISK_PYTHON"), metavar="PYTHON")
    os.environ.update(dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"], "1"))
    with threadpool_limits(1):
        main(parser.parse_args().fasterrisk)
