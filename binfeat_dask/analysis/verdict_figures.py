"""The figures of a dataset's winner: what to expect of it, and whether plain pipelines do as well."""

from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from pydantic import BaseModel, Field

from binfeat_dask.analysis.candidates import Candidates
from binfeat_dask.analysis.choice import Chosen
from binfeat_dask.analysis.intervals import Estimate, Question
from binfeat_dask.analysis.names import pipeline_name
from binfeat_dask.analysis.performance import agreement, measures
from binfeat_dask.analysis.predictions import Labels
from binfeat_dask.metrics.definitions import METRICS
from binfeat_dask.model.ensemble import ENSEMBLE
from binfeat_dask.steps.call_rule import OWN, Rule
from binfeat_dask.store.reader import Reader
from binfeat_dask.store.schemas import PIPELINE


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


class VerdictFigures(BaseModel):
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
    def is_plain_best(self) -> bool:
        """Whether a plain model won, although pipelines with an extractor or oversampler were ranked."""
        is_plain = self.control is not None and self.control.outcome == "same"
        return is_plain and self.n_ranked_with_steps > 0 and not self.named

    def chosen(self, reader: Reader, rule: Rule | None = None) -> Chosen:
        assert self.winner and self.scored_as
        return Chosen(
            reader, self.dataset, self.winner, self.scored_as, self.has_probabilities, rule, self.candidates
        )

    def delivering(self, chosen: Chosen) -> Self:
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
