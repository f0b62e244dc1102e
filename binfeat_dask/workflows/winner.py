"""The winner's table: the figures that a paper reports of one pipeline."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from binfeat_dask.analysis.choice import chosen_pipelines, complete_pipelines, holdout_store
from binfeat_dask.analysis.names import pipeline_name
from binfeat_dask.analysis.out_of_fold import OutOfFold
from binfeat_dask.analysis.performance import performance_table
from binfeat_dask.analysis.summary import DEFAULT_METRIC, labels_of, summarize
from binfeat_dask.analysis.verdict import in_words
from binfeat_dask.data.load import load_column
from binfeat_dask.errors import InputError
from binfeat_dask.experiment import follow_ups
from binfeat_dask.store.data import names_positive, reload_plan, stored_job
from binfeat_dask.store.reader import Reader
from binfeat_dask.workflows.cells import CellRunner
from binfeat_dask.workflows.progress import RunLog
from binfeat_dask.workflows.results import Results

_MOST_SUBGROUPS = 200


def winner_table(
    results: Results,
    pipeline: str | None = None,
    *,
    dataset: str | None = None,
    by: str = DEFAULT_METRIC,
    average: str = "macro",
    subgroup: str | Sequence[Any] | None = None,
    min_sensitivity: float | None = None,
    client: Any = None,
    quiet: bool = False,
) -> pd.DataFrame:
    """Sensitivity, specificity, predictive values and AUC, with 95% intervals, of each dataset's winner.

    `subgroup` is a column, `groups`, or a value for each row. `min_sensitivity` runs the pipeline again,
    with each fold's cut-off chosen on its training rows.
    """
    reader, tables = Reader(results.folder), []
    chosen = chosen_pipelines(reader, pipeline, dataset, by, average)
    if pipeline is None:
        warn_if_unfinished(results, list(chosen), RunLog(quiet))
    for name, labels in chosen.items():
        subgroups = None if subgroup is None else _subgroups(reader, name, labels, subgroup)
        source = reader
        if min_sensitivity is not None:
            source, labels = _run_at(min_sensitivity, reader, name, labels, client, RunLog(quiet))
        parts = {"cross-validation": _table(source, name, labels, subgroups)}
        if (held := holdout_store(reader, name)) and labels in complete_pipelines(held):
            parts["holdout"] = _table(held, name, labels, None)
        for tested_on, table in parts.items():
            identity = {"dataset": name, "pipeline": pipeline_name(labels), "tested_on": tested_on}
            tables.append(pd.DataFrame(identity, table.index).join(table))
    table = pd.concat(tables, ignore_index=True)
    return table.drop(columns="subgroup") if subgroup is None else table


def warn_if_unfinished(results: Results, names: list[str], log: RunLog) -> None:
    for name, total, done in results.status()[["dataset", "total", "done"]].itertuples(index=False):
        if name in names and done < total:
            log.say(
                f"Warning: {total - done:,} cells of {name} are failed or missing, so its winner may change."
            )


def _table(
    source: Reader, name: str, labels: tuple[str, ...], subgroups: list[str | None] | None
) -> pd.DataFrame:
    stored, scored = source.manifest.datasets[name], OutOfFold.read(source, name, labels)
    return performance_table(scored, stored.classes, stored.positive, names_positive(source, name), subgroups)


def _run_at(
    least: float, reader: Reader, name: str, labels: tuple[str, ...], client: Any, log: RunLog
) -> tuple[Reader, tuple[str, ...]]:
    plan = reload_plan(reader, name, labels)
    plan = follow_ups.at_min_sensitivity(plan, plan.pipelines[0], least)
    folder = reader.folder / follow_ups.MIN_SENSITIVITY
    with CellRunner(stored_job(reader, name)[0], client, log) as runner:
        runner.run(folder, [plan])
    if runner.n_failed:
        raise InputError(f"{runner.n_failed} folds failed to choose a cut-off. Name another pipeline.")
    return Reader(folder), plan.pipelines[0].labels


def holdout_sentences(
    results: Results, by: str = DEFAULT_METRIC, average: str = "macro"
) -> dict[str, list[str]]:
    """For each dataset with a holdout, how its winner did there."""
    reader, said = Reader(results.folder), {}
    for name in reader.manifest.datasets:
        if not (held := holdout_store(reader, name)):
            continue
        winner = next(verdict.winner for verdict in results.verdicts(by, average) if verdict.dataset == name)
        scores = summarize(held, "accuracy", average).query("status == 'complete'")
        if winner is None or winner not in (tried := labels_of(scores)):
            said[name] = ["They were scored only with the winner by balanced accuracy, when a run ended."]
            continue
        row = scores.iloc[tried.index(winner)]
        figures = ", ".join(
            f"{in_words(metric)} {'undefined' if pd.isna(row[metric]) else f'{row[metric]:.3f}'}"
            for metric in ("balanced_accuracy", "sensitivity", "specificity", "roc_auc")
        )
        n_rows = held.manifest.datasets[name].n_samples - reader.manifest.datasets[name].n_samples
        said[name] = [f"On the {n_rows:,} held-out rows, {pipeline_name(winner)} has {figures}."]
        if len(tried) > 1:
            said[name].append(
                f"{len(tried)} winners have now been scored on them, so they are no longer unseen."
            )
    return said


def _subgroups(
    reader: Reader, name: str, labels: tuple[str, ...], subgroup: str | Sequence[Any]
) -> list[str | None]:
    n_rows = reader.manifest.datasets[name].n_samples
    if isinstance(subgroup, str):
        job, from_python = stored_job(reader, name)
        if from_python:
            raise InputError("this data came from Python, so give the subgroup's values, one for each row.")
        # Refuses a file that has changed, whose rows might be others.
        reload_plan(reader, name, labels)
        subgroup = load_column(name, job.datasets[name], subgroup)
    values = [None if pd.isna(value) else str(value) for value in subgroup]
    if len(values) != n_rows:
        raise InputError(f"the subgroup has {len(values):,} values for {n_rows:,} rows. Give one a row.")
    if len(set(values)) > _MOST_SUBGROUPS:
        raise InputError(
            f"the subgroup has {len(set(values)):,} different values, and the limit is {_MOST_SUBGROUPS}. "
            "Name a column of bands or sites."
        )
    return values
