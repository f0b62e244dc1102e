"""Naive Bayes on a table that mixes 0/1 columns with numbers."""

from typing import Any, Self

import numpy as np
from sklearn.naive_bayes import BernoulliNB, GaussianNB

from binfeat_dask.methods.adjustments import Cause, announce
from binfeat_dask.methods.classifiers.likeliest import LikeliestClassifier
from binfeat_dask.methods.parameters import POSITIVE
from binfeat_dask.methods.stages import Stage, through
from binfeat_dask.methods.stages.scoring import Likelihoods, Link
from binfeat_dask.methods.validation import checked_rows, checked_training, weighted_rows

# A class with less than this share of a column's variance has one value there, but for rounding.
_NO_SPREAD = 1e-12


class NaiveBayesClassifier(LikeliestClassifier):
    """scikit-learn's Bernoulli naive Bayes on the 0/1 columns, times its Gaussian one on the rest.

    A column counts as 0/1 if it lies within [0, 1] and some class has only 0 and 1 in it. So it stays one
    when SMOTE has interpolated the other classes, and a cell of 0.3 counts as 0.3 of a one. Row weights count
    as copies, in the priors too. Constant numbers are left out. A class that has one value of a number takes
    the variance of the whole column, with a note, since its own would rule it out at any other value.

    Parameters
    ----------
    alpha : float, default=1.0
        Added to each class's counts of ones and of zeros.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        Those that have weight.
    is_binary_ : ndarray of shape (n_features,)
    notes_ : list of str

    Examples
    --------
    >>> bayes = NaiveBayesClassifier().fit([[0], [0], [1], [0.5]], ["a", "a", "b", "b"])
    >>> bayes.predict_proba([[1]]).round(3).tolist()
    [[0.286, 0.714]]
    """

    parameter_rules = {"alpha": [POSITIVE]}

    def __init__(self, *, alpha: float = 1.0) -> None:
        self.alpha = alpha

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        X, y = checked_training(self, X, y)
        self.notes_: list[str] = []
        X, y, weights = weighted_rows(X, y, sample_weight)
        self.classes_, labels = np.unique(y, return_inverse=True)
        self.class_log_prior_ = np.log(np.bincount(labels, weights) / weights.sum())
        is_bit, low, high = (X == 0) | (X == 1), X.min(axis=0), X.max(axis=0)
        whole = [is_bit[labels == label].all(axis=0) for label in range(len(self.classes_))]
        self.is_binary_ = np.any(whole, axis=0) & (low >= 0) & (high <= 1)
        self.is_gaussian_ = ~self.is_binary_ & (low < high)
        self.chances_ = self.means_ = self.variances_ = np.empty((len(self.classes_), 0))
        if self.is_binary_.any():
            counts = BernoulliNB(alpha=self.alpha, binarize=None).fit(X[:, self.is_binary_], labels, weights)
            self.chances_ = np.exp(counts.feature_log_prob_[: len(self.classes_)])
        if self.is_gaussian_.any():
            self._fit_numbers(X[:, self.is_gaussian_], labels, weights)
        return self

    def _fit_numbers(self, X: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> None:
        # Its smoothing adds a share of the largest variance, which would swamp a column in smaller units.
        normal = GaussianNB(var_smoothing=0).fit(X, labels, weights)
        overall = np.average(np.square(X - np.average(X, axis=0, weights=weights)), axis=0, weights=weights)
        is_flat = normal.var_ <= _NO_SPREAD * overall
        self.means_, self.variances_ = normal.theta_, np.where(is_flat, overall, normal.var_)
        for label, count in zip(self.classes_, is_flat.sum(axis=1), strict=True):
            if count:
                text = "it has one value in {n} of {of} numeric columns, "
                text += "and takes the variance of all rows there"
                announce(self, Cause.NO_VARIATION, text, label, n=count, of=X.shape[1])

    def predict_proba(self, X: Any) -> np.ndarray:
        X = checked_rows(self, X)
        return through(self.stages(), X) if len(self.classes_) > 1 else np.ones((len(X), 1))

    def stages(self) -> list[Stage]:
        bits, numbers = np.flatnonzero(self.is_binary_), np.flatnonzero(self.is_gaussian_)
        joint = Likelihoods(self.class_log_prior_, bits, self.chances_, numbers, self.means_, self.variances_)
        return [joint, Link("softmax")]
