"""Keeping sample ids, group names and paths out of messages that were written for the data's owner."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from binfeat_dask.analysis.model_validation import Validation
from binfeat_dask.analysis.validation_figures import are_too_few
from binfeat_dask.data.characteristics import ROUNDED, rounded
from binfeat_dask.data.conditions import ORDERINGS, Condition
from binfeat_dask.data.dataset import Dataset
from binfeat_dask.data.identifiers import named_like_id, names_a_person
from binfeat_dask.data.subgroups import GROUPS, subgroup_test
from binfeat_dask.data.wording import count, some
from binfeat_dask.errors import InputError
from binfeat_dask.store.jobs import stored_job
from binfeat_dask.store.reader import Reader

HIDDEN = "[hidden]"
# A figure of fewer patients than this could point to one of them.
FEWEST_SHOWN = 5
_ROWS_A_VALUE = 20
_QUOTED = re.compile(r"""(?<!\w)('(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")""")
_GAP_CODES = re.compile(r"""(['"])(.+?)=[-+\d.e]+(?:,\2=[-+\d.e]+)*\1""")
_RUN_OF_HIDDEN = re.compile(rf"{re.escape(HIDDEN)}(, {re.escape(HIDDEN)})+")
_ONLY_HIDDEN = re.compile(rf": {re.escape(HIDDEN)}( and [\d,]+ more)?\.$")
_FOLDERS = re.compile(r"(?<![\w.])(?:[A-Za-z]:)?[/\\](?:[^\s/\\]+[/\\])+")
# As ids these would be taken for every small count and article.
_COMMONPLACE = re.compile(r"\d{0,4}|.")
# Groups of any other name could be patients, however many rows each has.
_PLACE = re.compile(
    r"(?<![a-z])(site|cent(er|re)|hosp(ital)?|clinic|ward|unit|country|region|cohort)s?(id)?(?![a-z])"
)


def _is_of_many(test: Condition, n_passing: int) -> bool:
    """A range names no patient, and nor do values that many rows share."""
    is_common = test.sign == "=" and n_passing >= _ROWS_A_VALUE * len(test.value.split("|"))
    return not named_like_id(test.column) and (test.sign in ORDERINGS or is_common)


def _is_a_place(column: str) -> bool:
    return bool(_PLACE.search(column.casefold())) and not names_a_person(column)


def withholding(
    sizes: pd.DataFrame, noun: str, people: np.ndarray | None = None, may_overlap: bool = False
) -> tuple[pd.DataFrame, str]:
    """The `rows` and `cases` that may be shown, and a sentence if they are not all there, or exact.

    `people` counts those with and without the outcome, where one may have several rows.
    """
    counts = np.column_stack([sizes["cases"], sizes["rows"] - sizes["cases"]]) if people is None else people
    is_small = are_too_few(counts.astype(int), FEWEST_SHOWN)
    if not (is_small.any() or may_overlap):
        return sizes.map("{:,}".format), ""
    withheld = (
        f" For privacy, figures are withheld for {count(is_small.sum(), noun)} with under {FEWEST_SHOWN} "
        "cases or non-cases."
    )
    return sizes[~is_small].map(lambda size: rounded(size, FEWEST_SHOWN)), (
        f"{withheld * bool(is_small.any())} Counts marked {ROUNDED} are rounded to the nearest "
        f"{FEWEST_SHOWN}, so that no small count can be worked out by subtraction."
    )


def _numbered(names: Iterable[str], noun: str) -> dict[str, str]:
    distinct = sorted(set(names) - {""})
    return {name: f"{noun} {at:0{len(str(len(distinct)))}}" for at, name in enumerate(distinct, 1)}


@dataclass(frozen=True)
class Redactor:
    ids: frozenset[str]
    # Those that the user gave, which may be patients.
    groups: frozenset[str]
    # Names of columns and classes, as messages quote them.
    harmless: frozenset[str]
    # Tests of --where and --holdout that may name a patient, with what to say instead.
    tests: dict[str, str]
    # Whether a group, unless it is a site, may be one patient.
    groups_may_be_people: bool = False

    @classmethod
    def read(cls, reader: Reader, name: str, data: Dataset | None) -> Self:
        rows = reader.query('SELECT DISTINCT id, "group" FROM rows WHERE dataset = ?', [name])
        ids, groups = (frozenset(rows[column].drop_null().to_pylist()) for column in ("id", "group"))
        spec = stored_job(reader, name)[0].datasets[name]
        names = [name, *reader.manifest.datasets[name].classes]
        if data:
            names += [*data.columns, *data.set_aside, data.codebook.target, *data.codebook.labels]
        sizes = {
            **dict.fromkeys(spec.where, reader.manifest.datasets[name].n_samples),
            spec.holdout or "": len(data.holdout.y) if data and data.holdout else 0,
        }
        people = {*data.codebook.group_columns, data.codebook.id_column} if data else set()
        tests = {
            str(test): f"a test on {test.column} holds"
            for text, n_rows in sizes.items()
            if (test := Condition.parse(text))
            and not (data and test.column in data.columns)
            and not _is_a_place(test.column)
            and (test.column in people or not _is_of_many(test, n_rows))
        }
        given = frozenset() if data and data.groups_derived else groups
        return cls(ids, given, cls.quoted(names), tests, not data or data.codebook.may_be_of_patients)

    @staticmethod
    def quoted(names: list[str]) -> frozenset[str]:
        return frozenset(quoted for text in names for quoted in (repr(text), some([text])))

    def message(self, text: str) -> str:
        """One of ours about the data. These quote its values, also of rows that the store never saw."""
        for test, instead in self.tests.items():
            text = text.replace(test, instead)
        text = self.note(_QUOTED.sub(lambda found: found[0] if self._may_stay(found) else HIDDEN, text))
        return _ONLY_HIDDEN.sub(".", text)

    def _may_stay(self, quoted: re.Match[str]) -> bool:
        """A name, or the way to undo a column's codes for a missing value, which are no patient's values."""
        codes = (
            _GAP_CODES.fullmatch(quoted[0]) if quoted.string.endswith("--keep ", 0, quoted.start()) else None
        )
        return (f"{codes[1]}{codes[2]}{codes[1]}" if codes else quoted[0]) in self.harmless

    def note(self, text: str) -> str:
        """A cell's, which any library may have written."""
        present = (name for names in (self.ids, self.groups) for name in names if name in text)
        for name in sorted(present, key=len, reverse=True):
            if not _COMMONPLACE.fullmatch(name) and repr(name) not in self.harmless:
                text = re.sub(rf"(?<!\w){re.escape(name)}(?!\w)", HIDDEN, text)
        return _RUN_OF_HIDDEN.sub(HIDDEN, _FOLDERS.sub("", text))

    def anonymous(self, found: Validation) -> Validation:
        """With numbers in place of the names of sites and subgroups that may be patients."""
        group_column = found.grouped_by
        are_places = _is_a_place(group_column)
        subgroups = dict(found.subgroups)
        for item, names in found.subgroups.items():
            if test := subgroup_test(item, names):
                if names_a_person(test.column) or self.note(item) != item:
                    raise InputError(
                        f"--subgroup '{item}' names a patient, and a report does not. Leave it out."
                    )
            elif not (are_places and item in (GROUPS, group_column)) and (
                names_a_person(item) or item in (GROUPS, group_column) or self.identifies(names)
            ):
                numbers = _numbered(names, "subgroup")
                subgroups[item] = np.array([numbers.get(name, "") for name in names], object)
        sites = (
            found.site_names
            if are_places or found.scored.site is None
            else _numbered(found.site_names, "site").values()
        )
        # A few large groups are hospitals, even where they are not taken as sites.
        is_many = found.scored.site is None and len(np.unique(found.scored.unit)) >= 2 * FEWEST_SHOWN
        found = replace(
            found, fewest_shown=FEWEST_SHOWN, units_are_people=self.groups_may_be_people and is_many
        )
        return replace(found, subgroups=subgroups, site_names=list(sites))

    def identifies(self, values: Iterable[str]) -> bool:
        """Whether these are most of the ids or of the groups. A column of 1 and 2 is not the row numbers."""
        distinct = set(values)
        return any(2 * len(distinct & names) > len(names) for names in (self.ids, self.groups))
