"""Schedulers and workers that the user started."""

import json
import shutil
import socket

import dask
import psutil
import pytest
from distributed import Client, LocalCluster

import binfeat_dask
from binfeat_dask import InputError, Job, Results
from tests.engine.harness import ANY_PORT, Run, logged_pids, write_job
from tests.support import ROOT, assert_same_results, small_job, wait_until


def refusal(scheduler, tmp_path, seconds=1):
    job = small_job(scheduler=str(scheduler), out=tmp_path / "store")
    with (
        dask.config.set({"distributed.comm.timeouts.connect": seconds}),
        pytest.raises(InputError) as refused,
    ):
        binfeat_dask.run(job, quiet=True)
    assert Results(tmp_path / "store").cells.empty
    return str(refused.value)


@pytest.mark.parametrize("is_mute", [False, True])
def test_an_unreachable_scheduler_is_named(tmp_path, is_mute):
    with socket.socket() as port:
        port.bind(("127.0.0.1", 0))
        if is_mute:
            port.listen()
        address = f"tcp://127.0.0.1:{port.getsockname()[1]}"
        assert f"cannot reach a scheduler at {address}" in refusal(address, tmp_path)


@pytest.mark.parametrize("content", [None, "", "{}", "[1]"])
def test_a_file_that_no_scheduler_wrote_is_named(tmp_path, content):
    if content is not None:
        (tmp_path / "scheduler.json").write_text(content)
    message = refusal(tmp_path / "scheduler.json", tmp_path)
    assert "scheduler.json" in message
    assert "scheduler file" in message


def test_no_workers_and_workers_with_another_or_no_binfeat_are_named_before_any_work(own, tmp_path):
    own.start_scheduler()
    assert "had no workers for 2 s" in refusal(own.file, tmp_path, seconds=2)

    older = tmp_path / "older" / "binfeat_dask"
    shutil.copytree(ROOT / "binfeat_dask", older, ignore=shutil.ignore_patterns("__pycache__"))
    with (older / "__init__.py").open("a") as file:
        file.write("__version__ = '0.0.1'\n")
    own.start_worker("--no-nanny", "--name", "older", PYTHONPATH=str(older.parent))
    own.start_worker("--no-nanny", "--name", "bare", **own.without_binfeat)
    with Client(scheduler_file=own.file, set_as_default=False) as client:
        at = {name: at for at, name in client.run(lambda dask_worker: dask_worker.name).items()}
    message = refusal(json.loads(own.file.read_text())["address"], tmp_path, seconds=30)
    assert f"worker {at['older']} has binfeat 0.0.1" in message
    assert f"worker {at['bare']} has no binfeat" in message


def test_a_worker_without_binfeat_that_joins_late_is_named_and_fails_no_cell(own, tmp_path):
    (tmp_path / "hold").touch()
    job = write_job(tmp_path, 20, held_by=tmp_path / "hold", log=tmp_path / "pids")
    own.start_scheduler()
    first = own.start_worker()
    with Run(job, "--scheduler", own.file) as client:
        client.until(lambda: logged_pids(tmp_path / "pids"))
        own.start_worker(**own.without_binfeat)
        first.kill()
        assert client.wait() == 1
        assert "has no binfeat. Install binfeat" in client.said
    assert Results(tmp_path / "store").cells.empty


def test_workers_may_join_and_leave_and_the_dataset_is_sent_once(own, run, tmp_path):
    def watch_keys(dask_scheduler):
        from distributed import SchedulerPlugin

        class Keys(SchedulerPlugin):
            def update_graph(self, scheduler, *, tasks, **_):
                scheduler.graphs.append([key for key in tasks if key.startswith("data-")])

        dask_scheduler.graphs = []
        dask_scheduler.add_plugin(Keys())

    (tmp_path / "hold").touch()
    job = write_job(tmp_path, 50, "repeats = 3", held_by=tmp_path / "hold", log=tmp_path / "pids")
    own.start_scheduler()
    first = own.start_worker()
    with Client(scheduler_file=own.file, set_as_default=False) as watcher:
        watcher.run_on_scheduler(watch_keys)
        with Run(job, "--scheduler", own.file) as client:
            client.until(lambda: logged_pids(tmp_path / "pids"))
            first.process.terminate()
            wait_until(lambda: not watcher.nthreads())
            second = own.start_worker()
            client.until(lambda: {p.pid for p in second.descendants()} & set(logged_pids(tmp_path / "pids")))
            (tmp_path / "hold").unlink()
            assert client.wait() == 0, client.said
        graphs = watcher.run_on_scheduler(lambda dask_scheduler: dask_scheduler.graphs)
    assert len(graphs) > 1
    assert len({key for keys in graphs for key in keys}) == 1
    assert_same_results(Results(tmp_path / "store"), run(Job.from_toml(job), "undisturbed"))


def test_a_cluster_with_several_threads_a_worker_gives_the_same_results_and_is_left_as_found(run, tmp_path):
    def of_worker(dask_worker):
        import os

        children = psutil.Process().children()
        return os.getpid(), dict(os.environ), sorted(dask_worker.plugins), sorted(dask_worker.data), children

    def of_scheduler(dask_scheduler):
        return sorted(dask_scheduler.tasks), sorted(dask_scheduler.plugins), sorted(dask_scheduler.clients)

    job = small_job(extractors="none,pca", classifiers="logistic,naive_bayes")
    with (
        LocalCluster(n_workers=1, threads_per_worker=2, dashboard_address=ANY_PORT) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):

        def state():
            return client.run(of_worker), client.run_on_scheduler(of_scheduler), repr(dask.config.config)

        theirs = client.submit(sum, [1, 2])
        theirs.result()
        before, job.out = state(), tmp_path / "threads"
        results = binfeat_dask.run(job, client, quiet=True)
        wait_until(lambda: state() == before, 30)
        assert theirs.result() == 3
    assert_same_results(results, run(job))
