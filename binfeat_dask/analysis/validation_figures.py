"""The figures of a model on rows that it has not seen: in cross-validation, held out, or in a new file."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from binfeat_dask.analysis.intervals import Estimate, of_copies
from binfeat_dask.analysis.performance import (
    EVERYONE,
    differences,
    measures,
    performance_table,
    subgroup_parts,
)
from binfeat_dask.analysis.sites import NEW_SITE, site_table
from binfeat_dask.data.susceptibility import Categories
from binfeat_dask.errors import InputError, suggest
from binfeat_dask.metrics.probabilities import logit
from binfeat_dask.model.risk import OutOfFold

CROSS_VALIDATION, HOLDOUT, NEW_ROWS = "cross-validation", "holdout", "new rows"
# Risks are off if the observed odds over the predicted, or the slope, are beyond this factor from 1.
TOLERATED = 1.25
_FEWEST_IN_WORDS = 3
# Larger groups are wards or hospitals, whose patients do not all share one outcome.
_MOST_ROWS_AS_ONE = 10
_WAYS_OUT = {
    "performance": "",
    "sites": (
        "there are no sites. With --groups, name a column that holds the hospital or the like. There must "
        "be several, and most must have both classes and 20 rows or more."
    ),
    "scores": "there is no existing score. Name its column with --score.",
}
_SCORE_COLUMNS = ["score", "measure", "model", "existing", "difference", "low", "high", "rows", "interval"]


class ScoreValues(NamedTuple):
    """An existing score, for each of the dataset's rows. Higher means likelier, and NaN missing."""

    values: np.ndarray
    is_risk: bool


class Calls(NamedTuple):
    """What becomes of 100 rows or, where cases are too rare for that, of 1,000 or more."""

    found: int
    missed: int
    wrongly_flagged: int
    cleared: int


@dataclass(frozen=True, eq=False)
class ValidationFigures:
    """Its tables are `performance`, `sites` and `scores`."""

    tested_on: str
    scored: OutOfFold
    classes: Sequence[str]
    positive: str | None
    # The target's column, or the test on it.
    target: str = ""
    cutoff: float | None = None
    # Whether to give the microbiologists' error rates.
    with_errors: bool = False
    # For each column or test, a name for each of the dataset's rows.
    subgroups: Mapping[str, np.ndarray] = field(default_factory=dict)
    site_names: Sequence[str] = ()
    # The column of groups, if they came from one.
    grouped_by: str = ""
    existing: Mapping[str, ScoreValues] = field(default_factory=dict)
    # How much of the AUC is owed to the model's being chosen on these rows.
    luck: float = 0
    # What the intercept has been updated by already: in all, and in the model's file.
    shift: float = 0
    kept_shift: float = 0
    # Whether its groups are only equal rows.
    are_copies: bool = False
    # As in a store's manifest.
    categories: Categories | None = None
    is_screen: bool = False
    # Later rows of the sites that it was trained in say nothing of a new site.
    has_seen_sites: bool = False
    # For a report: the fewest patients that a sentence may rest on, and whether each unit is a patient.
    fewest_shown: int = 0
    units_are_people: bool = False

    @cached_property
    def code(self) -> int:
        """Of the positive class, or else of the rarest here."""
        if self.positive is not None:
            return self.classes.index(self.positive)
        codes, sizes = np.unique(self.scored.y_true, return_counts=True)
        return int(codes[sizes.argmin()])

    @property
    def truth(self) -> np.ndarray:
        return self.scored.y_true == self.code

    @property
    def risk(self) -> np.ndarray:
        return self.scored.scores[:, self.code]

    @property
    def n_rows(self) -> int:
        return len(self.truth) // self.scored.n_repeats

    @property
    def n_cases(self) -> int:
        return int(self.truth.sum()) // self.scored.n_repeats

    def named(self, stem: str) -> str:
        """For one of its figures or tables, beside those of another validation."""
        return stem if self.tested_on == CROSS_VALIDATION else f"{stem}-{self.tested_on}"

    def _in_words(self, table: pd.DataFrame) -> pd.DataFrame:
        asked = map(of_copies, table["interval"]) if self.are_copies else table["interval"]
        return table.assign(interval=[*map(str, asked)])

    @cached_property
    def performance(self) -> pd.DataFrame:
        """A line for each subgroup, class and measure."""
        about = (self.classes, self.positive, self.with_errors, self.subgroups)
        return self._in_words(performance_table(self.scored, *about, self.categories, self.is_screen))

    def table(self, name: str) -> pd.DataFrame:
        """One of the three, which must have something to show."""
        if name not in _WAYS_OUT:
            raise InputError(f"there is no table {name!r}. {suggest(name, _WAYS_OUT)}")
        if (table := getattr(self, name)).empty:
            raise InputError(_WAYS_OUT[name])
        return table if self.subgroups else table.drop(columns="subgroup", errors="ignore")

    def figure(self, measure: str) -> Estimate:
        """Over all rows, of the class `code`."""
        table = self.performance
        is_meant = (table["subgroup"] == EVERYONE) & (table["class"] == self.classes[self.code])
        return estimate_in(table[is_meant & (table["measure"] == measure)].iloc[0])

    @cached_property
    def sites(self) -> pd.DataFrame:
        """Each site's figures and the pooled ones. Empty unless there are several sites."""
        site = self.scored.site
        if site is None or not np.ptp(site):
            return pd.DataFrame()
        table = site_table(self.scored, self.code, self.site_names)
        return table[table["site"] != NEW_SITE] if self.has_seen_sites else table

    def beside(self, name: str) -> tuple[OutOfFold, OutOfFold]:
        """The model and an existing score, on the rows that have the score."""
        values = self.existing[name].values[self.scored.row]
        ours, values = self.scored.take(~np.isnan(values)), values[~np.isnan(values)]
        return ours, replace(
            ours, scores=np.where(np.arange(2) == self.code, values[:, None], 1 - values[:, None])
        )

    @cached_property
    def scores(self) -> pd.DataFrame:
        """The model beside each existing score, with the paired difference in AUC and in Brier score."""
        records = []
        for name, score in self.existing.items():
            ours, theirs = self.beside(name)
            if not len(ours.row):
                continue
            apart = differences(ours, theirs, self.code)
            each = (measures(one, self.code, one) for one in (ours, theirs if score.is_risk else ours))
            for (measure, mine, n_rows, _), (_, other, _, _) in zip(*each, strict=True):
                if measure == "roc_auc":
                    found, question = apart[measure]
                    other = Estimate(mine.value - found.value)
                    ends = (end if end is None else end - self.luck for end in found)
                    records.append((name, measure, mine.value, other.value, *ends, n_rows, question))
                elif score.is_risk and measure in ("observed_over_expected", "calibration_slope", "brier"):
                    paired, basis = apart[measure] if measure in apart else (Estimate(np.nan), "")
                    records.append((name, measure, mine.value, other.value, *paired, n_rows, basis))
        table = pd.DataFrame(records, columns=_SCORE_COLUMNS)
        return self._in_words(table.astype(dict.fromkeys(_SCORE_COLUMNS[2:7], float)))

    @property
    def leads(self) -> dict[str, Estimate]:
        """In AUC, over each existing score."""
        lines = self.scores.query("measure == 'roc_auc'").dropna(subset="difference")
        return {line["score"]: estimate_in(line, "difference") for _, line in lines.iterrows()}

    @property
    def subgroup_sizes(self) -> pd.DataFrame:
        parts = dict(subgroup_parts(self.scored, self.subgroups))
        sizes = [(len(part.row), (part.y_true == self.code).sum()) for part in parts.values()]
        return pd.DataFrame(sizes, list(parts), ["rows", "cases"]) // self.scored.n_repeats

    @property
    def subgroup_people(self) -> np.ndarray:
        """How many in each have the outcome, and have not. A patient's rows count once."""
        found = []
        for _, part in subgroup_parts(self.scored, self.subgroups):
            person, truth = part.unit if self.units_are_people else part.row, part.y_true == self.code
            found.append([len(np.unique(person[side])) for side in (truth, ~truth)])
        return np.array(found)

    @property
    def calls(self) -> Calls:
        truth, called = self.truth, self.scored.y_pred == self.code
        total = next((n for n in (100, 1000, 10_000) if n * truth.mean() >= _FEWEST_IN_WORDS), 100_000)
        n_cases = round(total * truth.mean())
        found = round(n_cases * truth[called].sum() / max(truth.sum(), 1))
        flagged = round((total - n_cases) * (~truth)[called].sum() / max((~truth).sum(), 1))
        return Calls(found, n_cases - found, flagged, total - n_cases - flagged)

    def _how_far_off(self, among: np.ndarray, alpha: float) -> float:
        """As log-odds, or 0 if it is little or, by a binomial test, may be chance."""
        worth, expected = self.scored.n_repeats * self._spread, self.risk[among].mean()
        hits, misses = self.truth[among].sum() / worth, (~self.truth[among]).sum() / worth
        at_most = special.betainc(misses, hits + 1, 1 - expected) if misses else 1
        at_least = special.betainc(hits, misses + 1, expected) if hits else 1
        apart = abs(np.log((hits + 0.5) / (misses + 0.5)) - logit(expected))
        return float(apart) * (min(at_most, at_least) < alpha / 2 and apart > np.log(TOLERATED))

    @property
    def _spread(self) -> float:
        """The most that a subject's repeated rows can multiply the variance of a count by."""
        scored = self.scored
        if not scored.is_grouped or (scored.site is not None and np.array_equal(scored.site, scored.unit)):
            return 1
        sizes = np.bincount(scored.unit) / scored.n_repeats
        return min(float(sizes @ sizes / sizes.sum()), _MOST_ROWS_AS_ONE) if np.ptp(scored.unit) else 1


def are_too_few(counts: np.ndarray, fewest: int) -> np.ndarray:
    """Whether figures of so many cases and others, along the last axis, could point to a patient."""
    return ((counts > 0) & (counts < fewest)).any(axis=-1) | (counts.sum(axis=-1) < 2 * fewest)


def estimate_in(line: pd.Series, column: str = "value") -> Estimate:
    return Estimate(line[column], *(None if pd.isna(line[end]) else line[end] for end in ("low", "high")))
