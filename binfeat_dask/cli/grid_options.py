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
    str | None,
    _grid(
        "NAME",
        "Which pipelines to try: tuned (plain models only, and quick), study1 (extractors and "
        "oversamplers), study2 (selectors and resampling), or default (tuned, then study1).",
        "--grid",
    ),
]
Extractors = Annotated[
    str | None,
    _grid(
        "A,B",
        "The methods that condense or select columns, as in 'none,pca,umap(n_neighbors=50)'. "
        "'chi2(k=10)>pca' runs one after the other.",
    ),
]
Oversamplers = Annotated[
    str | None,
    _grid("A,B", "The methods that even out the classes in the training rows, as in 'none,smote,rsls'."),
]
Classifiers = Annotated[
    str | None,
    _grid("A,B", "The classifiers to try: names from 'binfeat list', or import paths of your own."),
]
Controls = Annotated[
    bool | None,
    _grid(
        None,
        "Add three plain models that allow for a rare class, to compare the others with. A plain model is a "
        "classifier with no extractor and no oversampler (default: on in the default grid).",
    ),
]
Gaps = Annotated[
    bool | None,
    _grid(
        None,
        "Let the tuned models use the fact that a value is missing, besides its imputed value (default: "
        "yes).",
    ),
]
Ensemble = Annotated[
    bool | None,
    _grid(
        None,
        "Also try the ensemble, a weighted average of the pipelines' risks (default: on if the grid has the "
        "tuned models).",
    ),
]
Folds = Annotated[
    str | None,
    _grid(
        "K|each",
        "The number of cross-validation folds; 'each' tests on each group in turn (default: 10, or 5 for "
        "the tuned grid, or fewer if the data are too few).",
    ),
]
Complete = Annotated[
    bool | None,
    _grid(
        None,
        "Run every pipeline on every fold. Otherwise, on a large table, those that fall clearly behind are "
        "stopped early.",
        "--complete",
    ),
]
Repeats = Annotated[
    int | None,
    _grid("R", "How many times to do the cross-validation, each time with new folds (default: 1)."),
]
Seed = Annotated[int | None, _grid("S", "The random seed for the folds and the methods (default: 0).")]
Out = Annotated[
    Path | None,
    typer.Option(metavar="DIR", help="The store: the folder for the results (default: results/NAME)."),
]
Workers = Annotated[
    int | None,
    typer.Option(metavar="N", help="How many processes to run on this machine (default: one for each core)."),
]
Scheduler = Annotated[
    str | None,
    typer.Option(metavar="ADDRESS", help="Run on a Dask cluster: give its scheduler's address or file."),
]
Timeout = Annotated[
    float | None,
    typer.Option(metavar="SECONDS", help="Stop any one step, such as a fit, that takes longer than this."),
]


def job_from(source: str, **options: Any) -> "Job":
    # A plug-in's module may lie beside the job. Installed packages come first.
    sys.path.append(str(Path(source).absolute().parent))
    return binfeat_dask.Job.from_source(source, **options)
