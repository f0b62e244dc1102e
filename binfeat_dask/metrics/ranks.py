"""Metrics of how scores order the rows: AUC and average precision."""

from functools import partial

import numpy as np

from binfeat_dask.metrics.counts import ratio


class Curve:
    """One fold's true and false positives at each distinct score, from the highest down.

    It scores one fold without numba. `roc_auc` and `average_precision` score many resamples at once.
    """

    def __init__(self, truth: np.ndarray, score: np.ndarray) -> None:
        self._truth, self._step = truth, np.unique(-score, return_inverse=True)[1]
        self.new_tp, self.new_fp = np.bincount(self._step, truth), np.bincount(self._step, ~truth)
        self.tp, self.fp = self.new_tp.cumsum(), self.new_fp.cumsum()
        self.is_defined = bool(self.tp[-1] and self.fp[-1])

    def placements(self) -> np.ndarray:
        """For each row, the share of the other class that it is rightly ordered against. Ties count half."""
        of_case = 1 - (self.fp - self.new_fp / 2) / self.fp[-1]
        of_other = (self.tp - self.new_tp / 2) / self.tp[-1]
        return np.where(self._truth, of_case[self._step], of_other[self._step])

    def areas(self) -> tuple[float, float]:
        """AUC and average precision."""
        if not self.is_defined:
            return np.nan, np.nan
        tp, fp = self.tp, self.fp
        auc = (self.new_fp * (tp - self.new_tp / 2)).sum() / (tp[-1] * fp[-1])
        return auc, (self.new_tp * tp / (tp + fp)).sum() / tp[-1]


def _weighted(of_precision: bool, truth: np.ndarray, scores: np.ndarray, weights: np.ndarray) -> np.ndarray:
    from binfeat_dask.metrics._rank_sums import add_rank_sums

    n_cases, n_others = (weights[side].sum(axis=0, dtype=np.int64) for side in (truth, ~truth))
    most = n_cases * (n_others > 0 if of_precision else n_others)
    total, order = np.zeros((len(scores), len(most))), np.argsort(-scores, axis=1)
    add_rank_sums(total, ratio(np.ones(len(most)), most), scores, order, truth, weights, of_precision)
    return np.where(most > 0, total if of_precision else 1 - total, np.nan)


roc_auc, average_precision = partial(_weighted, False), partial(_weighted, True)
