"""The `panel` command."""

from typing import Annotated, Literal

import typer

import binfeat_dask
from binfeat_dask.cli import grid_options as grid
from binfeat_dask.cli.options import Folder, Form, Format, OfDataset, listed_items


def panel(
    folder: Folder,
    include: Annotated[
        list[str] | None, typer.Option(metavar="A,B", help="Columns that the panel must include.")
    ] = None,
    exclude: Annotated[
        list[str] | None,
        typer.Option(
            metavar="A,B",
            help="Columns that the panel must not use: names, patterns such as lab_*, or ranges.",
        ),
    ] = None,
    size: Annotated[
        int | None,
        typer.Option(
            metavar="N",
            help=(
                "The number of columns in the panel (default: the fewest that do nearly as well as the "
                "winner)."
            ),
        ),
    ] = None,
    points: Annotated[
        bool, typer.Option("--points", help="Make a points score that can be added up by hand.")
    ] = False,
    dataset: OfDataset = None,
    show: Annotated[
        Literal["sizes", "columns", "equation"] | None,
        typer.Option(
            help=(
                "Show only this table (default: all; in CSV and JSON, the equation, or sizes if there is no "
                "equation)."
            )
        ),
    ] = None,
    workers: grid.Workers = None,
    scheduler: grid.Scheduler = None,
    form: Form = Format.TABLE,
) -> None:
    """Find a panel, a small model that does nearly as well as the winner, and print its equation."""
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
