"""A fitted pipeline as a sum over the user's columns, in their own units, where it is one."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from binfeat_dask.data.matrix import is_gap
from binfeat_dask.methods.stages import Stage, UnsavableError, pruned
from binfeat_dask.methods.stages.columnwise import Curves, Cuts
from binfeat_dask.methods.stages.scoring import Linear, Projection
from binfeat_dask.model.effects import Effect, Sum
from binfeat_dask.steps.classify import Model
from binfeat_dask.steps.encoding import Columns
from binfeat_dask.steps.transforms import Cleaning, Encoding, Extraction, Selection


@dataclass(frozen=True, eq=False)
class Additive:
    """Two classes have one score, the positive class's. More have one each."""

    intercepts: list[float]
    # For each score. Columns and levels are coded as the dataset's.
    effects: list[list[Effect]]
    fillings: np.ndarray

    def scores(self, X: np.ndarray) -> np.ndarray:
        """Rows by scores."""
        added = (
            sum((added_by(one, X, self.fillings) for one in own), np.zeros(len(X))) for own in self.effects
        )
        return np.column_stack(list(added)) + self.intercepts


def added_by(effect: Effect, X: np.ndarray, fillings: np.ndarray) -> np.ndarray:
    """To each row that is coded as the dataset's."""
    gaps = is_gap(values := X[:, effect.column])
    return effect.of(np.where(gaps, fillings[effect.column], values), gaps)


def sources_of(model: Model) -> tuple[Cleaning, np.ndarray, np.ndarray, list[Any]]:
    """Its cleaning; for each column that its first selectors pass on, the dataset's position and whether it
    is an indicator of gaps; and its other transforms.
    """
    cleaning, *rest = model.transforms
    assert isinstance(cleaning, Cleaning)
    sources = np.append(cleaning.kept, cleaning.marked).astype(int)
    passed = np.arange(len(sources))
    while rest and isinstance(selection := rest[0], Selection):
        passed, rest = passed[selection.kept], rest[1:]
    return cleaning, sources[passed], passed >= len(cleaning.kept), rest


def additive_form(model: Model) -> Additive | None:
    cleaning, sources, is_mark, rest = sources_of(model)
    if (sums := _before_extraction(_sums_of(model), rest)) is None:
        return None
    if rest:
        sums = [_decoded(one, rest[0].columns) for one in sums]

    def of_dataset(effect: Effect) -> Effect:
        column = int(sources[effect.column])
        if is_mark[effect.column]:
            return Effect(column, "missing", effect.weight)
        at = cleaning.levels[column][int(effect.at)] if effect.form == "level" else effect.at
        return effect._replace(column=column, at=float(at))

    sign = -1 if model.positive == 0 else 1
    effects = [
        [
            of_dataset(effect._replace(weight=sign * effect.weight, heights=sign * effect.heights))
            for effect in own
            if effect.weight
        ]
        for _, own in sums
    ]
    return Additive([sign * float(intercept) for intercept, _ in sums], effects, cleaning.fillings)


def _sums_of(model: Model) -> list[Sum] | None:
    """In the columns that the classifier is given. With two classes, the score is the second's."""
    classifier = model.classifier
    # What another library means by `coef_` is not known.
    is_known = type(classifier).__module__.startswith(("binfeat_dask.", "sklearn."))
    if not is_known or len(getattr(classifier, "classes_", ())) != model.n_classes:
        return None
    if hasattr(classifier, "log_odds_stages"):
        return [*filter(None, map(_sum_of, classifier.log_odds_stages()))] or None
    if not all(hasattr(classifier, name) for name in ("coef_", "intercept_", "decision_function")):
        return None
    weights = np.atleast_2d(classifier.coef_)
    # Machines that vote one against one have coefficients for pairs of classes.
    if model.n_classes > 2 and hasattr(classifier, "decision_function_shape"):
        return None
    return _linear(np.broadcast_to(classifier.intercept_, len(weights)), weights)


def _sum_of(stages: list[Stage]) -> Sum | None:
    match pruned(stages):
        case [Cuts(columns, lows, highs), Linear(_, weights, intercepts)]:
            effects = [
                Effect(column, "above", weight, low)
                if high == np.inf
                else Effect(column, "level", weight, high)
                for column, low, high, weight in zip(columns, lows, highs, weights[0], strict=True)
            ]
        case [Curves() as curves, Linear(_, weights, intercepts)]:
            effects = _curved(curves, weights[0])
        case _:
            return None
    return intercepts[0], effects


def _curved(terms: Curves, weights: np.ndarray) -> list[Effect]:
    """A number's curves share their knots, so they add up to one."""
    found: dict[int, Effect] = {}
    for column, curve, weight in zip(terms.columns.tolist(), terms.curves, weights, strict=True):
        if curve < 0:
            found[column] = Effect(column, "slope", weight)
        else:
            knots, heights = terms.curve(curve)
            before = found[column].heights if column in found else 0
            found[column] = Effect(column, "curve", knots=knots, heights=before + weight * heights)
    return list(found.values())


def _linear(intercepts: np.ndarray, weights: np.ndarray) -> list[Sum]:
    return [
        (intercept, [Effect(column, "slope", weight) for column, weight in enumerate(row)])
        for intercept, row in zip(intercepts.tolist(), weights.tolist(), strict=True)
    ]


def _before_extraction(sums: list[Sum] | None, transforms: list[Any]) -> list[Sum] | None:
    """A linear model of linear components is linear in the encoded columns."""
    if sums is None or not any(isinstance(step, Extraction) for step in transforms):
        return sums
    if any(effect.form != "slope" for _, effects in sums for effect in effects):
        return None
    # A row for the origin's image, and one for each column's step from it.
    image = np.zeros(0)
    for step in transforms:
        if isinstance(step, Extraction):
            if (projection := _projection(step.extractor)) is None:
                return None
            axes = projection.axes
            image = image @ axes if image.size else np.vstack([0 * axes[0], axes])
            image[0] -= projection.mean @ axes
        elif not isinstance(step, Encoding):
            image = step(image)
    found = np.array([sum((one.of(image[:, one.column]) for one in own), 0 * image[:, 0]) for _, own in sums])
    return _linear(found[:, 0] + [intercept for intercept, _ in sums], found[:, 1:])


def _projection(extractor: Any) -> Projection | None:
    with suppress(UnsavableError):
        match getattr(extractor, "stages", list)():
            case [Projection() as projection]:
                return projection
    return None


def _decoded(encoded: Sum, columns: Columns) -> Sum:
    """With numbers in their units, and each 0/1 column of a category as its level."""
    (intercept, effects), (sources, levels) = encoded, columns.origins()
    decoded = []
    for effect in effects:
        column = sources[effect.column]
        center, scale = columns.center[column], columns.scale[column]
        if columns.n_levels[column]:
            effect = effect._replace(form="level", at=levels[effect.column])
        elif effect.form == "slope":
            intercept -= effect.weight * center / scale
            effect = effect._replace(weight=effect.weight / scale)
        else:
            effect = effect._replace(at=effect.at * scale + center, knots=effect.knots * scale + center)
        decoded.append(effect._replace(column=column))
    return intercept, decoded
