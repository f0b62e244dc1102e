"""Variant calls: a 0/1 column for each alternate allele."""

import re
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
from binfeat_dask.data.table import Expected, Table, gaps_as_absent
from binfeat_dask.data.wording import count, some
from binfeat_dask.errors import InputError

FAILED_FILTER = "failed FILTER"
_FIXED_COLUMNS = 9
_NO_CALL = -1
# They stand for any allele but the reference, in the blocks of a gVCF.
_UNSPECIFIED = ("<NON_REF>", "<*>")
_LEADING_PHASE = re.compile(r"\t[/|]")


def read_vcf(file: TextFile, expected: Expected) -> Table:
    ids = _check_lines(file)
    # By whether their site passed. One variant may be written at several sites.
    carriers: dict[bool, dict[str, np.ndarray]] = {True: {}, False: {}}
    n_without, n_trimmed, several_copies, calls_reference = 0, 0, False, False
    for site in _sites(file):
        if "GT" not in site.FORMAT:
            n_without += 1
            continue
        # The last column tells whether the call is phased.
        calls = site.genotype.array()[:, :-1]
        if calls.max() > len(site.ALT):
            raise InputError(
                f"the site {site.CHROM}:{site.POS} has a genotype with allele {calls.max()}, and its ALT "
                f"lists {len(site.ALT)}. Correct the site, or call the genotypes again."
            )
        several_copies |= calls.shape[1] > 1
        calls_reference = calls_reference or bool((calls.max(axis=1) == 0).any())
        otherwise = np.where((calls == _NO_CALL).any(axis=1), MISSING_BIT, 0)
        found = carriers[site.FILTER in (None, "0")]
        for allele, bases in enumerate(site.ALT, 1):
            if bases not in _UNSPECIFIED:
                name, bits = _name(site, bases), np.where((calls == allele).any(axis=1), 1, otherwise)
                n_trimmed += name != f"{site.CHROM}_{site.POS}_{site.REF}_{bases}"
                before = found.get(name, bits)
                found[name] = np.where((bits == 1) | (before == 1), 1, np.minimum(bits, before)).astype(
                    np.int8
                )
    failed = {name: bits for name, bits in carriers[False].items() if name not in carriers[True]}
    columns = carriers[True] | failed
    if expected.genes and not (columns or n_without):
        columns = {"no variant": np.zeros(len(ids), np.int8)}
    if not columns:
        raise InputError("its sites have no GT field, or no alternate allele. Call genotypes first.")
    notices = {
        f"Skipped {count(n_without, 'site')} with no GT field.": n_without,
        f"Trimmed shared bases from, or added END to, the names of {count(n_trimmed, 'allele')}.": n_trimmed,
        "An allele counts as 1 in a sample that carries one copy or more.": several_copies,
    }
    table = Table(
        tuple(columns),
        np.array(list(columns.values())).T,
        ids=ids,
        genomic="variants",
        set_aside=dict.fromkeys(failed, FAILED_FILTER),
        notices=tuple(notice for notice, applies in notices.items() if applies),
    )
    return table if calls_reference else gaps_as_absent(table, expected)


def _name(site: Any, alternate: str) -> str:
    """The same for a variant whatever other alleles share its site, which pad it with their bases."""
    position, reference = site.POS, site.REF.upper()
    if alternate.startswith("<"):
        extent = site.INFO.get("END") or site.INFO.get("SVLEN")
        return f"{site.CHROM}_{position}_{reference}_{alternate}" + (f"_{extent}" if extent else "")
    if alternate.isalpha():
        alternate = alternate.upper()
        while min(len(reference), len(alternate)) > 1 and reference[-1] == alternate[-1]:
            reference, alternate = reference[:-1], alternate[:-1]
        while min(len(reference), len(alternate)) > 1 and reference[0] == alternate[0]:
            position, reference, alternate = position + 1, reference[1:], alternate[1:]
    return f"{site.CHROM}_{position}_{reference}_{alternate}"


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
    # htslib gets a plain copy: it stops at some compressions, blank lines and VCF 4.4's leading phase marks.
    with TemporaryDirectory() as folder:
        plain = Path(folder) / "plain.vcf"
        with plain.open("w", encoding="utf-8") as copy:
            lines = (line.rstrip() + "\n" for line in file.lines() if not line.isspace())
            copy.writelines(
                _LEADING_PHASE.sub("\t", line) if "\t|" in line or "\t/" in line else line for line in lines
            )
        with closing(VCF(str(plain))) as sites:
            yield from sites
