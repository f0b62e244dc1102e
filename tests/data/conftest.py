import pytest

from binfeat_dask.data.load import load
from binfeat_dask.data.spec import DataSpec


@pytest.fixture
def read(tmp_path):
    """Load text or bytes as a file. `files` are written beside it, for options to name."""

    def read(content, name="data.csv", files=None, **options):
        for file, text in {name: content, **(files or {})}.items():
            (tmp_path / file).write_bytes(text.encode() if isinstance(text, str) else text)
        return load("data", DataSpec(path=name, **options).relative_to(tmp_path))

    return read
