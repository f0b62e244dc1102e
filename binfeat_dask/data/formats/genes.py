"""Tables with a row for each gene and a column for each sample: Rtab, Roary and Panaroo."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice
from unicodedata import normalize

from binfeat_dask.data.formats.delimited import split_lines
from binfeat_dask.data.formats.files import TextFile
from binfeat_dask.data.formats.layout import names_a_total, ragged, skipped_notices
from binfeat_dask.data.formats.text_cells import TextCells
from binfeat_dask.data.levels import MISSING_WORDS
from binfeat_dask.data.table import Expected, Table, gaps_as_absent, tidy_names
from binfeat_dask.errors import InputError

# Panaroo writes the first three.
ROARY_COLUMNS = (
    "gene", "non-unique gene name", "annotation", "no. isolates", "no. sequences",
    "avg sequences per isolate", "genome fragment", "order within fragment", "accessory fragment",
    "accessory order with fragment", "qc", "min group size nuc", "max group size nuc", "avg group size nuc",
)  # fmt: skip
# A line's number in the file, and its text.
Line = tuple[int, str]
_ABSENT = {"0", "0.0", *MISSING_WORDS, *map(str.upper, MISSING_WORDS)}
_DIGITS_TO_BITS = bytes.maketrans(b"01", b"\0\1")


def is_roary_header(line: str) -> bool:
    return _letters(line[:60]).startswith(_letters("".join(ROARY_COLUMNS[:2])))


def _letters(name: str) -> str:
    """R rewrites "No. isolates" as "No..isolates"."""
    return re.sub(r"[\W_]", "", name.casefold())


def _from_header(file: TextFile, separator: str, skip_rows: int | None) -> tuple[Iterator[Line], list[str]]:
    """The lines that are not blank, from the header on, and the titles above it."""
    lines = (
        (number, line)
        for number, line in enumerate(file.lines(), 1)
        if number > (skip_rows or 0) and line.strip(separator + " \n")
    )
    titles: list[str] = []
    for number, line in lines:
        text = line.strip(separator + " \n")
        # A lone word is the header of one sample, under which R writes no corner.
        is_title = text.startswith(("##", "sep=")) or (separator not in text and " " in text)
        if skip_rows is not None or not is_title:
            return chain([(number, line)], lines), titles
        titles.append(text)
    raise InputError("no line of it names samples. Check --separator, --skip-rows and --file-format.")


def read_rtab(file: TextFile, separator: str, skip_rows: int | None, expected: Expected) -> Table:
    lines, skipped = _from_header(file, separator, skip_rows)
    top = list(islice(lines, 2))
    header, *below = (cells for _, cells in split_lines((line for _, line in top), separator, top[0][0]))
    # R writes no name above the genes.
    lacks_corner = (
        bool(below) and len(below[0]) == len(header) + 1 and all([header[0], header[-1], below[0][-1]])
    )
    ids = _sample_ids(header if lacks_corner and header[0].casefold() != "gene" else header[1:])
    cells, genes = TextCells(len(ids), file.n_lines - 1), []
    between = separator.encode() * (len(ids) - 1)
    for number, line in chain(top[1:], lines):
        gene, _, rest = line.rstrip().partition(separator)
        # Nearly every row is single digits between separators, which needs no splitting.
        raw = rest.encode()
        digits = raw[::2]
        if len(digits) == len(ids) and raw[1::2] == between and not digits.translate(None, b"01"):
            cells.add_bits(digits.translate(_DIGITS_TO_BITS))
        else:
            gene, *row = next(split_lines([line], separator, number))[1]
            if _is_no_gene(gene, set(row)):
                skipped.append(gene or line.strip())
                continue
            cells.add([_fit(row, len(ids), 1, number)])
        genes.append(gene.strip('" '))
    table = _table(genes, cells, ids, skipped)
    return table if table.others or not table.bits.all() else gaps_as_absent(table, expected)


def _is_no_gene(name: str, cells: set[str]) -> bool:
    """A spreadsheet's row of totals, or a rule under the header."""
    return bool(cells - _ABSENT - {"1"}) if names_a_total(name) else not name and cells <= MISSING_WORDS


def read_roary(file: TextFile, separator: str, skip_rows: int | None) -> Table:
    lines, skipped = _from_header(file, separator, skip_rows)
    start = next(lines)[0]
    rows = (
        row for row in split_lines(islice(file.lines(), start - 1, None), separator, start) if any(row[1])
    )
    _, header = next(rows)
    leading = set(map(_letters, ROARY_COLUMNS))
    n_leading = max(1, sum(_letters(name) in leading for name in header[: len(leading)]))
    ids = _sample_ids(header[n_leading:])
    cells, genes = TextCells(len(ids), file.n_lines - 1), []
    annotated = [at for at in range(n_leading) if _letters(header[at]) == "annotation"][:1]
    annotations = []
    for number, row in rows:
        tags = _fit(row[n_leading:], len(ids), min(n_leading, len(row)), number)
        cells.add_bits(bytes([tag.strip() not in _ABSENT for tag in tags]))
        genes.append(row[0])
        annotations += [row[at].strip() for at in annotated]
    table = _table(genes, cells, ids, skipped)
    return replace(table, annotations=dict(zip(table.names, annotations, strict=False)))


def _table(genes: list[str], cells: TextCells, ids: tuple[str, ...], skipped: list[str]) -> Table:
    bits, others = cells.finish(transpose=True)
    return Table(tidy_names(genes), bits, others, ids=ids, genomic="genes", notices=skipped_notices(skipped))


def _sample_ids(names: Sequence[str]) -> tuple[str, ...]:
    ids = [normalize("NFC", name.strip()) for name in names]
    while ids and not ids[-1]:
        ids.pop()
    if not ids:
        raise InputError("its first line names no samples. Check --separator, --skip-rows and --file-format.")
    return tuple(ids)


def _fit(cells: list[str], n_samples: int, n_leading: int, line: int) -> list[str]:
    if len(cells) < n_samples or any(cells[n_samples:]):
        raise ragged(line, n_leading + len(cells), n_leading + n_samples)
    return cells[:n_samples]
