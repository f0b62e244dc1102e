"""Further runs of the pipelines that a dataset's cross-validation has chosen."""

from dataclasses import replace

import numpy as np

from binfeat_dask.data.dataset import Dataset
from binfeat_dask.data.matrix import stacked
from binfeat_dask.experiment.identity import digest
from binfeat_dask.experiment.plan import Plan
from binfeat_dask.experiment.splits import NEVER_TESTED, deal_splits, splits_of
from binfeat_dask.steps.pipeline import Pipeline

# Each is also the name of its folder in the store.
RANDOM_FOLDS, HOLDOUT, AUDIT = "random_folds", "holdout", "audit"
WITHOUT_GAPS = "without_columns"


def without_groups(dataset: Dataset) -> Dataset:
    baseline = dataset.baseline and without_groups(dataset.baseline)
    return replace(dataset, groups=None, warnings=(), baseline=baseline)


def on_random_folds(plan: Plan, *pipelines: Pipeline) -> Plan:
    dataset = without_groups(plan.dataset)
    splits = deal_splits(dataset, None, plan.n_repeats, plan.seed, plan.n_folds)
    return Plan(plan.name, dataset, splits, plan.seed, list(pipelines), RANDOM_FOLDS)


def without_gaps(plan: Plan, *pipelines: Pipeline) -> Plan | None:
    """On the same splits without the columns whose gaps go with the class, if there are those and others.

    Leaving out their indicators would not do, since a model can spot the value that fills a gap.
    """
    columns, telling = plan.dataset.columns, set(plan.telling_gaps)
    if not 0 < len(telling) < len(columns) or pipelines[0].baseline:
        return None
    # Cleaning drops a constant column, and a pipeline that names one still finds it.
    X = plan.dataset.X.take(np.arange(len(columns)), axis=1)
    X[:, np.flatnonzero([name in telling for name in columns])] = 0
    dataset = replace(plan.dataset, X=X, holdout=None)
    return Plan(plan.name, dataset, plan.splits, plan.seed, list(pipelines), WITHOUT_GAPS)


def holdout_folder(name: str, dataset: Dataset) -> str | None:
    """Within the store. Other held-out rows get another folder, so that no result is replaced."""
    return None if dataset.holdout is None else f"{HOLDOUT}/{digest(name, dataset.holdout.content_hash)}"


def on_holdout(plan: Plan, *pipelines: Pipeline) -> Plan:
    """One split: all the grid's rows train, and the held-out ones are tested."""
    dataset = _joined(plan.dataset, plan.dataset.holdout)
    assert dataset is not None
    folds = np.where(np.arange(len(dataset.y)) < len(plan.dataset.y), NEVER_TESTED, 0)
    return Plan(plan.name, dataset, splits_of(folds[None], plan.seed), plan.seed, list(pipelines), HOLDOUT)


def _joined(train: Dataset | None, held: Dataset | None) -> Dataset | None:
    if train is None or held is None:
        return None
    return replace(
        train,
        X=stacked(train.X, held.X),
        y=np.append(train.y, held.y),
        ids=train.ids and held.ids and train.ids + held.ids,
        groups=train.groups and train.groups + (held.groups or (HOLDOUT,) * len(held.y)),
        categories=train.categories + held.categories,
        baseline=_joined(train.baseline, held.baseline),
        holdout=None,
    )
