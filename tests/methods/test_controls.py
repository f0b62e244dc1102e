"""The plain classifiers, and all the controls inside a grid."""

import numpy as np
import pytest
from scipy.special import softmax
from sklearn.datasets import load_breast_cancer, load_wine
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.naive_bayes import BernoulliNB, GaussianNB
from sklearn.preprocessing import minmax_scale
from sklearn.utils.class_weight import compute_sample_weight

from binfeat_dask.methods import (
    AdjustedWarning,
    BoostingClassifier,
    GuardedSMOTE,
    LogisticClassifier,
    NaiveBayesClassifier,
)
from tests.support import bits, mixed, run_here, small_job

CLASSIFIERS = [LogisticClassifier, NaiveBayesClassifier, BoostingClassifier]


@pytest.mark.parametrize("kind", CLASSIFIERS)
def test_a_row_scores_the_same_alone_and_in_a_batch(kind):
    X, y = bits(n_columns=70)
    X = np.hstack([X, np.random.default_rng(0).normal(size=(len(X), 30))])
    model = kind().fit(X[::2], y[::2])
    together = model.predict_proba(X[1:20:2])
    assert np.ptp(together[:, 1]) > 0
    np.testing.assert_array_equal(np.vstack([model.predict_proba([row]) for row in X[1:20:2]]), together)


@pytest.mark.parametrize("kind", [LogisticClassifier, BoostingClassifier])
def test_balanced_classes_are_balanced_row_weights(kind):
    X, y = bits(minority=0.15)
    balanced = kind(class_weight="balanced").fit(X, y).predict_proba(X)
    weighted = kind().fit(X, y, compute_sample_weight("balanced", y)).predict_proba(X)
    np.testing.assert_allclose(balanced, weighted, atol=1e-6)
    assert balanced[:, 1].mean() > kind().fit(X, y).predict_proba(X)[:, 1].mean() + 0.03


@pytest.mark.parametrize("load", [load_breast_cancer, load_wine])
def test_logistic_converges_where_scikit_learns_default_does_not(load):
    X, y = load(return_X_y=True)
    with pytest.warns(ConvergenceWarning):
        LogisticRegression(class_weight="balanced").fit(X, y)
    exact = LogisticRegression(class_weight="balanced", solver="newton-cholesky", tol=1e-10).fit(X, y)
    ours = LogisticClassifier(class_weight="balanced").fit(X, y)
    np.testing.assert_allclose(ours.predict_proba(X), exact.predict_proba(X), atol=0.03)


@pytest.mark.parametrize(("n_bits", "n_numbers"), [(6, 0), (0, 4), (6, 4)])
def test_naive_bayes_is_scikit_learns_two_models_under_one_prior(n_bits, n_numbers):
    random = np.random.default_rng(0)
    y, weights = random.integers(3, size=200), random.uniform(0.1, 3, 200)
    ones = random.random((200, n_bits)) < 0.2 + y[:, None] / 5
    numbers = random.normal(y[:, None], 1 + y[:, None], (200, n_numbers))
    prior = np.log(np.bincount(y, weights) / weights.sum())
    joint = prior + sum(
        model.fit(part, y, weights).predict_joint_log_proba(part) - prior
        for model, part in [(BernoulliNB(), ones), (GaussianNB(var_smoothing=0), numbers)]
        if part.size
    )
    X = np.hstack([ones, numbers])[:, random.permutation(n_bits + n_numbers)]
    np.testing.assert_allclose(NaiveBayesClassifier().fit(X, y, weights).predict_proba(X), softmax(joint, 1))


def test_naive_bayes_counts_smotes_fractions_but_not_scaled_numbers_as_ones():
    X, y = bits()
    scaled = minmax_scale(np.random.default_rng(0).normal(size=len(y)))
    X, y = GuardedSMOTE(random_state=0).fit_resample(np.column_stack([X, scaled]), y)
    bayes = NaiveBayesClassifier().fit(X, y)
    assert (X % 1 > 0).any(axis=0).all()
    assert bayes.is_binary_.tolist() == [True] * 8 + [False]
    np.testing.assert_allclose(bayes.chances_[1], (X[y == 1, :8].sum(axis=0) + 1) / (y.sum() + 2))


def test_naive_bayes_can_predict_a_class_of_one_row_and_ignores_a_constant():
    with pytest.warns(AdjustedWarning, match="class 1: it has one value in 1 of 1"):
        bayes = NaiveBayesClassifier().fit([[2, 7], [3, 7], [4, 7], [9, 7]], [0, 0, 0, 1])
    assert bayes.predict([[8, 7], [3, 99]]).tolist() == [1, 0]


@pytest.mark.parametrize("n_rows", [36, 60, 100])
def test_boosting_learns_on_a_small_table(n_rows):
    (X, y), (X_test, y_test) = bits(n_rows, signal=0.6), bits(500, signal=0.6, seed=1)
    assert roc_auc_score(y_test, BoostingClassifier().fit(X, y).predict_proba(X_test)[:, 1]) > 0.85


@pytest.mark.parametrize("n_values", [2, 7, 10_000])
def test_boosting_on_a_tall_table_is_scikit_learns_without_early_stopping(n_values):
    random = np.random.default_rng(0)
    X, y = random.integers(n_values, size=(10_500, 4)), random.integers(2, size=10_500)
    theirs = HistGradientBoostingClassifier(max_iter=30, random_state=0)
    assert theirs.fit(X, y).n_iter_ < 30
    expected = theirs.set_params(early_stopping=False).fit(X, y).predict_proba(X)
    np.testing.assert_array_equal(BoostingClassifier(max_iter=30).fit(X, y).predict_proba(X), expected)


def test_boosting_takes_fewer_bins_on_a_wide_table_and_says_so():
    X = np.random.default_rng(0).normal(size=(80, 2000))
    with pytest.warns(AdjustedWarning, match="max_bins lowered from 255 to 32"):
        assert BoostingClassifier(max_iter=5).fit(X, X[:, 7] > 0).score(X, X[:, 7] > 0) > 0.95
    assert BoostingClassifier(max_iter=1).fit(X > 0, X[:, 7] > 0).model_.max_bins == 2


@pytest.mark.parametrize("is_mixed", [False, True])
def test_the_controls_learn_inside_a_grid(is_mixed):
    table = mixed()
    cells = run_here(
        small_job(
            data=(table.drop(columns="y"), table["y"]) if is_mixed else bits(signal=0.6),
            extractors="none,logistic_pca",
            oversamplers="random_over,smoten,class_balancer",
            classifiers="logistic(class_weight=balanced),naive_bayes,boosting(max_iter=20),knn(metric=jaccard)",
        )
    )
    assert len(cells) == 72 and cells["roc_auc"].notna().all(), set(cells["note"])
    assert cells.groupby(["extractor", "oversampler", "classifier"])["roc_auc"].mean().min() > 0.7
    assert (cells.loc[cells["oversampler"] == "random_over", "n_novel"] == 0).all()
    voted = cells[cells["oversampler"] == "smoten"]
    assert (voted["note"].str.contains("median") == (is_mixed | (voted["extractor"] != "none"))).all()
