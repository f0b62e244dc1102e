"""Any estimator class as a method, by its import path."""

import hashlib
import inspect
import sys
from functools import cache
from importlib import import_module
from typing import Any

from binfeat_dask.errors import InputError, suggest
from binfeat_dask.extras import EXTRAS, require_extra
from binfeat_dask.methods import notebook_code
from binfeat_dask.methods.registry import Axis, Method, library_of

_NEEDED = {
    Axis.EXTRACTOR: ("fit", "transform"),
    Axis.OVERSAMPLER: ("fit_resample",),
    Axis.CLASSIFIER: ("fit", "predict"),
}


class PlugIn(Method):
    plug_in = True

    @property
    def estimator(self) -> type:
        return notebook_code.defined.get(self.path) or _at_version(super().estimator, self.version)


@cache
def _at_version(estimator: type, version: str) -> type:
    if (found := plug_in_version(estimator)) != version:
        raise ImportError(f"this worker has version {found} of it, and the job has {version}")
    return estimator


def find_plug_in(path: str, axis: Axis) -> Method:
    module_name, _, name = path.rpartition(".")
    if module_name in EXTRAS:
        require_extra(module_name, path)
    try:
        module = import_module(module_name)
    except Exception as error:
        raise InputError(
            f"cannot import {module_name!r} for the {axis} {path!r}: {error}. "
            "Install it, put its folder on PYTHONPATH, or fix the name."
        ) from error
    if is_in_notebook := path.startswith(notebook_code.PREFIX):
        path = notebook_code.current_path(path)
    estimator = notebook_code.defined.get(path) or getattr(module, name, None)
    if not isinstance(estimator, type):
        classes = [other for other in dir(module) if other[:1].isupper()]
        raise InputError(f"{module_name} has no class {name!r}. {suggest(name, classes)}")
    if absent := [needed for needed in _NEEDED[axis] if not hasattr(estimator, needed)]:
        raise InputError(f"{path} has no {absent[0]}() method, which every {axis} needs. Name another class.")
    version, takes_labels = "1" if is_in_notebook else plug_in_version(estimator), not library_of(path)
    # What it keeps is not known, so the worst is assumed.
    return PlugIn(path, axis, path, version=version, takes_labels=takes_labels, keeps_training_rows=True)


def plug_in_version(estimator: Any) -> str:
    """The release of the class's package, and a digest of its source, which its author may be editing."""
    release = getattr(sys.modules[estimator.__module__.partition(".")[0]], "__version__", "0")
    try:
        source = inspect.getsource(estimator)
    except (OSError, TypeError):
        return str(release)
    return f"{release}+{hashlib.sha256(source.encode()).hexdigest()[:8]}"
