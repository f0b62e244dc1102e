"""How many rows were read, and why some were left out."""

import numpy as np

from binfeat_dask.data.conditions import Condition
from binfeat_dask.data.dataset import Flow
from binfeat_dask.data.filters import holds
from binfeat_dask.data.sources import Sources


def flow_of(sources: Sources, rows: np.ndarray, n_labelled: int, n_tied: int = 0) -> Flow:
    """Of these rows. `n_labelled` pass --where and have a class, and `n_tied` of those would leak."""
    n_read, left_out = len(rows), {}
    if sources.molecules:
        rows = rows[~sources.molecules.is_unreadable[rows]]
        left_out["SMILES that cannot be read"] = n_read - len(rows)
    for test in filter(None, map(Condition.parse, sources.spec.where)):
        passes = holds(test, sources, rows, "--where") == 1
        left_out[f"they do not meet the condition {test}"], rows = int((~passes).sum()), rows[passes]
    left_out["outcome missing, or not one of the classes"] = len(rows) - n_labelled
    left_out["their subject or group is also in the development data"] = n_tied
    return Flow(n_read, {reason: number for reason, number in left_out.items() if number})
