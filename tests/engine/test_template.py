"""Children that are forked from a template do what those started from nothing do."""

import signal
import sys

import psutil
import pytest

import binfeat_dask
from binfeat_dask import Job, Results
from binfeat_dask.experiment.rehearsal import rehearse
from binfeat_dask.methods.registry import METHODS
from binfeat_dask.steps.values import Failure
from tests.engine.harness import Run, descendants_that, is_running, write_job
from tests.support import assert_same_results, command, small_job, wait_until

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux has a template")
ENDLESS = 20_000_000


def is_template(process):
    """Or a fork of one."""
    return "binfeat_dask.engine.template" in process.cmdline()


def templates():
    return descendants_that(psutil.Process(), is_template)


def test_results_are_the_same_even_from_libraries_that_have_threads(run, tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_THREADING_LAYER", "omp")
    # In three dimensions umap-learn runs its own kernels, and boosting runs under OpenMP.
    job = small_job(
        extractors="none,umap(n_components=3, n_epochs=11)", classifiers="boosting(max_iter=3),rf", workers=2
    )
    job.out = tmp_path / "forked"
    forked = binfeat_dask.run(job, quiet=True)
    assert forked.n_failed == 0 and not templates()
    assert_same_results(forked, run(job))


def forests(folder, n_trees, settings=""):
    return write_job(folder, settings=settings, method="rf", n_estimators=n_trees, max_depth=1)


def working_child(client):
    def is_busy_fork(process):
        is_fork = is_template(process) and process.ppid() != client.process.pid
        return is_fork and sum(process.cpu_times()[:2]) > 0.1

    return client.until(lambda: descendants_that(client.process, is_busy_fork))[0]


def test_a_fork_is_stopped_at_the_time_limit(tmp_path):
    results = binfeat_dask.run(forests(tmp_path, ENDLESS, "timeout = 0.5\nworkers = 1"), quiet=True)
    assert results.cells["status"].tolist() == ["timeout"] * 2
    assert not templates()


def test_a_forks_crash_is_named(tmp_path):
    with Run(forests(tmp_path, ENDLESS), "--workers", 1) as client:
        # Each of two cells is tried twice.
        for _ in range(4):
            (step := working_child(client)).send_signal(signal.SIGSEGV)
            wait_until(lambda step=step: not step.is_running())
        assert client.wait() == 1
    assert "2 cells failed: rf: its process crashed (Segmentation fault" in client.said


def test_a_fork_ends_with_its_worker_and_all_end_with_their_client(tmp_path):
    with Run(forests(tmp_path, ENDLESS), "--workers", 1) as client:
        step = working_child(client)
        (worker,) = descendants_that(client.process, lambda process: process.net_connections("inet"))
        worker.kill()
        wait_until(lambda: not step.is_running())
        working_child(client)
        family = client.descendants()
        client.kill()
        wait_until(lambda: not any(map(is_running, family)), 30)


def test_a_run_goes_on_when_its_template_is_killed(run, tmp_path):
    job = forests(tmp_path, 500_000)
    with Run(job, "--workers", 1) as client:
        template = working_child(client).parent()
        assert is_template(template)
        template.kill()
        assert client.wait() == 0, client.said
    assert_same_results(Results(tmp_path / "store"), run(Job.from_toml(job), "undisturbed"))


@pytest.mark.parametrize("arguments", [["absent.csv"], ["spect", "--classifiers", "rf(trees=3)"]])
def test_a_refused_job_leaves_no_template(arguments):
    assert command("run", *arguments).returncode == 2
    assert not templates()


@pytest.mark.parametrize("name", METHODS)
def test_every_method_gets_through_its_rehearsal(name):
    assert not isinstance(rehearse(name), Failure | None)
