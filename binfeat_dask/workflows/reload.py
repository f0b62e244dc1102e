"""A store's training data again, read by its stored codebook."""

from dataclasses import replace

from binfeat_dask.data.dataset import Dataset
from binfeat_dask.data.load import load, load_with
from binfeat_dask.engine.executor import Executor
from binfeat_dask.errors import InputError
from binfeat_dask.experiment.follow_ups import holdout_folder
from binfeat_dask.experiment.plan import Plan
from binfeat_dask.store.data import kept_dataset, stored_codebook
from binfeat_dask.store.jobs import stored_job
from binfeat_dask.store.reader import Reader
from binfeat_dask.workflows.rerun import rerun_command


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
            f"Otherwise mend it and run: {rerun_command(reader, name)}"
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
            f"{spec.path or name} {cause}. {sizes}{how}"
            f"Restore what changed, or run: {rerun_command(reader, name)}"
        )
    pipelines = [pipeline, *map(reader.manifest.pipeline, others)]
    plan = Plan(name, read, reader.splits(name), stored.seed, pipelines, reader.manifest.purpose)
    return replace(plan, telling_gaps=tuple(stored.telling_gaps))


def executor_of(reader: Reader, name: str) -> Executor:
    """For further fits, under the time limit of the dataset's latest job."""
    return Executor(stored_job(reader, name)[0])


def as_scored(reader: Reader, name: str, data: Dataset) -> Dataset:
    """With its held-out rows only if they are still those that were scored."""
    if holdout_folder(name, data) in (None, reader.manifest.datasets[name].holdout):
        return data
    return replace(data, holdout=None, flows=data.flows[:1])
