"""The model that is delivered: a stored pipeline or the ensemble, fitted again on all its rows."""

import re
from contextlib import suppress

import numpy as np

from binfeat_dask.analysis.choice import Chosen
from binfeat_dask.analysis.summary import remembered
from binfeat_dask.engine.executor import Executor
from binfeat_dask.model.classifier import PipelineClassifier
from binfeat_dask.store.data import stored_job
from binfeat_dask.workflows.reload import changed_methods, reload_plan

_BOOLEANS = {"true": True, "false": False, "1": True, "0": False}


def refit(chosen: Chosen) -> tuple[PipelineClassifier, list[str]]:
    """With a sentence for each method or library that has changed since the store scored it."""
    reader, rule = chosen.reader, chosen.rule
    plan = reload_plan(reader, chosen.dataset, *chosen.members)
    kind = (remembered(reader.manifest, "label_types", chosen.dataset) or {}).get(chosen.dataset)
    labels = _typed(chosen.stored.classes, kind)
    positive = chosen.risk_model.positive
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
    libraries = [
        f"{name} was at version {version} when this was scored, so the stored figures may fit it less well."
        for name, version in reader.manifest.changed_libraries().items()
    ]
    return model, changed_methods(reader, plan) + libraries


def _typed(classes: list[str], kind: str | None) -> np.ndarray:
    """In the type that they had in Python. Those of a file are integers if they are all whole numbers."""
    if kind is None and all(re.fullmatch(r"0|-?[1-9]\d{0,17}", label) for label in classes):
        kind = "integer"
    # Classes that were made from the labels, such as `not 3`, stay text.
    with suppress(ValueError, KeyError):
        if kind == "boolean":
            return np.array([_BOOLEANS[label.lower()] for label in classes])
        if kind in ("integer", "floating"):
            return np.array(classes).astype(int if kind == "integer" else float)
    return np.array(classes, object)
