"""Running a job's cells, in rounds where its pipelines race.

Each stop follows from the seed and stored predictions, so a killed race goes on as it would have.
"""

from collections.abc import Callable

from binfeat_dask.analysis.dropping import trailing
from binfeat_dask.analysis.predictions import Labels
from binfeat_dask.analysis.verdict_figures import defined
from binfeat_dask.experiment.plan import Plan
from binfeat_dask.experiment.rounds import rounds_of
from binfeat_dask.experiment.tree import cells_by_split
from binfeat_dask.metrics.definitions import metric_names
from binfeat_dask.store.jobs import ranking_metric
from binfeat_dask.store.reader import Reader
from binfeat_dask.store.stops import Race, Stop
from binfeat_dask.store.writer import Writer
from binfeat_dask.workflows.cells import CellRunner
from binfeat_dask.workflows.progress import RunLog


def run_cells(
    plans: list[Plan],
    writer: Writer,
    runner: CellRunner,
    log: RunLog,
    named: Labels | None = None,
    meanwhile: Callable[[], object] | None = None,
) -> None:
    """First all that does not race. The `named` pipeline runs on every fold, even if it is stopped."""
    runner.compute([plan.without(plan.entrants) for plan in plans], writer, meanwhile)
    for plan in plans:
        race = writer.manifest.datasets[plan.name].race
        if plan.entrants:
            race = _race(plan, race, writer, runner, log)
        if race:
            ran = {one.labels for one in plan.pipelines} - (set(plan.entrants) - {named})
            if named in race.stopped and named in plan.entrants:
                runner.compute([plan.only({named})], writer)
            writer.record(plan.name, race.without(ran))


def _race(plan: Plan, earlier: Race | None, writer: Writer, runner: CellRunner, log: RunLog) -> Race:
    by = ranking_metric(writer.manifest, None)
    stops = earlier.stops if earlier and earlier.by == by else []
    race = Race(by=by, entrants=plan.entrants, stops=stops)
    last_judged = max((stop.round for stop in stops), default=0)
    for number, round_ in enumerate(rounds_of(plan), 1):
        if not any(cells_by_split(plan.only(race.running), writer.done)):
            break
        log.say(f"{plan.name}: round {number}, {len(race.running):,} pipelines race on {round_.words}.")
        part = round_.plan.without(race.stopped)
        if not round_.folder:
            runner.compute([part.only(race.running)], writer)
        elif number > last_judged:
            runner.run(writer.folder / round_.folder, [part])
        if round_.n_folds and number > last_judged:
            rivals = [one.labels for one in part.pipelines if not one.baseline]
            reader = Reader(writer.folder / round_.folder)
            behind = trailing(reader, plan.name, rivals, round_.n_folds, metric_names(by), round_.margin)
            race.stops += [
                Stop(pipeline=labels, round=number, after=round_.words, score=defined(own), leader_score=best)
                for labels, own, best in behind
                if labels in race.entrants
            ]
            writer.record(plan.name, race)
    return race
