"""PLINK's genotypes, from a .bed file or from `--recode A`: a 0/1 column for each variant."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from binfeat_dask.data import limits
from binfeat_dask.data.dataset import MISSING_BIT
from binfeat_dask.data.formats.delimited import Row
from binfeat_dask.data.formats.files import TextFile, errors_about, open_text
from binfeat_dask.data.formats.layout import ragged
from binfeat_dask.data.table import NO_ROWS, Table
from binfeat_dask.data.targets import with_cells
from binfeat_dask.errors import InputError
from binfeat_dask.packed import PackedBits, column_spans, in_usual_form

PLINK = "plink"
_RAW_HEADER = ["FID", "IID", "PAT", "MAT", "SEX", "PHENOTYPE"]
_PHENOTYPE = _RAW_HEADER[-1]
# Of a line of a .bim or a .fam file. A .raw file's lines begin as the second's.
_N_FIELDS = 6
_CARRIERS = "A variant is named with its counted allele, and is 1 in a sample that carries one copy or more."


def is_raw_header(line: str) -> bool:
    return line.lstrip("#").split(None, _N_FIELDS)[:_N_FIELDS] == _RAW_HEADER


def _carriers(copies: np.ndarray) -> np.ndarray:
    """A gap is negative or NaN."""
    return np.where(copies >= 0, copies >= 0.5, MISSING_BIT).astype(np.int8)


def read_bed(path: Path, with_phenotype: bool) -> Table:
    from bed_reader import open_bed

    names = [
        f"{f'{chromosome}:{at}' if name == '.' else name}_{allele}"
        for chromosome, name, _, at, allele, _ in _lines_beside(path, ".bim")
    ]
    samples = list(_lines_beside(path, ".fam"))
    limits.check_shape(len(samples), len(names), packed=True)
    with open_bed(path, len(samples), len(names), num_threads=1) as bed:
        spans = (np.arange(bed.shape[1])[span] for span in column_spans(*bed.shape))
        blocks = (_carriers(bed.read(np.s_[:, span], dtype="int8").T) for span in spans)
        return _table(names, PackedBits.of_blocks(bed.shape, blocks), samples, with_phenotype)


def _lines_beside(bed: Path, suffix: str) -> Iterator[list[str]]:
    if not (path := bed.with_suffix(suffix)).is_file():
        raise InputError(f"it needs {path.name} beside it. Copy PLINK's three files.")
    with errors_about(path):
        yield from (fields for _, fields in _split(open_text(path, None), _N_FIELDS))


def _split(file: TextFile, width: int) -> Iterator[Row]:
    for number, line in enumerate(file.lines(), 1):
        if len(fields := line.split()) == width:
            yield number, fields
        elif fields:
            raise ragged(number, len(fields), width)


def read_raw(file: TextFile, with_phenotype: bool) -> Table:
    names, samples, rows = file.head[0].split()[_N_FIELDS:], [], []
    limits.check_shape(file.n_lines - 1, len(names))
    for number, fields in islice(_split(file, _N_FIELDS + len(names)), 1, None):
        samples.append(fields[:_N_FIELDS])
        copies = np.array([np.nan if text == "NA" else text for text in fields[_N_FIELDS:]], float)
        if (copies > 2).any():
            raise InputError(
                f"line {number} counts {np.nanmax(copies):g} copies of an allele. Write 0, 1, 2 or NA."
            )
        rows.append(_carriers(copies))
    if not rows:
        raise InputError(NO_ROWS)
    return _table(names, np.array(rows), samples, with_phenotype)


def _table(names: list[str], bits: Any, samples: list[list[str]], with_phenotype: bool) -> Table:
    families, ids, *_, phenotypes = zip(*samples, strict=True)
    # An id may only tell the members of one family apart.
    unique = ids if len(set(ids)) == len(ids) else map("_".join, zip(families, ids, strict=True))
    table = Table(
        tuple(names),
        in_usual_form(bits),
        ids=tuple(unique),
        genomic="variants",
        style=PLINK,
        notices=(_CARRIERS,),
    )
    values = pd.to_numeric(pd.Series(phenotypes, dtype=object), errors="coerce").replace(-9, np.nan)
    if values.dropna().isin([0, 1, 2]).all():
        values = values.map({1: "control", 2: "case"})
    if values.isna().all() or not with_phenotype:
        return table
    table = with_cells(table, {_PHENOTYPE: values})
    table.target = _PHENOTYPE
    return table
