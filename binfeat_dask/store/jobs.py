"""What the jobs that ran in a store asked for. The latest has the last word."""

from typing import Any

from binfeat_dask.experiment.job import Job
from binfeat_dask.experiment.plan import CROSS_VALIDATION
from binfeat_dask.metrics.definitions import metric_names
from binfeat_dask.steps.call_rule import OWN
from binfeat_dask.steps.pipeline import baseline_label
from binfeat_dask.store.manifest import Manifest
from binfeat_dask.store.moving import relocated
from binfeat_dask.store.reader import Reader

# The data options that may name a file.
_FILES = ("path", "labels", "groups", "holdout")
DEFAULT_METRIC = "roc_auc"
# Version 0.1.0 had no such settings. Its stores keep the winner and the calls that it gave them.
_BEFORE_SETTINGS = {"by": "balanced_accuracy", "cutoff": OWN}


def stored_job(reader: Reader, name: str, extractor: str = "") -> tuple[Job, bool]:
    """The latest job that ran the dataset and that extractor, and whether the data came from Python."""
    is_baseline = extractor in reader.manifest.datasets[name].baselines
    job = next(
        job
        for job in reader.manifest.jobs(name)
        if not is_baseline or baseline_label(job["datasets"][name]["baseline"]) == extractor
    )
    settings = {key: job[key] for key in ("name", "seed", "timeout")}
    spec = job["datasets"][name]
    files = {key: relocated(spec[key], job.get("folder"), reader.folder) for key in _FILES if spec.get(key)}
    return Job(**settings, datasets={name: spec | files}), name in job.get("from_python", ())


def names_positive(reader: Reader, name: str) -> bool:
    """Whether the user named the positive class, rather than leave it to the default."""
    return stored_job(reader, name)[0].datasets[name].positive is not None


def remembered(manifest: Manifest, setting: str, dataset: str | None = None) -> Any:
    """From the latest job that gave the setting, of those that ran this dataset if one is named."""
    said = (job.get(setting, _BEFORE_SETTINGS.get(setting)) for job in manifest.jobs(dataset))
    return next(filter(None, said), None)


def ranking_metric(manifest: Manifest, asked: str | None) -> str:
    return "+".join(metric_names(asked or remembered(manifest, "by") or DEFAULT_METRIC))


def builds_ensemble(manifest: Manifest, dataset: str) -> bool:
    """As the dataset's latest job that had a say wanted it."""
    said = (
        job["builds_ensemble"] for job in manifest.jobs(dataset) if job.get("builds_ensemble") is not None
    )
    return manifest.purpose == CROSS_VALIDATION and next(said, False)


def skipped_outcomes(manifest: Manifest) -> dict[str, str]:
    """Each with its reason."""
    said = (item for run in manifest.runs for item in run["job"].get("skipped", {}).items())
    return {name: reason for name, reason in said if name not in manifest.datasets}
