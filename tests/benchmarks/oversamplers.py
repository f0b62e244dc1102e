"""Our oversamplers against R's smotefamily, on one core, both by smotefamily's rule for counts.

Needs `Rscript` on the PATH: `micromamba create -p DIR -c conda-forge r-smotefamily` puts one in DIR/bin.
"""

import shutil
import subprocess
import tempfile
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import make_classification
from threadpoolctl import threadpool_limits

from binfeat_dask import Job
from binfeat_dask.methods import (
    DBSMOTE,
    AdaptiveNeighborSMOTE,
    PrincipalComponents,
    RelocatingSafeLevelSMOTE,
    SafeLevelSMOTE,
)
from tests.benchmarks.timing import best_seconds

METHODS = {
    "SLS": SafeLevelSMOTE,
    "RSLS": RelocatingSafeLevelSMOTE,
    "DBSMOTE": DBSMOTE,
    "ANS": AdaptiveNeighborSMOTE,
}
DRIVER = Path(__file__).with_name("time_smotefamily.R")
MOST_SECONDS = 60


def built_in(name, extracted=True):
    dataset = Job.from_source(name).load(name)
    X = dataset.X.astype(float)
    return PrincipalComponents().fit_transform(X) if extracted else X, dataset.y


def generated(n_rows, n_columns):
    return make_classification(n_rows, n_columns, n_informative=8, weights=[0.9], random_state=0)


TABLES = {
    "spect, 0/1": partial(built_in, "spect", extracted=False),
    "spect, PCA": partial(built_in, "spect"),
    "ring_100vs500, PCA": partial(built_in, "ring_100vs500"),
    "ring_100vs2000, PCA": partial(built_in, "ring_100vs2000"),
    "tall": partial(generated, 8000, 20),
    "wide": partial(generated, 400, 500),
}


def time_r(path, method):
    """None where it fails or takes too long."""
    try:
        done = subprocess.run(["Rscript", DRIVER, path, method], capture_output=True, timeout=MOST_SECONDS)
    except subprocess.TimeoutExpired:
        return None
    return None if done.returncode else tuple(map(float, done.stdout.split()[-2:]))


def compare(X, y, path, method):
    sampler = METHODS[method](counts="smotefamily", random_state=0)
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        n_made = len(sampler.fit_resample(X, y)[1]) - len(y)
        (ours,) = best_seconds([partial(sampler.fit_resample, X, y)], rounds=9)
    theirs, their_rows = time_r(path, method) or (np.nan, np.nan)
    return f"{theirs * 1e3:.0f} | {ours * 1e3:.2f} | {theirs / ours:.0f} | {their_rows:.0f}, {n_made}"


def main():
    if not shutil.which("Rscript"):
        print(f"smotefamily is skipped. {__doc__.splitlines()[-1]}")
        return
    print("| Table | Rows × columns | Method | R, ms | Ours, ms | Ratio | Rows made: R, ours |")
    print("|---|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        for name, make in TABLES.items():
            (X, y), path = make(), Path(folder, "table.csv")
            pd.DataFrame(X).add_prefix("x").assign(y=y).to_csv(path, index=False)
            for method in METHODS:
                print(
                    f"| {name} | {len(X):,} × {X.shape[1]} | {method} | {compare(X, y, path, method)} |",
                    flush=True,
                )


if __name__ == "__main__":
    main()
