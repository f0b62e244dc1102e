"""The nodes of one split, in which pipelines share the steps that they begin with."""

from collections import Counter
from collections.abc import Callable, Container, Iterator
from dataclasses import replace
from functools import cache, cached_property, partial
from itertools import takewhile
from operator import itemgetter
from typing import Any

from binfeat_dask.experiment.identity import digest, seed_from
from binfeat_dask.experiment.node import Node, Place, lineage
from binfeat_dask.experiment.plan import PROTOCOL_VERSION, Plan
from binfeat_dask.experiment.splits import inner_splits
from binfeat_dask.steps.classify import classify, classify_at, classify_path
from binfeat_dask.steps.clean import clean
from binfeat_dask.steps.cutoff import tune
from binfeat_dask.steps.divide import divide
from binfeat_dask.steps.extract import extract, rank, select
from binfeat_dask.steps.pipeline import Pipeline, chain_label
from binfeat_dask.steps.resample import resample
from binfeat_dask.steps.step import Step
from binfeat_dask.steps.values import Split


class Tree:
    def __init__(
        self, plan: Plan, split: Split, *, is_stored: bool = True, keeps_models: bool = False
    ) -> None:
        self.plan, self.split = plan, split
        self._is_stored, self._keeps_models = is_stored, keeps_models
        self._nodes: dict[str, Node] = {}
        self._cleaned: dict[tuple[Any, ...], Node] = {}
        self._beginnings: dict[tuple[Any, ...], tuple[Node, ...]] = {}

    def cell(self, pipeline: Pipeline) -> Node:
        step, inputs = pipeline.classifier, self.beginning(pipeline)
        traits: dict[str, Any] = {"place": self._place(pipeline.labels), "is_cell": self._is_stored}
        if step.is_tuned:
            return self._node(step, classify_at, (self._cutoff(pipeline), *inputs), **traits)
        if path := self.plan.paths.get(pipeline):
            # A setting's result does not depend on the others, so the cell's id leaves them out.
            name, run = step.method.name, partial(classify_path, path, self._seed(step))
            identity = digest(self._id(step.fit, inputs), [other.label for other in path])
            fitted = self._shared(Node(identity, name, run, inputs, method=step.method))
            pick = itemgetter(path.index(step))
            return self._shared(Node(self._id(step, inputs), name, pick, (fitted,), **traits))
        return self._node(step, classify, inputs, **traits)

    def beginning(self, pipeline: Pipeline) -> tuple[Node, ...]:
        """The extracted fold, and its resampling if there is one."""
        labels = (*pipeline.labels[:2], pipeline.marks_gaps)
        if labels not in self._beginnings:
            fold = self._first_step(pipeline)
            for position, step in enumerate(pipeline.extractors):
                if step.method.selects:
                    fold = self._selection(pipeline, position, fold)
                else:
                    fold = self._node(step, extract, (fold,), is_costly=True)
            self._beginnings[labels] = self._with_resampling(pipeline, fold)
        return self._beginnings[labels]

    def selection(self, pipeline: Pipeline) -> Node:
        """The fold in those of the user's columns that reach the model."""
        selectors = tuple(takewhile(lambda step: step.method.selects, pipeline.extractors))
        selecting = replace(pipeline, extractors=selectors)
        return self.beginning(selecting if pipeline.marks_gaps else selecting.without_gaps)[0]

    def _first_step(self, pipeline: Pipeline) -> Node:
        if (key := (pipeline.baseline, pipeline.marks_gaps, pipeline.steering)) not in self._cleaned:
            plan, split, data = self.plan, self.split, self.plan.data_of(pipeline)
            root_id = digest(plan.name, data.content_hash, plan.seed, PROTOCOL_VERSION)
            root = Node(root_id, "data", None, value=plan.prepared or data)
            rows = split.train.tolist(), split.test.tolist()
            extras = ["with models"] * self._keeps_models + ["with gaps"] * pipeline.marks_gaps
            extras += [repr(pipeline.steering)] * any(pipeline.steering)
            identity = digest(root_id, split.repeat, split.fold, *rows, *extras)
            cleaning = partial(
                clean,
                split,
                keeps_models=self._keeps_models,
                marks_gaps=pipeline.marks_gaps,
                steering=pipeline.steering,
            )
            function = partial(divide, split) if plan.prepared else cleaning
            self._cleaned[key] = Node(identity, "clean", function, (root,))
        return self._cleaned[key]

    @cached_property
    def _inner_trees(self) -> list["Tree"]:
        splits = inner_splits(self.plan.dataset, self.split, self.plan.seed)
        return [Tree(self.plan, split, is_stored=False) for split in splits]

    def _cutoff(self, pipeline: Pipeline) -> Node:
        """Inner folds redo every step, so that their test rows are as new to them as the outer ones."""
        step, dataset = pipeline.classifier, self.plan.dataset
        uncut = replace(pipeline, classifier=step.uncut)
        inner = tuple(tree.cell(uncut) for tree in self._inner_trees)
        truths = [dataset.y[tree.split.test] for tree in self._inner_trees]
        function = partial(tune, step, dataset.classes.index(str(dataset.positive)), truths)
        return self._shared(Node(digest(self._id(step, inner), "tune"), "tune", function, inner))

    def _with_resampling(self, pipeline: Pipeline, fold: Node) -> tuple[Node, ...]:
        return (
            (fold, self._node(pipeline.oversampler, resample, (fold,))) if pipeline.oversampler else (fold,)
        )

    def _selection(self, pipeline: Pipeline, position: int, fold: Node) -> Node:
        step = pipeline.extractors[position]
        ranker = step.without("k", "fit_on")
        depth = self.plan.largest_k[ranker.label]
        inputs = self._with_resampling(pipeline, fold) if step.fits_on_resampled else (fold,)
        steps = (*pipeline.extractors[:position], step.without("k"))
        saw_resampling = any(step.fits_on_resampled for step in steps)
        # A deeper ranking only adds to a shallower one, so the selection's id leaves the depth out.
        ranking_id = self._id(ranker, inputs)
        ranking = self._shared(
            Node(
                digest(ranking_id, depth if step.method.stops_at_k else None),
                step.method.name,
                partial(rank, ranker, self._seed(ranker), depth),
                inputs,
                method=step.method,
                place=self._place((chain_label(steps), chain_label(pipeline.chains[1] * saw_resampling))),
                is_costly=True,
            )
        )
        return self._shared(
            Node(digest(ranking_id, step.label), "select", partial(select, step), (fold, ranking))
        )

    def _place(self, labels: tuple[str, ...]) -> Place | None:
        return Place(self.plan.name, self.plan.dataset, self.split, labels) if self._is_stored else None

    def _node(
        self, step: Step, function: Callable[..., Any], parents: tuple[Node, ...], **traits: Any
    ) -> Node:
        name = step.method.name.rpartition(".")[2]
        run = partial(function, step, self._seed(step))
        return self._shared(Node(self._id(step, parents), name, run, parents, method=step.method, **traits))

    def _shared(self, node: Node) -> Node:
        return self._nodes.setdefault(node.id, node)

    def _id(self, step: Step, parents: tuple[Node, ...]) -> str:
        return digest([parent.id for parent in parents], step.method.axis, step.label, step.method.version)

    def _seed(self, step: Step) -> int:
        """Whatever its threshold, and wherever on its path, a classifier is the same model."""
        return seed_from(self.plan.seed, self.split.repeat, self.split.fold, step.fit.label)


def cells_by_split(
    plan: Plan, done: Container[str] = (), cached: Callable[[str], Any] | None = None
) -> Iterator[list[Node]]:
    """The cells still to run. A step for which `cached` gives a result needs no parents."""
    for split in plan.splits:
        cells = [cell for cell in map(Tree(plan, split).cell, plan.pipelines) if cell.id not in done]
        yield with_cached(cells, cached) if cached else cells


def with_cached(nodes: list[Node], cached: Callable[[str], Any]) -> list[Node]:
    @cache
    def shortened(node: Node) -> Node:
        if node.is_costly and (value := cached(node.id)) is not None:
            return replace(node, function=None, parents=(), value=value)
        parents = tuple(map(shortened, node.parents))
        return node if parents == node.parents else replace(node, parents=parents)

    return list(map(shortened, nodes))


def count_steps(
    plan: Plan, done: Container[str] = (), cached: Callable[[str], Any] | None = None
) -> tuple[int, Counter[str]]:
    """How many cells are still to run, and how many shared steps of each name."""
    n_cells, steps = 0, Counter[str]()
    for cells in cells_by_split(plan, done, cached):
        n_cells += len(cells)
        steps.update(node.name for node in reversed(lineage(cells)) if node.function and not node.is_cell)
    return n_cells, steps
