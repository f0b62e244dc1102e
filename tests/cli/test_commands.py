import csv
import io
import json
import subprocess
import sys

import pandas as pd
import pytest

from binfeat_dask import Results
from binfeat_dask.methods.registry import METHODS
from tests.support import binfeat, bits, command

ODD_NAMES = ["=SUM(A1)", "<b>x</b> & 'y'", r"50% $a_b$ \z", "a|b*c", "red\x1b[31m"]
GRID = [
    "--extractors",
    "none,chi2(k=5)",
    "--oversamplers",
    "none,smote",
    "--classifiers",
    "knn",
    "--folds",
    3,
]


@pytest.fixture(scope="module")
def home(tmp_path_factory, client):
    folder = tmp_path_factory.mktemp("home")
    X, y = bits(n_columns=5)
    table = pd.DataFrame(X, columns=ODD_NAMES).assign(sick=["=well" if no else "[b]ill" for no in y == 0])
    table.to_csv(folder / "ward.csv", index=False)
    done = binfeat(
        "run", "ward.csv", "--target", "sick", *GRID, "--scheduler", client.scheduler.address, cwd=folder
    )
    assert done.returncode == 0, done.stderr
    assert done.stdout.split()[:4] == ["rank", "extractor", "oversampler", "classifier"]
    assert "positive: [b]ill" in done.stderr
    assert "Dashboard: http://127.0.0.1:" in done.stderr
    return folder


@pytest.fixture
def store(home):
    return home / "results" / "ward"


def test_status_summary_and_query_print_what_python_gives(store):
    (status,) = json.loads(command("status", store, "--format", "json").stdout)
    assert status == {"dataset": "ward", "total": 12, "done": 12, "failed": 0, "remaining": 0}
    printed = pd.read_csv(io.StringIO(command("summary", store, "--by", "mcc", "--format", "csv").stdout))
    assert printed["mcc"].tolist() == pytest.approx(Results(store).summary("mcc")["mcc"].tolist())
    assert printed["mcc"].is_monotonic_decreasing
    assert command("query", store, "SELECT count(*) n FROM cells", "--format", "csv").stdout == "n\n12\n"


def test_users_text_stays_text_in_every_format(store):
    def shown(form):
        return command("features", store, "--show", "chosen", "--format", form).stdout

    assert {row["feature"] for row in json.loads(shown("json"))} == set(ODD_NAMES)
    assert "'=SUM(A1)" in {row["feature"] for row in csv.DictReader(io.StringIO(shown("csv")))}
    assert r"red\x1b[31m" in shown("table")
    assert r"\<b>x\</b> \& 'y'" in shown("markdown")
    assert r"a\|b\*c" in shown("markdown")
    assert r"50\% \$a\_b\$ \textbackslash{}z" in shown("latex")


def test_list_names_every_method_and_dataset():
    names = {row["name"] for row in json.loads(command("list", "--format", "json").stdout)}
    assert names >= {*METHODS, "none", "spect", "ring_60vs3000"}


def test_a_dry_run_counts_and_writes_nothing(tmp_path):
    options = ["--no-controls", "--dry-run", "--out", tmp_path / "store", "--format", "json"]
    counts = {row["step"]: row["to_run"] for row in json.loads(command("run", "spect", *options).stdout)}
    assert (counts["cells"], counts["tsne"], counts["smote"]) == (1600, 10, 50)
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "spekt"], "Did you mean 'spect'"),
        (["run", "spect", "--oversamplers", "smot"], "Did you mean 'smote'"),
        (["run", "spect", "--folds", 60], "Use folds = 55 or fewer"),
        (["summary", "nowhere"], "holds no results"),
        (["summary", "results/ward", "--by", "auc"], "Did you mean 'roc_auc'"),
        (["query", "results/ward", "SELECT * FROM cels"], "The tables are"),
    ],
)
def test_bad_input_exits_2_with_the_way_out(home, arguments, message, monkeypatch):
    monkeypatch.chdir(home)
    done = command(*arguments)
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr


def test_failed_cells_exit_1_and_their_cause_is_shown(tmp_path, client):
    grid = ["--extractors", "tests.plugins.BrokenExtractor", "--oversamplers", "none", "--classifiers", "knn"]
    done = command("run", "spect", *grid, "--out", tmp_path, "--scheduler", client.scheduler.address)
    assert done.returncode == 1
    assert "10 cells failed: BrokenExtractor: ArithmeticError: no map today" in done.stderr


def test_asking_for_help_imports_nothing_heavy():
    program = "import sys, binfeat_dask.cli.app; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, check=True
    ).stdout
    assert "typer" in loaded.split()
    assert not {"numpy", "pandas", "dask", "sklearn"} & set(loaded.split())
