"""PLINK's genotypes, from a .bed file or from `--recode A`: a 0/1 column for each variant."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from binfeat_dask.data import limits
from binfeat_dask.data.dataset import MISSING_BIT
from binfeat_dask.data.formats.files import TextFile
from binfeat_dask.data.formats.layout import ragged
from binfeat_dask.data.table import Table
from binfeat_dask.data.targets import with_cells
from binfeat_dask.errors import InputError
from binfeat_dask.packed import PackedBits, column_spans, in_usual_form

PLINK = "plink"
_RAW_HEADER = ["FID", "IID", "PAT", "MAT", "SEX", "PHENOTYPE"]
_PHENOTYPE = _RAW_HEADER[-1]
_CARRIERS = "A variant is named with its counted allele, and is 1 in a sample that carries one copy or more."


def is_raw_header(line: str) -> bool:
    return line.lstrip("#").split(None, 6)[:6] == _RAW_HEADER


def _carriers(copies: np.ndarray) -> np.ndarray:
    """A gap is negative."""
    return np.where(copies < 0, MISSING_BIT, copies >= 0.5).astype(np.int8)


@contextmanager
def _logging_left_alone() -> Iterator[None]:
    """bed-reader's `logging.info` gives the root logger a handler if it has none, which prints Dask's log."""
    logging.root.addHandler(handler := logging.NullHandler())
    try:
        yield
    finally:
        logging.root.removeHandler(handler)


def read_bed(path: Path, with_phenotype: bool) -> Table:
    from bed_reader import open_bed

    for suffix in (".bim", ".fam"):
        if not path.with_suffix(suffix).is_file():
            raise InputError(f"it needs {path.with_suffix(suffix).name} beside it. Copy PLINK's three files.")
    with _logging_left_alone(), open_bed(path, num_threads=1) as bed:
        limits.check_shape(*bed.shape, packed=True)
        spans = (np.arange(bed.shape[1])[span] for span in column_spans(*bed.shape))
        blocks = (_carriers(bed.read(np.s_[:, span], dtype="int8").T) for span in spans)
        sites = zip(bed.sid, bed.chromosome, bed.bp_position, bed.allele_1, strict=True)
        names = [
            f"{f'{chromosome}:{at}' if name == '.' else name}_{allele}"
            for name, chromosome, at, allele in sites
        ]
        bits = PackedBits.of_blocks(bed.shape, blocks)
        return _table(names, bits, bed.fid, bed.iid, bed.pheno if with_phenotype else [])


def read_raw(file: TextFile, with_phenotype: bool) -> Table:
    lines = ((number, line.split()) for number, line in enumerate(file.lines(), 1) if not line.isspace())
    names, samples, rows = next(lines)[1][6:], [], []
    limits.check_shape(file.n_lines - 1, len(names))
    for number, cells in lines:
        if len(cells) != 6 + len(names):
            raise ragged(number, len(cells), 6 + len(names))
        samples.append(cells[:6])
        rows.append(_carriers(np.array([-1 if cell == "NA" else cell for cell in cells[6:]], float)))
    families, ids, *_, phenotypes = zip(*samples, strict=True)
    return _table(names, np.array(rows), families, ids, phenotypes if with_phenotype else [])


def _table(
    names: list[str], bits: Any, families: Sequence[str], ids: Sequence[str], phenotypes: Sequence[str]
) -> Table:
    # An id may only tell the members of one family apart.
    samples = map(str, ids) if len(set(ids)) == len(ids) else map("_".join, zip(families, ids, strict=True))
    table = Table(
        tuple(names),
        in_usual_form(bits),
        ids=tuple(samples),
        genomic="variants",
        style=PLINK,
        notices=(_CARRIERS,),
    )
    values = pd.to_numeric(pd.Series(phenotypes, dtype=object), errors="coerce").replace(-9, np.nan)
    if values.dropna().isin([0, 1, 2]).all():
        values = values.map({1: "control", 2: "case"})
    if values.isna().all():
        return table
    table = with_cells(table, {_PHENOTYPE: values})
    table.target = _PHENOTYPE
    return table
