"""What a run would see in a dataset, as plain JSON values."""

from collections import Counter
from typing import Any

import numpy as np

from binfeat_dask.data.codebook import FRACTION, Entry, Kind
from binfeat_dask.data.copies import equal_rows
from binfeat_dask.data.dataset import Dataset
from binfeat_dask.data.levels import FEW_LEVELS
from binfeat_dask.data.matrix import count_gaps, varies
from binfeat_dask.data.plausibility import span_of
from binfeat_dask.data.sample_size import SampleSize
from binfeat_dask.data.sealing import is_sealed
from binfeat_dask.data.strength import NEARLY_DETERMINES, column_strengths
from binfeat_dask.data.wording import some
from binfeat_dask.packed import PackedBits

_MOST_RANKED = 10


def describe(dataset: Dataset) -> dict[str, Any]:
    """Each value is a scalar, a list of strings, a flat dict or a list of flat dicts."""
    X, columns = dataset.X, dataset.columns
    gaps, constant = count_gaps(X), ~varies(X)
    equal_columns = [
        same for same in equal_rows(X.patterns if isinstance(X, PackedBits) else X.T) if not constant[same[0]]
    ]
    repeats = equal_rows(X)
    strengths = column_strengths(dataset)
    size = SampleSize.of(dataset.codebook, dataset.class_counts)
    group_sizes = Counter(dataset.groups or ())
    parts = [dataset, dataset.holdout] if dataset.holdout else [dataset]
    return {
        "n_samples": len(X),
        "n_features": len(columns),
        "features_by_kind": {str(kind): dataset.kinds.count(kind) for kind in Kind},
        "classes": dataset.class_counts,
        "positive": dataset.positive,
        "events_per_parameter": round(size.events_per_parameter, 4),
        "n_samples_needed": size.n_rows_needed,
        "n_missing_cells": int(gaps.sum()),
        "n_columns_with_missing": int((gaps > 0).sum()),
        "most_missing": {columns[at]: int(gaps[at]) for at in _largest(gaps) if gaps[at]},
        "constant_columns": [columns[at] for at in np.flatnonzero(constant)],
        "equal_columns": [" = ".join(columns[at] for at in same) for same in equal_columns],
        "set_aside": [{"column": name, "reason": reason} for name, reason in dataset.set_aside.items()],
        "n_repeated_rows": sum(len(same) - 1 for same in repeats),
        "n_rows_with_conflicting_labels": sum(len(same) for same in repeats if np.ptp(dataset.y[same])),
        "possible_categories": [name for at, name in enumerate(columns) if _may_be_category(dataset, at)],
        "n_groups": len(group_sizes) or None,
        "groups_derived": dataset.groups_derived,
        "largest_groups": dict(group_sizes.most_common(_MOST_RANKED)),
        "strongest_columns": [
            {
                "column": columns[at],
                "balanced_accuracy": round(float(strengths.overall[at]), 4),
                "by": "being missing" if strengths.by_gaps[at] >= NEARLY_DETERMINES else "value",
            }
            for at in _largest(strengths.overall)
        ],
        **({"baseline_columns": list(dataset.baseline.columns)} if dataset.baseline else {}),
        **({"holdout_classes": dataset.holdout.class_counts} if dataset.holdout else {}),
        "codebook": _codebook(dataset, gaps),
        "notices": [notice for part in parts for notice in part.notices],
        "warnings": [warning for part in parts for warning in part.warnings],
    }


def _largest(values: np.ndarray) -> np.ndarray:
    return np.argsort(-values, kind="stable")[:_MOST_RANKED]


def _codebook(dataset: Dataset, gaps: np.ndarray) -> list[dict[str, Any]]:
    """A line for each column of the file: the target, the features and those set aside."""
    book = dataset.codebook

    def line(
        name: str, kind: str, values: str = "", missing: float | None = None, done: str = ""
    ) -> dict[str, Any]:
        named = {"column": name} | ({"label": book.descriptions.get(name, "")} if book.descriptions else {})
        return named | {"kind": kind, "values": values, "share_missing": missing, "done": done}

    positive = f"{book.positive!r} is positive" if book.positive else ""
    lines = [line(book.target, "target", some(book.labels or book.classes, FEW_LEVELS), done=positive)]
    for name, share in zip(book.columns, (gaps / len(dataset.y)).round(4).tolist(), strict=True):
        entry = book.entry(name)
        lines.append(line(name, str(entry.kind), values_of(entry), share, entry.remark))
    return lines + [line(name, "set aside", done=reason) for name, reason in book.set_aside.items()]


def values_of(entry: Entry) -> str:
    unit = {"": "", FRACTION: " (shown as %)"}.get(entry.unit, f" {entry.unit}")
    levels = ["a rare level" if is_sealed(level) else level for level in entry.levels]
    return (span_of(entry) + unit if entry.kind == Kind.NUMBER else some(levels, FEW_LEVELS)) or "0, 1"


def _may_be_category(dataset: Dataset, position: int) -> bool:
    if dataset.kinds[position] != Kind.NUMBER:
        return False
    values = dataset.X[:, position]
    levels = np.unique(values[~np.isnan(values)])
    return 3 <= len(levels) <= FEW_LEVELS and not (levels % 1).any()
