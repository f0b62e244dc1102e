"""Two scripts that run the grid without binfeat: `python -m tests.benchmarks.peers A|B TABLE.csv FOLDS.npy`.

A is what most users write, and B an expert's best. Each prints its cells' balanced accuracies as JSON, by
extractor, with NaN for one that failed. A tree that splits by entropy stands in for C4.5.
"""

import json
import sys
import tempfile
import warnings

import numpy as np
import pandas as pd
from imblearn.over_sampling import ADASYN, SMOTE, BorderlineSMOTE
from joblib import Parallel, delayed, parallel_config
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA, FastICA
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import GridSearchCV, PredefinedSplit
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

TARGET = "target"
# The slowest come first, so that no core waits at the end.
EXTRACTORS = ("umap", "tsne", "pca", "ica", "none")
OVERSAMPLERS = ("none", "smote", "adasyn", "borderline")
CLASSIFIERS = ("knn", "c45", "rf", "svm")
N_TREES = 500
SKIP = "passthrough"


def encoder(table):
    """As binfeat's: categories one-hot, numbers standardised, 0/1 as it is."""
    categories = table.select_dtypes(exclude="number").columns
    numbers = table.select_dtypes("number")
    scaled = numbers.columns[~numbers.isin([0, 1]).all().to_numpy()]
    return make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore", sparse_output=False), categories),
        (StandardScaler(), scaled),
        remainder="passthrough",
    )


def extractor(name, tuned=False):
    """Two steps, since ICA rotates the whitened principal components."""
    if name == "tsne":
        from openTSNE.sklearn import TSNE

        fastest = {"neighbors": "exact", "negative_gradient_method": "bh"}
        return TSNE(random_state=0, **fastest if tuned else {}), SKIP
    if name == "umap":
        from tests.benchmarks.unlabelled_umap import UnlabelledUMAP

        return UnlabelledUMAP(random_state=0, n_jobs=1, **{"optimizer": "momentum"} if tuned else {}), SKIP
    if name == "ica":
        return PCA(0.95, whiten=True), FastICA(whiten=False, random_state=0)
    return (PCA(0.95) if name == "pca" else SKIP), SKIP


def oversamplers():
    return [
        SKIP,
        SMOTE(random_state=0),
        ADASYN(random_state=0),
        BorderlineSMOTE(m_neighbors=5, random_state=0),
    ]


def classifiers(forest):
    return [
        KNeighborsClassifier(),
        DecisionTreeClassifier(criterion="entropy", min_samples_leaf=2, random_state=0),
        forest(N_TREES, random_state=0, n_jobs=1),
        SVC(),
    ]


def peer_a(table, y, folds):
    from imblearn.pipeline import Pipeline
    from sklearn.ensemble import RandomForestClassifier

    rest = {"oversample": oversamplers(), "classify": classifiers(RandomForestClassifier)}
    grid = [{"extract": [first], "rotate": [second], **rest} for first, second in map(extractor, EXTRACTORS)]
    steps = [("encode", encoder(table)), ("extract", SKIP), ("rotate", SKIP), ("oversample", SKIP)]
    with tempfile.TemporaryDirectory() as cache:
        pipeline = Pipeline([*steps, ("classify", SVC())], memory=cache)
        search = GridSearchCV(
            pipeline, grid, scoring="balanced_accuracy", cv=PredefinedSplit(folds), n_jobs=-1, refit=False
        ).fit(table, y)
    return np.transpose([search.cv_results_[f"split{fold}_test_score"] for fold in range(search.n_splits_)])


def cells_of_extraction(name, X, y, X_test, y_test):
    from sklearnex.ensemble import RandomForestClassifier

    warnings.simplefilter("ignore")
    for step in extractor(name, tuned=True):
        if step != SKIP:
            X, X_test = np.asarray(step.fit_transform(X)), np.asarray(step.transform(X_test))
    scores = []
    for sampler in oversamplers():
        try:
            rows = (X, y) if sampler == SKIP else sampler.fit_resample(X, y)
        except (ValueError, RuntimeError):
            scores += [np.nan] * len(CLASSIFIERS)
            continue
        for classifier in classifiers(RandomForestClassifier):
            scores.append(balanced_accuracy_score(y_test, classifier.fit(*rows).predict(X_test)))
    return scores


def peer_b(table, y, folds):
    encode, encoded = encoder(table), []
    for train, test in PredefinedSplit(folds).split():
        X = encode.fit_transform(table.iloc[train])
        encoded.append((X, y[train], encode.transform(table.iloc[test]), y[test]))
    with parallel_config("loky", inner_max_num_threads=1):
        return Parallel(n_jobs=-1)(
            delayed(cells_of_extraction)(name, *fold) for name in EXTRACTORS for fold in encoded
        )


PEERS = {"A": peer_a, "B": peer_b}

if __name__ == "__main__":
    peer, table_path, folds_path = sys.argv[1:]
    table = pd.read_csv(table_path)
    y = table.pop(TARGET).to_numpy()
    # Integer columns would truncate SMOTE's rows.
    table = table.astype(dict.fromkeys(table.select_dtypes("number"), float))
    print(json.dumps(np.ravel(PEERS[peer](table, y, np.load(folds_path))).tolist()))
