"""A whole pipeline as one scikit-learn classifier."""

import re
import warnings
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from binfeat_dask.data.new_rows import NewRows, read_new_rows
from binfeat_dask.data.spec import DataSpec
from binfeat_dask.engine.executor import Executor
from binfeat_dask.errors import DataWarning
from binfeat_dask.experiment.axes import parse_pipeline
from binfeat_dask.experiment.job import Job
from binfeat_dask.experiment.plan import Plan, plan_job
from binfeat_dask.experiment.splits import whole_split
from binfeat_dask.experiment.tree import Tree
from binfeat_dask.methods.registry import NONE
from binfeat_dask.model.risk import Recalibration


class PipelineClassifier(ClassifierMixin, BaseEstimator):
    """Cleans, extracts, resamples and classifies as a cell of the grid does. Steps are given by label.

    `predict` makes the calls that cross-validation scored. `predict_proba` gives risks, recalibrated on
    out-of-fold scores, so a row can be called positive with a risk under a half. A DataFrame's columns
    match by name. Labels that are all whole numbers are integers, and others are text.
    """

    def __init__(
        self,
        extractor: str = "none",
        oversampler: str = "none",
        classifier: str = "rf",
        *,
        positive: Any = None,
        seed: int = 0,
    ) -> None:
        self.extractor = extractor
        self.oversampler = oversampler
        self.classifier = classifier
        self.positive = positive
        self.seed = seed

    def fit(self, X: Any, y: Any) -> Self:
        """Cross-validates first, in this process, for the scores that risks are recalibrated on."""
        pipeline = parse_pipeline([self.extractor, self.oversampler, self.classifier])
        job = Job.from_arrays(
            X,
            y,
            extractors=NONE if pipeline.baseline else self.extractor,
            oversamplers=self.oversampler,
            classifiers=self.classifier,
            baseline=list(pipeline.baseline) or None,
            positive=None if self.positive is None else str(self.positive),
            seed=self.seed,
        )
        plan = replace(plan_job(job)[0], pipelines=[pipeline])
        splits = plan.splits
        scored = Executor().results(Tree(plan, split).cell(pipeline) for split in splits)
        recalibration = Recalibration.fit(
            np.vstack([fold.scores for fold in scored]),
            plan.dataset.y[np.concatenate([split.test for split in splits])],
            not np.isnan(scored[0].measures["brier"]),
        )
        return self._fit_plan(plan, recalibration, Executor())

    def _fit_plan(self, plan: Plan, recalibration: Recalibration, executor: Executor) -> Self:
        (pipeline,) = plan.pipelines
        data = plan.data_of(pipeline)
        tree = Tree(plan, whole_split(len(data.y), plan.seed), keeps_models=True)
        scored, selected = executor.results([tree.cell(pipeline), tree.selection(pipeline)])
        self.model_, self.recalibration_ = scored.model, recalibration
        self.notes_ = list(map(str, scored.adjustments))
        self.codebook_ = data.codebook
        self.columns_used_ = [name for equal in selected.columns.names for name in equal]
        are_numbers = all(re.fullmatch(r"0|-?[1-9]\d{0,17}", label) for label in data.classes)
        self.classes_ = np.array(data.classes).astype(int if are_numbers else object)
        self.feature_names_in_, self.n_features_in_ = np.array(data.columns, object), len(data.columns)
        return self

    def _read(self, X: Any) -> NewRows:
        check_is_fitted(self)
        new = read_new_rows(self.codebook_, DataSpec(), X, used=self.columns_used_)
        for notice in new.notices:
            warnings.warn(notice, DataWarning, stacklevel=3)
        return new

    def predict(self, X: Any) -> np.ndarray:
        new = self._read(X)
        y_pred, _ = self.model_.answer(new.X)
        return self.classes_[y_pred]

    def predict_proba(self, X: Any) -> np.ndarray:
        new = self._read(X)
        _, scores = self.model_.answer(new.X)
        return np.where(new.is_empty[:, None], np.nan, self.recalibration_(scores))
