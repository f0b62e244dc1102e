"""Plans that make the common mistakes on purpose, each beside the right way."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from binfeat_dask.data.dataset import Dataset, Kind
from binfeat_dask.errors import InputError
from binfeat_dask.experiment.axes import pipeline_of
from binfeat_dask.experiment.identity import digest, seed_from
from binfeat_dask.experiment.plan import Plan
from binfeat_dask.experiment.schemes import AUDIT, without_groups
from binfeat_dask.experiment.splits import assign_folds, whole_split
from binfeat_dask.experiment.tree import Tree
from binfeat_dask.steps.encoding import Columns
from binfeat_dask.steps.extract import groups_after
from binfeat_dask.steps.resample import resampled_rows
from binfeat_dask.steps.step import Pipeline
from binfeat_dask.steps.values import Fold, Resampling

RIGHT = "right"
SELECT_FIRST, EXTRACT_FIRST = "select_before_split", "extract_before_split"
OVERSAMPLE_FIRST, BOOTSTRAP_FIRST = "oversample_before_split", "bootstrap_before_split"
IGNORE_GROUPS = "ignore_groups"
PROTOCOLS = (RIGHT, SELECT_FIRST, EXTRACT_FIRST, OVERSAMPLE_FIRST, BOOTSTRAP_FIRST, IGNORE_GROUPS)


class Trial(NamedTuple):
    """One of the user's pipelines under one protocol."""

    dataset: str
    pipeline: Pipeline
    protocol: str
    is_shuffled: bool
    # The plan that runs it, and the steps that are left for after the split.
    plan: Plan
    rest: Pipeline


def audit_trials(plan: Plan, shuffles: int, say: Callable[[str], None]) -> Iterator[Trial]:
    dataset = replace(plan.dataset, baseline=None, holdout=None)
    for shuffle in range(shuffles + 1):
        random = np.random.RandomState(seed_from(plan.seed, "shuffle", shuffle))
        labelled = replace(
            plan, dataset=replace(dataset, y=random.permutation(dataset.y)) if shuffle else dataset
        )
        whole = Tree(labelled, whole_split(len(dataset.y), plan.seed), is_stored=False)
        # Pipelines that do the same before the split share what comes of it.
        sharing = defaultdict(list)
        for pipeline in (pipeline for pipeline in plan.pipelines if not pipeline.is_baseline):
            for protocol, before, rest in _protocols(whole, pipeline):
                sharing[protocol, before].append((pipeline, rest))
        for (protocol, before), listed in sharing.items():
            data = without_groups(labelled.dataset) if protocol == IGNORE_GROUPS else labelled.dataset
            rests = list({rest.labels: rest for _, rest in listed}.values())
            try:
                made = _plan(plan, protocol, data, _prepared(data, *before) if before else None, rests)
            except InputError:
                labels = f"shuffle {shuffle}" if shuffle else "the true labels"
                say(f"{plan.name}: {protocol} on {labels} drew too few rare rows, and is left out.")
                continue
            for pipeline, rest in listed:
                yield Trial(plan.name, pipeline, protocol, shuffle > 0, made, rest)


def _protocols(whole: Tree, pipeline: Pipeline) -> Iterator[tuple[str, tuple, Pipeline]]:
    """Each protocol, the results of what it does before the split, and what it leaves for after."""
    yield RIGHT, (), pipeline
    fold, *resampling = (node.result() for node in whole.beginning(pipeline))
    if pipeline.extractor:
        selects = any(step.method.selects for step in pipeline.extractor)
        yield SELECT_FIRST if selects else EXTRACT_FIRST, (fold,), pipeline._replace(extractor=())
    # Row weights put no row on both sides of a split.
    if resampling and resampling[0].weights is None:
        yield OVERSAMPLE_FIRST, (fold, *resampling), pipeline._replace(extractor=(), oversampler=())
    bootstrap = whole.beginning(pipeline_of(["none", "resample(bias=0)", "knn"]))
    yield BOOTSTRAP_FIRST, tuple(node.result() for node in bootstrap), pipeline
    if whole.plan.dataset.groups:
        yield IGNORE_GROUPS, (), pipeline


def _prepared(dataset: Dataset, fold: Fold, resampling: Resampling | None = None) -> Fold:
    if resampling is None:
        return fold
    X, columns = fold.X_train, fold.columns
    if resampling.encoded:
        X = columns.encode(X)
        columns = Columns.extracted("x", X.shape[1])
    X, y = resampled_rows(X, fold.y_train, resampling)
    groups = groups_after(fold, resampling) if dataset.groups else np.arange(len(y))
    return replace(fold, X_train=X, y_train=y, groups=groups, columns=columns)


def _plan(plan: Plan, protocol: str, dataset: Dataset, prepared: Fold | None, rests: list[Pipeline]) -> Plan:
    if prepared:
        names = tuple(equal[0] for equal in prepared.columns.names)
        dataset = Dataset(
            prepared.X_train,
            prepared.y_train,
            dataset.classes,
            dataset.positive,
            names,
            (Kind.NUMBER,) * len(names),
            groups=dataset.groups and tuple(map(str, prepared.groups)),
        )
    # A bootstrap can leave fewer rows of a class, or fewer groups, than there were folds.
    n_folds = min(
        plan.n_folds, max(2, min(dataset.class_counts.values())), len(set(dataset.groups or ())) or np.inf
    )
    folds = assign_folds(dataset, int(n_folds), len(plan.folds), plan.seed)
    name = f"{plan.name} {protocol} {digest(dataset.content_hash, folds.tolist(), plan.seed)}"
    return Plan(name, dataset, folds, plan.seed, rests, AUDIT, prepared)
