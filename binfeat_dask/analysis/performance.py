"""One pipeline's figures as a paper reports them, with 95% intervals that count a group of rows once."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from binfeat_dask.analysis.out_of_fold import OutOfFold

_Z = 1.959963984540054
_Estimate = tuple[float, float, float, float]
_UNDEFINED = (np.nan, np.nan, np.nan, 0)
MISSING_SUBGROUP = "(missing)"


def performance_table(
    scored: OutOfFold,
    classes: Sequence[str],
    positive: str | None,
    with_errors: bool,
    subgroups: Sequence[str | None] | None = None,
) -> pd.DataFrame:
    """A line for each subgroup, class and measure. `subgroups` has a value for each of the dataset's rows."""
    parts = {"all": np.ones(len(scored.row), bool)}
    if subgroups is not None:
        of_entry = np.array([MISSING_SUBGROUP if name is None else name for name in subgroups])[scored.row]
        parts |= {f"={name}": of_entry == name for name in np.unique(of_entry).tolist()}
    records = [
        (subgroup.removeprefix("="), label, measure, *estimate)
        for subgroup, inside in parts.items()
        for label in ([positive] if positive else classes)
        for measure, estimate in _measures(scored, classes.index(label), inside, with_errors)
    ]
    table = pd.DataFrame(records, columns=["subgroup", "class", "measure", "value", "low", "high", "rows"])
    return table.assign(rows=table["rows"].round().astype(int))


def _measures(
    scored: OutOfFold, code: int, inside: np.ndarray, with_errors: bool
) -> Iterator[tuple[str, _Estimate]]:
    truth, called = scored.y_true == code, scored.y_pred == code
    shares = {
        "sensitivity": (called, truth),
        "specificity": (~called, ~truth),
        "positive_predictive_value": (truth, called),
        "negative_predictive_value": (~truth, ~called),
    }
    for name, (hit, among) in shares.items():
        yield name, _share(scored, hit, among & inside)
    yield "roc_auc", _auc(scored, code, inside)
    if with_errors:
        yield "very_major_error", _share(scored, ~called, truth & inside)
        yield "major_error", _share(scored, called, ~truth & inside)


def _share(scored: OutOfFold, hit: np.ndarray, among: np.ndarray) -> _Estimate:
    if not among.any():
        return _UNDEFINED
    hit, units = hit[among], scored.unit[among]
    value = pd.Series(hit).groupby(scored.repeat[among]).mean().mean()
    variance = (np.bincount(units, (hit - hit.mean()) / len(hit)) ** 2).sum()
    n_rows = len(hit) / (scored.repeat.max() + 1)
    size = value * (1 - value) / variance if variance > 1e-15 else len(np.unique(units))
    return value, *_wilson(value, min(size, n_rows)), n_rows


def _auc(scored: OutOfFold, code: int, inside: np.ndarray) -> _Estimate:
    """The mean over the folds that have both classes, with DeLong's variance."""
    entries = pd.DataFrame(
        {
            "fold": scored.repeat * (scored.fold.max() + 1) + scored.fold,
            "truth": scored.y_true == code,
            "score": scored.scores[:, code],
            "unit": scored.unit,
        }
    )[inside]
    entries = entries[entries.groupby("fold")["truth"].transform("nunique") == 2]
    if entries.empty:
        return _UNDEFINED
    in_fold, in_class = (entries.groupby(keys)["score"] for keys in ("fold", ["fold", "truth"]))
    n_own = in_class.transform("size")
    beaten = (in_fold.rank() - in_class.rank()) / (in_fold.transform("size") - n_own)
    placement = beaten.where(entries["truth"], 1 - beaten)
    by_fold = placement[entries["truth"]].groupby(entries["fold"]).mean()
    value = by_fold.mean()
    # Around the overall mean: a fold may hold one positive row, which has no spread around its own.
    influence = (placement - value) / n_own / len(by_fold)
    variance = (np.bincount(entries["unit"], influence) ** 2).sum()
    fewest = entries.groupby("truth")["unit"].nunique().min()
    size = value * (1 - value) / variance if variance > 1e-15 else fewest
    return value, *_wilson(value, size), len(entries) / (scored.repeat.max() + 1)


def _wilson(share: float, size: float) -> tuple[float, float]:
    middle, scale = share + _Z**2 / (2 * size), 1 + _Z**2 / size
    reach = _Z * np.sqrt(share * (1 - share) / size + _Z**2 / (4 * size**2))
    return max(0, (middle - reach) / scale), min(1, (middle + reach) / scale)
