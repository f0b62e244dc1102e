"""Classifiers of which one fit serves several settings."""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any, Self

import numpy as np
from scipy.special import log_expit, softmax
from threadpoolctl import ThreadpoolController

from binfeat_dask.methods.adjustments import Cause, announce
from binfeat_dask.methods.classifiers.likeliest import LikeliestClassifier
from binfeat_dask.methods.stages import Stage
from binfeat_dask.methods.stages.scoring import MOST_LOG_ODDS, Beside, Link
from binfeat_dask.methods.validation import checked_rows, checked_training, several_classes, weighted_rows

_threads = cache(ThreadpoolController)


class PathClassifier(LikeliestClassifier):
    """A model of the log-odds. With several classes each has its own, against the rest, and the
    probabilities are scaled to a sum of 1. Rows of weight 0 are left out.

    A subclass writes `_fit_path`, `_log_odds` and `_stages`, and its entry names its `path_parameters`.
    """

    classes_: np.ndarray
    models_: list[Any]
    notes_: list[str]

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        self.fit_together([self], X, y, sample_weight)
        return self

    @staticmethod
    def fit_together(path: Sequence["PathClassifier"], X: Any, y: Any, sample_weight: Any = None) -> None:
        """Fit estimators that differ only along their path. Each ends, to the bit, as it would alone."""
        for member in path:
            rows, labels = checked_training(member, X, y)
        rows, labels, weights = weighted_rows(rows, labels, sample_weight)
        classes = several_classes(labels)
        for member in path:
            member.classes_, member.models_, member.notes_ = classes, [], []
        # BLAS sums in another order on more threads.
        with _threads().limit(limits=1):
            for label in classes[1:] if len(classes) == 2 else classes:
                models = path[0]._fit_path(path, rows, (labels == label).astype(float), weights)
                for member, model in zip(path, models, strict=True):
                    member.models_.append(model)

    def _fit_path(self, path: Any, X: np.ndarray, y: np.ndarray, weights: np.ndarray) -> Iterator[Any]:
        """For each of the path's estimators, a model of the 0/1 outcome `y`."""
        raise NotImplementedError

    def _log_odds(self, model: Any, X: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def _stages(self, model: Any) -> list[Stage]:
        """Those that give its log-odds."""
        raise NotImplementedError

    def _note_no_convergence(self, n_steps: int) -> None:
        announce(self, Cause.NOT_CONVERGED, "no convergence in {iterations} steps", iterations=n_steps)

    def log_odds_stages(self) -> list[list[Stage]]:
        """Those of each model. Its file and its printed equation both come from these."""
        return [*map(self._stages, self.models_)]

    def stages(self) -> list[Stage]:
        return [*Beside.of(self.log_odds_stages(), self.n_features_in_), Link("logistic")]

    def predict_proba(self, X: Any) -> np.ndarray:
        X = checked_rows(self, X)
        odds = np.column_stack([self._log_odds(model, X) for model in self.models_])
        odds = odds.clip(-MOST_LOG_ODDS, MOST_LOG_ODDS)
        return softmax(log_expit(np.hstack([-odds, odds]) if len(self.models_) == 1 else odds), axis=1)
