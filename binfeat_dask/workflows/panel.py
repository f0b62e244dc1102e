"""Finding how few of the user's columns are enough, and the model on them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from binfeat_dask.analysis.intervals import Estimate
from binfeat_dask.analysis.panel_choice import PanelColumn
from binfeat_dask.analysis.panel_size import choose_size
from binfeat_dask.data.wording import count, some
from binfeat_dask.engine.executor import Executor
from binfeat_dask.errors import InputError, RunError
from binfeat_dask.experiment import follow_ups
from binfeat_dask.experiment.job import Job
from binfeat_dask.experiment.plan import Plan
from binfeat_dask.experiment.splits import whole_split
from binfeat_dask.experiment.tree import Tree
from binfeat_dask.methods.registry import METHODS
from binfeat_dask.model.equation import Equation
from binfeat_dask.packed import column_spans
from binfeat_dask.steps.clean import clean
from binfeat_dask.steps.pipeline import Pipeline
from binfeat_dask.steps.steering import Steering
from binfeat_dask.steps.step import Step
from binfeat_dask.steps.values import Fold, Ranking
from binfeat_dask.store.contents import StoreContents
from binfeat_dask.store.jobs import stored_job
from binfeat_dask.store.reader import PANEL, Reader
from binfeat_dask.text import first_few
from binfeat_dask.workflows.cells import CellRunner
from binfeat_dask.workflows.printed_model import equation_of
from binfeat_dask.workflows.progress import RunLog
from binfeat_dask.workflows.reload import reload_plan
from binfeat_dask.workflows.results import Results
from binfeat_dask.workflows.validating import validation_sentences
from binfeat_dask.workflows.winner import warn_if_unfinished

_SIZES, _LARGEST_SIZE, _ITEMS_ON_A_CARD = (1, 2, 3, 5, 8, 13, 21, 34), 200, 8
_LEAST_CORRELATION, _MOST_STAND_INS = 0.7, 5


@dataclass(frozen=True)
class Panel:
    # The number of columns; None if no size seems enough, and none was asked for.
    size: int | None
    # Whether its loss is shown to be under 0.02, with 90% confidence.
    is_enough: bool
    sentences: list[str]
    # For each size: its AUC, what it loses to the winner, and the columns that it adds.
    sizes: pd.DataFrame
    # For each of the panel's columns: how often folds chose it, and what could stand in for it.
    columns: pd.DataFrame
    equation: Equation | None
    # The AUC to expect of it, with a 95% interval.
    corrected: Estimate | None


def panel(
    results: Results,
    client: Any = None,
    *,
    dataset: str | None = None,
    include: str | Sequence[str] = (),
    exclude: str | Sequence[str] = (),
    size: int | None = None,
    points: bool = False,
    workers: int | None = None,
    scheduler: str | None = None,
    quiet: bool = False,
) -> Panel:
    """Score models of 1, 2, 3, 5, 8... columns on the store's folds, and name the smallest that is enough.

    `include` and `exclude` name columns to force in and keep out. `size` settles the size, and `points` makes
    each model a card. The store's winner stays as it is, and the pipeline `panel` now names this model.
    """
    ((verdict, winner),), log = results.chosen(dataset=dataset, only_one=True), RunLog(quiet)
    name, steering = verdict.dataset, Steering.of({"include": include, "exclude": exclude})
    if verdict.corrected_auc is None:
        raise InputError(
            f"{name} has too few cases in its test folds to compare AUCs. Run it with fewer --folds."
        )
    warn_if_unfinished(results, [name], log)
    plan = reload_plan(winner.reader, name, winner.members[0])
    whole = clean(whole_split(len(plan.dataset.y), plan.seed), plan.dataset, steering=steering)
    _check_forced(plan, whole, steering)
    pipelines = {k: _pipeline(k, steering, points) for k in _sizes(whole, size, points)}
    plan = replace(plan, pipelines=[*pipelines.values()], purpose=PANEL)
    job = Job(
        **stored_job(winner.reader, name)[0].model_dump() | {"workers": workers, "scheduler": scheduler}
    )
    with CellRunner(job, client, log) as runner:
        _run(runner, results, plan)
        reader, labels = Reader(results.folder, PANEL), {k: one.labels for k, one in pipelines.items()}
        choice = choose_size(reader, verdict, winner, labels, size)
        ranking = _ranking(plan, runner.executor)
        for before, one in zip([0, *pipelines], choice.sizes, strict=False):
            one.adds = [names[0] for names in ranking.names[before : one.size]]
        if chosen := choice.chosen:
            choice.columns = _columns(reader, name, pipelines[chosen.size], whole, ranking)
            if folder := follow_ups.holdout_folder(name, plan.dataset):
                runner.run(results.folder / folder, [follow_ups.on_holdout(plan, pipelines[chosen.size])])
    choice.write(reader)
    sentences, equation = choice.sentences, None
    if chosen:
        ((of_panel, model),) = results.chosen(PANEL, name)
        added = validation_sentences(of_panel, model.reader)
        sentences, equation = added.alarms + sentences + added.remarks, equation_of(model)
    size, tables = chosen.size if chosen else None, (choice.by_size, choice.by_column)
    return Panel(size, choice.is_enough, sentences, *tables, equation, choice.corrected)


def _check_forced(plan: Plan, whole: Fold, steering: Steering) -> None:
    columns, kept = plan.dataset.columns, {name for names in whole.columns.names for name in names}
    if constant := [columns[at] for at in steering.positions(columns)[0] if columns[at] not in kept]:
        raise InputError(f"--include names {some(constant)}, whose values are all the same. Leave it out.")


def _sizes(whole: Fold, asked: int | None, points: bool) -> list[int]:
    """Up to as many as there are columns, or cases."""
    least, n_columns = max(whole.n_forced, 1), len(whole.columns.names)
    if least > (most := min(n_columns, _LARGEST_SIZE)):
        raise InputError(f"--include names {least:,} columns, and a panel has {most} at most. Name fewer.")
    if asked is not None and not least <= asked <= most:
        raise InputError(
            f"--size cannot be {asked}. Here a panel has from {least} to {count(most, 'column')}."
        )
    usual = min(n_columns, _ITEMS_ON_A_CARD if points else _SIZES[-1])
    sizes = (
        size for size in (*_SIZES, usual) if least < size <= min(usual, np.bincount(whole.y_train).min())
    )
    return sorted({least, *sizes, asked or least})


def _pipeline(size: int, steering: Steering, points: bool) -> Pipeline:
    selector = Step(METHODS["forward"], {"k": size} | {key: v for key, v in steering._asdict().items() if v})
    card = Step(METHODS["points"], {"k": max(size, _ITEMS_ON_A_CARD)})
    return Pipeline((selector,), None, card if points else Step(METHODS["logistic"]))


def _run(runner: CellRunner, results: Results, plan: Plan) -> None:
    folder = results.folder / PANEL
    try:
        StoreContents(folder, [plan])
    except InputError as error:
        raise InputError(
            f"the earlier panels in {folder} cannot be added to. Move that folder away."
        ) from error
    runner.run(folder, [plan])
    if runner.n_failed:
        raise RunError(
            f"{runner.n_failed:,} cells of the panel failed, so no size is named. Mend the cause above."
        )


def _ranking(plan: Plan, executor: Executor) -> Ranking:
    """The order in which all rows choose the columns."""
    tree = Tree(plan, whole_split(len(plan.dataset.y), plan.seed), is_stored=False)
    return executor.results(tree.selection(plan.pipelines[-1]).parents[1:])[0]


def _columns(
    reader: Reader, name: str, pipeline: Pipeline, whole: Fold, ranking: Ranking
) -> list[PanelColumn]:
    (step,), stored = pipeline.extractors, reader.manifest.datasets[name]
    counted = reader.query(
        "SELECT feature, count(*) FROM features WHERE dataset = ? AND selector = ? AND rank <= ? GROUP BY 1",
        [name, step.without("k").label, step.k],
    )
    chosen = dict(zip(*(column.to_pylist() for column in counted.columns), strict=True))
    order, found = ranking.order[: step.k], []
    for column, all_r in _correlations(whole, order).drop(order).round(9)[order].items():
        close = all_r[all_r.abs() >= _LEAST_CORRELATION].sort_values(key=abs, ascending=False, kind="stable")
        first, *equal = whole.columns.names[column]
        others = [f"{other} (equal)" for other in equal]
        others += [f"{other} ({r:.2f})" for at, r in close.items() for other in whole.columns.names[at]]
        listed, n_folds = first_few(others, _MOST_STAND_INS), stored.folds * stored.repeats
        found.append(PanelColumn(column=first, chosen=chosen.get(first, 0), folds=n_folds, stand_ins=listed))
    return found


def _correlations(whole: Fold, chosen: np.ndarray) -> pd.DataFrame:
    """Of every column with the chosen ones. A category is as close as its closest level, and has no sign."""

    def standardised(positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        columns = whole.columns.take(positions)
        X = columns.encode(whole.X_train.take(positions, axis=1))
        X -= X.mean(axis=0)
        return X / np.linalg.norm(X, axis=0).clip(1e-300), positions[columns.origins()[0]]

    (own, of_own), is_category = standardised(chosen), whole.columns.n_levels > 0
    every, parts = np.arange(len(is_category)), []
    for X, sources in (standardised(every[span]) for span in column_spans(*whole.X_train.shape)):
        r, is_unsigned = X.T @ own, is_category[sources, None] | is_category[of_own]
        parts.append(pd.DataFrame(np.where(is_unsigned, np.abs(r), r), sources, of_own))
    return pd.concat(parts).groupby(level=0).max().T.groupby(level=0).max().T
