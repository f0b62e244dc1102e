"""What the training file's columns mean. It is inferred once and stored, and other rows only apply it."""

from collections import defaultdict
from collections.abc import Mapping
from enum import StrEnum
from typing import Literal

from pydantic import BaseModel, ConfigDict

from binfeat_dask.data.conditions import Condition
from binfeat_dask.data.susceptibility import Breakpoints
from binfeat_dask.data.wording import some

_MOST_REMARKS = 8
# The unit of a column that a workbook shows as 55% and holds as 0.55.
FRACTION = "fraction"


class Kind(StrEnum):
    BINARY = "binary"
    NUMBER = "number"
    CATEGORY = "category"


class Entry(BaseModel):
    """How one column's cells become numbers."""

    model_config = ConfigDict(frozen=True)

    kind: Kind
    # presence: a blank is 0. days: dates count from 1970. lenient: <0.5 is 0.5, and a word is a gap.
    # verbatim: 250 and 250.0 are two levels.
    form: Literal["plain", "presence", "days", "lenient", "verbatim"] = "plain"
    # A category's levels, the words for 0 and 1, the ticks that mean present, or the words among numbers.
    levels: tuple[str, ...] = ()
    # How the training file wrote 0 and 1, where any yes or no would be read alike.
    spelling: tuple[str, ...] = ()
    # Numbers that stand for a gap, such as -999.
    gap_codes: tuple[float, ...] = ()
    # Each code's label in the training file, so that other files may hold either.
    value_labels: dict[str, str] = {}
    date_order: Literal["day first", "month first"] | None = None
    decimal: Literal["point", "comma"] = "point"
    # A sign such as % that its numbers carry, or FRACTION.
    unit: str = ""
    # Its lowest and highest value, and the 10th, 50th and 90th percentiles of those that are not 0.
    limits: tuple[float, float] | None = None
    percentiles: tuple[float, float, float] | None = None
    # What was done to it, if that is not plain to see.
    remark: str = ""

    def spelled(self, bit: int) -> str:
        """A yes or a no, as the training file wrote or labelled it."""
        return self.spelling[bit] if self.spelling else self.value_labels.get(str(bit), str(bit))


BIT = Entry(kind=Kind.BINARY, limits=(0, 1))


class ExistingScore(BaseModel):
    """How a column of --score is read."""

    entry: Entry
    scale: Literal["points", "risk", "percent"]
    # Whether lower values go with the positive class, as those of a chance of survival do.
    is_reversed: bool

    @property
    def is_risk(self) -> bool:
        return self.scale != "points"


class Codebook(BaseModel):
    """It holds no sample's id or label."""

    model_config = ConfigDict(frozen=True)

    # The features, in the order of the matrix. Those with no entry are plain 0/1.
    columns: tuple[str, ...] = ()
    entries: dict[str, Entry] = {}
    # The variable labels of an SPSS, Stata or SAS file.
    descriptions: dict[str, str] = {}
    # The file's other columns, each with the reason.
    set_aside: dict[str, str] = {}
    # Columns of strings of bits, with their length. Each bit is a column of its own.
    bit_strings: dict[str, int] = {}
    # The column of SMILES, whose fingerprint's bits are columns of their own.
    smiles: str | None = None
    # Variants that failed their FILTER and were kept.
    unfiltered: tuple[str, ...] = ()
    # The 0/1 columns that say most about the class, so that their loss from a gene table is noticed.
    telling: tuple[str, ...] = ()

    # A column, or a test on one.
    target: str = ""
    classes: tuple[str, ...] = ()
    positive: str | None = None
    # Each value of the target's column that was seen, unless a test compares it as a number.
    labels: tuple[str, ...] = ()
    # For each class, whether a call of it says S, I or R. Empty unless the labels are such.
    class_categories: str = ""
    # Of the columns of MICs.
    breakpoints: dict[str, Breakpoints] = {}
    # The columns that --target and --where read.
    tested: dict[str, Entry] = {}
    scores: dict[str, ExistingScore] = {}
    # The options of these names.
    relabel: dict[str, str] = {}
    missing: tuple[str, ...] = ()
    where: tuple[str, ...] = ()

    id_column: str | None = None
    # What folds keep whole, and the columns that name it.
    group_meaning: Literal["", "groups", "subjects", "copies", "lineages", "scaffolds"] = ""
    group_columns: tuple[str, ...] = ()

    # Of the training file, as in `Table`.
    style: str = ""
    genomic: Literal["genes", "variants"] | None = None
    lists_presence_only: bool = False

    @property
    def may_be_of_patients(self) -> bool:
        return not (self.genomic or self.bit_strings or self.smiles)

    def with_description(self, outcome: str) -> str:
        """After the label that the file gives the target's column, if any."""
        test = Condition.parse(self.target)
        label = self.descriptions.get(test.column if test else self.target)
        return f"{label} ({outcome})" if label else outcome

    def described(self, column: str) -> str:
        """By the file's label, which often has the unit, and by its name unless the label says that."""
        label = self.descriptions.get(column, column)
        return (
            label
            if label.partition(" (")[0].casefold() == column.casefold() or label == column
            else f"{label} [{column}]"
        )

    def entry(self, name: str) -> Entry:
        return self.entries.get(name, BIT)


def remarks(entries: Mapping[str, Entry]) -> list[str]:
    by_remark = defaultdict(list)
    for name, entry in entries.items():
        if entry.remark:
            by_remark[entry.remark].append(name)
    said = [f"In {some(names)}, {remark}." for remark, names in by_remark.items()]
    if rest := [name for names in list(by_remark.values())[_MOST_REMARKS:] for name in names]:
        said[_MOST_REMARKS:] = [f"binfeat inspect shows what was done to {some(rest)}."]
    return said
