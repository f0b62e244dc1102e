"""Writing beside readers, on a full disk, and with an end at any point."""

import shutil
import subprocess

import duckdb
import pandas as pd
import pytest

from binfeat_dask import Job, Results
from binfeat_dask.experiment.plan import plan_job
from binfeat_dask.store.writer import Writer
from tests.engine.harness import TRIVIAL, Run, is_running, write_job
from tests.engine.kills import assert_whole
from tests.support import assert_same_results, cells_of, command, evaluate, small_job


def test_a_polling_reader_never_fails_and_never_sees_a_cell_twice(client, tmp_path):
    job, store = write_job(tmp_path, 20, "repeats = 8", seconds=0.02), tmp_path / "store"
    counts = []
    with Run(job, "--scheduler", client.scheduler.address, batch_cells=20) as run:
        run.until((store / "manifest.json").exists)
        results = Results(store)
        while is_running(run.process):
            counts.append(results.status()["done"].item())
            counts.append(results.summary()["folds"].sum())
            seen = results.query(
                "SELECT count(*) AS n, count(DISTINCT cell_id) AS different, "
                "count(*) FILTER (cell_id IN (SELECT cell_id FROM predictions)) AS predicted FROM cells"
            ).iloc[0]
            assert seen["n"] == seen["different"] == seen["predicted"]
            counts.append(seen["n"])
            if (store / "cells" / "0-schema.parquet").exists():
                counts.append(len(ids := pd.read_parquet(store / "cells")["cell_id"]))
                assert ids.is_unique
                with duckdb.connect() as connection:
                    ids = connection.sql(f"SELECT cell_id FROM '{store}/cells/*.parquet'").fetchall()
                assert len(ids) == len(set(ids))
                counts.append(len(ids))
        assert run.wait() == 0, run.said
    assert counts == sorted(counts)
    assert any(0 < count < 320 for count in counts)
    assert len(assert_whole(store)) == 320


@pytest.fixture
def small_disk(tmp_path):
    (place := tmp_path / "disk").mkdir()
    mounting = ["mount", "-t", "tmpfs", "-o", "size=160k", "tmpfs", place]
    if not shutil.which("mount") or subprocess.run(mounting, capture_output=True, check=False).returncode:
        pytest.skip("needs the right to mount a tmpfs")
    yield place
    subprocess.run(["umount", place], check=True)


def test_a_full_disk_stops_the_run_with_a_message_and_a_store_that_resumes(small_disk, client, run, tmp_path):
    job, store = write_job(tmp_path, 20, "repeats = 10"), small_disk / "store"
    options = ("--scheduler", client.scheduler.address, "--out", store)
    with Run(job, *options, batch_cells=20) as stopped:
        assert stopped.wait() == 1
        assert f"Error: the disk that holds {store} is full" in stopped.said
        assert "Traceback" not in stopped.said
    assert 0 < Results(store).status()["done"].item() == len(assert_whole(store)) < 400

    subprocess.run(["mount", "-o", "remount,size=20m", small_disk], check=True)
    assert command("run", job, *options).returncode == 0
    assert_same_results(Results(store), run(Job.from_toml(job), "undisturbed"))


@pytest.mark.parametrize("blocked", ["cache", ".staging", "cells", ".manifest.json.tmp"])
def test_any_failed_write_ends_in_a_message_that_names_the_place(blocked, stored, client, tmp_path):
    job, store = write_job(tmp_path, 1, extractors=["chi2(k=2)"]), tmp_path / "store"
    stored(Job.from_toml(job, extractors="none"))
    shutil.rmtree(store / blocked, ignore_errors=True)
    (store / blocked).symlink_to(tmp_path / "unmounted" / "disk")
    done = command("run", job, "--scheduler", client.scheduler.address)
    assert done.returncode == 1
    assert f"Error: cannot write to {store} (" in done.stderr and blocked in done.stderr.splitlines()[-1]


@pytest.mark.parametrize("moved", [[], ["predictions"]])
def test_a_committed_batch_is_finished_and_an_uncommitted_one_dropped(moved, tmp_path):
    job = small_job(classifiers=[TRIVIAL])
    writer = Writer(tmp_path, job.resolved(), plan_job(job))
    for cell in cells_of(job):
        writer.add(cell, evaluate(cell))
    writer.flush()
    before = Results(tmp_path).predictions
    for table in {"cells", "predictions"} - set(moved):
        (file,) = (tmp_path / table).glob("part-*")
        (staged := tmp_path / ".staging" / "first.ready" / table).mkdir(parents=True)
        file.rename(staged / file.name)
    shutil.copytree(staged.parent, tmp_path / ".staging" / "second")
    assert Results(tmp_path).cells.empty

    assert len(Writer(tmp_path, job.resolved(), plan_job(job)).done) == 3
    assert Results(tmp_path).predictions.equals(before)
    assert not any((tmp_path / ".staging").iterdir())


def test_a_ranking_is_not_lost_behind_a_cached_step_when_a_run_ends_between_batches(run, tmp_path):
    job = small_job(extractors="chi2(k=4)>pca", classifiers=[TRIVIAL])
    (tmp_path / "store").mkdir()
    writer = Writer(tmp_path / "store", job.resolved(), plan_job(job))
    for cell in cells_of(job):
        (pca,) = cell.parents
        for step in (pca.parents[0].parents[1], pca):
            writer.add(step, evaluate(step))
    assert run(job).query("SELECT DISTINCT fold FROM features ORDER BY fold")["fold"].tolist() == [0, 1, 2]
