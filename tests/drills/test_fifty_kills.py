from collections import Counter

import pytest

from binfeat_dask import Job
from tests.engine.harness import OwnCluster, write_job
from tests.engine.kills import assert_whole, kill_repeatedly
from tests.support import assert_same_results


@pytest.mark.timeout(1800)
def test_fifty_kills_at_seeded_moments_lose_repeat_and_tear_no_row(run, tmp_path):
    job = write_job(tmp_path, 20, "repeats = 75", ["none", "chi2(k=3)"], seconds=0.004)
    # Each run starts a process on each worker, so one worker makes a start cheapest.
    with OwnCluster(tmp_path / "cluster") as own:
        own.start_scheduler()
        worker = own.start_worker()
        cut_short = Counter(
            "committed" if batch.endswith(".ready") else "uncommitted"
            for batches in kill_repeatedly(job, own.file, range(50))
            for batch in batches
        )
        # The processes of killed runs must not pile up.
        assert len(worker.process.children()) < 5
    n_stored = len(assert_whole(tmp_path / "store"))
    print(f"{n_stored} cells were stored between kills, which cut short these batches: {dict(cut_short)}")
    assert cut_short.total() > 0
    assert 0 < n_stored < 6000
    killed, undisturbed = run(Job.from_toml(job)), run(Job.from_toml(job), "undisturbed")
    assert_same_results(killed, undisturbed)
    for table in ("features", "rows"):
        assert killed.query(f"FROM {table} ORDER BY ALL").equals(
            undisturbed.query(f"FROM {table} ORDER BY ALL")
        )
