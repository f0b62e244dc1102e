"""Our C4.5 against Weka's J48 in a warm JVM: on one core, fit a table and predict its rows."""

import time
import timeit

import numpy as np

from binfeat_dask.methods.classifiers.c45 import C45Classifier
from tests.benchmarks.forest import table
from tests.benchmarks.weka import time_weka, weka_is_installed

J48 = "weka.classifiers.trees.J48"
# rows, columns, classes, and the share of ones if the table is 0/1
SHAPES = {
    "tall 0/1": (20_000, 30, 2, 0.3),
    "wide 0/1": (200, 5000, 2, 0.3),
    "wide, sparse 0/1": (1500, 1000, 2, 0.05),
    "tall continuous": (20_000, 20, 2, None),
    "tall continuous, 4 classes": (5000, 20, 4, None),
    "wide continuous": (300, 3000, 2, None),
}


def levels_of(shape):
    """0/1 columns are declared nominal, which spares Weka a sort at every node."""
    return np.full(shape[1], 0 if shape[3] is None else 2)


def best_cpu_seconds(call):
    """Measured as Weka is. The first round also loads the kernels."""
    return min(timeit.repeat(call, timer=time.process_time, repeat=4, number=1))


def compare(name, shape):
    (X, y), n_levels = table(*shape), levels_of(shape)
    model = C45Classifier(n_levels=n_levels)
    ours = best_cpu_seconds(lambda: model.fit(X, y).predict(X))
    theirs, labels = time_weka(J48, X, y, n_levels=n_levels)
    same = np.mean(model.predict(X) == labels)
    size = f"{len(X):,} × {shape[1]:,}"
    return f"| {name} | {size} | {theirs:.3f} | {ours:.3f} | {theirs / ours:.1f} | {same:.2%} |"


def main():
    if weka_is_installed():
        print("| Table | Rows × columns | Weka, s | Ours, s | Ratio | Same label |")
        print("|---|---|---|---|---|---|")
        for name, shape in SHAPES.items():
            print(compare(name, shape), flush=True)


if __name__ == "__main__":
    main()
