"""The whole `binfeat run` beside the two scripts of `peers`, each a fresh process, on the same folds.

python -m tests.benchmarks.grid [TABLE ...] [--peers A,B]
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import gmean
from sklearn.datasets import load_breast_cancer, make_classification

from binfeat_dask import Job
from binfeat_dask.experiment.splits import assign_folds
from tests.benchmarks.peers import CLASSIFIERS, EXTRACTORS, OVERSAMPLERS, PEERS, TARGET

N_FOLDS = 10
# A machine's speed drifts, so short runs of binfeat and B take turns, and each has its median.
N_ROUNDS, SHORT_SECONDS = 3, 40
ROOT = Path(__file__).parents[2]


def generated(n_rows, n_columns, n_informative):
    X, y = make_classification(
        n_rows,
        n_columns,
        n_informative=n_informative,
        n_redundant=n_columns // 4,
        weights=[0.8],
        random_state=1,
    )
    return pd.DataFrame(X).add_prefix("x"), y


def wide_table(n_rows=120, n_columns=1000):
    X, y = generated(n_rows, n_columns, 10)
    return (X.quantile(0.8) < X).astype(int).assign(**{TARGET: y})


def mixed_table():
    X, y = generated(250, 18, 6)
    for name in X.columns[:6]:
        X[name] = pd.qcut(X[name], 4, labels=list("cadb"))
    for name in X.columns[6:12]:
        X[name] = (X[name] > 0.5).astype(int)
    return X.assign(**{TARGET: y})


def cancer_table():
    return load_breast_cancer(as_frame=True).frame


GENERATED = {
    "wide": wide_table,
    "mixed": mixed_table,
    "wider": partial(wide_table, 200, 5000),
    "cancer": cancer_table,
}
TABLES = ("spect", "ring_100vs500", "car_evaluation", *GENERATED)


def timed(*command):
    started = time.perf_counter()
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, cwd=ROOT)
    if done.returncode:
        raise RuntimeError(f"{command} failed:\n{done.stderr[-3000:]}")
    return time.perf_counter() - started, done.stdout


def write_inputs(name, n_folds, folder):
    """The table and binfeat's folds for the peers, and the arguments that name the table to binfeat."""
    path = folder / f"{name}.csv"
    if name in GENERATED:
        GENERATED[name]().to_csv(path, index=False)
        dataset, source = Job.from_source(path, target=TARGET).load(name), (path, "--target", TARGET)
    else:
        dataset, source = Job.from_source(name).load(name), (name,)
        pd.DataFrame(dataset.X.astype(int)).assign(**{TARGET: dataset.y}).to_csv(path, index=False)
    np.save(folder / "folds.npy", assign_folds(dataset, n_folds, repeats=1, seed=0)[0])
    return (path, folder / "folds.npy"), source


def run_ours(source, n_folds, store):
    axes = {"extractors": EXTRACTORS, "oversamplers": OVERSAMPLERS, "classifiers": CLASSIFIERS}
    options = [f"--{axis}={','.join(names)}" for axis, names in axes.items()]
    command = Path(sys.executable).with_name("binfeat")
    seconds, _ = timed(command, "run", *source, *options, "--folds", n_folds, "--out", store)
    scores = pd.read_parquet(store / "cells").set_index("extractor")["balanced_accuracy"]
    return seconds, scores.loc[list(EXTRACTORS)].to_numpy(float)


def run_peer(peer, inputs):
    seconds, printed = timed(sys.executable, "-m", "tests.benchmarks.peers", peer, *inputs)
    return seconds, np.array(json.loads(printed.splitlines()[-1]))


def compare(name, peers, n_folds, n_rounds=N_ROUNDS):
    """The seconds and the cells' balanced accuracies of each program."""
    runs = defaultdict(list)
    with tempfile.TemporaryDirectory() as folder:
        inputs, source = write_inputs(name, n_folds, Path(folder))
        for turn in range(n_rounds):
            runs["binfeat"].append(run_ours(source, n_folds, Path(folder) / f"store{turn}"))
            for peer in reversed(peers):
                if peer == "B" or turn == 0:
                    runs[peer].append(run_peer(peer, inputs))
            if "B" not in runs or runs["B"][0][0] > SHORT_SECONDS:
                break
    return {program: (np.median([run[0] for run in done]), done[0][1]) for program, done in runs.items()}


def main(tables=TABLES, peers=tuple(PEERS), n_folds=N_FOLDS):
    # Compiled code is cached before anything is timed. B loads the libraries' code that A uses too.
    compare("mixed", peers[-1:], n_folds=2, n_rounds=1)
    print("| Table | Program | Seconds | Times ours | Mean balanced accuracy | By extractor | Failed cells |")
    print("|---|---|---|---|---|---|---|")
    ratios = {program: [] for program in ("binfeat", *peers)}
    for name in tables:
        results = compare(name, peers, n_folds)
        for program, (seconds, scores) in results.items():
            ratios[program].append(seconds / results["binfeat"][0])
            means = zip(EXTRACTORS, np.nanmean(scores.reshape(len(EXTRACTORS), -1), axis=1), strict=True)
            by_extractor = ", ".join(f"{extractor} {mean:.3f}" for extractor, mean in means)
            print(
                f"| {name} | {program} | {seconds:.1f} | {ratios[program][-1]:.1f} "
                f"| {np.nanmean(scores):.3f} | {by_extractor} | {np.isnan(scores).sum()} of {len(scores)} |",
                flush=True,
            )
    for peer in peers:
        print(f"\n{peer}: least ratio {min(ratios[peer]):.1f}, geometric mean {gmean(ratios[peer]):.1f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("tables", nargs="*", metavar="TABLE", help=f"of {', '.join(TABLES)}; default all")
    parser.add_argument("--peers", default="A,B", choices=["A,B", "A", "B"], metavar="A,B")
    arguments = parser.parse_args()
    if unknown := set(arguments.tables).difference(TABLES):
        parser.error(f"there is no table {min(unknown)!r}; choose from {', '.join(TABLES)}")
    main(arguments.tables or TABLES, arguments.peers.split(","))
