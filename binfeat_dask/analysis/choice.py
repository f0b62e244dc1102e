"""The model that a command is about, the winner or a named pipeline, and how it is delivered."""

from dataclasses import dataclass, replace
from functools import cached_property

import pandas as pd

from binfeat_dask.analysis.candidates import Candidates, read_stack
from binfeat_dask.analysis.names import pipeline_name
from binfeat_dask.analysis.predictions import Labels, PredictedRows, cells_of, positive_code
from binfeat_dask.analysis.summary import labels_of, summarize
from binfeat_dask.model.ensemble import ENSEMBLE, Blend
from binfeat_dask.model.risk import OutOfFold, RiskModel, cross_fitted
from binfeat_dask.steps.call_rule import Rule
from binfeat_dask.store.jobs import remembered
from binfeat_dask.store.manifest import MANIFEST, StoredDataset
from binfeat_dask.store.reader import Reader

_MOST_ADJUSTMENTS = 5


@dataclass(frozen=True, eq=False)
class Chosen:
    reader: Reader
    dataset: str
    labels: Labels
    # Those of its cells. They differ where an oversampler changed nothing, and so is left out of `labels`.
    scored_as: Labels
    has_probabilities: bool
    # By this command, if at all.
    asked: Rule | None = None
    # Those of the store's ensemble, if it has one, whether or not that is what was chosen.
    candidates: Candidates = ()

    @property
    def name(self) -> str:
        return pipeline_name(self.labels)

    @property
    def stored(self) -> StoredDataset:
        return self.reader.manifest.datasets[self.dataset]

    @cached_property
    def blend(self) -> Blend | None:
        return (
            read_stack(self.reader, self.dataset, self.candidates).blend if self.labels == ENSEMBLE else None
        )

    @property
    def members(self) -> list[Labels]:
        """The pipelines that are fitted to deliver it."""
        return [self.candidates[at][0] for at in self.blend.members] if self.blend else [self.labels]

    @cached_property
    def rule(self) -> Rule:
        given = self.asked or Rule.asked(remembered(self.reader.manifest, "cutoff", self.dataset))
        settings = {} if self.labels == ENSEMBLE else self.reader.manifest.classifier(self.labels).settings
        return given or Rule.of_classifier(settings)

    @cached_property
    def out_of_fold(self) -> OutOfFold:
        """The pipeline's own calls and scores."""
        if self.blend:
            return read_stack(self.reader, self.dataset, self.candidates).out_of_fold
        tested = PredictedRows.read(self.reader, self.dataset)
        return tested.out_of_fold(self.scored_as, self.has_probabilities)

    @cached_property
    def risk_model(self) -> RiskModel:
        return RiskModel.fit(self.out_of_fold, positive_code(self.stored), self.rule)

    @cached_property
    def delivered(self) -> OutOfFold:
        """The calls and risks of cross-validation, made as `predict` makes them."""
        return cross_fitted(self.out_of_fold, positive_code(self.stored), self.rule)

    @cached_property
    def holdout(self) -> tuple[Reader, list[Labels]] | None:
        """Where held-out rows were scored, and by which pipelines."""
        folder = self.stored.holdout
        if not folder or not (self.reader.folder / folder / MANIFEST).exists():
            return None
        held = Reader(self.reader.folder / folder)
        return held, labels_of(summarize(held, "accuracy", "macro").query("status == 'complete'"))

    def on_holdout(self) -> OutOfFold | None:
        """What `predict` gives for the held-out rows, if this pipeline has scored them."""
        held, tried = self.holdout or (self.reader, [])
        if self.blend and set(self.members) <= set(tried):
            tested, kinds = PredictedRows.read(held, self.dataset), dict(self.candidates)
            each = [tested.out_of_fold(labels, kinds[labels]) for labels in self.members]
            calls, scores = self.blend.answer([own.scores for own in each])
            return self.risk_model.applied_to(replace(each[0], y_pred=calls, scores=scores))
        for labels in (labels for labels in (self.labels, self.scored_as) if labels in tried):
            scored = PredictedRows.read(held, self.dataset).out_of_fold(labels, self.has_probabilities)
            return self.risk_model.applied_to(scored)
        return None

    @property
    def n_tried_on_holdout(self) -> int:
        """The ensemble's members count as one, but not one that is looked at alone."""
        tried = set(self.holdout[1] if self.holdout else ())
        members = set(replace(self, labels=ENSEMBLE).members if self.candidates else ())
        return len(tried - members | {ENSEMBLE, self.labels}) if members and members <= tried else len(tried)

    def adjustments(self) -> list[str]:
        """Wherever its steps or its risks could not be as they were set."""
        cells, values = cells_of(self.dataset, self.members if self.blend else [self.scored_as])
        found = self.reader.query(
            "SELECT min(concat_ws(': ', step, 'class ' || label, text)) AS text, "
            f"count(DISTINCT (repeat, fold)) AS n FROM adjustments JOIN {cells} USING (cell_id) "
            "GROUP BY kind, step, label, regexp_replace(text, '[0-9.]+', '', 'g') ORDER BY n DESC, text",
            values,
        ).to_pylist()
        n_folds = self.stored.folds * self.stored.repeats
        said = [f"Adjusted in {row['n']:,} of {n_folds:,} folds: {row['text'].rstrip('.')}." for row in found]
        if len(said) > _MOST_ADJUSTMENTS:
            said[_MOST_ADJUSTMENTS:] = [
                "There were more adjustments. binfeat query shows them all, in the table adjustments."
            ]
        scored = self.out_of_fold
        n_classes = pd.Series(scored.y_true).groupby(scored.split).nunique()
        if n_lacking := (n_classes < len(self.stored.classes)).sum():
            said.append(f"{n_lacking:,} of {n_folds:,} test folds lack a class, so the AUC leaves them out.")
        return said + self.risk_model.adjustments(self.stored.classes)
