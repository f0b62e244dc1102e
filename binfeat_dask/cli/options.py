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
Folder = Annotated[Path, typer.Argument(metavar="DIR", help="A run's --out folder.")]
Source = Annotated[
    str, typer.Argument(metavar="SOURCE", help="A job file, a data file or a built-in dataset.")
]

_FIELDS = {name: field for name, field in DataSpec.model_fields.items() if name not in ("path", "folds")}
Average = Annotated[Literal["macro", "micro"], typer.Option(help="With more than two classes.")]
By = Annotated[
    str | None,
    typer.Option(
        metavar="METRIC", help="Rank by a metric, or a sum: accuracy+f1 (default: the store's, or roc_auc)."
    ),
]
Cutoff = Annotated[
    str | None,
    typer.Option(
        metavar="RISK",
        help="Call positive from this risk, the 'prevalence' (default), or as the 'pipeline' does.",
    ),
]
Top = Annotated[
    int | None,
    typer.Option(min=0, metavar="N", help="Rows of each ranking; 0 is all (default: 10 on screen)."),
]
Named = Annotated[str | None, typer.Option(metavar="NAME", help="As in pca+smote+rf (default: the winner).")]
OfDataset = Annotated[str | None, typer.Option(metavar="NAME", help="One of the store's datasets.")]
Subgroup = Annotated[
    list[str] | None,
    typer.Option(metavar="COL|TEST", help="Break the figures down by a column, 'age>=65' or 'groups'."),
]
Figures = Annotated[
    Path | None, typer.Option(metavar="DIR", help="Also save every figure here, as SVG and PDF.")
]
MinSensitivity = Annotated[
    float | None, typer.Option(metavar="S", help="Choose the cut-off that reaches this sensitivity.")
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
