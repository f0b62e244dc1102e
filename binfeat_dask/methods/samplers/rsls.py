"""Relocating Safe-Level SMOTE."""

import numpy as np

from binfeat_dask.compiled import kernel
from binfeat_dask.methods.samplers.oversampler import Minority, Segments
from binfeat_dask.methods.samplers.safe_level import SafeLevelSMOTE

_MOST_MOVES = 100


class RelocatingSafeLevelSMOTE(SafeLevelSMOTE):
    """RSLS (Siriseriwan and Sinapiromsaran 2016): Safe-Level SMOTE whose rows back away from other classes.

    A new row moves toward the safer of its two ends until no row of another class, among those ends'
    `m_neighbors`, is nearer to it than the nearer end. The paper's rule for predicting is left out.

    Parameters
    ----------
    sampling_strategy : float, str, dict or callable, default="auto"
    k_neighbors : int, default=5
    m_neighbors : int, default=5
    counts : {"balance", "smotefamily"}, default="balance"
    random_state : int, RandomState or None, default=None
        All as in `SafeLevelSMOTE`.

    Attributes
    ----------
    safe_levels_ : dict of ndarray
    outcasts_ : dict of ndarray
    notes_ : list of str

    Examples
    --------
    >>> X, y = np.arange(20)[:, None], [1] * 6 + [0] * 14
    >>> np.bincount(RelocatingSafeLevelSMOTE(random_state=0).fit_resample(X, y)[1]).tolist()
    [14, 14]
    """

    def _relocate(
        self, minority: Minority, segments: Segments, around: np.ndarray, toward_end: np.ndarray
    ) -> None:
        starts, ends, gaps = segments
        n_rows = len(minority.rows)
        pairs, pair = np.unique(starts * n_rows + ends, return_inverse=True)
        lengths, threats = _measure_pairs(
            minority.table, minority.belongs, minority.rows, around, *np.divmod(pairs, n_rows)
        )
        safer_end = toward_end.astype(np.float64)
        moving = np.arange(len(gaps))
        for move in range(_MOST_MOVES + 1):
            moving = moving[_is_crowded(gaps[moving], pair[moving], lengths, threats, minority.grid)]
            if not len(moving):
                return
            kept = minority.random.random(len(moving)) if move < _MOST_MOVES else 0
            gaps[moving] = safer_end[moving] + kept * (gaps[moving] - safer_end[moving])


@kernel()
def _squared_distance(first: np.ndarray, second: np.ndarray) -> float:
    total = 0.0
    for column in range(len(first)):
        total += (first[column] - second[column]) ** 2
    return total


@kernel()
def _measure_pairs(
    table: np.ndarray,
    belongs: np.ndarray,
    rows: np.ndarray,
    around: np.ndarray,
    starts: np.ndarray,
    ends: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Each pair's squared length, and the squared distances from its ends to the foreign rows near them."""
    m = around.shape[1]
    lengths, threats = np.empty(len(starts)), np.empty((len(starts), 2 * m, 2))
    for pair in range(len(starts)):
        start, end = rows[starts[pair]], rows[ends[pair]]
        lengths[pair] = _squared_distance(start, end)
        for place in range(2 * m):
            other = around[starts[pair] if place < m else ends[pair], place % m]
            threats[pair, place, 0] = np.nan if belongs[other] else _squared_distance(start, table[other])
            threats[pair, place, 1] = np.nan if belongs[other] else _squared_distance(end, table[other])
    return lengths, threats


@kernel()
def _is_crowded(
    gaps: np.ndarray, pairs: np.ndarray, lengths: np.ndarray, threats: np.ndarray, grid: float
) -> np.ndarray:
    crowded = np.empty(len(gaps), np.bool_)
    for new in range(len(gaps)):
        gap, length, near = gaps[new], lengths[pairs[new]], threats[pairs[new]]
        least = np.inf
        for place in range(len(near)):
            # Stewart's theorem gives the distance from a point of the segment without forming that point.
            squared = (1 - gap) * near[place, 0] + gap * near[place, 1] - gap * (1 - gap) * length
            if squared < least:
                least = squared
        crowded[new] = np.rint(least / grid) < np.rint(min(gap, 1 - gap) ** 2 * length / grid)
    return crowded
