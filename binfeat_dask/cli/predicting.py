"""The commands that deliver a model."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

import binfeat_dask
from binfeat_dask.cli.options import (
    By,
    Cutoff,
    Figures,
    Folder,
    Form,
    Format,
    MinSensitivity,
    Named,
    OfDataset,
    Subgroup,
    joined,
    with_data_options,
)
from binfeat_dask.errors import InputError
from binfeat_dask.text import printable

Shift = Annotated[
    float | None,
    typer.Option(
        metavar="X",
        help=(
            "Add this to the log-odds of every risk, for a place where the outcome is more or less common. "
            "predict --target says what number to give."
        ),
    ),
]


@with_data_options
def predict(
    model: Annotated[
        Path,
        typer.Argument(
            metavar="DIR|MODEL", help="The store that binfeat run wrote, or a file from binfeat export."
        ),
    ],
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A file of new rows, such as new patients.")],
    pipeline: Named = None,
    dataset: OfDataset = None,
    by: By = None,
    cutoff: Cutoff = None,
    min_sensitivity: MinSensitivity = None,
    shift_intercept: Shift = None,
    explain: Annotated[
        bool,
        typer.Option(
            "--explain", help="For each row, name the columns that raised and lowered its risk most."
        ),
    ] = False,
    subgroup: Subgroup = None,
    show: Annotated[
        Literal["rows", "performance", "sites", "scores"],
        typer.Option(help="With --target: which table to print."),
    ] = "rows",
    report: Annotated[
        Path | None, typer.Option(metavar="FILE", help="With --target: write the tables and figures as HTML.")
    ] = None,
    figures: Figures = None,
    form: Form = Format.TABLE,
    **data: Any,
) -> None:
    """Give each new row its risk and its predicted class, from the winner or an exported model.

    If the new rows' outcomes are known, name their column with --target for an external validation.
    """
    from binfeat_dask.cli.output import print_table, tell

    if figures and not report:
        raise InputError("--figures saves the figures of a report, so it needs --report FILE too.")
    prediction = binfeat_dask.predict(
        model,
        file,
        pipeline,
        dataset=dataset,
        by=by,
        cutoff=cutoff,
        min_sensitivity=min_sensitivity,
        shift_intercept=shift_intercept,
        subgroup=joined(subgroup),
        explain=explain,
        **data,
    )
    found = prediction.validation
    if found is None and (show != "rows" or report):
        raise InputError(
            "no new row has a known outcome to check the model against. Name the outcome's column with "
            "--target."
        )
    if report:
        tell(f"Wrote {binfeat_dask.write_validation(prediction, report, figures=figures)}.")
    print_table(found.table(show) if found and show != "rows" else prediction.rows, form)
    if found and show == "rows":
        tell("\nOn the labelled rows, with 95% intervals:")
        with redirect_stdout(sys.stderr):
            print_table(found.table("performance"), Format.TABLE)


def export(
    folder: Folder,
    out: Annotated[Path, typer.Option(metavar="FILE", help="The file to write, such as ward.binfeat.")],
    pipeline: Named = None,
    dataset: OfDataset = None,
    by: By = None,
    cutoff: Cutoff = None,
    min_sensitivity: MinSensitivity = None,
    shift_intercept: Shift = None,
    with_rows: Annotated[
        bool,
        typer.Option(
            "--with-rows",
            help=(
                "Allow a model that contains training rows, as kernel models do. Guard such a file as you "
                "do the data."
            ),
        ),
    ] = False,
) -> None:
    """Save the model as one file to hand over. It works without your data, and holds no patient's row."""
    model = binfeat_dask.export(
        binfeat_dask.Results(folder),
        out,
        pipeline,
        dataset=dataset,
        by=by,
        cutoff=cutoff,
        min_sensitivity=min_sensitivity,
        shift_intercept=shift_intercept,
        with_rows=with_rows,
    )
    print(printable(str(model)))
