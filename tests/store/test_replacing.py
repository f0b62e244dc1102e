"""Runs from a workflow: quiet, as JSON, and into a store whose labels have changed."""

import json
from dataclasses import replace

import pandas as pd
import pytest

import binfeat_dask
from binfeat_dask import InputError, Job, Results
from binfeat_dask.experiment.plan import plan_job
from binfeat_dask.methods.registry import METHODS
from binfeat_dask.store import replacement
from tests.support import assert_same_results, bits, command

GRID = {"extractors": "chi2(k=20)", "oversamplers": "none", "classifiers": "naive_bayes", "folds": 3}


def job(folder, changed=0, **options):
    """The table lies in the store's own folder."""
    X, y = bits()
    table = pd.DataFrame(X).add_prefix("g").assign(a=y, b=y[::-1], rare=0, site=lambda rows: rows.index % 9)
    table.loc[: changed - 1, "a"] = 0
    folder.mkdir(exist_ok=True)
    table.to_csv(folder / "panel.csv", index=False)
    return Job.from_source(
        folder / "panel.csv", target="a,b,rare", out=folder, **GRID | {"groups": "site"} | options
    )


def test_replacing_keeps_the_old_store_whole_and_runs_only_what_changed(client, tmp_path):
    def run(folder, *changed, **options):
        return binfeat_dask.run(job(tmp_path / folder, *changed, **options), client, quiet=True)

    cells, predictions = (first := run("store")).cells, first.predictions
    assert run("store", replace=True).cells.equals(cells)
    assert not (first.folder / "replaced").exists()
    with pytest.raises(InputError, match=r"other data.*--replace"):
        run("store", 3)
    counts = binfeat_dask.dry_run(job(first.folder, 3, replace=True), quiet=True).query("step == 'cells'")
    assert counts["to_run"].tolist() == [3, 0]

    now, fresh, old = run("store", 3, replace=True), run("fresh", 3), Results(first.folder / "replaced" / "1")
    assert old.cells.equals(cells)
    assert old.predictions.equals(predictions)
    assert_same_results(now, fresh)
    assert now.verdicts()[::-1] == fresh.verdicts()
    assert now.features().equals(fresh.features())
    assert now.cells.query("dataset == 'b'").equals(cells.query("dataset == 'b'"))

    with pytest.raises(InputError, match="which this job skips"):
        run("store", 25)
    assert run("store", 25, replace=True).outcomes()["dataset"].tolist() == ["b", "rare", "a"]
    assert sorted(path.name for path in (first.folder / "replaced").iterdir()) == ["1", "2"]


def test_a_changed_method_loses_only_its_own_cells(stored, tmp_path, monkeypatch):
    results = stored(first := job(tmp_path / "store", classifiers="naive_bayes,knn"))
    cells = results.cells
    monkeypatch.setitem(METHODS, "knn", replace(METHODS["knn"], version="2"))
    assert "results of knn" in replacement.make_way(results.folder, plan_job(first), first.skipped)
    assert results.cells.equals(cells.query("classifier == 'naive_bayes'").reset_index(drop=True))
    assert len(stored(first).cells) == len(cells)


def test_a_changed_method_leaves_the_rankings_of_one_whose_name_holds_its_own(stored, tmp_path, monkeypatch):
    first = job(tmp_path / "store", extractors="svm_rfe(k=2),chi2(k=2)", classifiers="naive_bayes,svm")
    before = (results := stored(first)).features()
    for name in ("svm", "chi2"):
        monkeypatch.setitem(METHODS, name, replace(METHODS[name], version="next"))
    replacement.make_way(results.folder, plan_job(first), first.skipped)
    kept = before[before["selector"].str.startswith("svm_rfe")].reset_index(drop=True)
    assert len(kept)
    pd.testing.assert_frame_equal(results.features(), kept)


def test_a_copy_that_fails_leaves_the_store_as_it_was(stored, tmp_path, monkeypatch):
    results = stored(job(tmp_path / "store"))
    cells = results.cells

    def full(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(replacement.shutil, "copytree", full)
    with pytest.raises(binfeat_dask.RunError, match="is full"):
        replacement.make_way(results.folder, plan_job(job(results.folder, 3)), ())
    assert results.cells.equals(cells)


def test_a_quiet_run_says_nothing_and_its_json_says_all(stored, tmp_path):
    results = stored(job(tmp_path / "store", groups=None, drop=["site"]))
    flags = [word for name, value in GRID.items() for word in (f"--{name}", value)]
    flags += [
        "--target",
        "a,b,rare",
        "--drop",
        "site",
        "--out",
        results.folder,
        "--quiet",
        "--format",
        "json",
    ]
    done = command("run", results.folder / "panel.csv", *flags)
    assert (done.returncode, done.stderr) == (0, "")
    first, *_, skipped = json.loads(done.stdout)
    assert first["verdict"]["sentences"] == results.verdicts()[0].sentences
    assert first["verdict"]["corrected"]["low"] == first["corrected_low"]
    assert "Dropped 1 column: 'site'." in first["notices"]
    assert "k = 20 is more than the 8 features" in " ".join(first["adjustments"])
    assert (skipped["dataset"], skipped["status"]) == ("rare", "skipped")
