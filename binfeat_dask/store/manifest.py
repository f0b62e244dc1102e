"""What a store was made from, and so what may be added to it."""

import json
from collections.abc import Container, Sequence
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, Field

from binfeat_dask.data.susceptibility import Categories
from binfeat_dask.errors import InputError
from binfeat_dask.experiment.axes import parameters_in, step_of
from binfeat_dask.experiment.follow_ups import holdout_folder
from binfeat_dask.experiment.identity import LIBRARIES, digest, versions
from binfeat_dask.experiment.plan import CROSS_VALIDATION, PROTOCOL_VERSION, Plan
from binfeat_dask.methods.registry import Axis, library_of
from binfeat_dask.steps.pipeline import BASELINE, Pipeline, baseline_label
from binfeat_dask.steps.step import Step
from binfeat_dask.store.atomic import replacing
from binfeat_dask.store.schemas import FORMAT_VERSION
from binfeat_dask.store.stops import Race, Stop

MANIFEST = "manifest.json"
_PACKAGES = {"binfeat-dask", "dask", "distributed", "pandas", "pyarrow", *LIBRARIES}


class StoredDataset(BaseModel):
    data_hash: str
    folds_hash: str
    seed: int
    repeats: int
    folds: int
    n_samples: int
    classes: list[str]
    positive: str | None
    warnings: list[str]
    # Extractor, oversampler and classifier labels: the latest job's, and earlier ones that have cells.
    pipelines: list[tuple[str, ...]]
    # The hash of each baseline's columns, by its label.
    baselines: dict[str, str] = {}
    # The sub-store of the latest job's held-out rows.
    holdout: str | None = None
    # As in the codebook.
    group_meaning: str = ""
    # Where the labels are a laboratory's S, I and R.
    categories: Categories | None = None
    # Whether its rows are molecules, of which only those with the highest risks will be tested.
    is_screen: bool = False
    # As in the plan.
    telling_gaps: list[str] = []
    # None unless it has stopped a pipeline.
    race: Race | None = None

    @classmethod
    def of(cls, plan: Plan) -> Self:
        dataset = plan.dataset
        return cls(
            data_hash=dataset.content_hash,
            folds_hash=digest(plan.folds.tolist()),
            seed=plan.seed,
            repeats=plan.n_repeats,
            folds=plan.n_folds,
            n_samples=len(dataset.y),
            classes=list(dataset.classes),
            positive=dataset.positive,
            warnings=list(dataset.warnings),
            pipelines=[pipeline.labels for pipeline in plan.pipelines],
            baselines={
                pipeline.labels[0]: plan.data_of(pipeline).content_hash
                for pipeline in plan.pipelines
                if pipeline.baseline
            },
            holdout=holdout_folder(plan.name, dataset),
            group_meaning=dataset.codebook.group_meaning,
            categories=dataset.reported,
            is_screen=bool(dataset.codebook.smiles),
            telling_gaps=list(plan.telling_gaps),
        )

    @property
    def stopped(self) -> dict[tuple[str, ...], Stop]:
        return self.race.stopped if self.race else {}

    def difference(self, new: "StoredDataset") -> str | None:
        return self.other_settings(new) or (None if self.folds_hash == new.folds_hash else "on other folds")

    def other_settings(self, new: "StoredDataset") -> str | None:
        if self.positive != new.positive:
            return f"with the positive class {self.positive!r}, not {new.positive!r}"
        if self.data_hash != new.data_hash:
            return "from other data (its values, columns, labels, ids or groups differ)"
        if any(self.baselines.get(label, found) != found for label, found in new.baselines.items()):
            return "from other values of the baseline's columns"
        for setting in ("folds", "repeats", "seed"):
            if getattr(self, setting) != getattr(new, setting):
                return f"with {setting} = {getattr(self, setting)}, not {getattr(new, setting)}"
        return None


class StoredStep(BaseModel):
    method: str
    label: str
    # For a selector: how many columns it keeps, and its label without that.
    k: int | None = None
    selector: str | None = None
    # None if release 0.1.0 stored it, or if JSON cannot hold one of them, such as infinity.
    parameters: dict[str, Any] | None = None

    @classmethod
    def of(cls, step: Step) -> Self:
        stored = cls(method=step.method.name, label=step.label)
        if step.method.selects:
            stored.k, stored.selector = step.k, step.without("k").label
        with suppress(ValueError):
            stored.parameters = json.loads(json.dumps(step.parameters, allow_nan=False))
        return stored

    @property
    def settings(self) -> dict[str, Any]:
        return parameters_in(self.label) if self.parameters is None else self.parameters


class Manifest(BaseModel):
    format_version: int = FORMAT_VERSION
    protocol_version: str = PROTOCOL_VERSION
    purpose: str = Field(default=CROSS_VALIDATION, alias="scheme")
    datasets: dict[str, StoredDataset] = {}
    method_versions: dict[str, str] = {}
    # The versions of those that made its results.
    libraries: dict[str, str] = {}
    # The steps behind each label in the table of cells.
    chains: dict[str, list[StoredStep]] = {}
    # Each different resolved job that was run here, with the packages that ran it.
    runs: list[dict[str, Any]] = []

    @classmethod
    def read(cls, folder: Path) -> Self:
        path = folder / MANIFEST
        if not path.is_file():
            raise InputError(f"{folder} holds no results: it has no {MANIFEST}. Name a run's --out folder.")
        try:
            content = json.loads(path.read_bytes())
            found = content["format_version"]
            if found == FORMAT_VERSION:
                return cls(**content)
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(
                f"{path} is damaged, or not binfeat's. Restore it, or use another folder; "
                "any Parquet reader can still read the tables."
            ) from error
        raise InputError(
            f"{folder} has format version {found}; this binfeat reads {FORMAT_VERSION}. Upgrade it."
        )

    def write(self, folder: Path) -> None:
        with replacing(folder / MANIFEST) as file:
            file.write(self.model_dump_json(indent=1, by_alias=True).encode())

    def pipeline(self, labels: Sequence[str]) -> Pipeline:
        """The one behind a cell's labels. Refused if one of its methods can no longer be found."""
        extractors, oversampler, (classifier,) = (
            tuple(
                step_of(one.method, one.settings, axis)
                for one in self.chains[label]
                if one.method != BASELINE
            )
            for label, axis in zip(labels, Axis, strict=True)
        )
        baselines = (spec["baseline"] for job in self.jobs() for spec in job["datasets"].values())
        is_baseline = any(stored.method == BASELINE for stored in self.chains[labels[0]])
        columns = (
            next(named for named in baselines if baseline_label(named) == labels[0]) if is_baseline else ()
        )
        return Pipeline(extractors, oversampler[0] if oversampler else None, classifier, tuple(columns))

    def jobs(self, dataset: str | None = None) -> list[dict[str, Any]]:
        """The latest first. If a dataset is named, those that ran it."""
        return [run["job"] for run in reversed(self.runs) if dataset in (None, *run["job"]["datasets"])]

    def classifier(self, labels: Sequence[str]) -> StoredStep:
        return self.chains[labels[2]][0]

    def changed_libraries(self) -> dict[str, str]:
        """The version that made the results, of each library that is now at another."""
        # Release 0.1.0 kept them only with each run.
        then = self.libraries or (self.runs[-1]["packages"] if self.runs else {})
        return {
            name: then[name] for name in LIBRARIES if then.get(name, versions()[name]) != versions()[name]
        }

    def conflict(self, plans: list[Plan], begun: Container[tuple[str, ...]]) -> str | None:
        """Why the plans' cells could not be compared with these. `begun` holds dataset and pipeline."""
        if self.protocol_version != PROTOCOL_VERSION:
            return "by a binfeat that cleaned or scored folds in another way"
        for plan in plans:
            if self.datasets and plan.purpose != self.purpose:
                return f"for another purpose ({self.purpose.replace('_', ' ')})"
            stored = self.datasets.get(plan.name)
            if stored and (difference := stored.difference(StoredDataset.of(plan))):
                return f"for dataset {plan.name!r} {difference}"
        labels = {
            label
            for name, stored in self.datasets.items()
            for pipeline in stored.pipelines
            if (name, *pipeline) in begun
            for label in pipeline
        }
        used = {step.method for label in labels for step in self.chains[label]}
        for method in (step.method for plan in plans for step in plan.steps if step.method.name in used):
            if (old := self.method_versions[method.name]) != method.version:
                return f"by version {old} of {method.name}, which is now at version {method.version}"
        return None

    def add(
        self, job: dict[str, Any], plans: list[Plan], begun: Container[tuple[str, ...]], has_results: bool
    ) -> None:
        self.libraries = {name: versions()[name] for name in LIBRARIES} | (
            self.changed_libraries() if has_results else {}
        )
        chains: dict[str, tuple[Step, ...]] = {}
        for plan in plans:
            new = StoredDataset.of(plan)
            if earlier := self.datasets.get(plan.name):
                new.race, stopped = earlier.race, earlier.stopped
                kept = [one for one in earlier.pipelines if (plan.name, *one) in begun or one in stopped]
                new.pipelines = list(dict.fromkeys([*kept, *new.pipelines]))
                new.baselines = earlier.baselines | new.baselines
            self.purpose = plan.purpose
            self.datasets[plan.name] = new
            self.method_versions |= {step.method.name: step.method.version for step in plan.steps}
            for pipeline in plan.pipelines:
                for label, steps in zip(pipeline.labels, pipeline.chains, strict=True):
                    chains[label] = steps
                if pipeline.baseline:
                    del chains[pipeline.labels[0]]
                    self.chains[pipeline.labels[0]] = [StoredStep(method=BASELINE, label=pipeline.labels[0])]
        self.chains |= {label: list(map(StoredStep.of, steps)) for label, steps in chains.items()}
        ran = filter(None, (library_of(step.method.name) for plan in plans for step in plan.steps))
        run = {"job": job, "packages": {name: version(name) for name in sorted(_PACKAGES.union(ran))}}
        self.runs = [*(other for other in self.runs if other != run), run]
