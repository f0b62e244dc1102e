"""From a classifier's scores to risks, which oversampling and weights do not inflate, and on to calls."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from binfeat_dask.data.groups import are_sites as are_sites
from binfeat_dask.errors import InputError
from binfeat_dask.metrics.probabilities import expit, logistic_line, logit
from binfeat_dask.metrics.scores import judged_classes, of_judged
from binfeat_dask.steps.call_rule import OWN, Rule
from binfeat_dask.steps.cutoff import Cutoff
from binfeat_dask.steps.step import PREVALENCE

# Trees and neighbours give exactly 0 and 1, whose log-odds would swamp all others.
_MARGIN, _MARGINS_IN_A_SHARE = 0.002, 50
# On standardised scores. It keeps a curve finite when the scores part the classes perfectly.
_PENALTY = 0.1
# For scores that tell nothing: all risks are near the prevalence, yet keep their order, and so their AUC.
_LEAST_SLOPE = 1e-3
_LARGEST_SHIFT = 10


@dataclass(frozen=True, eq=False)
class OutOfFold:
    """A model's predictions: an entry for each row in each repeat. Classes are coded by their position."""

    row: np.ndarray
    repeat: np.ndarray
    fold: np.ndarray
    # A code for the row's group, or for the row if it has none.
    unit: np.ndarray
    y_true: np.ndarray
    y_pred: np.ndarray
    # A column for each class.
    scores: np.ndarray
    are_probabilities: bool
    is_grouped: bool = False
    # A code for the row's site, if its groups are sites.
    site: np.ndarray | None = None

    def take(self, entries: np.ndarray) -> Self:
        arrays = {name: part[entries] for name, part in vars(self).items() if isinstance(part, np.ndarray)}
        return replace(self, **arrays)

    @property
    def split(self) -> np.ndarray:
        """A code for each fold of each repeat."""
        return self.repeat * (self.fold.max() + 1) + self.fold

    @property
    def block(self) -> np.ndarray:
        """A code for the entries that are compared with each other: those of one fold and one site."""
        if self.site is None:
            return self.split
        return np.unique(self.split * (self.site.max() + 1) + self.site, return_inverse=True)[1]

    def strata(self, truth: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The entries that a slope is learned from, and the intercept of each.

        Sites, or else grouped folds, have their own, if any holds both classes. Other folds share one.
        """
        split = self.block
        n_cases = np.bincount(split, truth)[split]
        is_mixed = (n_cases > 0) & (n_cases < np.bincount(split)[split])
        if (self.is_grouped or self.site is not None) and is_mixed.any():
            return is_mixed, np.unique(split[is_mixed], return_inverse=True)[1]
        return np.ones(len(truth), bool), np.zeros(len(truth), int)

    @property
    def n_repeats(self) -> int:
        return len(np.unique(self.repeat))


@dataclass(frozen=True, eq=False)
class RiskModel:
    """Platt's logistic curve for each class against the rest, and the cut-off on the risk that it gives."""

    slopes: np.ndarray
    intercepts: np.ndarray
    # Of probabilities from 0 and 1. None for decision values.
    margin: float | None
    shares: np.ndarray
    positive: int | None
    rule: Rule
    # None where the pipeline makes the call, and with several classes.
    cutoff: float | None = None
    # The classes whose scores did not rise with their risk.
    flat: tuple[int, ...] = ()
    n_cases: int = 0
    # Whether no out-of-fold row had a risk below the cut-off.
    calls_everyone: bool = False
    # What was added to the log-odds of every risk, for a place where the class is more or less common.
    shift: float = 0

    @classmethod
    def fit(cls, scored: OutOfFold, positive: int | None, rule: Rule) -> Self:
        return cls._fit(_at_one_prevalence(scored), positive, rule)

    @classmethod
    def _fit(cls, scored: OutOfFold, positive: int | None, rule: Rule) -> Self:
        rule.check(scored.scores.shape[1])
        shares = np.bincount(scored.y_true) / len(scored.y_true)
        margin = min(_MARGIN, shares.min() / _MARGINS_IN_A_SHARE) if scored.are_probabilities else None
        odds = _log_odds(scored.scores, margin)
        judged = judged_classes(len(shares), positive)
        curves = np.array([_curve(scored, scored.y_true == code, odds[:, code]) for code in judged])
        flat = tuple(code for code, curve in zip(judged, curves, strict=True) if curve[2])
        model = cls(curves[:, 0], curves[:, 1], margin, shares, positive, rule, flat=flat)
        if positive is None or rule.min_sensitivity is None:
            return model.cut_at(rule)
        of_cases = np.sort(model.risks(scored.scores[scored.y_true == positive])[:, positive])
        n_cases = len(of_cases) // scored.n_repeats
        # A new case falls below the kth lowest of n with a chance of k / (n + 1).
        k = max(1, int((1 - rule.min_sensitivity) * (n_cases + 1) + 1e-9))
        cutoff = of_cases[(k - 1) * scored.n_repeats + (scored.n_repeats - 1) // 2]
        calls_everyone = bool(model.risks(scored.scores)[:, positive].min() >= cutoff)
        return replace(model, cutoff=float(cutoff), n_cases=n_cases, calls_everyone=calls_everyone)

    def cut_at(self, rule: Rule) -> Self:
        """By a rule that needs no out-of-fold scores."""
        rule.check(len(self.shares))
        model = replace(self, rule=rule, cutoff=None, n_cases=0, calls_everyone=False)
        if self.positive is None or rule.cutoff == OWN:
            return model
        share = self.shares[self.positive]
        prevalence = expit(logit(share) + self.shift) if self.shift else share
        return replace(model, cutoff=float(prevalence if rule.cutoff == PREVALENCE else rule.cutoff))

    def shifted(self, shift: float | None) -> Self:
        """With an updated intercept. A cut-off that was not given as a risk moves too, so the calls stay."""
        if not shift:
            return self
        if self.positive is None or not abs(shift) <= _LARGEST_SHIFT:
            raise InputError(
                f"--shift-intercept needs two classes, and a number from -{_LARGEST_SHIFT} to "
                f"{_LARGEST_SHIFT}. Give the one that binfeat predict --target prints, or leave it out."
            )
        cutoff = self.cutoff
        if cutoff is not None and (self.rule.min_sensitivity or self.rule.cutoff == PREVALENCE):
            cutoff = float(expit(logit(np.array(cutoff)) + shift))
        return replace(self, intercepts=self.intercepts + shift, cutoff=cutoff, shift=self.shift + shift)

    def risks(self, scores: np.ndarray) -> np.ndarray:
        """A column for each class."""
        odds = _log_odds(of_judged(scores, self.positive), self.margin)
        risks = expit(odds * self.slopes + self.intercepts)
        if self.positive is None:
            return (risks + 1e-300) / (risks + 1e-300).sum(axis=1, keepdims=True)
        return np.where(np.arange(2) == self.positive, risks, 1 - risks)

    def answer(self, y_pred: np.ndarray, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The calls and the risks, from the pipeline's own calls and scores."""
        risks = self.risks(scores)
        if self.rule.cutoff == OWN:
            return y_pred, risks
        if self.positive is None:
            return (risks / self.shares).argmax(axis=1), risks
        return np.where(risks[:, self.positive] >= self.cutoff, self.positive, 1 - self.positive), risks

    def applied_to(self, scored: OutOfFold) -> OutOfFold:
        calls, risks = self.answer(scored.y_pred, scored.scores)
        return replace(scored, y_pred=calls, scores=risks, are_probabilities=True)

    def own_cutoff(self, own: Cutoff) -> tuple[float, str] | None:
        """If the pipeline makes the call at a threshold: the risk that it stands for, also in a sentence."""
        if self.rule.cutoff != OWN or own.score is None:
            return None
        risk = float(self.risks(np.full((1, 2), own.score))[0, self.positive])
        return risk, f"The classifier's own cut-off corresponds to a risk of {risk:.3g}."

    def describe(self, classes: list[str]) -> str:
        if self.rule.cutoff == OWN:
            return (
                "The classifier predicts the class by its own rule, and not from the risk. To predict it "
                "from the risk, give --cutoff prevalence."
            )
        if self.positive is None:
            return (
                "A row's predicted class is the one whose risk is highest in proportion to that class's "
                "prevalence."
            )
        why = "the prevalence" if self.rule.cutoff == PREVALENCE else "as was asked"
        if self.rule.min_sensitivity:
            why = f"chosen to reach a sensitivity of {self.rule.min_sensitivity:g}"
        why += ", moved with the intercept" * bool(self.shift and why != "as was asked")
        return (
            f"A row is predicted to be a case (class {classes[self.positive]}) if its risk is at or above "
            f"the cut-off of {self.cutoff:.3g} ({why})."
        )

    def adjustments(self, classes: list[str]) -> list[str]:
        """Where it could not do as asked."""
        said = [
            f"Rows that the model scored higher were no more likely to be of class {classes[code]}, so "
            f"every row gets about the same risk: the prevalence, {self.shares[code]:.3g}."
            for code in self.flat
        ]
        if self.shift:
            said.append(f"The intercept was updated: {self.shift:+g} is added to the log-odds of every risk.")
        if self.calls_everyone:
            said.append(
                "To reach that sensitivity the model has to predict that every row is a case, so its "
                "predicted class tells you nothing."
            )
        if (most := self.n_cases / (self.n_cases + 1)) < (self.rule.min_sensitivity or 0) - 1e-9:
            said.append(
                f"The cut-off is already as low as the lowest risk of any case, but {self.n_cases:,} cases "
                f"can only promise a sensitivity of {most:.3f}."
            )
        return said


def cross_fitted(scored: OutOfFold, positive: int | None, rule: Rule) -> OutOfFold:
    """Calls and risks as `predict` gives them, with each fold's curve and cut-off learned from the others."""
    scored = _at_one_prevalence(scored)
    calls, risks = np.empty_like(scored.y_pred), np.empty_like(scored.scores)
    for entries in np.split(np.arange(len(calls)), np.flatnonzero(np.diff(scored.repeat)) + 1):
        for fold in np.unique(scored.fold[entries]):
            own, others = entries[scored.fold[entries] == fold], entries[scored.fold[entries] != fold]
            model = RiskModel._fit(scored.take(others), positive, rule)
            calls[own], risks[own] = model.answer(scored.y_pred[own], scored.scores[own])
    return replace(scored, y_pred=calls, scores=risks, are_probabilities=True)


def _at_one_prevalence(scored: OutOfFold) -> OutOfFold:
    """Each fold's probabilities, had its training rows had the prevalence that the delivered model's have.

    Leaving out a group with many cases lowers its fold's probabilities, and so would understate sensitivity.
    """
    if not (scored.is_grouped and scored.are_probabilities):
        return scored
    truth, split, scores = (
        scored.y_true[:, None] == range(scored.scores.shape[1]),
        scored.split,
        scored.scores,
    )
    tested = np.column_stack([np.bincount(split, column) for column in truth.T])
    trained = truth.sum(axis=0) / scored.n_repeats - tested
    shares, even = truth.mean(axis=0), 1 / truth.shape[1]
    # Resampling and weights loosen the tie to the prevalence. The prior that the scores imply shows how far.
    of_cases, of_others = (scores.mean(axis=0, where=side) for side in (truth, ~truth))
    implied = of_others / (1 - of_cases + of_others + 1e-12)
    tie = ((even - implied) * (even - shares) / ((even - shares) ** 2 + 1e-3)).clip(0, 1)
    ratio = np.exp(tie * (logit(shares) - logit(trained / trained.sum(axis=1, keepdims=True))))[split]
    return replace(scored, scores=scores * ratio / (scores * ratio + 1 - scores))


def _log_odds(scores: np.ndarray, margin: float | None) -> np.ndarray:
    return scores if margin is None else logit(scores.clip(0, 1), margin)


def _curve(scored: OutOfFold, truth: np.ndarray, odds: np.ndarray) -> tuple[float, float, bool]:
    """Its slope and intercept, and whether the slope had to be raised.

    Across folds of unlike prevalence the curve can seem to fall, so the slope is learned within strata.
    """
    spread, together = odds.std() or 1, np.zeros(len(odds), int)
    x, (used, strata) = (odds - odds.mean()) / spread, scored.strata(truth)
    # A row counts once, however many repeats scored it.
    found, _ = logistic_line(truth[used], x[used], strata, _PENALTY * scored.n_repeats)
    slope, (intercept,) = logistic_line(truth, x, together, slope=max(found, _LEAST_SLOPE))
    return slope / spread, intercept - slope * odds.mean() / spread, found < _LEAST_SLOPE
