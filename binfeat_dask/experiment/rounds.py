"""The rounds in which a large table's pipelines race: samples of the rows, then more and more folds."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from binfeat_dask.data.wording import count
from binfeat_dask.experiment.identity import seed_from
from binfeat_dask.experiment.plan import Plan
from binfeat_dask.steps.values import Split

RACE = "race"
# The share of the rows that each sample trains on, and by how much a pipeline may trail there and go on,
# since some gain more than others from more rows.
_SAMPLES = ((0.1, 0.01), (0.3, 0.0))
_SHARE_TESTED, _FEWEST_CASES_TO_TRAIN = 0.3, 50
# A round ends after so many folds. Each makes a cluster wait for its last cell, so they grow longer.
_ENDS = (1, 2, 3, 5, 8, 13, 21)


class Round(NamedTuple):
    # With only this round's splits.
    plan: Plan
    # Within the store. A sample has a store of its own, since it is no part of the cross-validation.
    folder: str
    # Pipelines are then judged on so many of that store's first folds. After the last round, on none.
    n_folds: int
    words: str
    margin: float = 0


def rounds_of(plan: Plan) -> Iterator[Round]:
    yield from _samples(plan)
    start = 0
    for end in (end for end in _ENDS if end <= plan.n_folds and end < len(plan.splits)):
        yield Round(replace(plan, splits=plan.splits[start:end]), "", end, count(end, "fold"))
        start = end
    yield Round(replace(plan, splits=plan.splits[start:]), "", 0, "every fold")


def _samples(plan: Plan) -> Iterator[Round]:
    """They are tested on whole folds, so no group both trains and is tested. Classes keep their shares."""
    y, is_tested = plan.dataset.y, plan.folds[0] < math.ceil(plan.n_folds * _SHARE_TESTED)
    rows = np.arange(len(y), dtype=np.int32)
    others = np.random.RandomState(seed_from(plan.seed, RACE)).permutation(rows[~is_tested])
    for number, (share, margin) in enumerate(_SAMPLES, 1):
        by_class = [others[y[others] == code][: round(share * n)] for code, n in enumerate(np.bincount(y))]
        if min(map(len, by_class)) >= _FEWEST_CASES_TO_TRAIN:
            train = others[np.isin(others, np.concatenate(by_class))]
            sample = replace(plan, splits=[Split(0, 0, train, rows[is_tested])], purpose=RACE)
            yield Round(sample, f"{RACE}/sample_{number}", 1, f"a sample of {len(train):,} rows", margin)
