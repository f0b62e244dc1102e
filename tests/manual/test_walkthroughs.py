"""The README's and the genomics tutorial's commands. The clinical tutorial is followed in tests/report."""

import shlex
import subprocess

import numpy as np
import pandas as pd
import pytest

from binfeat_dask import Results, load_model
from tests.manual.pages import commands, follow
from tests.support import ROOT, command, mixed

MARKER = "GGGTTTAAAACG"


def test_the_readme_leads_from_a_workbook_to_risks_and_a_model(client, tmp_path):
    ward = mixed().assign(died=lambda table: (table["y"] == "died") * 1).drop(columns="y")
    ward.to_excel(tmp_path / "ward.xlsx", index=False)
    ward.drop(columns="died").head(3).to_csv(tmp_path / "new_patients.csv", index=False)
    done = {one.args[0]: one for one in follow("README.md", tmp_path, client)}
    assert "What to expect: AUC" in done["run"].stderr
    assert (tmp_path / "results/ward/report.html").exists()
    assert done["predict"].stdout.split()[:3] == ["id", "predicted", "risk"]
    assert "age" in load_model(tmp_path / "ward.binfeat").columns


def test_the_genomics_tutorial_finds_a_planted_marker(client, tmp_path):
    random = np.random.default_rng(0)
    founders = random.random((12, 40)) < 0.5
    genomes = founders.repeat(8, axis=0) ^ (random.random((96, 40)) < 0.02)
    names = ["".join(random.choice([*"ACGT"], 12)) for _ in range(40)]
    unitigs = pd.DataFrame(genomes * 1, columns=names, index=[f"ERR{number}" for number in range(96)])
    unitigs[MARKER] = (np.arange(96) % 4 == 0) * 1
    unitigs.T.to_csv(tmp_path / "unitigs.Rtab.gz", sep="\t", index_label="pattern_id")
    unitigs.head(2).T.to_csv(tmp_path / "new_isolates.Rtab", sep="\t", index_label="pattern_id")
    cip = (np.arange(96) % 3 == 0) * 1
    labels = pd.DataFrame({"azm_sr": unitigs[MARKER], "cip_sr": cip, "cip_mic": np.where(cip, 4, 0.016)})
    labels.to_csv(tmp_path / "metadata.csv", index_label="Sample_ID")

    done = follow("docs/genomics.md", tmp_path, client)
    assert "on new groups" in done[1].stderr
    assert {*Results(tmp_path / "results/azm").equation("panel").table["column"]} & {*unitigs} == {MARKER}
    (predicted,) = (one.stdout for one in done if one.args[0] == "predict")
    assert [line.split()[:2] for line in predicted.splitlines()[2:]] == [["ERR0", "1"], ["ERR1", "0"]]
    assert list(Results(tmp_path / "results/all").positives) == ["azm_sr", "cip_sr"]
    assert "very major error" in done[-1].stderr


@pytest.mark.slow
def test_make_run_ends_with_a_conclusion(tmp_path):
    assert [words for words in commands("README.md") if words[0] == "make"] == [
        ["make", "run"],
        ["make", "test"],
    ]
    # The installing is taken as done, since these tests are running.
    planned = subprocess.check_output(
        ["make", "--dry-run", "--no-print-directory", "--old-file", ".venv/installed", "run"],
        cwd=ROOT,
        text=True,
    )
    _, name, job = shlex.split(planned)
    done = command(name, ROOT / job, "--out", tmp_path / "store")
    assert done.returncode == 0, done.stderr
    assert "the best of" in done.stderr and len(Results(tmp_path / "store").summary()) == 160
