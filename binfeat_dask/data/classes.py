"""The class of each row that is used, in training and in new rows."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from binfeat_dask.data.codebook import Codebook, remarks
from binfeat_dask.data.conditions import GAP, ORDERINGS, Condition
from binfeat_dask.data.filters import (
    as_labelled,
    filter_rows,
    find_level,
    holds,
    tested_cells,
    tested_levels,
    unsettled_notices,
)
from binfeat_dask.data.levels import FEW_LEVELS, Levels, read_levels
from binfeat_dask.data.limits import MOST_CLASSES
from binfeat_dask.data.misspelling import check_spelling
from binfeat_dask.data.numbers import marks_of
from binfeat_dask.data.positive_class import default_positive
from binfeat_dask.data.sealing import by_digest, is_sealed
from binfeat_dask.data.sources import Sources
from binfeat_dask.data.susceptibility import categories_of, class_categories
from binfeat_dask.data.targets import column_of, usual_targets
from binfeat_dask.data.wording import count, some
from binfeat_dask.errors import InputError, suggest


@dataclass(frozen=True)
class Target:
    column: str
    # The data's rows that pass the filters and have a label.
    rows: np.ndarray
    classes: Levels
    positive: str | None
    # As in the codebook.
    text: str
    labels: tuple[str, ...]
    notices: list[str]
    # As in the dataset and the codebook.
    categories: str = ""
    class_categories: str = ""


def read_target(sources: Sources, *, by_minority: bool = False) -> Target:
    spec, (rows, notices) = sources.spec, filter_rows(sources)
    text = spec.target or default_target(sources)
    name, test, classes = read_labels(sources, text, rows)
    notices += unsettled_notices(test, classes.codes) if test else []
    # The join has already named the samples that the labels file lacks.
    blank = rows[(classes.codes == GAP) & (sources.labels.join.rows[rows] >= 0 if sources.labels else True)]
    if len(blank):
        which = [(sources.ids and sources.ids[row]) or f"row {sources.origin[row] + 1}" for row in blank]
        lack = f"no value of {name!r}" + ", or only a bound on the MIC that fits more than one category" * (
            name in sources.breakpoints
        )
        notices.append(f"Left out {count(len(blank), 'sample')} with {lack}: {some(which)}.")
    if breakpoints := sources.breakpoints.get(name):
        notices.append("In {!r}, an MIC up to {:g} is S, and one from {:g} is R.".format(name, *breakpoints))
    if classes.merged:
        notices.append(
            f"In {name!r}, " + ", ".join(f"{old!r} is read as {new!r}" for old, new in classes.merged) + "."
        )
    rows, classes = rows[classes.codes >= 0], Levels(classes.names, classes.codes[classes.codes >= 0])
    _check_classes(name, classes, spec.positive, remarks(sources.tested))
    seen = classes if test is None else None if test.sign in ORDERINGS else tested_levels(sources, name, rows)
    if seen:
        check_spelling(name, seen, test, {*spec.relabel.values(), spec.positive or ""})
    if spec.positive is not None:
        named = spec.positive if test else as_labelled(spec.positive, tested_cells(sources, name, rows))
        code = find_level(classes, named, "--positive")
        positive: str | None = classes.names[code]
        if len(rest := [label for label in classes.names if label != positive]) > 1:
            notices.append(
                f"Rows of the class {positive!r} are the cases. The non-cases are those of {some(rest, 10)}."
            )
            classes = Levels(_against_the_rest(classes.names[code]), (classes.codes == code).astype(np.int64))
    elif test and str(test) in classes.names:
        positive = str(test)
    else:
        positive = default_positive(classes.names, classes.counts(), by_minority=by_minority)
    reported = tested_levels(sources, name, rows) if seen and spec.relabel else seen
    of_rows = categories_of(reported, spec.relabel) if reported else ""
    calls = class_categories(of_rows, classes.codes) if "R" in of_rows else ""
    labels = seen.names if seen else ()
    return Target(name, rows, classes, positive, text, labels, notices, of_rows * bool(calls), calls)


def read_labels(
    sources: Sources, target: str, rows: np.ndarray, known: Collection[str] | None = None
) -> tuple[str, Condition | None, Levels]:
    """The column that `target` names or tests, the test, and each row's class. `known` are training's."""
    test = Condition.unless_named(target, sources.names)
    name = test.column if test else target
    if sources.labels and name not in sources.labels.table.positions:
        advice = suggest(name, sources.labels.table.names)
        raise InputError(f"{sources.labels.name} has no column {name!r} for --target. {advice}")
    if test:
        classes = Levels((str(test.opposite()), str(test)), holds(test, sources, rows, "--target"))
    else:
        sources.require(name, "--target")
        classes = _unify_bits(tested_levels(sources, name, rows, known))
    renames = sources.spec.relabel
    if renames and not test:
        cells = tested_cells(sources, name, rows)
        renames = {as_labelled(old, cells): as_labelled(new, cells) for old, new in renames.items()}
    changes = {
        old: new
        for old, new in renames.items()
        if old != new and (sources.is_complete or classes.find(old) is not None)
    }
    return name, test, _relabel(classes, changes) if changes else classes


def apply_classes(book: Codebook, sources: Sources, rows: np.ndarray) -> np.ndarray:
    """Indices into the training classes, and -1 for a row with no label."""
    target, trained_test = sources.spec.target or book.target, Condition.parse(book.target)
    if book.target in sources.names or not (trained_test and str(trained_test) in book.classes):
        trained_test = None
    if not sources.spec.target and (trained_test.column if trained_test else target) not in sources.names:
        target = default_target(sources)
    # The bare column of a model that was trained on a test of it.
    if trained_test and target == trained_test.column:
        target = book.target
    if any(map(is_sealed, book.labels)) and (name := column_of(target, sources.names)) in sources.names:
        words = by_digest(tested_cells(sources, name, rows).written.names)
        book = book.model_copy(update={"labels": tuple(words.get(label, label) for label in book.labels)})
    name, test, labels = read_labels(sources, target, rows, book.labels)
    seen, classes = Levels(book.labels, rows[:0]), Levels(book.classes, rows[:0])
    if test and book.labels and test.sign not in ORDERINGS:
        written = tested_levels(sources, name, rows, book.labels).names
        # A measurement has values that training lacked; a set of classes does not.
        is_measured = len(book.labels) > FEW_LEVELS and all(map(marks_of, book.labels))
        if new := [
            label for label in written if seen.find(label) is None and not (is_measured and marks_of(label))
        ]:
            raise InputError(
                f"the target {name!r} holds {some(new)}, and in training it held {_listed(book.labels)}. "
                f"Correct that, or leave such rows out with --missing '{name}={new[0]}'."
            )
    has_rest = book.positive is not None and book.classes == _against_the_rest(book.positive)
    codes = [
        0 if (code := classes.find(label)) is None and has_rest and seen.find(label) is not None else code
        for label in labels.names
    ]
    if unknown := [label for label, code in zip(labels.names, codes, strict=True) if code is None]:
        known = book.labels if has_rest and book.labels else book.classes
        raise InputError(
            f"the target {name!r} holds {some(unknown)}, and the classes in training were {_listed(known)}. "
            f"Rename it as in --relabel '{unknown[0]}={book.positive or known[0]}', "
            f"or leave it out with --relabel '{unknown[0]}=NA'."
        )
    return Levels(labels.names, labels.codes.clip(min=-1)).spread(codes, -1)


def _listed(labels: Sequence[str]) -> str:
    plain = [label for label in labels if not is_sealed(label)]
    return some(plain, 5) + " among others" * (len(plain) < len(labels))


def reported_categories(book: Codebook, sources: Sources, rows: np.ndarray) -> str:
    """As in a `Dataset`. Empty if the rows' labels are not the laboratory's own."""
    name = column_of(sources.spec.target or book.target, sources.names)
    if not book.class_categories:
        return ""
    name = name if name in sources.names else default_target(sources)
    return categories_of(tested_levels(sources, name, rows), sources.spec.relabel)


def default_target(sources: Sources) -> str:
    if sources.labels is None and sources.table.genomic and not sources.table.target:
        raise InputError("a gene or variant table holds no classes. Name their file with --labels.")
    if sources.labels is None and sources.table.target:
        return sources.table.target
    names = sources.labels.value_columns if sources.labels else sources.table.names
    usual = list(names) if sources.labels and len(names) == 1 else usual_targets(names)
    if len(usual) != 1:
        raise InputError(
            "name the column to predict with --target, or a file of classes with --labels. "
            + suggest("", names)
        )
    return usual[0]


def _against_the_rest(positive: str) -> tuple[str, str]:
    return f"not {positive}", positive


def _unify_bits(classes: Levels) -> Levels:
    """0 and 1 for true and false, or for a mix such as Y, yes and 1. Plain yes and no keep their names."""
    bits = classes.bits()
    if bits is None or (len(set(bits)) == len(bits) and "true" not in map(str.casefold, classes.names)):
        return classes
    return Levels(("0", "1"), classes.spread(bits, -1))


def _relabel(classes: Levels, changes: dict[str, str]) -> Levels:
    names = list(classes.names)
    for old, new in changes.items():
        existing = classes.find(new) if new.casefold() in map(str.casefold, classes.names) else None
        names[find_level(classes, old, "--relabel")] = new if existing is None else classes.names[existing]
    texts = Levels(tuple(names), classes.codes.clip(min=-1)).texts()
    return read_levels(pd.Series(texts), "never")


def _check_classes(name: str, classes: Levels, positive: str | None, said: list[str]) -> None:
    present = [label for label, n_rows in zip(classes.names, classes.counts(), strict=True) if n_rows]
    if len(present) < 2:
        found = f"one class only, {present[0]!r}" if present else "no values"
        blanks = f"If a blank means no, give --target '{name} != NA'."
        advice = ["Check --target, --where and --missing.", *said, *[blanks] * (len(classes.names) == 1)]
        raise InputError(f"the target {name!r} has {found}, and two classes are needed. {' '.join(advice)}")
    if infinite := [label for label in present if label.casefold().lstrip("+-") in ("inf", "infinity")]:
        raise InputError(f"the target {name!r} holds {some(infinite)}. Correct it, or list it in --missing.")
    if positive is None and len(present) > min(MOST_CLASSES, max(10, len(classes.codes) / 3)):
        example = (
            f"'{name} > {present[len(present) // 2]}'" if marks_of(present[0]) else f"'{name} = {present[0]}'"
        )
        raise InputError(
            f"the target {name!r} has {len(present):,} different values, too many for classes. "
            f"Make two of them, as in --target {example}."
        )
