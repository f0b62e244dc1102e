"""The table of associations as a paper prints it."""

from collections.abc import Sequence

import pandas as pd

from binfeat_dask.data.characteristics import ROUNDED, WITHHELD, rounded


def for_reading(table: pd.DataFrame, fewest: int = 0, marks: Sequence[str] = ()) -> pd.DataFrame:
    """Each class's figures as one text. Counts under `fewest` are hidden, with their odds ratios.

    `marks` may say of each row that its counts are to be withheld, or rounded to `fewest`.
    """
    shown, is_hidden = table[[*table.loc[:, :"direction"]]].copy(), pd.Series(False, table.index)
    for side in ("cases", "others"):
        texts = []
        for (index, row), mark in zip(table.iterrows(), marks or [""] * len(table), strict=True):
            n, having, step = row[side], row.get(f"in_{side}"), fewest if mark == ROUNDED else 1
            if mark == WITHHELD or min(n, n if pd.isna(having) else min(having, n - having)) < fewest:
                is_hidden[index] = True
                texts.append("hidden")
            elif pd.isna(having):
                median = float(f"{row[f'median_of_{side}']:.4g}")
                texts.append(f"median {median:,.12g}, of {rounded(n, step)}")
            else:
                texts.append(f"{rounded(having, step)} of {rounded(n, step)}")
        shown[side] = texts
    shown["odds_ratio"] = table["odds_ratio"].mask(is_hidden).map("{:.3g}".format, na_action="ignore")
    for name in table.loc[:, "p":]:
        shown[name] = table[name].map("{:.2g}".format) if name in ("p", "p_adjusted") else table[name]
    stable = shown.columns[shown.columns.get_loc("folds") - 1]
    shown[stable] = [f"{n} of {of}" for n, of in zip(table[stable], table["folds"], strict=True)]
    return shown.drop(columns="folds")
