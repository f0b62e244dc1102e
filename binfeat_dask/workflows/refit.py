"""The delivered model as a scikit-learn classifier."""

from binfeat_dask.analysis.choice import Chosen
from binfeat_dask.model.classifier import PipelineClassifier
from binfeat_dask.workflows.delivery import changes_since_scored, fit_on_all_rows, typed_classes


def refit(chosen: Chosen) -> tuple[PipelineClassifier, list[str]]:
    """With a sentence for each method or library that has changed since the store scored it."""
    reader, rule = chosen.reader, chosen.rule
    plan, data, fitted = fit_on_all_rows(chosen)
    labels, positive = typed_classes(chosen), chosen.risk_model.positive
    model = PipelineClassifier(
        *(chosen.labels if chosen.blend else plan.pipelines[0].written),
        members=tuple(pipeline.written for pipeline in plan.pipelines) if chosen.blend else None,
        positive=None if positive is None else labels.tolist()[positive],
        cutoff=None if rule.min_sensitivity else rule.cutoff,
        min_sensitivity=rule.min_sensitivity,
        seed=plan.seed,
    )
    model.adopt(plan, fitted, chosen.risk_model, labels, data.codebook)
    return model, changes_since_scored(reader, plan)
