"""Refusing a step's settings before anything is fitted."""

import inspect
import warnings
from typing import Any

from binfeat_dask.errors import InputError, suggest
from binfeat_dask.methods.parameters import check_parameters
from binfeat_dask.methods.registry import Axis
from binfeat_dask.steps.step import FIT_ON, PREVALENCE, TUNED, Step, settable


def check_step(step: Step, classes: tuple[str, ...] = ()) -> None:
    """Refuse a parameter that the estimator lacks, or a value that it would reject."""
    # Our defaults are sound, and importing the method here would hold up the start.
    if not (step.parameters or step.method.plug_in):
        return
    from sklearn.base import is_regressor

    known = settable(step.method)
    signature = inspect.signature(step.method.estimator).parameters.values()
    takes_any = any(parameter.kind == parameter.VAR_KEYWORD for parameter in signature)
    try:
        for name in step.parameters:
            if name not in known and not takes_any:
                raise InputError(f"there is no parameter {name!r}. {suggest(name, known)}")
        if step.method.selects and (fit_on := step.parameters.get("fit_on", FIT_ON[0])) not in FIT_ON:
            raise InputError(f"fit_on cannot be {fit_on!r}. {suggest(str(fit_on), FIT_ON)}")
        if step.method.is_tuned_member and not isinstance(gaps := step.parameters.get("gaps", True), bool):
            raise InputError(f"gaps cannot be {gaps!r}. Give true or false.")
        estimator = step.build(classes)
        _check_parameters(estimator)
        scikit_learns = hasattr(estimator, "__sklearn_tags__")
        if step.method.axis == Axis.CLASSIFIER and scikit_learns and is_regressor(estimator):
            raise InputError("it predicts numbers, not classes. Name a classifier.")
        _check_cut(step, estimator, classes)
    except (TypeError, ValueError) as error:
        raise InputError(f"{step.method.axis} {step.label}: {error}") from error


def _check_cut(step: Step, estimator: Any, classes: tuple[str, ...]) -> None:
    threshold, least = step.cut.get("threshold", TUNED), step.cut.get("min_sensitivity", 1)
    if len(step.cut) > 1:
        raise InputError("threshold and min_sensitivity each set the cut-off. Give only one.")
    if not isinstance(least, int | float) or not 0 < least <= 1:
        raise InputError(f"min_sensitivity cannot be {least!r}. Give a share, such as 0.9.")
    if threshold not in (PREVALENCE, TUNED) and not isinstance(threshold, int | float):
        advice = suggest(str(threshold), (PREVALENCE, TUNED))
        raise InputError(f"threshold cannot be {threshold!r}. {advice} A number also serves.")
    has_probabilities = hasattr(estimator, "predict_proba")
    if threshold == PREVALENCE and not has_probabilities:
        raise InputError(
            "it gives no probabilities, so the prevalence cannot be its cut-off. Use threshold=tuned."
        )
    if has_probabilities and not isinstance(threshold, str) and not 0 < threshold <= 1:
        raise InputError(f"its scores are probabilities, so give a threshold from 0 to 1, not {threshold}.")
    if step.cut and threshold != PREVALENCE and len(classes) > 2:
        raise InputError("this cut-off needs two classes. Set one against the rest with --positive.")


def _check_parameters(estimator: Any) -> None:
    check_parameters(estimator)
    if type(estimator).__module__.startswith(("sklearn.", "imblearn.")):
        # These check their parameters as a fit begins, before they miss the data.
        try:
            with warnings.catch_warnings(action="ignore"):
                estimator.fit(None, None)
        except Exception as error:
            if isinstance(error, TypeError) and isinstance(error, ValueError):
                raise
