"""Plans that make the common mistakes on purpose, each beside the right way."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from binfeat_dask.data.codebook import Kind
from binfeat_dask.data.dataset import Dataset
from binfeat_dask.errors import InputError
from binfeat_dask.experiment.audit_size import AuditSize
from binfeat_dask.experiment.axes import step_of
from binfeat_dask.experiment.follow_ups import AUDIT, without_groups
from binfeat_dask.experiment.identity import digest, seed_from
from binfeat_dask.experiment.node import Node
from binfeat_dask.experiment.plan import Plan
from binfeat_dask.experiment.splits import assign_folds, deal_splits, splits_of, whole_split
from binfeat_dask.experiment.tree import Tree
from binfeat_dask.methods.registry import Axis
from binfeat_dask.steps.encoding import Columns
from binfeat_dask.steps.extract import groups_after
from binfeat_dask.steps.pipeline import Pipeline
from binfeat_dask.steps.resample import resampled_rows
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


def audit_trials(
    plan: Plan, size: AuditSize, run: Callable[[list[Node]], list[Any]], say: Callable[[str], None]
) -> Iterator[Trial]:
    """`run` gives the results of the steps that come before the split."""
    dataset = replace(plan.dataset, baseline=None, holdout=None)
    for shuffle in range(size.shuffles + 1):
        random = np.random.RandomState(seed_from(plan.seed, "shuffle", shuffle))
        labelled = replace(
            plan, dataset=replace(dataset, y=random.permutation(dataset.y)) if shuffle else dataset
        )
        whole = Tree(labelled, whole_split(len(dataset.y), plan.seed), is_stored=False)
        # Pipelines that do the same before the split share what comes of it.
        sharing = defaultdict(list)
        for pipeline in (pipeline for pipeline in plan.pipelines if not pipeline.baseline):
            for protocol, before, rest in _protocols(whole, pipeline):
                sharing[protocol, before].append((pipeline, rest))
        nodes = list({node: None for _, before in sharing for node in before})
        results = dict(zip(nodes, run(nodes), strict=True))
        labels = f"shuffle {shuffle}" if shuffle else "the true labels"
        for (protocol, before), listed in sharing.items():
            inputs = [results[node] for node in before]
            # Row weights put no row on both sides of a split.
            if protocol == OVERSAMPLE_FIRST and inputs[1].weights is not None:
                continue
            data = without_groups(labelled.dataset) if protocol == IGNORE_GROUPS else labelled.dataset
            rests = list(dict.fromkeys(rest for _, rest in listed))
            try:
                prepared = _prepared(data, *inputs) if inputs else None
                made = _plan(plan, protocol, data, prepared, rests, size.folds)
            except InputError:
                say(
                    f"{plan.name}: {protocol} on {labels} is left out, since it drew too few rows of the "
                    "rare class."
                )
                continue
            if made.n_folds < size.folds:
                say(f"{plan.name}: {protocol} on {labels} has enough rows for only {made.n_folds} folds.")
            for pipeline, rest in listed:
                yield Trial(plan.name, pipeline, protocol, shuffle > 0, made, rest)


def _protocols(whole: Tree, pipeline: Pipeline) -> Iterator[tuple[str, tuple[Node, ...], Pipeline]]:
    """Each protocol, what it does before the split, and what it leaves for after."""
    yield RIGHT, (), pipeline
    beginning = whole.beginning(pipeline)
    if pipeline.extractors:
        selects = any(step.method.selects for step in pipeline.extractors)
        yield SELECT_FIRST if selects else EXTRACT_FIRST, beginning[:1], replace(pipeline, extractors=())
    if pipeline.oversampler:
        yield OVERSAMPLE_FIRST, beginning, replace(pipeline, extractors=(), oversampler=None)
    bootstrap = replace(
        pipeline, extractors=(), oversampler=step_of("resample", {"bias": 0}, Axis.OVERSAMPLER)
    )
    yield BOOTSTRAP_FIRST, whole.beginning(bootstrap), pipeline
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


def _plan(
    plan: Plan, protocol: str, dataset: Dataset, prepared: Fold | None, rests: list[Pipeline], n_run: int
) -> Plan:
    original = dataset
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
    if n_run < plan.n_folds and protocol in (SELECT_FIRST, EXTRACT_FIRST):
        # These leaks are small, and would be lost in the noise of testing other rows than the right way does.
        folds = assign_folds(original, plan.n_folds, plan.n_repeats, plan.seed)
        splits = splits_of(folds[:, whole_split(len(original.y), plan.seed).train], plan.seed)
    else:
        splits = deal_splits(dataset, int(n_folds), plan.n_repeats, plan.seed)
    made = Plan("", dataset, [one for one in splits if one.fold < n_run], plan.seed, rests, AUDIT, prepared)
    return replace(
        made, name=f"{plan.name} {protocol} {digest(dataset.content_hash, made.folds.tolist(), plan.seed)}"
    )
