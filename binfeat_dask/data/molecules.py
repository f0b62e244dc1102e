"""Molecules from their SMILES, by RDKit: Morgan fingerprints (Rogers and Hahn 2010) and Murcko scaffolds."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import pandas as pd

from binfeat_dask.data import limits
from binfeat_dask.data.dataset import MISSING_BIT
from binfeat_dask.data.levels import texts_of
from binfeat_dask.extras import require_extra

N_BITS, RADIUS = 2048, 2
FINGERPRINTED = "read as a Morgan fingerprint"
UNUSED_SMILES = "SMILES, of which --smiles COL makes fingerprints"
_BIT_NAME = re.compile(r"morgan_(\d+)(?::.*)?")
_SMILES = re.compile(r"(?=.*[Cc])(?:\[[^\]]+\]|Br|Cl|[BCNOPSFIbcnops]|[-=#/\\().%\d])+")


@dataclass(frozen=True, eq=False)
class Molecules:
    smiles: np.ndarray
    # The ids of each one's substructures, which are folded into the bits. None if it cannot be read.
    substructures: list[np.ndarray | None]
    # A molecule with no ring stands for itself.
    scaffolds: np.ndarray

    def take(self, rows: np.ndarray) -> "Molecules":
        return Molecules(self.smiles[rows], [self.substructures[row] for row in rows], self.scaffolds[rows])

    @property
    def is_unreadable(self) -> np.ndarray:
        return np.array([ids is None for ids in self.substructures])

    @property
    def bits(self) -> np.ndarray:
        bits = np.zeros((len(self.smiles), N_BITS), np.int8)
        for row, ids in zip(bits, self.substructures, strict=True):
            row[slice(None) if ids is None else ids % N_BITS] = MISSING_BIT if ids is None else 1
        return bits

    @cached_property
    def bit_names(self) -> list[str]:
        """RDKit's number of each bit, and the substructure that sets it in most of these molecules."""
        lists = [np.empty(0, int) if ids is None else ids for ids in self.substructures]
        rows = np.repeat(np.arange(len(lists)), list(map(len, lists)))
        ids, firsts, uses = np.unique(np.concatenate(lists), return_index=True, return_counts=True)
        commonest = {ids[at] % N_BITS: at for at in np.argsort(uses, kind="stable")}
        return names_as_in(
            f"morgan_{bit}:{_fragment(self.smiles[rows[firsts[at]]], ids[at])}"
            for bit, at in commonest.items()
        )


def names_as_in(columns: Iterable[str]) -> list[str]:
    """A name for each bit: the one among these, if there is one."""
    known = {int(found[1]): found[0] for found in map(_BIT_NAME.fullmatch, columns) if found}
    return [known.get(bit, f"morgan_{bit}") for bit in range(N_BITS)]


def looks_like_smiles(cells: pd.Series) -> bool:
    texts = list(filter(None, texts_of(cells.head(100))))
    fitting = [text for text in texts if _SMILES.fullmatch(text)]
    # An id such as C0012 fits too, but has no branch, bond or chain.
    return (
        len(fitting) > 0.8 * len(texts)
        and sum(bool(re.search(r"[(=]|[Cc]{2}", text)) for text in fitting) > len(texts) / 2
    )


@lru_cache(maxsize=1)
def read_molecules(smiles: tuple[str, ...]) -> Molecules:
    require_extra("rdkit", "reading SMILES")
    from rdkit import Chem, rdBase
    from rdkit.Chem.Scaffolds.MurckoScaffold import GetScaffoldForMol

    limits.check_shape(len(smiles), N_BITS)
    substructures: list[np.ndarray | None] = []
    scaffolds, generator = [], _generator()
    with rdBase.BlockLogs():
        for text in smiles:
            if (molecule := _parsed(text)) is None:
                substructures.append(None)
                scaffolds.append("")
                continue
            substructures.append(
                np.array(list(generator.GetSparseCountFingerprint(molecule).GetNonzeroElements()))
            )
            core = GetScaffoldForMol(molecule)
            scaffolds.append(Chem.MolToSmiles(core if core.GetNumAtoms() else molecule, isomericSmiles=False))
    return Molecules(np.array(smiles, object), substructures, np.array(scaffolds, object))


def _parsed(smiles: str) -> Any:
    from rdkit import Chem

    # Otherwise all after a space is taken for a name, and a broken SMILES for its first part.
    settings: Any = Chem.SmilesParserParams()
    settings.parseName = False
    return Chem.MolFromSmiles(smiles, settings) if smiles and smiles.isascii() else None


def _generator() -> Any:
    from rdkit.Chem.rdFingerprintGenerator import GetMorganGenerator

    return GetMorganGenerator(radius=RADIUS)


def _fragment(smiles: str, substructure: int) -> str:
    """As SMILES that begins at its central atom."""
    from rdkit import Chem, rdBase
    from rdkit.Chem.rdFingerprintGenerator import AdditionalOutput

    with rdBase.BlockLogs():
        molecule, found = _parsed(smiles), AdditionalOutput()
    found.AllocateBitInfoMap()
    _generator().GetSparseCountFingerprint(molecule, additionalOutput=found)
    (centre, radius), *_ = found.GetBitInfoMap()[int(substructure)]
    bonds = [
        molecule.GetBondWithIdx(at) for at in Chem.FindAtomEnvironmentOfRadiusN(molecule, radius, centre)
    ]
    atoms = {centre, *(end for bond in bonds for end in (bond.GetBeginAtomIdx(), bond.GetEndAtomIdx()))}
    # RDKit cannot root a fragment of a salt, which has several parts.
    root = centre if "." not in smiles else -1
    return Chem.MolFragmentToSmiles(
        molecule,
        sorted(atoms),
        [bond.GetIdx() for bond in bonds] or None,
        rootedAtAtom=root,
        isomericSmiles=False,
        allHsExplicit=not bonds,
    )
