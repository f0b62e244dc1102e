"""A dataset's grid: its folds, its pipelines and the cells that they make."""

from collections import Counter
from collections.abc import Callable, Container, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from binfeat_dask.data.dataset import Dataset
from binfeat_dask.errors import InputError
from binfeat_dask.experiment.axes import pipeline_of
from binfeat_dask.experiment.identity import digest
from binfeat_dask.experiment.job import CONTROLS, Job
from binfeat_dask.experiment.node import Node
from binfeat_dask.experiment.splits import assign_folds, splits_of
from binfeat_dask.experiment.tree import Tree
from binfeat_dask.methods.registry import NONE
from binfeat_dask.steps.step import Baseline, Pipeline, Step
from binfeat_dask.steps.values import Fold

# Raise it when cleaning, encoding or scoring changes, as with a method's version.
PROTOCOL_VERSION = "1"
MOST_CELLS = 20_000_000
CROSS_VALIDATION = "cross_validation"


@dataclass(eq=False)
class Plan:
    name: str
    dataset: Dataset
    # The fold of each row in each repeat.
    folds: np.ndarray
    seed: int
    pipelines: list[Pipeline]
    # Why these folds are run. A store holds the plans of one scheme.
    scheme: str = CROSS_VALIDATION
    # For an audit: the dataset's rows, already prepared together.
    prepared: Fold | None = None
    _roots: dict[Dataset, Node] = field(init=False, default_factory=dict)

    def data_of(self, pipeline: Pipeline) -> Dataset:
        if not pipeline.is_baseline:
            return self.dataset
        if self.dataset.baseline is None:
            raise InputError(f"{pipeline.labels[0]} needs its columns. Name them with --baseline.")
        return self.dataset.baseline

    def root_of(self, pipeline: Pipeline) -> Node:
        if (data := self.data_of(pipeline)) not in self._roots:
            root_id = digest(self.name, data.content_hash, self.seed, PROTOCOL_VERSION)
            # Folds are planned one at a time, so more children may always come.
            self._roots[data] = Node(root_id, "data", None, value=self.prepared or data, n_waiting=np.inf)
        return self._roots[data]

    @property
    def n_folds(self) -> int:
        return int(self.folds.max()) + 1

    @property
    def n_cells(self) -> int:
        return len(self.pipelines) * len(self.folds) * self.n_folds

    @cached_property
    def steps(self) -> list[Step]:
        return list(
            {step.label: step for pipeline in self.pipelines for part in pipeline for step in part}.values()
        )

    @cached_property
    def largest_k(self) -> dict[str, int]:
        """For each selector, whatever its `k`."""
        selectors = sorted((step for step in self.steps if step.method.selects), key=lambda step: step.k)
        return {step.without("k", "fit_on").label: step.k for step in selectors}

    def cells(self, done: Container[str], cached: Callable[[str], Any]) -> Iterator[Node]:
        """The cells still to run. A step for which `cached` gives a result needs no parents."""
        for split in splits_of(self.folds, self.seed):
            tree = Tree(self, split)
            cells = [cell for cell in map(tree.cell, self.pipelines) if cell.id not in done]
            for cell in cells:
                _count_children(cell, cached)
            yield from cells

    def count(self, done: Container[str], cached: Callable[[str], Any]) -> tuple[int, Counter[str]]:
        """How many cells are still to run, and how many shared steps of each name."""
        n_cells, steps, seen = 0, Counter[str](), set[str]()
        for cell in self.cells(done, cached):
            n_cells += 1
            above = list(cell.parents)
            while above:
                node = above.pop()
                if node.function and node.id not in seen:
                    seen.add(node.id)
                    steps[node.name] += 1
                    above += node.parents
        return n_cells, steps


def _count_children(node: Node, cached: Callable[[str], Any]) -> None:
    if node.is_costly and (value := cached(node.id)) is not None:
        node.function, node.parents, node.value = None, (), value
    for parent in node.parents:
        parent.n_waiting += 1
        if parent.n_waiting == 1:
            _count_children(parent, cached)


def plan_job(job: Job) -> list[Plan]:
    """Read the data and deal the folds. Whatever cannot work is refused here, before any worker starts."""
    pipelines = job.pipelines()
    plans = []
    for name, spec in job.datasets.items():
        dataset = job.load(name)
        try:
            folds = assign_folds(
                dataset, job.folds if spec.folds is None else spec.folds, job.repeats, job.seed
            )
            plans.append(Plan(name, dataset, folds, job.seed, pipelines + _baselines(spec.baseline)))
            for step in plans[-1].steps:
                step.check(dataset.classes)
        except InputError as error:
            raise InputError(f"dataset {name!r}: {error}") from error
    if (n_cells := sum(plan.n_cells for plan in plans)) > MOST_CELLS:
        raise InputError(
            f"the job has {n_cells:,} cells, and the limit is {MOST_CELLS:,}. Split it in several."
        )
    return plans


def _baselines(columns: list[str]) -> list[Pipeline]:
    return [pipeline_of([Baseline.of(columns).label, NONE, CONTROLS[0]])] if columns else []
