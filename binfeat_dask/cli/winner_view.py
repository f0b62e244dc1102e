"""What the commands show of one chosen pipeline."""

import pandas as pd

from binfeat_dask.cli.options import Format
from binfeat_dask.cli.output import first_rows, print_table, rows_wanted, tell, tell_sentences
from binfeat_dask.workflows.importance import importance_key

_MOST_FEATURES_ON_SCREEN = 20
_KEYS = {
    "winner": (
        "These figures are for the risks and predicted classes that binfeat predict gives. low and high are "
        "the ends of a 95% interval, and the last column says what that interval applies to. "
        "Cross-validated figures here are not corrected for the luck of being chosen, so they may be a "
        "little too good."
    ),
    "sites": (
        "low and high are the ends of a 95% interval. For a new site they are a prediction interval: the "
        "range in which that site's own figure is likely to lie. tau says how much the sites differ. It is "
        "the standard deviation between them of the AUC's log-odds, of the logarithm of observed over "
        "expected, or of the slope."
    ),
    "scores": (
        "The difference is the model's figure minus the existing score's. low and high are the ends of its "
        "95% interval."
    ),
}


def _by_pipeline(table: pd.DataFrame, form: Format, footnote: str) -> None:
    if not form.is_for_people:
        print_table(table, form)
        return
    for (dataset, pipeline), part in table.groupby(["dataset", "pipeline"], sort=False):
        tell_sentences(part["note"].tolist()[:1] if "note" in part else [])
        if form == Format.TABLE:
            tell(f"\n{dataset}: {pipeline}")
            print_table(part.drop(columns=["dataset", "pipeline", "cutoff", "note"], errors="ignore"), form)
    if form != Format.TABLE:
        print_table(table.drop(columns="note", errors="ignore"), form)
    tell_sentences([footnote])


def show_winner(table: pd.DataFrame, layout: str, form: Format) -> None:
    _by_pipeline(table, form, _KEYS[layout])


def show_importance(table: pd.DataFrame, top: int | None, form: Format) -> None:
    table, cut = first_rows(table, ["dataset"], rows_wanted(top, form, _MOST_FEATURES_ON_SCREEN))
    _by_pipeline(table, form, " ".join([*cut, importance_key(table)]))
