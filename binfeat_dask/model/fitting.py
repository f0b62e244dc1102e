"""Fitting a plan's pipeline, or its pipelines as an ensemble, in this process."""

from typing import NamedTuple

import numpy as np

from binfeat_dask.engine.executor import Executor
from binfeat_dask.experiment.plan import Plan
from binfeat_dask.experiment.tree import Tree
from binfeat_dask.metrics.scores import of_judged
from binfeat_dask.model.ensemble import Blend, EnsembleModel, Stack, family_of, log_odds
from binfeat_dask.model.risk import OutOfFold
from binfeat_dask.steps.classify import Model
from binfeat_dask.steps.values import Adjustment, Fold, Split


class Fitted(NamedTuple):
    model: Model | EnsembleModel
    adjustments: list[Adjustment]
    # Each different choice of the user's columns that reaches it.
    selections: list[Fold]


def fit_model(plan: Plan, blend: Blend | None, split: Split, executor: Executor) -> Fitted:
    """With a blend, the plan's pipelines are its members. One tree lets them share steps."""
    tree, n_cells = Tree(plan, split, keeps_models=True), len(plan.pipelines)
    selections = dict.fromkeys(map(tree.selection, plan.pipelines))
    results = executor.results([*map(tree.cell, plan.pipelines), *selections])
    models = [cell.model for cell in results[:n_cells]]
    adjustments = dict.fromkeys(one for cell in results[:n_cells] for one in cell.adjustments)
    return Fitted(EnsembleModel(models, blend) if blend else models[0], [*adjustments], results[n_cells:])


def cross_validate(plan: Plan, positive: int | None, is_ensemble: bool) -> tuple[OutOfFold, Blend | None]:
    splits, data = plan.splits, plan.dataset
    trees = (Tree(plan, split) for split in splits)
    by_split = [Executor().results(map(tree.cell, plan.pipelines)) for tree in trees]
    rows = np.concatenate([split.test for split in splits])
    scored = [
        OutOfFold(
            rows,
            0 * rows,
            np.concatenate([np.full(len(split.test), split.fold) for split in splits]),
            data.group_codes[rows],
            data.y[rows],
            np.concatenate([cell.y_pred for cell in cells]),
            np.vstack([cell.scores for cell in cells]),
            not np.isnan(cells[0].measures["brier"]),
            data.groups is not None,
        )
        for cells in zip(*by_split, strict=True)
    ]
    if not is_ensemble:
        return scored[0], None
    stack = Stack(
        np.array(
            [log_odds(of_judged(own.scores, positive).T, own.are_probabilities) for own in scored], np.float32
        ),
        np.array([own.are_probabilities for own in scored]),
        np.array([family_of(one.labels, one.classifier.method.name) for one in plan.pipelines]),
        scored[0],
        positive,
    )
    return stack.out_of_fold, stack.blend
