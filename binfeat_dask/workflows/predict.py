"""Scoring a new file, with a store's model or an exported one."""

import sys
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from binfeat_dask.data.new_rows import NewRows
from binfeat_dask.errors import InputError
from binfeat_dask.experiment.job import Job
from binfeat_dask.model.file import load_model
from binfeat_dask.model.risk import OutOfFold
from binfeat_dask.model.standalone import StandaloneModel
from binfeat_dask.steps.cutoff import Rule
from binfeat_dask.text import printable

if TYPE_CHECKING:
    from binfeat_dask.workflows.results import Results

_OF_TRAINING = ("positive", "drop", "keep", "groups", "where", "holdout", "baseline")


@dataclass(frozen=True)
class Prediction:
    # For each new row: `id`, `predicted`, `risk`, `raised_by` and `lowered_by` if they were asked for, a
    # `note` if any row has one, and `label` if it is given.
    rows: pd.DataFrame
    # As the winner's table, over the labelled rows; None if there are none.
    performance: pd.DataFrame | None


def predict(
    results: "Results | StandaloneModel | str | Path",
    file: str | Path,
    pipeline: str | None = None,
    *,
    dataset: str | None = None,
    by: str | None = None,
    cutoff: float | str | None = None,
    min_sensitivity: float | None = None,
    shift_intercept: float | None = None,
    explain: bool = False,
    quiet: bool = False,
    **data: Any,
) -> Prediction:
    """Score a file with a store's winner or named pipeline, or a model file. `data` says how to read it."""

    def say(*lines: str) -> None:
        for line in () if quiet else dict.fromkeys(lines):
            print(printable(line), file=sys.stderr)

    if unused := [name for name in _OF_TRAINING if data.get(name)]:
        raise InputError(f"--{unused[0]} was settled in training, and every new row is scored. Leave it out.")
    if not Path(file).is_file():
        raise InputError(f"there is no file {str(file)!r}. Check the path.")
    (spec,) = Job.from_source(file, **data).datasets.values()
    if isinstance(results, str | Path) and not Path(results).is_dir():
        results = load_model(results)
    if isinstance(results, StandaloneModel):
        if pipeline or dataset or by:
            raise InputError(
                "a model file holds one model. Give --pipeline, --dataset and --by to binfeat export."
            )
        model, trained = results.cut_at(Rule.asked(cutoff, min_sensitivity)), set[str]()
        lead = f"Using {model.card.name}"
    else:
        from binfeat_dask.workflows.kept import from_store

        model, lead, trained = from_store(results, pipeline, dataset, by, cutoff, min_sensitivity, quiet)
    model = replace(model, risk_model=model.risk_model.shifted(shift_intercept))
    new, book = model.read(spec), model.codebook
    positive = f"risk is that of {book.positive}" if book.positive else "each class has its risk"
    say(*model.card.doubts, f"{lead}; {positive}.", *model.notes, *new.notices)
    if trained and (n_seen := len(trained.intersection(new.ids or ()))):
        say(f"Warning: {n_seen:,} ids are also in the training data. A sample seen before scores too well.")

    y_pred, risks = model.answer(new.X)
    y_pred = np.where(new.is_empty, -1, y_pred)
    risks = np.where(new.is_empty[:, None], np.nan, risks)
    labels = np.array([*book.classes, None])
    rows = pd.DataFrame({"id": new.ids or np.arange(len(y_pred)) + 1, "predicted": labels[y_pred]})
    for code, label in enumerate(book.classes):
        if book.positive in (None, label):
            rows["risk" if book.positive else f"risk_{label}"] = risks[:, code]
    if explain:
        say(model.explainer.method)
        rows = rows.join(model.explainer.table(new.X).mask(pd.Series(new.is_empty), "", axis=0))
    if any(new.notes):
        rows["note"] = new.notes
    if new.y is None or not ((new.y >= 0) & ~new.is_empty).any():
        return Prediction(rows, None)
    return Prediction(rows.assign(label=labels[new.y]), _measured(model, new, rows["id"], y_pred, risks))


def _measured(
    model: StandaloneModel, new: NewRows, ids: pd.Series, y_pred: np.ndarray, risks: np.ndarray
) -> pd.DataFrame:
    # Scoring alone does without these imports.
    from binfeat_dask.analysis.performance import performance_table

    assert new.y is not None
    known, book = np.flatnonzero((new.y >= 0) & ~new.is_empty), model.codebook
    once = np.zeros(len(known), int)
    # Rows with one id are of one subject, and count once in an interval.
    unit = pd.factorize(ids, use_na_sentinel=False)[0][known]
    is_grouped = len(set(unit)) < len(unit)
    scored = OutOfFold(known, once, once, unit, new.y[known], y_pred[known], risks[known], True, is_grouped)
    table = performance_table(scored, book.classes, book.positive, model.card.names_positive)
    return table.drop(columns="subgroup")
