"""Getting a store's data back: from its files or, if it came from Python, from the cache."""

import json
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import numpy as np

from binfeat_dask.data.dataset import Dataset, Kind
from binfeat_dask.errors import InputError
from binfeat_dask.experiment.job import Job
from binfeat_dask.experiment.plan import Plan
from binfeat_dask.steps.pipeline import baseline_label
from binfeat_dask.store.atomic import replacing
from binfeat_dask.store.manifest import StoredDataset
from binfeat_dask.store.reader import Reader

_APART = ("X", "y", "baseline", "holdout")


def _path(folder: Path, content_hash: str) -> Path:
    return folder / "cache" / f"data-{content_hash[:16]}.npz"


def keep_data(folder: Path, dataset: Dataset) -> None:
    if dataset.baseline:
        keep_data(folder, dataset.baseline)
    if not (path := _path(folder, dataset.content_hash)).exists():
        rest = {field.name: getattr(dataset, field.name) for field in fields(dataset)}
        outline = json.dumps({name: value for name, value in rest.items() if name not in _APART}).encode()
        path.parent.mkdir(exist_ok=True)
        with replacing(path) as file:
            np.savez(file, X=dataset.X, y=dataset.y, outline=np.frombuffer(outline, np.uint8))


def _kept_data(folder: Path, content_hash: str) -> Dataset:
    path = _path(folder, content_hash)
    try:
        with path.open("rb") as file, np.load(file) as arrays:
            X, y, outline = arrays["X"], arrays["y"], json.loads(arrays["outline"].tobytes())
    except Exception as error:
        raise InputError(
            f"the data came from Python, and its copy {path} is gone or damaged. "
            "Delete the cache and run the job again, which computes nothing twice."
        ) from error
    rest: dict[str, Any] = {
        name: tuple(value) if isinstance(value, list) else value for name, value in outline.items()
    }
    rest["kinds"] = tuple(map(Kind, rest["kinds"]))
    rest["levels"] = {int(column): tuple(names) for column, names in rest["levels"].items()}
    return Dataset(X, y, **rest)


def stored_job(reader: Reader, name: str, extractor: str = "") -> tuple[Job, bool]:
    """The latest job that ran the dataset and that extractor, and whether the data came from Python."""
    is_baseline = extractor in reader.manifest.datasets[name].baselines
    job = next(
        job
        for job in (run["job"] for run in reversed(reader.manifest.runs))
        if name in job["datasets"]
        and (not is_baseline or baseline_label(job["datasets"][name]["baseline"]) == extractor)
    )
    settings = {key: job[key] for key in ("name", "seed", "timeout")}
    return Job(**settings, datasets={name: job["datasets"][name]}), name in job.get("from_python", ())


def names_positive(reader: Reader, name: str) -> bool:
    """Whether the user named the positive class, rather than leave it to be the minority."""
    return stored_job(reader, name)[0].datasets[name].positive is not None


def reload_plan(reader: Reader, name: str, labels: tuple[str, ...]) -> Plan:
    """One pipeline on the data and folds that it was scored on. Refused if they have changed."""
    stored = reader.manifest.datasets[name]
    job, from_python = stored_job(reader, name, labels[0])
    pipeline = reader.manifest.pipeline(labels)
    if from_python:
        baseline = _kept_data(reader.folder, stored.baselines[labels[0]]) if pipeline.baseline else None
        dataset = replace(_kept_data(reader.folder, stored.data_hash), baseline=baseline)
    else:
        # The training rows do not depend on a file of held-out ones.
        if (held := job.datasets[name].holdout_file()) and not held.exists():
            job.datasets[name].holdout = None
        try:
            dataset = job.load(name)
        except InputError as error:
            raise InputError(
                f"this needs the training data again: {error} If it has moved, run the job from its new "
                "place into the same --out, which computes nothing twice."
            ) from error
    plan = Plan(name, dataset, reader.splits(name), stored.seed, [pipeline], reader.manifest.purpose)
    if conflict := stored.difference(StoredDataset.of(plan)):
        raise InputError(
            f"the results in {reader.folder} were made {conflict}, so they do not hold for a new fit. "
            "Restore what changed, or run the job again into another --out."
        )
    return plan


def changed_methods(reader: Reader, plan: Plan) -> list[str]:
    """A sentence for each of the plan's methods that is no longer as it was when the store scored it."""
    versions = reader.manifest.method_versions
    return [
        f"{method.name} has changed since it was scored (version {versions[method.name]}, now "
        f"{method.version}), so the stored figures and the calibration may fit this model less well. "
        "Run the job into another --out to renew them."
        for method in dict.fromkeys(step.method for step in plan.steps)
        if versions.get(method.name, method.version) != method.version
    ]
