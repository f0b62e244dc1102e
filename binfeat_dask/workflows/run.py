"""Running a job."""

import time
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from binfeat_dask.analysis.candidates import builds_ensemble
from binfeat_dask.analysis.names import find_pipeline, swapped
from binfeat_dask.errors import InputError
from binfeat_dask.experiment import follow_ups
from binfeat_dask.experiment.job import Job
from binfeat_dask.experiment.plan import Plan, plan_job
from binfeat_dask.experiment.tree import count_steps
from binfeat_dask.methods.registry import NONE
from binfeat_dask.model.ensemble import ENSEMBLE
from binfeat_dask.steps.pipeline import Pipeline
from binfeat_dask.store.cache import Cache
from binfeat_dask.store.manifest import MANIFEST, Manifest
from binfeat_dask.store.replacement import make_way, outdated
from binfeat_dask.store.writer import StoreContents
from binfeat_dask.workflows.cells import CellRunner
from binfeat_dask.workflows.progress import RunLog
from binfeat_dask.workflows.racing import run_cells
from binfeat_dask.workflows.results import Results


def run(
    job: Job | str | Path, client: Any = None, *, pipeline: str | None = None, quiet: bool = False
) -> Results:
    """Compute the job's cells that its store lacks, on the Dask `client` if one is given.

    `pipeline` names one to score on held-out rows and random folds, in place of the winner.
    Ctrl-C stores the finished cells, then raises KeyboardInterrupt.
    """
    started, log = time.monotonic(), RunLog(quiet)
    job = as_job(job)
    with CellRunner(job, client, log) as runner:
        runner.expect(job.steps())
        plans, named = prepare(job, log), None
        if pipeline:
            known = [mine.labels for plan in plans for mine in plan.pipelines]
            known += [ENSEMBLE] * _will_have_ensemble(job)
            named = find_pipeline(pipeline, known + [swapped(labels, 1, NONE) for labels in known])
        if job.replace and (said := make_way(job.store_folder, plans, job.skipped)):
            log.say(said)
        with runner.writing(job.store_folder, plans) as writer:
            run_cells(plans, writer, runner, log, named, meanwhile=_load_summary_kernel)
            results = Results(job.store_folder)
            results.store_summary()
            _follow_up(results, plans, pipeline, runner, log)
    results.n_failed = runner.n_failed
    log.say(
        f"{runner.n_computed:,} cells computed and {runner.n_failed:,} failed "
        f"in {time.monotonic() - started:.1f} s. Results are in {job.store_folder}."
    )
    return results


def _will_have_ensemble(job: Job) -> bool:
    if (said := job.resolved()["builds_ensemble"]) is not None or not (job.store_folder / MANIFEST).exists():
        return bool(said)
    return any(builds_ensemble(Manifest.read(job.store_folder), name) for name in job.specs)


def _load_summary_kernel() -> None:
    import binfeat_dask.metrics._rank_sums  # noqa: F401


def _follow_up(
    results: Results, plans: list[Plan], named: str | None, runner: CellRunner, log: RunLog
) -> None:
    """Run each winner on random folds, on held-out rows and without telling gaps, where those apply."""
    plans = [plan for plan in plans if _has_kin(plan) or plan.dataset.holdout or plan.telling_gaps]
    if not plans:
        return
    verdicts = {verdict.dataset: verdict for verdict in results.judgement(pipeline=named).verdicts}
    on_random_folds = []
    for plan in plans:
        if not (members := verdicts[plan.name].fitted):
            continue
        winner = [pipeline for labels in members if (pipeline := _runnable(results, plan, labels))]
        if len(winner) < len(members):
            log.say(f"{plan.name}: the winner is from an earlier job, which must run to score it further.")
            continue
        if _has_kin(plan):
            log.say(f"{plan.name}: scoring the winner on random folds too.")
            on_random_folds.append(follow_ups.on_random_folds(plan, *winner))
        if folder := follow_ups.holdout_folder(plan.name, plan.dataset):
            log.say(f"{plan.name}: scoring the winner on the held-out rows.")
            runner.run(results.folder / folder, [follow_ups.on_holdout(plan, *winner)])
        if blanked := follow_ups.without_gaps(plan, *winner):
            log.say(f"{plan.name}: scoring the winner without the columns whose gaps go with the class.")
            runner.run(results.folder / follow_ups.WITHOUT_GAPS, [blanked])
    if on_random_folds:
        runner.run(results.folder / follow_ups.RANDOM_FOLDS, on_random_folds)


def _has_kin(plan: Plan) -> bool:
    """If every group is a single row, the folds are random already. Copies are no kin, only a leak."""
    data = plan.dataset
    return bool(data.codebook.group_meaning != "copies" and data.group_codes.max() + 1 < len(data.y))


def _runnable(results: Results, plan: Plan, labels: tuple[str, ...]) -> Pipeline | None:
    """None if this job lacks its columns, or its methods are gone or no longer those that won."""
    if pipeline := next((mine for mine in plan.pipelines if mine.labels == labels), None):
        return pipeline
    manifest = Manifest.read(results.folder)
    try:
        pipeline = manifest.pipeline(labels)
    except InputError:
        return None
    again = replace(plan, pipelines=[pipeline])
    return None if pipeline.baseline or manifest.conflict([again], {(plan.name, *labels)}) else pipeline


def dry_run(job: Job | str | Path, *, quiet: bool = False) -> pd.DataFrame:
    """Check a job and count what running it would compute: the cells, and each kind of shared step."""
    job = as_job(job)
    plans = prepare(job, RunLog(quiet))
    datasets, methods = outdated(job.store_folder, plans, job.skipped) if job.replace else ((), ())
    # A changed method's cells have other ids already.
    lasting = [plan for plan in plans if plan.name not in datasets]
    held, cache = StoreContents(job.store_folder, [] if methods else lasting), Cache(job.store_folder)
    counts = []
    for plan in plans:
        _, in_all = count_steps(plan)
        stored = held.manifest.datasets.get(plan.name) if plan in lasting else None
        race, done = stored.race if plan.entrants and stored else None, held.done if stored else ()
        left = plan.without(race.stopped) if race and job.by in (None, race.by) else plan
        n_cells, steps = count_steps(left, done, lambda step_id: cache.has(step_id) or None)
        counts.append((plan.name, "cells", plan.n_cells, n_cells))
        counts += [(plan.name, step, total, steps[step]) for step, total in in_all.items()]
    return pd.DataFrame(counts, columns=["dataset", "step", "total", "to_run"])


def as_job(job: Job | str | Path) -> Job:
    return job if isinstance(job, Job) else Job.from_source(job)


def prepare(job: Job, log: RunLog) -> list[Plan]:
    plans = plan_job(job)
    for plan in plans:
        log.introduce(plan, bool(job.specs[plan.name].outcomes))
    for name, reason in job.skipped.items():
        log.say(f"{name} is skipped: {reason}")
    return plans
