"""Leak-free grids of feature extractors, oversamplers and classifiers for rare classes, on Dask."""

from typing import TYPE_CHECKING

from binfeat_dask.errors import InputError
from binfeat_dask.lazy import lazy_exports

if TYPE_CHECKING:
    from binfeat_dask.analysis.results import Results
    from binfeat_dask.grid.job import Job
    from binfeat_dask.runner.run import dry_run, run

__version__ = "0.1.0"
__all__ = ["InputError", "Job", "Results", "dry_run", "run"]
__getattr__ = lazy_exports(
    __name__, {"Job": "grid.job", "Results": "analysis.results", "run": "runner.run", "dry_run": "runner.run"}
)
