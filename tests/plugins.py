"""Estimators of the kind that users plug in, some of them misbehaving."""

import time
from pathlib import Path

import numpy as np
from imblearn.over_sampling import RandomOverSampler
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.naive_bayes import GaussianNB


def record(log, event):
    with Path(log).open("a") as file:
        file.write(f"{event}\n")


class CountedExtractor(TransformerMixin, BaseEstimator):
    def __init__(self, log=None):
        self.log = log

    def fit(self, X, y=None):
        record(self.log, "extract")
        return self

    def transform(self, X):
        return X[:, :3]


class CountedSampler(BaseEstimator):
    def __init__(self, log=None, random_state=None):
        self.log = log
        self.random_state = random_state

    def fit_resample(self, X, y):
        record(self.log, "resample")
        return RandomOverSampler(random_state=self.random_state).fit_resample(X, y)


class Probe(ClassifierMixin, BaseEstimator):
    """Naive Bayes, with no row weights. It counts its fits, takes its time and fails while a file exists."""

    def __init__(self, log=None, seconds=0, fails_while=None, tag=0):
        self.log = log
        self.seconds = seconds
        self.fails_while = fails_while
        self.tag = tag

    def fit(self, X, y):
        if self.log:
            record(self.log, "fit")
        if self.fails_while and Path(self.fails_while).exists():
            raise RuntimeError("told to fail")
        time.sleep(self.seconds)
        self.model_ = GaussianNB().fit(X, y)
        return self

    def predict(self, X):
        return self.model_.predict(X)

    def predict_proba(self, X):
        return self.model_.predict_proba(X)


class Vandal:
    """Writes over the arrays that it is given, and has none of scikit-learn's manners."""

    def fit(self, X, y):
        X[:], y[:] = 0, 0

    def predict(self, X):
        X[:] = 0
        return np.zeros(len(X), int)

    def fit_resample(self, X, y):
        kept = X.copy(), y.copy()
        self.fit(X, y)
        return kept


class BrokenExtractor(CountedExtractor):
    def fit(self, X, y=None):
        raise ArithmeticError("no map today")


class GappyExtractor(CountedExtractor):
    def fit(self, X, y=None):
        return self

    def transform(self, X):
        return np.where(X > 0, X, np.nan)


class ClassDropper:
    def fit_resample(self, X, y):
        return X[y != 0], y[y != 0]


class LabelsOnly:
    def fit(self, X, y):
        self.model = GaussianNB().fit(X, y)

    def predict(self, X):
        return self.model.predict(X)
