"""Which pipelines are almost surely not the best, on the folds so far (Tsamardinos et al. 2018)."""

from collections.abc import Iterator, Sequence

import numpy as np
from threadpoolctl import threadpool_limits

from binfeat_dask.analysis.bootstrap import draw_weights, weighted_metrics
from binfeat_dask.analysis.intervals import question, rarest
from binfeat_dask.analysis.predictions import Labels, PredictedRows, cells_of
from binfeat_dask.metrics.definitions import score_of
from binfeat_dask.metrics.scores import TIE_DECIMALS
from binfeat_dask.store.reader import Reader

SURE = 0.99
_FEWEST_CASES = 30


def trailing(
    reader: Reader, name: str, pipelines: Sequence[Labels], n_folds: int, by: list[str], margin: float
) -> Iterator[tuple[Labels, float, float]]:
    """Those over `margin` behind the leader in nearly every resample, each with its score and the leader's.

    A pipeline that failed in one of these folds is not judged.
    """
    cells, values = cells_of(name, pipelines)
    whole = reader.query(
        f"SELECT pipeline, count(brier) > 0 FROM {cells} WHERE repeat = 0 AND fold < $n "
        "GROUP BY pipeline HAVING count(*) = $n ORDER BY pipeline",
        values | {"n": n_folds},
    )
    kinds = {pipelines[at]: kind for at, kind in zip(*whole.to_pydict().values(), strict=True)}
    if not kinds:
        return
    tested = PredictedRows.read(reader, name, n_folds)
    sample = tested.out_of_fold(*next(iter(kinds.items())))
    if not question(sample, rarest(sample), _FEWEST_CASES).has_interval:
        return
    # The first weighting is of the rows as they are.
    weights = np.insert(draw_weights(tested.groups, tested.seed), 0, 1, axis=1)
    with threadpool_limits(1, "blas"):
        (metrics,) = weighted_metrics(tested, [*kinds], [(weights, by)], False)
    scores = np.nan_to_num(score_of(metrics, by).round(TIE_DECIMALS), nan=-np.inf)
    leader = scores[:, 0].argmax()
    shown = metrics[by[0]][:, 0] if len(by) == 1 else score_of(metrics, by)[:, 0]
    is_behind = (scores[:, 1:] < scores[leader, 1:] - margin).mean(axis=1) >= SURE
    for labels, score, is_stopped in zip(kinds, shown.tolist(), is_behind, strict=True):
        if is_stopped:
            yield labels, score, float(shown[leader])
