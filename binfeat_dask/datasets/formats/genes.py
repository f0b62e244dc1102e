"""Tables with a row for each gene and a column for each sample: Rtab, Roary and Panaroo."""

from collections.abc import Sequence

from binfeat_dask.datasets.cells import MISSING_WORDS
from binfeat_dask.datasets.formats.delimited import split_lines
from binfeat_dask.datasets.formats.files import TextFile
from binfeat_dask.datasets.formats.layout import ragged
from binfeat_dask.datasets.table import Table, TextCells, tidy_names
from binfeat_dask.errors import InputError

# Panaroo writes the first three.
ROARY_COLUMNS = (
    "gene", "non-unique gene name", "annotation", "no. isolates", "no. sequences",
    "avg sequences per isolate", "genome fragment", "order within fragment", "accessory fragment",
    "accessory order with fragment", "qc", "min group size nuc", "max group size nuc", "avg group size nuc",
)  # fmt: skip
_ABSENT = {"0", "0.0", *MISSING_WORDS, *map(str.upper, MISSING_WORDS)}
_DIGITS_TO_BITS = bytes.maketrans(b"01", b"\0\1")


def read_rtab(file: TextFile, separator: str) -> Table:
    lines = ((number, line) for number, line in enumerate(file.lines(), 1) if line.strip(separator + " \n"))
    header, *below = (cells for _, cells in split_lines(file.head[:2], separator))
    next(lines, None)
    # R writes no name above the genes.
    lacks_corner = (
        bool(below) and len(below[0]) == len(header) + 1 and all([header[0], header[-1], below[0][-1]])
    )
    ids = _sample_ids(header if lacks_corner and header[0].casefold() != "gene" else header[1:])
    cells, genes = TextCells(len(ids), file.n_lines - 1), []
    between = separator.encode() * (len(ids) - 1)
    for number, line in lines:
        gene, _, rest = line.rstrip().partition(separator)
        # Nearly every row is single digits between separators, which needs no splitting.
        raw = rest.encode()
        digits = raw[::2]
        if len(digits) == len(ids) and raw[1::2] == between and not digits.translate(None, b"01"):
            cells.add_bits(digits.translate(_DIGITS_TO_BITS))
        else:
            gene, *row = next(split_lines([line], separator, number))[1]
            cells.add([_fit(row, len(ids), 1, number)])
        genes.append(gene.strip('" '))
    return Table(tidy_names(genes), *cells.finish(transpose=True), ids=ids, genomic=True)


def read_roary(file: TextFile, separator: str) -> Table:
    rows = (row for row in split_lines(file.lines(), separator) if any(row[1]))
    _, header = next(rows)
    n_leading = max(1, sum(name.strip().casefold() in ROARY_COLUMNS for name in header[: len(ROARY_COLUMNS)]))
    ids = _sample_ids(header[n_leading:])
    cells, genes = TextCells(len(ids), file.n_lines - 1), []
    for number, row in rows:
        tags = _fit(row[n_leading:], len(ids), min(n_leading, len(row)), number)
        cells.add_bits(bytes([tag.strip() not in _ABSENT for tag in tags]))
        genes.append(row[0])
    return Table(tidy_names(genes), *cells.finish(transpose=True), ids=ids, genomic=True)


def _sample_ids(names: Sequence[str]) -> tuple[str, ...]:
    ids = [name.strip() for name in names]
    while ids and not ids[-1]:
        ids.pop()
    if not ids:
        raise InputError("its first line names no samples. Check --separator and --file-format.")
    return tuple(ids)


def _fit(cells: list[str], n_samples: int, n_leading: int, line: int) -> list[str]:
    if len(cells) < n_samples or any(cells[n_samples:]):
        raise ragged(line, n_leading + len(cells), n_leading + n_samples)
    return cells[:n_samples]
