"""From results in memory to rows of the store's tables."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from binfeat_dask.data.dataset import Dataset
from binfeat_dask.experiment.node import Place
from binfeat_dask.experiment.plan import Plan
from binfeat_dask.steps.values import Failure, Ranking, Scored
from binfeat_dask.store.schemas import PIPELINE, SCHEMAS

Cell = tuple[str, Place, Scored | Failure]


def _table(name: str, columns: dict[str, Any]) -> pa.Table:
    """Columns that are not given are null, and so is NaN."""
    n_rows = len(next(iter(columns.values())))
    arrays = [
        pa.nulls(n_rows, column.type)
        if columns.get(column.name) is None
        else pa.array(columns[column.name], column.type, from_pandas=True)
        for column in SCHEMAS[name]
    ]
    return pa.table(arrays, schema=SCHEMAS[name])


def _from_records(name: str, records: Sequence[dict[str, Any]]) -> pa.Table:
    return _table(
        name, {column: [record.get(column) for record in records] for column in SCHEMAS[name].names}
    )


def _fold_of(place: Place) -> dict[str, Any]:
    return {"dataset": place.dataset_name, "repeat": place.split.repeat, "fold": place.split.fold}


def rows_table(plan: Plan) -> pa.Table:
    dataset = plan.dataset
    return _table(
        "rows",
        {
            "dataset": [plan.name] * len(dataset.y),
            "row": np.arange(len(dataset.y)),
            "id": dataset.ids,
            "label": pa.array(dataset.classes).take(dataset.y),
            "group": dataset.groups,
            "folds": plan.folds.T.tolist(),
        },
    )


def splits_table(plan: Plan) -> pa.Table:
    return _from_records("splits", [vars(split) | {"dataset": plan.name} for split in plan.splits])


def features_table(place: Place, ranking: Ranking, after_rank: int) -> pa.Table:
    """A column that merges equal ones is listed under each of its names."""
    positions = [
        position for position, names in enumerate(ranking.names) for _ in names if position >= after_rank
    ]
    shared = _fold_of(place) | dict(zip(("selector", "oversampler"), place.labels, strict=True))
    shared["n_candidates"] = ranking.n_candidates
    return _table(
        "features",
        {
            **{column: pa.repeat(value, len(positions)) for column, value in shared.items()},
            "feature": [name for names in ranking.names[after_rank:] for name in names],
            "rank": np.array(positions) + 1,
            "score": ranking.scores[positions],
        },
    )


def cells_table(cells: Sequence[Cell]) -> pa.Table:
    records = []
    for cell_id, place, result in cells:
        dataset = place.dataset
        record = {"cell_id": cell_id, "positive": dataset.positive, "classes": dataset.classes}
        if isinstance(result, Failure):
            outcome: dict[str, Any] = {"status": result.status, "note": result.note}
        else:
            outcome = {"status": "ok", "note": result.note, **result.measures}
        records.append(record | _fold_of(place) | dict(zip(PIPELINE, place.labels, strict=True)) | outcome)
    return _from_records("cells", records)


def adjustments_table(cells: Sequence[Cell]) -> pa.Table:
    records = [
        vars(adjustment) | {"cell_id": cell_id}
        for cell_id, _, result in cells
        if isinstance(result, Scored)
        for adjustment in result.adjustments
    ]
    return _from_records("adjustments", records)


def predictions_table(dataset: Dataset, cells: Sequence[tuple[str, Place, Scored]]) -> pa.Table:
    rows = np.concatenate([place.split.test for _, place, _ in cells])
    y_pred = np.concatenate([scored.y_pred for *_, scored in cells])
    scores = np.concatenate([scored.scores for *_, scored in cells])
    owner = np.repeat(np.arange(len(cells)), [len(scored.y_pred) for *_, scored in cells])
    labels = pa.array(dataset.classes)
    columns = {
        "cell_id": pa.array([cell_id for cell_id, *_ in cells]).take(owner),
        "row": rows,
        "id": dataset.ids and pa.array(dataset.ids).take(rows),
        "y_true": labels.take(dataset.y[rows]),
        "y_pred": labels.take(y_pred),
    }
    if dataset.positive is None:
        columns["score"] = scores[np.arange(len(rows)), y_pred]
        columns["scores"] = pa.ListArray.from_arrays(np.arange(len(rows) + 1) * len(labels), scores.ravel())
    else:
        columns["score"] = scores[:, dataset.classes.index(dataset.positive)]
    return _table("predictions", columns)
