"""The stored predictions of the pipelines that a store's ensemble is learned from."""

from functools import lru_cache

import numpy as np
from threadpoolctl import threadpool_limits

from binfeat_dask.analysis.predictions import MOST_SCORES_AT_ONCE, Labels, PredictedRows
from binfeat_dask.model.ensemble import Stack, family_of, log_odds
from binfeat_dask.store.manifest import Manifest
from binfeat_dask.store.reader import Reader

# Pipelines in the order of their labels, each with whether its scores are probabilities.
Candidates = tuple[tuple[Labels, bool], ...]


def stored_family(manifest: Manifest, labels: Labels) -> str:
    return family_of(labels, manifest.classifier(labels).method)


# The ranking, the verdict and the delivered model all ask for the same one.
@lru_cache(maxsize=1)
def read_stack(reader: Reader, name: str, candidates: Candidates) -> Stack:
    tested, (pipelines, kinds) = PredictedRows.read(reader, name), zip(*candidates, strict=True)
    odds = np.empty((len(pipelines), tested.truth.shape[1], *tested.folds.shape), np.float32)
    step = max(1, MOST_SCORES_AT_ONCE // tested.truth.size)
    for start in range(0, len(pipelines), step):
        for number, repeat in enumerate(tested.repeats(pipelines[start : start + step])):
            for at, scores in enumerate(repeat.scores, start):
                odds[at, :, number] = log_odds(scores.T, kinds[at])
    families = np.array([stored_family(reader.manifest, labels) for labels in pipelines])
    entries = tested.out_of_fold(*candidates[0])
    stack = Stack(odds.reshape(*odds.shape[:2], -1), np.array(kinds), families, entries, tested.positive)
    # One thread adds in one order, so the weights do not depend on the number of cores.
    with threadpool_limits(1, "blas"):
        _ = stack.blend, stack.out_of_fold
    return stack
