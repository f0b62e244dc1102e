"""Steps in forks of the fork server fare as those in processes started from nothing do."""

import os
import re
import signal
import subprocess
import sys

import psutil
import pytest

import binfeat_dask
from binfeat_dask import Job, Results
from binfeat_dask.methods.registry import METHODS
from binfeat_dask.steps.values import Failure
from binfeat_dask.steps.warm_up import warm_up
from tests.engine.harness import FAULTY, Run, logged_pids, write_job
from tests.support import ROOT, assert_same_results, small_job

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")


def test_results_are_the_same_even_from_libraries_that_have_threads(own, tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_THREADING_LAYER", "omp")
    # Boosting runs under OpenMP.
    job = write_job(tmp_path, extractors=["none", "pca"], method="boosting", max_iter=3)
    own.start_scheduler()
    own.start_worker()
    for options in (["--workers", 2], ["--scheduler", own.file, "--out", tmp_path / "spawned"]):
        with Run(job, *options) as client:
            assert client.wait() == 0, client.said
    assert_same_results(Results(tmp_path / "store"), Results(tmp_path / "spawned"))


def test_a_fork_is_stopped_at_the_time_limit_and_its_crash_is_named(tmp_path):
    faulty = {"method": FAULTY, "how": ["native_hang", "segfault"], "log": str(tmp_path / "pids")}
    job = small_job(classifiers=[faulty], folds=2, timeout=0.5, workers=2, out=tmp_path / "store")
    assert binfeat_dask.run(job, quiet=True).cells["note"].value_counts().to_dict() == {
        "Faulty: stopped after 0.5 s; raise --timeout to allow more": 2,
        "Faulty: its process crashed (Segmentation fault)": 2,
    }
    assert not any(map(psutil.pid_exists, logged_pids(tmp_path / "pids")))


def test_a_run_goes_on_when_a_steps_process_and_the_fork_server_are_killed(run, tmp_path):
    (tmp_path / "hold").touch()
    job = write_job(tmp_path, held_by=tmp_path / "hold", log=tmp_path / "pids")
    with Run(job, "--workers", 1) as client:
        step = psutil.Process(client.until(lambda: logged_pids(tmp_path / "pids"))[0])
        assert step.parent() != client.process
        step.parent().kill()
        step.send_signal(signal.SIGKILL)
        (tmp_path / "hold").unlink()
        assert client.wait() == 0, client.said
    assert_same_results(Results(tmp_path / "store"), run(Job.from_toml(job), "undisturbed"))


@pytest.mark.parametrize("start", ["", "import multiprocessing; multiprocessing.set_start_method('spawn')"])
def test_the_readmes_example_runs_as_a_script_with_no_main_guard_and_no_warning(start, tmp_path):
    example = re.search(r"```python\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)[1]
    quick = "target='died', extractors='none', oversamplers='none', classifiers='svm', workers=1"
    (tmp_path / "script.py").write_text(
        f"{start}\nimport pandas as pd\nprint('begun')\n"
        "table = pd.DataFrame({'age': range(40), 'died': [0, 0, 0, 1] * 10}) % 7\n"
        + example.replace('target="died"', quick)
        + "print(len(results.cells), 'cells')"
    )
    environment = os.environ | {"PYTHONWARNINGS": "default,ignore::ResourceWarning"}
    done = subprocess.run(
        [sys.executable, "script.py"], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert done.stdout.count("begun") == 1 and done.stdout.endswith("10 cells\n"), done.stderr
    assert not re.search(r"\wWarning|Traceback", done.stderr), done.stderr


@pytest.mark.parametrize("name", METHODS)
def test_every_method_gets_through_its_warm_up(name):
    assert not isinstance(warm_up(METHODS[name]), Failure | None)
