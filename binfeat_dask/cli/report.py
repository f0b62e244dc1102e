"""The `report` command."""

from pathlib import Path
from typing import Annotated

import typer

import binfeat_dask
from binfeat_dask.cli.options import (
    Average,
    By,
    Cutoff,
    Figures,
    Folder,
    MinSensitivity,
    Named,
    Subgroup,
    joined,
)


def report(
    folder: Folder,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Where to write it (default: DIR/report.html).")
    ] = None,
    pipeline: Named = None,
    by: By = None,
    average: Average = "macro",
    subgroup: Subgroup = None,
    cutoff: Cutoff = None,
    min_sensitivity: MinSensitivity = None,
    figures: Figures = None,
    importance: Annotated[
        bool,
        typer.Option(
            help=(
                "Show the columns that the winner relies on. The first time, this takes longer, as the "
                "winner is fitted again."
            )
        ),
    ] = True,
) -> None:
    """Write one HTML file with the answer, figures, tables and a methods paragraph, and print its path."""
    from binfeat_dask.report.page import write_report

    path = write_report(
        binfeat_dask.Results(folder),
        out,
        pipeline=pipeline,
        by=by,
        cutoff=cutoff,
        average=average,
        subgroup=joined(subgroup),
        min_sensitivity=min_sensitivity,
        figures=figures,
        importance=importance,
    )
    print(path)
