"""From a classifier's scores to risks, which oversampling and class weights do not inflate."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression

# Trees and neighbours give exactly 0 and 1, whose log-odds would swamp all others.
_LEAST_PROBABILITY = 0.002


@dataclass(frozen=True, eq=False)
class Recalibration:
    """Platt's logistic curve for each class against the rest."""

    slopes: np.ndarray
    intercepts: np.ndarray
    are_probabilities: bool

    @classmethod
    def fit(cls, scores: np.ndarray, y: np.ndarray, are_probabilities: bool, n_repeats: int = 1) -> Self:
        """`scores` must be out of fold. A row counts once, however many repeats scored it."""
        curves = []
        for code, odds in enumerate(_log_odds(scores, are_probabilities).T):
            spread = odds.std() or 1
            # The mild penalty keeps a curve finite when the scores part the classes perfectly.
            curve = LogisticRegression(C=10 / n_repeats, solver="newton-cholesky", tol=1e-8)
            curve.fit(odds[:, None] / spread, y == code)
            # Scores that point the wrong way tell nothing, so every row gets the class's share.
            is_rising = curve.coef_.item() > 0
            curves.append(
                (curve.coef_.item() / spread, curve.intercept_.item())
                if is_rising
                else (0, logit(np.mean(y == code)))
            )
        slopes, intercepts = np.array(curves).T
        return cls(slopes, intercepts, are_probabilities)

    def __call__(self, scores: np.ndarray) -> np.ndarray:
        risks = expit(_log_odds(scores, self.are_probabilities) * self.slopes + self.intercepts)
        return risks / risks.sum(axis=1, keepdims=True)


def _log_odds(scores: np.ndarray, are_probabilities: bool) -> np.ndarray:
    return logit(scores.clip(_LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY)) if are_probabilities else scores
