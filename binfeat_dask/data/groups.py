"""Which rows must stay within one fold."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from binfeat_dask.data.classes import Target
from binfeat_dask.data.codebook import Kind
from binfeat_dask.data.copies import find_copies
from binfeat_dask.data.features import Features, read_features
from binfeat_dask.data.filters import filter_rows
from binfeat_dask.data.identifiers import SAMPLE_ID
from binfeat_dask.data.levels import Levels, read_levels
from binfeat_dask.data.lineages import derive_lineages
from binfeat_dask.data.matrix import as_bits
from binfeat_dask.data.once import once
from binfeat_dask.data.sources import Sources
from binfeat_dask.data.spec import AUTO, NONE
from binfeat_dask.data.subject_columns import (
    WITHIN,
    candidate_columns,
    is_code,
    people_columns,
    subject_cells,
    subject_names,
    weigh_columns,
    with_derived,
)
from binfeat_dask.data.wording import count, some
from binfeat_dask.errors import InputError, suggest

NO_GROUP = "(no group)"
_UNDO = "--groups none undoes this."
_ROWS_OF_A_SITE = 20


def are_sites(groups: np.ndarray, y: np.ndarray) -> bool:
    """Whether groups are like hospitals, within which rows are compared, and not like patients or strains.

    They are if at least half of the outcome's variance lies within groups of 20 rows or more.
    """
    sizes, is_case = np.bincount(groups), y != np.bincount(y).argmax()
    n_cases = np.bincount(groups, is_case)
    within = (n_cases * (1 - n_cases / sizes.clip(1)))[sizes >= _ROWS_OF_A_SITE].sum()
    return bool(within > 0 and within >= len(y) * is_case.var() / 2)


@dataclass
class Groups:
    # A name for each row.
    names: tuple[str, ...] | None = None
    meaning: Literal["", "groups", "subjects", "copies", "lineages", "scaffolds"] = ""
    # The columns of the data or the labels file that they came from, and those that are thus no features.
    columns: list[str] = field(default_factory=list)
    set_aside: dict[str, str] = field(default_factory=dict)
    notices: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    # Whether they came from a file without ids.
    by_line: bool = False

    def units(self, n_rows: int) -> np.ndarray:
        return np.arange(n_rows) if self.names is None else pd.factorize(np.array(self.names, object))[0]

    def tie(self, names: Sequence[str]) -> bool:
        """Also keep the rows of each of these names together. Whether that joined any that were apart."""
        from scipy.sparse import coo_array
        from scipy.sparse.csgraph import connected_components

        ours, theirs = self.units(len(names)), pd.factorize(np.array(names, object))[0]
        size = ours.max() + theirs.max() + 2
        links = coo_array((np.ones(len(names)), (ours, ours.max() + 1 + theirs)), (size, size))
        n_groups, joined = connected_components(links, directed=False)
        if n_groups > ours.max():
            return False
        # They are named after whichever side they follow, and each after its first row.
        source = names if self.names is None or n_groups > theirs.max() else self.names
        _, firsts, codes = np.unique(joined[ours], return_index=True, return_inverse=True)
        self.names = tuple(source[row] for row in firsts[codes])
        return True


def stated_groups(sources: Sources, rows: np.ndarray, given: pd.Series | None) -> Groups | None:
    """None if they are left to be found. `given` has a group for each row of the data, passed from Python."""
    choice = sources.spec.groups
    if given is not None:
        if choice is not None:
            raise InputError(f"groups are given both as values and as {choice!r}. Give one of them.")
        return _named(read_levels(given.iloc[sources.origin[rows]], "always"), "the values given")
    if choice is None or choice == AUTO:
        return None
    if choice == NONE:
        return Groups()
    if choice in sources.names:
        sources.require(choice, "--groups")
        groups = _named(sources.cells(choice, rows).merged("always"), repr(choice))
        groups.columns.append(choice)
        return groups
    if not Path(choice).is_file():
        raise InputError(
            f"--groups {choice!r} is no column or file. {suggest(choice, [AUTO, NONE, *sources.names])}"
        )
    return _from_file(sources, Path(choice), rows)


def _named(levels: Levels, source: str) -> Groups:
    if not levels.names:
        raise InputError(f"no sample has a group in {source}. Check --groups.")
    notice = (
        f"The rows form {count(len(levels.names), 'group')}, taken from {source}. No group is split between "
        "training and testing."
    )
    if n_without := int((levels.codes < 0).sum()):
        notice += f" Those with no group, {count(n_without, 'sample')}, are kept together as one more."
    return Groups(tuple(levels.spread(levels.names, NO_GROUP)), "groups", notices=[notice])


def _from_file(sources: Sources, path: Path, rows: np.ndarray) -> Groups:
    column = sources.spec.groups_column
    file = sources.side_file(path, column)
    if column is None and len(choices := file.value_columns) == 1:
        column = choices[0]
    if column is None or column not in file.table.positions:
        advice = suggest(column or "", file.table.names)
        raise InputError(f"{file.name}: name its column of groups with --groups-column. {advice}")
    groups = _named(sources.cells_in(file, column, rows).merged("always"), file.name)
    groups.notices.insert(0, file.join.notice)
    groups.by_line = file.join.id_column is None
    return groups


def find_groups(sources: Sources, target: Target, features: Features) -> Groups:
    """Lineages where they are wanted, subjects by name and by likeness, and copies, all joined."""
    groups, rows = Groups(), target.rows
    if sources.spec.groups == AUTO or sources.table.genomic:
        _tie_lineages(groups, _lineages_of(sources, target, features))
    elif sources.molecules and groups.tie(sources.molecules.scaffolds[rows].tolist()):
        groups.meaning = "scaffolds"
        groups.notices.append(
            f"The molecules have {count(len(set(groups.names or ())), 'Murcko scaffold')}. None is split "
            f"between training and testing, so scores are for a new ring system; {_UNDO}"
        )
    for name, levels in _named_subjects(sources, rows):
        if not (repeated := some(np.array(levels.names)[levels.counts() > 1])):
            continue
        found = _named(levels, repr(name) if name else "the sample ids")
        if groups.tie(found.names or ()):
            groups.notices += [
                f"Ids are repeated ({repeated}), so they are used as groups; {_UNDO}",
                *found.notices,
            ]
            groups.columns += [name] * bool(name)
            groups.meaning = groups.meaning or "subjects"
    # Lineages have already gathered whatever rows are alike.
    if groups.meaning != "lineages":
        _tie_copies(groups, features.X, sources.origin[rows])
        _tie_subjects(groups, sources, target, features)
    return groups


def _lineages_of(sources: Sources, target: Target, features: Features) -> np.ndarray | None:
    """Several outcomes share the lineages of all the rows, labelled or not."""
    if not sources.spec.outcomes:
        return _lineages(features)

    def of_all_rows() -> np.ndarray | None:
        rows, codes = filter_rows(sources)[0], np.full(len(sources.table), -1)
        everyone = replace(target, rows=rows, classes=Levels(("any",), 0 * rows))
        if (found := _lineages(read_features(sources, everyone, None))) is None:
            return None
        codes[rows] = found
        return codes

    codes = once(("lineages", sources.as_read), sources.spec, of_all_rows, lambda _: True)
    return None if codes is None else codes[target.rows]


def _lineages(features: Features) -> np.ndarray | None:
    X = features.X
    if X.dtype != np.int8:
        is_bit = [
            name not in features.entries or features.entries[name].kind == Kind.BINARY
            for name in features.columns
        ]
        X = as_bits(X[:, is_bit])
    if not X.shape[1]:
        raise InputError("--groups auto needs 0/1 features, and there are none. Name a column or a file.")
    return derive_lineages(X)


def _tie_lineages(groups: Groups, codes: np.ndarray | None) -> None:
    if codes is None:
        groups.warnings.append(
            "The features show no lineages, so scores are for new samples like these. "
            "If you know of related samples, name their groups with --groups."
        )
        return
    groups.names, groups.meaning = tuple(f"lineage {code + 1}" for code in codes), "lineages"
    groups.warnings.append(
        f"The samples form {count(len(set(codes)), 'lineage')}, derived from the features (the largest has "
        f"{count(np.bincount(codes).max(), 'sample')}). None is split between training and testing, so "
        "scores are for a lineage that the model has not seen. For new samples of known lineages, which are "
        "usually easier to predict, give --groups none."
    )


def _named_subjects(sources: Sources, rows: np.ndarray) -> Iterator[tuple[str, Levels]]:
    for name in people_columns(sources):
        yield name, subject_cells(sources, name, rows).merged("always")
    are_ids = sources.identifiers.get(sources.id_column or "", SAMPLE_ID) == SAMPLE_ID
    if sources.ids is not None and are_ids and len(set(sources.ids)) < len(sources.ids):
        yield "", read_levels(pd.Series(sources.ids).iloc[rows], "never")


def _tie_copies(groups: Groups, X: np.ndarray, origin: np.ndarray) -> None:
    if not (sets := find_copies(X)):
        return
    first = origin.copy()
    for same in sets:
        first[same] = origin[same[0]]
    if groups.tie([f"row {row + 1}" for row in first.tolist()]):
        groups.meaning = groups.meaning or "copies"
        groups.notices.append(
            f"{sum(map(len, sets)):,} rows equal another in every feature, too many to be chance, so they "
            f"are taken for copies. Equal rows, such as {' and '.join(map(str, origin[sets[0][:2]] + 1))}, "
            f"share a fold; {_UNDO}"
        )


def _tie_subjects(groups: Groups, sources: Sources, target: Target, features: Features) -> None:
    rows, settled = target.rows, {*sources.keep, *sources.stated}
    names = candidate_columns(
        sources, {target.column, sources.smiles or "", *sources.outcomes, *groups.columns}
    )
    cells = with_derived({name: subject_cells(sources, name, rows) for name in names})
    found = weigh_columns(cells, features, target.classes.codes, groups.units(len(rows)))
    codes = [name for name in found if is_code(features, name)]
    # A patient's height is as constant as the id is, but others may share it.
    for name in sorted(found, key=lambda name: (not found[name].is_clear, name not in codes)):
        column = name if name in sources.names else name.partition(WITHIN)[0]
        is_predictor = column in features.columns
        is_sure = found[name].is_clear if name in codes else found[name].is_striking
        if is_sure or not (is_predictor or groups.meaning == "subjects"):
            groups.tie(subject_names(cells[name], sources.origin[rows]))
            groups.columns.append(name)
            groups.meaning = "subjects"
            if is_predictor and name in codes and column not in settled:
                groups.set_aside = {column: "groups"}
            groups.notices.append(
                f"Rows that share a value of {name!r} resemble each other as one subject's rows do, so "
                f"they form {count(len(set(groups.names or ())), 'group')}. None is split between training "
                f"and testing; {_UNDO}"
            )
            return
        if name == column and name in codes and name not in settled and groups.meaning != "subjects":
            raise InputError(
                f"rows that share a value of {name!r} resemble each other, so it may name a patient or "
                f"another subject whose rows must share a fold. If it does, give --groups '{name}'. "
                f"If it is a predictor, give --keep '{name}'."
            )
