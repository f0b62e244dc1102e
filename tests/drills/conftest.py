import os
import shutil

import pytest

from tests.drills.network import Network


@pytest.fixture
def network():
    if not shutil.which("ip") or os.geteuid() != 0:
        pytest.skip("needs root and iproute2")
    with Network() as made:
        yield made
