"""Fingerprints and scaffolds from SMILES, against RDKit's own."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from rdkit import Chem
from rdkit.Chem.rdFingerprintGenerator import GetMorganGenerator

from binfeat_dask import InputError, Job, predict, winner_table

RINGS = ["c1ccccc1", "c1ccncc1", "C1CCCCC1", "C1CCOC1", "c1ccsc1", "C1CC1", "C1CCNCC1", "c1cnccn1", "C1CCC1"]
ENDS = ["O=[N+]([O-])", "Cl", "CO", "N#C", "CC(=O)"]
GRID = {"extractors": "chi2(k=3)", "oversamplers": "none", "classifiers": "naive_bayes", "folds": 3}


@pytest.fixture
def screen(tmp_path):
    smiles = [end + "C" * length + ring for ring, end, length in product(RINGS, ENDS, (1, 2, 3))]
    table = pd.DataFrame({"structure": smiles, "active": [int("[N+]" in text) for text in smiles]})
    table.loc[[4, 7], "structure"] = ["c1ccc", "CC O"]
    table.loc[9, "structure"] += ".[Na+]"
    table.to_csv(tmp_path / "screen.csv", index=False)
    return table


def job(tmp_path, **options):
    return Job.from_source(
        tmp_path / "screen.csv", **{"target": "active", "smiles": "structure"} | GRID | options
    )


def test_bits_are_rdkits_and_a_scaffold_is_a_group(screen, tmp_path):
    data, readable = job(tmp_path).load("screen"), screen.drop([4, 7])
    morgan = GetMorganGenerator(radius=2, fpSize=2048)
    expected = [morgan.GetFingerprintAsNumPy(Chem.MolFromSmiles(text)) for text in readable["structure"]]
    assert (expected == data.X).all()
    assert data.groups == tuple(Chem.CanonSmiles(RINGS[row // 15]) for row in readable.index)
    assert "Left out 2 molecules that RDKit cannot read: 'row 5: c1ccc', 'row 8: CC O'." in data.notices


def test_held_out_molecules_have_no_say_in_the_bits_names(screen, tmp_path):
    screen.assign(late=screen.index >= 90).to_csv(tmp_path / "screen.csv", index=False)
    split = job(tmp_path, holdout="late=1", drop=["late"]).load("screen")
    screen[:90].to_csv(tmp_path / "screen.csv", index=False)
    assert split.content_hash == job(tmp_path).load("screen").content_hash
    assert len(split.holdout.y) == 45


def test_a_screen_is_run_shown_and_applied_to_new_smiles(screen, stored, tmp_path):
    results = stored(job(tmp_path))
    fragments = [name.partition(":")[2] for name in results.features().query("chosen == 3")["feature"]]
    assert fragments
    for fragment in fragments:
        assert (
            Chem.MolFromSmiles("C[N+](=O)[O-]").HasSubstructMatch(Chem.MolFromSmarts(fragment))
            or "N+" in fragment
        )
    table = winner_table(results).set_index("measure")["value"]
    assert table["precision_top_10_percent"] == 1
    assert table["enrichment_top_10_percent"] == pytest.approx(133 / 27)
    pd.DataFrame({"structure": ["C1CCCCCC1C[N+](=O)[O-]", "CCCCCl", "C1CC"]}).to_csv(tmp_path / "new.csv")
    new = predict(results, tmp_path / "new.csv", quiet=True).rows
    assert new["predicted"].tolist()[:2] == ["1", "0"]
    assert np.isnan(new["risk"][2])


def test_without_the_flag_a_column_of_smiles_gets_the_hint(screen, tmp_path):
    with pytest.raises(InputError, match=r"Give --smiles.*'structure' \(SMILES, of which --smiles"):
        job(tmp_path, smiles=None).load("screen")
