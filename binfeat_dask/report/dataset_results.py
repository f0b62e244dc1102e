"""All that the report's parts need to know of one dataset."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import pandas as pd

from binfeat_dask.analysis.choice import Chosen
from binfeat_dask.analysis.judging import SummaryWithVerdicts
from binfeat_dask.analysis.model_validation import outcome_name
from binfeat_dask.analysis.summary import labels_of
from binfeat_dask.analysis.verdict import Verdict
from binfeat_dask.data.codebook import Codebook
from binfeat_dask.data.conditions import Condition
from binfeat_dask.data.dataset import Dataset
from binfeat_dask.data.spec import DataSpec
from binfeat_dask.errors import InputError
from binfeat_dask.experiment.plan import Plan
from binfeat_dask.metrics.definitions import in_words
from binfeat_dask.model.ensemble import ENSEMBLE
from binfeat_dask.report.blocks import Text, omitted
from binfeat_dask.report.canvas import FigureWriter
from binfeat_dask.report.privacy import Redactor
from binfeat_dask.steps.call_rule import Rule
from binfeat_dask.store.data import stored_codebook
from binfeat_dask.store.jobs import stored_job
from binfeat_dask.store.manifest import StoredDataset
from binfeat_dask.store.reader import Reader
from binfeat_dask.workflows.reload import as_scored, reload_plan


@dataclass(frozen=True, eq=False)
class DatasetResults:
    reader: Reader
    verdict: Verdict
    # The winner or the named pipeline, if there is one.
    chosen: Chosen | None
    # Its rows of the summary, best first.
    summary: pd.DataFrame
    # Its data and folds, or else why they could not be read again.
    plan: Plan | None
    obstacle: str
    redactor: Redactor
    figures: FigureWriter

    @classmethod
    def read(
        cls,
        reader: Reader,
        judgement: SummaryWithVerdicts,
        verdict: Verdict,
        rule: Rule | None,
        figures: FigureWriter,
    ) -> Self:
        name, plan, obstacle = verdict.dataset, None, ""
        summary = judgement.summary[judgement.summary["dataset"] == name]
        try:
            plan = reload_plan(reader, name, next(one for one in labels_of(summary) if one != ENSEMBLE))
        except InputError as error:
            obstacle = str(error)
        redactor = Redactor.read(reader, name, plan.dataset if plan else None)
        if (chosen := verdict.chosen(reader, rule) if verdict.winner else None) and rule:
            verdict = verdict.delivering(chosen)
        notes = {key: list(map(redactor.note, getattr(verdict, key))) for key in ("adjustments", "failures")}
        return cls(
            reader, verdict.model_copy(update=notes), chosen, summary, plan, obstacle, redactor, figures
        )

    @property
    def name(self) -> str:
        return self.verdict.dataset

    @property
    def stored(self) -> StoredDataset:
        return self.reader.manifest.datasets[self.name]

    @cached_property
    def spec(self) -> DataSpec:
        return stored_job(self.reader, self.name)[0].datasets[self.name]

    @cached_property
    def data(self) -> Dataset | None:
        return as_scored(self.reader, self.name, self.plan.dataset) if self.plan else None

    @property
    def is_panel(self) -> bool:
        """Whether the report is on a panel, whose only rivals in this reader are its other sizes."""
        return self.reader.tables != self.reader.folder

    @property
    def was_chosen(self) -> bool:
        """Whether the scores picked the model from among several, which makes its own score optimistic."""
        verdict = self.verdict
        return bool(verdict.size_chosen_as or (verdict.n_ranked > 1 and not verdict.named))

    @property
    def holdout_test(self) -> Condition | None:
        return None if self.spec.holdout_file() else Condition.parse(self.spec.holdout or "")

    @cached_property
    def codebook(self) -> Codebook:
        """Empty for a store of the first release whose data is gone."""
        kept = stored_codebook(self.reader.folder, self.name, self.stored.data_hash)
        return kept.codebook if kept else self.data.codebook if self.data else Codebook()

    @cached_property
    def is_of_patients(self) -> bool:
        """As far as can be told."""
        is_built_in = self.spec.path is None and not stored_job(self.reader, self.name)[1]
        return self.codebook.may_be_of_patients and not is_built_in

    @property
    def has_repeated_people(self) -> bool:
        return self.stored.group_meaning not in ("", "lineages", "scaffolds") and not self.verdict.has_sites

    @property
    def noun(self) -> str:
        """What its rows are."""
        is_repeated = self.stored.group_meaning == "subjects"
        return "samples" if not self.is_of_patients else "records" if is_repeated else "patients"

    def class_name(self, label: str) -> str:
        return outcome_name(self.codebook.target or self.spec.target or "", label)

    @property
    def outcome(self) -> str:
        """With the label that its file gives its column."""
        positive, target = self.stored.positive, self.codebook.target or self.spec.target or "the class"
        return self.codebook.with_description(target if positive is None else self.class_name(positive))

    @property
    def metric(self) -> str:
        return in_words(self.verdict.by)

    @property
    def scored_rows(self) -> pd.DataFrame:
        """Those with a score, best first. A baseline or an oversampler that did nothing comes last."""
        return self.summary[(self.summary["status"] == "complete") & self.summary[self.verdict.by].notna()]

    def row_of(self, labels: tuple[str, ...]) -> pd.Series:
        return self.summary.iloc[labels_of(self.summary).index(labels)]

    def without(self, what: str, why: InputError | str) -> Text:
        return omitted(what, self.redactor.message(str(why)))
