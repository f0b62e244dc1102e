"""Real resistance data: against glmnet as pyseer calls it, and many outcomes against as many runs.

python -m tests.benchmarks.genomes [glmnet] [outcomes]

The tables are read from ../shared/data, and skipped without it. glmnet needs R.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import io, sparse
from sklearn.metrics import roc_auc_score

import binfeat_dask
from binfeat_dask.methods.classifiers.elastic_net import ElasticNetClassifier
from tests.benchmarks.wide import measured

DATA = Path(__file__).parents[3] / "shared/data"
GONOCOCCUS, PNEUMOCOCCUS = (
    DATA / "genomics/gonococcus_azithromycin",
    DATA / "genomics/pneumococcus_penicillin",
)
JOBS = {
    "gonococcus": (
        GONOCOCCUS / "azm_sr_gwas_filtered_unitigs.Rtab.gz",
        {"labels": GONOCOCCUS / "metadata.csv", "target": "azm_sr"},
    ),
    "pneumococcus": (
        PNEUMOCOCCUS / "gene_presence_absence.Rtab",
        {"labels": PNEUMOCOCCUS / "resistance_data.csv", "positive": "R"},
    ),
}


def our_lasso_seconds(X, y, folds):
    """For a fold's path of the tuned grid's two penalties."""
    started = time.process_time()
    for fold in np.unique(folds):
        path = [ElasticNetClassifier(l1_ratio=0.9, penalty=penalty) for penalty in (0.125, 0.0625)]
        path[0].fit_together(path, X[folds != fold], y[folds != fold])
    return (time.process_time() - started) / len(np.unique(folds))


def glmnet(folder):
    print("| Table | Our AUC | Corrected | Our lasso's | glmnet's | Seconds a fit: our lasso | glmnet |")
    print("|---|---|---|---|---|---|---|")
    for name, (path, options) in JOBS.items():
        job = binfeat_dask.Job.from_source(path, grid="tuned", out=folder / name, **options)
        results, data = binfeat_dask.run(job, quiet=True), job.load(job.name)
        rows = results.query("SELECT folds[1] AS fold FROM rows ORDER BY row")
        rows["y"] = (data.y == data.classes.index(data.positive)).astype(int)
        rows.to_csv(folder / "rows.csv", index=False)
        io.mmwrite(folder / "X.mtx", sparse.coo_array(data.X))
        subprocess.run(["Rscript", Path(__file__).with_name("time_glmnet.R"), folder], check=True)
        by_fold = [part for _, part in pd.read_csv(folder / "scores.csv").groupby("fold")]
        auc = np.mean(
            [roc_auc_score(part["y"], part["score"]) for part in by_fold if part["y"].nunique() > 1]
        )
        (verdict,), summary = results.verdicts(), results.summary().set_index("classifier")
        lasso = summary.loc["elastic_net(l1_ratio=0.9, penalty=0.125)", "roc_auc"]
        ours = our_lasso_seconds(data.X, rows["y"].to_numpy(), rows["fold"].to_numpy())
        theirs = np.mean([part["seconds"].iloc[0] for part in by_fold])
        figures = (verdict.score, verdict.corrected.value, lasso, auc, ours, theirs)
        print(f"| {name} | {' | '.join(f'{figure:.3f}' for figure in figures)} |", flush=True)


def outcomes(folder):
    """With the lasso alone, so that 159 outcomes take minutes."""
    path = DATA / "large/bibtex.arff.gz"
    job = binfeat_dask.Job.from_source(path, target="TAG_*")
    job.find_outcomes()
    tags = list(job.specs)
    grid = ["--grid", "tuned", "--classifiers", "elastic_net(l1_ratio=0.9)", "--no-ensemble", "--quiet"]

    def cost(target):
        return measured(
            "run",
            path,
            "--target",
            target,
            "--outcomes",
            "TAG_*",
            "--out",
            tempfile.mkdtemp(dir=folder),
            *grid,
        )[1]

    print(f"Processor seconds for ten of bibtex's tags at once: {cost(','.join(tags[:10])):.0f}", flush=True)
    print(f"For the first of them alone: {cost(tags[0]):.0f}", flush=True)
    print(f"For all {len(tags)}: {cost('TAG_*'):.0f}")


if __name__ == "__main__":
    for part in sys.argv[1:] or ["glmnet", "outcomes"]:
        with tempfile.TemporaryDirectory() as name:
            if DATA.is_dir():
                {"glmnet": glmnet, "outcomes": outcomes}[part](Path(name))
            else:
                print(f"Skipped: there is no {DATA}.")
