"""A store's training data again, read by its stored codebook."""

import re
import shlex
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from binfeat_dask.analysis.choice import Chosen
from binfeat_dask.analysis.summary import remembered
from binfeat_dask.data.dataset import Dataset
from binfeat_dask.data.load import load, load_with
from binfeat_dask.errors import InputError
from binfeat_dask.experiment.plan import Plan
from binfeat_dask.store.data import kept_dataset, stored_codebook, stored_job
from binfeat_dask.store.reader import Reader

_BOOLEANS = {"true": True, "false": False, "1": True, "0": False}
_GRID_OPTIONS = (
    "extractors",
    "oversamplers",
    "classifiers",
    "folds",
    "repeats",
    "seed",
    "grid",
    "controls",
    "gaps",
    "ensemble",
)


def reload_plan(reader: Reader, name: str, labels: tuple[str, ...], *others: tuple[str, ...]) -> Plan:
    """Pipelines on the data and folds that they were scored on. Refused if the data now reads differently."""
    stored, pipeline = reader.manifest.datasets[name], reader.manifest.pipeline(labels)
    job, from_python = stored_job(reader, name, labels[0])
    hashes = [stored.data_hash, *([stored.baselines[labels[0]]] if pipeline.baseline else [])]
    rows = reader.query('SELECT id, "group" FROM rows WHERE dataset = ? ORDER BY row', [name])
    ids, groups = (None if column.null_count else tuple(column.to_pylist()) for column in rows.columns)
    spec, codebooks = job.datasets[name], [stored_codebook(reader.folder, name, each) for each in hashes]
    # The training rows do not depend on held-out ones.
    held = spec.holdout_file()
    spec = spec.model_copy(
        update={"insist": True} | ({"holdout": None} if held and not held.exists() else {})
    )
    try:
        if from_python:
            dataset, *baseline = (kept_dataset(reader.folder, name, each) for each in hashes)
            dataset = replace(dataset, baseline=next(iter(baseline), None))
        elif codebooks[0]:
            dataset = load_with([each.codebook for each in codebooks if each], name, spec, groups)
            dataset = replace(dataset, notices=codebooks[0].notices)
        else:
            positive = stored.positive if spec.positive is None else spec.positive
            dataset = load(name, spec.model_copy(update={"positive": positive}))
    except InputError as error:
        if from_python:
            raise
        raise InputError(
            f"this needs the training data again: {error} If it has moved, run the job from its new "
            "place into the same --out, which computes nothing twice. "
            f"Otherwise mend it and run: {_command(reader, name)}"
        ) from error

    def as_stored(part: Dataset) -> Dataset:
        return replace(part, ids=ids, groups=groups, warnings=tuple(stored.warnings))

    read = as_stored(replace(dataset, baseline=dataset.baseline and as_stored(dataset.baseline)))
    if [part.content_hash for part in (read, read.baseline) if part][: len(hashes)] != hashes:
        sizes = f"It gives {len(read.y):,} rows, not {stored.n_samples:,}. " * (
            len(read.y) != stored.n_samples
        )
        cause = "has changed" if codebooks[0] else "has changed, or this binfeat reads it differently"
        how = "" if codebooks[0] or not read.notices else f"It now reads so: {' '.join(read.notices)} "
        raise InputError(
            f"the results in {reader.folder} were made from other data, so they do not hold for a new fit: "
            f"{spec.path or name} {cause}. {sizes}{how}Restore what changed, or run: {_command(reader, name)}"
        )
    pipelines = [pipeline, *map(reader.manifest.pipeline, others)]
    plan = Plan(name, read, reader.splits(name), stored.seed, pipelines, reader.manifest.purpose)
    return replace(plan, telling_gaps=tuple(stored.telling_gaps))


def _command(reader: Reader, name: str) -> str:
    """That runs the dataset's latest job again, into another folder."""
    job = next(run["job"] for run in reversed(reader.manifest.runs) if name in run["job"]["datasets"])
    data = stored_job(reader, name)[0].datasets[name].model_dump(mode="json", exclude_defaults=True)
    words = ["binfeat", "run", data.pop("path", name)]
    for key, value in (
        {key: job[key] for key in _GRID_OPTIONS if job.get(key) or job.get(key) is False} | data
    ).items():
        flag = key.replace("_", "-")
        if isinstance(value, bool):
            words.append(f"--{'no-' * (not value)}{flag}")
        elif key in _GRID_OPTIONS[:3] and not isinstance(value, str):
            axis = _GRID_OPTIONS.index(key)
            words += [
                f"--{flag}",
                ",".join(dict.fromkeys(each[axis] for each in reader.manifest.datasets[name].pipelines)),
            ]
        elif (key, value) != ("repeats", 1):
            words += [f"--{flag}", _written(value)]
    return shlex.join([*words, "--out", f"{reader.folder}-2"])


def _written(value: Any) -> str:
    items = [f"{key}={item}" for key, item in value.items()] if isinstance(value, dict) else value
    return (
        ",".join(f'"{item}"' if "," in item else item for item in items)
        if isinstance(items, list)
        else str(items)
    )


def changes_since_scored(reader: Reader, plan: Plan) -> list[str]:
    """A sentence for each library and each of the plan's methods that has changed since it was scored."""
    versions = reader.manifest.method_versions
    return [
        f"{method.name} has changed since it was scored (version {versions[method.name]}, now "
        f"{method.version}), so the stored figures and the calibration may fit this model less well. "
        "Run the job into another --out to renew them."
        for method in dict.fromkeys(step.method for step in plan.steps)
        if versions.get(method.name, method.version) != method.version
    ] + [
        f"{name} was at version {version} when this was scored, so the stored figures may fit it less well."
        for name, version in reader.manifest.changed_libraries().items()
    ]


def typed_classes(chosen: Chosen) -> np.ndarray:
    """In the type that they had in Python. Those of a file are integers if they are all whole numbers."""
    classes = chosen.stored.classes
    kind = (remembered(chosen.reader.manifest, "label_types", chosen.dataset) or {}).get(chosen.dataset)
    if kind is None and all(re.fullmatch(r"0|-?[1-9]\d{0,17}", label) for label in classes):
        kind = "integer"
    # Classes that were made from the labels, such as `not 3`, stay text.
    with suppress(ValueError, KeyError):
        if kind == "boolean":
            return np.array([_BOOLEANS[label.lower()] for label in classes])
        if kind in ("integer", "floating"):
            return np.array(classes).astype(int if kind == "integer" else float)
    return np.array(classes, object)
