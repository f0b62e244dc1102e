"""The `panel` command."""

from typing import Annotated, Literal

import typer

import binfeat_dask
from binfeat_dask.cli import grid_options as grid
from binfeat_dask.cli.options import Folder, Form, Format, OfDataset, listed_items


def panel(
    folder: Folder,
    include: Annotated[
        list[str] | None, typer.Option(metavar="A,B", help="Columns that every size must have.")
    ] = None,
    exclude: Annotated[
        list[str] | None,
        typer.Option(metavar="A,B", help="Columns to keep out: names, lab_* or FIRST..LAST."),
    ] = None,
    size: Annotated[
        int | None,
        typer.Option(metavar="N", help="Use so many columns (default: the fewest that are enough)."),
    ] = None,
    points: Annotated[bool, typer.Option("--points", help="Make each model a card of points.")] = False,
    dataset: OfDataset = None,
    show: Annotated[
        Literal["sizes", "columns", "equation"] | None,
        typer.Option(help="One table (default: all for reading; in CSV and JSON, the equation, else sizes)."),
    ] = None,
    workers: grid.Workers = None,
    scheduler: grid.Scheduler = None,
    form: Form = Format.TABLE,
) -> None:
    """Find how few columns are enough, and print that model's equation."""
    from binfeat_dask.cli.panel_view import show_panel

    found = binfeat_dask.panel(
        binfeat_dask.Results(folder),
        dataset=dataset,
        include=listed_items(include or []),
        exclude=listed_items(exclude or []),
        size=size,
        points=points,
        workers=workers,
        scheduler=scheduler,
    )
    show_panel(found, show, form)
