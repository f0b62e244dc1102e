"""The answer for a dataset: its winner, what to expect of it, and whether plain pipelines do as well."""

import numpy as np
import pandas as pd
from pydantic import BaseModel

from binfeat_dask.analysis.bootstrap import Draws, Estimate, estimate
from binfeat_dask.analysis.calibration import Calibration, calibration_of
from binfeat_dask.analysis.names import pipeline_name
from binfeat_dask.analysis.predictions import PredictedRows
from binfeat_dask.analysis.summary import is_baseline, labels_of, score_of
from binfeat_dask.experiment.job import CONTROLS
from binfeat_dask.methods.registry import NONE
from binfeat_dask.store.reader import Reader

_ALWAYS_COMPARED = ("balanced_accuracy", "roc_auc")
_FEW_GROUPS = 10
_WORDS = {"roc_auc": "AUC", "brier": "Brier score", "mcc": "MCC", "f1": "F1"}


def in_words(by: str) -> str:
    """
    >>> in_words("balanced_accuracy+roc_auc")
    'balanced accuracy + AUC'
    """
    return " + ".join(_WORDS.get(name, name.replace("_", " ")) for name in by.split("+"))


class Rival(BaseModel):
    """A simpler choice than the winner. Both are chosen anew in each draw."""

    pipeline: tuple[str, ...]
    score: float
    # The winner's less the rival's: in the ranking's metric, balanced accuracy and AUC.
    differences: dict[str, Estimate | None]
    # The winner is "better", "worse", "indistinguishable" or the "same" pipeline. None if unknown.
    outcome: str | None

    def sentence(self, role: str) -> str:
        if self.outcome == "same":
            return f"The winner is itself {role}."
        rival = f"{role}, {pipeline_name(self.pipeline)} ({self.score:.3f})"
        if self.outcome is None:
            return f"There are too few rows to compare it with {rival}."
        verb = {"better": "beats", "worse": "does worse than"}.get(self.outcome, "cannot be told apart from")
        differences = " and ".join(
            "{:+.3f} ({:+.3f} to {:+.3f})".format(*found) + f" in {in_words(name)}"
            for name, found in self.differences.items()
            if found
        )
        return f"It {verb} {rival}. With both choices corrected, the difference is {differences}."


class Verdict(BaseModel):
    """Figures are in the metric's own units, and None where they are undefined."""

    dataset: str
    by: str
    n_pipelines: int
    n_ranked: int = 0
    n_incomplete: int = 0
    winner: tuple[str, ...] | None = None
    score: float | None = None
    corrected: Estimate | None = None
    # The best pipeline with no extractor and no oversampler, and the best on the baseline's columns.
    control: Rival | None = None
    baseline: Rival | None = None
    # Whether the controls include those that allow for a rare class, which are the hard ones to beat.
    has_strong_controls: bool = False
    has_probabilities: bool = False
    calibration: Calibration | None = None
    # Where groups were kept whole: how many, and the winner's `by`, and its AUC, on each kind of fold.
    n_groups: int | None = None
    roc_auc: float | None = None
    random_folds_score: float | None = None
    random_folds_roc_auc: float | None = None

    @property
    def sentences(self) -> list[str]:
        """The verdict in plain words, as plain text."""
        if self.winner is None:
            cause = (
                "is complete" if self.n_incomplete == self.n_pipelines else f"has a defined {self._metric}"
            )
            return [f"No pipeline {cause}, so there is no winner."]
        said = [self._of_winner(pipeline_name(self.winner))]
        if self.n_incomplete:
            said.append(
                f"Incomplete, and so left out: {self.n_incomplete:,} of {self.n_pipelines:,} pipelines."
            )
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
        return said + self._of_calibration() + self._of_groups()

    @property
    def _metric(self) -> str:
        return in_words(self.by)

    def _of_winner(self, name: str) -> str:
        which = (
            f"The best of {self.n_ranked:,} pipelines" if self.n_ranked > 1 else "The only ranked pipeline"
        )
        raw = f"{which} is {name}, with {self._metric} {self.score:.3f}."
        if self.corrected is None:
            return (
                f"{raw} It cannot be corrected for the luck of being chosen: the metric is undefined on "
                "nearly all resamples, as happens when classes are very small."
            )
        lead = "Corrected for the luck of being chosen, expect" if self.n_ranked > 1 else "Expect"
        return f"{raw} {lead} " + "{:.3f} on new data (95% interval {:.3f} to {:.3f}).".format(
            *self.corrected
        )

    def _of_calibration(self) -> list[str]:
        if not self.has_probabilities:
            return ["Its scores are not probabilities, so its calibration is undefined."]
        if self.calibration is None:
            return []
        label, *figures = self.calibration
        ratio, slope = ("undefined" if figure is None else f"{figure:.2f}" for figure in figures)
        return [
            f"Calibration for class {label}: observed over expected {ratio}, slope {slope}. "
            "Both should be 1; a lower ratio means overstated risks, and a lower slope too extreme ones."
        ]

    def _of_groups(self) -> list[str]:
        if self.n_groups is None:
            return []
        said = [
            f"These folds kept each of {self.n_groups:,} groups whole, so the scores are for a new group."
        ]
        if self.n_groups < _FEW_GROUPS:
            said.append("With so few groups to resample, the intervals are rough.")
        if self.random_folds_score is not None:
            auc = ""
            if self.by != "roc_auc" and None not in (self.roc_auc, self.random_folds_roc_auc):
                auc = f" (AUC {self.random_folds_roc_auc:.3f} against {self.roc_auc:.3f})"
            said.append(
                f"On random folds the winner's {self._metric} is {self.random_folds_score:.3f} against "
                f"{self.score:.3f}{auc}. That is the score for a new row of a group that it has already seen."
            )
        return said

    def on_random_folds(self, summary: pd.DataFrame) -> "Verdict":
        """With the winner's figures from a summary of the random folds, if it is complete there."""
        rows = summary[(summary["dataset"] == self.dataset) & (summary["status"] == "complete")]
        if self.winner not in (pipelines := labels_of(rows)):
            return self
        row = rows.iloc[pipelines.index(self.winner)]
        figures = {"random_folds_score": row[self.by], "random_folds_roc_auc": row["roc_auc"]}
        return self.model_copy(update={name: _defined(value) for name, value in figures.items()})


def judge(reader: Reader, name: str, summary: pd.DataFrame, by: list[str], micro: bool) -> Verdict:
    """`summary` is the dataset's ranking."""
    ranked = summary[summary["rank"].notna()]
    verdict = Verdict(
        dataset=name,
        by="+".join(by),
        n_pipelines=len(summary),
        n_ranked=len(ranked),
        n_incomplete=int((summary["status"] != "complete").sum()),
    )
    if ranked.empty:
        return verdict
    scores = dict(zip(labels_of(ranked), ranked[verdict.by].tolist(), strict=True))
    winner = next(iter(scores))
    verdict.winner, verdict.score = winner, scores[winner]
    verdict.roc_auc = _defined(ranked["roc_auc"].iloc[0])
    verdict.has_probabilities = pd.notna(ranked["brier"].iloc[0])
    tested = PredictedRows.read(reader, name)
    draws = Draws.make(tested, ranked, by, micro, _ALWAYS_COMPARED)
    if (n_groups := int(tested.groups.max()) + 1) < len(tested.y):
        verdict.n_groups = n_groups
    if verdict.has_probabilities:
        verdict.calibration = calibration_of(tested, draws.leader_scores)

    def left_out(among: list[tuple[str, ...]]) -> dict[str, np.ndarray]:
        metrics = draws.of_best(among)
        shown = metrics[by[0]] if len(by) == 1 else score_of(metrics, by)
        return {verdict.by: shown} | {metric: metrics[metric] for metric in _ALWAYS_COMPARED}

    of_winner = left_out(list(scores))
    verdict.corrected = estimate(of_winner[verdict.by])

    def rival(among: list[tuple[str, ...]]) -> Rival | None:
        if not among:
            return None
        found = {metric: estimate(of_winner[metric] - values) for metric, values in left_out(among).items()}
        outcome = "same" if among[0] == winner else _outcome(found[verdict.by], verdict.by)
        return Rival(pipeline=among[0], score=scores[among[0]], differences=found, outcome=outcome)

    verdict.control = rival([labels for labels in scores if labels[:2] == (NONE, NONE)])
    verdict.has_strong_controls = all((NONE, NONE, control) in scores for control in CONTROLS)
    verdict.baseline = rival([labels for labels in scores if is_baseline(reader.manifest, labels)])
    return verdict


def _outcome(difference: Estimate | None, by: str) -> str | None:
    if difference is None:
        return None
    if difference.low <= 0 <= difference.high:
        return "indistinguishable"
    return "better" if (difference.low > 0) != (by == "brier") else "worse"


def _defined(value: float) -> float | None:
    return None if pd.isna(value) else float(value)
