"""Each column on its own against the class: the table of features that a paper prints."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse, special, stats

from binfeat_dask.data.codebook import Kind
from binfeat_dask.data.dataset import Dataset
from binfeat_dask.data.matrix import is_gap
from binfeat_dask.metrics.counts import ratio
from binfeat_dask.metrics.probabilities import logistic_line
from binfeat_dask.model.equation import value_name
from binfeat_dask.model.risk import are_sites
from binfeat_dask.steps.values import Split

TOP = 20
IN_TOP = f"in_top_{TOP}"
_MOST_FOLDS, _CELLS_AT_ONCE = 10, 2_000_000


class _Outcomes(NamedTuple):
    truth: np.ndarray
    # None if the rows are independent.
    groups: np.ndarray | None
    are_sites: bool

    def take(self, rows: np.ndarray) -> "_Outcomes":
        return _Outcomes(self.truth[rows], None if self.groups is None else self.groups[rows], self.are_sites)

    def sums(self, values: np.ndarray) -> np.ndarray:
        """In each group; in one, if there are none."""
        groups = np.zeros(len(values), int) if self.groups is None else self.groups
        return sparse.csr_array((np.ones(len(groups)), (groups, np.arange(len(groups))))) @ values


def associations(data: Dataset, splits: Sequence[Split]) -> pd.DataFrame:
    """A row for each number, 0/1 column and level that varies, strongest first."""
    groups = data.group_codes if data.groups else None
    within = _has_sites(data)
    tables = [
        _of_class(data, _Outcomes(data.y == code, groups, within), splits[:_MOST_FOLDS]).assign(
            **{"class": label}
        )
        for code, label in enumerate(data.classes)
        if data.positive in (None, label)
    ]
    table = pd.concat(tables, ignore_index=True)
    table.insert(0, "class", table.pop("class"))
    table.insert(table.columns.get_loc("p") + 1, "p_adjusted", stats.false_discovery_control(table["p"]))
    if data.annotations:
        table["annotation"] = [data.annotations.get(name, "") for name in table["feature"]]
    table = table.sort_values("p", kind="stable", ignore_index=True)
    return table.rename(columns={"groups": "lineages"}) if data.codebook.genomic else table


def _has_sites(data: Dataset) -> bool:
    return (
        bool(data.groups) and data.codebook.group_meaning == "groups" and are_sites(data.group_codes, data.y)
    )


def key_of(data: Dataset) -> str:
    """How the figures were made."""
    p = "p is from Fisher's exact test, or from the Mann-Whitney test for a numeric column"
    if _has_sites(data):
        p += ". Where the Cochran-Mantel-Haenszel test within groups gives a larger p, that is shown"
        p += ". Odds ratios are within groups"
    elif data.groups:
        p += ". Where a score test that counts each group once gives a larger p, that is shown"
    return (
        "Each column is tested alone, on the rows where it is not missing, and each category is compared "
        f"with its column's other categories. {p}. The adjusted p allows for the number of features tested, "
        f"by the Benjamini-Hochberg method. In top {TOP} counts the folds whose training rows put the "
        f"feature among the {TOP} strongest. Where one of the four counts is 0, the odds ratio is worked "
        "out with a half added to each."
    )


def _of_class(data: Dataset, rows: _Outcomes, splits: Sequence[Split]) -> pd.DataFrame:
    numbers = [(at, np.nan) for at, kind in enumerate(data.kinds) if kind == Kind.NUMBER]
    items = [(at, 1.0) for at, kind in enumerate(data.kinds) if kind == Kind.BINARY]
    items += [(at, code) for at in data.levels for code in _levels(data.X[:, at])]
    step, tables, by_fold = max(1, _CELLS_AT_ONCE // len(data.y)), [], []
    for listed, is_number in ((items, False), (numbers, True)):
        for start in range(0, len(listed), step):
            columns, levels = map(np.array, zip(*listed[start : start + step], strict=True))
            X = data.X[:, columns]
            X = np.where(is_gap(X), np.nan, X if is_number else levels == X)
            varies = np.fmin.reduce(X) < np.fmax.reduce(X)
            varies &= ~np.isnan(X[rows.truth]).all(axis=0) & ~np.isnan(X[~rows.truth]).all(axis=0)
            if not varies.any():
                continue
            X, columns, levels = X[:, varies], columns[varies], levels[varies]
            figures = _of_numbers(X, rows) if is_number else _of_items(X, rows)
            if not is_number:
                figures["level"] = [
                    value_name(data.codebook, *pair) for pair in zip(columns, levels, strict=True)
                ]
            figures |= {"feature": [data.columns[at] for at in columns], "p": _p(X, rows, is_number)}
            tables.append(pd.DataFrame(figures))
            by_fold.append([_p(X[split.train], rows.take(split.train), is_number) for split in splits])
    table, p = pd.concat(tables, ignore_index=True), np.hstack(by_fold)
    is_top = (stats.rankdata(np.log(p.clip(1e-300)).round(9), "min", axis=1) <= TOP) & (p < 1 - 1e-9)
    direction = np.select(
        [table["odds_ratio"] > 1, table["odds_ratio"] < 1], ["higher risk", "lower risk"], ""
    )
    table = table.assign(direction=direction, **{IN_TOP: is_top.sum(axis=0)}, folds=len(splits))
    wanted = ["feature", "level", "direction", "in_cases", "cases", "in_others", "others", "median_of_cases"]
    wanted += ["median_of_others", "odds_ratio", "p", "groups", IN_TOP, "folds"]
    whole = {name: "Int64" for name in ("in_cases", "in_others", "groups") if name in table}
    return table[[name for name in wanted if name in table]].astype(whole)


def _levels(values: np.ndarray) -> list[float]:
    """Two levels make one test, that of the rarer."""
    codes, counts = np.unique(values[~is_gap(values)], return_counts=True)
    return (np.delete(codes, counts.argmax()) if len(codes) == 2 else codes).tolist()


def _known(X: np.ndarray, rows: _Outcomes) -> dict[str, Any]:
    return {
        "cases": (~np.isnan(X[rows.truth])).sum(axis=0),
        "others": (~np.isnan(X[~rows.truth])).sum(axis=0),
    }


def _of_items(X: np.ndarray, rows: _Outcomes) -> dict[str, Any]:
    """The odds ratio is Mantel and Haenszel's, which for one stratum is the usual one."""
    truth, strata = rows.truth[:, None], rows if rows.are_sites else rows._replace(groups=None)
    a, b, c, d = (strata.sums((value == X) & side) for value in (1, 0) for side in (truth, ~truth))
    figures = {"in_cases": a.sum(axis=0), "in_others": b.sum(axis=0), **_known(X, rows)}
    half = 0.5 * (((a * d).sum(axis=0) == 0) | ((b * c).sum(axis=0) == 0))
    is_telling = (a + b > 0) & (c + d > 0) & (a + c > 0) & (b + d > 0)
    share = is_telling / (a + b + c + d + 4 * half).clip(1)
    figures["odds_ratio"] = ratio(
        *(((x + half) * (z + half) * share).sum(axis=0) for x, z in ((a, d), (b, c)))
    )
    return figures | ({} if rows.groups is None else {"groups": (rows.sums(X == 1) > 0).sum(axis=0)})


def _of_numbers(X: np.ndarray, rows: _Outcomes) -> dict[str, Any]:
    """The odds ratio is for the power of ten that is nearest to the standard deviation."""
    units, ratios = 10.0 ** np.log10(np.nanstd(X, axis=0)).round(), np.full(X.shape[1], np.nan)
    for at, values in enumerate((X - np.nanmean(X, axis=0)).T / units[:, None]):
        known = ~np.isnan(values)
        strata = rows.groups if rows.are_sites and rows.groups is not None else np.zeros(len(X), int)
        n_cases, n_rows = (np.bincount(strata, side)[strata] for side in (known & rows.truth, known))
        if (used := known & (n_cases > 0) & (n_cases < n_rows)).any():
            codes = np.unique(strata[used], return_inverse=True)[1]
            # The slight penalty keeps it finite where the number parts the classes.
            ratios[at] = np.exp(logistic_line(rows.truth[used], values[used], codes, 1e-4)[0])
    medians = {
        f"median_of_{name}": np.nanmedian(X[side], axis=0)
        for name, side in (("cases", rows.truth), ("others", ~rows.truth))
    }
    return {"level": [f"per {unit:g}" for unit in units], "odds_ratio": ratios, **_known(X, rows), **medians}


def _p(X: np.ndarray, rows: _Outcomes, is_number: bool) -> np.ndarray:
    """The tests for groups rest on many of them, so alone they could make much of a rare feature."""
    X = pd.DataFrame(X).rank().to_numpy() if is_number else X
    known = ~np.isnan(X)
    X, y, together = np.where(known, X, 0), known & rows.truth[:, None], rows._replace(groups=None)
    p = _within(X, y, known, together.sums) if is_number else _fisher(X, y, known)
    if rows.are_sites:
        return np.maximum(p, _within(X, y, known, rows.sums))
    if rows.groups is None:
        return p
    n = known.sum(axis=0).clip(1)
    scores = rows.sums((X - X.sum(axis=0) / n) * (y - y.sum(axis=0) / n) * known)
    return np.maximum(p, _two_sided(scores.sum(axis=0), (scores**2).sum(axis=0)))


def _two_sided(total: np.ndarray, variance: np.ndarray) -> np.ndarray:
    return np.where(variance > 1e-9, 2 * special.ndtr(-np.abs(total) / np.sqrt(variance.clip(1e-9))), 1)


def _within(X: np.ndarray, y: np.ndarray, known: np.ndarray, sums: Callable[..., np.ndarray]) -> np.ndarray:
    """Against classes shuffled within each stratum. Of ranks in one, it is Mann and Whitney's test."""
    n, n_cases, totals = sums(known).clip(1), sums(y), sums(X)
    variances = (sums(X * X) - totals**2 / n) * n_cases * (1 - n_cases / n) / (n - 1).clip(1)
    return _two_sided((sums(X * y) - totals * n_cases / n).sum(axis=0), variances.sum(axis=0))


def _fisher(X: np.ndarray, y: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Two-sided. Columns with the same margins share one distribution."""
    margins = pd.DataFrame(np.column_stack([side.sum(axis=0) for side in (known, y, X)]).astype(int))
    found, p = (X * y).sum(axis=0).astype(int), np.ones(X.shape[1])
    log_factorial = special.gammaln(np.arange(len(X) + 1) + 1)
    for (n, n_cases, n_ones), columns in margins.groupby([0, 1, 2]).indices.items():
        a = np.arange(max(0, n_cases + n_ones - n), min(n_cases, n_ones) + 1)
        logs = -log_factorial[[a, n_cases - a, n_ones - a, n - n_cases - n_ones + a]].sum(axis=0)
        chances = np.exp(logs - logs.max())
        rising = np.sort(chances)
        as_rare = np.searchsorted(rising, chances[found[columns] - a[0]] * (1 + 1e-7), "right")
        p[columns] = np.cumsum(rising)[as_rare - 1] / rising.sum()
    return p.clip(max=1)
