"""A dataset's grid as a tree of steps, in which pipelines share the steps that they begin with."""

from collections import Counter
from collections.abc import Callable, Container, Iterator
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

import numpy as np

from binfeat_dask.datasets.dataset import Dataset
from binfeat_dask.errors import InputError
from binfeat_dask.grid.classify import classify
from binfeat_dask.grid.clean import clean
from binfeat_dask.grid.extract import extract, rank, select
from binfeat_dask.grid.identity import digest, seed_from
from binfeat_dask.grid.job import Job
from binfeat_dask.grid.resample import resample
from binfeat_dask.grid.splits import Split, assign_folds, splits_of
from binfeat_dask.grid.step import Pipeline, Step, chain_label

# Raise it when cleaning, encoding or scoring changes, as with a method's version.
PROTOCOL_VERSION = "1"
MOST_CELLS = 20_000_000


@dataclass(frozen=True, eq=False)
class Place:
    """Where in the store's tables a node's result goes."""

    plan: "Plan"
    split: Split
    # A cell's extractor, oversampler and classifier; a ranking's selector and the oversampler that it saw.
    labels: tuple[str, ...]


@dataclass(eq=False)
class Node:
    id: str
    # What the dashboard and notes call the step.
    name: str
    # Called with the parents' results. None if the result is already known, as `value`.
    function: Callable[..., Any] | None
    parents: tuple["Node", ...] = ()
    value: Any = None
    place: Place | None = None
    is_cell: bool = False
    # Whether its result is worth keeping in the cache.
    is_costly: bool = False
    # How many nodes that take its result have yet to be submitted.
    n_waiting: float = 0


@dataclass(eq=False)
class Plan:
    name: str
    dataset: Dataset
    # The fold of each row in each repeat.
    folds: np.ndarray
    seed: int
    pipelines: list[Pipeline]
    _root: Node = field(init=False)

    def __post_init__(self) -> None:
        root_id = digest(self.name, self.dataset.content_hash, self.seed, PROTOCOL_VERSION)
        # Folds are planned one at a time, so more children may always come.
        self._root = Node(root_id, "data", None, value=self.dataset, n_waiting=float("inf"))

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
            tree = _Tree(self, split)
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


class _Tree:
    """The nodes of one split."""

    def __init__(self, plan: Plan, split: Split) -> None:
        self.plan, self.split = plan, split
        self.nodes: dict[str, Node] = {}
        self.beginnings: dict[tuple[str, ...], tuple[Node, ...]] = {}
        root = plan._root
        identity = digest(root.id, split.repeat, split.fold, split.train.tolist(), split.test.tolist())
        self.cleaned = Node(identity, "clean", partial(clean, split), (root,))

    def cell(self, pipeline: Pipeline) -> Node:
        labels = pipeline.labels
        if labels[:2] not in self.beginnings:
            fold = self.cleaned
            for position, step in enumerate(pipeline.extractor):
                if step.method.selects:
                    fold = self._selection(pipeline, position, fold)
                else:
                    fold = self._node(step, extract, (fold,), is_costly=True)
            self.beginnings[labels[:2]] = self._with_resampling(pipeline, fold)
        place = Place(self.plan, self.split, labels)
        return self._node(
            pipeline.classifier[0], classify, self.beginnings[labels[:2]], place=place, is_cell=True
        )

    def _with_resampling(self, pipeline: Pipeline, fold: Node) -> tuple[Node, ...]:
        return fold, *(self._node(step, resample, (fold,)) for step in pipeline.oversampler)

    def _selection(self, pipeline: Pipeline, position: int, fold: Node) -> Node:
        step = pipeline.extractor[position]
        ranker = step.without("k", "fit_on")
        depth = self.plan.largest_k[ranker.label]
        inputs = self._with_resampling(pipeline, fold) if step.fits_on_resampled else (fold,)
        steps = (*pipeline.extractor[:position], step.without("k"))
        saw_resampling = any(step.fits_on_resampled for step in steps)
        place = Place(
            self.plan, self.split, (chain_label(steps), chain_label(pipeline.oversampler * saw_resampling))
        )
        # A deeper ranking only adds to a shallower one, so the selection's id leaves the depth out.
        ranking_id = self._id(ranker, inputs)
        ranking = self._shared(
            Node(
                digest(ranking_id, depth if step.method.stops_at_k else None),
                step.method.name,
                partial(rank, ranker, self._seed(ranker), depth),
                inputs,
                place=place,
                is_costly=True,
            )
        )
        return self._shared(
            Node(digest(ranking_id, step.label), "select", partial(select, step), (fold, ranking))
        )

    def _node(
        self, step: Step, function: Callable[..., Any], parents: tuple[Node, ...], **traits: Any
    ) -> Node:
        name = step.method.name.rpartition(".")[2]
        run = partial(function, step, self._seed(step))
        return self._shared(Node(self._id(step, parents), name, run, parents, **traits))

    def _shared(self, node: Node) -> Node:
        return self.nodes.setdefault(node.id, node)

    def _id(self, step: Step, parents: tuple[Node, ...]) -> str:
        return digest([parent.id for parent in parents], step.method.axis, step.label, step.method.version)

    def _seed(self, step: Step) -> int:
        return seed_from(self.plan.seed, self.split.repeat, self.split.fold, step.label)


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
            plans.append(Plan(name, dataset, folds, job.seed, pipelines))
            for step in plans[-1].steps:
                step.check(dataset.classes)
        except InputError as error:
            raise InputError(f"dataset {name!r}: {error}") from error
    if (n_cells := sum(plan.n_cells for plan in plans)) > MOST_CELLS:
        raise InputError(
            f"the job has {n_cells:,} cells, and the limit is {MOST_CELLS:,}. Split it in several."
        )
    return plans
