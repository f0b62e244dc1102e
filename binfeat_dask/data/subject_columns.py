"""The columns that may name a subject, by their name or by what their rows have in common."""

from collections.abc import Collection, Iterable, Mapping
from itertools import islice

import numpy as np
import pandas as pd

from binfeat_dask.data.arrays import from_columns
from binfeat_dask.data.codebook import Kind
from binfeat_dask.data.features import Features
from binfeat_dask.data.identifiers import find_identifiers, names_a_person
from binfeat_dask.data.resemblance import Evidence, Profiles
from binfeat_dask.data.saved_column import SavedColumn
from binfeat_dask.data.sources import Sources

# Of more columns than this, ids are looked for among the first and the last.
_MOST_CANDIDATES, _MOST_COMBINED = 200, 30
WITHIN = " within "
_ENDING = r"[-_./ ][^-_./ ]*$|(?<=\d)[A-Za-z]\d?$"


def people_columns(sources: Sources) -> list[str]:
    """The columns, of either file, that their name or the format marks as a person's id."""
    names = [name for name, reason in sources.identifiers.items() if names_a_person(name)]
    if labels := sources.labels:
        theirs = find_identifiers(labels.table)
        names += [name for name in theirs if names_a_person(name) and name != labels.join.id_column]
    return list(dict.fromkeys([*filter(None, [sources.table.subject]), *names]))


def subject_cells(sources: Sources, name: str, rows: np.ndarray) -> SavedColumn:
    """The data's own column comes first, and an id that the labels file lists twice takes its first row."""
    if name in sources.table.positions or sources.labels is None:
        return sources.data_cells(name, rows)
    return SavedColumn(sources.labels.table, name, sources.labels.join.rows[rows])


def candidate_columns(sources: Sources, but: Collection[str]) -> list[str]:
    tables = [sources.table] * (not sources.table.genomic) + (
        [sources.labels.table] if sources.labels else []
    )
    names = list(dict.fromkeys(table.names[at] for table in tables for at in sorted(table.others)))
    if len(names) > _MOST_CANDIDATES:
        names = list(
            dict.fromkeys(
                [*names[: _MOST_CANDIDATES // 2], *names[-_MOST_CANDIDATES // 2 :], *sources.identifiers]
            )
        )
    return [name for name in names if name not in but]


def with_derived(cells: Mapping[str, SavedColumn]) -> dict[str, SavedColumn]:
    """Also what P7-V1 and P7-V2 share, and a patient's number together with the centre that it counts in."""
    derived: dict[str, pd.Series] = {}
    first = dict(islice(cells.items(), _MOST_COMBINED))
    counts = {name: _counts(each) for name, each in first.items()}
    for name, each in first.items():
        numbers, n_values, n_rows = each.numbers, len(counts[name]), len(each.rows)
        if numbers is None:
            if n_values > n_rows / 2:
                derived[f"{name}, less its ending"] = each.saved.astype("str").str.replace(
                    _ENDING, "", regex=True
                )
        elif n_values >= 5 and (np.nanmin(numbers), np.nanmax(numbers)) == (1, n_values):
            is_even = counts[name].max() < 2 * counts[name].mean()
            for centre in (
                other
                for other in first
                if is_even and other != name and 1 < len(counts[other]) <= n_rows / 10
            ):
                codes = first[centre].written.codes
                derived[f"{name}{WITHIN}{centre}"] = pd.Series(
                    np.where(codes < 0, np.nan, (codes + 1) * 10**6 + numbers)
                )
    if not derived:
        return dict(cells)
    table = from_columns(list(derived), n_rows, derived.values())
    return {**cells, **{name: SavedColumn(table, name, np.arange(len(table))) for name in table.names}}


def _counts(cells: SavedColumn) -> np.ndarray:
    """The rows that each of its values has."""
    if (numbers := cells.numbers) is None:
        return cells.written.counts()
    return np.unique(numbers[~np.isnan(numbers)], return_counts=True)[1]


def _ordered_values(cells: SavedColumn) -> np.ndarray:
    """Numbers that put a column's values in order. An id that is written once, above blanks, fills them."""
    if (values := cells.numbers) is None:
        levels = cells.merged("always")
        values = np.where(levels.codes < 0, np.nan, levels.codes)
    is_known = ~np.isnan(values)
    if is_known[0] and is_known.mean() < 0.8 and len(np.unique(values[is_known])) == is_known.sum():
        return values[is_known][is_known.cumsum() - 1]
    return values


def weigh_columns(
    cells: Mapping[str, SavedColumn], features: Features, y: np.ndarray, units: np.ndarray
) -> dict[str, Evidence]:
    """The candidates that may name subjects, the likeliest first."""
    if not (candidates := {name: _ordered_values(each) for name, each in cells.items()}):
        return {}
    position = {name: at for at, name in enumerate(features.columns) if name in features.entries}
    n_levels = {
        position[name]: len(entry.levels)
        for name, entry in features.entries.items()
        if entry.kind == Kind.CATEGORY
    }
    profiles = Profiles(features.X, n_levels, y)
    weighed = {
        name: profiles.weigh(
            values, position.get(name, position.get(name.partition(WITHIN)[0], -1)), units, len(candidates)
        )
        for name, values in candidates.items()
    }
    found = {name: evidence for name, evidence in weighed.items() if evidence and evidence.is_possible}
    # Any split of a subject's rows resembles itself a little more, so a pair of columns must do far better.
    for name in [name for name in found if name not in position and WITHIN in name]:
        if (alone := found.get(name.partition(WITHIN)[0])) and alone.resemblance > 0.55 * found[
            name
        ].resemblance:
            del found[name]
    return dict(sorted(found.items(), key=lambda item: -item[1].resemblance))


def subject_names(cells: SavedColumn, origin: Iterable[int]) -> list[str]:
    """A row with no value is a subject of its own."""
    values, texts = _ordered_values(cells), cells.merged("always").texts()
    name_of = {value: text for value, text in zip(values.tolist(), texts, strict=True) if text}
    return [
        name_of.get(value) or f"row {row + 1}" for value, row in zip(values.tolist(), origin, strict=True)
    ]


def is_code(features: Features, name: str) -> bool:
    """Whether a column's values look handed out rather than measured."""
    entry = features.entries.get(name)
    if entry is None or entry.kind == Kind.CATEGORY:
        return True
    known = features.X[:, features.columns.index(name)]
    distinct = np.unique(known := known[~np.isnan(known)])
    is_counted = distinct[0] % 100 in (0, 1) and len(distinct) > 0.95 * np.ptp(distinct)
    # Ids are spread evenly, where measurements such as a birth weight crowd in the middle.
    is_spread = (
        distinct[0] >= 1000 and np.ptp(np.quantile(distinct, [0.25, 0.75])) > 0.4 * np.ptp(distinct) > 100
    )
    is_sorted = (np.diff(known) >= 0).all()
    return not (distinct % 1).any() and bool(
        np.median(distinct) >= 10_000 or is_spread or is_counted or is_sorted
    )
