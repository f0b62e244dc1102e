"""The files of SPSS, Stata and SAS, with their labels and declared missing values."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from binfeat_dask.data import limits
from binfeat_dask.data.formats.files import open_binary
from binfeat_dask.data.levels import MISSING_WORDS, labelled, spell
from binfeat_dask.data.table import Table, from_columns, tidy_names
from binfeat_dask.data.wording import some
from binfeat_dask.errors import InputError

PROGRAM_FORMATS = ("sav", "dta", "sas7bdat", "xpt")
_NO_ANSWER = re.compile(
    r"\b(?:missing|unknown|refused?|declined|no (?:answer|data|response)|n/?a|unbekannt|fehlend|inconnu"
    r"|manquant|desconocido|(?:not|n't) (?:kno|don|measur|record|avail|applic|ask|answer|assess|test|stat))"
    r"|n['’]t know",
    re.IGNORECASE,
)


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
        raise InputError("it holds no rows of data. Check that it was saved completely.")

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
        if _is_category(set(seen), set(known), unanswered):
            cells, value_labels[tidy] = labelled(cells, known), known
        elif known:
            gaps += [seen[code] for code in seen if code in unanswered]
            cells = cells.mask(cells.isin(gaps))
            declared_gaps[tidy] = tuple(sorted({float(gap) for gap in gaps if not isinstance(gap, str)}))
            blanked += [
                f"{tidy}={code} ({known[code]})" for code in seen if code in unanswered and known[code]
            ]
            partly += [tidy] * bool(seen.keys() & known.keys() - unanswered)
        columns.append(cells)
    notices = [f"By their labels, {some(blanked)} are read as missing."] * bool(blanked)
    notices += [f"Few values of {some(partly)} have labels, so their codes are read."] * bool(partly)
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
    """The single values that are declared missing, and those that occur in a range that is."""
    singles = [span["lo"] for span in ranges if span["lo"] == span["hi"]]
    spans = [span for span in ranges if span["lo"] != span["hi"]]
    return singles + [
        value for span in spans for value in cells[cells.between(span["lo"], span["hi"])].unique()
    ]


def _by_code(labels: Mapping[Any, str]) -> dict[str, str]:
    """A label such as NA is a gap, as it would be in a CSV file."""
    spelled = {spell(code): spell(label) for code, label in labels.items()}
    return {
        code: "" if label.casefold() in MISSING_WORDS else label for code, label in spelled.items() if label
    }


def _is_category(seen: set[str], known: set[str], unanswered: set[str]) -> bool:
    """A scale with a label at each end is a number, and so is an age whose 99 is labelled as unknown.

    The labels that are declared decide where they can, so that a file of one row reads as the whole did.
    """
    return len(known - unanswered) >= 2 and len(seen - known) <= (len(known - unanswered) - 1) // 2
