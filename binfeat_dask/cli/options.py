"""Options that several commands share. Those about the data are made from the fields of `DataSpec`."""

import csv
import inspect
from collections.abc import Callable
from enum import StrEnum
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, Literal, get_origin

import typer

from binfeat_dask.data.spec import DataSpec
from binfeat_dask.errors import InputError


class Format(StrEnum):
    TABLE = "table"
    CSV = "csv"
    JSON = "json"
    MARKDOWN = "markdown"
    LATEX = "latex"

    @property
    def is_for_people(self) -> bool:
        return self not in (Format.CSV, Format.JSON)


Form = Annotated[Format, typer.Option("--format", help="How to write the table.")]
Folder = Annotated[
    Path, typer.Argument(metavar="DIR", help="The store: the folder of results that binfeat run wrote.")
]
Source = Annotated[
    str,
    typer.Argument(
        metavar="SOURCE", help="Your data file, a job file (.toml), or the name of a built-in dataset."
    ),
]

_FIELDS = {name: field for name, field in DataSpec.model_fields.items() if name not in ("path", "folds")}
Average = Annotated[
    Literal["macro", "micro"],
    typer.Option(help="With more than two classes: macro counts each class alike, and micro each row."),
]
By = Annotated[
    str | None,
    typer.Option(
        metavar="METRIC",
        help=(
            "The metric that chooses the winner, or a sum such as accuracy+f1 (default: the one that the "
            "run was given, or else roc_auc, the AUC)."
        ),
    ),
]
Cutoff = Annotated[
    str | None,
    typer.Option(
        metavar="RISK",
        help=(
            "Predict the outcome for rows with at least this risk. Give a number such as 0.2, 'prevalence' "
            "(the default), or 'pipeline' to let the classifier decide by its own rule."
        ),
    ),
]
Top = Annotated[
    int | None,
    typer.Option(
        min=0,
        metavar="N",
        help="How many lines of each ranking to show; 0 shows all (default: 10 on screen).",
    ),
]
Named = Annotated[
    str | None,
    typer.Option(
        metavar="NAME",
        help="The pipeline to use, as in pca+smote+rf, or 'ensemble' or 'panel' (default: the winner).",
    ),
]
OfDataset = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="Which dataset or outcome to use, if the store has several."),
]
Subgroup = Annotated[
    list[str] | None,
    typer.Option(
        metavar="COL|TEST",
        help=(
            "Give the figures for each subgroup too. Name a column, a test such as 'age>=65', or 'groups' "
            "for the run's groups."
        ),
    ),
]
Figures = Annotated[
    Path | None, typer.Option(metavar="DIR", help="Also save every figure here, as SVG and PDF.")
]
MinSensitivity = Annotated[
    float | None,
    typer.Option(metavar="S", help="Choose the cut-off that reaches this sensitivity, such as 0.9."),
]


def _parameter(name: str) -> inspect.Parameter:
    field = _FIELDS[name]
    is_switch = field.annotation == bool | None
    flag = name.replace("_", "-")
    option = typer.Option(
        f"--{flag}/--no-{flag}" if is_switch else f"--{flag}",
        metavar=None if is_switch else field.title,
        help=field.description,
        rich_help_panel="Data",
    )
    kind = (
        field.annotation
        if is_switch
        else list[str] | None
        if get_origin(field.annotation) in (list, dict)
        else str | None
    )
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=Annotated[kind, option]
    )


def listed_items(given: list[str]) -> list[str]:
    """They are parted by commas; one that holds a comma goes in double quotes."""
    return [item.strip() for row in csv.reader(given, skipinitialspace=True) for item in row]


def _value(name: str, given: Any) -> Any:
    if not isinstance(given, list):
        return given
    items = listed_items(given)
    if get_origin(_FIELDS[name].annotation) is list:
        return items
    for item in items:
        if "=" not in item:
            raise InputError(f"--{name} takes {_FIELDS[name].title}, and {item!r} has no '='.")
    return dict(item.rsplit("=", 1) for item in items)


def with_data_options(command: Callable[..., None]) -> Callable[..., None]:
    """Give a flag for each data option to a command, which receives them as `**data`."""

    @wraps(command)
    def with_values(**options: Any) -> None:
        command(
            **{name: _value(name, given) if name in _FIELDS else given for name, given in options.items()}
        )

    own = [p for p in inspect.signature(command).parameters.values() if p.kind != p.VAR_KEYWORD]
    parameters = [*own, *map(_parameter, _FIELDS)]
    with_values.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    with_values.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return with_values


def joined(subgroups: list[str] | None) -> str | None:
    return ",".join(subgroups) if subgroups else None
