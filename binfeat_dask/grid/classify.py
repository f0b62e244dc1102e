"""A cell's own step: fit the classifier, predict the test rows and score them."""

import hashlib
import time
import warnings
from typing import Any, NamedTuple

import numpy as np

from binfeat_dask.grid.metrics import measure
from binfeat_dask.grid.outcome import noting
from binfeat_dask.grid.resample import resampled_rows
from binfeat_dask.grid.step import Step
from binfeat_dask.grid.values import Fold, Resampling, Scored


class _Problem(NamedTuple):
    """All the data that a classifier's answer depends on."""

    X: np.ndarray
    y: np.ndarray
    weights: np.ndarray | None
    X_test: np.ndarray
    n_levels: np.ndarray | None


class _Answer(NamedTuple):
    y_pred: np.ndarray
    scores: np.ndarray
    are_probabilities: bool
    notes: tuple[str, ...]


# Selectors often agree, and a sampler may add nothing, so many of a fold's cells pose the same problem.
_recent_answers: dict[bytes, _Answer] = {}
_MOST_ANSWERS_KEPT = 512


def classify(step: Step, seed: int, fold: Fold, resampling: Resampling | None = None) -> Scored:
    # Its import is no part of the cell's time.
    _ = step.method.estimator
    started = time.perf_counter()
    problem = _pose(step, fold, resampling)
    solve = _solve if step.method.plug_in else _recall_or_solve
    answer = solve(step, seed, problem, fold.classes)
    measures = measure(fold.y_test, answer.y_pred, answer.scores, answer.are_probabilities, fold.positive)
    measures |= {
        "n_features": fold.X_train.shape[1],
        "n_synthetic": resampling.n_synthetic if resampling else 0,
        "n_novel": resampling.n_novel if resampling else 0,
        "seconds": time.perf_counter() - started,
    }
    notes = (*fold.notes, *(resampling.notes if resampling else ()), *answer.notes)
    return Scored(answer.y_pred, answer.scores, measures, tuple(dict.fromkeys(notes)))


def _pose(step: Step, fold: Fold, resampling: Resampling | None) -> _Problem:
    X, y, encode = fold.X_train, fold.y_train.copy(), fold.columns.encode
    weights = None if resampling is None or resampling.weights is None else resampling.weights.copy()
    if resampling and resampling.encoded:
        return _Problem(*resampled_rows(encode(X), y, resampling), weights, encode(fold.X_test), None)
    if resampling:
        X, y = resampled_rows(X, y, resampling)
    if step.method.takes_codes:
        return _Problem(X, y, weights, fold.X_test, fold.columns.n_levels)
    return _Problem(encode(X), y, weights, encode(fold.X_test), None)


def _recall_or_solve(step: Step, seed: int, problem: _Problem, classes: tuple[str, ...]) -> _Answer:
    shapes = [None if part is None else (part.shape, part.dtype.str) for part in problem]
    fingerprint = hashlib.sha256(repr((step.label, seed, classes, shapes)).encode())
    for part in problem:
        if part is not None:
            fingerprint.update(np.ascontiguousarray(part).data)
    key = fingerprint.digest()
    answer = _recent_answers.pop(key, None) or _solve(step, seed, problem, classes)
    _recent_answers[key] = answer
    if len(_recent_answers) > _MOST_ANSWERS_KEPT:
        del _recent_answers[next(iter(_recent_answers))]
    return answer


def _solve(step: Step, seed: int, problem: _Problem, classes: tuple[str, ...]) -> _Answer:
    with noting(step, classes) as notes:
        levels = {"n_levels": problem.n_levels} if step.method.takes_codes else {}
        classifier = step.build(classes, random_state=seed, **levels)
        _fit(classifier, problem, seed)
        predicted = np.asarray(classifier.predict(problem.X_test)).reshape(len(problem.X_test))
        if not np.isin(predicted, range(len(classes))).all():
            raise ValueError("predict() gave values that are not among the labels that fit() was given")
        y_pred = predicted.astype(np.int64)
        scores, are_probabilities = _scores(classifier, problem.X_test, y_pred, len(classes))
    if not np.isfinite(scores).all():
        raise ValueError("its scores are not all finite numbers")
    return _Answer(y_pred, scores, are_probabilities, tuple(notes))


def _fit(classifier: Any, problem: _Problem, seed: int) -> None:
    from sklearn.utils.validation import has_fit_parameter

    X, y, weights = problem.X, problem.y, problem.weights
    if weights is None:
        classifier.fit(X, y)
    elif has_fit_parameter(classifier, "sample_weight"):
        classifier.fit(X, y, sample_weight=weights)
    else:
        warnings.warn(
            "it takes no row weights, so it was fitted on a weighted draw of the rows", stacklevel=1
        )
        drawn = np.random.RandomState(seed).choice(len(y), len(y), p=weights / weights.sum())
        classifier.fit(X[drawn], y[drawn])


def _scores(classifier: Any, X: np.ndarray, y_pred: np.ndarray, n_classes: int) -> tuple[np.ndarray, bool]:
    are_probabilities = hasattr(classifier, "predict_proba")
    if are_probabilities:
        given = np.asarray(classifier.predict_proba(X))
    elif hasattr(classifier, "decision_function"):
        given = np.asarray(classifier.decision_function(X))
        given = np.column_stack([-given, given]) if given.ndim == 1 else given
    else:
        return np.eye(n_classes)[y_pred], False
    fitted = np.asarray(getattr(classifier, "classes_", range(n_classes)), dtype=int)
    if given.shape[1] != len(fitted) or (
        getattr(classifier, "decision_function_shape", "") == "ovo" and n_classes > 2
    ):
        raise ValueError("it must give one score for each class")
    # A sampler may have removed a whole class.
    scores = np.full((len(X), n_classes), 0.0 if are_probabilities else np.finfo(np.float32).min)
    scores[:, fitted] = given
    return scores, are_probabilities
