import tracemalloc

import numpy as np
import pytest
from scipy.sparse import csr_matrix
from sklearn.datasets import make_classification
from sklearn.svm import SVC

from binfeat_dask.methods import SupportVectorClassifier
from binfeat_dask.methods.classifiers.svm.rbf_solver import apply_gaussian
from binfeat_dask.steps.classify import _predict


def table(n_rows=300, n_columns=8, n_classes=2):
    X, y = make_classification(
        n_rows + 70, n_columns, n_informative=5, n_classes=n_classes, flip_y=0.1, random_state=0
    )
    return X[:n_rows], y[:n_rows], X[n_rows:]


def both(X, y, weights=None, **settings):
    return [svm(**settings).fit(X, y, weights) for svm in (SupportVectorClassifier, SVC)]


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("n_columns", [8, 60], ids=["row by row", "by product"])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    "settings",
    [{}, {"C": 20, "gamma": 0.02}, {"C": 0.001}, {"class_weight": "balanced"}, {"cache_size": 0.001}],
    ids=str,
)
def test_it_finds_svcs_solution(n_classes, n_columns, weighted, settings):
    X, y, X_test = table(n_columns=n_columns, n_classes=n_classes)
    weights = np.random.default_rng(0).uniform(0.2, 3, len(y)) if weighted else None
    ours, theirs = both(X, y, weights, tol=1e-8, **settings)
    assert ours._solved_here
    np.testing.assert_array_equal(ours.predict(X_test), theirs.predict(X_test))
    np.testing.assert_allclose(ours.decision_function(X_test), theirs.decision_function(X_test), atol=1e-5)
    np.testing.assert_array_equal(ours.support_, theirs.support_)
    np.testing.assert_allclose(ours.dual_coef_, theirs.dual_coef_, atol=1e-3)


@pytest.mark.parametrize("n_columns", [8, 60])
@pytest.mark.parametrize(
    "change", [lambda X: X > 0, lambda X: X + 1e7, np.zeros_like], ids=["0/1", "far", "0"]
)
def test_decision_values_are_svcs_within_the_default_tolerance(n_columns, change):
    X, y, X_test = table(n_columns=n_columns)
    X, X_test = change(X), change(X_test)
    ours = SupportVectorClassifier().fit(X, y)
    # SVC's own kernel loses its digits far from the origin.
    origin = X[0].astype(float)
    exact = SVC(tol=1e-8, gamma=ours.gamma_).fit(X - origin, y)
    np.testing.assert_allclose(
        ours.decision_function(X_test), exact.decision_function(X_test - origin), atol=2e-3
    )


@pytest.mark.parametrize("n_classes", [2, 4])
def test_a_row_scores_the_same_alone_and_in_a_batch(n_classes):
    X, y, X_test = table(n_classes=n_classes)
    X, X_test[:10] = X > 0, X_test[:10] > 0
    svm = SupportVectorClassifier().fit(X, y)
    alone = np.concatenate([svm.decision_function(row[None]) for row in X_test])
    np.testing.assert_array_equal(alone, svm.decision_function(X_test))


@pytest.mark.parametrize(
    "settings", [{"kernel": "linear"}, {"max_iter": 10_000}, {"gamma": 0}, {"weights": np.arange(300) % 3}]
)
def test_other_settings_give_exactly_svcs_answer(settings):
    X, y, X_test = table()
    ours, theirs = both(X, y, **settings)
    np.testing.assert_array_equal(ours.decision_function(X_test), theirs.decision_function(X_test))


def test_sparse_rows_give_exactly_svcs_answer():
    X, y, X_test = table()
    ours, theirs = both(csr_matrix(X), y)
    np.testing.assert_array_equal(ours.decision_function(X_test), theirs.decision_function(X_test))


def test_svc_takes_over_if_the_solver_gives_up(monkeypatch):
    monkeypatch.setattr("binfeat_dask.methods.classifiers.svm.rbf_solver._MOST_STEPS_A_ROW", 0)
    X, y, X_test = table()
    ours, theirs = both(X, y)
    np.testing.assert_array_equal(ours.decision_function(X_test), theirs.decision_function(X_test))


def test_a_tall_table_needs_no_square_matrix():
    X, y, _ = table(n_rows=3000, n_columns=60)
    svm = SupportVectorClassifier(cache_size=2).fit(X[:50], y[:50])
    tracemalloc.start()
    svm.fit(X, y)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 2 * 2**20 + 3 * X.nbytes < len(X) ** 2


def test_the_kernel_is_numpys_exponential():
    squared = np.append(0, np.geomspace(1e-9, 1e9, 999))[None]
    expected = np.exp(-0.3 * squared)
    apply_gaussian(squared, 0.3)
    np.testing.assert_allclose(squared, expected, rtol=0, atol=1e-13)


def test_rows_spread_too_widely_for_products_are_not_solved_by_them():
    X, y, X_test = table(n_columns=60)
    near = SupportVectorClassifier().fit(X, y)
    far = np.vstack([X, X + np.eye(60)[0] * 1e8]), np.append(y, y)
    svm = SupportVectorClassifier(gamma=near.gamma_).fit(*far)
    np.testing.assert_allclose(svm.decision_function(X_test), near.decision_function(X_test), atol=3e-3)
    assert not SupportVectorClassifier(gamma=near.gamma_, cache_size=0.1).fit(*far)._solved_here


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("change", [np.copy, np.zeros_like], ids=["numbers", "all tied"])
def test_a_cell_that_reads_labels_off_the_scores_gets_predicts(n_classes, change):
    X, _, X_test = table()
    svm = SupportVectorClassifier().fit(change(X), np.arange(len(X)) % n_classes)
    np.testing.assert_array_equal(_predict(svm, change(X_test), n_classes)[0], svm.predict(change(X_test)))


def test_it_needs_no_probability_attribute_which_scikit_learn_is_removing():
    X, y, X_test = table()
    svm = SupportVectorClassifier()
    del svm.probability
    np.testing.assert_array_equal(svm.fit(X, y).predict(X_test), SVC().fit(X, y).predict(X_test))


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("settings", [{"break_ties": True}, {"decision_function_shape": "ovo"}], ids=str)
def test_its_attributes_and_other_forms_of_answer_are_svcs(n_classes, settings):
    X, y, X_test = table(n_classes=n_classes)
    ours, theirs = both(X, np.array(list("dcba"))[y], tol=1e-8, **settings)
    np.testing.assert_array_equal(ours.predict(X_test), theirs.predict(X_test))
    np.testing.assert_allclose(ours.decision_function(X_test), theirs.decision_function(X_test), atol=1e-5)
    np.testing.assert_allclose(ours.intercept_, theirs.intercept_, atol=1e-5)
    np.testing.assert_array_equal(ours.n_support_, theirs.n_support_)
