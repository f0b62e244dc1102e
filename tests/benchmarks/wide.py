"""The tuned grid on a wide sparse table, against scikit-learn's cross-validated lasso on the same folds.

python -m tests.benchmarks.wide [tuned] [million]

`million` is the lasso alone on the largest table that may be read.
"""

import subprocess
import sys
import tempfile
import time
import warnings
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
from scipy import sparse
from sklearn.linear_model import LogisticRegressionCV
from sklearn.model_selection import PredefinedSplit

from binfeat_dask import Results

DENSITY, N_CAUSES, SLIPS = 0.03, 8, 0.03
COST = "{}: {:.0f} s, {:.0f} processor seconds, {:.2f} GB"


def simulated(n_rows, n_columns, n_outcomes):
    """An isolate is resistant if it has any of eight unitigs, and 3% of the labels are wrong."""
    random = np.random.default_rng(0)
    ones = [
        np.flatnonzero(random.random(n_columns, np.float32) < DENSITY).astype(np.int32) for _ in range(n_rows)
    ]
    starts = np.append(0, np.cumsum(list(map(len, ones)))).astype(np.int32)
    X = sparse.csr_array((np.ones(starts[-1], np.int8), np.concatenate(ones), starts), (n_rows, n_columns))
    causes = X[:, random.choice(n_columns, n_outcomes * N_CAUSES, replace=False)].toarray()
    labels = causes.reshape(n_rows, n_outcomes, -1).any(axis=2) ^ (
        random.random((n_rows, n_outcomes)) < SLIPS
    )
    return X, pd.DataFrame(labels.astype(int)).add_prefix("drug")


def measured(*arguments):
    """A command's seconds, and the processor seconds and greatest memory of all its processes together.

    Memory is the proportional set size, in which a shared page counts once.
    """
    started, used, peak = time.perf_counter(), {}, 0
    command = psutil.Popen(
        [Path(sys.executable).with_name("binfeat"), *map(str, arguments)], stdout=subprocess.DEVNULL
    )
    while command.poll() is None:
        with suppress(psutil.Error):
            processes = [command, *command.children(recursive=True)]
            used |= {process.pid: sum(process.cpu_times()[:2]) for process in processes}
            peak = max(peak, sum(process.memory_full_info().pss for process in processes))
        time.sleep(0.5)
    assert command.returncode == 0
    return time.perf_counter() - started, sum(used.values()), peak / 1e9


def lasso(X, y, folds):
    """Its ten penalties on each fold, and the best one's mean AUC, which is not corrected for that choice."""
    started, splits = time.process_time(), PredefinedSplit(folds)
    with warnings.catch_warnings(action="ignore", category=FutureWarning):
        model = LogisticRegressionCV(
            l1_ratios=[1], solver="liblinear", cv=splits, scoring="roc_auc", random_state=0
        )
        model.fit(X.astype(float), y)
    return time.process_time() - started, model.scores_[1].mean(axis=0).max()


def written(folder, X, labels):
    """The arguments that run every outcome."""
    folder.mkdir()
    sparse.save_npz(folder / "X.npz", X, compressed=False)
    labels.to_csv(folder / "y.csv", index=False)
    files = [folder / "X.npz", "--labels", folder / "y.csv", "--out", folder / "store"]
    return ["run", *files, "--target", "drug*", "--grid", "tuned", "--quiet"]


def run(folder, X, labels, *flags):
    # The least table that is packed goes first, so that compiling is no part of the figures.
    measured(*written(folder / "small", *simulated(500, 20_000, 1)), "--workers", 1, "--folds", 2, *flags)
    cost = measured(*written(folder / "wide", X, labels), "--workers", 2, *flags)
    results = Results(folder / "wide/store")
    print(COST.format(f"{X.shape[0]:,} × {X.shape[1]:,}", *cost))
    print(results.outcomes().to_string(), flush=True)
    return results


def tuned(folder):
    X, labels = simulated(1000, 200_000, 3)
    results = run(folder, X, labels)
    for outcome in labels:
        folds = results.query(f"SELECT folds[1] AS fold FROM rows WHERE dataset = '{outcome}' ORDER BY row")
        seconds, auc = lasso(X, labels[outcome], folds["fold"])
        print(f"scikit-learn on {outcome}: {seconds:.0f} processor seconds, AUC {auc:.3f}", flush=True)


def million(folder):
    run(folder, *simulated(5000, 1_000_000, 1), "--classifiers", "elastic_net(l1_ratio=0.9)")


if __name__ == "__main__":
    for part in sys.argv[1:] or ["tuned", "million"]:
        with tempfile.TemporaryDirectory() as name:
            {"tuned": tuned, "million": million}[part](Path(name))
