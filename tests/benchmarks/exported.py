"""`binfeat predict` with an exported model, against a script that unpickles scikit-learn's and uses pandas.

Both are whole processes that read a CSV file and write ids, calls and risks. Times are processor seconds.
"""

import pickle
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import binfeat_dask
from tests.analysis.stores import fill
from tests.support import BINFEAT

PEERS = {"logistic": LogisticRegression(), "rf": RandomForestClassifier(500, random_state=0)}
SCRIPT = """
import pickle, sys
import pandas as pd
model, new = pickle.load(open(sys.argv[1], "rb")), pd.read_csv(sys.argv[2])
risk = model.predict_proba(new[model.feature_names_in_])[:, 1]
pd.DataFrame({"id": new["id"], "predicted": (risk >= 0.15) * 1, "risk": risk}).to_csv(sys.stdout, index=False)
"""


def patients(n_rows, n_columns, seed):
    """Half measurements and half 0/1, with 3% of the cells missing."""
    random = np.random.default_rng(seed)
    X = np.hstack(
        [
            random.normal(50, 10, (n_rows, n_columns // 2)).round(1),
            random.random((n_rows, n_columns // 2)) < 0.2,
        ]
    )
    y = X[:, :3].sum(axis=1) / 10 + X[:, -3:].sum(axis=1) + random.normal(size=n_rows) > 17.8
    table = pd.DataFrame(X).mask(random.random(X.shape) < 0.03).add_prefix("x")
    return pd.concat(
        [pd.Series([f"P{seed}-{row}" for row in range(n_rows)], name="id"), table], axis=1
    ), y * 1


def seconds(*command):
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    subprocess.run(list(map(str, command)), capture_output=True, check=True)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def prepare(folder, n_columns):
    table, y = patients(1000, n_columns, 0)
    grid = {"extractors": "none", "oversamplers": "none", "classifiers": list(PEERS), "folds": 3}
    results = fill(folder / "store", binfeat_dask.Job.from_frame(table.assign(y=y), "y", **grid))
    for name, peer in PEERS.items():
        binfeat_dask.export(results, folder / f"{name}.binfeat", f"none+none+{name}", quiet=True)
        model = make_pipeline(SimpleImputer(strategy="median"), StandardScaler(), peer)
        (folder / f"{name}.pickle").write_bytes(pickle.dumps(model.fit(table.drop(columns="id"), y)))
    for n_rows in (1, 100_000):
        patients(n_rows, n_columns, 1)[0].to_csv(folder / f"{n_rows}.csv", index=False, float_format="%g")


def main(rounds=3):
    print("| Model | Columns | Rows | binfeat | Script | Ratio |\n|---|---|---|---|---|---|")
    for n_columns in (20, 100):
        with tempfile.TemporaryDirectory() as name:
            prepare(folder := Path(name), n_columns)
            for model, n_rows in ((model, n_rows) for model in PEERS for n_rows in (1, 100_000)):
                new = folder / f"{n_rows}.csv"
                commands = (
                    (BINFEAT, "predict", folder / f"{model}.binfeat", new, "--format", "csv"),
                    (sys.executable, "-c", SCRIPT, folder / f"{model}.pickle", new),
                )
                ours, theirs = np.min([[seconds(*one) for one in commands] for _ in range(rounds)], axis=0)
                figures = f"{ours:.2f} | {theirs:.2f} | {ours / theirs:.2f}"
                print(f"| `{model}` | {n_columns} | {n_rows:,} | {figures} |", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
