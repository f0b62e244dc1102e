"""What the commands show of a panel, and of any model that can be written out."""

import pandas as pd

from binfeat_dask.analysis.panel_choice import COLUMNS_KEY, SIZES_KEY
from binfeat_dask.cli.options import Format
from binfeat_dask.cli.output import print_table, tell, tell_sentences
from binfeat_dask.errors import InputError
from binfeat_dask.model.equation import Equation
from binfeat_dask.workflows.panel import Panel

_ANY_SIZE = "To get an equation, choose the number of columns yourself with --size N."


def show_panel(panel: Panel, part: str | None, form: Format) -> None:
    tell_sentences(panel.sentences)
    if part not in (None, "sizes") and panel.equation is None:
        raise InputError(f"no size was chosen, so there is no such table. {_ANY_SIZE}")
    part = part or (None if form.is_for_people else "equation" if panel.equation else "sizes")
    if part in (None, "sizes"):
        _show("The AUC for each number of columns", panel.sizes, [SIZES_KEY], form)
    if panel.equation is None:
        tell_sentences([_ANY_SIZE])
        return
    if part in (None, "columns"):
        _show("The panel's columns", panel.columns, [COLUMNS_KEY], form)
    if part in (None, "equation"):
        show_equation(panel.equation, form)
    tell_sentences(["To use this model, give --pipeline panel to predict, export, summary or report."])


def _show(title: str, table: pd.DataFrame, notes: list[str], form: Format) -> None:
    if form.is_for_people:
        tell(f"\n{title}")
    print_table(table, form)
    # A blank line ends a table in Markdown.
    print("\n" * (form in (Format.MARKDOWN, Format.LATEX)), end="")
    tell_sentences(notes)


def show_equation(equation: Equation, form: Format) -> None:
    title, totals = f"The {equation.form} of {equation.pipeline}", equation.totals
    if not form.is_for_people:
        table = equation.table
        if totals is not None:
            lines = totals.rename(columns={"total": "points"}).assign(column="", term="total")
            table = pd.concat([table, lines], ignore_index=True)
        _show(title, table, equation.notes, form)
    elif totals is None:
        _show(title, equation.rounded(), equation.notes, form)
    else:
        _show(title, equation.table, [], form)
        _show("The risk at each total", totals, equation.notes, form)
