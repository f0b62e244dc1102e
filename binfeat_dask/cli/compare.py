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
        typer.Argument(metavar="[FIRST SECOND]", help="Only these two, as in pca+smote+rf none+none+rf."),
    ] = None,
    by: By = None,
    average: Average = "macro",
    rope: Annotated[
        float, typer.Option(metavar="SIZE", help="Differences up to this count as equivalent.")
    ] = 0.01,
    show: Annotated[Part | None, typer.Option(help="One table, in full (default: all).")] = None,
    form: Form = Format.TABLE,
) -> None:
    """Test what each step adds and whether steps interact, or compare two pipelines."""
    from binfeat_dask.cli.comparison_view import show_comparison

    comparison = binfeat_dask.Results(folder).compare(*pipelines or (), by=by, average=average, rope=rope)
    show_comparison(comparison, show, form)
