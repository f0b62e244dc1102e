"""What each column adds to one row's log-odds, against a typical row: its Shapley value."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property, partial
from math import comb

import numpy as np
import pandas as pd

from binfeat_dask.data.codebook import Entry, Kind
from binfeat_dask.data.plausibility import as_written
from binfeat_dask.data.sealing import is_sealed
from binfeat_dask.methods.stages import Columnwise, Stage, through
from binfeat_dask.methods.stages.columnwise import Encode, Fill
from binfeat_dask.methods.stages.scoring import Duels, Likelihoods, Linear, Link, Projection
from binfeat_dask.metrics.probabilities import logit
from binfeat_dask.model.risk import RiskModel
from binfeat_dask.model.saving import Chain

_MOST_SHOWN = 3
# A smaller effect would be printed as 0.00.
_LEAST_SHOWN = 0.005
_CELLS_AT_ONCE = 1 << 20
# A row that differs from the typical one in more columns gets at most as many orders as fit in these steps.
# Each is also taken backwards.
_MOST_IN_ALL_ORDERS, _STEPS, _FEWEST_ORDERS = 7, 256, 2
# It gets no more once every standard error is within this share of its largest effect.
_MOST_ERROR = 0.05


@dataclass(frozen=True, eq=False)
class Explainer:
    """It is given rows as floats, in the columns of these entries."""

    entries: dict[str, Entry]
    # One row.
    typical: np.ndarray
    risk_model: RiskModel
    answer: Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]
    # The model, if it is one pipeline as stages.
    chain: Chain | None
    # How many may call `answer` at once.
    n_threads: int

    @cached_property
    def _equation(self) -> tuple[Stage, ...]:
        """The stages up to its log-odds, if those are a sum over the columns."""
        if self.chain is None or self.risk_model.positive is None:
            return ()
        *stages, last = self.chain.stages
        *preparing, summing = map(type, stages or [last])
        # A curve of a component, or a normal density of one, is no sum over the columns behind it.
        if Projection in preparing:
            is_sum = summing is Linear and {*preparing} <= {Fill, Columnwise, Encode, Projection}
        else:
            is_sum = summing in (Linear, Likelihoods) and all(
                issubclass(one, Columnwise) for one in preparing
            )
        # A plug-in may give a score for each of two classes, whose difference only softmax makes log-odds.
        is_odds = isinstance(last, Duels) or (
            isinstance(last, Link) and (last.form == "softmax" or through(stages, self.typical).shape[1] == 1)
        )
        return tuple(stages) if is_sum and is_odds else ()

    @property
    def method(self) -> str:
        positive = self.risk_model.positive
        whose = "the risk of the predicted class" if positive is None else "the risk"
        risk = "" if positive is None else f", whose risk is {self.answer(self.typical)[1][0, positive]:.3g}"
        how = (
            "The model is a sum over its columns, so the numbers are exact."
            if self._equation
            else (
                "The numbers are Shapley values, found by changing the typical row into this one, a column "
                f"at a time. Every order of the columns is tried if up to {_MOST_IN_ALL_ORDERS} differ, and "
                "otherwise several orders."
            )
        )
        return (
            f"raised_by and lowered_by show how much each value adds to the log-odds of {whose}, compared "
            f"with a typical row of medians and commonest values{risk}. {how} They describe the model, not "
            "what causes the outcome."
        )

    def effects(self, X: np.ndarray) -> np.ndarray:
        """Rows by columns."""
        *preparing, summing = self._equation or [None]
        is_plain = isinstance(summing, Linear) and all(isinstance(stage, Columnwise) for stage in preparing)
        return self._terms(X) if is_plain else self._shapley(X)

    @property
    def _slope(self) -> float:
        """From the equation's log-odds of the second class to the recalibrated ones of the positive class."""
        return self.risk_model.slopes[0] * (1 if self.risk_model.positive else -1)

    def _terms(self, X: np.ndarray) -> np.ndarray:
        *preparing, linear = self._equation
        assert isinstance(linear, Linear)
        sources = linear.columns
        for stage in reversed(preparing):
            assert isinstance(stage, Columnwise)
            sources = stage.columns[sources]
        changes = (through(preparing, X) - through(preparing, self.typical))[:, linear.columns]
        effects = np.zeros(X.shape[::-1])
        np.add.at(effects, sources, (changes * _of_second(linear.weights.T).T * self._slope).T)
        return effects.T

    def _log_odds(self, X: np.ndarray) -> np.ndarray:
        """A column for each class."""
        if not self._equation:
            return logit(self.answer(X)[1])
        return np.repeat(self._slope * _of_second(through(self._equation, X)), 2, axis=1)

    def _shapley(self, X: np.ndarray) -> np.ndarray:
        positive, effects = self.risk_model.positive, np.zeros(X.shape)
        judged = self.answer(X)[0] if positive is None else np.full(len(X), positive)
        if self._equation:
            return self._in_order(X, judged, np.arange(X.shape[1]))
        differs = self.typical != X
        counts = differs.sum(axis=1)
        is_few = counts <= _MOST_IN_ALL_ORDERS
        for count in np.unique(counts[is_few & (counts > 0)]).tolist():
            rows = np.flatnonzero(counts == count)
            changed = np.nonzero(differs[rows])[1].reshape(-1, count)
            effects[rows[:, None], changed] = self._in_all_orders(X[rows], judged[rows], changed)
        effects[~is_few] = self._in_some_orders(X[~is_few], judged[~is_few], counts[~is_few])
        return effects

    def _in_some_orders(self, X: np.ndarray, judged: np.ndarray, counts: np.ndarray) -> np.ndarray:
        """All rows take the same orders and each stops by itself, so none depends on the rows beside it."""
        most = (_STEPS // (2 * counts.clip(1))).clip(_FEWEST_ORDERS)
        means, squares, going = np.zeros(X.shape), np.zeros(X.shape), np.arange(len(X))
        n_orders = 0
        while len(going):
            order = np.random.RandomState(n_orders).permutation(X.shape[1])
            found = sum(self._in_order(X[going], judged[going], way) for way in (order, order[::-1])) / 2
            n_orders += 1
            surprise = found - means[going]
            means[going] += surprise / n_orders
            squares[going] += surprise * (found - means[going])
            if n_orders >= _FEWEST_ORDERS:
                error = np.sqrt(squares[going].max(axis=1) / n_orders / (n_orders - 1))
                is_rough = error > _MOST_ERROR * np.abs(means[going]).max(axis=1)
                going = going[is_rough & (n_orders < most[going])]
        return means

    def _in_order(self, X: np.ndarray, judged: np.ndarray, order: np.ndarray) -> np.ndarray:
        """What each column adds as the typical row is changed into each of these, in this order."""
        rows, steps = np.nonzero((self.typical != X)[:, order])
        odds = self._mixed(X, judged, rows, partial(_are_reached, order.argsort(), steps))
        before = np.where(np.diff(rows, prepend=-1) > 0, self._start[judged[rows]], np.roll(odds, 1))
        effects = np.zeros(X.shape)
        effects[rows, order[steps]] = odds - before
        return effects

    def _in_all_orders(self, X: np.ndarray, judged: np.ndarray, changed: np.ndarray) -> np.ndarray:
        """From each subset of each row's changed columns."""
        count = changed.shape[1]
        subsets, bits = np.arange(1 << count), np.zeros(X.shape, np.int64)
        np.put_along_axis(bits, changed, 1 << np.arange(count), axis=1)
        rows, own = np.divmod(np.arange(len(X) << count), len(subsets))
        odds = self._mixed(X, judged, rows, lambda at: bits[rows[at]] & own[at, None] > 0).reshape(len(X), -1)
        chances = np.array([1 / count / comb(count - 1, size) for size in range(count)])
        without = [subsets[subsets >> at & 1 == 0] for at in range(count)]
        gains = (
            (odds.take(others | 1 << at, axis=1) - odds.take(others, axis=1))
            * chances[np.bitwise_count(others)]
            for at, others in enumerate(without)
        )
        return np.column_stack([gain.sum(axis=1) for gain in gains])

    def _mixed(
        self, X: np.ndarray, judged: np.ndarray, rows: np.ndarray, is_own: Callable[[slice], np.ndarray]
    ) -> np.ndarray:
        """The log-odds of these rows, with their own values in some columns and typical ones in the rest."""
        size = _CELLS_AT_ONCE // X.shape[1] + 1

        def of_part(first: int) -> np.ndarray:
            part = slice(first, first + size)
            mixed = np.where(is_own(part), X[rows[part]], self.typical)
            return self._log_odds(mixed)[np.arange(len(mixed)), judged[rows[part]]]

        with ThreadPoolExecutor(self.n_threads) as threads:
            return np.concatenate([np.empty(0), *threads.map(of_part, range(0, len(rows), size))])

    @cached_property
    def _start(self) -> np.ndarray:
        return self._log_odds(self.typical)[0]

    def table(self, X: np.ndarray) -> pd.DataFrame:
        """Each row's few largest effects either way, as text."""
        named, effects, texts = [*self.entries.items()], self.effects(X), {}
        for sign, heading in ((1, "raised_by"), (-1, "lowered_by")):
            top = np.argsort(-sign * effects, axis=1, kind="stable")[:, :_MOST_SHOWN]
            parts = (top, *(np.take_along_axis(part, top, axis=1) for part in (X, effects)))
            texts[heading] = [
                "; ".join(
                    f"{named[at][0]} {_in_words(named[at][1], value)} ({effect:+.2f})"
                    for at, value, effect in zip(*row, strict=True)
                    if sign * effect >= _LEAST_SHOWN
                )
                for row in zip(*(part.tolist() for part in parts), strict=True)
            ]
        return pd.DataFrame(texts)


def _of_second(scores: np.ndarray) -> np.ndarray:
    """The log-odds of the second class, from those or from a score for each class."""
    return scores if scores.shape[1] == 1 else np.diff(scores)


def _are_reached(turns: np.ndarray, steps: np.ndarray, at: slice) -> np.ndarray:
    return turns <= steps[at, None]


def _in_words(entry: Entry, value: float) -> str:
    if value != value:
        return "missing"
    if entry.kind == Kind.BINARY and not entry.levels and value in (0, 1):
        return f"= {entry.spelled(int(value))}"
    if not entry.levels or entry.form in ("presence", "lenient"):
        return f"= {as_written(value, entry)}"
    if value >= len(entry.levels):
        return "not seen in training"
    return "at a rare level" if is_sealed(level := entry.levels[int(value)]) else f"= {level}"
