"""A job: the datasets, the three axes, the folds, and where to run and store."""

import os
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from pydantic import BaseModel, ConfigDict, Field, PrivateAttr, ValidationError

from binfeat_dask.data.builtin import BUILTINS
from binfeat_dask.data.dataset import Dataset
from binfeat_dask.data.load import load
from binfeat_dask.data.outcomes import Outcome, find_outcomes
from binfeat_dask.data.spec import EACH, DataSpec, Folds, default_name
from binfeat_dask.errors import InputError, suggest
from binfeat_dask.experiment.axes import Steps, combine, expand_axis
from binfeat_dask.experiment.grids import CONTROLS, DEFAULT, GRIDS, TUNED, Grid, named_grids
from binfeat_dask.experiment.instances import as_entry
from binfeat_dask.methods.registry import Axis
from binfeat_dask.metrics.definitions import metric_names
from binfeat_dask.steps.call_rule import Rule
from binfeat_dask.steps.checking import check_step
from binfeat_dask.steps.pipeline import Pipeline
from binfeat_dask.steps.step import Step

AXES = ("extractors", "oversamplers", "classifiers")
_WORKERS_A_CORE = 4
_PLACES = ("workers", "scheduler", "cluster")


class BatchQueue(BaseModel):
    """A job file's [cluster] table. Further keys go to dask-jobqueue as they are."""

    model_config = ConfigDict(extra="allow")

    kind: Literal["slurm", "pbs", "sge", "lsf"]
    # Of each queue job.
    cores: int = Field(1, ge=1)
    memory: str
    walltime: str = Field("01:00:00", pattern=r"^\d+:[0-5]\d:[0-5]\d$")
    max_jobs: int = Field(10, ge=1)

    @property
    def walltime_seconds(self) -> int:
        hours, minutes, seconds = map(int, self.walltime.split(":"))
        return (hours * 60 + minutes) * 60 + seconds


class Job(BaseModel):
    """What to run. The fields are the keys of a job file.

    >>> job = Job.from_source("spect", extractors=["none", "pca"], oversamplers="smote", folds=5)
    >>> len(job.pipelines()), job.store_folder.as_posix()
    (8, 'results/spect')
    """

    model_config = ConfigDict(extra="forbid")

    name: str = "job"
    datasets: dict[str, DataSpec] = Field(min_length=1)
    # An axis that is not given takes this grid's methods, or else study 1's. With none given, the default
    # is the tuned grid and then study 1's.
    grid: Literal["default", "tuned", "study1", "study2"] | None = None
    extractors: list[Any] | str | None = None
    oversamplers: list[Any] | str | None = None
    classifiers: list[Any] | str | None = None
    # Whether to add the plain pipelines. By default, only to the default grid.
    controls: bool | None = None
    # Whether the tuned models are told which values are missing. By default they are.
    gaps: bool | None = None
    # Whether to combine the store's pipelines. By default, in a store that has had the tuned grid.
    ensemble: bool | None = None
    # Whether to run every cell, where the default grid would race.
    complete: bool = False
    folds: Folds | None = None
    # The metric that chooses the winner, and where a risk becomes a call. By default, the store's last.
    by: str | None = None
    cutoff: float | str | None = None
    repeats: int = Field(1, ge=1, le=1000)
    seed: int = 0
    out: Path | None = None
    # Whether results that the job cannot add to are set aside, where they would otherwise stop it.
    replace: bool | None = None
    workers: int | None = Field(None, ge=1)
    scheduler: str | None = None
    cluster: BatchQueue | None = None
    # Seconds for each step.
    timeout: float | None = Field(None, gt=0)
    _in_memory: dict[str, dict[str, Any]] = PrivateAttr(default_factory=dict)
    _outcomes: dict[str, Outcome] = PrivateAttr(default_factory=dict)

    def __init__(self, /, **settings: Any) -> None:
        for axis in settings.keys() & AXES:
            settings[axis] = as_entry(settings[axis])
        try:
            super().__init__(**settings)
        except ValidationError as error:
            raise InputError(_explain(error)) from error
        if len(places := [place for place in _PLACES if getattr(self, place)]) > 1:
            raise InputError(f"{' and '.join(places)} each say where to run. Give only one.")
        if self.workers and self.workers > (most := _WORKERS_A_CORE * (os.cpu_count() or 1)):
            raise InputError(
                f"workers cannot be {self.workers:,}: each is a process on this machine, which can use "
                f"{most} at most. Leave it out to get one for each core, or use a cluster."
            )
        if self.grid and sum(axis is not None for axis in self._given) >= (1 if self.grid == DEFAULT else 3):
            raise InputError(
                f"the extractors, oversamplers or classifiers that you listed would replace the {self.grid} "
                "grid. Give either --grid or those lists."
            )
        self.by = None if self.by is None else "+".join(metric_names(self.by))
        self.cutoff = rule.cutoff if (rule := Rule.asked(self.cutoff)) else None

    @classmethod
    def from_source(cls, source: str | Path, **options: Any) -> Self:
        """A job file, a data file or a built-in dataset's name. Options are named as the command's flags."""
        path = Path(source)
        if path.suffix.lower() == ".toml":
            return cls.from_toml(path, **options)
        if str(source) in BUILTINS and not path.is_file():
            return cls._assemble({"name": str(source), "datasets": {str(source): {}}}, options)
        if not path.exists():
            hint = (
                "Check the path."
                if path.suffix
                else f"No built-in set has that name either. {suggest(path.name, BUILTINS)}"
            )
            raise InputError(f"there is no file {str(source)!r}. {hint}")
        name = default_name(path)
        return cls._assemble({"name": name, "datasets": {name: {"path": path}}}, options)

    @classmethod
    def from_toml(cls, path: str | Path, **options: Any) -> Self:
        """Read a job file, whose paths start from its own folder. Options override it."""
        path = Path(path)
        try:
            job = cls(**{"name": path.stem} | tomllib.loads(path.read_text(encoding="utf-8-sig")))
        except (OSError, ValueError) as error:
            raise InputError(f"job file {path}: {error}") from error
        job.datasets = {name: spec.relative_to(path.parent) for name, spec in job.datasets.items()}
        job.out = job.out and path.parent / job.out
        if job.scheduler and (path.parent / job.scheduler).is_file():
            job.scheduler = str(path.parent / job.scheduler)
        return cls._assemble(job.model_dump(), options)

    @classmethod
    def from_frame(cls, frame: Any, target: str | list[str], **options: Any) -> Self:
        """A DataFrame that holds its labels in the column `target`, or in several."""
        return cls.from_arrays(frame, None, target=target, **options)

    @classmethod
    def from_arrays(
        cls, X: Any, y: Any, *, name: str = "data", groups: Any = None, columns: Any = None, **options: Any
    ) -> Self:
        """An array, a sparse matrix or a DataFrame, and its labels. `groups` may give one value a row.

        `y` may be a DataFrame with a column for each outcome, and `columns` may name those of `X`.
        """
        if isinstance(y, pd.DataFrame) and y.shape[1] > 1:
            options = {"target": list(y.columns), "outcomes": list(y.columns)} | options
        if isinstance(groups, str | Path):
            options["groups"], groups = str(groups), None
        job = cls._assemble({"name": name, "datasets": {name: {}}}, options)
        job._in_memory[name] = {"X": X, "y": y, "groups": groups, "columns": columns}
        return job

    @classmethod
    def _assemble(cls, settings: dict[str, Any], options: dict[str, Any]) -> Self:
        """Each option goes to the job, or to every one of its datasets."""
        given = {name: value for name, value in options.items() if value is not None}
        of_data = {name: given.pop(name) for name in given.keys() & DataSpec.model_fields}
        datasets = {name: spec | of_data for name, spec in settings["datasets"].items()}
        if given.keys() & _PLACES:
            settings = settings | dict.fromkeys(_PLACES)
        if "grid" in given:
            settings = settings | dict.fromkeys((*AXES, "controls"))
        elif (given.keys() & AXES and settings.get("grid") == DEFAULT) or given.keys() >= {*AXES}:
            settings = settings | {"grid": None}
        return cls(**settings | {"datasets": datasets} | given)

    @property
    def store_folder(self) -> Path:
        return self.out or Path("results", self.name)

    @property
    def from_python(self) -> list[str]:
        """The datasets that have no file to be read from again."""
        return [name for name in self.specs if self._given_in_memory(name)]

    def _given_in_memory(self, name: str) -> dict[str, Any]:
        return self._in_memory.get(self._outcomes[name].table if name in self._outcomes else name, {})

    @property
    def specs(self) -> dict[str, DataSpec]:
        """The datasets that are run. After `find_outcomes`, each outcome is one."""
        found = {name: outcome.spec for name, outcome in self._outcomes.items() if not outcome.skipped}
        return found if self._outcomes else self.datasets

    @property
    def skipped(self) -> dict[str, str]:
        """The outcomes that are not run, each with the reason."""
        return {name: outcome.skipped for name, outcome in self._outcomes.items() if outcome.skipped}

    def find_outcomes(self) -> None:
        """Look up the columns of targets such as `a,b` and `PDOC*`, which may take reading the files."""
        self._outcomes = {}
        for name, spec in self.datasets.items():
            with naming_dataset(name):
                found = find_outcomes(name, spec, **self._in_memory.get(name, {}))
            prefix = f"{name}: " * (len(self.datasets) > 1)
            self._outcomes |= {prefix + one: found[one] for one in found} or {name: Outcome(name, spec)}
        self._refuse_none()

    def skip(self, name: str, error: InputError) -> None:
        """Go on without one of several outcomes. For any other dataset, the error stands."""
        if (outcome := self._outcomes[name]).table == name and outcome.spec == self.datasets[name]:
            with naming_dataset(name):
                raise error
        self._outcomes[name] = outcome._replace(skipped=str(error))
        self._refuse_none()

    def _refuse_none(self) -> None:
        if not self.specs:
            name, reason = next(iter(self.skipped.items()))
            raise InputError(f"no outcome can be run. Of {name!r}: {reason}")

    def resolved(self) -> dict[str, Any]:
        """As a store records it. Its files can be found from any folder."""
        datasets = {name: spec.relative_to(Path.cwd()) for name, spec in self.specs.items()}
        settings = self.model_copy(update={"datasets": datasets}).model_dump(mode="json")
        label_types = {name: self._label_type(name) for name in self.from_python}
        builds = (GRIDS[TUNED] in self.grids or None) if self.ensemble is None else self.ensemble
        return settings | {
            "from_python": self.from_python,
            "label_types": label_types,
            "skipped": self.skipped,
            "builds_ensemble": builds,
        }

    def _label_type(self, name: str) -> str | None:
        """So that a model can give labels back in the type that they came in."""
        given, target = self._given_in_memory(name), self.specs[name].target
        labels = given["X"] if given["y"] is None else given["y"]
        if given["y"] is None or np.shape(labels)[1:] > (1,):
            labels = labels.get(target) if isinstance(labels, pd.DataFrame) else None
        return None if labels is None else pd.api.types.infer_dtype(np.ravel(np.asarray(labels, object)))

    @property
    def _given(self) -> list[Any]:
        return [getattr(self, axis) for axis in AXES]

    @property
    def grids(self) -> list[Grid]:
        return named_grids(self.grid, self._given != [None] * 3, self.controls)

    @property
    def may_race(self) -> bool:
        """Only the default grid does. Whoever names a grid or an axis wants each of its cells."""
        return len(self.grids) > 1 and not self.complete

    def _axes(self, grid: Grid) -> list[list[Steps]]:
        return [
            expand_axis(usual if given is None else given, axis)
            for given, usual, axis in zip(self._given, grid.axes, Axis, strict=True)
        ]

    def steps(self) -> list[Step]:
        """Those of the axes, with their parameters unchecked."""
        return [step for grid in self.grids for step in _steps_of(self._axes(grid))]

    def given_steps(self) -> list[Step]:
        """Those that need checking. A named grid's are sound, and importing them would hold up the start."""
        pairs = zip(self._given, Axis, strict=True)
        return _steps_of([expand_axis(given, axis) for given, axis in pairs if given is not None])

    def pipelines(self) -> list[Pipeline]:
        """The grid. An unknown method or parameter is refused here."""
        for step in self.given_steps():
            check_step(step)
        pipelines = [pipeline for grid in self.grids for pipeline in combine(*self._axes(grid))]
        if self.controls or (self.controls is None and len(self.grids) > 1):
            pipelines += combine([()], [()], expand_axis(list(CONTROLS), Axis.CLASSIFIER))
        if self.gaps is False:
            pipelines = [pipeline.without_gaps for pipeline in pipelines]
        return list({pipeline.labels: pipeline for pipeline in pipelines}.values())

    def load(self, name: str) -> Dataset:
        """Read one of the job's datasets."""
        with naming_dataset(name):
            dataset = load(name, self.specs[name], **self._given_in_memory(name))
            (Rule.asked(self.cutoff) or Rule()).check(len(dataset.classes))
        return dataset


@contextmanager
def naming_dataset(name: str) -> Iterator[None]:
    """In any error about it."""
    try:
        yield
    except InputError as error:
        raise InputError(f"dataset {name!r}: {error}") from error


def _steps_of(axes: list[list[Steps]]) -> list[Step]:
    return [step for chains in axes for steps in chains for step in steps]


def _explain(error: ValidationError) -> str:
    first = error.errors()[0]
    where = ".".join(map(str, first["loc"]))
    if first["type"] == "extra_forbidden":
        in_dataset = len(first["loc"]) > 1
        key = str(first["loc"][-1])
        if in_dataset and key in Job.model_fields:
            return f"{key} is a setting of the whole job. Move it above the first [datasets] table."
        return (
            f"there is no setting {where!r}. {suggest(key, (DataSpec if in_dataset else Job).model_fields)}"
        )
    if where == "datasets" and first["type"] in ("missing", "too_short"):
        return "the job has no dataset. Add a table such as [datasets.spect]."
    if "folds" in first["loc"]:
        return (
            f"folds cannot be {first['input']!r}. Give a whole number, or {EACH} to test on each group in "
            "turn."
        )
    if first["type"] == "missing":
        return f"{where} is not set. Add it."
    return f"{where} cannot be {first['input']!r}. {first['msg']}."
