import pytest

from tests.engine.harness import OwnCluster


@pytest.fixture
def own(tmp_path):
    with OwnCluster(tmp_path / "cluster") as cluster:
        yield cluster
