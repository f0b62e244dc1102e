"""The ensemble: a weighted mean of pipelines' calibrated risks, learned from their out-of-fold scores."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from binfeat_dask.methods.registry import METHODS, NONE
from binfeat_dask.metrics.probabilities import logit
from binfeat_dask.metrics.scores import judged_classes, of_judged
from binfeat_dask.model.risk import OutOfFold
from binfeat_dask.steps.classify import Model
from binfeat_dask.steps.cutoff import Cutoff

ENSEMBLE: tuple[str, ...] = (NONE, NONE, "ensemble")
# The weights start at a prior that is worth a few rows. Stopping early is part of their shrinkage.
_PRIOR_ROWS, _N_STEPS = 3, 200
# Lighter members are dropped, since each costs a fit and adds next to nothing.
_LEAST_WEIGHT, _MOST_MEMBERS = 0.03, 24
_N_NEWTON_STEPS, _LONGEST_STEP, _LEAST_SLOPE = 7, 0.7, 0.02
_MARGIN, _LARGEST_SCORE = 0.002, 1e9
# Log-odds that vary less than this are not stretched, or a refit that does vary would give only 0 and 1.
_LEAST_SPREAD = 0.05
# More predictions than this would hardly move the weights, which each resample learns anew.
_MOST_OF_A_CLASS = 4000


def family_of(labels: Sequence[str], classifier: str) -> str:
    """Each tuned method is a family, and all other pipelines together are one more."""
    method = METHODS.get(classifier)
    return method.name if method and method.is_tuned_member and tuple(labels[:2]) == (NONE, NONE) else ""


def log_odds(scores: np.ndarray, are_probabilities: bool) -> np.ndarray:
    """Decision values stand in for them."""
    odds = logit(scores.clip(0, 1), _MARGIN) if are_probabilities else scores
    return odds.clip(-_LARGEST_SCORE, _LARGEST_SCORE)


def _risks(odds: np.ndarray, slopes: np.ndarray, intercepts: np.ndarray) -> np.ndarray:
    """Members by judged classes by rows, as `odds` is."""
    risks = 1 / (1 + np.exp(-(odds * slopes[..., None] + intercepts[..., None]).clip(-30, 30)))
    return risks if risks.shape[1] == 1 else risks / risks.sum(axis=1, keepdims=True)


@dataclass(frozen=True, eq=False)
class Blend:
    """What the ensemble has learned. The judged classes are the positive one, or else all."""

    # Positions among the candidates, heaviest first.
    members: np.ndarray
    weights: np.ndarray
    are_probabilities: np.ndarray
    # Members by judged classes.
    slopes: np.ndarray
    intercepts: np.ndarray
    prevalences: np.ndarray
    positive: int | None

    def among(self, kept: np.ndarray, weights: np.ndarray) -> Self:
        """Some of its members, at other weights."""
        fields = ("members", "are_probabilities", "slopes", "intercepts")
        return replace(self, weights=weights, **{name: getattr(self, name)[kept] for name in fields})

    def of_odds(self, odds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Calls at the prevalence, and each class's probability, from the members' log-odds."""
        risks = _risks(odds.astype(np.float64), self.slopes, self.intercepts)
        # Added in one order, so that a row's risk does not depend on the rows beside it.
        mean = np.transpose(sum(weight * risk for weight, risk in zip(self.weights, risks, strict=True)))
        if self.positive is not None:
            mean = np.where(np.arange(2) == self.positive, mean, 1 - mean)
        return (mean / self.prevalences).argmax(axis=1), mean

    def answer(self, scores: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        """From each member's own scores, which have a column for each class."""
        pairs = zip(scores, self.are_probabilities, strict=True)
        return self.of_odds(
            np.array([log_odds(of_judged(own, self.positive).T, kind) for own, kind in pairs])
        )


@dataclass(frozen=True, eq=False)
class Stack:
    """The candidates' out-of-fold scores."""

    # Candidates by judged classes by entries.
    odds: np.ndarray
    are_probabilities: np.ndarray
    families: np.ndarray
    # Any candidate's predictions, for the entries' rows, folds and classes. Each repeat lists the same rows.
    entries: OutOfFold
    positive: int | None

    def among(self, candidates: np.ndarray) -> Self:
        arrays = {name: getattr(self, name)[candidates] for name in ("odds", "are_probabilities", "families")}
        return replace(self, **arrays)

    @cached_property
    def _worth(self) -> np.ndarray:
        """Of each entry, in rows. Of a large class, a sample stands for the rest."""
        y, worth = self.entries.y_true, np.zeros(len(self.entries.y_true))
        for code in np.unique(y):
            own = np.random.RandomState(0).permutation(np.flatnonzero(y == code))
            worth[own[:_MOST_OF_A_CLASS]] = max(1, len(own) / _MOST_OF_A_CLASS)
        return worth / self.entries.n_repeats

    @cached_property
    def _prior(self) -> np.ndarray:
        sizes = Counter(self.families)
        weights = [(METHODS[name].prior_weight if name else 1) / sizes[name] for name in self.families]
        return (np.array(weights) / sum(weights)).astype(np.float32)

    def learn(self, counts: np.ndarray | None = None) -> Blend:
        """From the rows, each as often as `counts` says. One that counts 0 plays no part."""
        worth = self._worth if counts is None else self._worth * np.resize(counts, len(self._worth))
        used = np.flatnonzero(worth)
        y, worth, odds = (
            self.entries.y_true[used],
            worth[used].astype(np.float32),
            self.odds.take(used, axis=2),
        )
        n_classes = self.entries.scores.shape[1]
        totals = np.bincount(y, worth, n_classes).clip(0.5)
        prevalences = totals / totals.sum()
        judged = np.array(judged_classes(n_classes, self.positive))
        truth = (y == judged[:, None]).astype(np.float32)
        least_spread = np.where(self.are_probabilities, _LEAST_SPREAD, 1e-6).astype(np.float32)[:, None]
        slopes, intercepts = _calibrate(odds, truth, worth, least_spread, logit(prevalences[judged]))
        risks = _risks(odds, slopes, intercepts)
        of_truth = (risks * truth).sum(axis=1) if self.positive is None else abs(1 - truth - risks[:, 0])
        weights = _mix(of_truth + 1e-7, worth, self._prior).astype(np.float64)
        kept = np.argsort(-weights, kind="stable")[:_MOST_MEMBERS]
        kept = kept[weights[kept] >= min(_LEAST_WEIGHT, weights.max() / 3)]
        curves = (self.are_probabilities[kept], slopes[kept], intercepts[kept])
        return Blend(kept, weights[kept] / weights[kept].sum(), *curves, prevalences, self.positive)

    @cached_property
    def blend(self) -> Blend:
        """From all rows: the one that is delivered."""
        return self.learn()

    def answer(self, blend: Blend, entries: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return blend.of_odds(self.odds[blend.members].take(entries, axis=2))

    @cached_property
    def out_of_fold(self) -> OutOfFold:
        """Each fold is scored by an ensemble that was learned from the rows of the others."""
        entries, split = self.entries, self.entries.split
        calls, scores = np.empty_like(entries.y_pred), np.empty_like(entries.scores)
        for own in (np.flatnonzero(split == fold) for fold in np.unique(split)):
            in_repeat = entries.repeat == entries.repeat[own[0]]
            calls[own], scores[own] = self.answer(self.learn(split[in_repeat] != split[own[0]]), own)
        return replace(entries, y_pred=calls, scores=scores, are_probabilities=True)


def _calibrate(
    odds: np.ndarray, truth: np.ndarray, worth: np.ndarray, least_spread: np.ndarray, start: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Platt's curves for all candidates at once, by Newton's method. Slopes are shrunk, and stay positive."""

    def total(values: np.ndarray) -> np.ndarray:
        return (values.reshape(-1, len(worth)) @ worth).reshape(values.shape[:2])

    mean = total(odds) / worth.sum()
    z = odds - mean[..., None]
    spread = np.maximum(np.sqrt(total(z * z) / worth.sum()), least_spread)
    z /= spread[..., None]
    slope, level = np.zeros_like(mean), np.zeros_like(mean) + start.astype(np.float32)
    for _ in range(_N_NEWTON_STEPS):
        risk = 0.5 + 0.5 * np.tanh(z * (slope / 2)[..., None] + (level / 2)[..., None])
        error, curve = truth - risk, risk * (1 - risk)
        g0, g1, tilted = total(error), total(error * z) - slope, curve * z
        h0, h1, h2 = total(curve) + 1e-3, total(tilted), total(tilted * z) + 1
        determinant = h0 * h2 - h1 * h1
        slope = slope + ((h0 * g1 - h1 * g0) / determinant).clip(-_LONGEST_STEP, _LONGEST_STEP)
        level = level + ((h2 * g0 - h1 * g1) / determinant).clip(-_LONGEST_STEP, _LONGEST_STEP)
    slopes = slope.clip(_LEAST_SLOPE) / spread
    return slopes, level - slopes * mean


def _mix(likelihoods: np.ndarray, worth: np.ndarray, prior: np.ndarray) -> np.ndarray:
    """A mixture's weights by expectation-maximisation, from the risk that each gave each row's true class."""
    n_rows, weights = worth.sum() + _PRIOR_ROWS, prior
    worth, floor = worth / n_rows, _PRIOR_ROWS * prior / n_rows
    for _ in range(_N_STEPS):
        weights = weights * likelihoods.dot(worth / weights.dot(likelihoods)) + floor
    return weights


@dataclass(frozen=True, eq=False)
class EnsembleModel:
    """The fitted members, in the blend's order."""

    members: list[Model]
    blend: Blend

    @property
    def positive(self) -> int | None:
        return self.blend.positive

    @property
    def cutoff(self) -> Cutoff:
        return Cutoff(shares=self.blend.prevalences)

    def answer(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Members that begin with the same fitted steps apply them once."""
        transformed, scores = dict[tuple[object, ...], np.ndarray]({(): X}), []
        for member in self.members:
            done: tuple[object, ...] = ()
            for transform in member.transforms:
                rows, done = transformed[done], (*done, transform)
                if done not in transformed:
                    transformed[done] = transform(rows)
            scores.append(replace(member, transforms=()).answer(transformed[done])[1])
        return self.blend.answer(scores)
