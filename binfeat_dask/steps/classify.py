"""A cell's own step: fit the classifier, predict the test rows and score them."""

import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from binfeat_dask.methods.adjustments import AdjustedWarning, Cause
from binfeat_dask.metrics.scores import measure
from binfeat_dask.packed import PackedBits
from binfeat_dask.steps.cutoff import Cutoff, class_shares
from binfeat_dask.steps.outcome import adjusting
from binfeat_dask.steps.resample import resampled_rows
from binfeat_dask.steps.step import PREVALENCE, Step
from binfeat_dask.steps.transforms import Encoding
from binfeat_dask.steps.values import Adjustment, Fold, Resampling, Scored


class _Problem(NamedTuple):
    """All the data that a classifier's answer depends on."""

    X: np.ndarray
    y: np.ndarray
    weights: np.ndarray | None
    X_test: np.ndarray
    # None once the columns are encoded.
    n_levels: np.ndarray | None


@dataclass(frozen=True, eq=False)
class Model:
    """A cell's fitted steps, from rows coded as the dataset's to classes and scores."""

    # The first one cleans.
    transforms: tuple[Callable[[np.ndarray], np.ndarray], ...]
    classifier: Any
    cutoff: Cutoff
    n_classes: int
    positive: int | None

    def answer(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        for transform in self.transforms:
            X = transform(X)
        y_pred, scores, _ = _predict(self.classifier, X, self.n_classes)
        return self.cutoff.decide(y_pred, scores, self.positive), scores


def classify(step: Step, seed: int, fold: Fold, resampling: Resampling | None = None) -> Scored:
    return classify_at(step, seed, None, fold, resampling)


def classify_at(
    step: Step, seed: int, cutoff: Cutoff | None, fold: Fold, resampling: Resampling | None = None
) -> Scored:
    """`cutoff` is one that inner folds have tuned."""
    return classify_path((step,), seed, fold, resampling, cutoff)[0]


def classify_path(
    steps: tuple[Step, ...],
    seed: int,
    fold: Fold,
    resampling: Resampling | None = None,
    cutoff: Cutoff | None = None,
) -> list[Scored]:
    """A cell for each of the settings that one fit serves. They share its time equally."""
    first = steps[0]
    # Its import is no part of the cell's time.
    _ = first.method.estimator
    started = time.perf_counter()
    problem = _pose(first, fold, resampling)
    with adjusting(first, fold.classes) as said:
        offered = (
            {"n_levels": problem.n_levels, "n_forced": fold.n_forced} if first.method.takes_codes else {}
        )
        classifiers = [step.build(fold.classes, random_state=seed, **offered) for step in steps]
        if len(steps) > 1:
            classifiers[0].fit_together(classifiers, problem.X, problem.y, problem.weights)
        else:
            _fit(classifiers[0], problem, seed)
    seconds = (time.perf_counter() - started) / len(steps)
    cells = []
    for step, classifier in zip(steps, classifiers, strict=True):
        own = [
            one for one in said if len(steps) == 1 or one.kind == Cause.OTHER or one.text in classifier.notes_
        ]
        cells.append(_score(step, classifier, cutoff, problem, fold, resampling, own, seconds))
    return cells


def _score(
    step: Step,
    classifier: Any,
    cutoff: Cutoff | None,
    problem: _Problem,
    fold: Fold,
    resampling: Resampling | None,
    of_fit: list[Adjustment],
    seconds: float,
) -> Scored:
    started = time.perf_counter() - seconds
    with adjusting(step, fold.classes) as adjustments:
        y_pred, scores, are_probabilities = _predict(classifier, problem.X_test, len(fold.classes))
        if not (are_probabilities or hasattr(classifier, "decision_function")):
            text = "it gives no scores, so its AUC is worked out from its predicted classes alone"
            adjustments.append(Adjustment(Cause.NO_SCORES, step.method.name, text))
    if cutoff is None and step.threshold == PREVALENCE:
        cutoff = Cutoff(shares=class_shares(classifier, problem.y, problem.weights, len(fold.classes)))
    cutoff = cutoff or Cutoff(step.threshold)
    y_pred = cutoff.decide(y_pred, scores, fold.positive)
    measures = measure(fold.y_test, y_pred, scores, are_probabilities, fold.positive)
    measures |= {
        "n_features": fold.X_train.shape[1],
        "n_synthetic": resampling.n_synthetic if resampling else 0,
        "n_novel": resampling.n_novel if resampling else 0,
        "seconds": time.perf_counter() - started,
    }
    earlier = (*fold.adjustments, *(resampling.adjustments if resampling else ()))
    model = None
    if fold.replay:
        encoding = [Encoding(fold.columns)] * (problem.n_levels is None)
        model = Model((*fold.replay, *encoding), classifier, cutoff, len(fold.classes), fold.positive)
    return Scored(y_pred, scores, measures, tuple(dict.fromkeys([*earlier, *of_fit, *adjustments])), model)


def _pose(step: Step, fold: Fold, resampling: Resampling | None) -> _Problem:
    from binfeat_dask.methods.validation import takes_packed

    X, y, encode = fold.X_train, fold.y_train.copy(), fold.columns.encode
    weights = None if resampling is None or resampling.weights is None else resampling.weights.copy()
    if resampling and step.method.needs_units:
        resampling = resampling.decoded(fold.columns)
    if resampling and resampling.encoded:
        return _Problem(*resampled_rows(encode(X), y, resampling), weights, encode(fold.X_test), None)
    if resampling:
        X, y = resampled_rows(X, y, resampling)
    if step.method.takes_codes:
        return _Problem(X, y, weights, fold.X_test, fold.columns.n_levels)
    # Encoding would leave 0 and 1 as they are. A plug-in only inherits the trait.
    if isinstance(X, PackedBits) and takes_packed(step.method.estimator) and not step.method.plug_in:
        return _Problem(X, y, weights, fold.X_test, None)
    return _Problem(encode(X), y, weights, encode(fold.X_test), None)


def _predict(classifier: Any, X: np.ndarray, n_classes: int) -> tuple[np.ndarray, np.ndarray, bool]:
    from binfeat_dask.methods.classifiers.likeliest import LikeliestClassifier

    scores, are_probabilities = _scores(classifier, X, n_classes)
    if scores is not None and not np.isfinite(scores).all():
        raise ValueError("its scores are not all finite numbers")
    # Not inherited, since a subclass may have a `predict` of its own.
    by_sign = vars(type(classifier)).get("predicts_by_sign") and n_classes == 2 and not are_probabilities
    by_likeliest = getattr(classifier.predict, "__func__", None) is LikeliestClassifier.predict
    if scores is not None and (by_likeliest or (by_sign and scores.all())):
        return scores.argmax(axis=1), scores, are_probabilities
    predicted = np.asarray(classifier.predict(X)).reshape(len(X))
    if not set(predicted.tolist()).issubset(range(n_classes)):
        raise ValueError("predict() gave values that are not among the labels that fit() was given")
    y_pred = predicted.astype(np.int64)
    # With no scores of its own, it has the decision values 1 and -1.
    return y_pred, 2 * np.eye(n_classes)[y_pred] - 1 if scores is None else scores, are_probabilities


def _fit(classifier: Any, problem: _Problem, seed: int) -> None:
    X, y, weights = problem.X, problem.y, problem.weights
    if weights is None:
        classifier.fit(X, y)
        return
    from sklearn.utils.validation import has_fit_parameter

    if has_fit_parameter(classifier, "sample_weight"):
        classifier.fit(X, y, sample_weight=weights)
    else:
        text = "it takes no row weights, so it was fitted on a weighted draw of the rows"
        warnings.warn(AdjustedWarning(text, Cause.WEIGHTED_DRAW, {}), stacklevel=1)
        drawn = np.random.RandomState(seed).choice(len(y), len(y), p=weights / weights.sum())
        classifier.fit(X[drawn], y[drawn])


def _scores(classifier: Any, X: np.ndarray, n_classes: int) -> tuple[np.ndarray | None, bool]:
    are_probabilities = hasattr(classifier, "predict_proba")
    if are_probabilities:
        given = np.asarray(classifier.predict_proba(X))
    elif hasattr(classifier, "decision_function"):
        given = np.asarray(classifier.decision_function(X))
        given = np.column_stack([-given, given]) if given.ndim == 1 else given
    else:
        return None, False
    fitted = np.asarray(getattr(classifier, "classes_", range(n_classes)), dtype=int)
    if given.shape[1] != len(fitted) or (
        getattr(classifier, "decision_function_shape", "") == "ovo" and n_classes > 2
    ):
        raise ValueError("it must give one score for each class")
    # A sampler may have removed a whole class.
    scores = np.full((len(X), n_classes), 0.0 if are_probabilities else float(np.finfo(np.float32).min))
    scores[:, fitted] = given
    return scores, are_probabilities
