"""What the classifiers that call the likeliest class share."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin


class LikeliestClassifier(ClassifierMixin, BaseEstimator):
    """A subclass writes `fit` and `predict_proba`. The first of equally likely classes is called."""

    def predict(self, X: Any) -> np.ndarray:
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]
