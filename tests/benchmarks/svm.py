"""Our SVM against scikit-learn's SVC, on one core: fit on 90% of a table, and score the rest."""

from functools import partial

import numpy as np
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

from binfeat_dask.methods import SupportVectorClassifier
from tests.benchmarks.forest import SHAPES, table
from tests.benchmarks.timing import best_seconds

# Its kernel matrix is larger than the cache.
TALL = {"tall continuous": (15_000, 20, 2, None)}


def fit_and_score(svm, X, y, found):
    cut = len(X) * 9 // 10
    found[svm] = svm(decision_function_shape="ovo").fit(X[:cut], y[:cut]).decision_function(X[cut:])


def main(shapes=SHAPES | TALL):
    print("| Table | Rows × columns | SVC, s | Ours, s | Ratio | Greatest difference in a decision value |")
    print("|---|---|---|---|---|---|")
    for name, shape in shapes.items():
        found = {}
        calls = [partial(fit_and_score, svm, *table(*shape), found) for svm in (SVC, SupportVectorClassifier)]
        with threadpool_limits(1):
            theirs, ours = best_seconds(calls)
        print(
            f"| {name} | {shape[0]:,} × {shape[1]:,} | {theirs:.3f} | {ours:.3f} | {theirs / ours:.1f} "
            f"| {np.abs(found[SVC] - found[SupportVectorClassifier]).max():.4f} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
