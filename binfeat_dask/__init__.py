"""Leak-free grids of feature extractors, oversamplers and classifiers for rare classes, on Dask."""

from typing import TYPE_CHECKING

from binfeat_dask.errors import DataWarning, InputError, RunError
from binfeat_dask.lazy import lazy_exports

if TYPE_CHECKING:
    from binfeat_dask.experiment.job import Job
    from binfeat_dask.model.classifier import PipelineClassifier
    from binfeat_dask.model.file import load_model
    from binfeat_dask.report.page import figures, write_report
    from binfeat_dask.report.validation_page import write_validation
    from binfeat_dask.workflows.audit import audit
    from binfeat_dask.workflows.dry_run import dry_run
    from binfeat_dask.workflows.export import export
    from binfeat_dask.workflows.panel import panel
    from binfeat_dask.workflows.predict import predict
    from binfeat_dask.workflows.results import Results
    from binfeat_dask.workflows.run import run
    from binfeat_dask.workflows.winner import winner_table

__version__ = "0.2.0"
__all__ = [
    "DataWarning",
    "InputError",
    "Job",
    "PipelineClassifier",
    "Results",
    "RunError",
    "audit",
    "dry_run",
    "export",
    "figures",
    "load_model",
    "panel",
    "predict",
    "run",
    "winner_table",
    "write_report",
    "write_validation",
]
__getattr__ = lazy_exports(
    __name__,
    {
        "Job": "experiment.job",
        "PipelineClassifier": "model.classifier",
        "Results": "workflows.results",
        "audit": "workflows.audit",
        "dry_run": "workflows.dry_run",
        "export": "workflows.export",
        "figures": "report.page",
        "load_model": "model.file",
        "panel": "workflows.panel",
        "predict": "workflows.predict",
        "run": "workflows.run",
        "winner_table": "workflows.winner",
        "write_report": "report.page",
        "write_validation": "report.validation_page",
    },
)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
