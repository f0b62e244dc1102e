"""Missing values as information: which get an indicator, and which go with a class."""

from statistics import NormalDist

import numpy as np

from binfeat_dask.data.dataset import Dataset
from binfeat_dask.data.matrix import is_gap
from binfeat_dask.packed import PackedBits

# A column gets an indicator if more than this share of its training values is missing.
_FEW_GAPS = 0.02
# Between a class and the rest, in the share of a column that is missing.
_TELLING_DIFFERENCE = 0.1


def marked_columns(X: np.ndarray) -> list[list[int]]:
    """For each indicator that these training rows call for, the columns that are missing in just its rows."""
    alike = dict[bytes, list[int]]()
    if not isinstance(X, PackedBits):
        shares = (gaps := is_gap(X)).mean(axis=0)
    elif X.gaps is None:
        return []
    else:
        gaps, shares = X.gaps.T, X.counts(np.ones(len(X), bool))[0] / len(X)
    for column in np.flatnonzero((shares > _FEW_GAPS) & (shares < 1)).tolist():
        alike.setdefault(gaps[:, column].tobytes(), []).append(column)
    return list(alike.values())


def telling_gaps(dataset: Dataset) -> tuple[str, ...]:
    """The columns whose gaps go with a class, by much and beyond chance. The most telling come first."""
    if not (alike := marked_columns(dataset.X)):
        return ()
    gaps, classes = is_gap(dataset.X.take([equal[0] for equal in alike], axis=1)), np.unique(dataset.y)
    sides = [dataset.y == code for code in classes]
    apart = np.abs([gaps[own].mean(axis=0) - gaps[~own].mean(axis=0) for own in sides])
    errors = np.sqrt(np.outer([1 / own.sum() + 1 / (~own).sum() for own in sides], gaps.var(axis=0)))
    least_z = -NormalDist().inv_cdf(0.025 / len(alike) / (len(classes) - 1))
    telling = np.where((apart >= _TELLING_DIFFERENCE) & (apart >= least_z * errors), apart, 0).max(axis=0)
    order = np.argsort(-telling, kind="stable")
    return tuple(dataset.columns[column] for at in order if telling[at] for column in alike[at])
