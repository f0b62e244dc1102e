"""Children that are forked from a template do what those started from nothing do."""

import sys

import psutil
import pytest

import binfeat_dask
from binfeat_dask import Job, Results
from binfeat_dask.grid.rehearsal import rehearse
from binfeat_dask.grid.values import Failure
from binfeat_dask.methods.registry import METHODS
from tests.engine.harness import Run, is_running, logged_pids, write_job
from tests.engine.test_bad_steps import among_good_cells, assert_exactly_these_failed
from tests.support import assert_same_results, command, small_job, wait_until

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux has a template")


def templates():
    return [
        process
        for process in psutil.Process().children()
        if "binfeat_dask.engine.template" in process.cmdline()
    ]


def test_results_are_the_same_even_from_libraries_that_have_threads(run, tmp_path):
    # In three dimensions umap-learn runs its own kernels, and boosting runs under OpenMP.
    job = small_job(
        extractors="none,umap(n_components=3, n_epochs=11)", classifiers="boosting(max_iter=3),rf", workers=2
    )
    job.out = tmp_path / "forked"
    forked = binfeat_dask.run(job, quiet=True)
    assert forked.n_failed == 0 and not templates()
    assert_same_results(forked, run(job))


def test_faults_are_told_apart_and_leave_no_process(tmp_path):
    expected = {
        "native_hang": ("timeout", "stopped after 1 s"),
        "segfault": ("failed", "crashed (Segmentation fault"),
        "exit": ("failed", "crashed (exit status 3)"),
    }
    job = among_good_cells([*expected, "chatter"], tmp_path, n_good=20, timeout=1, workers=2)
    assert_exactly_these_failed(binfeat_dask.run(job, quiet=True), expected, n_good=22)
    assert not any(map(psutil.pid_exists, logged_pids(tmp_path / "pids")))


def test_a_run_goes_on_when_its_template_is_killed(run, tmp_path):
    (tmp_path / "hold").touch()
    job = write_job(tmp_path, held_by=tmp_path / "hold", log=tmp_path / "pids")
    with Run(job, "--workers", 1) as client:
        step = psutil.Process(client.until(lambda: logged_pids(tmp_path / "pids"))[0])
        assert "binfeat_dask.engine.template" in step.parent().cmdline()
        step.parent().kill()
        wait_until(lambda: not is_running(step))
        (tmp_path / "hold").unlink()
        assert client.wait() == 0, client.said
    assert_same_results(Results(tmp_path / "store"), run(Job.from_toml(job), "undisturbed"))


@pytest.mark.parametrize("arguments", [["absent.csv"], ["spect", "--classifiers", "rf(trees=3)"]])
def test_a_refused_job_leaves_no_template(arguments):
    assert command("run", *arguments).returncode == 2
    assert not templates()


@pytest.mark.parametrize("name", METHODS)
def test_every_method_gets_through_its_rehearsal(name):
    assert not isinstance(rehearse(name), Failure | None)
