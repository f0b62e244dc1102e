from importlib import import_module

import pytest
from threadpoolctl import threadpool_limits


@pytest.fixture(scope="module", autouse=True)
def one_thread():
    """As in a worker. On a busy machine, OpenMP's threads spend their time waiting for each other."""
    import_module("sklearn.ensemble")  # only a loaded library can be limited
    with threadpool_limits(1):
        yield
