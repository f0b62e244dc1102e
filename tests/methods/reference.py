"""The data sets on which Weka's outputs were recorded."""

import json
from typing import NamedTuple

import numpy as np
import pandas as pd

SETS = [
    "spect",
    "fraud",
    "car",
    "ring",
    "glass",
    "vote",
    "soybean",
    "labor",
    "credit",
    "credit_balanced",
    "iono_holes",
]


class ReferenceSet(NamedTuple):
    X: np.ndarray  # levels coded in declared order, NaN if missing
    y: np.ndarray  # coded in declared order
    weights: np.ndarray  # ones if the set has none
    n_levels: np.ndarray  # 0 for a numeric column
    names: list[str]
    levels: dict[str, list[str]]  # of the nominal columns, and of "class"


def load_reference(shared, name, part="train"):
    folder = shared / "reference" / "data"
    levels = json.loads((folder / "levels.json").read_text())[name]
    frame = pd.read_csv(
        folder / f"{name}.{part}.csv", keep_default_na=False, na_values=[""], dtype=dict.fromkeys(levels, str)
    )
    for column, declared in levels.items():
        frame[column] = frame[column].map({level: code for code, level in enumerate(declared)})
    y = frame.pop("class").to_numpy(int, copy=True)
    weights = frame.pop("weight").to_numpy(float, copy=True) if "weight" in frame else np.ones(len(y))
    n_levels = np.array([len(levels.get(column, ())) for column in frame])
    return ReferenceSet(frame.to_numpy(float, copy=True), y, weights, n_levels, list(frame), levels)
