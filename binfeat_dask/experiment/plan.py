"""What to run on a dataset: its splits and its pipelines. Each pair of them is a cell."""

from collections import defaultdict
from collections.abc import Container
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from binfeat_dask.data.dataset import Dataset
from binfeat_dask.data.once import reading_once
from binfeat_dask.errors import InputError
from binfeat_dask.experiment.axes import parse_pipeline
from binfeat_dask.experiment.grids import CONTROLS
from binfeat_dask.experiment.job import Job, naming_dataset
from binfeat_dask.experiment.splits import NEVER_TESTED, deal_splits
from binfeat_dask.methods.registry import NONE, Method
from binfeat_dask.steps.checking import check_step
from binfeat_dask.steps.gaps import telling_gaps
from binfeat_dask.steps.pipeline import Pipeline
from binfeat_dask.steps.step import Step
from binfeat_dask.steps.values import Fold, Split

# Raise it when cleaning, encoding or scoring changes, as with a method's version.
PROTOCOL_VERSION = "1"
MOST_CELLS = 20_000_000
MOST_ROWS_UNRACED = 10_000
CROSS_VALIDATION = "cross_validation"


@dataclass(eq=False)
class Plan:
    name: str
    dataset: Dataset
    splits: list[Split]
    seed: int
    pipelines: list[Pipeline]
    # Why these splits are run. A store holds the plans of one purpose.
    purpose: str = CROSS_VALIDATION
    # For an audit: the dataset's rows, already prepared together.
    prepared: Fold | None = None
    # The methods of a named grid that do not suit the dataset's size.
    left_out: tuple[Method, ...] = ()
    # The columns whose gaps go with the class, and so may leak it.
    telling_gaps: tuple[str, ...] = ()
    # The labels of the pipelines that race, and so may be stopped.
    entrants: tuple[tuple[str, ...], ...] = ()

    def only(self, labels: Container[tuple[str, ...]]) -> "Plan":
        return replace(self, pipelines=[one for one in self.pipelines if one.labels in labels])

    def without(self, labels: Container[tuple[str, ...]]) -> "Plan":
        return replace(self, pipelines=[one for one in self.pipelines if one.labels not in labels])

    def data_of(self, pipeline: Pipeline) -> Dataset:
        if not pipeline.baseline:
            return self.dataset
        if self.dataset.baseline is None:
            raise InputError(f"{pipeline.labels[0]} needs its columns. Name them with --baseline.")
        return self.dataset.baseline

    @property
    def n_repeats(self) -> int:
        return 1 + max(split.repeat for split in self.splits)

    @property
    def n_folds(self) -> int:
        return 1 + max(split.fold for split in self.splits)

    @property
    def n_cells(self) -> int:
        return len(self.pipelines) * len(self.splits)

    @property
    def folds(self) -> np.ndarray:
        """The fold that tests each row in each repeat."""
        folds = np.full((self.n_repeats, len(self.dataset.y)), NEVER_TESTED, np.int32)
        for split in self.splits:
            folds[split.repeat, split.test] = split.fold
        return folds

    @cached_property
    def steps(self) -> list[Step]:
        return list(dict.fromkeys(step for pipeline in self.pipelines for step in pipeline.steps))

    @cached_property
    def paths(self) -> dict[Pipeline, tuple[Step, ...]]:
        """For each pipeline that shares one fit with others, the classifiers of them all."""
        sharing = defaultdict(list)
        for pipeline in self.pipelines:
            if (step := pipeline.classifier).method.path_parameters and not step.is_tuned:
                sharing[pipeline.labels[:2], pipeline.marks_gaps, step.fit].append(pipeline)
        return {
            pipeline: tuple(other.classifier for other in path)
            for path in sharing.values()
            for pipeline in path
            if len(path) > 1
        }

    @property
    def stages(self) -> list["Plan"]:
        """The tuned models run first, on every split, so that a run that is cut short has a good answer."""
        first = [pipeline for pipeline in self.pipelines if pipeline.is_tuned_model]
        rest = [pipeline for pipeline in self.pipelines if not pipeline.is_tuned_model]
        return [replace(self, pipelines=first), replace(self, pipelines=rest)]

    @cached_property
    def largest_k(self) -> dict[str, int]:
        """For each selector, whatever its `k`."""
        selectors = sorted((step for step in self.steps if step.method.selects), key=lambda step: step.k)
        return {step.without("k", "fit_on").label: step.k for step in selectors}


@reading_once()
def plan_job(job: Job) -> list[Plan]:
    """Read the data and deal the folds. Whatever cannot work is refused here, before any worker starts."""
    pipelines = job.pipelines()
    plans = []
    job.find_outcomes()
    for name, spec in job.specs.items():
        dataset = job.load(name)
        try:
            folds = job.folds if spec.folds is None else spec.folds
            splits = deal_splits(dataset, folds, job.repeats, job.seed, job.grids[-1].folds)
        except InputError as error:
            job.skip(name, error)
            continue
        with naming_dataset(name):
            chosen = dict.fromkeys(one.classifier.method for one in pipelines if job.classifiers is None)
            left_out = tuple(method for method in chosen if len(dataset.y) > method.most_rows)
            suited = [pipeline for pipeline in pipelines if pipeline.classifier.method not in left_out]
            suited += _baselines(spec.baseline)
            entrants = _entrants(suited) if job.may_race and len(dataset.y) > MOST_ROWS_UNRACED else ()
            plan = Plan(name, dataset, splits, job.seed, suited, left_out=left_out, entrants=entrants)
            plans.append(replace(plan, telling_gaps=telling_gaps(dataset)))
            for step in job.given_steps():
                check_step(step, dataset.classes)
    if (n_cells := sum(plan.n_cells for plan in plans)) > MOST_CELLS:
        raise InputError(
            f"the job has {n_cells:,} cells, and the limit is {MOST_CELLS:,}. Split it into several jobs."
        )
    return plans


def _entrants(pipelines: list[Pipeline]) -> tuple[tuple[str, ...], ...]:
    """The ensemble and the verdict need the tuned models, controls and baseline, whatever their scores."""
    needed = {one.labels for one in pipelines if one.is_tuned_model or one.baseline}
    needed |= {(NONE, NONE, control) for control in CONTROLS}
    return tuple(one.labels for one in pipelines if one.labels not in needed)


def _baselines(columns: list[str]) -> list[Pipeline]:
    return [replace(parse_pipeline([NONE, NONE, CONTROLS[0]]), baseline=tuple(columns))] if columns else []
