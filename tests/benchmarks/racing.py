"""The default grid's race on two workers, and then `--complete`: what is saved, and what is lost.

python -m tests.benchmarks.racing [TABLE ...]

Completing w8a would take hours, so it only races, and `large` runs one whole fold. The other table is below
the size at which a job races, and is made to. They are read from ../shared/data, and skipped without it.
"""

import sys
import tempfile
from unittest.mock import patch

import binfeat_dask
from binfeat_dask import Job
from binfeat_dask.experiment import plan
from tests.benchmarks.large import FOLDER, processor_seconds

TABLES = {
    "supermarket": (FOLDER.parent / "formats/supermarket.arff", {"target": "total", "folds": 3}),
    "w8a": (FOLDER / "w8a.gz", {}),
}


def line(name, store, complete):
    (path, options), before = TABLES[name], processor_seconds()
    job = Job.from_source(path, out=store, workers=2, complete=complete, **options)
    with patch.object(plan, "MOST_ROWS_UNRACED", 0):
        results = binfeat_dask.run(job, quiet=True)
    seconds, (verdict,) = processor_seconds() - before, results.verdicts()
    best = results.summary().query("rank.notna() and classifier != 'ensemble'")["roc_auc"].max()
    scores = " | ".join(f"{auc:.4f}" for auc in (verdict.score, verdict.corrected.value, best))
    how = "then --complete" if complete else "race"
    return f"| {name}, {how} | {results.status()['done'].item():,} | {seconds:.0f} | {scores} |"


def main(names):
    if not FOLDER.is_dir():
        print(f"Racing is skipped: there is no {FOLDER}.")
        return
    print("| Run | Cells stored | Processor seconds | Winner's AUC | Corrected | Best single pipeline |")
    print("|---|---:|---:|---:|---:|---:|")
    for name in names:
        with tempfile.TemporaryDirectory() as store:
            for complete in (False, True)[: 1 if name == "w8a" else 2]:
                print(line(name, store, complete), flush=True)


if __name__ == "__main__":
    main(sys.argv[1:] or TABLES)
