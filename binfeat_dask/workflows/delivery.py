"""The model that is delivered: a stored pipeline or the ensemble, fitted again on all its rows."""

import re
from contextlib import suppress
from dataclasses import replace

import numpy as np

from binfeat_dask.analysis.choice import Chosen
from binfeat_dask.analysis.verdict import Verdict
from binfeat_dask.data.dataset import Dataset
from binfeat_dask.experiment.plan import Plan
from binfeat_dask.experiment.splits import whole_split
from binfeat_dask.methods.stages import UnsavableError
from binfeat_dask.model.ensemble import EnsembleModel
from binfeat_dask.model.fitting import Fitted, fit_model
from binfeat_dask.model.saving import Chain
from binfeat_dask.model.standalone import Card, StandaloneModel
from binfeat_dask.store.jobs import names_positive, remembered
from binfeat_dask.store.reader import Reader
from binfeat_dask.workflows.reload import executor_of, reload_plan

_BOOLEANS = {"true": True, "false": False, "1": True, "0": False}
_TRIAL_ROWS = 32


def fit_on_all_rows(chosen: Chosen) -> tuple[Plan, Dataset, Fitted]:
    """With the plan of its members, and the data that they read."""
    plan = reload_plan(chosen.reader, chosen.dataset, *chosen.members)
    data = plan.data_of(plan.pipelines[0])
    with executor_of(chosen.reader, chosen.dataset) as executor:
        return plan, data, fit_model(plan, chosen.blend, whole_split(len(data.y), plan.seed), executor)


def changes_since_scored(reader: Reader, plan: Plan) -> list[str]:
    """A sentence for each library and each of the plan's methods that has changed since it was scored."""
    versions = reader.manifest.method_versions
    return [
        f"{method.name} has changed since it was scored (version {versions[method.name]}, now "
        f"{method.version}), so the stored figures and the calibration may fit this model less well. "
        "Run the job into another --out to renew them."
        for method in dict.fromkeys(step.method for step in plan.steps)
        if versions.get(method.name, method.version) != method.version
    ] + [
        f"{name} was at version {version} when this was scored, so the stored figures may fit it less well."
        for name, version in reader.manifest.changed_libraries().items()
    ]


def typed_classes(chosen: Chosen) -> np.ndarray:
    """In the type that they had in Python. Those of a file are integers if they are all whole numbers."""
    classes = chosen.stored.classes
    kind = (remembered(chosen.reader.manifest, "label_types", chosen.dataset) or {}).get(chosen.dataset)
    if kind is None and all(re.fullmatch(r"0|-?[1-9]\d{0,17}", label) for label in classes):
        kind = "integer"
    # Classes that were made from the labels, such as `not 3`, stay text.
    with suppress(ValueError, KeyError):
        if kind == "boolean":
            return np.array([_BOOLEANS[label.lower()] for label in classes])
        if kind in ("integer", "floating"):
            return np.array(classes).astype(int if kind == "integer" else float)
    return np.array(classes, object)


def fitted(chosen: Chosen, *, must_be_saved: bool = False) -> tuple[StandaloneModel, Dataset]:
    """On all rows, which are given too. Its card holds only what there is to say of this fit."""
    plan, data, (model, adjustments, selections) = fit_on_all_rows(chosen)
    members = model.members if isinstance(model, EnsembleModel) else [model]
    try:
        chains = [Chain.of(member, data.X[:: len(data.y) // _TRIAL_ROWS + 1]) for member in members]
        scorers, used = (*chains,), np.unique(np.concatenate([chain.columns for chain in chains]))
    except UnsavableError:
        if must_be_saved:
            raise
        reaching = {equal[0] for fold in selections for equal in fold.columns.names}
        scorers, used = (*members,), np.flatnonzero([name in reaching for name in data.columns])  # type: ignore[arg-type]
    # A model that is only an intercept still needs a table to read.
    used = used if len(used) else np.arange(len(data.columns))
    card = Card(
        chosen.name, (), (), (*changes_since_scored(chosen.reader, plan), *map(str, adjustments)), False, ()
    )
    typical = members[0].transforms[0].fillings[used].astype(np.float64)  # type: ignore[attr-defined]
    return StandaloneModel(data.codebook, scorers, chosen.blend, chosen.risk_model, used, typical, card), data


def as_judged(model: StandaloneModel, verdict: Verdict, chosen: Chosen, *about: str) -> StandaloneModel:
    """Only the fitted members are kept. Weights, calibration and cut-off are the store's at this moment."""
    card = Card(
        chosen.name,
        about,
        tuple(verdict.doubts),
        tuple(dict.fromkeys([*verdict.cautions, *verdict.adjustments, *model.card.notes])),
        names_positive(chosen.reader, chosen.dataset),
        tuple(typed_classes(chosen).tolist()),
    )
    return replace(model, blend=chosen.blend, risk_model=chosen.risk_model, card=card)
