"""A fitted method as plain data: a chain of stages, each a few arrays and a function of a table of floats.

An estimator gives its chain by `stages()`. Model files hold these, so a stage's fields and meaning are fixed.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np


class UnsavableError(Exception):
    """A fitted method has no form as stages. The message says why."""


@dataclass(frozen=True, eq=False)
class Stage:
    # Whether a reader of its arrays could recover training rows.
    holds_rows: ClassVar[bool] = False

    def __call__(self, X: np.ndarray) -> np.ndarray:
        """A row's result does not depend on the rows beside it."""
        raise NotImplementedError

    def calls(self, scores: np.ndarray) -> np.ndarray:
        """The classifier's own, where this stage is its last."""
        return scores.argmax(axis=1)


@dataclass(frozen=True, eq=False)
class Reading(Stage):
    """A stage that names the inputs that it reads, so that the others need not be computed."""

    columns: np.ndarray


@dataclass(frozen=True, eq=False)
class Columnwise(Reading):
    """Each output comes from one input. As it is, this takes those columns."""

    # The fields with an item for each output.
    by_output: ClassVar[tuple[str, ...]] = ()

    def __call__(self, X: np.ndarray) -> np.ndarray:
        return X.take(self.columns, axis=1)

    def only(self, outputs: np.ndarray) -> Self:
        return replace(self, **{name: getattr(self, name)[outputs] for name in ("columns", *self.by_output)})


def through(stages: Sequence[Stage], X: np.ndarray) -> np.ndarray:
    for stage in stages:
        X = stage(X)
    return X


def pruned(stages: Sequence[Stage]) -> list[Stage]:
    """The same chain, in which a columnwise stage makes only what the next one reads."""
    chain = list(stages)
    for at in reversed(range(1, len(chain))):
        earlier, later = chain[at - 1 : at + 1]
        if isinstance(earlier, Columnwise) and isinstance(later, Reading):
            read, renumbered = np.unique(later.columns, return_inverse=True)
            chain[at - 1 : at + 1] = earlier.only(read), replace(later, columns=renumbered)
    return chain
