"""A fitted pipeline as a table that a reader can work by hand: an equation, a card of points or a tree."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from binfeat_dask.data.codebook import FRACTION, Codebook, Kind
from binfeat_dask.metrics.probabilities import expit
from binfeat_dask.metrics.scores import of_judged
from binfeat_dask.model.additive import Additive, additive_form, sources_of
from binfeat_dask.model.effects import Effect
from binfeat_dask.model.risk import RiskModel
from binfeat_dask.steps.classify import Model
from binfeat_dask.steps.transforms import Extraction

FILLING = "gap_filled_with"
PER_UNIT, IS, IS_OTHER, CURVE = "per unit", "is", "is any other level", "curve at"
_Row = dict[str, Any]
# From the scores to the pipeline's own answer, each with how to say so.
_LINKS = {
    "": lambda scores: scores,
    "1 / (1 + exp(−score))": expit,
    "exp(score), scaled to a sum of 1 over the classes": lambda s: _shares(np.exp(s - s.max(1)[:, None])),
    "1 / (1 + exp(−score)), scaled to a sum of 1 over the classes": lambda s: _shares(expit(s)),
}
_RATIOS = ["odds_ratio", "unpenalised_odds_ratio", "low", "high"]
_TRIAL_ROWS = 50


@dataclass
class Equation:
    # "equation", "card" or "tree"; or "columns" for a model of which only those can be listed.
    form: str
    table: pd.DataFrame
    # How to work it, and all that qualifies it.
    notes: list[str]
    # For a card: the risk at each total.
    totals: pd.DataFrame | None = None
    pipeline: str = ""
    # For each row of the table that has a column of its own in a regression: that effect, by the row's index.
    terms: dict[int, Effect] = field(default_factory=dict, repr=False)

    def rounded(self) -> pd.DataFrame:
        """The table for reading. Three decimals would lose the coefficient of a number in small units."""
        ways = {"coefficient": "{:z.6g}".format} | dict.fromkeys(_RATIOS, _written_ratio)
        written = {
            name: [write(value) if pd.notna(value) else "" for value in self.table[name]]
            for name, write in ways.items()
            if name in self.table
        }
        return self.table.assign(**written)


def _written_ratio(ratio: float) -> str:
    """With at least two digits of its distance from 1.

    >>> [*map(_written_ratio, [2.04449, 1.0, 1.00000308, 0.999874])]
    ['2.044', '1', '1.0000031', '0.999874']
    """
    zeros = -np.floor(np.log10(max(abs(ratio - 1), 1e-10)))
    return f"{ratio:.{max(4, int(zeros) + 2)}g}"


def written_out(model: Model, risk: RiskModel, book: Codebook, X: np.ndarray) -> Equation | None:
    """None if it can only be run. `X` has training rows, on which an equation must match the model."""
    if hasattr(model.classifier, "branches"):
        return _tree(model, risk, book)
    if (form := additive_form(model)) is None or (link := _link(model, form, X[:_TRIAL_ROWS])) is None:
        return None
    if hasattr(model.classifier, "point_values_") and book.positive:
        return _card(form, abs(model.classifier.point_values_[0]), risk, book)
    rows, terms = list[_Row](), dict[int, Effect]()
    for at, label in enumerate([book.positive] if book.positive else book.classes):
        for row, effect in _rows(form.intercepts[at], form.effects[at], form.fillings, book):
            terms |= {len(rows): effect} if effect else {}
            has_ratio = row["column"] and row["term"] != IS_OTHER
            ratio = np.exp(min(row["coefficient"], 700)) if has_ratio else np.nan
            rows.append({"class": label, **row, "odds_ratio": ratio})
        curve = {"intercept": risk.intercepts[at], "slope": risk.slopes[at], "margin": risk.margin}
        rows += [
            {"class": label, "column": "", "term": f"recalibration {name}", "coefficient": value}
            for name, value in curve.items()
            if value is not None
        ]
    columns = ["class"] * (not book.positive) + ["column", "term", "value", "coefficient"]
    table = pd.DataFrame(rows).reindex(
        columns=columns + ["odds_ratio"] * bool(link and book.positive) + [FILLING]
    )
    return Equation("equation", table, _directions(table, link, risk, book), terms=terms)


def _shares(values: np.ndarray) -> np.ndarray:
    return values / values.sum(axis=1, keepdims=True)


def _link(model: Model, form: Additive, X: np.ndarray) -> str | None:
    scores = form.scores(X)
    answer = of_judged(model.answer(X)[1], model.positive)
    return next(
        (words for words, link in _LINKS.items() if np.allclose(link(scores), answer, atol=1e-7)), None
    )


def value_name(book: Codebook, column: int, value: float) -> str:
    """As the user's file has it."""
    entry = book.entry(book.columns[column])
    if entry.kind == Kind.CATEGORY or (entry.kind == Kind.BINARY and entry.form == "plain" and entry.levels):
        return entry.levels[int(value)]
    if entry.kind == Kind.BINARY and (book.genomic or entry.form == "presence"):
        return "present" if value else "absent"
    return entry.spelled(int(value)) if entry.kind == Kind.BINARY else f"{value + 0.0:.12g}"


def _row(book: Codebook, fillings: np.ndarray, column: int, term: str, value: float | None = None) -> _Row:
    return {
        "column": book.columns[column],
        "term": term,
        "value": "" if value is None else value_name(book, column, value),
        FILLING: value_name(book, column, fillings[column]),
    }


def _plain(effect: Effect, book: Codebook) -> tuple[str, float | None]:
    """The term and the value of an effect that takes one row."""
    if effect.form == "missing":
        return "is missing", None
    if effect.form == "level":
        return IS, effect.at
    if book.entry(book.columns[effect.column]).kind == Kind.BINARY:
        return IS, 1
    return (PER_UNIT, None) if effect.form == "slope" else ("is above", effect.at)


def _rows(
    intercept: float, effects: list[Effect], fillings: np.ndarray, book: Codebook
) -> Iterator[tuple[_Row, Effect | None]]:
    """Levels are set against the commonest, and a curve is 0 at the median."""
    by_column, rows = dict[int, list[Effect]](), list[tuple[_Row, float, Effect | None]]()
    for effect in effects:
        by_column.setdefault(effect.column, []).append(effect)
    for column, own in sorted(by_column.items()):
        usual = fillings[column]
        base = sum(effect.of(usual) for effect in own if effect.form in ("level", "curve"))
        intercept += base
        if is_category := any(effect.form == "level" for effect in own):
            rows.append((_row(book, fillings, column, IS, usual), 0.0, None))
        for effect in own:
            if effect.form == "curve":
                points = zip(effect.knots, effect.heights - base, strict=True)
                rows += [(_row(book, fillings, column, CURVE, x), height, None) for x, height in points]
            elif effect.form != "level" or effect.at != usual:
                weight = effect.weight - base * (effect.form == "level")
                rows.append((_row(book, fillings, column, *_plain(effect, book)), weight, effect))
        if is_category:
            rows.append((_row(book, fillings, column, IS_OTHER), -base + 0.0, None))
    yield {"column": "", "term": "intercept", "coefficient": intercept}, None
    yield from ((row | {"coefficient": weight}, effect) for row, weight, effect in rows)


def _directions(table: pd.DataFrame, link: str, risk: RiskModel, book: Codebook) -> list[str]:
    terms = set(table["term"])
    said = [
        f"To get the score of {f'class {book.positive}' if book.positive else 'each class'}, start from the "
        f"intercept. Add each '{PER_UNIT}' coefficient times that column's value, and each other "
        "coefficient whose term is true of the row. Where a value is missing, use the imputed one under "
        f"{FILLING}."
    ]
    if CURVE in terms:
        said.append(
            "For a curve, add the coefficient that is listed at the row's value. Between two listed values, "
            "interpolate in a straight line; beyond the first or the last, use that one."
        )
    if "odds_ratio" in table:
        against = " A category is compared with its column's commonest one." * (IS_OTHER in terms)
        against += " A point on a curve is compared with the column's median." * (CURVE in terms)
        said.append(
            "An odds ratio is exp(coefficient), with the other columns fixed and before recalibration."
            + against
        )
    a, b, m = "its intercept", "its slope", "margin"
    if book.positive:
        a, b, m = (f"{number or 0:.6g}" for number in (risk.intercepts[0], risk.slopes[0], risk.margin))
    odds = f"ln((p + {m}) / (1 − p + {m}))" if link else "score"
    line = (
        f"Recalibration turns the score into a risk: risk = 1 / (1 + exp(−({a} + {b} × {odds})))"
        + f", where p = {link}" * bool(link)
    )
    said.append(f"{line}." + " The classes' risks are then scaled to a sum of 1." * (not book.positive))
    return said + _units(table, book)


def _units(table: pd.DataFrame, book: Codebook) -> list[str]:
    entries = {name: book.entry(name) for name in table["column"] if name}
    kinds = {
        "a date is in days since 1 January 1970": [n for n, one in entries.items() if one.form == "days"],
        "55% is 0.55": [name for name, entry in entries.items() if entry.unit == FRACTION],
        "55% is 55": [name for name, entry in entries.items() if entry.unit == "%"],
    }
    said = [f"In {', '.join(names)}, {how}." for how, names in kinds.items() if names]
    return said + [
        f"In {name}, {' or '.join(f'{code:g}' for code in entry.gap_codes)} means a missing value."
        for name, entry in entries.items()
        if entry.gap_codes
    ]


def _card(form: Additive, point: float, risk: RiskModel, book: Codebook) -> Equation:
    """A number's item is turned round where that makes its points positive."""
    (start,), (effects,), rows = form.intercepts, form.effects, []
    for effect in sorted(effects, key=lambda effect: (effect.column, effect.at)):
        (term, value), points = _plain(effect, book), round(effect.weight / point)
        if term == "is above" and points < 0:
            term, points, start = "is at most", -points, start + effect.weight
        rows.append(_row(book, form.fillings, effect.column, term, value) | {"points": points})
    table = pd.DataFrame(rows, columns=["column", "term", "value", "points", FILLING])
    totals = np.arange(table["points"].clip(upper=0).sum(), table["points"].clip(lower=0).sum() + 1)
    risks = risk.risks(np.repeat(expit(start + point * totals)[:, None], 2, axis=1))[:, risk.positive]
    said = (
        f"Add up the points of every line that is true, then look up the risk of class {book.positive} for "
        "that total."
    )
    notes = [f"{said} Those risks are recalibrated already.", *_units(table, book)]
    return Equation("card", table, notes, pd.DataFrame({"total": totals, "risk": risks}))


def _tree(model: Model, risk: RiskModel, book: Codebook) -> Equation:
    cleaning, sources, _, rest = sources_of(model)
    is_extracted, rows = any(isinstance(step, Extraction) for step in rest), []

    def test(column: int, threshold: float, branch: int) -> tuple[str, str]:
        """In words, and what fills a gap."""
        if is_extracted:
            return f"component {column + 1} is {('at most', 'above')[branch]} {threshold:.6g}", ""
        level = branch if np.isnan(threshold) else None
        if rest:
            columns = rest[0].columns
            column, code = (origin[column] for origin in columns.origins())
            level = code if columns.n_levels[column] else None
            threshold = threshold * columns.scale[column] + columns.center[column]
        column = int(sources[column])
        if level is not None:
            term, value = "is not" if rest and not branch else IS, cleaning.levels[column][level]
        elif book.entry(book.columns[column]).kind == Kind.BINARY:
            term, value = IS, branch
        else:
            term, value = ("is at most", "is above")[branch], threshold
        row = _row(book, cleaning.fillings, column, term, value)
        return f"{row['column']} {term} {row['value']}", row[FILLING]

    for branch in model.classifier.branches():
        words, filling = test(*branch.test) if branch.test else ("every row", "")
        row = {"branch": "|   " * branch.depth + words, FILLING: filling}
        if branch.answer is not None:
            scores = np.zeros((1, model.n_classes))
            scores[0, model.classifier.classes_] = branch.answer / branch.answer.sum()
            risks = dict(zip(book.classes, risk.risks(scores)[0], strict=True))
            row["weight"] = round(branch.weight, 2)
            row |= (
                {"risk": risks[book.positive]}
                if book.positive
                else {f"risk_{c}": r for c, r in risks.items()}
            )
        rows.append(row)
    table = pd.DataFrame(rows)
    notes = [
        "At each depth, follow the branch that is true until you reach a risk, which is recalibrated "
        "already. Weight is the number of training rows that reached it, after any oversampling."
    ]
    notes += [
        "The tree branches on components that the extractor made, so you cannot follow it from your own "
        "columns."
    ] * is_extracted
    return Equation("tree", table[[*table.columns.drop(FILLING), FILLING]], notes)
