"""Weka's ARFF, dense or sparse, and KEEL's dialect of it."""

import itertools
import re
from collections.abc import Iterator
from typing import Any

import arff
import pandas as pd

from binfeat_dask.data.dataset import MISSING_BIT
from binfeat_dask.data.formats.files import TextFile
from binfeat_dask.data.formats.text_cells import TextCells
from binfeat_dask.data.table import Table, tidy_names
from binfeat_dask.data.wording import count, some
from binfeat_dask.errors import InputError

_ATTRIBUTE = re.compile(
    r"""@attribute\s+('(?:\\.|[^'])*'|"[^"]*"|[^\s{]+)\s*(\{.*\}|[a-z]+)""", re.IGNORECASE
)
_QUOTED = re.compile(r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*\"""")
_COMMENT = re.compile(rf"({_QUOTED.pattern})|%.*")
_VALUE = re.compile(rf"{_QUOTED.pattern}|[^\s,]+")
_WEIGHT = re.compile(r"(?<=[\s,}])\{\s*(\d*\.?\d+(?:[eE][-+]?\d+)?)\s*\}$")
# Read as text, since liac-arff would cut 1.5 to 1 in an integer attribute and knows no dates.
_NUMERIC = ("numeric", "real", "integer")


def read_arff(file: TextFile) -> Table:
    outputs: list[str] = []
    weights: set[float] = set()
    first_row = next((line for line in file.lines() if line.strip()[:1] not in "@%"), "")
    sparse = first_row.lstrip().startswith("{")
    decoder, numbers = arff.ArffDecoder(), itertools.count(1)
    # The decoder takes a line at a time, and its errors do not all say which.
    lines = (line for line, _ in zip(file.lines(), numbers, strict=False))
    try:
        parsed = decoder.decode(
            _standard(lines, outputs, weights), return_type=arff.LOD_GEN if sparse else arff.DENSE_GEN
        )
        names, declared = zip(*parsed["attributes"], strict=True)
        cells = TextCells(len(names), file.n_lines - len(names), gaps=())
        cells.add(_filled(parsed["data"], declared) if sparse else parsed["data"])
    except arff.ArffException as error:
        cause = f"line {next(numbers) - 1} does not fit the ARFF header ({type(error).__name__})"
        raise InputError(f"{cause}. Check that line and that the file is complete.") from error
    bits, others = cells.finish()
    presence = []
    for position, levels in enumerate(declared):
        if isinstance(levels, list) and len(levels) == 1 and not sparse:
            # Weka's way to write a shopping basket: {t}, with ? for an item that is not in it.
            bits[:, position] = bits[:, position] != MISSING_BIT
            others.pop(position, None)
            presence.append(names[position])
        elif isinstance(levels, list) and position in others:
            others[position] = others[position].astype(pd.CategoricalDtype())
    notices = []
    if presence:
        notices.append(
            f"? is read as absent in {count(len(presence), 'attribute')} with one level: {some(presence)}."
        )
    if weights - {1}:
        notices.append("Its instance weights are not used: each row counts once.")
    target = outputs[0] if len(outputs) == 1 and outputs[0] in names else None
    return Table(tidy_names(names), bits, others, target=target, notices=tuple(notices))


def _standard(lines: Iterator[str], outputs: list[str], weights: set[float]) -> Iterator[str]:
    """The lines as liac-arff takes them: without KEEL's ranges and roles, or comments after a type."""
    for line in lines:
        text = (_COMMENT.sub(lambda found: found[1] or "", line) if "%" in line else line).strip()
        keyword = text[:10].lower()
        if attribute := _ATTRIBUTE.match(text):
            name, kind = attribute.groups()
            kind = "string" if kind.lower() in (*_NUMERIC, "date") else kind
            yield f"@attribute {name} {kind}"
        elif keyword.startswith(("@input", "@output")):
            if keyword.startswith("@output"):
                outputs.extend(re.split(r"[,\s]+", text)[1:])
            yield ""
        elif keyword.startswith("@"):
            yield "@relation data" if keyword.startswith("@relation") else text
        else:
            yield _standard_row(text.replace("<null>", "?"), weights)


def _standard_row(text: str, weights: set[float]) -> str:
    """With commas between its values, and no weight after them."""
    if weight := text.endswith("}") and _WEIGHT.search(text, max(text.rfind("{") - 1, 0)):
        weights.add(float(weight[1]))
        text = text[: weight.start()].rstrip(", \t")
    if not text.startswith("{") and ("\t" in text or "," not in _QUOTED.sub("", text)):
        text = ",".join(_VALUE.findall(text))
    return text


def _filled(rows: Iterator[dict[int, str | None]], declared: tuple[Any, ...]) -> Iterator[list[str | None]]:
    # What a sparse row leaves out is 0, or a nominal attribute's first level.
    omitted: list[str | None] = [levels[0] if isinstance(levels, list) else "0" for levels in declared]
    for given in rows:
        row = omitted.copy()
        for position, value in given.items():
            row[position] = value
        yield row
