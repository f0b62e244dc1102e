"""What `binfeat compare` prints."""

import sys

import pandas as pd

from binfeat_dask.analysis.comparison import Comparison
from binfeat_dask.analysis.contrasts import ALL
from binfeat_dask.analysis.findings import CLAIMS
from binfeat_dask.cli.options import Format
from binfeat_dask.cli.output import print_table, tell, tell_sentences
from binfeat_dask.errors import InputError, suggest

_TITLES = {
    "pair": "The first pipeline's score minus the second's",
    "effects": "What each method adds, comparing pipelines that differ in that step alone",
    "interaction": (
        "Interaction: what an extractor and an oversampler add together, minus what they add separately"
    ),
    "novelty": (
        "Novel synthetic rows (not copies) per fold, without and with extraction, and the interaction in "
        "the folds where they rose"
    ),
    "best_extractor": "What the best extractor adds (in brackets, corrected for the luck of being chosen)",
    "wilcoxon": "Wilcoxon's signed-rank test",
    "friedman": "Friedman's test (rank 1 is best)",
    "power": "The smallest difference that a typical test here could detect",
}
_CHANCES = ["p_better", "p_equivalent", "p_worse"]
# What a screen or a page has no room for.
_LEFT_OUT = {
    "pair": ["t", "p_holm"],
    "effects": ["t", "p"],
    "interaction": ["t", "p", *_CHANCES],
    "novelty": ["t", "p", *_CHANCES],
}
_COUNTS = ("pairs", "folds", "datasets", "wins", "losses", "pipelines", "incomplete", "raced", "tests")


def show_comparison(comparison: Comparison, part: str | None, form: Format) -> None:
    if part and part not in comparison.tables:
        raise InputError(f"this comparison has no table {part!r}. {suggest(part, comparison.tables)}")
    if form == Format.TABLE:
        _on_screen(comparison, part)
        return
    tables = {name: table for name, table in comparison.tables.items() if part in (None, name)}
    if form.is_for_people:
        shown = {name: table for name, table in tables.items() if part or not table.empty}
        for position, (name, table) in enumerate(shown.items()):
            print("\n" * bool(position), end="")
            if not part:
                print(f"% {_TITLES[name]}" if form == Format.LATEX else f"{_TITLES[name]}:\n")
            print_table(_brief(name, table), form)
    else:
        print_table(tables[part] if part else _stacked(tables), form)
    for dataset, sentences in comparison.sentences.items():
        tell_sentences(sentences, "Across datasets:" if dataset is None else f"{dataset}:")


def _stacked(tables: dict[str, pd.DataFrame]) -> pd.DataFrame:
    """One table for a program to read, whose first column says which each row is from."""
    stacked = pd.concat({name: table for name, table in tables.items() if not table.empty}, names=["table"])
    stacked = stacked.astype({column: "Int64" for column in _COUNTS if column in stacked})
    return stacked.reset_index("table")


def _brief(name: str, table: pd.DataFrame) -> pd.DataFrame:
    return table.drop(columns=_LEFT_OUT.get(name, []))


def _on_screen(comparison: Comparison, part: str | None) -> None:
    for dataset, sentences in comparison.sentences.items():
        tell(f"\n== {'Across datasets' if dataset is None else dataset}, by {comparison.by} ==")
        for name, table in comparison.of(dataset).items():
            if table.empty or (name != part if part else name == "power"):
                continue
            tell(f"\n{_TITLES[name]}")
            print_table(_brief(name, table) if part else _digest(name, table), Format.TABLE)
            sys.stdout.flush()
        tell_sentences(sentences)
    tell_sentences(
        [
            "A positive difference is a gain. low and high are the ends of its 95% interval. p_holm is the "
            "p-value after Holm's adjustment for the number of tests on the dataset; the interval is not "
            "adjusted.",
            f"p_better is the probability of a gain of over {comparison.rope:g}, p_worse that of a loss of "
            f"over {comparison.rope:g}, and p_equivalent that of anything between. --show prints one table "
            "in full.",
        ]
    )


def _digest(name: str, table: pd.DataFrame) -> pd.DataFrame:
    if name == "best_extractor":
        return _by_classifier(table[table["classifier"] != ALL])
    if name == "interaction":
        table = table[(table["oversampler"] == ALL) | table["finding"].isin(CLAIMS)]
    table = _brief(name, table)
    # The findings give the number of folds, unless the metric is undefined in some.
    return table.drop(columns="folds") if "folds" in table and table["folds"].nunique() == 1 else table


def _by_classifier(table: pd.DataFrame) -> pd.DataFrame:
    texts = [
        f"{row.gain:+.3f} ({'none' if pd.isna(row.corrected) else f'{row.corrected:+.3f}'}) {row.extractor}"
        for row in table.itertuples()
    ]
    wide = table.assign(text=texts).pivot(index="oversampler", columns="classifier", values="text")
    return wide.loc[table["oversampler"].unique(), table["classifier"].unique()].reset_index()
