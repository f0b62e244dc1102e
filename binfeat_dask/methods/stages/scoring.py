"""The stages that combine columns by a formula, and those that turn scores into probabilities."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any, Literal, Self

import numpy as np

from binfeat_dask.methods.stages import Columnwise, Reading, Stage, pruned, through

# No table can support longer odds, and a probability of exactly 0 or 1 would rank nothing.
MOST_LOG_ODDS = 30


@dataclass(frozen=True, eq=False)
class Linear(Reading):
    # Outputs by columns.
    weights: np.ndarray
    intercepts: np.ndarray

    @classmethod
    def of(cls, weights: np.ndarray, intercepts: Any) -> Self:
        """From a weight for every input. Those of weight 0 are not read."""
        weights = np.atleast_2d(np.asarray(weights, np.float64))
        columns = np.flatnonzero(weights.any(axis=0))
        return cls(columns, weights.take(columns, axis=1), np.atleast_1d(intercepts).astype(np.float64))

    def __call__(self, X: np.ndarray) -> np.ndarray:
        X = X.take(self.columns, axis=1)
        # Not a matrix product, which rounds a row differently in different batches.
        return np.column_stack([(X * weights).sum(axis=1) for weights in self.weights]) + self.intercepts


@dataclass(frozen=True, eq=False)
class Projection(Stage):
    """(x - mean) times the axes, to the bit as in training, since C4.5 cuts exactly at training values."""

    mean: np.ndarray
    axes: np.ndarray

    def __call__(self, X: np.ndarray) -> np.ndarray:
        from binfeat_dask.methods.numerics.projection import project

        return project(X, self.mean, self.axes.reshape(X.shape[1], -1))


@dataclass(frozen=True, eq=False)
class Likelihoods(Stage):
    """Naive Bayes: each class's log prior plus its log-likelihood. Arrays have a row for each class."""

    log_priors: np.ndarray
    bits: np.ndarray
    chances: np.ndarray
    numbers: np.ndarray
    means: np.ndarray
    variances: np.ndarray

    def __call__(self, X: np.ndarray) -> np.ndarray:
        bits, numbers = X.take(self.bits, axis=1).clip(0, 1), X.take(self.numbers, axis=1)
        chances = self.chances.clip(np.finfo(float).tiny, 1 - np.finfo(float).eps)
        joint = np.tile(self.log_priors, (len(X), 1))
        for label, (p, mean, variance) in enumerate(zip(chances, self.means, self.variances, strict=True)):
            joint[:, label] += (bits * np.log(p) + (1 - bits) * np.log1p(-p)).sum(axis=1)
            joint[:, label] -= (np.square(numbers - mean) / variance + np.log(variance)).sum(axis=1) / 2
        return joint


@dataclass(frozen=True, eq=False)
class Link(Stage):
    """Each class's probability. A single input is the log-odds of the second of two classes.

    softmax takes log-likelihoods, logistic each class's log-odds against the rest, and shares votes.
    """

    form: Literal["softmax", "logistic", "shares"]

    def __call__(self, X: np.ndarray) -> np.ndarray:
        if self.form == "logistic":
            odds = (np.hstack([-X, X]) if X.shape[1] == 1 else X).clip(-MOST_LOG_ODDS, MOST_LOG_ODDS)
            X = 1 / (1 + np.exp(-odds))
        elif self.form == "softmax":
            X = np.hstack([0 * X, X]) if X.shape[1] == 1 else X
            X = np.exp(X - X.max(axis=1, keepdims=True))
        return X / X.sum(axis=1, keepdims=True)


@dataclass(frozen=True, eq=False)
class Duels(Stage):
    """From a decision value for each pair of classes to one for each class, as scikit-learn's `SVC` does."""

    n_classes: int
    break_ties: bool

    def __call__(self, X: np.ndarray) -> np.ndarray:
        if self.n_classes == 2:
            return np.hstack([-X, X])
        sums = np.zeros((len(X), self.n_classes))
        for pair, decision in zip(combinations(range(self.n_classes), 2), X.T, strict=True):
            sums[:, pair] += decision[:, None] * [1, -1]
        # The sums, squeezed within a third of a vote, only settle ties.
        return self.votes(X >= 0) + sums / (3 * (np.abs(sums) + 1))

    def calls(self, scores: np.ndarray) -> np.ndarray:
        if self.n_classes == 2:
            return (scores[:, 1] >= 0).astype(np.int64)
        return (scores if self.break_ties else scores.round()).argmax(axis=1)

    def votes(self, first_wins: np.ndarray) -> np.ndarray:
        winners = np.where(first_wins, *np.triu_indices(self.n_classes, 1))
        return (winners[:, :, None] == np.arange(self.n_classes)).sum(axis=1)


@dataclass(frozen=True, eq=False)
class Beside(Reading):
    """The outputs of several chains, side by side. Each chain is given the `columns`."""

    chains: tuple[tuple[Stage, ...], ...]

    @classmethod
    def of(cls, chains: Sequence[Sequence[Stage]], n_inputs: int) -> list[Stage]:
        if len(chains) == 1:
            return list(chains[0])
        lean: list[Any] = [pruned([Columnwise(np.arange(n_inputs)), *chain]) for chain in chains]
        read = np.unique(np.concatenate([chain[0].columns for chain in lean]))
        firsts = (replace(chain[0], columns=np.searchsorted(read, chain[0].columns)) for chain in lean)
        return [cls(read, tuple((first, *chain[1:]) for first, chain in zip(firsts, lean, strict=True)))]

    def __call__(self, X: np.ndarray) -> np.ndarray:
        X = X.take(self.columns, axis=1)
        return np.hstack([through(chain, X) for chain in self.chains])
