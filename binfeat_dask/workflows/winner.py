"""The winner's table: the figures that a paper reports of the model that `predict` delivers."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from binfeat_dask.analysis.choice import Chosen
from binfeat_dask.analysis.performance import measures, performance_table
from binfeat_dask.analysis.verdict import Verdict
from binfeat_dask.data.load import load_column
from binfeat_dask.errors import InputError
from binfeat_dask.metrics.registry import in_words
from binfeat_dask.store.data import names_positive, stored_job
from binfeat_dask.workflows.progress import RunLog
from binfeat_dask.workflows.reload import reload_plan
from binfeat_dask.workflows.results import Results

_MOST_SUBGROUPS = 200


def winner_table(
    results: Results,
    pipeline: str | None = None,
    *,
    dataset: str | None = None,
    by: str | None = None,
    average: str = "macro",
    subgroup: str | Sequence[Any] | None = None,
    cutoff: float | str | None = None,
    min_sensitivity: float | None = None,
    quiet: bool = False,
) -> pd.DataFrame:
    """Sensitivity, specificity, predictive values, AUC and calibration of each dataset's winner.

    `subgroup` is a column, `groups`, or a value for each row. `cutoff` and `min_sensitivity` are as in
    `predict`. `interval` says what `low` and `high` are for, and `note` all that qualifies the figures.
    """
    found = results.chosen(pipeline, dataset, by, average, cutoff, min_sensitivity)
    if pipeline is None:
        warn_if_unfinished(results, [chosen.dataset for _, chosen in found], RunLog(quiet))
    return pd.concat([table_of(verdict, chosen, subgroup) for verdict, chosen in found], ignore_index=True)


def table_of(verdict: Verdict, chosen: Chosen, subgroup: str | Sequence[Any] | None) -> pd.DataFrame:
    stored, subgroups = chosen.stored, None if subgroup is None else _subgroups(chosen, subgroup)
    about = (stored.classes, stored.positive, names_positive(chosen.reader, chosen.dataset))
    parts = {"cross-validation": performance_table(chosen.delivered, *about, subgroups)}
    if held := chosen.on_holdout():
        parts["holdout"] = performance_table(held, *about)
    table = pd.concat(
        {(chosen.dataset, chosen.name, tested_on): part for tested_on, part in parts.items()},
        names=["dataset", "pipeline", "tested_on"],
    )
    table["interval"] = table["interval"].map(chosen.in_words).map(str)
    table["cutoff"] = chosen.risk_model.cutoff or np.nan
    notes = [*verdict.doubts, verdict.call, *verdict.adjustments, *verdict.of_gaps]
    notes += [] if held else holdout_sentences(chosen)
    notes += ["The held-out rows are not broken down by subgroup."] * bool(held and subgroups)
    table["note"] = " ".join(notes)
    table = table.reset_index([0, 1, 2]).reset_index(drop=True)
    return table.drop(columns="subgroup") if subgroup is None else table


def warn_if_unfinished(results: Results, names: list[str], log: RunLog) -> None:
    for row in results.status().itertuples():
        if row.dataset in names and (n_cells := row.failed + row.remaining):
            cells = f"{n_cells:,} cells of {row.dataset}"
            log.say(f"Warning: {cells} are failed or missing, so its winner may change.")


def holdout_sentences(chosen: Chosen) -> list[str]:
    """How the delivered model did on the held-out rows, if there are any."""
    if not chosen.holdout:
        return []
    if not (held := chosen.on_holdout()):
        return [f"{chosen.name} has not scored the held-out rows. Run the job again with it as --pipeline."]
    stored = chosen.stored
    codes = [code for code, label in enumerate(stored.classes) if stored.positive in (None, label)]
    lines = [{name: figure for name, figure, *_ in measures(held, code, held)} for code in codes]
    figures = []
    for name in ("roc_auc", "sensitivity", "specificity", "observed_over_expected")[: 3 + (len(codes) == 1)]:
        mean = np.mean([line[name].value for line in lines])
        text = "undefined" if np.isnan(mean) else lines[0][name].text() if len(codes) == 1 else f"{mean:.3f}"
        figures.append(f"{'mean ' * (len(codes) > 1)}{in_words(name)} {text}")
    said = [f"On the {len(held.row):,} held-out rows, {chosen.name} has {', '.join(figures)}."]
    if not (basis := next(measures(held, codes[0], held))[3]).has_interval or len(codes) == 1:
        words = f"95%, for {chosen.in_words(basis)}" if basis.has_interval else basis
        said.append(f"Intervals of its calls: {words}.")
    if (n_tried := chosen.n_tried_on_holdout) > 1:
        said.append(f"{n_tried} pipelines have now been scored on them, so they are no longer unseen.")
    return said


def _subgroups(chosen: Chosen, subgroup: str | Sequence[Any]) -> list[str | None]:
    reader, name, n_rows = chosen.reader, chosen.dataset, chosen.stored.n_samples
    if isinstance(subgroup, str):
        job, from_python = stored_job(reader, name)
        if from_python:
            raise InputError("this data came from Python, so give the subgroup's values, one for each row.")
        # Refuses a file that has changed, whose rows might be others.
        reload_plan(reader, name, *chosen.members)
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
