"""The summary's metrics under many weightings of the rows, added up a repeat at a time.

As in the ranking, counts are pooled over a repeat's folds, other metrics are averaged over folds, and a
repeat or fold in which a metric is undefined is left out. Results are pipelines by draws.
"""

from collections.abc import Iterable

import numpy as np

from binfeat_dask.analysis.predictions import PredictedRows, Repeat
from binfeat_dask.metrics.scores import OF_COUNTS, OF_RANKS, of_counts

# Their denominators are the same in every repeat, so their mean is the metric of the summed counts.
_LINEAR = ("accuracy", "balanced_accuracy", "sensitivity", "specificity")
_ROWS_AT_ONCE = 2048


class Tally:
    def __init__(
        self,
        tested: PredictedRows,
        weights: np.ndarray,
        n_pipelines: int,
        metrics: Iterable[str],
        micro: bool,
    ) -> None:
        """`weights` holds whole numbers, rows by draws."""
        self._tested, self._truth, self._weights, self._micro = tested, tested.truth, weights, micro
        shape = (n_pipelines, weights.shape[1])
        self._sums = {name: np.zeros(shape) for name in metrics}
        self._counts = {name: np.zeros(shape if name in OF_COUNTS else shape[1]) for name in self._sums}
        self._votes = np.zeros((n_pipelines, len(tested.classes), len(weights)), np.int32)

    def add(self, repeat: Repeat) -> None:
        votes = repeat.y_pred[:, None] == np.arange(len(self._tested.classes))[:, None]
        self._votes += votes
        self._add_counts(votes, [name for name in self._sums if name in OF_COUNTS and name not in _LINEAR])
        for fold in np.unique(repeat.folds):
            rows = np.flatnonzero(repeat.folds == fold)
            if "brier" in self._sums:
                self._add_brier(rows, repeat.scores[:, rows])
            if names := [name for name in OF_RANKS if name in self._sums]:
                self._add_ranks(rows, repeat.scores[:, rows], names)

    def finish(self) -> dict[str, np.ndarray]:
        self._add_counts(self._votes, [name for name in _LINEAR if name in self._sums])
        means = {name: total * _inverse(self._counts[name], np.nan) for name, total in self._sums.items()}
        # Its sum is of the pairs that are ranked wrongly.
        return {name: 1 - mean if name == "roc_auc" else mean for name, mean in means.items()}

    def _weigh(self, values: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Sum over the last axis, which stands for `rows`, once for each draw."""
        flat = values.reshape(np.prod(values.shape[:-1]), len(rows))
        total = flat[:, :_ROWS_AT_ONCE] @ self._weights[rows[:_ROWS_AT_ONCE]].astype(np.float64)
        for start in range(_ROWS_AT_ONCE, len(rows), _ROWS_AT_ONCE):
            part = slice(start, start + _ROWS_AT_ONCE)
            total += flat[:, part] @ self._weights[rows[part]].astype(np.float64)
        return total.reshape(*values.shape[:-1], -1)

    def _add_counts(self, votes: np.ndarray, names: list[str]) -> None:
        if not names:
            return
        by_class = [np.flatnonzero(self._tested.y == code) for code in range(votes.shape[1])]
        confusion = np.stack([self._weigh(votes[..., rows], rows) for rows in by_class], axis=1)
        found = of_counts(np.moveaxis(confusion, -1, 1), self._tested.positive, self._micro)
        for name in names:
            defined = ~np.isnan(found[name])
            self._sums[name] += np.where(defined, found[name], 0)
            self._counts[name] += defined

    def _add_brier(self, rows: np.ndarray, scores: np.ndarray) -> None:
        size = self._weights[rows].sum(axis=0)
        errors = ((scores - self._truth[rows]) ** 2).mean(axis=-1)
        self._sums["brier"] += self._weigh(errors, rows) * _inverse(size, 0)
        self._counts["brier"] += size > 0

    def _add_ranks(self, rows: np.ndarray, scores: np.ndarray, names: list[str]) -> None:
        from binfeat_dask.metrics._rank_sums import add_rank_sums

        truth, weights = self._truth[rows], self._weights[rows]
        if self._micro:
            weights = np.repeat(weights, truth.shape[1], axis=0)
            truth, scores = truth.reshape(-1, 1), scores.reshape(len(scores), -1, 1)
        n_positive = np.array([weights[column].sum(axis=0, dtype=np.int64) for column in truth.T])
        n_negative = weights.sum(axis=0, dtype=np.int64) - n_positive
        defined = (n_positive * n_negative > 0).all(axis=0)
        for column, is_positive in enumerate(np.ascontiguousarray(truth.T)):
            score = np.ascontiguousarray(scores[..., column])
            order = np.argsort(-score, axis=1)
            for name in names:
                of_precision = name == "average_precision"
                most = n_positive[column] * (1 if of_precision else n_negative[column]) * truth.shape[1]
                scale = _inverse(most * defined, 0)
                add_rank_sums(self._sums[name], scale, score, order, is_positive, weights, of_precision)
        for name in names:
            self._counts[name] += defined


def _inverse(values: np.ndarray, of_zero: float) -> np.ndarray:
    return np.divide(1, values, out=np.full(values.shape, of_zero, np.float64), where=values != 0)
