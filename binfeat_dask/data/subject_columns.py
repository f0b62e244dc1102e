"""The columns that may name a subject, by their name or by what their rows have in common."""

from collections.abc import Collection, Iterable, Mapping

import numpy as np

from binfeat_dask.data.cells import Cells
from binfeat_dask.data.codebook import Kind
from binfeat_dask.data.features import Features
from binfeat_dask.data.identifiers import find_identifiers, names_a_person
from binfeat_dask.data.resemblance import Evidence, Profiles
from binfeat_dask.data.sources import Sources

# Of more columns than this, ids are looked for among the first and the last.
_MOST_CANDIDATES = 200


def people_columns(sources: Sources) -> list[str]:
    """The columns, of either file, that their name or the format marks as a person's id."""
    names = [name for name, reason in sources.identifiers.items() if names_a_person(name)]
    if labels := sources.labels:
        theirs = find_identifiers(labels.table)
        names += [name for name in theirs if names_a_person(name) and name != labels.join.id_column]
    return list(dict.fromkeys([*filter(None, [sources.table.subject]), *names]))


def subject_cells(sources: Sources, name: str, rows: np.ndarray) -> Cells:
    """The data's own column comes first, and an id that the labels file lists twice takes its first row."""
    if name in sources.table.positions or sources.labels is None:
        return sources.data_cells(name, rows)
    return Cells(sources.labels.table, name, sources.labels.join.rows[rows])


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


def _ordered_values(cells: Cells) -> np.ndarray:
    """Numbers that put a column's values in order. An id that is written once, above blanks, fills them."""
    if (values := cells.numbers) is None:
        levels = cells.merged("always")
        values = np.where(levels.codes < 0, np.nan, levels.codes)
    is_known = ~np.isnan(values)
    if is_known[0] and is_known.mean() < 0.8 and len(np.unique(values[is_known])) == is_known.sum():
        return values[is_known][is_known.cumsum() - 1]
    return values


def weigh_columns(
    cells: Mapping[str, Cells], features: Features, y: np.ndarray, units: np.ndarray
) -> dict[str, Evidence]:
    """The candidates that may name subjects, the likeliest first."""
    if not (candidates := {name: _ordered_values(each) for name, each in cells.items()}):
        return {}
    position = {
        name: at for at, name in enumerate(features.columns) if name in candidates or name in features.entries
    }
    n_levels = {
        position[name]: len(entry.levels)
        for name, entry in features.entries.items()
        if entry.kind == Kind.CATEGORY
    }
    profiles = Profiles(features.X, n_levels, y)
    weighed = {
        name: profiles.weigh(values, position.get(name, -1), units, len(candidates))
        for name, values in candidates.items()
    }
    found = {name: evidence for name, evidence in weighed.items() if evidence and evidence.is_possible}
    return dict(sorted(found.items(), key=lambda item: -item[1].resemblance))


def subject_names(cells: Cells, origin: Iterable[int]) -> list[str]:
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
    return not (distinct % 1).any() and bool(
        np.median(distinct) >= 10_000 or is_counted or (np.diff(known) >= 0).all()
    )
