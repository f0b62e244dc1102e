"""From fitted estimators to stages, which are plain data."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from binfeat_dask.data.matrix import as_floats
from binfeat_dask.methods.stages import Columnwise, Stage, UnsavableError, pruned, through
from binfeat_dask.methods.stages.columnwise import Encode, Fill
from binfeat_dask.methods.stages.scoring import Linear
from binfeat_dask.steps.classify import Model
from binfeat_dask.steps.cutoff import Cutoff
from binfeat_dask.steps.encoding import Columns
from binfeat_dask.steps.transforms import Cleaning, Encoding, Extraction, Selection


@dataclass(frozen=True, eq=False)
class Chain:
    """One pipeline, from rows coded as the dataset's to a score for each class. It answers as a `Model`."""

    stages: tuple[Stage, ...]
    cutoff: Cutoff
    positive: int | None

    @classmethod
    def of(cls, model: Model, trial_rows: np.ndarray) -> Self:
        """Refused unless it scores the rows as the model does."""
        stages = [stage for transform in model.transforms for stage in _stages(transform)]
        stages += [*_own_stages(model.classifier), *_absent_classes(model)]
        chain = cls(tuple(pruned(stages)), model.cutoff, model.positive)
        if not np.allclose(chain.answer(trial_rows)[1], model.answer(trial_rows)[1], rtol=1e-7, atol=1e-7):
            raise UnsavableError(
                f"the stages of {type(model.classifier).__name__} give other scores than it does"
            )
        return chain

    @property
    def columns(self) -> np.ndarray:
        """The dataset's columns that it reads."""
        first = self.stages[0]
        assert isinstance(first, Fill)
        return first.columns

    def among(self, used: np.ndarray) -> Self:
        """For rows that have only these of the dataset's columns."""
        first, *rest = self.stages
        assert isinstance(first, Fill)
        return replace(self, stages=(replace(first, columns=np.searchsorted(used, first.columns)), *rest))

    @property
    def holds_rows(self) -> bool:
        inner = (each for stage in self.stages for chain in getattr(stage, "chains", ()) for each in chain)
        return any(stage.holds_rows for stage in (*self.stages, *inner))

    def answer(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        scores = through(self.stages, as_floats(X))
        if not np.isfinite(scores).all():
            raise ValueError("its scores are not all finite numbers")
        return self.cutoff.decide(self.stages[-1].calls(scores), scores, self.positive), scores


def _stages(transform: object) -> Iterator[Stage]:
    match transform:
        # Fitted on all rows, it has seen every level, and so leaves their codes as they are.
        case Cleaning(kept, fillings, levels, marked) if all(
            seen[-1] < len(seen) for seen in levels.values()
        ):
            columns = np.append(kept, marked).astype(int)
            yield Fill(columns, fillings[columns].astype(np.float64), np.arange(len(columns)) >= len(kept))
        case Selection(kept):
            yield Columnwise(kept)
        case Encoding(columns):
            yield _encoding(columns)
        case Extraction(extractor, columns):
            yield from (_encoding(columns), *_own_stages(extractor))
        case _:
            raise UnsavableError(f"its step {type(transform).__name__} has no form as plain data")


def _encoding(columns: Columns) -> Encode:
    source, level = columns.origins()
    levels = np.where(columns.n_levels[source] > 0, level, -1)
    return Encode(source, columns.center[source], columns.scale[source], levels)


def _own_stages(estimator: Any) -> list[Stage]:
    if not hasattr(estimator, "stages"):
        raise UnsavableError(f"{type(estimator).__name__} has no method stages() that gives it as plain data")
    return estimator.stages()


def _absent_classes(model: Model) -> list[Stage]:
    """A sampler may have removed a whole class, which then has the lowest score."""
    fitted = np.arange(model.n_classes)[:, None] == getattr(
        model.classifier, "classes_", range(model.n_classes)
    )
    lowest = 0 if hasattr(model.classifier, "predict_proba") else np.finfo(np.float32).min
    return [] if fitted.any(axis=1).all() else [Linear.of(fitted, np.where(fitted.any(axis=1), 0, lowest))]
