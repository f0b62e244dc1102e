"""The `binfeat` command. Each command imports what it needs, so that asking for help is quick."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

import binfeat_dask
from binfeat_dask.cli.options import Folder, Form, Format, Source, with_data_options
from binfeat_dask.errors import InputError, RunError
from binfeat_dask.text import printable

if TYPE_CHECKING:
    from binfeat_dask.grid.job import Job

FAILED_CELLS, BAD_INPUT = 1, 2

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)


def _grid(metavar: str, help: str) -> Any:
    return typer.Option(metavar=metavar, help=help, rich_help_panel="Grid")


def _print_version(asked: bool) -> None:
    if asked:
        print(f"binfeat {binfeat_dask.__version__}")
        raise typer.Exit


@app.callback()
def _main_options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version.")
    ] = False,
) -> None:
    """Find which extractor or selector, oversampler and classifier works on your data, without leaks."""


def _job(source: str, **options: Any) -> "Job":
    # A plug-in's module may lie beside the job, or in the current folder. Installed packages come first.
    sys.path += [str(Path(source).absolute().parent), str(Path.cwd())]
    return binfeat_dask.Job.from_source(source, **options)


@app.command()
@with_data_options
def run(
    source: Source,
    extractors: Annotated[
        str | None, _grid("A,B", "As in 'none,pca,umap(n_neighbors=50),chi2(k=10)>pca'.")
    ] = None,
    oversamplers: Annotated[str | None, _grid("A,B", "As in 'none,smote,rsls'.")] = None,
    classifiers: Annotated[str | None, _grid("A,B", "Names from 'binfeat list', or import paths.")] = None,
    folds: Annotated[int | None, _grid("K", "Folds (default: 10, or as many as the data allows).")] = None,
    repeats: Annotated[int | None, _grid("R", "Repeats of the cross-validation (default: 1).")] = None,
    seed: Annotated[int | None, _grid("S", "The seed of folds and methods (default: 0).")] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The store (default: results/NAME).")
    ] = None,
    workers: Annotated[
        int | None, typer.Option(metavar="N", help="Local workers (default: one a core).")
    ] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="A Dask scheduler, or its file.")
    ] = None,
    timeout: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="Stop any step after this.")
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only count cells and shared steps.")] = False,
    form: Form = Format.TABLE,
    **data: Any,
) -> None:
    """Run a grid, or the part of it that its store lacks. Flags override a job file."""
    from binfeat_dask.analysis.summary import DEFAULT_METRIC
    from binfeat_dask.cli.output import print_table
    from binfeat_dask.cli.views import show_summary

    grid = {"extractors": extractors, "oversamplers": oversamplers, "classifiers": classifiers}
    folding = {"folds": folds, "repeats": repeats, "seed": seed}
    job = _job(
        source, out=out, workers=workers, scheduler=scheduler, timeout=timeout, **grid, **folding, **data
    )
    if dry_run:
        print_table(binfeat_dask.dry_run(job), form)
        return
    results = binfeat_dask.run(job)
    show_summary(results, DEFAULT_METRIC, None, "macro", "ranked", form)
    if results.n_failed:
        raise typer.Exit(FAILED_CELLS)


@app.command()
@with_data_options
def inspect(source: Source, form: Form = Format.TABLE, **data: Any) -> None:
    """Show a file as a run would see it."""
    from binfeat_dask.cli.views import show_description
    from binfeat_dask.datasets.describe import describe

    job = _job(source, **data)
    name, *others = job.datasets
    if others:
        raise InputError(f"{source} has {len(job.datasets)} datasets. Inspect one by its file or name.")
    show_description(describe(job.load(name)), form)


@app.command("list")
def list_(form: Form = Format.TABLE) -> None:
    """List the methods, with their parameters, and the built-in datasets."""
    from binfeat_dask.cli.output import print_table
    from binfeat_dask.cli.views import catalogue

    print_table(catalogue(), form)


@app.command()
def status(folder: Folder, form: Form = Format.TABLE) -> None:
    """Count the cells that are done, have failed and remain, also during a run."""
    from binfeat_dask.cli.output import print_table

    print_table(binfeat_dask.Results(folder).status(), form)


Top = Annotated[
    int | None,
    typer.Option(min=0, metavar="N", help="Rows of each ranking; 0 is all (default: 10 on screen)."),
]


@app.command()
def summary(
    folder: Folder,
    by: Annotated[
        str, typer.Option(metavar="METRIC", help="A metric, or a sum: accuracy+f1.")
    ] = "balanced_accuracy",
    top: Top = None,
    average: Annotated[Literal["macro", "micro"], typer.Option(help="With more than two classes.")] = "macro",
    layout: Annotated[
        Literal["ranked", "sizes"], typer.Option(help="sizes: selectors against k.")
    ] = "ranked",
    form: Form = Format.TABLE,
) -> None:
    """Rank the pipelines."""
    from binfeat_dask.cli.views import show_summary

    show_summary(binfeat_dask.Results(folder), by, top, average, layout, form)


@app.command()
def query(
    folder: Folder, sql: Annotated[str, typer.Argument(metavar="SQL")], form: Form = Format.TABLE
) -> None:
    """Run DuckDB's SQL over the tables cells, predictions, rows, features and summary."""
    from binfeat_dask.cli.output import print_table

    print_table(binfeat_dask.Results(folder).query(sql), form)


@app.command()
def features(
    folder: Folder,
    show: Annotated[
        Literal["chosen", "stability", "agreement"] | None,
        typer.Option(help="One table (default: all on screen, else chosen)."),
    ] = None,
    top: Top = None,
    form: Form = Format.TABLE,
) -> None:
    """Show which features the selectors chose, how stably, and how far the selectors agree."""
    from binfeat_dask.cli.views import show_features

    show_features(binfeat_dask.Results(folder), show, top, form)


def main() -> None:
    try:
        app()
    except (InputError, RunError) as error:
        print(printable(f"Error: {error}"), file=sys.stderr)
        sys.exit(BAD_INPUT if isinstance(error, InputError) else FAILED_CELLS)
