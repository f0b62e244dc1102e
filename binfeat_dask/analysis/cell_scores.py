"""Each finished cell's metrics: as stored, or else from its predictions."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from binfeat_dask.analysis.predictions import PredictedRows, cells_of, positive_code
from binfeat_dask.metrics.definitions import METRICS, OF_CALLS, score_of
from binfeat_dask.metrics.scores import OF_RANKS, STORED, of_counts
from binfeat_dask.store.reader import Reader

_COUNTS_AT_ONCE = 200_000
OF_CELLS = ("n_features", "n_synthetic", "n_novel", "seconds")


class Cells(NamedTuple):
    """A dataset's finished cells, by repeat and fold."""

    # Their metrics, and the `score` that the ranking makes of those.
    table: pd.DataFrame
    confusion: np.ndarray
    # The position of each one's pipeline among these.
    owner: np.ndarray
    pipelines: list[tuple[str, ...]]
    has_sites: bool


def read_cells(reader: Reader, name: str, by: list[str], micro: bool) -> Cells:
    stored = reader.manifest.datasets[name]
    # Only those in the manifest, since a run that began after it was read may have added pipelines.
    source, values = cells_of(name, stored.pipelines)
    of_ranks = ", ".join(f"{metric}{'_micro' * micro} AS {metric}" for metric in OF_RANKS)
    table = reader.query(
        f"SELECT pipeline, repeat, fold, {', '.join(OF_CELLS)}, {of_ranks}, brier, confusion, "
        "cell_id IN (SELECT cell_id FROM adjustments) AS adjusted, "
        "cell_id IN (SELECT cell_id FROM adjustments WHERE kind = 'rows_unchanged') AS unchanged "
        f"FROM {source}",
        values,
    )
    # In a fixed order, so that sums do not depend on the order in which cells finished.
    table = table.sort_by([("repeat", "ascending"), ("fold", "ascending")])
    n_classes = len(stored.classes)
    confusion = table["confusion"].combine_chunks().flatten().to_numpy().reshape(-1, n_classes, n_classes)
    cells = table.drop_columns("confusion").to_pandas()
    blocks = np.array_split(confusion, 1 + confusion.size // _COUNTS_AT_ONCE)
    counted = [of_counts(block, positive_code(stored), micro) for block in blocks]
    for metric in OF_CALLS:
        cells[metric] = np.concatenate([block.pop(metric) for block in counted])
    if len(cells) and (anew := not_as_stored(reader, name, by)):
        cells[anew] = _from_predictions(reader, name, cells, anew, micro)
    cells = cells.reindex(columns=[*dict.fromkeys([*cells, *by])])
    cells["score"] = score_of(cells, by)
    has_sites = (
        bool(len(cells)) and stored.group_meaning == "groups" and PredictedRows.read(reader, name).has_sites
    )
    return Cells(cells, confusion, cells["pipeline"].to_numpy(), stored.pipelines, has_sites)


def not_as_stored(reader: Reader, name: str, by: list[str]) -> list[str]:
    """Metrics that the table of cells has no column for, or took across the sites that share a fold."""
    has_groups = reader.manifest.datasets[name].group_meaning == "groups"
    across_sites = OF_RANKS * bool(has_groups and PredictedRows.read(reader, name).sites_share_folds)
    return [*across_sites, *(metric for metric in by if metric not in (*STORED, *OF_CALLS))]


def _from_predictions(
    reader: Reader, name: str, cells: pd.DataFrame, metrics: list[str], micro: bool
) -> pd.DataFrame:
    listed, tested = reader.manifest.datasets[name].pipelines, PredictedRows.read(reader, name)
    values = pd.DataFrame(np.nan, cells.index, metrics)
    for (repeat, fold), own in cells.groupby(["repeat", "fold"]):
        rows, pipelines = tested.folds[repeat] == fold, [listed[at] for at in own["pipeline"]]
        values.loc[own.index] = np.vstack(
            [
                np.hstack([tested.of_fold(metric, rows, scores, None, micro) for metric in metrics])
                for scores in tested.scores_in(pipelines, int(repeat), int(fold))
            ]
        )
    values.loc[cells["brier"].isna(), [one for one in metrics if METRICS[one].reads != "scores"]] = np.nan
    return values
