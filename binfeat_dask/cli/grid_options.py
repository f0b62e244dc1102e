"""Options that say which grid to run and where."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import binfeat_dask

if TYPE_CHECKING:
    from binfeat_dask.experiment.job import Job


def _grid(metavar: str | None, help: str, *flag: str) -> Any:
    return typer.Option(*flag, metavar=metavar, help=help, rich_help_panel="Grid")


Name = Annotated[
    str | None, _grid("NAME", "default (tuned, then study1), tuned, study1 or study2.", "--grid")
]
Extractors = Annotated[str | None, _grid("A,B", "As in 'none,pca,umap(n_neighbors=50),chi2(k=10)>pca'.")]
Oversamplers = Annotated[str | None, _grid("A,B", "As in 'none,smote,rsls'.")]
Classifiers = Annotated[str | None, _grid("A,B", "Names from 'binfeat list', or import paths.")]
Controls = Annotated[bool | None, _grid(None, "Add three plain pipelines (default: in the default grid).")]
Gaps = Annotated[bool | None, _grid(None, "Tell the tuned models which values are missing (default: yes).")]
Ensemble = Annotated[bool | None, _grid(None, "Also combine the pipelines (default: with the tuned models).")]
Folds = Annotated[
    str | None,
    _grid("K|each", "Folds, or one for each group (default: 10; 5 for the tuned grid; fewer if need be)."),
]
Complete = Annotated[
    bool | None, _grid(None, "Run every cell, where a large table's pipelines would race.", "--complete")
]
Repeats = Annotated[int | None, _grid("R", "Repeats of the cross-validation (default: 1).")]
Seed = Annotated[int | None, _grid("S", "The seed of folds and methods (default: 0).")]
Out = Annotated[Path | None, typer.Option(metavar="DIR", help="The store (default: results/NAME).")]
Workers = Annotated[int | None, typer.Option(metavar="N", help="Local workers (default: one a core).")]
Scheduler = Annotated[str | None, typer.Option(metavar="ADDRESS", help="A Dask scheduler, or its file.")]
Timeout = Annotated[float | None, typer.Option(metavar="SECONDS", help="Stop any step after this.")]


def job_from(source: str, **options: Any) -> "Job":
    # A plug-in's module may lie beside the job. Installed packages come first.
    sys.path.append(str(Path(source).absolute().parent))
    return binfeat_dask.Job.from_source(source, **options)
