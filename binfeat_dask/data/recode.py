"""Coding other rows' features and labels as the training rows' were."""

import re

import numpy as np

from binfeat_dask.data.cells import BIT_WORDS, Levels, fold
from binfeat_dask.data.columns import Column, ColumnReader
from binfeat_dask.data.conditions import Condition
from binfeat_dask.data.dataset import Dataset, Kind
from binfeat_dask.data.features import gather_matrix
from binfeat_dask.data.numbers import parse_number
from binfeat_dask.data.sources import Sources
from binfeat_dask.data.table import Table, as_bits
from binfeat_dask.data.target import against_the_rest, default_target, read_labels
from binfeat_dask.data.wording import count, some
from binfeat_dask.errors import InputError

_NUMBERED_GENE = re.compile(r"group_\d+")
_MOST_ABSENT = 1 / 5
_MOST_NOTICES = 5


def other_pangenome(trained: Dataset, table: Table) -> str | None:
    """Why a gene table does not seem to name its genes as the training table did, if so."""
    if not trained.is_presence:
        return None
    n_absent = sum(name not in table.positions for name in trained.columns)
    known = {*trained.columns, *trained.set_aside}
    foreign = [name for name in table.names if name not in known and _NUMBERED_GENE.fullmatch(name)]
    if n_absent > _MOST_ABSENT * len(trained.columns):
        sign = f"it lacks {n_absent:,} of the model's {count(len(trained.columns), 'column')}"
    elif foreign and any(map(_NUMBERED_GENE.fullmatch, trained.columns)):
        sign = f"it has numbered genes that the training table lacks ({some(foreign)})"
    else:
        return None
    return (
        f"{sign}, so it looks like another pangenome, where the same name may be another gene: "
        "Roary and Panaroo number their group_N genes anew on each run."
    )


def recode_features(trained: Dataset, sources: Sources, rows: np.ndarray) -> tuple[np.ndarray, list[str]]:
    """X in the training columns and, where the values allow, its dtype; and notices."""
    table, notices = sources.table, []
    absent = [name for name in trained.columns if name not in table.positions]
    if absent and not (trained.is_presence or table.omits_zeros):
        raise InputError(
            f"it lacks {len(absent):,} of the model's {count(len(trained.columns), 'column')}: "
            f"{some(absent, 5)}. Add them under those names, with blanks where a value is not known."
        )
    if absent and trained.is_presence:
        notices.append(f"{count(len(absent), 'column')} not in the table, read as absent: {some(absent)}.")
    positions = [table.positions.get(name, -1) for name in trained.columns]
    parsed = {-1: Column(Kind.BINARY, np.zeros(len(rows)))}
    special = {*trained.coding.get("readings", ()), *trained.coding.get("bit_words", ())}
    for at, (name, position) in enumerate(zip(trained.columns, positions, strict=True)):
        if position >= 0 and (
            trained.kinds[at] != Kind.BINARY or position in table.others or name in special
        ):
            parsed[position] = _column(trained, at, sources.reader, rows)
    compact = trained.X.dtype == np.int8 and all(as_bits(each.values) is not None for each in parsed.values())
    notices += [column.notice for column in parsed.values() if column.notice][:_MOST_NOTICES]
    return gather_matrix(table, rows, positions, parsed, compact=compact), notices


def _column(trained: Dataset, at: int, reader: ColumnReader, rows: np.ndarray) -> Column:
    name, kind = trained.columns[at], trained.kinds[at]
    if kind == Kind.CATEGORY:
        return _category(name, reader.levels(name, rows, trained.levels[at]), trained.levels[at])
    reading = trained.coding.get("readings", {}).get(name)
    if reading is None and reader.stated.get(name) == Kind.NUMBER:
        reading = Kind.NUMBER
    words = trained.coding.get("bit_words", {}).get(name)
    if words or (kind == Kind.BINARY and reading is None):
        return _bits(name, reader.levels(name, rows, words or ()), words or {})
    return reader.read_numbers(name, rows, reading)


def _codes(texts: tuple[str, ...], known: tuple[str, ...]) -> list[int | None]:
    """Each text's place among the known ones. 1.5 is 1.50, as a spreadsheet may save either."""
    by_text = {fold(name): code for code, name in enumerate(known)}
    codes = [by_text.get(fold(text)) for text in texts]
    if None not in codes:
        return codes
    by_number = {parse_number(name, "point"): code for code, name in enumerate(known)}
    by_number = {number: code for number, code in by_number.items() if not np.isnan(number)}
    return [
        by_number.get(parse_number(text, "point")) if code is None else code
        for text, code in zip(texts, codes, strict=True)
    ]


def _category(name: str, levels: Levels, known: tuple[str, ...]) -> Column:
    codes = _codes(levels.names, known)
    unseen = [text for text, code in zip(levels.names, codes, strict=True) if code is None]
    values = levels.spread([len(known) if code is None else code for code in codes], np.nan)
    notice = f"In {name!r}, not seen in training: {some(unseen)}." if unseen else None
    return Column(Kind.CATEGORY, values, known, notice)


def _bits(name: str, levels: Levels, words: dict[str, int]) -> Column:
    if words.keys() <= BIT_WORDS.keys():
        values = [BIT_WORDS.get(fold(text), parse_number(text, "point")) for text in levels.names]
    else:
        bits = list(words.values())
        values = [np.nan if code is None else bits[code] for code in _codes(levels.names, tuple(words))]
    if strays := [text for text, value in zip(levels.names, values, strict=True) if not np.isfinite(value)]:
        raise InputError(
            f"column {name!r} holds {some(strays)}, where the training rows had only "
            f"{some(words) or 'yes or no, 1 or 0'}. Correct that, or list it in --missing."
        )
    others = [text for text, value in zip(levels.names, values, strict=True) if value not in (0, 1)]
    notice = f"{name!r} was 0/1 in training, and here also holds {some(others)}." if others else None
    return Column(Kind.BINARY, levels.spread(values, np.nan), notice=notice)


def recode_labels(trained: Dataset, sources: Sources, rows: np.ndarray) -> np.ndarray:
    """Indices into the training classes, and -1 for a row with no label."""
    target = sources.spec.target or trained.coding.get("target", "")
    test = Condition.parse(target)
    if not sources.spec.target and not {target, test and test.column} & sources.names.keys():
        target = default_target(sources)
    name, labels = read_labels(sources, target, rows, trained.classes)
    codes = _classes(trained, labels)
    test = Condition.parse(trained.coding.get("target", ""))
    if None in codes and name == target and test and str(test) in trained.classes:
        # The bare column of a model that was trained on a test of it.
        return sources.test(Condition(name, test.sign, test.value), rows, "--target")
    if unknown := [label for label, code in zip(labels.names, codes, strict=True) if code is None]:
        raise InputError(
            f"the target {name!r} holds {some(unknown)}, and the classes in training were "
            f"{some(trained.classes, 5)}. Rename it as in --relabel '{unknown[0]}={trained.classes[0]}', "
            f"or leave it out with --relabel '{unknown[0]}=NA'."
        )
    return labels.spread(codes, -1)


def _classes(trained: Dataset, labels: Levels) -> list[int | None]:
    classes = Levels(trained.classes, trained.y)
    rest = 0 if trained.positive and trained.classes == against_the_rest(trained.positive) else None
    return [rest if (code := classes.find(label)) is None else code for label in labels.names]
