"""95% intervals: which question one answers, when none is honest, and how wide it is."""

from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple, Self

import numpy as np
from scipy import special

from binfeat_dask.model.risk import OutOfFold

FEWEST_CASES, FEWEST_GROUPS = 10, 5
# For each outcome of a difference.
VERBS = {
    "better": "beats",
    "worse": "does worse than",
    "indistinguishable": "cannot be told apart from",
    None: "has too few cases or groups to be told apart from",
}


class Question(StrEnum):
    """What an interval is for, or why there is none."""

    NEW_ROWS = "new rows"
    NEW_GROUPS = "new groups"
    # The delivered model has learned from the group, and the one that scored it here had not.
    THIS_GROUP = "new rows of this group, had training not seen it"
    THESE_SITES = "new rows of these sites"
    TOO_FEW_CASES = f"none: under {FEWEST_CASES} cases"
    TOO_FEW_GROUPS = f"none: under {FEWEST_GROUPS} groups hold cases"
    UNDEFINED = "none: these rows do not define one"

    @property
    def has_interval(self) -> bool:
        return self not in (Question.TOO_FEW_CASES, Question.TOO_FEW_GROUPS, Question.UNDEFINED)

    @property
    def reason(self) -> str:
        return self.removeprefix("none: ")


class Estimate(NamedTuple):
    value: float
    low: float | None = None
    high: float | None = None

    def text(self, form: str = ".3f") -> str:
        ends = "" if self.low is None else f" ({self.low:{form}} to {self.high:{form}})"
        return f"{self.value:{form}}{ends}"

    def outcome(self, sign: int = 1) -> str | None:
        """Of a difference. `sign` is -1 if lower is better."""
        if self.low is None or self.high is None:
            return None
        if self.low <= 0 <= self.high:
            return "indistinguishable"
        return "better" if self.low * sign > 0 else "worse"


def rarest(scored: OutOfFold) -> np.ndarray:
    """Which entries are of the class that limits what can be known."""
    return scored.y_true == np.bincount(scored.y_true, minlength=scored.scores.shape[1]).argmin()


def question(scored: OutOfFold, cases: np.ndarray, fewest_cases: int = FEWEST_CASES) -> Question:
    if len(np.unique(scored.row[cases])) < fewest_cases:
        return Question.TOO_FEW_CASES
    if not scored.is_grouped:
        return Question.NEW_ROWS
    is_enough = len(np.unique(scored.unit[cases])) >= FEWEST_GROUPS
    return Question.NEW_GROUPS if is_enough else Question.TOO_FEW_GROUPS


def variance_of(influence: np.ndarray, unit: np.ndarray, weight: np.ndarray) -> float:
    """Of a figure whose error is the sum of the entries' influences, where units are independent.

    A unit pulls the figure toward itself by its share of the weight, which hides that much of its variance.
    """
    shares = np.bincount(unit, weight) / weight.sum()
    return float((np.bincount(unit, influence) ** 2 / (1 - shares).clip(1e-9)).sum())


@dataclass(frozen=True)
class Support:
    """The rows that a figure rests on."""

    n_rows: int
    # What they are worth, given how alike the scores within a group are.
    n_independent: float
    degrees: float

    @classmethod
    def of(cls, scored: OutOfFold, among: np.ndarray) -> Self:
        n_rows, unit = len(np.unique(scored.row[among])), scored.unit[among]
        if not scored.is_grouped:
            return cls(n_rows, n_rows, max(n_rows - 1, 1))
        sizes, score = np.bincount(unit), scored.scores[among, -1]
        n_groups = sizes.sum() ** 2 / (sizes**2).sum()
        variance = variance_of((score - score.mean()) / len(score), unit, np.ones(len(unit)))
        worth = score.var(ddof=min(1, len(score) - 1)) / variance if variance > 1e-20 else 0
        degrees = (n_groups + np.count_nonzero(sizes)) / 2 - 1
        return cls(n_rows, float(np.clip(worth, n_groups, n_rows)), max(degrees, 1))

    def bounded(self, value: float, variance: float, most: float = np.inf) -> Estimate:
        """For a figure from 0 to 1: Clopper and Pearson's, at Korn and Graubard's effective sample size.

        Near either end half a row is added, so that a perfect score on a few rows does not look certain.
        """
        n = self.n_independent
        middle = (value * n + 0.5) / (n + 1)
        size = min(
            most,
            middle
            * (1 - middle)
            / (variance + (2 * value - 1) ** 4 / 2 / (n + 1) ** 2 + 0.01 / self.n_rows**2),
        )
        for_groups = special.stdtrit(max(self.n_rows - 1, 1), 0.975) / special.stdtrit(self.degrees, 0.975)
        size *= for_groups**2
        # Student's t is cautious already, so with groups the beta is nearer to Jeffreys's.
        hits, misses, more = value * size, (1 - value) * size, for_groups**2
        low = special.betaincinv(hits + (1 - more) / 2, misses + (1 + more) / 2, 0.025) if hits > 1e-9 else 0
        high = (
            special.betaincinv(hits + (1 + more) / 2, misses + (1 - more) / 2, 0.975) if misses > 1e-9 else 1
        )
        return Estimate(float(value), float(min(low, value)), float(max(high, value)))

    def around(self, value: float, variance: float) -> Estimate:
        reach = special.stdtrit(self.degrees, 0.975) * np.sqrt(variance)
        return Estimate(float(value), float(value - reach), float(value + reach))


def of_copies(asked: Question) -> Question:
    """Equal rows are kept in one fold, but a new one is no new group."""
    return Question.NEW_ROWS if asked == Question.NEW_GROUPS else asked
