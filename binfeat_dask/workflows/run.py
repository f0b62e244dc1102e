"""Running a job."""

import time
from pathlib import Path
from typing import Any

from binfeat_dask.analysis.names import find_pipeline, swapped
from binfeat_dask.experiment.job import Job
from binfeat_dask.experiment.plan import Plan, plan_job
from binfeat_dask.methods.registry import NONE
from binfeat_dask.model.ensemble import ENSEMBLE
from binfeat_dask.store.jobs import builds_ensemble
from binfeat_dask.store.manifest import MANIFEST, Manifest
from binfeat_dask.store.replacement import make_way
from binfeat_dask.workflows.cells import CellRunner
from binfeat_dask.workflows.further_runs import follow_up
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
            n_of_grid = runner.n_computed
            follow_up(results, plans, pipeline, runner, log)
    results.n_failed = runner.n_failed
    n_checks = runner.n_computed - n_of_grid
    checks = f", {n_checks:,} of them to check the winner" * bool(n_checks)
    log.say(
        f"{runner.n_computed:,} cells computed and {runner.n_failed:,} failed "
        f"in {time.monotonic() - started:.1f} s{checks}. Results are in {job.store_folder}."
    )
    return results


def _will_have_ensemble(job: Job) -> bool:
    if (said := job.resolved()["builds_ensemble"]) is not None or not (job.store_folder / MANIFEST).exists():
        return bool(said)
    return any(builds_ensemble(Manifest.read(job.store_folder), name) for name in job.specs)


def _load_summary_kernel() -> None:
    import binfeat_dask.metrics._rank_sums  # noqa: F401


def as_job(job: Job | str | Path) -> Job:
    return job if isinstance(job, Job) else Job.from_source(job)


def prepare(job: Job, log: RunLog) -> list[Plan]:
    plans = plan_job(job)
    for plan in plans:
        log.introduce(plan, bool(job.specs[plan.name].outcomes))
    for name, reason in job.skipped.items():
        log.say(f"{name} is skipped: {reason}")
    return plans
