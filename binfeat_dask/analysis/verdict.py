"""The answer for a dataset: its winner, what to expect of it, and whether plain pipelines do as well."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from pydantic import BaseModel, Field

from binfeat_dask.analysis.candidates import Candidates
from binfeat_dask.analysis.choice import Chosen
from binfeat_dask.analysis.intervals import VERBS, Estimate, Question
from binfeat_dask.analysis.names import pipeline_name
from binfeat_dask.analysis.performance import agreement, measures
from binfeat_dask.analysis.predictions import Labels
from binfeat_dask.metrics.definitions import METRICS, OF_CALLS, in_words
from binfeat_dask.model.ensemble import ENSEMBLE
from binfeat_dask.steps.call_rule import OWN, Rule
from binfeat_dask.store.reader import Reader
from binfeat_dask.store.schemas import PIPELINE
from binfeat_dask.text import first_few

_MOST_GAPS = 8
_NOTABLE_LOSS, _NOTABLE_RISE = 0.01, 0.002


class Calibration(NamedTuple):
    # The positive class, or else the rarest.
    label: str
    observed_over_expected: float | None
    slope: float | None


class Rival(BaseModel):
    """A simpler choice than the winner. Both are chosen anew in each draw."""

    pipeline: Labels
    scored_as: Labels
    # The metric that it is judged by, and its score in that.
    by: str
    score: float
    # The winner's less the rival's: in that metric, the ranking's, balanced accuracy and AUC.
    differences: dict[str, Estimate | None]
    # The winner is "better", "worse", "indistinguishable" or the "same" pipeline. None if unknown.
    outcome: str | None

    def sentence(self, role: str) -> str:
        if self.outcome == "same":
            return f"It is itself {role}."
        rival = f"{role}, {pipeline_name(self.pipeline)} ({in_words(self.by)} {self.score:.3f})"
        if self.outcome is None:
            return f"There are too few cases or groups to compare it with {rival}."
        verb = VERBS[self.outcome]
        differences = " and ".join(
            f"{found.text('+.3f')} in {_as_compared(name)}"
            for name in dict.fromkeys([self.by, "roc_auc"])
            if (found := self.differences[name])
        )
        return (
            f"It {verb} {rival}. Once both are corrected for the luck of being chosen, its score minus the "
            f"other's is {differences}."
        )


def _as_compared(by: str) -> str:
    """Calls and probabilities are compared as the pipelines give them, and not as `predict` would."""
    reads = {METRICS[name].reads for name in by.split("+")}
    own = " at each classifier's own cut-off" if "calls" in reads else " of each one's own probabilities"
    return in_words(by) + own * (reads != {"scores"})


class Verdict(BaseModel):
    """Figures are in the metric's own units, and None where they are undefined."""

    dataset: str
    by: str
    n_pipelines: int
    n_ranked: int = 0
    # Those of them with an extractor or an oversampler.
    n_ranked_with_steps: int = 0
    n_incomplete: int = 0
    # How many a race has stopped, and by which metric.
    n_stopped: int = 0
    raced_by: str = ""
    are_all_steps_stopped: bool = False
    # The commonest causes of failed cells.
    failures: list[str] = []
    # The pipeline that the user named in place of the winner.
    named: str | None = None
    # For a panel: how the data chose its size, if they did, and how far it may be behind the winner.
    size_chosen_as: str = ""
    shortfall: list[str] = []
    winner: Labels | None = None
    # Its row of the summary, which may name an oversampler that changed nothing.
    scored_as: Labels | None = None
    score: float | None = None
    corrected: Estimate | None = None
    corrected_auc: Estimate | None = None
    # The AUC on the rows that each resample left out, for pairing with another model's.
    auc_draws: list[float | None] = Field(default=[], repr=False)
    interval: Question = Question.UNDEFINED
    # The best pipeline with no extractor and no oversampler, and the best on the baseline's columns.
    control: Rival | None = None
    baseline: Rival | None = None
    # If the store has an ensemble: what it was learned from, its members' weights, and its score.
    candidates: Candidates = ()
    members: list[tuple[Labels, float]] = []
    ensemble_score: float | None = None
    # The best single pipeline, if this verdict is on the ensemble.
    single: Rival | None = None
    # Where tuned models are ranked: the choice among all pipelines against that among the plain ones.
    without_steps: Rival | None = None
    # Whether the controls include those that allow for a rare class, which are the hard ones to beat.
    has_strong_controls: bool = False
    has_probabilities: bool = False
    # Of the calls and risks that `predict` delivers, cross-validated.
    call: str = ""
    has_own_call: bool = False
    sensitivity: Estimate | None = None
    specificity: Estimate | None = None
    calibration: Calibration | None = None
    # With a laboratory's S, I and R: categorical agreement and the three kinds of error.
    agreement: dict[str, float | None] = {}
    adjustments: list[str] = []
    # Where groups were kept whole: how many, and the winner's `by`, and its AUC, on each kind of fold.
    n_groups: int | None = None
    # Whether the groups are sites, within which rows are compared.
    has_sites: bool = False
    roc_auc: float | None = None
    random_folds_score: float | None = None
    random_folds_roc_auc: float | None = None
    # The columns whose gaps go with the class, and the winner's `by` without those columns.
    telling_gaps: list[str] = []
    score_without_gaps: float | None = None

    @property
    def sentences(self) -> list[str]:
        """The verdict in plain words, as plain text."""
        if self.winner is None:
            return [self._of_no_winner(), *self.failures]
        said = [*self.doubts, self._of_winner(pipeline_name(self.winner))]
        if self.scored_as and self.scored_as != self.winner:
            said.append(
                f"The ranking lists it as {pipeline_name(self.scored_as)}, but that oversampler changed "
                "nothing."
            )
        said += self._of_race()
        if self.n_incomplete:
            counts = f"{self.n_incomplete:,} of {self.n_pipelines:,}"
            said += [f"Incomplete, and so left out: {counts} pipelines.", *self.failures]
        said += self._of_ensemble() + self._of_steps()
        if self.control and self.winner != ENSEMBLE:
            said.append(self._of_plain_model(self.control))
            if self.control.outcome == "better" and not self.has_strong_controls:
                said.append(
                    "The plain models that allow for a rare class, which are harder to beat, were not run. "
                    "Add them with --controls."
                )
        elif not self.control and self.corrected and self.n_ranked > 1:
            said.append(
                "No plain model (a classifier with no extractor and no oversampler) is ranked. Run the job "
                "with --controls to see whether one does as well."
            )
        if self.baseline:
            said.append(self.baseline.sentence("the baseline"))
        return said + self._of_delivery() + self.adjustments + self._of_groups() + self.cautions

    @property
    def doubts(self) -> list[str]:
        """That it may be no better than chance, which is said before all else."""
        auc = self.corrected_auc or (None if self.roc_auc is None else Estimate(self.roc_auc))
        if auc is None or (auc.low is not None and auc.low > 0.5):
            return []
        figures = f"its {'corrected ' * bool(self.corrected_auc)}AUC is {auc.text()}, and guessing gives 0.5."
        if auc.value <= 0.5:
            return [f"This model is no better than chance: {figures}"]
        if auc.low is None:
            return [f"There are too few cases or groups to show that this model beats chance: {figures}"]
        return [f"This model is not shown to be better than chance: {figures}"]

    @property
    def fitted(self) -> list[Labels]:
        """The pipelines that the winner consists of."""
        return (
            [labels for labels, _ in self.members]
            if self.winner == ENSEMBLE
            else [*filter(None, [self.winner])]
        )

    def members_table(self, summary: pd.DataFrame) -> pd.DataFrame:
        """The ensemble's members and the best single pipeline, with their scores from the summary."""
        own = summary[summary["dataset"] == self.dataset].set_index(list(PIPELINE))[self.by].to_dict()
        best = self.single and self.single.scored_as
        weights = dict(self.members) | ({best: 0.0} if best and best not in dict(self.members) else {})
        return pd.DataFrame(
            [
                (pipeline_name(labels), weight, own[labels], "the best single pipeline" * (labels == best))
                for labels, weight in weights.items()
            ],
            columns=["pipeline", "weight", self.by, "note"],
        )

    @property
    def _metric(self) -> str:
        return in_words(self.by)

    def _of_no_winner(self) -> str:
        if self.named:
            way_out = " If the race stopped it, run the job with it as --pipeline." * bool(self.n_stopped)
            return (
                f"{self.named} cannot be judged: some of its folds failed or have not run, or its "
                f"{self._metric} is undefined.{way_out}"
            )
        if self.n_incomplete:
            cause = "is complete" if self.n_incomplete == self.n_pipelines else "can be ranked yet"
            return f"No pipeline {cause}, so there is no winner."
        return (
            f"No pipeline has a defined {self._metric}, so there is no winner. If no test fold holds every "
            "class, run fewer --folds; or rank --by balanced_accuracy."
        )

    def _of_winner(self, name: str) -> str:
        is_chosen = self.n_ranked > 1 and not self.named
        which = f"The best of {self.n_ranked:,} pipelines" if is_chosen else "The only ranked pipeline"
        own = " at its classifier's own cut-off" * (
            not self.has_own_call and bool({*self.by.split("+")} & {*OF_CALLS})
        )
        raw = f"{'The named pipeline' if self.named else which} is {name}, with {self._metric} "
        if self.size_chosen_as:
            raw = f"The panel is {name}, with {self._metric} "
        if self.winner == ENSEMBLE:
            raw = f"The {'named model' if self.named else 'winner'} is the ensemble, with {self._metric} "
        raw += f"{self.score:.3f}{own}."
        if self.corrected is None:
            return (
                f"{raw} It cannot be corrected for the luck of being chosen: the metric is undefined on "
                "nearly all resamples, as happens when classes are very small."
            )
        lead = "Corrected for the luck of being chosen, expect" if is_chosen else "Expect"
        lead = "If you named it before you saw the ranking, expect" if self.named else lead
        if self.size_chosen_as and self.by == "roc_auc":
            lead = "Corrected for the choice of its size, expect"
        value = self.corrected.value
        is_above = (
            self.corrected.low is not None
            and self.score is not None
            and sign_of(self.by.split("+")) * (value - self.score) > _NOTABLE_RISE
        )
        noise = (
            " The correction usually gives a worse score; chance in the resampling has made it better here."
            * is_above
        )
        return f"{raw} {lead} {self.expectation}.{noise}"

    @property
    def expectation(self) -> str:
        """The corrected score, what it is for, and how sure it is."""
        assert self.corrected
        value, low, high = self.corrected
        if low is None:
            return f"very roughly {value:.2f} (there is no interval: {self.interval.reason})"
        return f"{value:.3f} on {self.interval} (95% interval {low:.3f} to {high:.3f})"

    @property
    def is_plain_best(self) -> bool:
        """Whether a plain model won, although pipelines with an extractor or oversampler were ranked."""
        is_plain = self.control is not None and self.control.outcome == "same"
        return is_plain and self.n_ranked_with_steps > 0 and not self.named

    def _of_plain_model(self, best: Rival) -> str:
        if self.is_plain_best:
            return "No extractor or oversampler improved on this classifier alone."
        if best.outcome == "same":
            return "It is the best plain model, that is, the best with no extractor and no oversampler."
        return best.sentence("the best plain model")

    def _of_race(self) -> list[str]:
        other = f" One of them may be the best by {self._metric}." * (self.by != self.raced_by)
        return [
            f"A race stopped {self.n_stopped:,} of the {self.n_pipelines:,} pipelines early, as they were "
            f"clearly behind the leader in {in_words(self.raced_by)}.{other} To finish them, run the job "
            "with --complete."
        ] * bool(self.n_stopped)

    def _of_ensemble(self) -> list[str]:
        if self.winner != ENSEMBLE:
            score = self.ensemble_score
            return [] if score is None else [f"The ensemble's {self._metric} is {score:.3f}."]
        said = [
            f"The ensemble is a weighted average of the risks from {len(self.members)} of the "
            f"{len(self.candidates):,} pipelines."
        ]
        if self.single and self.score is not None:
            said.append(self.single.sentence("the best single pipeline"))
            if not self.named and sign_of(self.by.split("+")) * (self.single.score - self.score) > 0:
                said.append(
                    "That pipeline scored better, but by less than a standard error. The best of many is "
                    "partly lucky, so the ensemble still ranks first."
                )
        return said

    def _of_steps(self) -> list[str]:
        if self.are_all_steps_stopped:
            return ["No pipeline with extraction or oversampling kept up with the best plain model."]
        if (rival := self.without_steps) is None:
            return []
        if rival.outcome is None or (difference := rival.differences[self.by]) is None:
            return ["There are too few cases or groups to tell if extraction or oversampling adds anything."]
        lead = {
            "better": "Extraction or oversampling adds to the tuned models",
            "worse": "Extraction and oversampling add nothing to the tuned models",
        }.get(rival.outcome, "Extraction and oversampling are not shown to add anything to the tuned models")
        return [f"{lead}: allowing them changes the corrected {self._metric} by {difference.text('+.3f')}."]

    def _of_delivery(self) -> list[str]:
        said = [f"binfeat predict gives each row a recalibrated risk and a predicted class. {self.call}"]
        if self.sensitivity and self.specificity:
            said[0] += (
                f" In cross-validation, that gave sensitivity {self.sensitivity.text()} and specificity "
                f"{self.specificity.text()}."
            )
        if rates := [
            f"{in_words(name)} {rate:.1%}" for name, rate in self.agreement.items() if rate is not None
        ]:
            said.append(f"Against the laboratory's S, I and R, by CLSI's definitions: {', '.join(rates)}.")
        if self.calibration:
            label, *figures = self.calibration
            names = ("an observed over expected ratio", "a calibration slope")
            if known := [
                f"{name} of {one:.2f}" for name, one in zip(names, figures, strict=True) if one is not None
            ]:
                said.append(
                    f"Calibration: its risks of class {label} have {' and '.join(known)}. Well calibrated "
                    "risks give 1."
                )
        return said

    def _of_groups(self) -> list[str]:
        if self.n_groups is None:
            return []
        said = [
            f"None of the {self.n_groups:,} groups was split between training and testing, so the scores "
            "are for a new group."
        ]
        said += ["The AUC compares cases only with non-cases of the same group."] * self.has_sites
        if self.random_folds_score is not None:
            auc = ""
            if self.by != "roc_auc" and None not in (self.roc_auc, self.random_folds_roc_auc):
                auc = f" (AUC {self.random_folds_roc_auc:.3f} against {self.roc_auc:.3f})"
            said.append(
                f"On random folds, which split the groups, its {self._metric} is "
                f"{self.random_folds_score:.3f} against {self.score:.3f}{auc}. The first is what to expect "
                "for a new row of a group that the model was trained on."
            )
            if (
                self.score is not None
                and sign_of(self.by.split("+")) * (self.random_folds_score - self.score) < 0
            ):
                said[-1] += (
                    " It can be the worse of the two because a random fold mixes groups that differ in "
                    "prevalence, while a grouped fold compares rows from only a few groups."
                )
        return said

    @property
    def cautions(self) -> list[str]:
        """What goes with the model wherever it is used."""
        return self.shortfall + self._of_gaps()

    def _of_gaps(self) -> list[str]:
        """That the score may rest on which values are missing: a leak that cross-validation rewards."""
        if not self.telling_gaps:
            return []
        said = [
            f"In {first_few(self.telling_gaps, _MOST_GAPS)}, values are missing more often in one class "
            "than in another.",
            *self.loss_without_gaps,
            "If the outcome can cause that, as when a test is not ordered after a death, it is a leak and "
            "the score is too good. In that case, --drop what is named here and run again into another "
            "--out.",
        ]
        if len(self.telling_gaps) > _MOST_GAPS:
            said.append("binfeat run --format json names them all.")
        return [" ".join(said)]

    @property
    def loss_without_gaps(self) -> list[str]:
        if self.score is None or self.score_without_gaps is None:
            return []
        lost = sign_of(self.by.split("+")) * (self.score - self.score_without_gaps)
        lead = "This score may rest on missing values. " * (lost >= _NOTABLE_LOSS)
        which = "that column" if len(self.telling_gaps) == 1 else "those columns"
        return [
            f"{lead}Without {which}, the {self._metric} is {self.score_without_gaps:.3f} against "
            f"{self.score:.3f}."
        ]

    def chosen(self, reader: Reader, rule: Rule | None = None) -> Chosen:
        assert self.winner and self.scored_as
        return Chosen(
            reader, self.dataset, self.winner, self.scored_as, self.has_probabilities, rule, self.candidates
        )

    def delivering(self, chosen: Chosen) -> "Verdict":
        """With the figures of this model's calls and risks."""
        stored, delivered, least = chosen.stored, chosen.delivered, chosen.rule.min_sensitivity
        label = stored.positive or stored.classes[np.bincount(delivered.y_true).argmin()]
        found = {
            name: figure for name, figure, *_ in measures(delivered, stored.classes.index(label), delivered)
        }
        figures = (defined(found[name].value) for name in ("observed_over_expected", "calibration_slope"))
        adjustments, reached = chosen.adjustments(), found["sensitivity"]
        if least and (reached.high or reached.value) < least:
            adjustments.append(
                "In cross-validation, cut-offs that were chosen this way reached a sensitivity of "
                f"{reached.value:.3f}, not {least:g}, so do not count on it for new rows."
            )
        against_laboratory = agreement(delivered, stored.categories, delivered) if stored.categories else ()
        update = {
            "call": chosen.risk_model.describe(stored.classes),
            "has_own_call": chosen.rule.cutoff == OWN,
            "calibration": Calibration(label, *figures),
            "adjustments": adjustments,
            "agreement": {name: defined(figure.value) for name, figure, *_ in against_laboratory},
            "has_sites": delivered.site is not None,
        }
        of_calls = {name: found[name] for name in ("sensitivity", "specificity") if stored.positive}
        return self.model_copy(update=update | of_calls)


def sign_of(by: list[str]) -> int:
    """-1 if lower is better. A sum is signed already."""
    return METRICS[by[0]].sign if len(by) == 1 else 1


def defined(value: float) -> float | None:
    return None if pd.isna(value) else float(value)
