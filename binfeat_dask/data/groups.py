"""Which rows must stay within one fold."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd

from binfeat_dask.data.cells import Levels, read_levels
from binfeat_dask.data.identifiers import names_a_person
from binfeat_dask.data.lineages import derive_lineages
from binfeat_dask.data.sources import Sources
from binfeat_dask.data.spec import AUTO, NONE
from binfeat_dask.data.wording import count, some
from binfeat_dask.errors import InputError, suggest

NO_GROUP = "(no group)"


@dataclass(frozen=True)
class Groups:
    # A name for each row; None for no groups, and for those still to be derived.
    names: tuple[str, ...] | None = None
    derive: bool = False
    # The column they came from, if it is in the data or the labels file.
    column: str | None = None
    notices: list[str] = field(default_factory=list)
    # Whether they came from a file without ids.
    by_line: bool = False


def read_groups(sources: Sources, rows: np.ndarray, given: pd.Series | None) -> Groups:
    """`given` has a group for each row of the data, passed from Python."""
    choice = sources.spec.groups
    if given is not None:
        if choice is not None:
            raise InputError(f"groups are given both as values and as {choice!r}. Give one of them.")
        return _named(read_levels(given.iloc[sources.origin[rows]]), "the values given")
    if choice == NONE:
        return Groups()
    if choice == AUTO or (choice is None and sources.table.genomic):
        return Groups(derive=True)
    if choice is None:
        return _repeated_ids(sources, rows)
    if choice in sources.names:
        return _named(sources.levels(choice, rows), repr(choice), choice)
    if not Path(choice).is_file():
        raise InputError(
            f"--groups {choice!r} is no column or file. {suggest(choice, [AUTO, NONE, *sources.names])}"
        )
    return _from_file(sources, Path(choice), rows)


def lineage_groups(bits: np.ndarray) -> tuple[tuple[str, ...], str]:
    """Each row's lineage, and what a score on them means."""
    if not bits.shape[1]:
        raise InputError("--groups auto needs 0/1 features, and there are none. Name a column or a file.")
    codes = derive_lineages(bits)
    meaning = (
        f"Folds keep apart {count(codes.max() + 1, 'lineage')} derived from the features (the largest has "
        f"{count(np.bincount(codes).max(), 'sample')}), so scores are for samples of a lineage not seen in "
        "training. --groups none scores new samples of known lineages, which is usually easier."
    )
    return tuple(f"lineage {code + 1}" for code in codes), meaning


def _named(levels: Levels, source: str, column: str | None = None, notices: Sequence[str] = ()) -> Groups:
    if not levels.names:
        raise InputError(f"no sample has a group in {source}. Check --groups.")
    notice = f"Folds keep apart {count(len(levels.names), 'group')} from {source}."
    if n_without := int((levels.codes < 0).sum()):
        notice += f" Those with no group, {count(n_without, 'sample')}, are kept together as one more."
    return Groups(tuple(levels.spread(levels.names, NO_GROUP)), column=column, notices=[*notices, notice])


def _repeated_ids(sources: Sources, rows: np.ndarray) -> Groups:
    """A patient's visits on both sides of a split would leak, so ids that repeat are groups by default."""
    people = {name: sources.reader.levels(name, rows) for name in sources.identifiers if names_a_person(name)}
    choices = {repr(name): levels for name, levels in people.items()}
    if sources.ids is not None:
        choices["the sample ids"] = read_levels(pd.Series(sources.ids).iloc[rows], fold_case=False)
    for source, levels in choices.items():
        if repeated := np.array(levels.names)[levels.counts() > 1].tolist():
            notice = (
                f"Ids are repeated ({some(repeated)}), so they are used as groups; --groups none undoes this."
            )
            return _named(levels, source, notices=[notice])
    return Groups()


def _from_file(sources: Sources, path: Path, rows: np.ndarray) -> Groups:
    column = sources.spec.groups_column
    file = sources.side_file(path, column)
    if column is None and len(choices := file.value_columns) == 1:
        column = choices[0]
    if column is None or column not in file.reader.table.positions:
        advice = suggest(column or "", file.reader.table.names)
        raise InputError(f"{file.name}: name its column of groups with --groups-column. {advice}")
    file.join.check_repeats(file.reader, column, file.name)
    groups = _named(file.reader.levels(column, file.join.rows[rows]), file.name, notices=[file.join.notice])
    return replace(groups, by_line=file.join.id_column is None)
