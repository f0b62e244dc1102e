"""All that the report's parts need to know of one dataset."""

from dataclasses import dataclass
from typing import Self

import pandas as pd

from binfeat_dask.analysis.choice import Chosen
from binfeat_dask.analysis.stored_summary import SummaryWithVerdicts
from binfeat_dask.analysis.summary import labels_of
from binfeat_dask.analysis.verdict import Verdict
from binfeat_dask.errors import InputError
from binfeat_dask.experiment.plan import Plan
from binfeat_dask.metrics.registry import in_words
from binfeat_dask.model.ensemble import ENSEMBLE
from binfeat_dask.report.blocks import Text, omitted
from binfeat_dask.report.canvas import FigureWriter
from binfeat_dask.report.privacy import Redactor
from binfeat_dask.steps.cutoff import Rule
from binfeat_dask.store.manifest import StoredDataset
from binfeat_dask.store.reader import Reader
from binfeat_dask.workflows.reload import reload_plan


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
