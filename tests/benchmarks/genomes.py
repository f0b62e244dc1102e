"""Real resistance data: against glmnet as pyseer calls it, and many outcomes against as many runs.

python -m tests.benchmarks.genomes [glmnet] [antibiotics] [tags]

The tables are read from ../shared/data, and skipped without it. glmnet needs R.
"""

import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import io, sparse
from sklearn.base import clone
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV

import binfeat_dask
from binfeat_dask.methods.classifiers.elastic_net import ElasticNetClassifier
from tests.benchmarks.wide import COST, measured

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
    """For a fold: the path to the tuned grid's least penalty, and a choice of penalty on ten inner folds."""
    lasso = ElasticNetClassifier(l1_ratio=0.9)
    search = GridSearchCV(lasso, {"penalty": [0.125, 0.0625]}, scoring="neg_log_loss", cv=10)
    lasso.fit(X, y)
    seconds = []
    for model in (clone(lasso).set_params(penalty=0.0625), search):
        started = time.process_time()
        for fold in np.unique(folds):
            model.fit(X[folds != fold], y[folds != fold])
        seconds.append((time.process_time() - started) / len(np.unique(folds)))
    return seconds


def glmnet(folder):
    if not shutil.which("Rscript"):
        print("Skipped: glmnet needs Rscript.")
        return
    columns = ["Table", "Our AUC", "Corrected", "Our lasso's", "glmnet's"]
    columns += ["Seconds a path: ours", "glmnet's", "With ten inner folds: ours", "glmnet's"]
    print(f"| {' | '.join(columns)} |\n{'|---' * len(columns)}|")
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
        theirs = np.mean([part[["path_seconds", "seconds"]].iloc[0] for part in by_fold], axis=0)
        figures = (verdict.score, verdict.corrected.value, lasso, auc, ours[0], theirs[0], ours[1], theirs[1])
        print(f"| {name} | {' | '.join(f'{figure:.3f}' for figure in figures)} |", flush=True)


def antibiotics(folder):
    path, options = JOBS["gonococcus"]
    job = [path, "--labels", options["labels"], "--target", "*_sr", "--grid", "tuned", "--out", folder]
    print(COST.format("Every antibiotic", *measured("run", *job, "--quiet")))
    print(binfeat_dask.Results(folder).outcomes().to_string())


def tags(folder):
    """With the lasso alone, so that 159 outcomes take minutes."""
    path = DATA / "large/bibtex.arff.gz"
    job = binfeat_dask.Job.from_source(path, target="TAG_*")
    job.find_outcomes()
    ten = list(job.specs)[:10]
    grid = ["--grid", "tuned", "--classifiers", "elastic_net(l1_ratio=0.9)", "--quiet"]

    def cost(target, out):
        return measured("run", path, "--target", target, "--outcomes", "TAG_*", "--out", folder / out, *grid)

    print(COST.format("Ten tags at once", *cost(",".join(ten), "ten")), flush=True)
    seconds, used, peaks = zip(*(cost(tag, tag) for tag in ten), strict=True)
    print(COST.format("A run for each", sum(seconds), sum(used), max(peaks)), flush=True)
    print(COST.format(f"All {len(job.specs)}", *cost("TAG_*", "all")))
    print(binfeat_dask.Results(folder / "all").outcomes().describe().to_string())


PARTS = {part.__name__: part for part in (glmnet, antibiotics, tags)}

if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        with tempfile.TemporaryDirectory() as name:
            if DATA.is_dir():
                PARTS[part](Path(name))
            else:
                print(f"Skipped: there is no {DATA}.")
