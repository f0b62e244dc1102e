"""A step that goes wrong fails alone, with the cells that need it."""

from contextlib import contextmanager

import dask
import psutil
from distributed import Client, LocalCluster

import binfeat_dask
from tests.engine.harness import ANY_PORT, FAULTY, TRIVIAL, logged_pids
from tests.support import small_job


@contextmanager
def cluster_of(n_workers, **options):
    with (
        LocalCluster(n_workers=n_workers, dashboard_address=ANY_PORT, **options) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


def among_good_cells(faults, tmp_path, n_good=40, **options):
    good = [{"method": TRIVIAL, "tag": tag} for tag in range(n_good // 2)]
    bad = {"method": FAULTY, "how": faults, "log": str(tmp_path / "pids")}
    classifiers = [*good[: len(good) // 2], bad, *good[len(good) // 2 :]]
    return small_job(classifiers=classifiers, folds=2, out=tmp_path / "store", **options)


def assert_exactly_these_failed(results, expected, n_good=40):
    cells = results.cells
    how = cells["classifier"].str.extract(r"how='?(\w+)", expand=False)
    good = cells[~how.isin(expected)]
    assert good["status"].tolist() == ["ok"] * n_good
    assert set(results.predictions["cell_id"]) == set(good["cell_id"])
    for fault, (status, note) in expected.items():
        failed = cells[how == fault]
        assert failed["status"].tolist() == [status] * 2
        assert all(note in text for text in failed["note"]), failed["note"].tolist()
        assert failed["accuracy"].isna().all()
    assert results.n_failed == 2 * len(expected)


def test_steps_that_hang_crash_and_raise_fail_alone_and_leave_no_process(client, tmp_path):
    expected = {
        "hang": ("timeout", "stopped after 1 s"),
        "native_hang": ("timeout", "stopped after 1 s"),
        "segfault": ("failed", "crashed (Segmentation fault"),
        "exit": ("failed", "crashed (exit status 3)"),
        "raise": ("failed", "ArithmeticError: no model today"),
    }
    workers = client.run(lambda: psutil.Process().pid)
    job = among_good_cells([*expected, "chatter"], tmp_path, timeout=1)
    assert_exactly_these_failed(binfeat_dask.run(job, client, quiet=True), expected, n_good=42)
    assert client.run(lambda: psutil.Process().pid) == workers
    assert not any(map(psutil.pid_exists, logged_pids(tmp_path / "pids")))


def test_steps_that_exhaust_memory_fail_alone_on_a_worker_of_two_threads(tmp_path):
    expected = dict.fromkeys(["memory", "helper_memory"], ("failed", "needed more than its worker's 0.8 GB"))
    with cluster_of(1, threads_per_worker=2, memory_limit="800MB") as client:
        results = binfeat_dask.run(among_good_cells(list(expected), tmp_path), client, quiet=True)
    assert_exactly_these_failed(results, expected)


def test_a_shared_step_that_hangs_is_tried_once_a_fold_and_fails_only_its_own_cells(run, tmp_path):
    hanging = {"method": FAULTY, "how": "hang", "log": str(tmp_path / "pids")}
    classifiers = [{"method": TRIVIAL, "tag": [0, 1, 2]}]
    cells = run(small_job(extractors=["none", hanging], classifiers=classifiers, folds=2, timeout=1)).cells
    is_plain = cells["extractor"] == "none"
    assert cells["status"][is_plain].tolist() == ["ok"] * 6
    assert cells["status"][~is_plain].tolist() == ["timeout"] * 6
    assert len(logged_pids(tmp_path / "pids")) == 2


def test_cells_that_die_with_a_worker_are_retried_and_only_its_killer_fails(tmp_path):
    job = among_good_cells(["kill_worker"], tmp_path)
    with (
        dask.config.set({"distributed.scheduler.allowed-failures": 0}),
        cluster_of(1, threads_per_worker=1) as client,
    ):
        results = binfeat_dask.run(job, client, quiet=True)
    assert_exactly_these_failed(results, {"kill_worker": ("failed", "Faulty: its worker died")})
