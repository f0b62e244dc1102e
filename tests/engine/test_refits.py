"""A refit keeps to the time limit and the scheduler, as a cell does."""

import numpy as np
import psutil
import pytest

from binfeat_dask import InputError
from binfeat_dask.engine.executor import Executor
from tests.engine.harness import TRIVIAL, logged_pids
from tests.support import bits, cells_of, small_job


@pytest.mark.parametrize("refit", ["pipeline", "importance"])
def test_a_refit_that_hangs_is_stopped_at_the_jobs_time_limit(refit, stored, tmp_path):
    held = {"method": TRIVIAL, "held_by": str(tmp_path / "hold"), "log": str(tmp_path / "pids")}
    results = stored(small_job(classifiers=[held], timeout=0.5))
    (tmp_path / "hold").touch()
    with pytest.raises(InputError, match=r"stopped after 0\.5 s"):
        getattr(results, refit)()
    assert not psutil.pid_exists(logged_pids(tmp_path / "pids")[-1])


def test_a_refit_under_a_time_limit_gives_the_same_model(stored):
    models = [
        stored(small_job(extractors="pca", timeout=limit), f"limit {limit}").pipeline()
        for limit in (None, 60)
    ]
    np.testing.assert_array_equal(*(model.predict_proba(bits()[0]) for model in models))


def test_a_few_steps_go_to_the_scheduler_that_was_named(own, tmp_path):
    own.start_scheduler()
    worker = own.start_worker()
    job = small_job(classifiers=[{"method": TRIVIAL, "log": str(tmp_path / "pids")}], scheduler=str(own.file))
    cell = cells_of(job)[0]
    with Executor(job) as executor:
        fold, scored = executor.results([cell.parents[0], cell])
        (pid,) = logged_pids(tmp_path / "pids")
        assert psutil.Process(pid).parent() == worker.process
    assert len(scored.y_pred) == len(fold.y_test) == 30
