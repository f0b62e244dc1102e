"""The model that is delivered: a stored pipeline or the ensemble, fitted again on all its rows."""

from binfeat_dask.analysis.choice import Chosen
from binfeat_dask.engine.executor import Executor
from binfeat_dask.model.classifier import PipelineClassifier
from binfeat_dask.store.data import stored_job
from binfeat_dask.workflows.reload import changes_since_scored, reload_plan, typed_classes


def refit(chosen: Chosen) -> tuple[PipelineClassifier, list[str]]:
    """With a sentence for each method or library that has changed since the store scored it."""
    reader, rule = chosen.reader, chosen.rule
    plan = reload_plan(reader, chosen.dataset, *chosen.members)
    labels, positive = typed_classes(chosen), chosen.risk_model.positive
    model = PipelineClassifier(
        *(chosen.labels if chosen.blend else plan.pipelines[0].written),
        members=tuple(pipeline.written for pipeline in plan.pipelines) if chosen.blend else None,
        positive=None if positive is None else labels.tolist()[positive],
        cutoff=None if rule.min_sensitivity else rule.cutoff,
        min_sensitivity=rule.min_sensitivity,
        seed=plan.seed,
    )
    with Executor(stored_job(reader, chosen.dataset)[0]) as executor:
        codebook = plan.data_of(plan.pipelines[0]).codebook
        model._fit_plan(plan, chosen.blend, chosen.risk_model, labels, codebook, executor)
    return model, changes_since_scored(reader, plan)
