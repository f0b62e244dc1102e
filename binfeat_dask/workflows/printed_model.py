"""The model that `predict` delivers, written out."""

import numpy as np
import pandas as pd

from binfeat_dask.analysis import odds_ratios
from binfeat_dask.analysis.choice import Chosen
from binfeat_dask.data.dataset import Dataset
from binfeat_dask.data.wording import some
from binfeat_dask.errors import InputError
from binfeat_dask.model.additive import sources_of
from binfeat_dask.model.equation import CURVE, FILLING, Equation, value_name, written_out
from binfeat_dask.model.fitting import Fitted
from binfeat_dask.steps.classify import Model
from binfeat_dask.steps.values import Fold
from binfeat_dask.workflows.delivery import changes_since_scored, fit_on_all_rows

_WAY_OUT = (
    "binfeat panel finds a small model that has one. Or name a linear model, points or c45 as --pipeline."
)


def equation_of(chosen: Chosen) -> Equation:
    """Refused if there is nothing to print."""
    if chosen.blend:
        raise InputError(f"the ensemble averages several models, so it has no one equation. {_WAY_OUT}")
    plan, data, fitted = fit_on_all_rows(chosen)
    selects = any(step.method.selects for step in plan.pipelines[0].extractors[:1])
    equation = _written(fitted, chosen, data, selects)
    equation.pipeline = chosen.name
    equation.notes += [*map(str, fitted.adjustments), *changes_since_scored(chosen.reader, plan)]
    return equation


def _written(fitted: Fitted, chosen: Chosen, data: Dataset, selects: bool) -> Equation:
    model, _, (selection,) = fitted
    assert isinstance(model, Model)
    (cleaning, sources, *_), book = sources_of(model), data.codebook
    equation = written_out(model, chosen.risk_model, book, data.X)
    if equation is None and not selects:
        raise InputError(
            f"{chosen.name} does not simply add up terms of your columns, so it has no equation. {_WAY_OUT}"
        )
    names = [book.columns[column] for column in sources]
    if equation is None:
        fillings = [value_name(book, column, cleaning.fillings[column]) for column in sources]
        table = pd.DataFrame({"column": names, FILLING: fillings})
        equation = Equation("columns", table, [f"It reads these columns, but has no equation. {_WAY_OUT}"])
    else:
        equation.notes.append(chosen.risk_model.describe(list(book.classes)))
        if selects and {*equation.table.get("column", ())} - {""} != {*names}:
            equation.notes.append(f"Its selector kept these columns: {', '.join(names)}.")
    if "odds_ratio" in equation.table and equation.terms:
        is_whole = {effect.column for effect in equation.terms.values()} == {*sources.tolist()}
        is_given = is_whole and (not selects or selection.n_forced == len(sources))
        equation.notes.append(_add_intervals(equation, data, cleaning.fillings, is_given))
    equation.notes += _of_equals(equation, selection)
    equation.notes += chosen.risk_model.adjustments(list(book.classes))
    return equation


def _add_intervals(equation: Equation, data: Dataset, fillings: np.ndarray, is_given: bool) -> str:
    """With a sentence on what they are, or on why there are none."""
    if (equation.table["term"] == CURVE).any():
        return "There are no intervals, since the curves are penalised and were shaped by these rows."
    rows, which = (data, "training") if is_given else (data.holdout, "held-out")
    if rows is None:
        return (
            "There are no intervals for the odds ratios. The columns were chosen on these same rows, so the "
            "usual intervals would be too narrow and too far from 1. For valid ones, keep some rows aside "
            "with binfeat run --holdout."
        )
    if why := odds_ratios.obstacle(rows, len(equation.terms)):
        return f"There are no intervals: the {which} rows have {why}."
    found, table = odds_ratios.unpenalised(rows, equation.terms, fillings), equation.table
    equation.table = table.drop(columns=FILLING).join(found).join(table[FILLING])
    why = (
        "are valid if you named the columns before you saw the data"
        if is_given
        else "played no part in choosing the columns"
    )
    return (
        "The unpenalised odds ratios are from ordinary logistic regression on these terms, with Wald's 95% "
        f"confidence intervals{', which allow for the groups' * bool(rows.groups)}. They are fitted "
        f"on the {len(rows.y):,} {which} rows, {'and' if is_given else 'which'} {why}. Imputed values are "
        "treated as if they were known."
        + " A term has no interval if it separates the classes completely, or only repeats other terms."
        * bool(found["low"].isna().any())
    )


def _of_equals(equation: Equation, selection: Fold) -> list[str]:
    shown = {*equation.table.get("column", ())}
    equal = [names[0] for names in selection.columns.names if len(names) > 1 and names[0] in shown]
    return [f"Other columns equal {some(equal)} in every training row, and would do as well."] * bool(equal)
