"""All that the report's parts need to know of one dataset."""

from dataclasses import dataclass, field
from typing import Self

import pandas as pd

from binfeat_dask.analysis.out_of_fold import OutOfFold
from binfeat_dask.analysis.stored_summary import SummaryWithVerdicts
from binfeat_dask.analysis.summary import labels_of
from binfeat_dask.analysis.verdict import Verdict, in_words
from binfeat_dask.errors import InputError
from binfeat_dask.experiment.plan import Plan
from binfeat_dask.report.blocks import Text, omitted
from binfeat_dask.report.canvas import FigureWriter
from binfeat_dask.report.privacy import Redactor
from binfeat_dask.store.data import reload_plan
from binfeat_dask.store.manifest import StoredDataset
from binfeat_dask.store.reader import Reader


@dataclass(frozen=True, eq=False)
class DatasetResults:
    reader: Reader
    verdict: Verdict
    # Its rows of the summary, best first.
    summary: pd.DataFrame
    # Its data and folds, or else why they could not be read again.
    plan: Plan | None
    obstacle: str
    redactor: Redactor
    figures: FigureWriter
    _scored: dict[tuple[str, ...], OutOfFold] = field(default_factory=dict)

    @classmethod
    def read(
        cls, reader: Reader, judgement: SummaryWithVerdicts, verdict: Verdict, figures: FigureWriter
    ) -> Self:
        name, plan, obstacle = verdict.dataset, None, ""
        summary = judgement.summary[judgement.summary["dataset"] == name]
        try:
            plan = reload_plan(reader, name, labels_of(summary)[0])
        except InputError as error:
            obstacle = str(error)
        redactor = Redactor.read(reader, name, plan.dataset if plan else None)
        return cls(reader, verdict, summary, plan, obstacle, redactor, figures)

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
    def ranked(self) -> pd.DataFrame:
        return self.summary[self.summary["rank"].notna()]

    def row_of(self, labels: tuple[str, ...]) -> pd.Series:
        return self.summary.iloc[labels_of(self.summary).index(labels)]

    def scored(self, labels: tuple[str, ...]) -> OutOfFold:
        if labels not in self._scored:
            self._scored[labels] = OutOfFold.read(self.reader, self.name, labels)
        return self._scored[labels]

    def without(self, what: str, why: InputError | str) -> Text:
        return omitted(what, self.redactor.message(str(why)))
