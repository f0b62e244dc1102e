import os
from pathlib import Path

import pytest
from hypothesis import settings

ROOT = Path(__file__).resolve().parents[1]
# Threads that spin beside other tests make small sums a hundred times as slow. NumPy is not yet loaded.
os.environ.update(dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1"))
# Other processes must find our plug-ins before the `tests` package that baycomp installs.
os.environ["PYTHONPATH"] = str(ROOT)

settings.register_profile("seeded", derandomize=True, max_examples=30, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """Real data and reference outputs, which may not be redistributed with the repository."""
    folder = ROOT.parent / "shared"
    if not folder.is_dir():
        pytest.skip("needs ../shared")
    return folder


@pytest.fixture(scope="session")
def client():
    """A real cluster of two worker processes, as a user would bring one."""
    from distributed import Client, LocalCluster

    with (
        LocalCluster(n_workers=2, threads_per_worker=1, dashboard_address="127.0.0.1:0") as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture
def run(client, tmp_path):
    """Runs a job on the cluster, into a store of the given name."""
    import binfeat_dask

    def run_job(job, store="store"):
        job.out = tmp_path / store
        return binfeat_dask.run(job, client, quiet=True)

    return run_job


@pytest.fixture
def stored(tmp_path):
    """As `run`, in this process, for tests that need a store and no cluster."""
    from tests.analysis.stores import fill

    def store_job(job, store="store"):
        job.out = tmp_path / store
        return fill(job.out, job)

    return store_job
