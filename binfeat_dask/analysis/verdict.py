"""The answer for a dataset, in words."""

from binfeat_dask.analysis.intervals import VERBS, Estimate
from binfeat_dask.analysis.names import pipeline_name
from binfeat_dask.analysis.verdict_figures import Rival, VerdictFigures, sign_of
from binfeat_dask.metrics.definitions import METRICS, OF_CALLS, in_words
from binfeat_dask.model.ensemble import ENSEMBLE
from binfeat_dask.text import first_few

_MOST_GAPS = 8
_NOTABLE_LOSS, _NOTABLE_RISE = 0.01, 0.002


def _against(other: Rival, role: str) -> str:
    if other.outcome == "same":
        return f"It is itself {role}."
    rival = f"{role}, {pipeline_name(other.pipeline)} ({in_words(other.by)} {other.score:.3f})"
    if other.outcome is None:
        return f"There are too few cases or groups to compare it with {rival}."
    verb = VERBS[other.outcome]
    differences = " and ".join(
        f"{found.text('+.3f')} in {_as_compared(name)}"
        for name in dict.fromkeys([other.by, "roc_auc"])
        if (found := other.differences[name])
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


class Verdict(VerdictFigures):
    """The figures, and the sentences that give them."""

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
            said.append(_against(self.baseline, "the baseline"))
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

    def _of_plain_model(self, best: Rival) -> str:
        if self.is_plain_best:
            return "No extractor or oversampler improved on this classifier alone."
        if best.outcome == "same":
            return "It is the best plain model, that is, the best with no extractor and no oversampler."
        return _against(best, "the best plain model")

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
            said.append(_against(self.single, "the best single pipeline"))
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
                f"{self.random_folds_score:.3f} against {self.score:.3f}{auc}. Random folds tell what to "
                "expect for a new row of a group that the model was trained on."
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
