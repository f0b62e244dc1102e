"""A stored pipeline, fitted again on all its rows."""

import warnings

from binfeat_dask.analysis.choice import chosen_pipelines
from binfeat_dask.analysis.out_of_fold import OutOfFold
from binfeat_dask.engine.executor import Executor
from binfeat_dask.errors import DataWarning, InputError
from binfeat_dask.experiment.follow_ups import at_min_sensitivity
from binfeat_dask.model.classifier import PipelineClassifier
from binfeat_dask.model.risk import Recalibration
from binfeat_dask.store.data import changed_methods, names_positive, reload_plan, stored_job
from binfeat_dask.store.reader import Reader


def refit(
    reader: Reader, pipeline: str | None, dataset: str | None, by: str, min_sensitivity: float | None
) -> PipelineClassifier:
    if dataset is None and len(names := reader.manifest.datasets) > 1:
        raise InputError(
            f"{reader.folder} holds several datasets. Name one with --dataset: {', '.join(names)}."
        )
    ((name, labels),) = chosen_pipelines(reader, pipeline, dataset, by).items()
    plan = reload_plan(reader, name, labels)
    if min_sensitivity is not None:
        plan = at_min_sensitivity(plan, plan.pipelines[0], min_sensitivity)
    scored = OutOfFold.read(reader, name, labels)
    recalibration = Recalibration.fit(scored.scores, scored.y_true, scored.are_probabilities, plan.n_repeats)
    positive = plan.dataset.positive if names_positive(reader, name) else None
    model = PipelineClassifier(*plan.pipelines[0].written, positive=positive, seed=plan.seed)
    with Executor(stored_job(reader, name)[0]) as executor:
        model._fit_plan(plan, recalibration, executor)
    for change in changed_methods(reader, plan):
        warnings.warn(change, DataWarning, stacklevel=3)
    return model
