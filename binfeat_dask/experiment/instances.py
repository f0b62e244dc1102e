"""An estimator, or its class, as the text that names it in a job."""

import inspect
import sys
from typing import Any

import numpy as np

from binfeat_dask.errors import InputError
from binfeat_dask.methods import notebook_code
from binfeat_dask.methods.parts import PATH
from binfeat_dask.methods.registry import METHODS, defaults_of
from binfeat_dask.steps.step import as_typed


def as_entry(entry: Any) -> Any:
    """Of an axis. What a job file could hold stays as it is.

    >>> from sklearn.calibration import CalibratedClassifierCV
    >>> from sklearn.svm import SVC
    >>> as_entry(["rf", CalibratedClassifierCV(SVC(C=2))])
    ['rf', 'sklearn.calibration.CalibratedClassifierCV(estimator=sklearn.svm.SVC(C=2))']
    """
    if isinstance(entry, list | tuple):
        return list(map(as_entry, entry))
    if not any(hasattr(entry, needed) for needed in ("fit", "fit_resample")):
        return entry
    table = {PATH: _path(entry)} if inspect.isclass(entry) else _table(entry)
    ours = {method.path: name for name, method in METHODS.items()}
    return as_typed(table | {PATH: ours.get(table[PATH], table[PATH])})


def _path(code: Any) -> str:
    """The shortest, which is the one that its library documents."""
    if not notebook_code.is_importable(code):
        return notebook_code.path_of(code)
    words = code.__module__.split(".")
    modules = (".".join(words[: at + 1]) for at in range(len(words)))
    module = next(name for name in modules if vars(sys.modules[name]).get(code.__name__) is code)
    return f"{module}.{code.__name__}"


def _table(estimator: Any) -> dict[str, Any]:
    """Its class and the parameters that are not at their defaults. Like a clone, it forgets any fit."""
    kind: Any = type(estimator)
    defaults = defaults_of(kind)
    try:
        given = (
            estimator.get_params(deep=False)
            if hasattr(estimator, "get_params")
            else {name: getattr(estimator, name) for name in defaults}
        )
    except AttributeError as error:
        raise InputError(
            f"the settings of {kind.__name__} cannot be read ({error}). Have __init__ keep each of its "
            "parameters under the same name."
        ) from error
    changed = {name: value for name, value in given.items() if not _is_same(value, defaults.get(name))}
    return {PATH: _path(kind)} | {name: _value(value, kind, name) for name, value in changed.items()}


def _is_same(value: Any, default: Any) -> bool:
    is_plain = isinstance(value, str | int | float) and type(value) is type(default)
    return value is default or (is_plain and repr(value) == repr(default))


def _value(value: Any, owner: type, name: str) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, list | tuple | range):
        return tuple(_value(item, owner, name) for item in value)
    if isinstance(value, dict):
        return {key: _value(item, owner, name) for key, item in value.items()}
    if inspect.isfunction(value) or isinstance(value, np.ufunc):
        return {PATH: _path(value)}
    if not inspect.isclass(value) and (hasattr(value, "get_params") or hasattr(value, "get_n_splits")):
        return _table(value)
    raise InputError(
        f"{name} of {owner.__name__} is a {type(value).__name__}, which a store cannot record. Use numbers, "
        "text, lists, estimators or functions, or set it inside a class of your own."
    )
