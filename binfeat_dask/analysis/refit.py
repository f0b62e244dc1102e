"""A stored pipeline, fitted again on all its rows."""

from binfeat_dask.analysis.out_of_fold import OutOfFold
from binfeat_dask.errors import InputError
from binfeat_dask.grid.schemes import at_min_sensitivity
from binfeat_dask.model.classifier import PipelineClassifier
from binfeat_dask.model.risk import Recalibration
from binfeat_dask.store.data import reload_plan
from binfeat_dask.store.reader import Reader


def refit(
    reader: Reader, chosen: dict[str, tuple[str, ...]], min_sensitivity: float | None
) -> PipelineClassifier:
    if len(chosen) > 1:
        raise InputError(
            f"{reader.folder} holds several datasets. Name one with --dataset: {', '.join(chosen)}."
        )
    ((name, labels),) = chosen.items()
    plan = reload_plan(reader, name, labels)
    if min_sensitivity is not None:
        plan = at_min_sensitivity(plan, plan.pipelines[0], min_sensitivity)
    scored = OutOfFold.read(reader, name, labels)
    recalibration = Recalibration.fit(scored.scores, scored.y_true, scored.are_probabilities, len(plan.folds))
    return PipelineClassifier(*plan.pipelines[0].labels, seed=plan.seed)._fit_plan(plan, recalibration)
