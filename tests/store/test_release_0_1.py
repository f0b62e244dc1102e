"""Stores that the first release wrote from generated tables. `said.json` holds what it said of them."""

import json
import shlex
import shutil
from pathlib import Path

import pandas as pd
import pytest

import binfeat_dask as bf
from tests.support import command

FIXTURE = Path(__file__).with_name("release_0_1")
SAID = json.loads((FIXTURE / "said.json").read_text())
DATASETS = [("files", "ward", "ward.csv"), ("files", "genes", "genes.Rtab"), ("frame", "data", "ward.csv")]

# The fixture records the libraries of its day, which need not be those that are installed.
pytestmark = pytest.mark.filterwarnings("ignore:.* was at version .* when this was scored")


@pytest.fixture(autouse=True)
def copied(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(FIXTURE, tmp_path / "copy"))


@pytest.mark.parametrize("table", ["cells", "predictions", "rows"])
def test_its_tables_open_whole(table):
    saved = pd.read_parquet(f"files/{table}")
    read = bf.Results("files").query(f"SELECT * FROM {table}")
    assert (len(read), set(saved) - set(read)) == (len(saved), set())
    assert bf.Results("files").status()["remaining"].tolist() == [0, 0, 0]


@pytest.mark.parametrize(("store", "name", "file"), DATASETS)
def test_it_keeps_its_winner_positive_class_and_groups_and_makes_the_same_calls(store, name, file):
    results, said = bf.Results(store), SAID[name]
    verdict = next(verdict for verdict in results.verdicts() if verdict.dataset == name)
    assert ("+".join(verdict.winner), verdict.by, verdict.n_groups) == (
        said["winner"],
        "balanced_accuracy",
        said["n_groups"],
    )
    assert results.pipeline(dataset=name).codebook_.positive == said["positive"]
    assert (
        "".join(bf.predict(results, file, dataset=name, cutoff="pipeline", quiet=True).rows["predicted"])
        == said["calls"]
    )


def test_a_method_that_has_changed_since_still_predicts_with_a_notice():
    manifest = json.loads(Path("files/manifest.json").read_text())
    manifest["method_versions"]["logistic"] = "0"
    Path("files/manifest.json").write_text(json.dumps(manifest))
    done = command("predict", "files", "ward.csv", "--dataset", "ward")
    assert (done.returncode, "logistic has changed since it was scored" in done.stderr) == (0, True)


def test_a_file_that_now_reads_differently_is_refused_with_the_difference_and_the_command():
    done = command("predict", "files", "coded.csv", "--dataset", "coded")
    assert (done.returncode, "In 'age', -999 in 8 rows" in done.stderr) == (2, True)
    _, *rerun = shlex.split(done.stderr.rpartition("or run: ")[2])
    planned = command(*rerun, "--dry-run")
    assert (planned.returncode, "4 pipelines × 3 folds" in planned.stderr) == (0, True)


def test_its_report_is_written():
    assert command("report", "files").returncode == 0
    assert SAID["ward"]["winner"] in Path("files/report.html").read_text().replace("<wbr>", "")
