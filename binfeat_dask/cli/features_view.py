"""What `binfeat features` prints."""

import pandas as pd

from binfeat_dask.analysis.feature_wording import for_reading
from binfeat_dask.cli.options import Format
from binfeat_dask.cli.output import first_rows, print_table, rows_wanted, tell, tell_sentences
from binfeat_dask.errors import InputError
from binfeat_dask.workflows.results import Results


def show_features(results: Results, part: str | None, top: int | None, form: Format) -> None:
    def associations() -> tuple[pd.DataFrame, list[str]]:
        table = results.associations()
        shown, cut = first_rows(table, ["dataset", "class"], rows_wanted(top, form))
        if form.is_for_people:
            shown = for_reading(shown.drop(columns=["dataset"] * (shown["dataset"].nunique() == 1)))
        return shown, [*cut, table.attrs["key"]]

    def chosen() -> tuple[pd.DataFrame, list[str]]:
        table = results.features()
        table = table[table["chosen"] > 0] if form.is_for_people else table
        return first_rows(table, ["dataset", "selector", "oversampler", "k"], rows_wanted(top, form))

    parts = {
        "associations": ("Each feature against the class", associations),
        "chosen": ("How often each feature was among the k chosen", chosen),
        "stability": (
            "Stability over folds (Nogueira's index: 1 is the same choice, 0 is chance)",
            lambda: (results.stability(), []),
        ),
        "agreement": ("Rank correlation between selectors", lambda: (results.agreement(), [])),
    }
    has_selectors = len(results.query("FROM features LIMIT 1")) > 0
    usual = (list(parts) if form == Format.TABLE else ["chosen"]) if has_selectors else ["associations"]
    for name in (names := [part] if part else usual):
        title, make = parts[name]
        if form == Format.TABLE:
            tell(f"\n{title}")
        try:
            table, notes = make()
        except InputError as error:
            # The selectors' tables do without the data.
            if name != "associations" or len(names) == 1:
                raise
            tell(f"Left out: {error}")
            continue
        print_table(table, form)
        tell_sentences(notes)
