"""Our selectors against the peers that compute the same ranking: CPU time of a whole fit, on one core.

Each takes a 0/1 table in the type that it computes on: ours int8, as a grid holds it, and the peers float64.
"""

import importlib
import time
import warnings
from functools import partial

import numpy as np
from sklearn.feature_selection import RFE, r_regression
from sklearn.preprocessing import minmax_scale
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

from binfeat_dask.methods import (
    AdjustedWarning,
    ChiSquaredSelector,
    CorrelationSelector,
    InfoGainSelector,
    ReliefFSelector,
    SVMRFESelector,
)
from tests.benchmarks.forest import table
from tests.benchmarks.weka import time_weka, weka_is_installed

# rows, columns, classes, and the share of ones if the table is 0/1
LARGE = {"tall continuous": (8000, 32, 2, None), "wide 0/1": (200, 5000, 2, 0.3)}
# The peers of ReliefF and SVM-RFE would take many minutes on the large tables.
SMALL = {"tall continuous": (2000, 32, 2, None), "wide 0/1": (120, 1000, 2, 0.3)}
# Weka's SVM-RFE already takes seconds on 200 columns.
SHAPES = {
    ReliefFSelector: SMALL,
    SVMRFESelector: SMALL | {"wide 0/1": (100, 250, 2, 0.3)},
    # On the others it takes under a millisecond, most of it in checking its input.
    CorrelationSelector: LARGE | {"taller": (80_000, 100, 2, None), "wider 0/1": (1000, 20_000, 2, 0.3)},
}


def cpu_seconds(call, patience=1.0):
    """The least CPU time of as many calls as fit in `patience` seconds, and at least one."""
    times = []
    while sum(times) < patience:
        started = time.process_time()
        call()
        times.append(time.process_time() - started)
    return min(times)


def in_python(fit):
    def timed(X, y, n_levels):
        fit(X[:50, :20].copy(), y[:50], n_levels[:20])  # compiles
        return cpu_seconds(partial(fit, X, y, n_levels))

    return timed


def in_weka(evaluator):
    command = f"weka.attributeSelection.{evaluator}AttributeEval"
    return lambda X, y, n_levels: time_weka(command, X, y, n_levels=n_levels, warm_seconds=2).seconds


def optional(module, package):
    try:
        return importlib.import_module(module)
    except ImportError:
        print(f"{package} is skipped: run `pip install {package}`.")
        return None


def contests():
    """Each selector, its tables, and a timer for each of its peers that is installed."""
    rfe = RFE(SVC(kernel="linear"), n_features_to_select=1)
    peers = {
        ChiSquaredSelector: {},
        InfoGainSelector: {},
        # Debian's Weka has no correlation evaluator. With two classes, |r| is the same score.
        CorrelationSelector: {"scikit-learn": in_python(lambda X, y, _: r_regression(X, y))},
        ReliefFSelector: {},
        SVMRFESelector: {"scikit-learn": in_python(lambda X, y, _: rfe.fit(minmax_scale(X), y))},
    }
    if weka_is_installed():
        peers[ChiSquaredSelector]["Weka"] = in_weka("ChiSquared")
        peers[InfoGainSelector]["Weka"] = in_weka("InfoGain")
        peers[ReliefFSelector]["Weka"] = in_weka("ReliefF")
        # It refuses nominal columns.
        peers[SVMRFESelector]["Weka"] = lambda X, y, n_levels: in_weka("SVM")(X, y, 0 * n_levels)
    for module, package in (("skrebate", "skrebate"), ("fast_select", "fast-select")):
        if library := optional(module, package):
            relieff = library.ReliefF(n_neighbors=10, n_jobs=1)
            peers[ReliefFSelector][package] = in_python(lambda X, y, _, relieff=relieff: relieff.fit(X, y))
    for kind, timers in peers.items():
        yield kind, SHAPES.get(kind, LARGE), timers


def main():
    races = list(contests())
    print("| Selector | Table | Peers, ms | Ours, ms | Ratio to the fastest |\n|---|---|---|---|---|")
    with threadpool_limits(1), warnings.catch_warnings(action="ignore", category=AdjustedWarning):
        for kind, shapes, timers in races:
            time_ours = in_python(lambda X, y, n_levels, kind=kind: kind(n_levels=n_levels).fit(X, y))
            for name, shape in shapes.items():
                X, y = table(*shape)
                X, n_levels = np.ascontiguousarray(X), np.full(X.shape[1], 2 if shape[-1] else 0)
                ours = time_ours(X.astype(np.int8) if shape[-1] else X, y, n_levels)
                theirs = {peer: timer(X, y, n_levels) for peer, timer in timers.items()}
                listed = "; ".join(f"{peer} {1000 * seconds:,.1f}" for peer, seconds in theirs.items())
                ratio = f"{min(theirs.values()) / ours:.1f}" if theirs else "no peer"
                cells = [
                    kind.__name__,
                    f"{name}, {shape[0]:,} × {shape[1]:,}",
                    listed,
                    f"{1000 * ours:,.1f}",
                    ratio,
                ]
                print("|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
