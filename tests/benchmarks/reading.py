"""Time and memory to read large gene tables, and to refuse files past the limits."""

import gzip
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

N_SAMPLES = 5000
# A process of its own for each file, so that the peak memory is that file's.
MEASURE = """
import re, sys, time
from binfeat_dask.data.load import DataSpec, InputError, load
wall, cpu = time.perf_counter(), time.process_time()
try:
    dataset = load("big", DataSpec(path=sys.argv[1], labels=sys.argv[2], groups=sys.argv[3]))
    result = f"{dataset.X.dtype}, {len(set(dataset.groups or ()))} groups"
except InputError as error:
    result = "refused" if "past the limit" in str(error) else error
peak = int(re.search(r"VmHWM:\\s+(\\d+)", open("/proc/self/status").read())[1]) * 1024 / 1e9
print(f"{result} | {time.perf_counter() - wall:.1f} | {time.process_time() - cpu:.1f} | {peak:.2f}")
"""
HEADER = b"Gene" + b"".join(b"\ts%d" % sample for sample in range(N_SAMPLES)) + b"\n"


def write_rtab(path, n_genes):
    """Fifty lineages whose strains differ in 2% of their genes."""
    random = np.random.default_rng(0)
    cells = np.full(2 * N_SAMPLES, ord("\t"), np.uint8)
    with path.open("wb") as file:
        file.write(HEADER)
        for gene in range(n_genes):
            inherited = np.tile(random.random(50) < 0.3, N_SAMPLES // 50)
            cells[1::2] = ord("0") + (inherited ^ (random.random(N_SAMPLES) < 0.01))
            file.write(b"g%d%s\n" % (gene, cells.tobytes()))


def main():
    print("| File | --groups | Result | Seconds | CPU seconds | Peak GB |\n|---|---|---|---|---|---|")
    with TemporaryDirectory() as name:
        labels, rtab, packed = (Path(name) / file for file in ("y.csv", "a.Rtab", "a.Rtab.gz"))
        labels.write_text("id,class\n" + "".join(f"s{n},{int(n % 7 == 0)}\n" for n in range(N_SAMPLES)))

        def measure(title, path, groups):
            command = [sys.executable, "-c", MEASURE, path, labels, groups]
            print(f"| {title} | {groups} | {subprocess.check_output(command, text=True).strip()} |")

        for n_genes in (10_000, 100_000):
            write_rtab(rtab, n_genes)
            for groups in ("none", "auto"):
                measure(f"Rtab, {N_SAMPLES:,} × {n_genes:,}", rtab, groups)
        thousand_genes = gzip.compress((b"g" + b"\t0" * N_SAMPLES + b"\n") * 1000)
        for n_thousands in (250, 5000):
            packed.write_bytes(gzip.compress(HEADER) + thousand_genes * n_thousands)
            title = f"{packed.stat().st_size / 1e6:.0f} MB of gzip that expands to {n_thousands / 100:g} GB"
            measure(title, packed, "auto")


if __name__ == "__main__":
    main()
