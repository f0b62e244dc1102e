"""What the commands show of one chosen pipeline."""

import sys
from contextlib import redirect_stdout
from typing import Any

import pandas as pd

from binfeat_dask.cli.options import Format
from binfeat_dask.cli.output import print_table, tell
from binfeat_dask.cli.views import tell_sentences
from binfeat_dask.workflows.predict import Prediction
from binfeat_dask.workflows.results import Results
from binfeat_dask.workflows.winner import holdout_sentences

_MOST_FEATURES_ON_SCREEN = 20


def _by_pipeline(table: pd.DataFrame, form: Format, footnote: str) -> None:
    if form != Format.TABLE:
        print_table(table, form)
        return
    for (dataset, pipeline), part in table.groupby(["dataset", "pipeline"], sort=False):
        tell(f"\n{dataset}: {pipeline}")
        print_table(part.drop(columns=["dataset", "pipeline"]), form)
    tell_sentences([footnote])


def show_winner(table: pd.DataFrame, form: Format) -> None:
    _by_pipeline(
        table,
        form,
        "low and high bound a 95% interval. Cross-validated figures of a winner are not corrected for "
        "the luck of being chosen.",
    )


def show_importance(table: pd.DataFrame, top: int | None, form: Format) -> None:
    most = _MOST_FEATURES_ON_SCREEN * (form == Format.TABLE) if top is None else top
    table = table.groupby("dataset", sort=False).head(most) if most else table
    _by_pipeline(table, form, "lost: when that column is shuffled in the test rows. sd: over folds.")


def show_holdouts(results: Results, by: str, average: str) -> None:
    for name, sentences in holdout_sentences(results, by, average).items():
        tell_sentences(sentences, f"{name}, held-out rows:")


def show_prediction(prediction: Prediction, part: Any, form: Format) -> None:
    print_table(prediction.performance if part == "performance" else prediction.rows, form)
    if part != "performance" and prediction.performance is not None:
        tell_sentences(["On the labelled rows, with 95% intervals:"])
        with redirect_stdout(sys.stderr):
            print_table(prediction.performance, Format.TABLE)
