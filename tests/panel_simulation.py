"""`panel` on tables with five true columns among 500, beside its AUC on 10,000 fresh rows.

python -m tests.panel_simulation [TABLES OF EACH SIZE]
"""

import sys
import tempfile

import numpy as np
import pandas as pd
from distributed import Client, LocalCluster
from scipy.special import expit
from sklearn.metrics import roc_auc_score

import binfeat_dask
from tests.analysis.stores import fill

N_COLUMNS, TRUE = 500, [10, 110, 210, 310, 410]
WINNERS = "elastic_net(l1_ratio=0.9, smooth=false, penalty=[0.25, 0.125])"


def table(n_rows, random):
    """Numbers and then 0/1 columns, with one row in five a case. Each true column has the same strength."""
    X = np.hstack(
        [random.normal(size=(n_rows, N_COLUMNS // 2)).round(2), random.random((n_rows, N_COLUMNS // 2)) < 0.3]
    )
    true = X[:, TRUE]
    odds = -1.9 + 0.7 * ((true - [0, 0, 0, 0.3, 0.3]) / [1, 1, 1, 0.46, 0.46]) @ [1, -1, 1, 1, -1]
    return pd.DataFrame(X).add_prefix("x"), (random.random(n_rows) < expit(odds)).astype(int)


def trial(n_rows, seed, client):
    random = np.random.default_rng([n_rows, seed])
    grid = {"extractors": "none", "oversamplers": "none", "classifiers": WINNERS, "folds": 5}
    with tempfile.TemporaryDirectory() as folder:
        job = binfeat_dask.Job.from_arrays(*table(n_rows, random), **grid, out=folder)
        results = fill(job.out, job)
        panel = binfeat_dask.panel(results, client, quiet=True)
        if panel.size is None:
            return {"rows": n_rows}
        X, y = table(10_000, random)
        fresh = roc_auc_score(y, results.pipeline("panel").predict_proba(X)[:, 1])
    error = panel.corrected.value - fresh
    return {
        "rows": n_rows,
        "shown enough": panel.is_enough,
        "exactly the five": set(panel.columns["column"]) == {f"x{at}" for at in TRUE},
        "within 0.02": abs(error) < 0.02,
        "interval holds": panel.corrected.low <= fresh <= panel.corrected.high,
        "error": error,
    }


if __name__ == "__main__":
    n_tables = int(sys.argv[1]) if sys.argv[1:] else 10
    with LocalCluster(n_workers=1, dashboard_address="127.0.0.1:0") as cluster, Client(cluster) as client:
        found = pd.DataFrame(trial(n, seed, client) for n in (500, 2000) for seed in range(n_tables))
    by_size = found.groupby("rows")
    print(f"Of {n_tables} tables of each size:")
    counts = by_size.sum().drop(columns="error")
    print(counts.assign(mean_error=by_size["error"].mean(), sd=by_size["error"].std()).round(3).to_string())
