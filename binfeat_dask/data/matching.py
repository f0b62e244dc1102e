"""Finding the training columns in another table."""

import re
from collections.abc import Collection

from binfeat_dask.data.codebook import Codebook
from binfeat_dask.data.formats.plink import PLINK
from binfeat_dask.data.table import Table
from binfeat_dask.data.wording import count, some
from binfeat_dask.errors import InputError

_VARIANT = re.compile(r"(.+?)_(\d+_[A-Za-z]+_.+)")
_UNITIG = re.compile(r"[ACGTN]{12,}(?:,[ACGTN]{12,})*", re.IGNORECASE)
_COMPLEMENT = str.maketrans("ACGT", "TGCA")
_NUMBERED_GENE = re.compile(r"group_\d+")
_MOST_UNKNOWN = 1 / 5
# A model of so few columns relies on each of them.
_FEW_COLUMNS = 30


def find_columns(book: Codebook, table: Table, used: Collection[str]) -> list[int]:
    """Each training column's position; -1 for an absent gene, variant, sparse column or unused column."""
    positions = [table.positions.get(name, -1) for name in book.columns]
    if -1 in positions and book.genomic:
        theirs = {_canonical(part): at for at, name in enumerate(table.names) for part in _single_bases(name)}
        theirs |= {_canonical(name): at for at, name in enumerate(table.names)}
        pairs = zip(book.columns, positions, strict=True)
        return [theirs.get(_canonical(name), -1) if at < 0 else at for name, at in pairs]
    absent = [name for name, at in zip(book.columns, positions, strict=True) if at < 0 and name in used]
    if absent and not table.omits_zeros:
        folded = {name.casefold(): name for name in table.names}
        if written := folded.get(absent[0].casefold()):
            raise InputError(
                f"it has {written!r} where the model has {absent[0]!r}. Use the model's capitals in "
                f"the names of {some(absent, 5)}."
            )
        raise InputError(
            f"it lacks {len(absent):,} of the model's {count(len(used), 'column')}: "
            f"{some(absent, 5)}. Add them under those names, with blanks where a value is not known."
        )
    known = {*book.columns, *book.set_aside} if table.renamed else set()
    for twin, name in table.renamed.items():
        if twin not in known and name in used and table.twin_of(name):
            raise InputError(f"two columns are named {name!r}, with different values. Keep one of them.")
    return positions


def _canonical(name: str) -> str:
    """One name for chr1 and 1, and for a unitig and its reverse complement."""
    if _UNITIG.fullmatch(name):
        return ",".join(
            sorted(min(part, part.translate(_COMPLEMENT)[::-1]) for part in name.upper().split(","))
        )
    if variant := _VARIANT.fullmatch(name):
        return f"{_chromosome(variant[1])}_{variant[2]}"
    return name


def _single_bases(name: str) -> list[str]:
    """The changes of one base each that a variant such as CG to TT is made of."""
    found = re.fullmatch(r"(.+)_(\d+)_([ACGT]{2,})_([ACGT]{2,})", name)
    if not found or len(found[3]) != len(found[4]):
        return []
    pairs = enumerate(zip(found[3], found[4], strict=True), int(found[2]))
    return [f"{found[1]}_{position}_{old}_{new}" for position, (old, new) in pairs if old != new]


def _chromosome(name: str) -> str:
    bare = re.sub(r"^chr_?(?=\d|[xyzw]$|mt?$|[ivx]+$)", "", name.casefold())
    return "mt" if bare == "m" else bare.lstrip("0")


def doubt_about_names(
    book: Codebook, table: Table, positions: list[int], used: Collection[str]
) -> str | None:
    """Why a gene or variant table does not seem to name its columns as the training table did, if so."""
    if not book.genomic or (-1 not in positions and len(table.names) == len(positions)):
        return None
    relied_on = set(used or book.columns)
    absent = [name for name, at in zip(book.columns, positions, strict=True) if at < 0 and name in relied_on]
    if absent and PLINK in (book.style, table.style):
        return (
            f"it lacks {some(absent)}, and PLINK's files list every variant. If they count the other allele, "
            "write them with the training file's, as PLINK's --a1-allele and --recode-allele do."
        )
    found, known = set(positions), set(map(_canonical, book.set_aside))
    unknown = [
        name for at, name in enumerate(table.names) if at not in found and _canonical(name) not in known
    ]
    if not unknown:
        return None
    if book.genomic == "variants" or all(map(_VARIANT.fullmatch, book.columns[:100])):
        return _other_reference(book, unknown, absent, found != {-1})
    stems = {stem: name for name in unknown for stem in _stems(name)}
    alike = [(name, stems[stem]) for name in absent for stem in sorted(_stems(name) & stems.keys())]
    telling = [name for name in absent if name in book.telling or len(relied_on) <= _FEW_COLUMNS]
    if alike:
        old, new = next((pair for pair in alike if pair[0] in telling), alike[0])
        return (
            f"it lacks {old!r}, which the model relies on, and has {new!r}, which the model does not know. "
            f"If they are one gene, rename it to {old!r}."
        )
    numbered = [name for name in unknown if _NUMBERED_GENE.fullmatch(name)]
    if numbered and any(map(_NUMBERED_GENE.fullmatch, book.columns)):
        return (
            f"it has numbered genes that the training table lacks ({some(numbered)}), so it looks like "
            "another pangenome: Roary and Panaroo number their group_N genes anew on each run. "
            "Build one table of old and new samples."
        )
    if telling or (absent and len(unknown) > _MOST_UNKNOWN * len(table.names)):
        return (
            f"it lacks {some(telling or absent)}, which the model relies on, and has {some(unknown)}, "
            "which the model does not know, so genes may have been renamed. Name them as in training."
        )
    return None


def _stems(name: str) -> set[str]:
    """What is left of a gene's name when a pangenome tool numbers its copies or joins its synonyms."""
    parts = (part for part in name.split("~~~") if not _NUMBERED_GENE.fullmatch(part))
    return {re.sub(r"[\W_]", "", re.sub(r"(?<=\w{3})[_.-]\d$", "", part)).casefold() for part in parts} - {""}


def _other_reference(book: Codebook, unknown: list[str], absent: list[str], any_found: bool) -> str | None:
    """New variants are natural, but not on a chromosome that only has another name."""
    chromosomes = {_chromosome(found[1]) for found in map(_VARIANT.fullmatch, book.columns) if found}
    foreign = {
        found[2]: found[0]
        for found in map(_VARIANT.fullmatch, unknown)
        if found and _chromosome(found[1]) not in chromosomes
    }
    moved = [
        (name, foreign[found[2]])
        for name in absent
        if (found := _VARIANT.fullmatch(name)) and found[2] in foreign
    ]
    if absent and (moved or (not any_found and len(foreign) == len(unknown))):
        old, new = moved[0] if moved else (absent[0], unknown[0])
        return (
            f"it has {new!r} where the model has {old!r}, so its chromosomes have other names. "
            "Name them as in training, as bcftools annotate --rename-chrs does."
        )
    return None
