"""A store's results, for Python."""

import warnings
from copy import copy, deepcopy
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from binfeat_dask.analysis import selection
from binfeat_dask.analysis.choice import Chosen
from binfeat_dask.analysis.comparison import Comparison, compare_store
from binfeat_dask.analysis.judging import SummaryWithVerdicts, judge_store, on_random_folds, without_gaps
from binfeat_dask.analysis.names import pipeline_name
from binfeat_dask.analysis.overview import outcome_lines
from binfeat_dask.analysis.panel_choice import PanelChoice, find_panel
from binfeat_dask.analysis.stored_summary import keep, recall, state_of
from binfeat_dask.analysis.summary import is_micro, summarize
from binfeat_dask.analysis.summary_layouts import best, by_size
from binfeat_dask.analysis.verdict import Verdict
from binfeat_dask.errors import DataWarning, InputError, suggest
from binfeat_dask.experiment.follow_ups import AUDIT, RANDOM_FOLDS, WITHOUT_GAPS
from binfeat_dask.steps.call_rule import Rule
from binfeat_dask.store.data import stored_codebook
from binfeat_dask.store.jobs import ranking_metric, skipped_outcomes
from binfeat_dask.store.manifest import MANIFEST
from binfeat_dask.store.reader import PANEL, Reader
from binfeat_dask.store.schemas import SCHEMAS
from binfeat_dask.workflows.display import RankingTable, results_page

if TYPE_CHECKING:
    from binfeat_dask.model.classifier import PipelineClassifier
    from binfeat_dask.model.equation import Equation

LAYOUTS = ("ranked", "sizes")


class Results:
    """The results in a folder, read anew at each call, so it also follows a run that is still going."""

    def __init__(self, folder: str | Path, *, n_failed: int = 0) -> None:
        self.folder = Path(folder).absolute()
        # Of the run that returned this.
        self.n_failed = n_failed
        self._latest: tuple[object, SummaryWithVerdicts] | None = None
        self._panel: PanelChoice | None = None
        self._reader()

    def __repr__(self) -> str:
        return f"Results({str(self.folder)!r})"

    def _repr_html_(self) -> str:
        return results_page(self._reader(), self.verdicts(), self.warnings)

    def _reader(self, dataset: str | None = None) -> Reader:
        reader = Reader(self.folder, PANEL if self._panel else "")
        if reader.manifest.purpose == AUDIT:
            raise InputError(
                f"{self.folder} holds an audit's leaky scores, which are never ranked or used to predict. "
                "Run binfeat audit again to see them."
            )
        if dataset is not None and (reason := skipped_outcomes(reader.manifest).get(dataset)):
            raise InputError(f"{dataset!r} was skipped: {reason}")
        if dataset is not None and dataset not in reader.manifest.datasets:
            raise InputError(f"there is no dataset {dataset!r}. {suggest(dataset, reader.manifest.datasets)}")
        return reader

    def holding(self, pipeline: str | None, dataset: str | None = None) -> "tuple[Results, Reader]":
        """These results or, if `pipeline` names a panel, those of the panels, which are ranked apart."""
        reader, results = self._reader(dataset), self
        names = [dataset] if dataset else list(reader.manifest.datasets)
        if pipeline and not self._panel and (choice := find_panel(reader, pipeline, names)):
            results = copy(self)
            results._panel, results._latest = choice, None
        return results, results._reader()

    def query(self, sql: str) -> pd.DataFrame:
        """Run DuckDB's SQL over `cells`, `predictions`, `rows`, `adjustments`, `features` and `summary`."""
        return self._reader().query(sql, is_users=True).to_pandas()

    @property
    def cells(self) -> pd.DataFrame:
        return self.query(
            "SELECT * FROM cells ORDER BY dataset, extractor, oversampler, classifier, repeat, fold"
        )

    @property
    def predictions(self) -> pd.DataFrame:
        return self.query("SELECT * FROM predictions ORDER BY cell_id, row")

    @property
    def positives(self) -> dict[str, str | None]:
        """Each dataset's positive class; None where it has more than two."""
        return {name: dataset.positive for name, dataset in self._reader().manifest.datasets.items()}

    @property
    def warnings(self) -> list[str]:
        """What a reader of the scores should know about the data."""
        datasets = self._reader().manifest.datasets
        return [f"{name}: {warning}" for name, dataset in datasets.items() for warning in dataset.warnings]

    @property
    def notices(self) -> dict[str, list[str]]:
        """For each dataset, what the run said of how it was read."""
        datasets = self._reader().manifest.datasets
        kept = {name: stored_codebook(self.folder, name, one.data_hash) for name, one in datasets.items()}
        return {name: list(one.notices if one else ()) for name, one in kept.items()}

    @property
    def by(self) -> str:
        """The metric that chooses the winner: the last that a job named, or else AUC."""
        return ranking_metric(self._reader().manifest, None)

    def status(self) -> pd.DataFrame:
        """Each dataset's cells: how many are done, have failed and remain, and any that a race stopped."""
        reader = self._reader()
        reader.verify(SCHEMAS)
        counted = reader.query(
            "SELECT dataset, [extractor, oversampler, classifier] AS labels, count(*) AS tried, "
            "count(*) FILTER (status = 'ok') AS done FROM cells GROUP BY ALL"
        ).to_pandas()
        records = []
        for name, stored in reader.manifest.datasets.items():
            own, n_splits = counted[counted["dataset"] == name], stored.folds * stored.repeats
            tried = dict(zip(map(tuple, own["labels"]), own["tried"], strict=True))
            stopped = sum(n_splits - tried.get(labels, 0) for labels in stored.stopped)
            total, done, n_tried = len(stored.pipelines) * n_splits, own["done"].sum(), own["tried"].sum()
            records.append((name, total, done, n_tried - done, total - n_tried - stopped, stopped))
        table = pd.DataFrame(records, columns=["dataset", "total", "done", "failed", "remaining", "stopped"])
        return table if table["stopped"].any() else table.drop(columns="stopped")

    def summary(
        self,
        by: str | None = None,
        top: int | None = None,
        *,
        average: str = "macro",
        layout: str = "ranked",
        dataset: str | None = None,
    ) -> pd.DataFrame:
        """Each dataset's pipelines, best first by a metric or by a sum such as `accuracy+f1`.

        `gain` is in that metric, over the same classifier with no extractor and no oversampler. `average`
        is how more than two classes are combined. The layout `sizes` sets selectors against their `k`.
        On the winner's row, `corrected` and its interval say what to expect from making this choice.
        """
        if layout not in LAYOUTS:
            raise InputError(f"there is no layout {layout!r}. {suggest(layout, LAYOUTS)}")
        if layout == "sizes":
            reader, by = self._reader(dataset), by or self.by
            summary = summarize(reader, by, average)
            return by_size(
                summary[summary["dataset"] == dataset] if dataset else summary, reader.manifest, by
            )
        summary = self.judgement(by, average, dataset=dataset).summary
        summary = best(summary, top).reset_index(drop=True) if top else summary
        return RankingTable.of(summary, ranking_metric(self._reader().manifest, by))

    def outcomes(self, by: str | None = None, average: str = "macro") -> pd.DataFrame:
        """A line for each dataset's winner, and for each outcome that was skipped."""
        return outcome_lines(self._reader(), self.verdicts(by, average))

    def verdicts(self, by: str | None = None, average: str = "macro") -> list[Verdict]:
        """For each dataset: the winner, what to expect of it, and whether plain pipelines do as well."""
        return self.judgement(by, average).verdicts

    def judgement(
        self,
        by: str | None = None,
        average: str = "macro",
        *,
        dataset: str | None = None,
        pipeline: str | None = None,
    ) -> SummaryWithVerdicts:
        """The summary and the verdicts of one moment, so that they agree during a run too."""
        holder, reader = self.holding(pipeline, dataset)
        if holder is not self:
            return holder.judgement(by, average)
        if self._panel and self._panel.chosen:
            dataset, pipeline = self._panel.dataset, pipeline_name(self._panel.chosen.pipeline)
        by = ranking_metric(reader.manifest, by)
        state = state_of(reader, by, average)
        if self._latest is None or self._latest[0] != (state, dataset, pipeline):
            found = None if pipeline else recall(reader, state)
            self._latest = (
                (state, dataset, pipeline),
                found or judge_store(reader, by, average, dataset, pipeline),
            )
        summary, verdicts = deepcopy(self._latest[1])
        if dataset:
            summary = summary[summary["dataset"] == dataset].reset_index(drop=True)
            verdicts = [verdict for verdict in verdicts if verdict.dataset == dataset]
        if self._panel:
            verdicts = list(map(self._panel.correcting, verdicts))
        if (self.folder / RANDOM_FOLDS / MANIFEST).exists():
            random = Reader(self.folder / RANDOM_FOLDS)
            verdicts = [on_random_folds(verdict, random, is_micro(average)) for verdict in verdicts]
        if (self.folder / WITHOUT_GAPS / MANIFEST).exists():
            blanked = Reader(self.folder / WITHOUT_GAPS)
            verdicts = [without_gaps(verdict, blanked, is_micro(average)) for verdict in verdicts]
        return SummaryWithVerdicts(summary, verdicts)

    def chosen(
        self,
        pipeline: str | None = None,
        dataset: str | None = None,
        by: str | None = None,
        average: str = "macro",
        cutoff: float | str | None = None,
        min_sensitivity: float | None = None,
        only_one: bool = False,
    ) -> list[tuple[Verdict, Chosen]]:
        """The winner, or the named pipeline, of each dataset that has it. There must be one."""
        reader, rule = self._reader(), Rule.asked(cutoff, min_sensitivity)
        if only_one and dataset is None and len(names := reader.manifest.datasets) > 1:
            raise InputError(
                f"{self.folder} holds several datasets. Name one with --dataset: {', '.join(names)}."
            )
        holder, reader = self.holding(pipeline, dataset)
        verdicts = holder.judgement(by, average, dataset=dataset, pipeline=pipeline).verdicts
        if not (found := [(verdict, verdict.chosen(reader, rule)) for verdict in verdicts if verdict.winner]):
            advice = " Run the job again, until it is complete." * bool(verdicts[0].n_incomplete)
            raise InputError(f"{self.folder}: {' '.join(verdicts[0].sentences)}{advice}")
        return [(verdict.delivering(chosen) if rule else verdict, chosen) for verdict, chosen in found]

    def store_summary(self) -> None:
        """Write the default summary and its verdicts, unless those stored are up to date."""
        reader, by = self._reader(), self.by
        state = state_of(reader, by, "macro")
        if recall(reader, state) is None:
            keep(reader, state, judge_store(reader, by, "macro"))

    def compare(
        self, *pipelines: str, by: str | None = None, average: str = "macro", rope: float = 0.01
    ) -> Comparison:
        """Test what each step adds and whether steps interact, or two pipelines named as in `pca+smote+rf`.

        Differences up to `rope` count as equivalent.
        """
        return compare_store(self._reader(), pipelines, by or self.by, average, rope)

    def pipeline(
        self,
        name: str | None = None,
        *,
        dataset: str | None = None,
        by: str | None = None,
        cutoff: float | str | None = None,
        min_sensitivity: float | None = None,
        insist: bool = False,
    ) -> "PipelineClassifier":
        """The winner, or a pipeline named as in `pca+smote+rf`, fitted on all rows."""
        from binfeat_dask.workflows.refit import refit

        ((verdict, chosen),) = self.chosen(name, dataset, by, "macro", cutoff, min_sensitivity, only_one=True)
        model, changes = refit(chosen)
        model.notes_ = list(
            dict.fromkeys([*verdict.doubts, *verdict.cautions, *verdict.adjustments, *model.notes_])
        )
        for change in changes:
            warnings.warn(change, DataWarning, stacklevel=2)
        return model.set_params(insist=insist)

    def importance(
        self,
        name: str | None = None,
        *,
        dataset: str | None = None,
        by: str | None = None,
        average: str = "macro",
    ) -> pd.DataFrame:
        """What the winner, or a named pipeline, loses when each column is shuffled in the test rows."""
        from binfeat_dask.workflows.importance import importance

        found = self.chosen(name, dataset, by, average)
        tables = {(chosen.dataset, chosen.name): importance(chosen) for _, chosen in found}
        return pd.concat(tables, names=["dataset", "pipeline"]).reset_index([0, 1]).reset_index(drop=True)

    def equation(
        self,
        name: str | None = None,
        *,
        dataset: str | None = None,
        by: str | None = None,
        average: str = "macro",
    ) -> "Equation":
        """The winner, or a named pipeline, written out: its equation, card or tree, or else its columns."""
        from binfeat_dask.workflows.printed_model import equation_of

        ((_, chosen),) = self.chosen(name, dataset, by, average, only_one=True)
        return equation_of(chosen)

    def associations(self, dataset: str | None = None) -> pd.DataFrame:
        """Each column alone against the class, strongest first. `attrs["key"]` says how it was judged."""
        from binfeat_dask.analysis.associations import associations, key_of
        from binfeat_dask.workflows.reload import reload_plan

        reader, tables, keys = self._reader(dataset), {}, []
        for name in [dataset] if dataset else reader.manifest.datasets:
            plan = reload_plan(reader, name, reader.manifest.datasets[name].pipelines[0])
            tables[name] = associations(plan.dataset, plan.splits)
            keys.append(key_of(plan.dataset))
        table = pd.concat(tables, names=["dataset"]).reset_index(0).reset_index(drop=True)
        table.attrs["key"] = " ".join(dict.fromkeys(keys))
        return table

    def features(self) -> pd.DataFrame:
        """For each selector and `k`: in how many folds each feature was chosen, and its mean rank."""
        return selection.chosen_features(selection.read_rankings(self._reader()))

    def stability(self) -> pd.DataFrame:
        """Nogueira's index for each selector and `k`: 1 if all folds chose alike, 0 by chance."""
        return selection.stability(selection.read_rankings(self._reader()))

    def agreement(self) -> pd.DataFrame:
        """The rank correlation between each two selectors."""
        return selection.agreement(selection.read_rankings(self._reader()))
