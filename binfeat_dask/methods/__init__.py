"""Our methods, as scikit-learn and imbalanced-learn estimators. They know nothing of jobs or Dask."""

from binfeat_dask.lazy import lazy_exports
from binfeat_dask.methods.registry import METHODS

_PATHS = [method.path.removeprefix(f"{__name__}.").rpartition(".") for method in METHODS.values()]
_MODULES = {name: module for module, _, name in _PATHS} | {"AdjustedWarning": "adjustments"}

__all__ = list(_MODULES)
__getattr__ = lazy_exports(__name__, _MODULES)
