"""Scoring a new file with a stored pipeline."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from binfeat_dask.analysis.performance import performance_table
from binfeat_dask.data.new_rows import read_new_rows
from binfeat_dask.errors import InputError
from binfeat_dask.experiment.job import Job
from binfeat_dask.model.risk import OutOfFold
from binfeat_dask.store.data import names_positive
from binfeat_dask.workflows.progress import RunLog
from binfeat_dask.workflows.refit import refit
from binfeat_dask.workflows.results import Results
from binfeat_dask.workflows.winner import warn_if_unfinished

_OF_TRAINING = ("positive", "drop", "keep", "groups", "where", "holdout", "baseline")


@dataclass(frozen=True)
class Prediction:
    # For each new row: `id`, `predicted`, `risk`, a `note` if any row has one, and `label` if it is given.
    rows: pd.DataFrame
    # As the winner's table, over the labelled rows; None if there are none.
    performance: pd.DataFrame | None


def predict(
    results: Results,
    file: str | Path,
    pipeline: str | None = None,
    *,
    dataset: str | None = None,
    by: str | None = None,
    cutoff: float | str | None = None,
    min_sensitivity: float | None = None,
    quiet: bool = False,
    **data: Any,
) -> Prediction:
    """Refit the winner, or a named pipeline, on all rows and score a file. `data` says how to read that."""
    log = RunLog(quiet)
    if unused := [name for name in _OF_TRAINING if data.get(name)]:
        raise InputError(f"--{unused[0]} was settled in training, and every new row is scored. Leave it out.")
    if not Path(file).is_file():
        raise InputError(f"there is no file {str(file)!r}. Check the path.")
    (spec,) = Job.from_source(file, **data).datasets.values()
    ((verdict, chosen),) = results.chosen(
        pipeline, dataset, by, "macro", cutoff, min_sensitivity, only_one=True
    )
    (model, changes), reader, dataset = refit(chosen), chosen.reader, chosen.dataset
    codebook = model.codebook_
    if pipeline is None:
        warn_if_unfinished(results, [dataset], log)
    new = read_new_rows(codebook, spec, used=model.columns_used_)
    positive = f"risk is that of {codebook.positive}" if codebook.positive else "each class has its risk"
    lines = [*verdict.doubts, f"Refitted {chosen.name} on all rows; {positive}.", verdict.call, *changes]
    for line in dict.fromkeys([*lines, *verdict.of_gaps, *verdict.adjustments, *model.notes_, *new.notices]):
        log.say(line)
    trained = reader.query("SELECT id FROM rows WHERE dataset = ?", [dataset])["id"].to_pylist()
    if n_seen := len(set(trained).intersection(new.ids or ())):
        log.say(
            f"Warning: {n_seen:,} ids are also in the training data. A sample seen before scores too well."
        )

    y_pred, risks = model.risk_model_.answer(*model.model_.answer(new.X))
    y_pred = np.where(new.is_empty, -1, y_pred)
    risks = np.where(new.is_empty[:, None], np.nan, risks)
    labels = np.array([*codebook.classes, None])
    rows = pd.DataFrame({"id": new.ids or np.arange(len(y_pred)) + 1, "predicted": labels[y_pred]})
    for code, label in enumerate(codebook.classes):
        if codebook.positive in (None, label):
            rows["risk" if codebook.positive else f"risk_{label}"] = risks[:, code]
    if any(new.notes):
        rows["note"] = new.notes
    if new.y is None or not len(known := np.flatnonzero((new.y >= 0) & ~new.is_empty)):
        return Prediction(rows, None)
    once = np.zeros(len(known), int)
    # Rows with one id are of one subject, and count once in an interval.
    unit = pd.factorize(rows["id"], use_na_sentinel=False)[0][known]
    is_grouped = len(set(unit)) < len(unit)
    scored = OutOfFold(known, once, once, unit, new.y[known], y_pred[known], risks[known], True, is_grouped)
    table = performance_table(scored, codebook.classes, codebook.positive, names_positive(reader, dataset))
    return Prediction(rows.assign(label=labels[new.y]), table.drop(columns="subgroup"))
