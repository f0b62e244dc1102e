"""The table of associations as a paper prints it."""

import pandas as pd


def for_reading(table: pd.DataFrame, fewest: int = 0) -> pd.DataFrame:
    """Each class's figures in one cell. Counts under `fewest` are hidden, with their odds ratios."""
    shown, is_hidden = table[[*table.loc[:, :"direction"]]].copy(), pd.Series(False, table.index)
    for side in ("cases", "others"):
        cells = []
        for index, row in table.iterrows():
            n, having = row[side], row.get(f"in_{side}")
            if min(n, n if pd.isna(having) else min(having, n - having)) < fewest:
                is_hidden[index] = True
                cells.append(f"hidden, of {n:,}" if n >= fewest else "hidden")
            elif pd.isna(having):
                median = float(f"{row[f'median_of_{side}']:.4g}")
                cells.append(f"median {median:,.12g}, of {n:,}")
            else:
                cells.append(f"{having:,} of {n:,}")
        shown[side] = cells
    shown["odds_ratio"] = table["odds_ratio"].mask(is_hidden).map("{:.3g}".format, na_action="ignore")
    for name in table.loc[:, "p":]:
        shown[name] = table[name].map("{:.2g}".format) if name in ("p", "p_adjusted") else table[name]
    stable = shown.columns[shown.columns.get_loc("folds") - 1]
    shown[stable] = [f"{n} of {of}" for n, of in zip(table[stable], table["folds"], strict=True)]
    return shown.drop(columns="folds")
