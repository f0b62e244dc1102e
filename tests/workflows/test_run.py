import json
import signal
from collections import Counter

import duckdb
import numpy as np
import pandas as pd
import pytest

import binfeat_dask
from binfeat_dask import InputError
from tests.support import assert_same_results, bits, small_job

GRID = {
    "extractors": "none,pca,tsne,chi2(k=[2,4])",
    "oversamplers": "none,adasyn,rsls",
    "classifiers": "knn,c45,rf(n_estimators=20),svm",
}


@pytest.fixture(scope="module")
def whole(client, tmp_path_factory):
    return binfeat_dask.run(small_job(out=tmp_path_factory.mktemp("whole"), **GRID), client, quiet=True)


def counted(log, *tags):
    return small_job(
        extractors=[{"method": "tests.plugins.CountedExtractor", "log": str(log)}],
        oversamplers=["none", {"method": "tests.plugins.CountedSampler", "log": str(log)}],
        classifiers=[{"method": "tests.plugins.Probe", "log": str(log), "tag": list(tags)}],
    )


def calls(log):
    counts = Counter(log.read_text().split())
    log.write_text("")
    return counts


def test_each_shared_step_runs_once_and_a_rerun_computes_only_what_is_new(run, tmp_path):
    log = tmp_path / "calls"
    planned = binfeat_dask.dry_run(counted(log, 1, 2), quiet=True).set_index("step")["total"]
    assert planned.to_dict() == {"cells": 12, "clean": 3, "CountedExtractor": 3, "CountedSampler": 3}
    run(counted(log, 1, 2))
    assert calls(log) == {"extract": 3, "resample": 3, "fit": 12}
    run(counted(log, 1, 2))
    assert calls(log) == {}
    assert len(run(counted(log, 1, 2, 3)).cells) == 18
    assert calls(log) == {"resample": 3, "fit": 6}


def test_the_store_is_plain_parquet_that_others_can_read(whole):
    cells = pd.read_parquet(whole.folder / "cells")
    assert len(cells) == cells["cell_id"].nunique() == 5 * 3 * 4 * 3
    assert set(cells["status"]) == {"ok"}
    ((n_predictions,),) = duckdb.sql(
        f"SELECT count(*) FROM '{whole.folder}/predictions/*.parquet'"
    ).fetchall()
    assert n_predictions == 5 * 3 * 4 * 90
    assert len(pd.read_parquet(whole.folder / "rows")) == 90
    assert len(pd.read_parquet(whole.folder / "summary.parquet")) == 60


def test_one_worker_gives_what_two_give(whole, tmp_path):
    assert_same_results(whole, binfeat_dask.run(small_job(out=tmp_path, workers=1, **GRID), quiet=True))


def test_a_grid_run_in_two_halves_gives_what_the_whole_gives(whole, run):
    run(small_job(**GRID | {"extractors": "chi2(k=2),tsne"}))
    halves = run(small_job(**GRID | {"extractors": "pca,chi2(k=4),none"}))
    assert_same_results(whole, halves)
    pd.testing.assert_frame_equal(whole.features(), halves.features())


@pytest.mark.parametrize("dtype", [bool, np.uint8, np.int64, np.float64])
def test_a_table_of_any_dtype_is_the_same_data(whole, client, dtype, capsys):
    X, y = bits()
    again = binfeat_dask.run(small_job(data=(X.astype(dtype), y), out=whole.folder, **GRID), client)
    assert "180 cells are already in" in capsys.readouterr().err
    assert again.status()["remaining"].tolist() == [0]


def test_a_cell_that_raises_fails_alone_and_is_tried_again(run, tmp_path):
    (fault := tmp_path / "fault").touch()
    job = small_job(classifiers=["knn", {"method": "tests.plugins.Probe", "fails_while": str(fault)}])
    results = run(job)
    failed = results.cells.query("status == 'failed'")
    assert results.n_failed == len(failed) == 3
    assert set(failed["note"]) == {"Probe: RuntimeError: told to fail"}
    assert failed["accuracy"].isna().all()
    assert results.summary()["rank"].isna().tolist() == [False, True]
    fault.unlink()
    assert run(job).cells["status"].tolist() == ["ok"] * 6


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"data": bits(seed=1)}, "from other data"),
        ({"folds": 4}, "folds = 3, not 4"),
        ({"seed": 1}, "seed = 0, not 1"),
        ({"positive": "0"}, "positive class '1', not '0'"),
    ],
)
def test_a_store_of_other_data_or_folds_is_refused_and_stays_readable(whole, change, cause):
    with pytest.raises(InputError, match=f"{cause}.*--out"):
        binfeat_dask.run(small_job(out=whole.folder, **change), quiet=True)
    assert len(whole.cells) == 180


def test_ctrl_c_in_the_random_fold_pass_counts_the_grids_cells_as_kept(client, tmp_path, monkeypatch, capsys):
    def interrupt_the_second_pass(counter):
        if (tmp_path / "random_folds").exists() and not sent:
            sent.append(signal.raise_signal(signal.SIGINT))

    sent = []
    monkeypatch.setattr("binfeat_dask.workflows.progress.CellCounter.show", interrupt_the_second_pass)
    with pytest.raises(KeyboardInterrupt):
        binfeat_dask.run(small_job(groups=np.arange(90) % 15, classifiers="knn,svm", out=tmp_path), client)
    n_kept = len(pd.read_parquet(tmp_path / "random_folds" / "cells")) + 6
    assert f"The {n_kept} finished cells are kept" in capsys.readouterr().err


def test_a_store_of_another_version_of_a_method_takes_only_other_methods(stored):
    manifest = stored(small_job()).folder / "manifest.json"
    content = json.loads(manifest.read_text())
    content["method_versions"]["knn"] = "0"
    manifest.write_text(json.dumps(content))
    with pytest.raises(InputError, match=r"version 0 of knn.*--out"):
        stored(small_job())
    assert len(stored(small_job(classifiers="svm")).cells) == 6


def test_equal_rows_share_a_fold_but_get_no_run_on_random_folds(run):
    X, y = bits(60, 80)
    results = run(small_job(data=(X.repeat(2, axis=0), y.repeat(2))))
    assert results.query("""SELECT count(DISTINCT "group") AS n FROM rows""")["n"].item() == 60
    assert not (results.folder / "random_folds").exists()
