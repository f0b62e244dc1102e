import multiprocessing.forkserver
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
def fork_server():
    """With every method loaded, so that no run waits for its imports."""
    from binfeat_dask.engine import forkserver
    from binfeat_dask.methods.registry import METHODS

    *first, last = forkserver.modules_for(METHODS.values())
    clients = ["binfeat_dask.workflows.run", "binfeat_dask.engine.cluster", "tests.engine.harness"]
    multiprocessing.set_forkserver_preload([*first, *clients, "sklearn.model_selection", last])
    multiprocessing.forkserver.ensure_running()
    forkserver.start()


@pytest.fixture(scope="session", autouse=True)
def _fork_server_before_any_other(request):
    """A program has one server, and the first run would otherwise choose what it loads."""
    if any({"client", "own"} & set(item.fixturenames) for item in request.session.items):
        request.getfixturevalue("fork_server")


@pytest.fixture(scope="session")
def client(fork_server):
    """A real cluster whose worker lives in this process, and forks its steps."""
    import dask
    from distributed import Client, LocalCluster

    options = {"protocol": "tcp", "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    quiet = {"distributed.worker.profile.enabled": False, "distributed.admin.tick.interval": "1s"}
    with dask.config.set(quiet | {"distributed.worker.memory.pause": False}):
        cluster = LocalCluster(n_workers=1, threads_per_worker=2, processes=False, memory_limit=0, **options)
    with cluster, Client(cluster, set_as_default=False) as client:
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
