"""A paper's first table: each column by class, with the share missing. No small count can be read from it."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from binfeat_dask.data.codebook import Entry, Kind
from binfeat_dask.data.dataset import Dataset
from binfeat_dask.data.matrix import as_floats
from binfeat_dask.data.sealing import is_sealed

WITHHELD, ROUNDED = "–", "≈"
_MOST_CLASSES, _MOST_LEVELS = 6, 12


class _Cohort(NamedTuple):
    X: np.ndarray
    # A code for each row's person, whose repeated rows count once toward the fewest that may be shown.
    person: np.ndarray

    @classmethod
    def of(
        cls, data: Dataset, among: Any = slice(None), *, positions: Sequence[int], are_people: bool
    ) -> Self:
        person = data.group_codes if are_people else np.arange(len(data.y))
        return cls(as_floats(data.X[:, positions][among]), person[among])

    def has_few_gaps(self, at: int, fewest: int) -> bool:
        return 0 < self.n_people(np.isnan(self.X[:, at])) < fewest

    def n_people(self, among: np.ndarray) -> int:
        return int(np.count_nonzero(np.bincount(self.person[among])))


def characteristics(
    data: Dataset, positions: Sequence[int], class_names: Sequence[str], fewest: int, are_people: bool
) -> pd.DataFrame:
    """As text, for the columns at these positions. `are_people` says whether the groups are persons."""
    rows = partial(_Cohort.of, positions=positions, are_people=are_people)
    classes = {name: rows(data, data.y == code) for code, name in enumerate(class_names)}
    # Each set adds up to a known total, so it is shown or withheld as one.
    sets = [
        {"Development" if data.holdout else "All": rows(data)},
        classes if len(classes) <= _MOST_CLASSES else {},
    ]
    sets += [{"Held out": rows(data.holdout)}] if data.holdout else []
    parts, book, lines = [part for one in sets for part in one.values()], data.codebook, []
    for at, name in enumerate(data.columns[position] for position in positions):
        entry, title = book.entry(name), book.described(name)
        missing = [_missing(part, at, fewest) for one in sets[::2] for part in one.values()]
        if data.kinds[positions[at]] == Kind.NUMBER:
            lines.append([title, *(_quartiles(part, at, entry, fewest) for part in parts), *missing])
            continue
        found = list(_levels([[*one.values()] for one in sets], at, entry, fewest))
        if entry.kind == Kind.BINARY:
            has_words = len(entry.levels) == 2 and entry.form == "plain"
            counted = entry.levels[-1] if has_words else entry.spelled(1)
            lines.append([title if counted == "1" else f"{title}: {counted}", *found[1][1:], *missing])
        else:
            lines.append([title, *[""] * len(parts), *missing])
            lines += [[f"\u2003{level}", *cells, *[""] * len(missing)] for level, *cells in found]
    header = [f"{name} (n\xa0=\xa0{len(part.X):,})" for one in sets for name, part in one.items()]
    return pd.DataFrame(
        lines, columns=["Characteristic", *header, *["Missing", "Missing, held out"][: len(sets) - 1]]
    )


def rounded(n: int, step: int) -> str:
    """
    >>> rounded(1203, 5), rounded(1203, 1), rounded(0, 5)
    ('≈1,205', '1,203', '0')
    """
    return f"{ROUNDED * (step > 1 and n > 0)}{step * round(n / step):,}"


def rare_levels(data: Dataset, fewest: int, are_people: bool) -> set[tuple[str, str]]:
    """The columns and levels that so few people have that their names could point to one."""
    rows = _Cohort.of(data, positions=[*data.levels], are_people=are_people)
    return {
        (data.columns[position], level)
        for at, (position, levels) in enumerate(data.levels.items())
        for code, level in enumerate(levels)
        if rows.n_people(rows.X[:, at] == code) < fewest
    }


def mark_of(data: Dataset, column: str, level: str, fewest: int, are_people: bool) -> str:
    """Whether the table withholds or rounds these counts by class, as any table beside it must too."""
    position, entry = data.columns.index(column), data.codebook.entry(column)
    rows = partial(_Cohort.of, data, positions=[position], are_people=are_people)
    sets = [[rows()], [rows(data.y == code) for code in range(len(data.classes))]]
    if entry.kind != Kind.NUMBER:
        shown = {name for name, *values in _levels(sets, 0, entry, fewest) if WITHHELD not in values}
        if ("1" if entry.kind == Kind.BINARY else level) not in shown:
            return WITHHELD
    return ROUNDED * any(part.has_few_gaps(0, fewest) for one in sets for part in one)


def _missing(part: _Cohort, at: int, fewest: int) -> str:
    gaps = np.isnan(part.X[:, at])
    return f"<{fewest}" if part.has_few_gaps(at, fewest) else f"{gaps.mean():.1%}" if gaps.any() else "0"


def _quartiles(part: _Cohort, at: int, entry: Entry, fewest: int) -> str:
    known = ~np.isnan(part.X[:, at])
    if part.n_people(known) < 2 * fewest:
        return WITHHELD
    values = np.quantile(part.X[known, at], [0.5, 0.25, 0.75])
    if entry.form == "days":
        middle, low, high = map(str, values.astype("datetime64[D]").astype("datetime64[M]"))
    else:
        middle, low, high = (f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3g}" for value in values)
    return f"{middle} ({low} to {high})"


def _levels(sets: list[list[_Cohort]], at: int, entry: Entry, fewest: int) -> Iterator[list[str]]:
    """A line for each level. A rare one's name could point to a patient, so those are joined."""
    whole, names = sets[0][0], ("0", "1") if entry.kind == Kind.BINARY else entry.levels
    codes = {name: [code] for code, name in enumerate(names)}
    if entry.kind == Kind.CATEGORY:
        sizes = {name: whole.n_people(whole.X[:, at] == code) for name, (code,) in codes.items()}
        common = [name for name in sorted(sizes, key=lambda name: -sizes[name]) if sizes[name] >= fewest]
        common = [name for name in common if not is_sealed(name)]
        n_rare = sum(size for size in sizes.values() if size < fewest)
        common = common[: min(_MOST_LEVELS, len(common) - (0 < n_rare < fewest))]
        codes = {name: code for name, code in codes.items() if name in common}
        others = [code for code, name in enumerate((*names, None)) if name not in codes]
        if any(np.isin(part.X[:, at], others).any() for one in sets for part in one):
            codes["(other levels)"] = others
    lines, withheld = [[name] for name in codes], np.zeros(len(codes), bool)
    for number, parts in enumerate(sets):
        masks = [[np.isin(part.X[:, at], own) for part in parts] for own in codes.values()]
        people = np.array([[*map(_Cohort.n_people, parts, each)] for each in masks], int).reshape(
            len(codes), len(parts)
        )
        # The classes add up to all rows, so they withhold at least what those do.
        withheld = _withheld(people, fewest, withheld & (number == 1))
        # Or a few missing values would be the total less the levels. The classes add up to all rows.
        linked = parts if number == 2 else sets[0] + sets[1]
        step = fewest if any(part.has_few_gaps(at, fewest) for part in linked) else 1
        for line, each, is_withheld in zip(lines, masks, withheld, strict=True):
            for part, mask in zip(parts, each, strict=True):
                n, known = (step * round(one.sum() / step) for one in (mask, ~np.isnan(part.X[:, at])))
                text = f"{rounded(n, step)} ({n / max(known, 1):.{int(step == 1)}%})"
                line.append(WITHHELD if is_withheld else text)
    yield from lines


def _withheld(counts: np.ndarray, fewest: int, already: np.ndarray) -> np.ndarray:
    """The levels with a small count, and enough others that subtraction gives none of those away.

    >>> _withheld(np.array([[40, 9], [30, 2], [20, 8]]), 5, np.zeros(3, bool)).tolist()
    [False, True, True]
    """

    def is_small(some: np.ndarray) -> Any:
        return ((some > 0) & (some < fewest)).any(axis=-1)

    withheld = already | is_small(counts)
    while 0 < withheld.sum() < len(counts) and (
        withheld.sum() == 1 or is_small(counts[withheld].sum(axis=0))
    ):
        withheld[np.where(withheld, np.inf, counts.sum(axis=1)).argmin()] = True
    return withheld
