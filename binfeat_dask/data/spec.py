"""What a job says about one dataset."""

import re
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, field_validator

from binfeat_dask.data.conditions import Condition

FileFormat = Literal[
    "delimited",
    "excel",
    "parquet",
    "arff",
    "libsvm",
    "npz",
    "rtab",
    "roary",
    "vcf",
    "unitigs",
    "bed",
    "raw",
    "mtx",
    "sav",
    "dta",
    "sas7bdat",
    "xpt",
]
AUTO = "auto"
NONE = "none"
# As the number of folds: leave each group out in turn.
EACH = "each"
Folds = int | Literal["each"]


class DataSpec(BaseModel):
    """Where a dataset is and how to read it. With no `path` it is built in, or came from Python."""

    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    path: Path | None = Field(default=None, title="FILE", description="The table of features.")
    target: str | None = Field(
        default=None,
        title="A,B*",
        description="The column to predict, or a test on it such as 'LET_IS > 0'. Several are each run.",
    )
    outcomes: list[str] = Field(
        default=[], title="A,B*", description="Further outcomes, which are not run and are never features."
    )
    one_hot: bool | None = Field(
        default=None, title="BOOL", description="Take the target's 0/1 columns as the classes of one outcome."
    )
    breakpoints: list[str] = Field(
        default=[],
        title="S/R,COL=S/R",
        description="Read MICs as susceptible up to S, resistant from R, and intermediate between.",
    )
    labels: Path | None = Field(
        default=None,
        title="FILE",
        description="A file that holds the target, joined on sample id or by line.",
    )
    positive: str | None = Field(
        default=None,
        title="VALUE",
        description="The class to detect, against all others (default: 1, yes, R and such, or the minority).",
    )
    drop: list[str] = Field(
        default=[], title="A,B*", description="Columns to leave out: names, patterns or FIRST..LAST ranges."
    )
    keep: list[str] = Field(
        default=[],
        title="A,B*",
        description="Columns to use although dropped or set aside; COL=999 keeps 999 as a number.",
    )
    groups: str | None = Field(
        default=None,
        title="COL|FILE|auto|none",
        description="What to keep within one fold; auto derives lineages (default for genes and variants).",
    )
    smiles: str | None = Field(
        default=None,
        title="COL",
        description="A column of SMILES, for Morgan fingerprints and scaffold groups.",
    )
    holdout: str | None = Field(
        default=None,
        title="FILE|COL=VALUE",
        description="Rows to keep out of the grid and score the winner on once: a file, or a test.",
    )
    baseline: list[str] = Field(
        default=[], title="A,B*", description="Also fit a model on only these columns, dropped ones too."
    )
    score: list[str] = Field(
        default=[],
        title="A,B=percent",
        description="Existing scores to compare with as published: points, a risk from 0 to 1, or a percent.",
    )
    folds: Folds | None = Field(default=None, title="K", description="The number of folds for this dataset.")
    groups_column: str | None = Field(
        default=None, title="COL", description="Which column of a --groups file holds the groups."
    )
    id: str | None = Field(
        default=None, title="COL|none", description="The column of sample ids; none joins files by line."
    )
    relabel: dict[str, str] = Field(
        default={},
        title="OLD=NEW,...",
        description="Rename or merge classes, as in NF=S; OLD=NA leaves a class out.",
    )
    where: list[str] = Field(
        default=[],
        title="TEST,...",
        description="Use only rows that pass every test, as in 'site=A|B,age>=65'.",
    )
    kinds: dict[str, str] = Field(
        default={},
        title="COL=KIND,...",
        description="State columns' kinds: binary, number, category or presence.",
    )
    missing: list[str] = Field(
        default=[], title="A,COL=B", description="Further values that mean missing, in all columns or in one."
    )
    file_format: FileFormat | None = Field(
        default=None,
        title="NAME",
        description="The data file's format, if its name and first lines do not tell.",
    )
    column_names: Path | None = Field(
        default=None, title="FILE", description="The names of a sparse matrix's columns, one a line."
    )
    separator: str | None = Field(
        default=None,
        title="CHAR",
        description="What separates the data file's cells: a character, tab or space.",
    )
    decimal: Literal["point", "comma"] | None = Field(
        default=None, title="point|comma", description="The decimal mark."
    )
    header: bool | None = Field(
        default=None, title="BOOL", description="Whether the data file's first row names the columns."
    )
    skip_rows: int | None = Field(
        default=None, ge=0, title="N", description="How many rows lie above the data file's table."
    )
    sheet: str | None = Field(default=None, title="NAME", description="The data file's Excel sheet.")
    encoding: str | None = Field(
        default=None, title="NAME", description="The encoding of text files, such as cp1252 (default: UTF-8)."
    )
    insist: bool | None = Field(
        default=None,
        title="BOOL",
        description="Score new or held-out rows that seem to be in other units or to name genes differently.",
    )

    @field_validator("target", mode="before")
    @classmethod
    def _listed(cls, target: object) -> object:
        if not isinstance(target, list | tuple):
            return target
        return ",".join(
            '"{}"'.format(item.replace('"', '""')) if "," in item and len(target) > 1 else item
            for item in map(str, target)
        )

    def relative_to(self, folder: Path) -> "DataSpec":
        """The same dataset with its files' names taken from `folder`."""
        groups = self.groups
        if groups and groups not in (AUTO, NONE) and (folder / groups).is_file():
            groups = str(folder / groups)
        holdout = self.holdout
        if holdout and (file := self.holdout_file(folder)):
            holdout = str(file)
        files = {"path": self.path, "labels": self.labels, "column_names": self.column_names}
        resolved = {field: file and folder / file.expanduser() for field, file in files.items()}
        return self.model_copy(update={**resolved, "groups": groups, "holdout": holdout})

    def holdout_file(self, folder: Path = Path()) -> Path | None:
        """None if there is no holdout, or it is a test on rows."""
        if not self.holdout:
            return None
        path = folder / self.holdout
        if path.is_file():
            return path
        return None if Condition.parse(self.holdout) else folder / Path(self.holdout).expanduser()


def default_name(path: Path | str) -> str:
    """A dataset's name from its file's: no suffixes, and safe as a folder name.

    >>> default_name("in/Z-Alizadeh sani v1.2.csv.gz")
    'Z-Alizadeh_sani_v1.2'
    """
    stem = re.sub(r"(?<=.)(\.[A-Za-z]\w*)+$", "", Path(path).name)
    return re.sub(r"[^\w.-]+", "_", stem).strip("._-") or "data"
