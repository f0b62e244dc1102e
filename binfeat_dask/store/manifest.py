"""What a store was made from, and so what may be added to it."""

import json
from collections.abc import Container
from importlib.metadata import version
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel

from binfeat_dask.errors import InputError
from binfeat_dask.experiment.identity import digest
from binfeat_dask.experiment.plan import CROSS_VALIDATION, PROTOCOL_VERSION, Plan
from binfeat_dask.experiment.schemes import holdout_folder
from binfeat_dask.steps.step import chain_label
from binfeat_dask.store.files import replacing
from binfeat_dask.store.schemas import FORMAT_VERSION

MANIFEST = "manifest.json"
_PACKAGES = (
    "binfeat-dask dask distributed imbalanced-learn numba numpy openTSNE pandas pyarrow scikit-learn scipy "
    "umap-learn"
)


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

    @classmethod
    def of(cls, plan: Plan) -> Self:
        dataset = plan.dataset
        return cls(
            data_hash=dataset.content_hash,
            folds_hash=digest(plan.folds.tolist()),
            seed=plan.seed,
            repeats=len(plan.folds),
            folds=plan.n_folds,
            n_samples=len(dataset.y),
            classes=list(dataset.classes),
            positive=dataset.positive,
            warnings=list(dataset.warnings),
            pipelines=[pipeline.labels for pipeline in plan.pipelines],
            baselines={
                pipeline.labels[0]: plan.data_of(pipeline).content_hash
                for pipeline in plan.pipelines
                if pipeline.is_baseline
            },
            holdout=holdout_folder(plan.name, dataset),
        )

    def difference(self, new: "StoredDataset") -> str | None:
        if self.positive != new.positive:
            return f"with the positive class {self.positive!r}, not {new.positive!r}"
        if self.data_hash != new.data_hash:
            return "from other data (its values, columns, labels, ids or groups differ)"
        if any(self.baselines.get(label, found) != found for label, found in new.baselines.items()):
            return "from other values of the baseline's columns"
        for setting in ("folds", "repeats", "seed"):
            if getattr(self, setting) != getattr(new, setting):
                return f"with {setting} = {getattr(self, setting)}, not {getattr(new, setting)}"
        return None if self.folds_hash == new.folds_hash else "on folds that another scikit-learn dealt"


class StoredStep(BaseModel):
    method: str
    label: str
    # For a selector: how many columns it keeps, and its label without that.
    k: int | None = None
    selector: str | None = None


class Manifest(BaseModel):
    format_version: int = FORMAT_VERSION
    protocol_version: str = PROTOCOL_VERSION
    scheme: str = CROSS_VALIDATION
    datasets: dict[str, StoredDataset] = {}
    method_versions: dict[str, str] = {}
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
            file.write(self.model_dump_json(indent=1).encode())

    def conflict(self, plans: list[Plan], begun: Container[tuple[str, ...]]) -> str | None:
        """Why the plans' cells could not be compared with these. `begun` holds dataset and pipeline."""
        if self.protocol_version != PROTOCOL_VERSION:
            return "by a binfeat that cleaned or scored folds in another way"
        for plan in plans:
            if self.datasets and plan.scheme != self.scheme:
                return f"for another purpose ({self.scheme.replace('_', ' ')})"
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

    def add(self, job: dict[str, Any], plans: list[Plan], begun: Container[tuple[str, ...]]) -> None:
        for plan in plans:
            new = StoredDataset.of(plan)
            if earlier := self.datasets.get(plan.name):
                kept = [pipeline for pipeline in earlier.pipelines if (plan.name, *pipeline) in begun]
                new.pipelines = list(dict.fromkeys([*kept, *new.pipelines]))
                new.baselines = earlier.baselines | new.baselines
            self.scheme = plan.scheme
            self.datasets[plan.name] = new
            self.method_versions |= {step.method.name: step.method.version for step in plan.steps}
            for steps in {part for pipeline in plan.pipelines for part in pipeline}:
                self.chains[chain_label(steps)] = [
                    StoredStep(
                        method=step.method.name, label=step.label, k=step.k, selector=step.without("k").label
                    )
                    if step.method.selects
                    else StoredStep(method=step.method.name, label=step.label)
                    for step in steps
                ]
        run = {"job": job, "packages": {package: version(package) for package in _PACKAGES.split()}}
        self.runs = [*(other for other in self.runs if other != run), run]
