"""The commands that read data and run grids."""

import io
import re
from contextlib import nullcontext, redirect_stderr
from typing import Annotated, Any

import typer

import binfeat_dask
from binfeat_dask.cli import grid_options as grid
from binfeat_dask.cli.options import By, Cutoff, Form, Format, Source, with_data_options
from binfeat_dask.errors import InputError

FAILED_CELLS = 1


@with_data_options
def run(
    source: Source,
    name: grid.Name = None,
    extractors: grid.Extractors = None,
    oversamplers: grid.Oversamplers = None,
    classifiers: grid.Classifiers = None,
    controls: grid.Controls = None,
    gaps: grid.Gaps = None,
    ensemble: grid.Ensemble = None,
    complete: grid.Complete = None,
    folds: grid.Folds = None,
    repeats: grid.Repeats = None,
    seed: grid.Seed = None,
    by: By = None,
    cutoff: Cutoff = None,
    pipeline: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Score this pipeline on the holdout, in place of the winner."),
    ] = None,
    out: grid.Out = None,
    workers: grid.Workers = None,
    scheduler: grid.Scheduler = None,
    timeout: grid.Timeout = None,
    replace: Annotated[
        bool | None,
        typer.Option(
            help=(
                "If the store holds results that this job cannot add to, move them to DIR/replaced and go on."
            )
        ),
    ] = None,
    quiet: Annotated[bool, typer.Option("--quiet", help="Print only the table, and any errors.")] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Check the job and count the work, without fitting anything.")
    ] = False,
    form: Form = Format.TABLE,
    **data: Any,
) -> None:
    """Cross-validate many pipelines on your data, and say which is best and what to expect of it.

    A run that was stopped goes on where it left off. Options given here override those in a job file.
    """
    axes = {"extractors": extractors, "oversamplers": oversamplers, "classifiers": classifiers}
    place = {"out": out, "workers": workers, "scheduler": scheduler, "timeout": timeout}
    options = {"controls": controls, "folds": folds, "repeats": repeats, "seed": seed} | axes | place | data
    options |= {
        "grid": name,
        "gaps": gaps,
        "ensemble": ensemble,
        "complete": complete,
        "by": by,
        "cutoff": cutoff,
        "replace": replace,
    }
    if dry_run:
        from binfeat_dask.cli.output import print_table

        print_table(binfeat_dask.dry_run(grid.job_from(source, **options), quiet=quiet), form)
        return
    if not (scheduler or source.lower().endswith(".toml")):
        _load_methods_meanwhile(name, controls, extractors, oversamplers, classifiers)
    job = grid.job_from(source, **options)
    results = binfeat_dask.run(job, pipeline=pipeline, quiet=quiet)

    from binfeat_dask.cli.views import show_summary

    # The verdicts give the causes of failed cells, which are errors.
    with redirect_stderr(io.StringIO()) if quiet and not results.n_failed else nullcontext():
        show_summary(results, None, None, "macro", "ranked", form, pipeline=pipeline)
    if results.n_failed:
        raise typer.Exit(FAILED_CELLS)


def _load_methods_meanwhile(name: str | None, controls: bool | None, *axes: str | None) -> None:
    """Their imports then overlap those that reading the job needs."""
    from binfeat_dask.engine import forkserver
    from binfeat_dask.experiment.grids import named_grids
    from binfeat_dask.methods.registry import METHODS

    grids = named_grids(name, any(axes), controls)
    text = " ".join(given or usual for one in grids for given, usual in zip(axes, one.axes, strict=True))
    forkserver.start(METHODS[word] for word in re.findall(r"[\w.]+", text) if word in METHODS)


@with_data_options
def audit(
    source: Source,
    extractors: grid.Extractors = None,
    oversamplers: grid.Oversamplers = None,
    classifiers: grid.Classifiers = None,
    folds: grid.Folds = None,
    repeats: grid.Repeats = None,
    seed: grid.Seed = None,
    shuffles: Annotated[
        int | None,
        typer.Option(
            metavar="N",
            help="How many times to shuffle the outcomes at random (default: 3, or fewer on a large table).",
        ),
    ] = None,
    out: grid.Out = None,
    workers: grid.Workers = None,
    scheduler: grid.Scheduler = None,
    timeout: grid.Timeout = None,
    form: Form = Format.TABLE,
    **data: Any,
) -> None:
    """Show how much common mistakes, such as oversampling before the split, would inflate your score."""
    from binfeat_dask.cli.output import print_table, tell, tell_sentences

    axes = {"extractors": extractors, "oversamplers": oversamplers, "classifiers": classifiers}
    place = {"out": out, "workers": workers, "scheduler": scheduler, "timeout": timeout}
    job = grid.job_from(source, folds=folds, repeats=repeats, seed=seed, **axes, **place, **data)
    table = binfeat_dask.audit(job, shuffles=shuffles)
    if form == Format.TABLE:
        case = ["dataset", "positive", "extractor", "oversampler", "classifier"]
        for (dataset, positive, *labels), part in table.groupby(case, sort=False, dropna=False):
            basis = f"positive class {positive}" if isinstance(positive, str) else "macro average"
            tell(f"\n{dataset} ({basis}): {'+'.join(labels)}")
            shown = part.drop(columns=case)
            print_table(shown.rename(columns=lambda name: "added" if "_added" in name else name), form)
    else:
        print_table(table, form)
    tell_sentences(
        [
            "The protocol 'right' learns from training rows only. Each other protocol makes the mistake "
            "that it is named after, and 'added' is how much that raises the score. Only the line with true "
            "labels and the right protocol estimates real performance.",
            "With shuffled labels the outcomes were dealt out at random, so there is nothing to learn. Any "
            "score that clearly beats chance there comes from the mistake.",
        ]
    )
    if table["accuracy"].isna().any():
        raise typer.Exit(FAILED_CELLS)


@with_data_options
def inspect(source: Source, form: Form = Format.TABLE, **data: Any) -> None:
    """Show how a data file is read, column by column, or describe an exported model."""
    from binfeat_dask.cli.inspect_view import show_description, show_model

    if source.endswith(".binfeat"):
        show_model(source, form)
        return
    from binfeat_dask.cli.output import tell
    from binfeat_dask.data.describe import describe
    from binfeat_dask.data.once import reading_once

    job = grid.job_from(source, **data)
    if len(job.datasets) > 1:
        raise InputError(f"{source} has {len(job.datasets)} datasets. Inspect one by its file or name.")
    with reading_once():
        job.find_outcomes()
        name, *others = job.specs
        if others or job.skipped:
            tell(f"This is {name}, the first of {len(job.specs):,} outcomes that can be run.")
        show_description(describe(job.load(name)), form)


def list_(form: Form = Format.TABLE) -> None:
    """List the methods, with their default hyperparameters, and the built-in datasets."""
    from binfeat_dask.cli.catalogue import catalogue
    from binfeat_dask.cli.output import print_table, tell_sentences

    print_table(catalogue(), form)
    tell_sentences(
        [
            "Give these names to --extractors, --oversamplers and --classifiers. The parameters are each "
            "method's default hyperparameters; to change one, write it as in 'knn(n_neighbors=9)'.",
            "To try a built-in dataset, give its name in place of a file, as in: binfeat run spect",
        ]
    )
