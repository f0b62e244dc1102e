"""Leak-free grids of feature extractors, oversamplers and classifiers for rare classes, on Dask."""

from typing import TYPE_CHECKING

from binfeat_dask.errors import InputError, RunError
from binfeat_dask.lazy import lazy_exports

if TYPE_CHECKING:
    from binfeat_dask.analysis.results import Results
    from binfeat_dask.grid.job import Job
    from binfeat_dask.model.classifier import PipelineClassifier
    from binfeat_dask.report.page import write_report
    from binfeat_dask.runner.audit import audit
    from binfeat_dask.runner.predict import predict
    from binfeat_dask.runner.run import dry_run, run
    from binfeat_dask.runner.winner import winner_table

__version__ = "0.1.0"
__all__ = [
    "InputError",
    "Job",
    "PipelineClassifier",
    "Results",
    "RunError",
    "audit",
    "dry_run",
    "predict",
    "run",
    "winner_table",
    "write_report",
]
__getattr__ = lazy_exports(
    __name__,
    {
        "Job": "grid.job",
        "PipelineClassifier": "model.classifier",
        "Results": "analysis.results",
        "audit": "runner.audit",
        "dry_run": "runner.run",
        "predict": "runner.predict",
        "run": "runner.run",
        "winner_table": "runner.winner",
        "write_report": "report.page",
    },
)
