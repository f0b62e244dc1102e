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
        description=(
            "The outcome to predict: a column, or a test on one such as 'stay > 7'. If you name several, "
            "each gets its own models."
        ),
    )
    outcomes: list[str] = Field(
        default=[],
        title="A,B*",
        description="Other outcome columns. They are not predicted, and are never used to predict.",
    )
    one_hot: bool | None = Field(
        default=None,
        title="BOOL",
        description="Read the 0/1 columns in --target as one outcome, with a column for each class.",
    )
    breakpoints: list[str] = Field(
        default=[],
        title="S/R,COL=S/R",
        description=(
            "Turn MICs into classes: susceptible up to S, resistant from R, and intermediate between, as in "
            "0.06/1."
        ),
    )
    labels: Path | None = Field(
        default=None,
        title="FILE",
        description=(
            "A second file that holds the outcome. Its rows are matched by sample id, or else in order."
        ),
    )
    positive: str | None = Field(
        default=None,
        title="VALUE",
        description=(
            "The value of the outcome that marks a case; all other rows are non-cases (default: 1, yes, R "
            "or the like, or else the rarer value)."
        ),
    )
    drop: list[str] = Field(
        default=[],
        title="A,B*",
        description=(
            "Columns to leave out, such as any recorded after the outcome: names, patterns such as lab_*, "
            "or FIRST..LAST ranges."
        ),
    )
    keep: list[str] = Field(
        default=[],
        title="A,B*",
        description=(
            "Columns to use even though they were dropped or set aside. COL=999 reads 999 in that column as "
            "a number, and not as a missing value."
        ),
    )
    groups: str | None = Field(
        default=None,
        title="COL|FILE|auto|none",
        description=(
            "The patient, site or family of each row. A group is never split between training and testing. "
            "auto works out lineages from the data (the default for genes and variants)."
        ),
    )
    smiles: str | None = Field(
        default=None,
        title="COL",
        description=(
            "A column of molecules written as SMILES. They become Morgan fingerprints, and are grouped by "
            "scaffold."
        ),
    )
    holdout: str | None = Field(
        default=None,
        title="FILE|COL=VALUE",
        description=(
            "Rows that play no part in choosing or fitting the winner, and on which it is then scored once: "
            "a file, or a test such as 'year>=2023'."
        ),
    )
    baseline: list[str] = Field(
        default=[],
        title="A,B*",
        description=(
            "Compare the winner with a simple model of only these columns, which may be dropped ones."
        ),
    )
    score: list[str] = Field(
        default=[],
        title="A,B=percent",
        description=(
            "Columns that hold an existing score, to compare the winner with. Each is used as it is: as "
            "points, a risk from 0 to 1, or a percent."
        ),
    )
    folds: Folds | None = Field(default=None, title="K", description="The number of folds for this dataset.")
    groups_column: str | None = Field(
        default=None, title="COL", description="Which column of a --groups file holds the groups."
    )
    id: str | None = Field(
        default=None,
        title="COL|none",
        description="The column of sample ids. With none, the files' rows are matched in order.",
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
        description=(
            "Say how to read a column: as binary, number, category, or presence (a blank means absent)."
        ),
    )
    missing: list[str] = Field(
        default=[],
        title="A,COL=B",
        description=(
            "Further codes for a missing value, in all columns (as in unknown) or in one (as in age=999)."
        ),
    )
    file_format: FileFormat | None = Field(
        default=None,
        title="NAME",
        description="The data file's format, if its name and first lines do not tell.",
    )
    column_names: Path | None = Field(
        default=None,
        title="FILE",
        description="A file with the names of a sparse matrix's columns, one on each line.",
    )
    separator: str | None = Field(
        default=None,
        title="CHAR",
        description="What separates the data file's values: a character, tab or space.",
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
        description=(
            "Score new or held-out rows even if they seem to be in other units or to name genes differently."
        ),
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
