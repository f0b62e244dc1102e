"""A whole pipeline as one scikit-learn classifier."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from binfeat_dask.data.codebook import Codebook, Kind
from binfeat_dask.data.dataset import Dataset
from binfeat_dask.data.positive_class import default_positive
from binfeat_dask.engine.executor import Executor
from binfeat_dask.errors import InputError, suggest
from binfeat_dask.experiment.axes import parse_pipeline
from binfeat_dask.experiment.job import Job
from binfeat_dask.experiment.plan import Plan
from binfeat_dask.experiment.splits import deal_splits, whole_split
from binfeat_dask.model.ensemble import ENSEMBLE, EnsembleModel
from binfeat_dask.model.fitting import Fitted, cross_validate, fit_model
from binfeat_dask.model.risk import RiskModel
from binfeat_dask.model.standalone import read_table
from binfeat_dask.steps.call_rule import Rule
from binfeat_dask.steps.checking import check_step
from binfeat_dask.steps.pipeline import Pipeline

_NUMBERS: dict[str, Any] = {"accept_sparse": "csr", "dtype": np.float64, "ensure_all_finite": "allow-nan"}


class PipelineClassifier(ClassifierMixin, BaseEstimator):
    """Cleans, extracts, resamples and classifies as a cell of the grid does. Steps are given by label.

    `predict_proba` gives risks, recalibrated on out-of-fold scores. `predict` cuts them at `cutoff`, which
    is the prevalence unless given, so a row can be called positive with a risk under a half. A DataFrame is
    read as a file would be, and its columns match by name. An array of numbers is taken as it is.
    A table that seems to be in other units is refused, until `set_params(insist=True)`.

    The classifier `ensemble` combines `members`, each given as its three labels. `fit` learns their
    weights, which are then in `weights_`.
    """

    def __init__(
        self,
        extractor: str = "none",
        oversampler: str = "none",
        classifier: str = "rf",
        *,
        members: Sequence[Sequence[str]] | None = None,
        positive: Any = None,
        cutoff: float | str | None = None,
        min_sensitivity: float | None = None,
        insist: bool = False,
        seed: int = 0,
    ) -> None:
        self.extractor = extractor
        self.oversampler = oversampler
        self.classifier = classifier
        self.members = members
        self.positive = positive
        self.cutoff = cutoff
        self.min_sensitivity = min_sensitivity
        self.insist = insist
        self.seed = seed

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags

    def fit(self, X: Any, y: Any) -> Self:
        """Cross-validates first, in this process, for the scores that risks are recalibrated on."""
        pipelines = self._pipelines()
        pipeline = pipelines[0]
        own = Rule() if self.members else Rule.of_classifier(pipeline.classifier.parameters)
        rule = Rule.asked(self.cutoff, self.min_sensitivity) or own
        is_table = isinstance(X, pd.DataFrame) or _holds_text(X)
        dataset, labels = self._read_table(X, y, pipeline) if is_table else self._read_numbers(X, y)
        for step in (step for member in pipelines for step in member.steps):
            check_step(step, dataset.classes)
        plan = Plan("data", dataset, deal_splits(dataset, None, 1, self.seed), self.seed, pipelines)
        positive = None if dataset.positive is None else dataset.classes.index(dataset.positive)
        scored, blend = cross_validate(plan, positive, bool(self.members))
        plan = replace(plan, pipelines=[pipelines[at] for at in blend.members]) if blend else plan
        codebook = plan.data_of(pipeline).codebook if is_table else None
        fitted = fit_model(plan, blend, whole_split(len(dataset.y), self.seed), Executor())
        return self.adopt(plan, fitted, RiskModel.fit(scored, positive, rule), labels, codebook)

    def _pipelines(self) -> list[Pipeline]:
        own = (self.extractor, self.oversampler, self.classifier)
        if (own == ENSEMBLE) != bool(self.members):
            raise InputError(
                "the classifier 'ensemble' and members go together, with no extractor or oversampler beside "
                "them. Give members such as [('none', 'none', 'rf'), ('pca', 'smote', 'svm')], or neither."
            )
        pipelines = [parse_pipeline(list(labels)) for labels in self.members or [own]]
        if self.members and any(pipeline.baseline for pipeline in pipelines):
            raise InputError("a baseline cannot be a member of an ensemble. Leave it out.")
        return pipelines

    def _read_table(self, X: Any, y: Any, pipeline: Pipeline) -> tuple[Dataset, np.ndarray]:
        """With the caller's own label for each class."""
        values, codes, names, positive = self._classes(y)
        job = Job.from_arrays(
            X, np.array(names, object)[codes], baseline=list(pipeline.baseline) or None, positive=positive
        )
        dataset = job.load("data")
        if len(dataset.y) != len(codes) or len(dataset.classes) != len(names):
            raise InputError(f"some of the labels {names} were read as missing or as alike. Rename them.")
        return dataset, values[codes[np.unique(dataset.y, return_index=True)[1]]]

    def _read_numbers(self, X: Any, y: Any) -> tuple[Dataset, np.ndarray]:
        X, y = validate_data(self, X, y, ensure_min_samples=2, **_NUMBERS)
        X = X.toarray() if issparse(X) else X
        values, codes, names, positive = self._classes(y)
        positive = positive or default_positive(names, np.bincount(codes))
        columns = tuple(str(at) for at in range(X.shape[1]))
        return Dataset(X, codes, tuple(names), positive, columns, (Kind.NUMBER,) * X.shape[1]), values

    def _classes(self, y: Any) -> tuple[np.ndarray, np.ndarray, list[str], str | None]:
        """The distinct labels, each row's code, the labels as text, and the positive one if it is named."""
        y = np.ravel(y)
        if pd.isna(y).any():
            raise InputError("y has missing labels. Leave those rows out.")
        check_classification_targets(y)
        values, codes = np.unique(y, return_inverse=True)
        if len(values) < 2:
            raise InputError("y has only one class. Give rows of at least two.")
        names = [str(int(value) if isinstance(value, float) else value) for value in values.tolist()]
        if self.positive is None:
            return values, codes, names, None
        found = [
            at for at, pair in enumerate(zip(values.tolist(), names, strict=True)) if self.positive in pair
        ]
        if not found:
            raise InputError(f"there is no class {self.positive!r}. {suggest(str(self.positive), names)}")
        positive = names[found[0]]
        if len(values) > 2:
            names = [f"not {positive}", positive]
            values, codes = np.array(names, object), (codes == found[0]).astype(int)
        return values, codes, names, positive

    def adopt(
        self, plan: Plan, fitted: Fitted, risk_model: RiskModel, labels: np.ndarray, codebook: Codebook | None
    ) -> Self:
        """Take on a fit. `labels` stand for the plan's classes. With no `codebook`, it takes numbers."""
        data, (model, adjustments, selections) = plan.data_of(plan.pipelines[0]), fitted
        weights = model.blend.weights.tolist() if isinstance(model, EnsembleModel) else [1.0]
        self.model_, self.risk_model_, self.cutoff_ = model, risk_model, risk_model.cutoff
        names = ("+".join(pipeline.labels) for pipeline in plan.pipelines)
        self.weights_ = dict(zip(names, weights, strict=True))
        self.notes_ = [*map(str, adjustments), *risk_model.adjustments(list(data.classes))]
        if own := risk_model.own_cutoff(model.cutoff):
            self.cutoff_ = own[0]
            self.notes_.append(own[1])
        self.codebook_ = codebook
        self.columns_used_ = [
            *{name: None for fold in selections for equal in fold.columns.names for name in equal}
        ]
        self._order = np.argsort(labels)
        self.classes_ = labels[self._order]
        if codebook is not None:
            self.feature_names_in_, self.n_features_in_ = np.array(data.columns, object), len(data.columns)
        return self

    def _answer(self, X: Any, calls_wanted: bool = False) -> tuple[np.ndarray, np.ndarray]:
        check_is_fitted(self)
        if self.codebook_ is None:
            X = validate_data(self, X, reset=False, **_NUMBERS)
            X, is_empty = X.toarray() if issparse(X) else X, np.zeros(X.shape[0], bool)
        else:
            new = read_table(self.codebook_, self.columns_used_, X, self.insist, calls_wanted)
            X, is_empty = new.X, new.is_empty
        calls, risks = self.risk_model_.answer(*self.model_.answer(X))
        risks = np.where(is_empty[:, None], np.nan, risks[:, self._order])
        return self.classes_[np.argsort(self._order)[calls]], risks

    def predict(self, X: Any) -> np.ndarray:
        return self._answer(X, calls_wanted=True)[0]

    def predict_proba(self, X: Any) -> np.ndarray:
        return self._answer(X)[1]


def _holds_text(X: Any) -> bool:
    values = np.asarray(X)
    return values.dtype.kind in "OUS" and any(isinstance(value, str) for value in values.flat)
