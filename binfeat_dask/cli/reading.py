"""The commands that start from a store."""

from typing import Annotated, Any, Literal

import typer

import binfeat_dask
from binfeat_dask.cli.options import (
    Average,
    By,
    Cutoff,
    Folder,
    Form,
    Format,
    MinSensitivity,
    Named,
    OfDataset,
    Subgroup,
    Top,
    joined,
)
from binfeat_dask.errors import InputError


def status(folder: Folder, form: Form = Format.TABLE) -> None:
    """Show how far a run has come: how many cells are done, have failed and remain."""
    from binfeat_dask.cli.output import print_table

    print_table(binfeat_dask.Results(folder).status(), form)


def summary(
    folder: Folder,
    by: By = None,
    top: Top = None,
    average: Average = "macro",
    layout: Annotated[
        Literal["ranked", "outcomes", "sizes", "winner", "sites", "scores", "importance", "equation"] | None,
        typer.Option(
            help=(
                "What to show. ranked: the ranking (the default). outcomes: one line for each outcome. "
                "sizes: each selector's score by the number of columns kept. winner: its sensitivity, "
                "specificity and calibration. sites: its figures at each site. scores: how it compares with "
                "existing scores. importance: the columns that it relies on. equation: its coefficients."
            )
        ),
    ] = None,
    pipeline: Named = None,
    dataset: OfDataset = None,
    subgroup: Subgroup = None,
    cutoff: Cutoff = None,
    min_sensitivity: MinSensitivity = None,
    form: Form = Format.TABLE,
) -> None:
    """Show a run's ranking and its conclusion again, or the winner's figures in detail."""
    from binfeat_dask.cli import views, winner_view
    from binfeat_dask.cli.output import print_table

    results = binfeat_dask.Results(folder)
    of_winner = (subgroup, cutoff, min_sensitivity) != (None, None, None)
    layout = layout or ("winner" if of_winner or pipeline else "ranked")
    is_validation = layout in ("winner", "sites", "scores")
    is_unfit = (of_winner and not is_validation) or (subgroup and layout != "winner")
    if is_unfit or (pipeline and layout in ("ranked", "outcomes", "sizes")):
        raise InputError(
            f"--layout {layout} cannot be combined with the --pipeline, --subgroup, --cutoff or "
            "--min-sensitivity that was given. Leave --layout out to see that model's figures."
        )
    chosen: dict[str, Any] = {"dataset": dataset, "by": by, "average": average}
    if is_validation:
        chosen |= {"show": "performance" if layout == "winner" else layout, "subgroup": joined(subgroup)}
        table = binfeat_dask.winner_table(
            results, pipeline, cutoff=cutoff, min_sensitivity=min_sensitivity, **chosen
        )
        winner_view.show_winner(table, layout, form)
    elif layout == "outcomes":
        lines = results.outcomes(by, average)
        print_table(lines[lines["dataset"] == dataset] if dataset else lines, form)
    elif layout == "importance":
        winner_view.show_importance(results.importance(pipeline, **chosen), top, form)
    elif layout == "equation":
        from binfeat_dask.cli.panel_view import show_equation

        show_equation(results.equation(pipeline, **chosen), form)
    else:
        views.show_summary(results, by, top, average, layout, form, dataset)


def query(
    folder: Folder, sql: Annotated[str, typer.Argument(metavar="SQL")], form: Form = Format.TABLE
) -> None:
    """Run DuckDB's SQL over the tables cells, predictions, adjustments, rows, features and summary."""
    from binfeat_dask.cli.output import print_table

    print_table(binfeat_dask.Results(folder).query(sql), form)


def features(
    folder: Folder,
    show: Annotated[
        Literal["associations", "chosen", "stability", "agreement"] | None,
        typer.Option(
            help=(
                "Show only this table (default: all on screen; in other formats, chosen if a selector ran, "
                "or else associations)."
            )
        ),
    ] = None,
    top: Top = None,
    form: Form = Format.TABLE,
) -> None:
    """Show how each column alone goes with the outcome, and how often the selectors chose it."""
    from binfeat_dask.cli.features_view import show_features

    show_features(binfeat_dask.Results(folder), show, top, form)
