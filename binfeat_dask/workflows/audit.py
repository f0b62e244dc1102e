"""How much each common mistake would add to a pipeline's score."""

from pathlib import Path
from typing import Any

import pandas as pd

from binfeat_dask.analysis.summary import summarize
from binfeat_dask.data.wording import count
from binfeat_dask.errors import InputError
from binfeat_dask.experiment.audit_size import USUAL_SHUFFLES, AuditSize, needed_size
from binfeat_dask.experiment.follow_ups import AUDIT
from binfeat_dask.experiment.grids import GRIDS
from binfeat_dask.experiment.job import Job
from binfeat_dask.experiment.leaks import PROTOCOLS, RIGHT, Trial, audit_trials
from binfeat_dask.experiment.plan import Plan
from binfeat_dask.store.reader import Reader
from binfeat_dask.store.schemas import PIPELINE
from binfeat_dask.workflows.cells import CellRunner
from binfeat_dask.workflows.progress import RunLog
from binfeat_dask.workflows.run import as_job, prepare

_METRICS = ["accuracy", "balanced_accuracy", "roc_auc"]
_USUAL = {"extractors": "none", "oversamplers": "smote", "classifiers": "rf"}
_EVERY_MISTAKE = _USUAL | {"extractors": "none,chi2(k=10),pca"}


def audit(
    job: Job | str | Path, client: Any = None, *, shuffles: int | None = None, quiet: bool = False
) -> pd.DataFrame:
    """Score the job's pipelines the right way and under each mistake, on true and on shuffled labels.

    The `_added` columns are a score less the right way's. The cells go to `audit/` in the job's store.
    Unless `folds`, `repeats` or `shuffles` ask for more, a large table runs only as many as it needs.
    """
    if shuffles is not None and not 1 <= shuffles <= 100:
        raise InputError(f"shuffles cannot be {shuffles}. Give a number from 1 to 100.")
    job = as_job(job)
    unnamed = [axis for axis in _USUAL if getattr(job, axis) is None and job.grid not in GRIDS]
    usual = _EVERY_MISTAKE if len(unnamed) == len(_USUAL) else _USUAL
    log = RunLog(quiet)
    job = job.model_copy(update={axis: usual[axis] for axis in unnamed})
    folder = job.store_folder / AUDIT
    with CellRunner(job, client, log) as runner:
        runner.expect(job.steps())
        plans, run = prepare(job, log), runner.executor.results
        sizes = {plan: _size(job, plan, shuffles, log) for plan in plans}
        trials = [trial for plan in plans for trial in audit_trials(plan, sizes[plan], run, log.say)]
        # Two trials can come to the same rows and folds, such as two selectors that agree.
        merged = {trial.plan.name: trial.plan for trial in trials}
        for trial in trials:
            known = merged[trial.plan.name].pipelines
            known += [trial.rest] * (trial.rest not in known)
        runner.run(folder, list(merged.values()))
    return _tabulate(Reader(folder), trials)


def _size(job: Job, plan: Plan, shuffles: int | None, log: RunLog) -> AuditSize:
    needed, is_asked = needed_size(plan), job.folds or job.specs[plan.name].folds or job.repeats > 1
    size = AuditSize(plan.n_folds if is_asked else needed.folds, shuffles or needed.shuffles)
    if size != (plan.n_folds, shuffles or USUAL_SHUFFLES):
        log.say(
            f"{plan.name} is large, so {size.folds} of its {plan.n_folds} folds and "
            f"{count(size.shuffles, 'shuffle')} test enough rows. For more, give --folds and --shuffles."
        )
    return size


def _tabulate(reader: Reader, trials: list[Trial]) -> pd.DataFrame:
    ranking = summarize(reader, "accuracy", "macro").set_index(["dataset", *PIPELINE])
    scores = ranking[_METRICS].where(ranking["status"] == "complete").to_dict("index")
    table = pd.DataFrame(
        {
            "dataset": trial.dataset,
            **dict(zip(PIPELINE, trial.pipeline.labels, strict=True)),
            "positive": trial.plan.dataset.positive,
            "labels": "shuffled" if trial.is_shuffled else "true",
            "protocol": trial.protocol,
            **scores[trial.plan.name, *trial.rest.labels],
        }
        for trial in trials
    )
    case = ["dataset", *PIPELINE, "positive", "labels"]
    table = table.groupby([*case, "protocol"], sort=False, dropna=False).mean(skipna=False).reset_index()
    right = table[case].merge(table[table["protocol"] == RIGHT], how="left", on=case)
    for metric in _METRICS:
        added = (table[metric] - right[metric]).where(table["protocol"] != RIGHT)
        table.insert(table.columns.get_loc(metric) + 1, f"{metric}_added", added)
    order = pd.DataFrame(
        {
            "pipeline": table.groupby(["dataset", *PIPELINE], sort=False).ngroup(),
            "is_shuffled": table["labels"] != "true",
            "protocol": table["protocol"].map(PROTOCOLS.index),
        }
    )
    return table.loc[order.sort_values(list(order)).index].reset_index(drop=True)
