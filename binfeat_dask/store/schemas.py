"""The store's tables. Changing a column needs a new format version and a migration."""

import pyarrow as pa

from binfeat_dask.metrics.scores import OF_RANKS, STORED

FORMAT_VERSION = 1
PIPELINE = ("extractor", "oversampler", "classifier")
_FOLD = {"dataset": pa.string(), "repeat": pa.int32(), "fold": pa.int32()}

_COLUMNS = {
    "rows": {
        "dataset": pa.string(),
        "row": pa.int32(),
        "id": pa.string(),
        "label": pa.string(),
        "group": pa.string(),
        "folds": pa.list_(pa.int32()),
    },
    "splits": {**_FOLD, "train": pa.list_(pa.int32()), "test": pa.list_(pa.int32())},
    "features": {
        **_FOLD,
        "selector": pa.string(),
        "oversampler": pa.string(),
        "feature": pa.string(),
        "rank": pa.int32(),
        "score": pa.float64(),
        "n_candidates": pa.int32(),
    },
    "predictions": {
        "cell_id": pa.string(),
        "row": pa.int32(),
        "id": pa.string(),
        "y_true": pa.string(),
        "y_pred": pa.string(),
        "score": pa.float64(),
        "scores": pa.list_(pa.float64()),
    },
    "adjustments": {
        **dict.fromkeys(["cell_id", "kind", "step", "label", "text"], pa.string()),
        "numbers": pa.map_(pa.string(), pa.float64()),
    },
    # Last, so that whoever sees a cell also sees all that belongs to it.
    "cells": {
        "cell_id": pa.string(),
        **_FOLD,
        **dict.fromkeys([*PIPELINE, "status", "note", "positive"], pa.string()),
        **dict.fromkeys(["tp", "fp", "fn", "tn"], pa.int64()),
        **dict.fromkeys([*STORED, *(f"{name}_micro" for name in OF_RANKS)], pa.float64()),
        **dict.fromkeys(["n_features", "n_synthetic", "n_novel"], pa.int64()),
        "seconds": pa.float64(),
        "classes": pa.list_(pa.string()),
        "confusion": pa.list_(pa.int64()),
    },
}
METADATA = {"binfeat_format": str(FORMAT_VERSION)}
SCHEMAS = {table: pa.schema(columns, METADATA) for table, columns in _COLUMNS.items()}
