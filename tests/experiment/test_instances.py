"""Estimators, and classes that no worker can import, as methods."""

import threading

import numpy as np
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.ensemble import ExtraTreesClassifier, VotingClassifier
from sklearn.feature_selection import SelectKBest, chi2
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from binfeat_dask import InputError
from binfeat_dask.methods import notebook_code
from tests.support import bits, cells_of, run_here, small_job

CELL = """
def score(X):
    return X[:, :WIDTH].mean(axis=1)  # comment

class Mean(ClassifierMixin, BaseEstimator):
    def __init__(self, cut=0.5):
        self.cut = cut

    def fit(self, X, y):
        self.classes_ = np.unique(y)
        return self

    def decision_function(self, X):
        return score(X) - self.cut

    def predict(self, X):
        return (self.decision_function(X) > 0).astype(int)
"""


def defined(cell=CELL, width=3):
    """As running a notebook's cell does."""
    names = {"__name__": "__main__", "np": np, "WIDTH": width}
    exec(cell, names := names | {"BaseEstimator": BaseEstimator, "ClassifierMixin": ClassifierMixin})
    return names["Mean"]


def ids(classifier):
    return [cell.id for cell in cells_of(small_job(classifiers=[classifier]))]


def test_an_instance_is_the_method_that_its_text_names():
    assert ids(LogisticRegression(C=0.1)) == ids("sklearn.linear_model.LogisticRegression(C=0.1)")
    assert ids(LogisticRegression) == ids("sklearn.linear_model.LogisticRegression")


def test_identity_follows_the_code_its_variables_and_its_settings():
    first = defined()
    assert ids(first()) == ids(first()) == ids(defined(CELL.replace("comment", "other\n"))())
    others = [first(cut=0.4), defined(width=4)(), defined(CELL.replace("mean", "max"))()]
    others += [make_pipeline(first()), make_pipeline(defined(width=4)())]
    assert len({ids(one)[0] for one in [first(), *others]}) == 6


def test_nested_estimators_are_fitted_as_given_and_seeded():
    X, y = bits()
    given = make_pipeline(SelectKBest(chi2, k=2), LogisticRegression(C=0.3))
    for cell in run_here(small_job(classifiers=[given])).itertuples():
        split = cell.cell.place.split
        expected = given.fit(X[split.train], y[split.train]).predict_proba(X[split.test])
        assert cell.result.scores == pytest.approx(expected)
    voting = VotingClassifier([("trees", ExtraTreesClassifier(3, max_depth=2))], voting="soft")
    once, again = (run_here(small_job(classifiers=[voting]))["brier"].tolist() for _ in range(2))
    assert once == again


def test_a_notebooks_class_reaches_the_workers_and_is_not_stored(run, monkeypatch):
    X, _ = bits()
    results = run(small_job(classifiers=[defined()(cut=0.4)], timeout=60))
    assert results.predictions.sort_values("row")["score"].tolist() == (X[:, :3].mean(axis=1) - 0.4).tolist()
    assert results.pipeline().predict_proba(X).shape == (90, 2)
    assert {path.suffix for path in results.folder.rglob("*.*") if path.is_file()} <= {
        ".json",
        ".parquet",
        ".npz",
        "",
    }
    monkeypatch.setattr(notebook_code, "defined", {})
    assert results.summary()["roc_auc"][0] > 0.7
    with pytest.raises(InputError, match="Mean was defined in a notebook"):
        results.pipeline()


@pytest.mark.parametrize(
    ("classifier", "words"),
    [
        (lambda: defined(width=threading.Lock())(), "cannot be sent to the workers"),
        (lambda: LogisticRegression(random_state=np.random.RandomState(0)), "a store cannot record"),
        (lambda: "sklearn.ensemble.BaggingClassifier(estimator=pathlib.Path)", "is no estimator"),
    ],
)
def test_what_cannot_be_sent_or_recorded_is_refused(classifier, words):
    with pytest.raises(InputError, match=words):
        small_job(classifiers=[classifier()]).pipelines()
