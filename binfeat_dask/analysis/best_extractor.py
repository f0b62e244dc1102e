"""The best extractor less no extraction, for each oversampler and classifier, before and after correction."""

from collections import defaultdict
from typing import Any

import numpy as np

from binfeat_dask.analysis.bootstrap import Draws, estimate
from binfeat_dask.analysis.contrasts import ALL, Grid, Labels, mean_of, swapped
from binfeat_dask.analysis.predictions import PredictedRows
from binfeat_dask.analysis.stored_summary import CORRECTED
from binfeat_dask.analysis.summary import labels_of, score_of
from binfeat_dask.methods.registry import NONE
from binfeat_dask.store.reader import Reader

COLUMNS = ("dataset", "oversampler", "classifier", "extractor", "gain", *CORRECTED)


def best_extractors(reader: Reader, grid: Grid, by: list[str], micro: bool) -> list[dict[str, Any]]:
    """The first row is the mean of the others."""
    ranked = grid.summary[grid.summary["rank"].notna()]
    in_order = dict.fromkeys(labels_of(ranked))
    rivals: dict[Labels, list[Labels]] = defaultdict(list)
    for labels in in_order:
        plain = swapped(labels, 0, NONE)
        if labels != plain and plain in in_order and labels not in grid.baselines:
            rivals[plain].append(labels)
    if not rivals:
        return []
    draws = Draws.make(PredictedRows.read(reader, grid.name), ranked, by, micro)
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
        dict(zip(COLUMNS, (grid.name, *labels, gain, *(estimate(drawn) or [np.nan] * 3)), strict=True))
        for labels, gain, drawn in [((ALL, ALL, None), np.mean(gains), mean_of(left_out)), *rows]
    ]
