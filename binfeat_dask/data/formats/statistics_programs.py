"""The files of SPSS, Stata and SAS, with their labels and declared missing values."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from binfeat_dask.data import limits
from binfeat_dask.data.arrays import from_columns
from binfeat_dask.data.formats.files import open_binary
from binfeat_dask.data.levels import gap_words, labelled, spell
from binfeat_dask.data.numbers import parse_number
from binfeat_dask.data.table import NO_ROWS, Table, tidy_names
from binfeat_dask.data.wording import some
from binfeat_dask.errors import InputError

PROGRAM_FORMATS = ("sav", "dta", "sas7bdat", "xpt")
_NO_ANSWER = re.compile(
    r"\b(?:missing|unknown|refused?|declined|no (?:answer|data|response)|n/?a|unbekannt|fehlend|inconnue?"
    r"|manquante?|desconocid[oa]|(?:not|do(?:es)?n['’]?t) (?:known?|done|measur(?:ed|able)|recorded"
    r"|available|applicable|asked|answered|assess(?:ed|able)|tested|stated))\b",
    re.IGNORECASE,
)
_WIDEST_LISTED = 100


def read_program_file(path: Path, file_format: str, encoding: str | None) -> Table:
    import pyreadstat

    reader = getattr(pyreadstat, "read_xport" if file_format == "xpt" else f"read_{file_format}")
    with open_binary(path) as file:
        _, header = reader(file, metadataonly=True, encoding=encoding)
        limits.check_shape(header.number_rows or 0, header.number_columns, bits=False)
        file.seek(0)
        # SPSS's codes for a gap are blanked below, so that they are known if new rows hold them.
        codes_too = {"user_missing": True} if file_format == "sav" else {}
        frame, header = reader(file, encoding=encoding, row_limit=limits.MOST_ROWS + 1, **codes_too)
    labels = header.variable_value_labels
    if file_format in ("sas7bdat", "xpt") and (catalogue := _catalogue_beside(path)):
        formats = pyreadstat.read_sas7bcat(catalogue, encoding=encoding)[1].value_labels
        labels = {name: formats[form] for name, form in header.variable_to_label.items() if form in formats}
    if not len(frame):
        raise InputError(NO_ROWS)

    columns, value_labels, declared_gaps, blanked, partly = [], {}, {}, [], []
    for name, tidy in zip(frame.columns, tidy_names(frame.columns), strict=True):
        cells, known = frame[name], _by_code(labels.get(name, {}))
        if header.readstat_variable_types[name] == "float" and cells.dtype.kind == "f":
            # Stata keeps 0.1 in four bytes, which would otherwise read as 0.10000000149.
            cells = pd.Series(cells.to_numpy(np.float32).astype(str).astype(np.float64))
        gaps = _declared(cells, header.missing_ranges.get(name, ()))
        known |= dict.fromkeys(map(spell, gaps), "")
        seen = {spell(value): value for value in cells.dropna().unique() if value != ""} if known else {}
        unanswered = {code for code, label in known.items() if not label or _NO_ANSWER.search(label)}
        if _is_category(set(seen), known, unanswered):
            cells, value_labels[tidy] = labelled(cells, known), known
        elif known:
            gaps += [seen[code] for code in seen if code in unanswered]
            cells = cells.mask(cells.isin(gaps))
            declared_gaps[tidy] = tuple(sorted(float(code) for code in unanswered if _is_number(code)))
            blanked += [
                f"{tidy}={code} ({known[code]})" for code in seen if code in unanswered and known[code]
            ]
            partly += [tidy] * bool(seen.keys() & known.keys() - unanswered)
        columns.append(cells)
    notices = [f"{some(blanked)} are read as missing, since their value labels say so."] * bool(blanked)
    notices += [f"Few values of {some(partly)} have value labels, so the numeric codes are used."] * bool(
        partly
    )
    table = from_columns(list(frame.columns), len(frame), columns)
    described = zip(table.names, header.column_labels, strict=True)
    return replace(
        table,
        value_labels=value_labels,
        declared_gaps=declared_gaps,
        descriptions={name: " ".join(text.split()) for name, text in described if text and text != name},
        notices=tuple(notices),
    )


def _catalogue_beside(path: Path) -> Path | None:
    """SAS keeps value labels in a file of their own."""
    names = (f"{path.name.partition('.')[0]}.sas7bcat", "formats.sas7bcat")
    return next(filter(Path.is_file, map(path.with_name, names)), None)


def _declared(cells: pd.Series, ranges: Iterable[Mapping[str, Any]]) -> list[Any]:
    """The values that are declared missing. Of a range: those that occur, and its whole numbers if few."""
    gaps = []
    for low, high in ((span["lo"], span["hi"]) for span in ranges):
        gaps += [low] if low == high else list(cells[cells.between(low, high)].unique())
        if isinstance(low, float) and 0 < high - low <= _WIDEST_LISTED:
            gaps += np.arange(np.ceil(low), np.floor(high) + 1).tolist()
    return gaps


def _is_number(code: str) -> bool:
    return not np.isnan(parse_number(code, "point"))


def _by_code(labels: Mapping[Any, str]) -> dict[str, str]:
    """A label such as NA is a gap, as it would be in a CSV file."""
    spelled = {spell(code): spell(label) for code, label in labels.items()}
    gaps = gap_words((), spelled.values())
    return {code: "" if label.casefold() in gaps else label for code, label in spelled.items() if label}


def _is_category(seen: set[str], known: Mapping[str, str], unanswered: set[str]) -> bool:
    """A scale with a label at each end is a number, and so is an age whose 99 is labelled as unknown.

    The labels that are declared decide where they can, so that a file of one row reads as the whole did.
    """
    named, n_answers = {code for code in known if known[code]}, len(known.keys() - unanswered)
    # Either of two choices is an answer, also if it is "No response" or "Not tested".
    is_choice = {"0", "1"} <= named or {"1", "2"} <= named or sum(not _is_number(code) for code in named) > 1
    n_unlabelled = len(seen - known.keys())
    return n_unlabelled <= (n_answers - 1) // 2 if n_answers >= 2 else is_choice and not n_unlabelled
