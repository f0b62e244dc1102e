"""Choosing the feature columns, and gathering their values into one matrix."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from binfeat_dask.data import limits
from binfeat_dask.data.bit_strings import bit_names
from binfeat_dask.data.classes import Target
from binfeat_dask.data.codebook import BIT, Entry, Kind, remarks
from binfeat_dask.data.existing_scores import named_scores
from binfeat_dask.data.formats.vcf import FAILED_FILTER
from binfeat_dask.data.identifiers import SAMPLE_ID
from binfeat_dask.data.kinds import infer
from binfeat_dask.data.levels import FEW_LEVELS
from binfeat_dask.data.matrix import as_bits, as_floats, bit_counts, count_gaps, varies
from binfeat_dask.data.molecules import FINGERPRINTED, UNUSED_SMILES, looks_like_smiles
from binfeat_dask.data.patterns import match_names
from binfeat_dask.data.sources import Sources
from binfeat_dask.data.table import Table
from binfeat_dask.data.targets import column_of
from binfeat_dask.data.wording import count, some
from binfeat_dask.errors import InputError
from binfeat_dask.packed import PackedBits, is_wide

DROPPED, OUTCOME = "dropped", "outcome"
_COLUMNS_AT_ONCE = 512


@dataclass(frozen=True)
class Features:
    X: np.ndarray
    columns: tuple[str, ...]
    entries: dict[str, Entry]
    set_aside: dict[str, str]

    def without(self, reasons: Mapping[str, str]) -> "Features":
        kept = [at for at, name in enumerate(self.columns) if name not in reasons]
        if len(kept) == len(self.columns):
            return self
        entries = {name: entry for name, entry in self.entries.items() if name not in reasons}
        X = self.X.take(kept, axis=1)
        if X.dtype != np.int8 and all(entry.kind == Kind.BINARY for entry in entries.values()):
            X = as_bits(X)
        return Features(X, tuple(self.columns[at] for at in kept), entries, {**self.set_aside, **reasons})

    def notices(self) -> list[str]:
        by_reason = defaultdict(list)
        for name, reason in self.set_aside.items():
            by_reason[reason].append(name)
        dropped = by_reason.pop(DROPPED, [])
        notices = [f"Dropped {count(len(dropped), 'column')}: {some(dropped)}."] if dropped else []
        if outcomes := by_reason.pop(OUTCOME, []):
            notices.append(
                f"Left out {count(len(outcomes), 'column')} of outcomes, since one outcome is never used to "
                "predict another."
            )
        if by_reason:
            listed = "; ".join(f"{some(names)} ({reason})" for reason, names in by_reason.items())
            notices.append(f"Set aside {listed}. To use such a column to predict, name it with --keep.")
        return notices + remarks(self.entries)


def read_features(sources: Sources, target: Target, group_column: str | None) -> Features:
    spec, table = sources.spec, sources.table
    # A pattern such as *=number is no wish to bring the ids back.
    reasons = {**table.set_aside, **sources.identifiers}
    reasons = {name: reason for name, reason in reasons.items() if name not in spec.kinds}
    reasons |= {name: "groups" for name in (table.subject, group_column) if name}
    reasons |= dict.fromkeys(match_names(spec.drop, sources.names, "--drop"), DROPPED)
    reasons |= dict.fromkeys(named_scores(sources), "existing score")
    # Read only to refuse a mistyped name, which would leave an outcome among the features.
    match_names([column_of(one, sources.names) for one in spec.outcomes], sources.names, "--outcomes")
    reasons |= dict.fromkeys(sources.outcomes, OUTCOME)
    return _read(sources, target, reasons, set(sources.keep) - sources.outcomes)


def read_baseline(sources: Sources, target: Target) -> Features:
    names = match_names(sources.spec.baseline, sources.names, "--baseline")
    if outcomes := [name for name in names if name == target.column or name in sources.outcomes]:
        raise InputError(f"--baseline includes the target, {outcomes[0]!r}. Name other columns.")
    if outside := [name for name in names if name not in sources.table.positions]:
        raise InputError(f"--baseline names {some(outside)} of the labels file. Use the data file's columns.")
    return _read(sources, target, dict.fromkeys(sources.table.names, DROPPED), set(names))


def _read(sources: Sources, target: Target, reasons: dict[str, str], keep: set[str]) -> Features:
    """`reasons` are for setting columns aside, and `keep` overrules them."""
    table, rows = sources.table, target.rows
    set_aside = {name: reasons[name] for name in table.names if name in reasons and name not in keep}
    for name, width in sources.bit_strings.items():
        bits = bit_names(name, width)
        # Its bits are kept or dropped with it.
        for bit in bits if name in keep else ():
            set_aside.pop(bit, None)
        if name in set_aside:
            set_aside |= {bit: DROPPED for bit in bits if bit not in keep}
        set_aside.setdefault(name, f"read as {width} columns of bits")
    if sources.smiles:
        set_aside[sources.smiles] = FINGERPRINTED
    counts = None if table.genomic else _counts_by_class(table, target, sources)
    is_ticks = np.zeros(len(table.names), bool)
    if counts:
        gaps, zeros, ones = counts[0][1].sum(axis=0)
        is_ticks = (gaps > 0) & (ones > 0) & (zeros == 0)
    entries, values = {}, {}
    for at, name in enumerate(table.names):
        is_plain = not (
            at in table.others or is_ticks[at] or name in sources.stated or name in sources.missing
        )
        if is_plain or name in set_aside or name == target.column:
            continue
        found = infer(
            sources.data_cells(name, rows), sources.stated.get(name), name in keep, sources.kept_codes[name]
        )
        if isinstance(found, str):
            set_aside[name] = found
        else:
            entries[name], values[name] = found
    if counts:
        # Like a gene, a substructure may be the cause.
        stay = keep | set(sources.molecules.bit_names if sources.molecules else ())
        useless = _useless(table, counts, values)
        set_aside = {name: why for name, why in useless.items() if name not in stay} | set_aside
    set_aside.pop(target.column, None)
    for name in (table.names[at] for at in table.others):
        if set_aside.get(name) in (SAMPLE_ID, "free text") and looks_like_smiles(table.cells(name)):
            set_aside[name] = UNUSED_SMILES
    columns = tuple(name for name in table.names if name not in set_aside and name != target.column)
    entries = {name: entry for name, entry in entries.items() if name not in set_aside and entry != BIT}
    if not columns:
        notices = Features(rows, (), {}, set_aside).notices()
        way_out = (
            "--keep '*' uses the sites that failed"
            if FAILED_FILTER in set_aside.values()
            else "Give --smiles"
            if UNUSED_SMILES in set_aside.values()
            else "Check --drop and --separator"
        )
        raise InputError(" ".join([f"no feature columns are left. {way_out}.", *notices]))
    compact = all(entry.kind == Kind.BINARY for entry in entries.values())
    positions = [table.positions[name] for name in columns]
    parsed = {at: values[name] for at, name in enumerate(columns) if name in values}
    return Features(
        gather_matrix(table, rows, positions, parsed, compact=compact), columns, entries, set_aside
    )


# For each way of classing the rows: each class's members, and its counts of gaps, zeros and ones.
Counts = list[tuple[list[np.ndarray], np.ndarray]]


def _counts_by_class(table: Table, target: Target, sources: Sources) -> Counts:
    rows, labelings, counts = target.rows, [target.classes.codes], []
    # A copy of the classes as they were before being merged leaks as much.
    original = sources.cells(target.column, rows).levels
    if 1 < len(target.classes.names) < len(original.names) <= min(FEW_LEVELS, len(rows) / 5):
        labelings.append(original.codes + 1)
    for codes in labelings:
        members = [codes == code for code in np.unique(codes)]
        chosen = (np.isin(np.arange(len(table)), rows[inside]) for inside in members)
        counts.append((members, np.array([bit_counts(table.bits, inside) for inside in chosen])))
    return counts


def _useless(table: Table, by_class: Counts, values: Mapping[str, np.ndarray]) -> dict[str, str]:
    """The columns that are empty or recode the target, with the reason."""
    plain = np.array([at not in table.others and name not in values for at, name in enumerate(table.names)])
    reasons: dict[str, str] = {}
    for members, counts in by_class:
        _, zeros, ones = counts.sum(axis=0)
        pure = (counts[:, 1:].min(axis=1) == 0) & (counts[:, 1:].max(axis=1) > counts[:, 0])
        recoded = [
            table.names[at] for at in np.flatnonzero(plain & pure.all(axis=0) & (zeros > 0) & (ones > 0))
        ]
        recoded += [name for name, column in values.items() if _recodes(column, members)]
        reasons |= dict.fromkeys(recoded, "recoding of the target")
    empty = [table.names[at] for at in np.flatnonzero(plain & (zeros + ones == 0))]
    return reasons | dict.fromkeys(
        [*empty, *(name for name in values if np.isnan(values[name]).all())], "empty"
    )


def _recodes(values: np.ndarray, members: Collection[np.ndarray]) -> bool:
    """Whether each class has one value, given for most of its rows, and the classes' values differ."""
    seen = set()
    for inside in members:
        known = values[inside & ~np.isnan(values)]
        if len(known) <= inside.sum() / 2 or np.ptp(known):
            return False
        seen.add(known[0])
    return len(seen) > 1


def gather_matrix(
    table: Table,
    rows: np.ndarray,
    positions: Sequence[int],
    parsed: Mapping[int, np.ndarray],
    *,
    compact: bool,
) -> np.ndarray:
    """The table's bits at `positions`, with `parsed` in place of some columns. Position -1 gives zeros."""
    limits.check_shape(len(rows), len(positions), bits=compact, packed=True)
    if compact and is_wide(len(rows), len(positions)):
        X = PackedBits.of(table.bits).take(positions)[rows]
    else:
        X = np.empty((len(rows), len(positions)), np.int8 if compact else np.float64)
        for start in range(0, len(positions), _COLUMNS_AT_ONCE):
            block = table.bits[:, positions[start : start + _COLUMNS_AT_ONCE]][rows]
            X[:, start : start + _COLUMNS_AT_ONCE] = block if compact else as_floats(block)
    X[:, np.flatnonzero(np.less(positions, 0))] = 0
    for at, values in parsed.items():
        X[:, at] = as_bits(values) if compact else values
    return X


def check_usable(features: Features) -> list[str]:
    """Refuse what no model could be fitted to, and name the columns that are mostly missing."""
    X, n_rows = features.X, len(features.X)
    sizes = {
        name: len(entry.levels) for name, entry in features.entries.items() if entry.kind == Kind.CATEGORY
    }
    if sizes and n_rows * (sum(sizes.values()) + X.shape[1]) > limits.MOST_ENCODED_CELLS:
        largest = max(sizes, key=sizes.__getitem__)
        raise InputError(
            f"column {largest!r} is a category of {sizes[largest]:,} levels, each of which would become a "
            f"column of {n_rows:,} rows: past the limit of {limits.MOST_ENCODED_CELLS:,} values. Merge its "
            f"rare levels, or --drop '{largest}'."
        )
    blocks = (X[:, start : start + _COLUMNS_AT_ONCE] for start in range(0, X.shape[1], _COLUMNS_AT_ONCE))
    if not any(varies(block[:50]).any() or varies(block).any() for block in blocks):
        cause = (
            f"no feature varies between the rows ({some(features.columns)}), so there is nothing to learn."
        )
        raise InputError(" ".join([cause, "Check --drop, --where and --missing.", *features.notices()]))
    n_gaps = count_gaps(X)
    if sparse := [
        features.columns[at] for at in np.argsort(-n_gaps, kind="stable") if n_gaps[at] > n_rows / 2
    ]:
        return [
            f"Warning: over half the values are missing in {count(len(sparse), 'column')}: {some(sparse, 5)}."
        ]
    return []
