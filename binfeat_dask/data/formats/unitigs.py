"""pyseer's lists of k-mers or unitigs: a line for each, as in `ACGT | s1:1 s2:3`."""

import re
from array import array
from dataclasses import replace

import numpy as np

from binfeat_dask.data import limits
from binfeat_dask.data.arrays import from_matrix
from binfeat_dask.data.formats.files import TextFile
from binfeat_dask.data.table import Table, tidy_names
from binfeat_dask.errors import InputError

_LINE = re.compile(r"[A-Za-z,]+\s+\|(?:\s+\S+:\d+)*\s*")
_ABSENT = -1


def is_unitig_list(head: tuple[str, ...]) -> bool:
    return all(map(_LINE.fullmatch, head[:5])) and any(":" in line for line in head)


class _SampleRows(dict[str, int]):
    """The row of each `sample:count` that has been seen."""

    def __init__(self) -> None:
        self.of_sample: dict[str, int] = {}

    def __missing__(self, item: str) -> int:
        sample, _, count = item.rpartition(":")
        if not (sample and count.isdigit()):
            raise InputError(f"it has {item!r} where a sample and its count belong, as in s1:1. Correct it.")
        row = self.of_sample.setdefault(sample, len(self.of_sample))
        return self.setdefault(item, row if int(count) else _ABSENT)


def read_unitigs(file: TextFile) -> Table:
    from scipy.sparse import csc_array

    names, rows, starts, known = [], array("i"), [0], _SampleRows()
    for number, line in enumerate(file.lines(), 1):
        if line.isspace():
            continue
        name, bar, carriers = line.partition("|")
        if not bar:
            raise InputError(f"line {number} has no | after its sequence. Check that the file is complete.")
        names.append(name)
        rows.extend({*map(known.__getitem__, carriers.split())} - {_ABSENT})
        starts.append(len(rows))
        limits.check(len(rows), limits.MOST_LISTED_ONES, "listed samples")
    ids = sorted(known.of_sample)
    place = np.argsort([known.of_sample[sample] for sample in ids]).astype(np.int32)
    matrix = csc_array((np.ones(len(rows), np.int8), place[np.asarray(rows)], starts), (len(ids), len(names)))
    table = from_matrix(matrix, tidy_names(names))
    return replace(table, ids=tuple(ids), genomic="genes", lists_presence_only=True)
