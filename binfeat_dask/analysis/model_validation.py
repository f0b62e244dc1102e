"""How a model did on rows that it has not seen, in words."""

from functools import cached_property

import numpy as np

from binfeat_dask.analysis.calibration import intercept_shift
from binfeat_dask.analysis.intervals import VERBS, Question
from binfeat_dask.analysis.performance import EVERYONE
from binfeat_dask.analysis.sites import NEW_SITE, POOLED
from binfeat_dask.analysis.validation_figures import (
    CROSS_VALIDATION,
    HOLDOUT,
    NEW_ROWS,
    TOLERATED,
    ValidationFigures,
    are_too_few,
    estimate_in,
)
from binfeat_dask.data.conditions import Condition
from binfeat_dask.metrics.definitions import in_words

# As a factor of the odds.
_GRAVE_IN_A_SITE = 2


class Validation(ValidationFigures):
    """The figures, and the `alarms` and `sentences` that give them."""

    @property
    def outcome(self) -> str:
        return outcome_name(self.target, self.classes[self.code])

    @property
    def place(self) -> str:
        """As a sentence begins."""
        if self.tested_on == CROSS_VALIDATION:
            return "In cross-validation"
        return f"On the {self.n_rows:,} {'held-out' if self.tested_on == HOLDOUT else 'labelled'} rows"

    @cached_property
    def _misfit(self) -> tuple[str, bool]:
        """That the risks are too high or too low, overall or else in some site, and whether that is grave."""
        site, everyone = self.scored.site, np.ones(len(self.truth), bool)
        if self.tested_on != CROSS_VALIDATION and self._how_far_off(everyone, 0.05):
            return f"{self.place}, {self._level(everyone)}", True
        codes = np.unique(site) if site is not None and np.ptp(site) else np.zeros(0, int)
        if not any(off := [self._how_far_off(site == code, 0.05 / len(codes)) for code in codes]):
            return "", False
        worst = codes[int(np.argmax(off))]
        counts = np.bincount(self.truth[there := site == worst], minlength=2) // self.scored.n_repeats
        level = self._level(there)
        if are_too_few(counts, self.fewest_shown):
            level = f"{level.partition(':')[0]}; its figures rest on too few patients to be shown."
        return (
            f"{self.place}, the risks are miscalibrated in {np.count_nonzero(off)} of {len(codes)} sites, "
            f"most of all in {self.site_names[worst]}. There {level}"
        ), bool(max(off) > np.log(_GRAVE_IN_A_SITE))

    @property
    def alarms(self) -> list[str]:
        """To be said before all else."""
        return [self._misfit[0]] * self._misfit[1]

    def _level(self, among: np.ndarray) -> str:
        truth, risk = self.truth[among], self.risk[among]
        said = (
            f"the risks are too {'high' if risk.mean() > truth.mean() else 'low'}: the model predicted "
            f"{self.outcome} in {percent(risk.mean())}, and it occurred in {percent(truth.mean())}."
        )
        if self.positive is None or np.isnan(shift := self.shift + intercept_shift(truth, risk)):
            return said
        commands = (
            f"predict with --shift-intercept {shift - self.kept_shift:.2f}, or"
            if self.kept_shift
            else "predict or"
        )
        return (
            f"{said} To correct the risks for rows like those, run {commands} export with --shift-intercept "
            f"{shift:.2f}."
        )

    def summary(self, model: str) -> list[str]:
        """Its chief figures. With several classes they are means."""
        table, figures = self.performance[self.performance["subgroup"] == EVERYONE], []
        for name in ("roc_auc", "sensitivity", "specificity", "observed_over_expected")[
            : 3 + bool(self.positive)
        ]:
            mean = table["value"][table["measure"] == name].mean(skipna=False)
            text = (
                "undefined"
                if np.isnan(mean)
                else self.figure(name).text()
                if self.positive
                else f"{mean:.3f}"
            )
            figures.append(f"{'mean ' * (not self.positive)}{in_words(name)} {text}")
        said = [f"{self.place}, {model} has {', '.join(figures)}."]
        if not (basis := Question(table["interval"].iloc[0])).has_interval or self.positive:
            said.append(
                f"Those are 95% intervals, for {basis}."
                if basis.has_interval
                else f"Its sensitivity and specificity have no interval: {basis.reason}."
            )
        return said

    @property
    def sentences(self) -> list[str]:
        return self.remarks + self._of_scores()

    @property
    def remarks(self) -> list[str]:
        """On the calibration and the sites."""
        misfit, is_grave = self._misfit
        said, slope = [misfit] * bool(misfit and not is_grave), self.figure("calibration_slope")
        is_surely_off = slope.low is not None and not slope.low <= 1 <= (slope.high or 0)
        if is_surely_off and not 1 / TOLERATED < slope.value < TOLERATED:
            said.append(
                f"{self.place}, the risks are too {'extreme' if slope.value < 1 else 'close together'}: the "
                f"calibration slope is {slope.text('.2f')}. Updating the intercept cannot correct that."
            )
        if self.shift and self.tested_on == NEW_ROWS:
            said.append("If the intercept was updated on these same rows, their calibration looks too good.")
        return said + self._of_sites()

    def _of_sites(self) -> list[str]:
        said = []
        for name in ("roc_auc", "observed_over_expected") if len(self.sites) else ():
            lines = self.sites[self.sites["measure"] == name].set_index("site")
            if POOLED in lines.index:
                pooled = lines.loc[POOLED]
                said.append(
                    f"{self.place}, the {in_words(name)}{' ratio' * (name != 'roc_auc')}, pooled over "
                    f"{pooled['sites']} sites, is {estimate_in(pooled).text('.2f')}."
                )
            if NEW_SITE in lines.index:
                said[-1] += " In a new site, expect {low:.2f} to {high:.2f}.".format_map(lines.loc[NEW_SITE])
        return said

    def _of_scores(self) -> list[str]:
        said, lines = [], self.scores.query("measure == 'roc_auc'").set_index("score")
        luck = f" after taking off {self.luck:.3f} for the luck of being chosen" * (self.luck >= 0.0005)
        for name, lead in self.leads.items():
            ours, theirs, n_rows = lines.loc[name, ["model", "existing", "rows"]]
            fewer = f" in the {int(n_rows):,} rows that can be compared" * (n_rows < self.n_rows)
            said.append(
                f"{self.place}, the model {VERBS[lead.outcome()]} the existing score {name}: AUC {ours:.3f} "
                f"against {theirs:.3f}{fewer}, a difference of {lead.text('+.3f')}{luck}."
            )
        return said


def outcome_name(target: str, label: str) -> str:
    """
    >>> outcome_name("died", "1"), outcome_name("LET_IS>0", "LET_IS > 0")
    ('died = 1', 'LET_IS > 0')
    """
    test = Condition.parse(target)
    is_test = test and label in (str(test), str(test.opposite()))
    sign = "" if label.startswith("not ") else "= "
    return label if is_test else f"{target} {sign}{label}" if target else f"class {label}"


def percent(share: float) -> str:
    """
    >>> percent(0.304), percent(0.031), percent(0.0004), percent(0)
    ('30%', '3.1%', '0.04%', '0%')
    """
    return f"{100 * share:.2g}%" if share < 0.1 else f"{share:.0%}"
