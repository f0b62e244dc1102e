"""Scoring a new file, with a store's model or an exported one."""

import sys
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from binfeat_dask.data.dataset import Dataset
from binfeat_dask.errors import InputError
from binfeat_dask.experiment.job import Job
from binfeat_dask.model.file import load_model
from binfeat_dask.model.standalone import StandaloneModel
from binfeat_dask.steps.call_rule import Rule
from binfeat_dask.text import printable

if TYPE_CHECKING:
    from binfeat_dask.analysis.model_validation import Validation
    from binfeat_dask.workflows.results import Results

_OF_TRAINING = ("positive", "drop", "keep", "where", "holdout", "baseline")


@dataclass(frozen=True)
class Prediction:
    # For each new row: `id`, `predicted`, `risk`, `raised_by` and `lowered_by` if they were asked for, a
    # `note` if any row has one, and `label` if it is given.
    rows: pd.DataFrame
    model: StandaloneModel
    # The file's name, and what was noticed in reading it.
    source: str
    warnings: tuple[str, ...]
    # Over the labelled rows, if there are any.
    validation: "Validation | None" = None
    # Those rows, coded as in training, if they may be patients, whom a report describes.
    labelled: Dataset | None = None

    @property
    def performance(self) -> pd.DataFrame | None:
        """As the winner's table."""
        return self.validation and self.validation.table("performance")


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
    subgroup: str | None = None,
    explain: bool = False,
    quiet: bool = False,
    **data: Any,
) -> Prediction:
    """Score a file with a store's winner or named pipeline, or a model file. `data` says how to read it."""

    def say(*lines: str) -> None:
        for line in () if quiet else dict.fromkeys(lines):
            print(printable(line), file=sys.stderr)

    if unused := [name for name in _OF_TRAINING if data.get(name)]:
        raise InputError(
            f"--{unused[0]} applies only to training, and every new row is scored. Leave it out."
        )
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
    kept_shift = model.risk_model.shift
    model = replace(model, risk_model=model.risk_model.shifted(shift_intercept))
    new, book = model.read(spec), model.codebook
    positive = (
        f"each risk is the probability of class {book.positive}"
        if book.positive
        else "each class has its own column of risks"
    )
    warnings = new.notices
    if trained and (n_seen := len(trained.intersection(new.ids or ()))):
        warnings += (
            f"Warning: {n_seen:,} ids are also in the training data. The model has seen those samples, so "
            "it will look better on them than on new ones.",
        )
    y_pred, risks = model.answer(new.X)
    y_pred = np.where(new.is_empty, -1, y_pred)
    risks = np.where(new.is_empty[:, None], np.nan, risks)
    found, labelled = None, None
    if new.y is not None and (known := (new.y >= 0) & ~new.is_empty).any():
        # Scoring alone does without these imports.
        from binfeat_dask.workflows.labelled_rows import validate_new_rows

        found, notices = validate_new_rows(model, new, y_pred, risks, subgroup)
        found, warnings = replace(found, kept_shift=kept_shift), (*warnings, *notices)
        if book.may_be_of_patients:
            labelled = Dataset.of(book, new.X[known], new.y[known], groups=tuple(map(str, found.scored.unit)))
    elif subgroup or spec.groups or spec.score:
        raise InputError(
            "--subgroup, --groups and --score need rows with labels, that is, known outcomes. Name their "
            "column with --target."
        )
    say(*(found.alarms if found else ()), *model.card.doubts, f"{lead}; {positive}.", *model.notes, *warnings)
    say(*(found.sentences if found else ()))

    labels = np.array([*book.classes, None])
    rows = pd.DataFrame({"id": new.ids or np.arange(len(y_pred)) + 1, "predicted": labels[y_pred]})
    for code, label in enumerate(book.classes):
        if book.positive in (None, label):
            rows["risk" if book.positive else f"risk_{label}"] = risks[:, code]
    if explain:
        say(model.explainer.method)
        rows = rows.join(model.reasons(new.X).mask(pd.Series(new.is_empty), "", axis=0))
    if any(new.notes):
        rows["note"] = new.notes
    rows = rows.assign(label=labels[new.y]) if found else rows
    return Prediction(rows, model, Path(file).name, warnings, found, labelled)
