"""Counting what a job would compute, without running it."""

from pathlib import Path

import pandas as pd

from binfeat_dask.experiment.job import Job
from binfeat_dask.experiment.tree import count_steps
from binfeat_dask.store.cache import Cache
from binfeat_dask.store.contents import StoreContents
from binfeat_dask.store.replacement import outdated
from binfeat_dask.workflows.progress import RunLog
from binfeat_dask.workflows.run import as_job, prepare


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
