"""Running each winner on random folds, on held-out rows and without telling gaps, where those apply."""

from dataclasses import replace

from binfeat_dask.errors import InputError
from binfeat_dask.experiment import follow_ups
from binfeat_dask.experiment.plan import Plan
from binfeat_dask.steps.pipeline import Pipeline
from binfeat_dask.store.manifest import Manifest
from binfeat_dask.workflows.cells import CellRunner
from binfeat_dask.workflows.progress import RunLog
from binfeat_dask.workflows.results import Results


def follow_up(
    results: Results, plans: list[Plan], named: str | None, runner: CellRunner, log: RunLog
) -> None:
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
            log.say(
                f"{plan.name}: the winner is from an earlier job. Run that job again for the winner's "
                "further checks, such as on held-out rows."
            )
            continue
        if _has_kin(plan):
            log.say(
                f"{plan.name}: scoring the winner on random folds too, to show what keeping groups whole "
                "changes."
            )
            on_random_folds.append(follow_ups.on_random_folds(plan, *winner))
        if folder := follow_ups.holdout_folder(plan.name, plan.dataset):
            log.say(f"{plan.name}: scoring the winner on the held-out rows.")
            runner.run(results.folder / folder, [follow_ups.on_holdout(plan, *winner)])
        if blanked := follow_ups.without_gaps(plan, *winner):
            log.say(
                f"{plan.name}: scoring the winner without the columns whose missing values go with the "
                "outcome."
            )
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
