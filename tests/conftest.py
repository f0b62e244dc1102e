import gc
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


def pytest_addoption(parser):
    parser.addoption("--slow", action="store_true", help="run the slow tests, and only those")


def pytest_configure(config):
    config.addinivalue_line(
        "markers", "slow: longer evidence for what a quick test pins; `make slow` runs it"
    )


def pytest_collection_modifyitems(config, items):
    items[:] = [item for item in items if bool(item.get_closest_marker("slow")) == config.getoption("--slow")]
    # The collector would otherwise walk all that the tests have imported, again and again.
    gc.freeze()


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


@pytest.fixture(scope="module")
def client(fork_server):
    """A real cluster whose worker lives in this process, and forks its steps.

    It ends with the module, since its threads draw from `random`, which Hypothesis watches.
    """
    from distributed import Client

    from binfeat_dask.engine.local import local_cluster

    with local_cluster(2) as cluster, Client(cluster, set_as_default=False) as client:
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
