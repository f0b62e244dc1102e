"""How few columns are enough: models of each size beside the winner, on the same resampled rows."""

from typing import Any

import numpy as np
from scipy.special import stdtrit
from threadpoolctl import threadpool_limits

from binfeat_dask.analysis.bootstrap import (
    draw_weights,
    estimate,
    left_out_weights,
    resampling_bias,
    weighted_metric,
    weighted_metrics,
)
from binfeat_dask.analysis.choice import Chosen
from binfeat_dask.analysis.intervals import Support, rarest
from binfeat_dask.analysis.names import pipeline_name
from binfeat_dask.analysis.panel_choice import AUC, CONFIDENCE, MARGIN, PanelChoice, Size
from binfeat_dask.analysis.predictions import Labels, PredictedRows
from binfeat_dask.analysis.verdict import Verdict
from binfeat_dask.analysis.verdict_figures import defined
from binfeat_dask.model.risk import OutOfFold
from binfeat_dask.store.reader import Reader


def choose_size(
    reader: Reader, verdict: Verdict, winner: Chosen, pipelines: dict[int, Labels], asked: int | None
) -> PanelChoice:
    """`reader` has the panel's cells. Each resample chooses anew, and is scored on the rows left out."""
    assert verdict.corrected_auc
    tested, sample = PredictedRows.read(reader, verdict.dataset), winner.out_of_fold
    of_winner = np.array(verdict.auc_draws, float)
    weights = draw_weights(tested.groups, tested.seed, len(of_winner))
    sides = [(weights, [AUC]), (left_out_weights(weights), [AUC])]
    with threadpool_limits(1, "blas"):
        drawn, fixed = (side[AUC] for side in weighted_metrics(tested, [*pipelines.values()], sides, False))
        swings = weighted_metric(tested, sample, weights, AUC) - drawn
    found, left_out = fixed[:, -1], fixed[:, :-1] - resampling_bias(tested, fixed)
    sizes = [
        Size(size=size, pipeline=labels, roc_auc=defined(auc.item()), **_loss(of_winner - own, sample))
        for (size, labels), auc, own in zip(pipelines.items(), found, left_out, strict=True)
    ]
    # The bounds of the sizes in turn, and then their estimates.
    losses = np.array([*(one.most_loss for one in sizes), *(one.loss for one in sizes)], float)
    enough, guess = (
        next((one.size for one, loss in zip(sizes, half, strict=True) if loss < MARGIN), None)
        for half in np.split(losses, 2)
    )
    if asked or not guess:
        draws = left_out[[*pipelines].index(asked)] if asked else np.zeros(0)
    else:
        passes = (
            losses[:, None] + np.tile(swings - np.nanmean(swings, axis=1, keepdims=True), (2, 1)) < MARGIN
        )
        best = np.nan_to_num(drawn).argmax(axis=0)
        draws = left_out[
            np.where(passes.any(axis=0), passes.argmax(axis=0) % len(sizes), best), range(len(best))
        ]
    return PanelChoice(
        dataset=verdict.dataset,
        winner=pipeline_name(winner.labels),
        winner_auc=verdict.corrected_auc,
        sizes=sizes,
        enough=enough,
        guess=guess,
        asked=asked,
        corrected=estimate(draws, sample, [AUC]),
        interval=verdict.interval,
    )


def _loss(draws: np.ndarray, sample: OutOfFold) -> dict[str, Any]:
    found = estimate(draws, sample, [AUC], is_difference=True)
    if found is None or found.high is None:
        return {"loss": found and found.value, "least_loss": None, "most_loss": None}
    one_sided, two_sided = stdtrit(Support.of(sample, rarest(sample)).degrees, [CONFIDENCE, 0.975])
    reach = (found.high - found.value) * one_sided / two_sided
    return {"loss": found.value, "least_loss": found.value - reach, "most_loss": found.value + reach}
