"""The `compare` command."""

from typing import Annotated, Literal

import typer

import binfeat_dask
from binfeat_dask.cli.options import Average, By, Folder, Form, Format

Part = Literal["effects", "interaction", "novelty", "best_extractor", "pair", "wilcoxon", "friedman", "power"]


def compare(
    folder: Folder,
    pipelines: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[FIRST SECOND]",
            help="Compare only these two pipelines, as in pca+smote+rf none+none+rf.",
        ),
    ] = None,
    by: By = None,
    average: Average = "macro",
    rope: Annotated[
        float,
        typer.Option(
            metavar="SIZE", help="The largest difference in the metric that is too small to matter."
        ),
    ] = 0.01,
    show: Annotated[
        Part | None,
        typer.Option(help="Show only this table, with all its lines (default: all tables, in brief)."),
    ] = None,
    form: Form = Format.TABLE,
) -> None:
    """Test whether each extractor, oversampler and classifier helps, or compare two pipelines."""
    from binfeat_dask.cli.comparison_view import show_comparison

    comparison = binfeat_dask.Results(folder).compare(*pipelines or (), by=by, average=average, rope=rope)
    show_comparison(comparison, show, form)
