"""How many folds and shuffles an audit needs. On a large table, a few of each already test enough rows."""

import math
from typing import NamedTuple

import numpy as np

from binfeat_dask.experiment.plan import Plan

USUAL_SHUFFLES = 3
# With so many tested, an AUC's standard error is about 0.015 at most.
_ENOUGH_ROWS, _ENOUGH_OF_A_CLASS = 3000, 500


class AuditSize(NamedTuple):
    # Only the first so many are run. They train on as many rows as ever, so each leak keeps its size.
    folds: int
    shuffles: int


def needed_size(plan: Plan) -> AuditSize:
    y, groups = plan.dataset.y, plan.dataset.group_codes
    rarest = min(_worth(groups[y == code]) for code in np.unique(y))
    if _worth(groups) <= _ENOUGH_ROWS:
        return AuditSize(plan.n_folds, USUAL_SHUFFLES)
    # How many times the whole table must be tested.
    share = max(_ENOUGH_ROWS / _worth(groups), _ENOUGH_OF_A_CLASS / rarest)
    return AuditSize(
        min(math.ceil(share * plan.n_folds), plan.n_folds), min(math.ceil(share), USUAL_SHUFFLES)
    )


def _worth(groups: np.ndarray) -> float:
    """In independent rows, if those of a group told no more than one of them (Kish 1965).

    >>> _worth(np.arange(6)), _worth(np.array([0, 0, 0, 1, 1, 1]))
    (6.0, 2.0)
    """
    return float(len(groups) ** 2 / (np.bincount(groups) ** 2).sum())
