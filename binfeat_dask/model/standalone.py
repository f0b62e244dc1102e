"""A model that scores new rows by itself: with no store, training data or cluster."""

import os
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from binfeat_dask.data.codebook import Codebook
from binfeat_dask.data.matrix import as_floats
from binfeat_dask.data.new_rows import NewRows, read_new_rows
from binfeat_dask.data.spec import DataSpec
from binfeat_dask.errors import DataWarning, InputError
from binfeat_dask.model.ensemble import Blend
from binfeat_dask.model.explanation import Explainer
from binfeat_dask.model.risk import RiskModel
from binfeat_dask.model.saving import Chain
from binfeat_dask.packed import PackedBits
from binfeat_dask.steps.call_rule import Rule

# So many cells stay in the cache while they pass through the stages.
_CELLS_AT_ONCE, _FEWEST_ROWS_AT_ONCE = 1 << 18, 256
_MOST_THREADS = 8


@dataclass(frozen=True)
class Card:
    """What whoever is handed the model should know of it."""

    name: str
    # What it predicts, what it was trained on and what to expect of it.
    about: tuple[str, ...]
    # Said with every prediction.
    doubts: tuple[str, ...]
    notes: tuple[str, ...]
    # Whether the user named the positive class.
    names_positive: bool
    # The classes, in the type that they had in Python.
    labels: tuple[Any, ...]


@dataclass(frozen=True, eq=False)
class StandaloneModel:
    """What `load_model` gives. It reads a DataFrame as it would a file, and matches columns by name."""

    codebook: Codebook
    # One, or the ensemble's. In memory, a plug-in that cannot be saved stays a `Model`.
    members: tuple[Any, ...]
    blend: Blend | None
    risk_model: RiskModel
    # The positions of the columns that it reads, and the median or commonest value of each in training.
    used: np.ndarray
    typical: np.ndarray
    card: Card

    def __repr__(self) -> str:
        return f"<binfeat model {self.card.name}, of {len(self.used):,} columns>"

    def __str__(self) -> str:
        card = self.card
        return "\n".join([*card.doubts, *card.about, *self.notes])

    @cached_property
    def columns(self) -> list[str]:
        """Those that new rows must have."""
        return [self.codebook.columns[at] for at in self.used]

    @property
    def classes_(self) -> np.ndarray:
        return np.sort(self._labels)

    @property
    def _labels(self) -> np.ndarray:
        return np.array(self.card.labels, object if isinstance(self.card.labels[0], str) else None)

    @property
    def holds_rows(self) -> bool:
        return any(not isinstance(member, Chain) or member.holds_rows for member in self.members)

    @property
    def notes(self) -> list[str]:
        """How a risk becomes a call, and all that had to be adjusted."""
        risk, classes = self.risk_model, list(self.codebook.classes)
        said = [risk.describe(classes)]
        if not self.blend and (own := risk.own_cutoff(self.members[0].cutoff)):
            said.append(own[1])
        return [*dict.fromkeys([*said, *self.card.notes, *risk.adjustments(classes)])]

    def cut_at(self, rule: Rule | None) -> Self:
        if rule is None:
            return self
        if rule.min_sensitivity:
            raise InputError(
                "--min-sensitivity needs the cross-validated scores, which a model file does not hold. "
                "Give it to binfeat export, or give a --cutoff."
            )
        return replace(self, risk_model=self.risk_model.cut_at(rule))

    def read(self, spec: DataSpec, X: Any = None) -> NewRows:
        return read_new_rows(self.codebook, spec, X, used=self.columns)

    def batches(self, X: Any) -> Iterator[np.ndarray]:
        """Coded rows, some at a time, as floats in the columns that are used."""
        X = X.take(self.used, axis=1)
        size = max(_CELLS_AT_ONCE // len(self.used), _FEWEST_ROWS_AT_ONCE)
        blocks = X.row_blocks() if isinstance(X, PackedBits) else np.split(X, range(size, len(X), size))
        return map(as_floats, blocks)

    @cached_property
    def _narrowed(self) -> list[Any]:
        def widened(X: np.ndarray) -> np.ndarray:
            whole = np.zeros((len(X), len(self.codebook.columns)))
            whole[:, self.used] = X
            return whole

        return [
            one.among(self.used)
            if isinstance(one, Chain)
            else replace(one, transforms=(widened, *one.transforms))
            for one in self.members
        ]

    def _answer(self, batch: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        answers = [member.answer(batch) for member in self._narrowed]
        return self.risk_model.answer(
            *self.blend.answer([own for _, own in answers]) if self.blend else answers[0]
        )

    def answer(self, X: Any) -> tuple[np.ndarray, np.ndarray]:
        """The calls and the risks of coded rows."""
        calls, risks = map(np.concatenate, zip(*map(self._answer, self.batches(X)), strict=True))
        return calls, risks

    @cached_property
    def explainer(self) -> Explainer:
        chain = self._narrowed[0] if isinstance(self.members[0], Chain) and not self.blend else None
        entries = {name: self.codebook.entry(name) for name in self.columns}
        # A plug-in's own code may not be safe to call twice at once.
        are_stages = all(isinstance(member, Chain) for member in self.members)
        n_threads = min(os.cpu_count() or 1, _MOST_THREADS) if are_stages else 1
        return Explainer(entries, self.typical[None], self.risk_model, self._answer, chain, n_threads)

    def reasons(self, X: Any) -> pd.DataFrame:
        """For coded rows: `raised_by` and `lowered_by`, in words."""
        return pd.concat(map(self.explainer.table, self.batches(X)), ignore_index=True)

    def _read_table(self, X: Any, insist: bool, calls_wanted: bool = False) -> NewRows:
        return read_table(self.codebook, self.columns, X, insist, calls_wanted)

    def predict(self, X: Any, *, insist: bool = False) -> np.ndarray:
        new = self._read_table(X, insist, calls_wanted=True)
        return self._labels[self.answer(new.X)[0]]

    def predict_proba(self, X: Any, *, insist: bool = False) -> np.ndarray:
        """A column of risks for each of `classes_`."""
        new = self._read_table(X, insist)
        return np.where(new.is_empty[:, None], np.nan, self.answer(new.X)[1][:, np.argsort(self._labels)])

    def explain(self, X: Any, *, insist: bool = False) -> pd.DataFrame:
        """What each column adds to each row's log-odds: of the positive class, or else of the one called."""
        new = self._read_table(X, insist)
        effects = np.vstack([*map(self.explainer.effects, self.batches(new.X))])
        effects[new.is_empty] = np.nan
        return pd.DataFrame(effects, X.index if isinstance(X, pd.DataFrame) else None, self.columns)


def read_table(codebook: Codebook, used: list[str], X: Any, insist: bool, calls_wanted: bool) -> NewRows:
    """New rows from Python. What the command would print is a warning, to the model's caller."""
    new = read_new_rows(codebook, DataSpec(insist=insist), X, used=used)
    of_empty = ["The label that predict gives an empty row means nothing."]
    for notice in (*new.notices, *of_empty * bool(calls_wanted and new.is_empty.any())):
        warnings.warn(notice, DataWarning, stacklevel=4)
    return new
