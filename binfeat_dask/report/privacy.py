"""Keeping sample ids, group names and paths out of messages that were written for the data's owner."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

from binfeat_dask.data.conditions import Condition
from binfeat_dask.data.dataset import Dataset
from binfeat_dask.data.wording import some
from binfeat_dask.store.data import stored_job
from binfeat_dask.store.reader import Reader

HIDDEN = "[hidden]"
# A figure of fewer patients than this could point to one of them.
FEWEST_SHOWN = 5
_QUOTED = re.compile(r"""(?<!\w)('(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")""")
_GAP_CODES = re.compile(r"""(['"])(.+?)=[-+\d.e]+(?:,\2=[-+\d.e]+)*\1""")
_RUN_OF_HIDDEN = re.compile(rf"{re.escape(HIDDEN)}(, {re.escape(HIDDEN)})+")
_FOLDERS = re.compile(r"(?<![\w.])(?:[A-Za-z]:)?[/\\](?:[^\s/\\]+[/\\])+")
# As ids these would be taken for every small count and article.
_COMMONPLACE = re.compile(r"\d{0,4}|.")


@dataclass(frozen=True)
class Redactor:
    ids: frozenset[str]
    # Those that the user gave, which may be patients.
    groups: frozenset[str]
    # Names of columns and classes, as messages quote them.
    harmless: frozenset[str]
    # Tests of --where on columns that are not features, with what to say instead.
    tests: dict[str, str]

    @classmethod
    def read(cls, reader: Reader, name: str, data: Dataset | None) -> Self:
        rows = reader.query('SELECT DISTINCT id, "group" FROM rows WHERE dataset = ?', [name])
        ids, groups = (frozenset(rows[column].drop_null().to_pylist()) for column in ("id", "group"))
        spec = stored_job(reader, name)[0].datasets[name]
        names = [name, *reader.manifest.datasets[name].classes]
        if data:
            names += [*data.columns, *data.set_aside, data.codebook.target, *data.codebook.labels]
        tests = {
            str(test): f"a test on {test.column} holds"
            for test in filter(None, map(Condition.parse, spec.where))
            if not data or test.column not in data.columns
        }
        harmless = frozenset(quoted for text in names for quoted in (repr(text), some([text])))
        return cls(ids, frozenset() if data and data.groups_derived else groups, harmless, tests)

    def message(self, text: str) -> str:
        """One of ours about the data. These quote its values, also of rows that the store never saw."""
        for test, instead in self.tests.items():
            text = text.replace(test, instead)
        return self.note(_QUOTED.sub(lambda found: found[0] if self._may_stay(found) else HIDDEN, text))

    def _may_stay(self, quoted: re.Match[str]) -> bool:
        """A name, or the way to undo a column's codes for a gap, which are no patient's values."""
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

    def identifies(self, values: Iterable[str]) -> bool:
        """Whether these are most of the ids or of the groups. A column of 1 and 2 is not the row numbers."""
        distinct = set(values)
        return any(2 * len(distinct & names) > len(names) for names in (self.ids, self.groups))
