"""Past the limits, a file is refused before it fills the memory."""

import gzip
import subprocess
import sys

import pandas as pd
import pytest
from scipy import sparse

from binfeat_dask.data import limits
from binfeat_dask.errors import InputError

# The cap is what the imports took, and 500 MB more.
CAPPED = """
import resource, sys, psutil
from binfeat_dask.data.load import DataSpec, InputError, load
cap = psutil.Process().memory_info().vms + 500_000_000
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
try:
    load("big", DataSpec(path=sys.argv[1]))
except InputError as error:
    print(error)
"""


def repeated(header, block, times):
    """A small file that expands a long way: gzip members may follow one another."""
    return gzip.compress(header) + gzip.compress(block) * times


@pytest.mark.skipif(sys.platform != "linux", reason="needs RLIMIT_AS")
@pytest.mark.parametrize(
    ("name", "header", "block", "times", "limit"),
    [
        ("line.csv.gz", b"", b"0," * 1_000_000, 5000, "bytes in one line"),
        ("rows.csv.gz", b"a,b\n", b"0,1\n" * 1_000_000, 5000, "lines"),
        ("bits.Rtab.gz", b"Gene" + b"\ts" * 50_000 + b"\n", b"g\t0\n" * 30_000, 1, "cells"),
        ("numbers.csv.gz", b"", (b"2," * 999 + b"3\n") * 1000, 110, "values that are not 0/1"),
    ],
    ids=["line", "rows", "bits", "numbers"],
)
def test_a_small_file_that_expands_is_refused_under_a_memory_cap(tmp_path, name, header, block, times, limit):
    (tmp_path / name).write_bytes(repeated(header, block, times))
    run = subprocess.run([sys.executable, "-c", CAPPED, tmp_path / name], capture_output=True, text=True)
    assert (run.returncode, run.stderr) == (0, "")
    assert "past the limit" in run.stdout
    assert f"000 {limit}" in run.stdout


def test_a_sparse_file_is_refused_by_its_shape(read, tmp_path):
    sparse.save_npz(tmp_path / "wide.npz", sparse.csr_array((100_000, 100_000)))
    with pytest.raises(InputError, match="100,000 × 100,000"):
        read((tmp_path / "wide.npz").read_bytes(), "a.npz")
    with pytest.raises(InputError, match="limit of 2,000,000 columns"):
        read("1 1:1\n0 2000000000:1\n", "a.libsvm")


@pytest.mark.parametrize("name", ["a.csv.gz", "a.parquet.gz"])
def test_the_decompressed_size_is_what_counts(read, monkeypatch, name):
    monkeypatch.setattr(limits, "MOST_FILE_BYTES", 10_000)
    monkeypatch.setattr(limits, "MOST_HELD_BYTES", 10_000)
    with pytest.raises(InputError, match="10,000 bytes once decompressed"):
        read(repeated(b"a,b\n", b"0,1\n" * 1000, 3), name)


def test_a_workbook_or_archive_is_refused_by_its_unpacked_size(read, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MOST_HELD_BYTES", 10_000)
    frame = pd.DataFrame({"a": [1] * 2000})
    frame.to_excel(tmp_path / "a.xlsx")
    sparse.save_npz(tmp_path / "a.npz", sparse.csr_array(frame))
    for name in ("a.xlsx", "a.npz"):
        with pytest.raises(InputError, match="10,000 bytes once decompressed"):
            read((tmp_path / name).read_bytes(), name)
