"""From what a job says about a dataset to a `Dataset`."""

from fnmatch import fnmatchcase
from typing import Any

import numpy as np
import pandas as pd

from binfeat_dask.datasets.builtin import BUILTINS, TARGET
from binfeat_dask.datasets.dataset import Dataset, Kind
from binfeat_dask.datasets.spec import DataSpec
from binfeat_dask.errors import InputError, suggest


def load(name: str, spec: DataSpec, X: Any = None, y: Any = None, groups: Any = None) -> Dataset:
    """Read a file, a built-in set, or a frame or array `X` with labels in `y` or in `spec.target`."""
    target = spec.target or TARGET
    if X is not None:
        table = pd.DataFrame(X).rename(columns=str)
        if y is not None:
            table[target] = np.asarray(y)
    elif spec.path is None:
        if name not in BUILTINS:
            raise InputError(f"it has no path and is not built in. {suggest(name, BUILTINS)}")
        table = BUILTINS[name].make()
    elif spec.path.suffix == ".parquet":
        table = pd.read_parquet(spec.path)
    else:
        table = pd.read_csv(spec.path, sep="\t" if ".tsv" in spec.path.suffixes else ",")
    if target not in table:
        raise InputError(f"there is no column {target!r}. {suggest(target, table.columns)}")
    classes, codes = np.unique(table.pop(target).to_numpy(), return_inverse=True)
    labels = tuple(map(str, classes))
    positive = spec.positive
    if positive is not None and len(labels) > 2:
        labels, codes = (f"not {positive}", positive), (codes == labels.index(positive)).astype(int)
    elif positive is None and len(labels) == 2:
        positive = labels[1 - np.bincount(codes)[::-1].argmin()]
    table = table[[column for column in table if not any(fnmatchcase(column, glob) for glob in spec.drop)]]
    values = table.to_numpy(np.float64)
    binary = np.isin(values, (0, 1)).all(axis=0)
    kinds = tuple(Kind.BINARY if flag else Kind.NUMBER for flag in binary)
    return Dataset(
        values.astype(np.int8) if binary.all() else values, codes, labels, positive, tuple(table), kinds
    )
