"""Variant calls: a 0/1 column for each alternate allele."""

import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from binfeat_dask.data import limits
from binfeat_dask.data.dataset import MISSING_BIT
from binfeat_dask.data.formats.files import TextFile
from binfeat_dask.data.formats.layout import ragged
from binfeat_dask.data.table import Table, TextCells
from binfeat_dask.data.wording import count, some
from binfeat_dask.errors import InputError

_FIXED_COLUMNS = 9
_NO_CALL = -1


def read_vcf(file: TextFile) -> Table:
    ids = _check_lines(file)
    cells = TextCells(len(ids))
    names: list[str] = []
    uses: Counter[str] = Counter()
    n_filtered, several_copies = 0, False
    for site in _sites(file):
        if "GT" not in site.FORMAT:
            raise InputError(f"the site {site.CHROM}:{site.POS} has no GT field. Call genotypes first.")
        # The last column tells whether the call is phased.
        calls = site.genotype.array()[:, :-1]
        several_copies |= calls.shape[1] > 1
        n_filtered += site.FILTER not in (None, "0")
        otherwise = np.where((calls == _NO_CALL).any(axis=1), MISSING_BIT, 0)
        for allele, bases in enumerate(site.ALT, 1):
            cells.add_bits(np.where((calls == allele).any(axis=1), 1, otherwise).astype(np.int8).tobytes())
            name = f"{site.CHROM}_{site.POS}_{site.REF}_{bases}"
            uses[name] += 1
            names.append(name if uses[name] == 1 else f"{name}_{uses[name]}")
    notices = []
    if n_filtered:
        notices.append(f"Sites are used whatever their FILTER; {count(n_filtered, 'site')} did not PASS.")
    if several_copies:
        notices.append("An allele counts as 1 in a sample that carries one copy or more.")
    return Table(tuple(names), *cells.finish(transpose=True), ids=ids, genomic=True, notices=tuple(notices))


def _check_lines(file: TextFile) -> tuple[str, ...]:
    """The sample ids, once the file is seen to be whole and to fit: htslib does not say what is wrong."""
    ids: list[str] = []
    n_alleles = 0
    for number, line in enumerate(file.lines(), 1):
        if line.startswith("#CHROM"):
            ids = line.rstrip().split("\t")[_FIXED_COLUMNS:]
        elif ids and not line.isspace():
            n_cells = line.rstrip().count("\t") + 1
            if n_cells != _FIXED_COLUMNS + len(ids):
                raise ragged(number, n_cells, _FIXED_COLUMNS + len(ids))
            n_alleles += line.split("\t", 5)[4].count(",") + 1
    if not ids:
        raise InputError("it has no tab-separated #CHROM line that names samples. Use a VCF with genotypes.")
    if repeated := [sample for sample, uses in Counter(ids).items() if uses > 1]:
        raise InputError(f"sample names are repeated: {some(repeated)}. Give each sample its own name.")
    limits.check_shape(len(ids), n_alleles)
    return tuple(ids)


def _sites(file: TextFile) -> Iterator[Any]:
    if sys.platform == "win32":
        raise InputError("reading VCF needs htslib, which has no Windows build. Run binfeat under WSL.")
    from cyvcf2.cyvcf2 import VCF, set_htslib_log_level

    set_htslib_log_level(0)
    # htslib reads neither every compression nor a byte-order mark or blank lines, so it gets a plain copy.
    with TemporaryDirectory() as folder:
        plain = Path(folder) / "plain.vcf"
        with plain.open("w", encoding="utf-8") as copy:
            copy.writelines(line.rstrip() + "\n" for line in file.lines() if not line.isspace())
        with closing(VCF(str(plain))) as sites:
            yield from sites
