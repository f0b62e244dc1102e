"""The kernels' cache, in a small package of the same name."""

import os
import shutil
import subprocess
import sys

import pytest

from binfeat_dask import compiled

SOURCES = {
    "__init__": "",
    "constants": "FACTOR = 2\n",
    "part": """from binfeat_dask import constants
from binfeat_dask.compiled import inner_kernel
@inner_kernel
def scaled(x): return constants.FACTOR * x
""",
    "caller": """from binfeat_dask.compiled import kernel
from binfeat_dask.part import scaled
@kernel()
def call(x): return scaled(x)
""",
}


@pytest.fixture
def package(tmp_path):
    (folder := tmp_path / "binfeat_dask").mkdir()
    shutil.copy(compiled.__file__, folder)
    for name, source in SOURCES.items():
        (folder / f"{name}.py").write_text(source)
    return folder


def answer_and_cache_hits(package):
    script = "from binfeat_dask.caller import call; print(call(10), len(call.stats.cache_hits))"
    kept = {name: value for name, value in os.environ.items() if not name.startswith(("NUMBA", "PYTHON"))}
    homes = dict.fromkeys(["HOME", "XDG_CACHE_HOME"], str(package.parent / "home"))
    command = [sys.executable, "-B", "-W", "error", "-c", script]
    return subprocess.check_output(command, cwd=package.parent, env=kept | homes, text=True).split()


def test_a_kernel_is_cached_until_any_file_that_it_is_compiled_from_changes(package):
    assert answer_and_cache_hits(package) == ["20", "0"]
    (package / "unrelated.py").write_text("FACTOR = 5\n")
    assert answer_and_cache_hits(package) == ["20", "1"]
    (package / "constants.py").write_text("FACTOR = 3\n")
    assert answer_and_cache_hits(package) == ["30", "0"]


def test_a_kernel_runs_where_neither_the_package_nor_the_home_can_be_written_to(package):
    # A file in a folder's place stops even root.
    (package / "__pycache__").touch()
    (package.parent / "home").touch()
    assert answer_and_cache_hits(package) == ["20", "0"]
    assert not list(package.parent.rglob("*.nbi"))
