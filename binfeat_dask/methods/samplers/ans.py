"""Adaptive Neighbour SMOTE."""

import numpy as np

from binfeat_dask.methods.adjustments import Cause, announce
from binfeat_dask.methods.numerics.neighbors import distance_blocks, nearest
from binfeat_dask.methods.samplers.oversampler import Minority, NothingToAdd, SegmentOversampler, Segments

_LAST_RANK = 29
_FALLBACK_RANK = 5


class AdaptiveNeighborSMOTE(SegmentOversampler):
    """ANS (Siriseriwan and Sinapiromsaran 2017): SMOTE that sets each row's number of partners itself.

    Rows whose nearest classmate ranks far down among their neighbours are outcasts, and take no part. The
    others pair with any within one radius, the least that gives each a partner. R's smotefamily differs: it
    keeps the most isolated rows and takes a wider radius. The paper's rule for outcasts at prediction is left
    out. With several classes, each is enlarged in turn against all the other original rows.

    Parameters
    ----------
    sampling_strategy : float, str, dict or callable, default="auto"
        As in imbalanced-learn. "auto" enlarges every class to the size of the largest.
    counts : {"balance", "smotefamily"}, default="balance"
        Make exactly the rows wanted, or round each row's share down as smotefamily does.
    random_state : int, RandomState or None, default=None

    Attributes
    ----------
    outcast_rank_ : dict of int
        By class, the rank of the nearest classmate from which a row is an outcast: the paper's C.
    outcasts_ : dict of ndarray
        By class, the outcasts' positions in the input.
    eps_ : dict of float
        By class, the radius.
    notes_ : list of str

    Examples
    --------
    >>> X, y = np.arange(20)[:, None], [1] * 6 + [0] * 13 + [1]
    >>> sampler = AdaptiveNeighborSMOTE(random_state=0)
    >>> np.bincount(sampler.fit_resample(X, y)[1]).tolist(), sampler.outcasts_[1].tolist()
    ([13, 13], [19])
    """

    _findings = ("outcast_rank_", "outcasts_", "eps_")

    def _segments(self, minority: Minority) -> Segments:
        classmates = minority.belongs[minority.nearest_in_table(min(_LAST_RANK, len(minority.table) - 1))]
        ranks = np.where(classmates.any(axis=1), classmates.argmax(axis=1), _LAST_RANK) + 1
        found = outcast_rank(ranks)
        self.outcast_rank_[minority.label] = limit = found or _FALLBACK_RANK
        if not found and (n_outcasts := np.count_nonzero(ranks >= limit)):
            text = "no rank sets outcasts apart, so the {n} rows from rank {used} are taken for them"
            announce(self, Cause.SETTING_CHANGED, text, minority.label, n=n_outcasts, used=limit)
        self.outcasts_[minority.label] = np.sort(minority.origins[ranks >= limit])
        bases = np.flatnonzero(ranks < limit)
        if len(bases) < 2:
            raise NothingToAdd(
                "fewer than two of its rows have a near neighbour of their own class (the rest are outcasts)"
            )
        rows = minority.rows[bases]
        squared_radius = nearest(rows, 1, grid=minority.grid)[1].max()
        self.eps_[minority.label] = float(np.sqrt(squared_radius))
        starts = self._allot(minority, np.arange(len(bases)), len(bases))
        ends, _ = draw_partners(rows, squared_radius, minority.grid, starts, minority.random)
        return Segments(bases[starts], bases[ends], minority.random.random(len(starts)))


def outcast_rank(ranks: np.ndarray) -> int | None:
    """The first rank from 2 that under 1% of the rows have, provided that one from 3 is as rare."""
    rare = np.flatnonzero(100 * np.bincount(ranks)[2 : _LAST_RANK + 1] < len(ranks)) + 2
    return int(rare[0]) if (rare >= 3).any() else None


def draw_partners(
    rows: np.ndarray, squared_radius: float, grid: float, starts: np.ndarray, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Another row within the radius for each of the ascending `starts`, and how many such each row has."""
    partners, n_within = np.empty_like(starts), np.empty(len(rows), np.int64)
    draws = random.random(len(starts))
    for span, block in distance_blocks(rows, rows, grid):
        np.fill_diagonal(block[:, span], np.inf)
        cells = np.flatnonzero(block <= squared_radius)
        offsets = np.searchsorted(cells, np.arange(len(block) + 1) * len(rows))
        n_within[span] = np.diff(offsets)
        new = slice(*np.searchsorted(starts, [span.start, span.stop]))
        chosen = offsets[starts[new] - span.start] + (draws[new] * n_within[starts[new]]).astype(np.int64)
        partners[new] = cells[chosen] % len(rows)
    return partners, n_within
