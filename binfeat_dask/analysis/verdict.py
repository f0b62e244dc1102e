"""The answer for a dataset: its winner, what to expect of it, and whether plain pipelines do as well."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from pydantic import BaseModel

from binfeat_dask.analysis import intervals
from binfeat_dask.analysis.bootstrap import Draws, estimate
from binfeat_dask.analysis.choice import Chosen
from binfeat_dask.analysis.intervals import Estimate
from binfeat_dask.analysis.names import pipeline_name, swapped
from binfeat_dask.analysis.performance import measures
from binfeat_dask.analysis.predictions import Labels, PredictedRows
from binfeat_dask.analysis.summary import is_baseline, labels_of
from binfeat_dask.experiment.grids import CONTROLS
from binfeat_dask.methods.registry import NONE
from binfeat_dask.metrics.registry import METRICS, OF_CALLS, in_words, score_of
from binfeat_dask.steps.cutoff import OWN, Rule
from binfeat_dask.store.reader import Reader

_ALWAYS_COMPARED = ("balanced_accuracy", "roc_auc")
_MOST_CAUSES = 3


class Calibration(NamedTuple):
    # The positive class, or else the rarest.
    label: str
    observed_over_expected: float | None
    slope: float | None


class Rival(BaseModel):
    """A simpler choice than the winner. Both are chosen anew in each draw."""

    pipeline: Labels
    scored_as: Labels
    score: float
    # The winner's less the rival's: in the ranking's metric, balanced accuracy and AUC.
    differences: dict[str, Estimate | None]
    # The winner is "better", "worse", "indistinguishable" or the "same" pipeline. None if unknown.
    outcome: str | None

    def sentence(self, role: str) -> str:
        if self.outcome == "same":
            return f"It is itself {role}."
        rival = f"{role}, {pipeline_name(self.pipeline)} ({self.score:.3f})"
        if self.outcome is None:
            return f"There are too few cases or groups to compare it with {rival}."
        verb = {"better": "beats", "worse": "does worse than"}.get(self.outcome, "cannot be told apart from")
        differences = " and ".join(
            f"{found.text('+.3f')} in {in_words(name)}" for name, found in self.differences.items() if found
        )
        return f"It {verb} {rival}. With both choices corrected, the difference is {differences}."


class Verdict(BaseModel):
    """Figures are in the metric's own units, and None where they are undefined."""

    dataset: str
    by: str
    n_pipelines: int
    n_ranked: int = 0
    n_incomplete: int = 0
    # The commonest causes of failed cells.
    failures: list[str] = []
    # The pipeline that the user named in place of the winner.
    named: str | None = None
    winner: Labels | None = None
    # Its row of the summary, which may name an oversampler that changed nothing.
    scored_as: Labels | None = None
    score: float | None = None
    corrected: Estimate | None = None
    corrected_auc: Estimate | None = None
    # The question that intervals answer, or why there are none.
    interval: str = ""
    # The best pipeline with no extractor and no oversampler, and the best on the baseline's columns.
    control: Rival | None = None
    baseline: Rival | None = None
    # Whether the controls include those that allow for a rare class, which are the hard ones to beat.
    has_strong_controls: bool = False
    has_probabilities: bool = False
    # Of the calls and risks that `predict` delivers, cross-validated.
    call: str = ""
    has_own_call: bool = False
    sensitivity: Estimate | None = None
    specificity: Estimate | None = None
    calibration: Calibration | None = None
    adjustments: list[str] = []
    # Where groups were kept whole: how many, and the winner's `by`, and its AUC, on each kind of fold.
    n_groups: int | None = None
    roc_auc: float | None = None
    random_folds_score: float | None = None
    random_folds_roc_auc: float | None = None

    @property
    def sentences(self) -> list[str]:
        """The verdict in plain words, as plain text."""
        if self.winner is None:
            return [self._of_no_winner(), *self.failures]
        said = [*self.doubts, self._of_winner(pipeline_name(self.winner))]
        if self.scored_as and self.scored_as != self.winner:
            said.append(
                f"It is listed as {pipeline_name(self.scored_as)}, whose oversampler changed nothing."
            )
        if self.n_incomplete:
            counts = f"{self.n_incomplete:,} of {self.n_pipelines:,}"
            said += [f"Incomplete, and so left out: {counts} pipelines.", *self.failures]
        if self.control:
            said.append(self.control.sentence("the best plain control"))
            if self.control.outcome == "better" and not self.has_strong_controls:
                said.append(
                    "The controls that allow for a rare class were not run. Add them with --controls."
                )
        elif self.corrected and self.n_ranked > 1:
            said.append("No plain control is ranked. Run the job with --controls to see if they do as well.")
        if self.baseline:
            said.append(self.baseline.sentence("the baseline"))
        return said + self._of_delivery() + self.adjustments + self._of_groups()

    @property
    def doubts(self) -> list[str]:
        """That it may be no better than chance, which is said before all else."""
        auc = self.corrected_auc or (None if self.roc_auc is None else Estimate(self.roc_auc))
        if auc is None or (auc.low is not None and auc.low > 0.5):
            return []
        figures = f"its AUC is {auc.text()}, and guessing gives 0.5."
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
            return f"{self.named} has failed or missing folds here, or no defined {self._metric}."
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
        own = " at its own threshold" * (not self.has_own_call and bool({*self.by.split("+")} & {*OF_CALLS}))
        raw = f"{'The named pipeline' if self.named else which} is {name}, with {self._metric} "
        raw += f"{self.score:.3f}{own}."
        if self.corrected is None:
            return (
                f"{raw} It cannot be corrected for the luck of being chosen: the metric is undefined on "
                "nearly all resamples, as happens when classes are very small."
            )
        lead = "Corrected for the luck of being chosen, expect" if is_chosen else "Expect"
        lead = "If it was named before the ranking was seen, expect" if self.named else lead
        value, low, high = self.corrected
        if low is None:
            return f"{raw} {lead} very roughly {value:.2f}. There is no interval:{self.interval[5:]}."
        return f"{raw} {lead} {value:.3f} on {self.interval} (95% interval {low:.3f} to {high:.3f})."

    def _of_delivery(self) -> list[str]:
        said = [f"binfeat predict gives a recalibrated risk and a call. {self.call}"]
        if self.sensitivity and self.specificity:
            said[0] += (
                f" Cross-validated, that call has sensitivity {self.sensitivity.text()} and specificity "
                f"{self.specificity.text()}."
            )
        if self.calibration:
            label, *figures = self.calibration
            ratio, slope = ("undefined" if figure is None else f"{figure:.2f}" for figure in figures)
            said.append(
                f"Its risks of class {label} have an observed over expected ratio of {ratio} and a "
                f"calibration slope of {slope}, where 1 is right."
            )
        return said

    def _of_groups(self) -> list[str]:
        if self.n_groups is None:
            return []
        said = [
            f"These folds kept each of {self.n_groups:,} groups whole, so the scores are for a new group."
        ]
        if self.random_folds_score is not None:
            auc = ""
            if self.by != "roc_auc" and None not in (self.roc_auc, self.random_folds_roc_auc):
                auc = f" (AUC {self.random_folds_roc_auc:.3f} against {self.roc_auc:.3f})"
            said.append(
                f"On random folds its {self._metric} is {self.random_folds_score:.3f} against "
                f"{self.score:.3f}{auc}. That is the score for a new row of a group that it has already seen."
            )
        return said

    def chosen(self, reader: Reader, rule: Rule | None = None) -> Chosen:
        assert self.winner and self.scored_as
        return Chosen(reader, self.dataset, self.winner, self.scored_as, self.has_probabilities, rule)

    def delivering(self, chosen: Chosen) -> "Verdict":
        """With the figures of this model's calls and risks."""
        stored, delivered, least = chosen.stored, chosen.delivered, chosen.rule.min_sensitivity
        label = stored.positive or stored.classes[np.bincount(delivered.y_true).argmin()]
        found = {
            name: figure for name, figure, *_ in measures(delivered, stored.classes.index(label), delivered)
        }
        figures = (_defined(found[name].value) for name in ("observed_over_expected", "calibration_slope"))
        adjustments, reached = chosen.adjustments(), found["sensitivity"]
        if least and (reached.high or reached.value) < least:
            adjustments.append(
                f"Cut-offs chosen on other folds reached a sensitivity of {reached.value:.3f}, not "
                f"{least:g}, so do not count on it for new rows."
            )
        update = {
            "call": chosen.risk_model.describe(stored.classes),
            "has_own_call": chosen.rule.cutoff == OWN,
            "calibration": Calibration(label, *figures),
            "adjustments": adjustments,
        }
        of_calls = {name: found[name] for name in ("sensitivity", "specificity") if stored.positive}
        return self.model_copy(update=update | of_calls)

    def on_random_folds(self, summary: pd.DataFrame) -> "Verdict":
        """With the winner's figures from a summary of the random folds, if it is complete there."""
        rows = summary[(summary["dataset"] == self.dataset) & (summary["status"] == "complete")]
        if self.winner not in (pipelines := labels_of(rows)):
            return self
        row = rows.iloc[pipelines.index(self.winner)]
        figures = {"random_folds_score": row[self.by], "random_folds_roc_auc": row["roc_auc"]}
        return self.model_copy(update={name: _defined(value) for name, value in figures.items()})


def judge(
    reader: Reader, name: str, summary: pd.DataFrame, by: list[str], micro: bool, named: Labels | None = None
) -> Verdict:
    """`summary` is the dataset's ranking. The verdict is on its first pipeline, unless one is `named`."""
    is_complete, metric = summary["status"] == "complete", "+".join(by)
    verdict = Verdict(
        dataset=name,
        by=metric,
        n_pipelines=len(summary),
        n_ranked=summary["rank"].count(),
        n_incomplete=int((~is_complete).sum()),
        failures=[] if is_complete.all() else _failures(reader, name),
        named=pipeline_name(named) if named else None,
    )
    scored = summary[is_complete & summary[metric].notna()]
    rows = dict(zip(labels_of(scored), scored.to_dict("records"), strict=True))
    ranked = labels_of(summary[summary["rank"].notna()])
    plain = {labels: swapped(labels, 1, NONE) if row["unchanged"] else labels for labels, row in rows.items()}
    candidates = [labels for labels in rows if named in (labels, plain[labels])][:1] if named else ranked
    if not candidates:
        return verdict
    winner = candidates[0]
    verdict.winner, verdict.scored_as, verdict.score = plain[winner], winner, rows[winner][metric]
    verdict.roc_auc, verdict.has_probabilities = (
        _defined(rows[winner]["roc_auc"]),
        pd.notna(rows[winner]["brier"]),
    )
    controls = [labels for labels in ranked if plain[labels][:2] == (NONE, NONE)]
    baselines = [labels for labels in rows if is_baseline(reader.manifest, labels)]
    compared = {labels: pd.notna(rows[labels]["brier"]) for labels in (*candidates, *controls, *baselines)}
    draws = Draws.make(PredictedRows.read(reader, name), compared, by, micro, _ALWAYS_COMPARED)
    chosen = verdict.chosen(reader)
    sample = chosen.out_of_fold
    verdict.interval = chosen.in_words(intervals.question(sample, intervals.rarest(sample)))
    if sample.is_grouped and chosen.stored.group_meaning != "copies":
        verdict.n_groups = int(sample.unit.max()) + 1

    def left_out(among: list[Labels]) -> dict[str, np.ndarray]:
        metrics = draws.of_best(among)
        shown = metrics[by[0]] if len(by) == 1 else score_of(metrics, by)
        return {metric: shown} | {other: metrics[other] for other in _ALWAYS_COMPARED}

    of_winner = left_out(candidates)
    verdict.corrected = estimate(of_winner[metric], sample, by)
    verdict.corrected_auc = estimate(of_winner["roc_auc"], sample, ["roc_auc"])

    def rival(among: list[Labels]) -> Rival | None:
        if not among:
            return None
        found = {
            key: estimate(of_winner[key] - values, sample, key.split("+"), is_difference=True)
            for key, values in left_out(among).items()
        }
        outcome = "same" if among[0] == winner else _outcome(found[metric], by)
        return Rival(
            pipeline=plain[among[0]],
            scored_as=among[0],
            score=rows[among[0]][metric],
            differences=found,
            outcome=outcome,
        )

    verdict.control, verdict.baseline = rival(controls), rival(baselines)
    verdict.has_strong_controls = all((NONE, NONE, control) in rows for control in CONTROLS)
    return verdict.delivering(chosen)


def _failures(reader: Reader, name: str) -> list[str]:
    causes = reader.query(
        "SELECT note, count(*) AS n FROM cells WHERE dataset = ? AND status != 'ok' "
        f"GROUP BY note ORDER BY n DESC, note LIMIT {_MOST_CAUSES}",
        [name],
    )
    return [f"{row['n']:,} cells failed: {row['note'].rstrip('.')}." for row in causes.to_pylist()]


def _outcome(difference: Estimate | None, by: list[str]) -> str | None:
    if difference is None or difference.low is None or difference.high is None:
        return None
    if difference.low <= 0 <= difference.high:
        return "indistinguishable"
    return "better" if difference.low * (METRICS[by[0]].sign if len(by) == 1 else 1) > 0 else "worse"


def _defined(value: float) -> float | None:
    return None if pd.isna(value) else float(value)
