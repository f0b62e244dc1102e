"""Scoring a new file with a stored pipeline."""

import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from binfeat_dask.analysis.names import pipeline_name
from binfeat_dask.analysis.out_of_fold import OutOfFold
from binfeat_dask.analysis.performance import performance_table
from binfeat_dask.analysis.summary import DEFAULT_METRIC
from binfeat_dask.data.new_rows import read_new_rows
from binfeat_dask.errors import DataWarning, InputError
from binfeat_dask.experiment.job import Job
from binfeat_dask.store.reader import Reader
from binfeat_dask.workflows.progress import RunLog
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
    by: str = DEFAULT_METRIC,
    min_sensitivity: float | None = None,
    insist: bool = False,
    quiet: bool = False,
    **data: Any,
) -> Prediction:
    """Refit the winner, or a named pipeline, on all rows and score a file. `data` says how to read that."""
    log, reader = RunLog(quiet), Reader(results.folder)
    if unused := [name for name in _OF_TRAINING if data.get(name)]:
        raise InputError(f"--{unused[0]} was settled in training, and every new row is scored. Leave it out.")
    if not Path(file).is_file():
        raise InputError(f"there is no file {str(file)!r}. Check the path.")
    (spec,) = Job.from_source(file, **data).datasets.values()
    with warnings.catch_warnings(record=True, action="always", category=DataWarning) as caught:
        model = results.pipeline(pipeline, dataset=dataset, by=by, min_sensitivity=min_sensitivity)
    changes = [str(warning.message) for warning in caught if warning.category is DataWarning]
    dataset, codebook = dataset or next(iter(reader.manifest.datasets)), model.codebook_
    if pipeline is None:
        warn_if_unfinished(results, [dataset], log)
    new = read_new_rows(codebook, spec, insist=insist, used=model.columns_used_)
    positive = f"risk is that of {codebook.positive}" if codebook.positive else "each class has its risk"
    name = pipeline_name((model.extractor, model.oversampler, model.classifier))
    for line in (f"Refitted {name} on all rows; {positive}.", *changes, *model.notes_, *new.notices):
        log.say(line)
    trained = reader.query("SELECT id FROM rows WHERE dataset = ?", [dataset])["id"].to_pylist()
    if n_seen := len(set(trained).intersection(new.ids or ())):
        log.say(
            f"Warning: {n_seen:,} ids are also in the training data. A sample seen before scores too well."
        )

    y_pred, scores = model.model_.answer(new.X)
    y_pred = np.where(new.is_empty, -1, y_pred)
    risks = np.where(new.is_empty[:, None], np.nan, model.recalibration_(scores))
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
    scored = OutOfFold(known, once, once, known, new.y[known], y_pred[known], scores[known], False)
    table = performance_table(scored, codebook.classes, codebook.positive, model.positive is not None)
    return Prediction(rows.assign(label=labels[new.y]), table.drop(columns="subgroup"))
