"""The winner's table: the figures that a paper reports of the model that `predict` delivers."""

import numpy as np
import pandas as pd

from binfeat_dask.analysis.choice import Chosen
from binfeat_dask.analysis.verdict import Verdict
from binfeat_dask.workflows.progress import RunLog
from binfeat_dask.workflows.results import Results
from binfeat_dask.workflows.validating import SubgroupChoice, alarms_of, holdout_sentences, validations


def winner_table(
    results: Results,
    pipeline: str | None = None,
    *,
    dataset: str | None = None,
    by: str | None = None,
    average: str = "macro",
    show: str = "performance",
    subgroup: SubgroupChoice = None,
    cutoff: float | str | None = None,
    min_sensitivity: float | None = None,
    quiet: bool = False,
) -> pd.DataFrame:
    """Sensitivity, specificity, predictive values, AUC and calibration of each dataset's winner.

    `show` can also be `sites` or `scores`. `subgroup` is columns, tests or `groups`, parted by commas, or a
    value for each row. `cutoff` and `min_sensitivity` are as in `predict`. `interval` says what `low` and
    `high` are for, and `note` all that qualifies the figures.
    """
    found = results.chosen(pipeline, dataset, by, average, cutoff, min_sensitivity)
    if pipeline is None:
        warn_if_unfinished(results, [chosen.dataset for _, chosen in found], RunLog(quiet))
    return pd.concat([_table_of(*pair, show, subgroup) for pair in found], ignore_index=True)


def _table_of(verdict: Verdict, chosen: Chosen, show: str, subgroup: SubgroupChoice) -> pd.DataFrame:
    found = validations(verdict, chosen, subgroup)
    # The first refuses a table that has nothing to show.
    tables = [found[0].table(show), *(getattr(one, show) for one in found[1:])]
    parts = {
        (chosen.dataset, chosen.name, one.tested_on): own
        for one, own in zip(found, tables, strict=True)
        if len(own)
    }
    table = pd.concat(parts, names=["dataset", "pipeline", "tested_on"], join="inner")
    notes = [*alarms_of(found), *verdict.doubts, verdict.call]
    notes += [
        *verdict.adjustments,
        *verdict.cautions,
        *found[0].sentences,
        *holdout_sentences(chosen, found),
    ]
    table = table.assign(cutoff=chosen.risk_model.cutoff or np.nan, note=" ".join(notes))
    return table.reset_index([0, 1, 2]).reset_index(drop=True)


def warn_if_unfinished(results: Results, names: list[str], log: RunLog) -> None:
    for row in results.status().itertuples():
        if row.dataset in names and (n_cells := row.failed + row.remaining):
            cells = f"{n_cells:,} cells of {row.dataset}"
            log.say(f"Warning: {cells} have failed or not yet run, so its winner may change.")
