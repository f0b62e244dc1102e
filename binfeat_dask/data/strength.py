"""How well each column alone predicts the class. Used to warn, never to choose features."""

from dataclasses import dataclass

import numpy as np

from binfeat_dask.data.codebook import Kind
from binfeat_dask.data.dataset import Dataset
from binfeat_dask.data.matrix import bit_counts
from binfeat_dask.data.wording import count, some

NEARLY_DETERMINES = 0.95
_TELLING, _MOST_TELLING = 0.6, 50
# Some column of a wide table singles out a smaller class by chance.
_FEWEST_IN_CLASS = 5


@dataclass(frozen=True)
class Strengths:
    """For each column, the balanced accuracy of its best rule for one class against the rest."""

    overall: np.ndarray
    by_gaps: np.ndarray


def column_strengths(dataset: Dataset) -> Strengths:
    X, y = dataset.X, dataset.y
    sizes = np.bincount(y)
    large = np.flatnonzero(sizes >= min(_FEWEST_IN_CLASS, sizes.max()))
    everyone = bit_counts(X)
    overall, by_gaps = np.zeros((2, X.shape[1]))
    for code in large if len(sizes) > 2 else [1]:
        inside = y == code
        # Rules are scored by Youden's J: the sum of these weights over the rows that a rule picks.
        weights = np.where(inside, 1 / sizes[code], -1 / (len(y) - sizes[code]))
        counts = bit_counts(X, inside)
        sums = counts * weights.max() + (everyone - counts) * weights.min()
        youden, gap_sums = sums.clip(min=0).sum(axis=0), sums[0]
        for position, kind in enumerate(dataset.kinds):
            if kind != Kind.BINARY:
                known = ~np.isnan(X[:, position])
                gap_sums[position] = weights[~known].sum()
                rule = _best_cut if kind == Kind.NUMBER else _best_levels
                youden[position] = rule(X[known, position], weights[known]) + max(gap_sums[position], 0)
        overall, by_gaps = np.maximum(overall, youden), np.maximum(by_gaps, np.abs(gap_sums))
    return Strengths((1 + overall) / 2, (1 + by_gaps) / 2)


def _best_cut(values: np.ndarray, weights: np.ndarray) -> float:
    below = np.bincount(np.unique(values, return_inverse=True)[1], weights).cumsum()
    return float(np.max([below, weights.sum() - below], initial=0))


def _best_levels(codes: np.ndarray, weights: np.ndarray) -> float:
    # Each row is judged by the others of its level, or any column of rare levels would look perfect.
    others = np.bincount(codes.astype(int), weights)[codes.astype(int)] - weights
    return float(weights[others > 1e-12].sum())


def _strongest(strengths: Strengths, least: float) -> np.ndarray:
    order = np.argsort(-strengths.overall, kind="stable")
    return order[strengths.overall[order] >= least]


def telling_columns(dataset: Dataset, strengths: Strengths) -> tuple[str, ...]:
    """Those that come near the best single column."""
    least = max(_TELLING, 0.5 + (strengths.overall.max() - 0.5) / 2)
    return tuple(dataset.columns[at] for at in _strongest(strengths, least)[:_MOST_TELLING])


def leak_warnings(dataset: Dataset, strengths: Strengths) -> list[str]:
    """Name the columns that all but determine the target."""
    strong = _strongest(strengths, NEARLY_DETERMINES)
    by_gaps = [at for at in strong if strengths.by_gaps[at] >= NEARLY_DETERMINES]
    by_value = [at for at in strong if strengths.by_gaps[at] < NEARLY_DETERMINES]
    warnings = []
    for positions, how in [(by_value, "value"), (by_gaps, "being missing")]:
        if names := [dataset.columns[at] for at in positions]:
            warnings.append(
                f"The outcome can be told almost perfectly from {count(len(names), 'single column')}, by "
                f"{how}: {some(names, 5)} (balanced accuracy up to {strengths.overall[positions[0]]:.3f}). "
                "Such a column may be a real cause, so it is kept. If it is not known before the outcome, "
                f"the scores are too good: leave it out, as in --drop '{names[0]}'."
            )
    return warnings
