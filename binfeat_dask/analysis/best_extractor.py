"""The best extractor less no extraction, for each oversampler and classifier, before and after correction."""

from collections import defaultdict
from typing import Any

import numpy as np

from binfeat_dask.analysis.bootstrap import Draws, estimate
from binfeat_dask.analysis.contrasts import ALL, FoldScores, mean_of
from binfeat_dask.analysis.judging import CORRECTED
from binfeat_dask.analysis.names import swapped
from binfeat_dask.analysis.predictions import Labels, PredictedRows
from binfeat_dask.analysis.summary import with_probabilities
from binfeat_dask.methods.registry import NONE
from binfeat_dask.metrics.definitions import score_of
from binfeat_dask.metrics.scores import TIE_DECIMALS
from binfeat_dask.store.reader import Reader

COLUMNS = ("dataset", "oversampler", "classifier", "extractor", "gain", *CORRECTED)


def best_extractors(reader: Reader, grid: FoldScores, by: list[str], micro: bool) -> list[dict[str, Any]]:
    """The first row is the mean of the others."""
    scored = grid.summary[(grid.summary["status"] == "complete") & grid.summary["+".join(by)].notna()]
    # Best first, with whether each has probabilities.
    fair = (pair for pair in with_probabilities(scored).items() if pair[0] in grid.scores)
    in_order = dict(sorted(fair, key=lambda pair: -round(grid.pooled[pair[0]], TIE_DECIMALS)))
    rivals: dict[Labels, list[Labels]] = defaultdict(list)
    for labels in in_order:
        plain = swapped(labels, 0, NONE)
        if labels != plain and plain in in_order and labels not in grid.baselines:
            rivals[plain].append(labels)
    if not rivals:
        return []
    tested = PredictedRows.read(reader, grid.name)
    draws, sample = Draws.make(tested, in_order, by, micro), tested.out_of_fold(*next(iter(in_order.items())))
    rows = [
        (
            (*plain[1:], rivals[plain][0][0]),
            grid.pooled[rivals[plain][0]] - grid.pooled[plain],
            score_of(draws.of_best(rivals[plain]), by) - score_of(draws.of_best([plain]), by),
        )
        for plain in grid.pipelines
        if plain in rivals
    ]
    _, gains, left_out = zip(*rows, strict=True)
    return [
        dict(
            zip(
                COLUMNS,
                (grid.name, *labels, gain, *np.array(estimate(drawn, sample, by, True) or [None] * 3, float)),
                strict=True,
            )
        )
        for labels, gain, drawn in [((ALL, ALL, None), np.mean(gains), mean_of(left_out)), *rows]
    ]
