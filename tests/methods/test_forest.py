import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import load_breast_cancer, load_wine, make_classification
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import StratifiedKFold, cross_val_score

from binfeat_dask import Job
from binfeat_dask.methods import ForestClassifier
from binfeat_dask.methods.classifiers.forest import _tabulate
from tests.methods.plain_forest import plain_forest_shares


def builtin(name):
    dataset = Job.from_source(name).load(name)
    return dataset.X.astype(float), dataset.y


TABLES = {
    "spect": lambda: builtin("spect"),
    "car": lambda: builtin("car_evaluation"),
    "ring": lambda: builtin("ring_100vs500"),
    "cancer": lambda: load_breast_cancer(return_X_y=True),
    "wine": lambda: load_wine(return_X_y=True),
    "wide": lambda: make_classification(
        200, 300, n_informative=6, class_sep=2, weights=[0.7], random_state=0
    ),
}


def mean_auc(forest, X, y, seeds, n_estimators):
    return np.mean(
        [
            cross_val_score(
                forest(n_estimators=n_estimators, random_state=seed),
                X,
                y,
                cv=StratifiedKFold(3, shuffle=True, random_state=seed),
                scoring="roc_auc_ovr",
            )
            for seed in seeds
        ]
    )


@pytest.mark.parametrize(
    "table", [pytest.param(name, marks=[] if name == "spect" else pytest.mark.slow) for name in TABLES]
)
def test_cross_validated_auc_is_within_a_point_of_scikit_learns(table):
    X, y = TABLES[table]()
    ours, theirs = (
        mean_auc(forest, X, y, range(3), 150) for forest in (ForestClassifier, RandomForestClassifier)
    )
    assert ours == pytest.approx(theirs, abs=0.01)


def test_a_stump_cuts_between_the_classes():
    X = np.repeat([[0.0, 5], [1, 5], [4, 5], [5, 5]], 30, axis=0)
    forest = ForestClassifier(n_estimators=20, max_depth=1, random_state=0).fit(X, X[:, 0] > 2)
    assert forest.predict_proba([[2.4, 5], [2.6, 5]]).tolist() == [[1, 0], [0, 1]]


def test_weights_are_the_shares_of_an_unsplittable_leaf():
    X, y = np.zeros((400, 1)), np.repeat([0, 1], 200)
    forest = ForestClassifier(random_state=0).fit(X, y, sample_weight=np.where(y, 3, 1))
    assert forest.predict_proba([[0]])[0] == pytest.approx([0.25, 0.75], abs=0.01)


@given(
    st.integers(0, 999),
    st.integers(2, 60),
    st.integers(1, 6),
    st.integers(2, 4),
    st.sampled_from([2, 5, 1000]),
)
def test_rows_of_no_weight_change_nothing_and_shares_sum_to_one(seed, n_rows, n_columns, n_classes, n_values):
    random = np.random.default_rng(seed)
    X, y = (
        random.integers(n_values, size=(n_rows + 5, n_columns)),
        random.integers(n_classes, size=n_rows + 5),
    )
    y[n_rows:] = y[0]
    forest = ForestClassifier(n_estimators=10, random_state=seed)
    expected = forest.fit(X[:n_rows], y[:n_rows]).predict_proba(X)
    np.testing.assert_allclose(expected.sum(axis=1), 1)
    weights = np.arange(n_rows + 5) < n_rows
    np.testing.assert_array_equal(forest.fit(X, y, sample_weight=weights).predict_proba(X), expected)


def varied_columns(random, n_rows):
    """Continuous, tied, 0/1, mostly 0/1 as after SMOTE, and constant."""
    uniform = random.random((n_rows, 6))
    blended = np.where(uniform[:, 4] < 0.4, random.random(n_rows), uniform[:, 4] > 0.7)
    tied = np.round(uniform[:, 1] * 9)
    return np.column_stack([uniform[:, 0], tied, uniform[:, 2:4] > 0.7, blended, np.ones(n_rows)])


# 3 classes share a word, and 11 need two. 700 rows reach both ways of listing cuts.
@pytest.mark.parametrize("n_classes", [2, 3, 11])
@pytest.mark.parametrize("columns", [slice(None), slice(2, None)], ids=["mixed", "mostly 0/1"])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    ("n_rows", "limits"),
    [
        (700, {"max_features": 2}),
        (700, {"max_features": 9, "max_depth": 4}),
        (90, {"max_features": 1, "min_samples_leaf": 3}),
    ],
)
@pytest.mark.filterwarnings("ignore:max_features lowered from 9")
def test_the_trees_are_those_of_a_plain_search_with_the_same_draws(
    n_classes, weighted, columns, n_rows, limits
):
    random = np.random.default_rng(n_classes)
    X, X_test = varied_columns(random, n_rows), varied_columns(random, 600)
    X[-20:] = X[:20]
    X, X_test = X[:, columns], X_test[:, columns]
    y = (X[:, :5].sum(axis=1) + random.normal(size=n_rows)).argsort().argsort() * n_classes // n_rows
    weights = random.random(n_rows) if weighted else None
    forest = ForestClassifier(n_estimators=3, random_state=0, **limits).fit(X, y, weights)
    expected = plain_forest_shares(X, y, weights, X_test, n_estimators=3, random_state=0, **limits)
    np.testing.assert_array_equal(forest.predict_proba(X_test), expected)


def test_growing_in_several_blocks_changes_nothing(monkeypatch):
    X, y = TABLES["wine"]()
    forest = ForestClassifier(n_estimators=30, random_state=0)
    expected = forest.fit(X, y).predict_proba(X + 0.3)
    monkeypatch.setattr("binfeat_dask.methods.classifiers.forest._BLOCK_LEAVES", 20)
    np.testing.assert_array_equal(forest.fit(X, y).predict_proba(X + 0.3), expected)
    assert len(forest.blocks_) > 5


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("weighted", [False, True])
def test_on_sparse_columns_the_trees_are_those_of_a_plain_search(n_classes, weighted):
    random = np.random.default_rng(n_classes)
    X = (random.random((900, 80)) < np.linspace(0.01, 0.35, 80)).astype(float)
    # As after SMOTE, some cells lie between 0 and 1.
    X[::2, ::3] *= random.random((450, 27)).round(2)
    X, X_test = X[:700], X[700:]
    y = (X[:, ::4].sum(axis=1) + random.normal(size=700)).argsort().argsort() * n_classes // 700
    weights = random.random(700) if weighted else None
    assert len(_tabulate(X, y, np.ones(700), n_classes).rare_rows)
    settings = {"n_estimators": 3, "max_features": 9, "random_state": 0}
    np.testing.assert_array_equal(
        ForestClassifier(**settings).fit(X, y, weights).predict_proba(X_test),
        plain_forest_shares(X, y, weights, X_test, **settings),
    )
