"""Safe-Level SMOTE."""

from typing import Any

import numpy as np

from binfeat_dask.methods.adjustments import at_most
from binfeat_dask.methods.numerics.neighbors import nearest
from binfeat_dask.methods.parameters import COUNT
from binfeat_dask.methods.samplers.oversampler import Minority, NothingToAdd, SegmentOversampler, Segments


class SafeLevelSMOTE(SegmentOversampler):
    """Safe-Level SMOTE (Bunkhumpornpat, Sinapiromsaran and Lursinsap 2009): new rows keep to the safer end.

    A row's safe level is how many of its nearest rows share its class. Rows at level 0 are outcasts; as in
    R's smotefamily, they may be partners but start no new row, and one gap serves all the features of a row.
    With several classes, each is enlarged in turn against all the other original rows.

    Parameters
    ----------
    sampling_strategy : float, str, dict or callable, default="auto"
        As in imbalanced-learn. "auto" enlarges every class to the size of the largest.
    k_neighbors : int, default=5
        How many of a row's nearest rows in its class may be its partner.
    m_neighbors : int, default=5
        How many of its nearest rows in the whole table set its safe level.
    counts : {"balance", "smotefamily"}, default="balance"
        Make exactly the rows wanted, or round each row's share down as smotefamily does.
    random_state : int, RandomState or None, default=None

    Attributes
    ----------
    safe_levels_ : dict of ndarray
        By class, the level of each of its rows.
    outcasts_ : dict of ndarray
        By class, the outcasts' positions in the input.
    notes_ : list of str

    Examples
    --------
    >>> X, y = np.arange(20)[:, None], [1] * 6 + [0] * 14
    >>> np.bincount(SafeLevelSMOTE(random_state=0).fit_resample(X, y)[1]).tolist()
    [14, 14]
    """

    parameter_rules = {
        **SegmentOversampler.parameter_rules,
        "k_neighbors": [COUNT],
        "m_neighbors": [COUNT],
    }
    _findings = ("safe_levels_", "outcasts_")

    def __init__(
        self,
        *,
        sampling_strategy: Any = "auto",
        k_neighbors: int = 5,
        m_neighbors: int = 5,
        counts: str = "balance",
        random_state: Any = None,
    ) -> None:
        super().__init__(sampling_strategy=sampling_strategy, counts=counts, random_state=random_state)
        self.k_neighbors = k_neighbors
        self.m_neighbors = m_neighbors

    def _segments(self, minority: Minority) -> Segments:
        label, random = minority.label, minority.random
        around = minority.nearest_in_table(at_most(self, "m_neighbors", len(minority.table) - 1, label))
        levels = minority.belongs[around].sum(axis=1)
        self.safe_levels_[label] = minority.in_input_order(levels)
        self.outcasts_[label] = np.sort(minority.origins[levels == 0])
        if not levels.any():
            raise NothingToAdd("all its rows are outcasts, with no near neighbour of their own class")
        starts = self._allot(minority, np.flatnonzero(levels), len(levels))
        k = at_most(self, "k_neighbors", len(levels) - 1, label)
        ends = nearest(minority.rows, k, grid=minority.grid)[0][starts, random.integers(k, size=len(starts))]
        own, partners = levels[starts], levels[ends]
        reach = random.random(len(starts)) * np.minimum(own, partners) / np.maximum(own, partners)
        toward_end = own < partners
        segments = Segments(starts, ends, np.where(toward_end, 1 - reach, reach))
        self._relocate(minority, segments, around, toward_end)
        return segments

    def _relocate(
        self, minority: Minority, segments: Segments, around: np.ndarray, toward_end: np.ndarray
    ) -> None:
        """The plain method leaves new rows where they fell."""
