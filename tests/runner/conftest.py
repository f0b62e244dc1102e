import pytest

from tests.analysis.stores import fill


@pytest.fixture
def stored(tmp_path):
    """As `run`, in this process, for tests that need a store and no cluster."""

    def store_job(job, store="store"):
        job.out = tmp_path / store
        return fill(job.out, job)

    return store_job
