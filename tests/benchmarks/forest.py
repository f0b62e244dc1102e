"""Our forest, scikit-learn's and Intel's: 500 trees on one core, fit on 90% of a table, predict the rest."""

from functools import partial

import numpy as np
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier

from binfeat_dask.methods.classifiers.forest import ForestClassifier
from tests.benchmarks.timing import best_seconds

# rows, columns, classes, and the share of ones if the table is 0/1
SHAPES = {
    "small 0/1": (270, 22, 2, 0.3),
    "narrow 0/1": (4500, 20, 2, 0.5),
    "narrow 0/1, 4 classes": (2000, 21, 4, 0.3),
    "wide 0/1": (200, 5000, 2, 0.3),
    "wide, sparse 0/1": (1500, 1000, 2, 0.05),
    "2 continuous columns": (6000, 2, 2, None),
    "narrow continuous": (5000, 20, 2, None),
    "narrow continuous, 4 classes": (3000, 15, 4, None),
    "narrow continuous, 10 classes": (1500, 15, 10, None),
    "wide continuous": (300, 3000, 2, None),
}


def table(n_rows, n_columns, n_classes, ones):
    X, y = make_classification(
        n_rows,
        n_columns,
        n_informative=min(n_columns, 10),
        n_redundant=0,
        n_classes=n_classes,
        flip_y=0.1,
        random_state=0,
    )
    return (X if ones is None else (np.quantile(X, 1 - ones, axis=0) < X).astype(float)), y


def fit_and_predict(forest, X, y):
    cut = len(X) * 9 // 10
    forest(n_estimators=500, random_state=0).fit(X[:cut], y[:cut]).predict_proba(X[cut:])


def main(shapes=SHAPES):
    from sklearnex.ensemble import RandomForestClassifier as IntelForest

    print("| Table | Rows × columns | scikit-learn, s | Intel, s | Ours, s | Ratios |")
    print("|---|---|---|---|---|---|")
    for name, shape in shapes.items():
        plain, *fast = (
            partial(fit_and_predict, forest, *table(*shape))
            for forest in (RandomForestClassifier, partial(IntelForest, n_jobs=1), ForestClassifier)
        )
        # scikit-learn's takes most of the time, and is long enough to be timed once.
        theirs, intels, ours = *best_seconds([plain], rounds=1), *best_seconds(fast, rounds=2)
        print(
            f"| {name} | {shape[0]:,} × {shape[1]:,} | {theirs:.2f} | {intels:.3f} | {ours:.3f} "
            f"| {theirs / ours:.1f}, {intels / ours:.1f} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
