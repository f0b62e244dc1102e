"""A model's calls and risks in the figures that a paper reports, with 95% intervals."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from binfeat_dask.analysis import intervals
from binfeat_dask.analysis.intervals import Estimate, Support, variance_of
from binfeat_dask.metrics.probabilities import expit, logistic_line, logit, squared_errors
from binfeat_dask.metrics.ranks import Curve
from binfeat_dask.model.risk import OutOfFold

MISSING_SUBGROUP = "(missing)"
_COLUMNS = ["subgroup", "class", "measure", "value", "low", "high", "rows", "interval"]
# Sums of skewed terms have heavier tails than their number suggests.
_MOST_DEGREES = 10
# A spread of log-odds under which all rows have one risk.
_FLAT = 0.01
_UNDEFINED = Estimate(np.nan)


def performance_table(
    delivered: OutOfFold,
    classes: Sequence[str],
    positive: str | None,
    with_errors: bool,
    subgroups: Sequence[str | None] | None = None,
) -> pd.DataFrame:
    """A line for each subgroup, class and measure. `subgroups` has a value for each of the dataset's rows."""
    parts = [("all", delivered)]
    if subgroups is not None:
        names = np.array([MISSING_SUBGROUP if name is None else name for name in subgroups])[delivered.row]
        parts += [(name, delivered.take(names == name)) for name in np.unique(names).tolist()]
    records = [
        (subgroup, label, measure, *estimate, n_rows, question)
        for subgroup, part in parts
        for label in ([positive] if positive else classes)
        for measure, estimate, n_rows, question in measures(part, classes.index(label), delivered)
        if with_errors or not measure.endswith("_error")
    ]
    return pd.DataFrame(records, columns=_COLUMNS).astype(dict.fromkeys(["value", "low", "high"], float))


def measures(part: OutOfFold, code: int, whole: OutOfFold) -> Iterator[tuple[str, Estimate, int, str]]:
    """Each one's name, estimate, rows and the question that its interval answers, for a part of the whole."""
    is_one_group = part.is_grouped and not np.ptp(part.unit)
    if is_one_group:
        part = replace(part, unit=part.row, is_grouped=False)
    truth, called, risk = part.y_true == code, part.y_pred == code, part.scores[:, code]
    cases, everyone = truth if truth.mean() <= 0.5 else ~truth, np.ones(len(truth), bool)
    of_risks, of_calls = intervals.question(part, cases), intervals.question(part, cases, 0)
    # Folds' models that learned from a handful of cases say little about the one that is delivered.
    if whole.fold.any() and min(np.bincount(whole.y_true == code)) < intervals.FEWEST_CASES * whole.n_repeats:
        of_calls = intervals.TOO_FEW_CASES

    def line(
        name: str, estimate: Estimate, among: np.ndarray, question: str
    ) -> tuple[str, Estimate, int, str]:
        if question.startswith("none"):
            estimate = Estimate(estimate.value)
        elif estimate.low is None:
            question = "none: these rows do not define one"
        elif is_one_group:
            question = intervals.THIS_GROUP
        return name, estimate, len(np.unique(part.row[among])), question

    def share(name: str, hit: np.ndarray, among: np.ndarray) -> tuple[str, Estimate, int, str]:
        return line(name, _share(part, hit, among), among, of_calls)

    yield share("sensitivity", called, truth)
    yield share("specificity", ~called, ~truth)
    yield share("positive_predictive_value", truth, called)
    yield share("negative_predictive_value", ~truth, ~called)
    yield line("roc_auc", *_auc(part, truth, risk, cases), of_risks)
    yield share("very_major_error", ~called, truth)
    yield share("major_error", called, ~truth)
    yield line("observed_over_expected", _observed_over_expected(part, truth, risk), everyone, of_risks)
    yield line("calibration_slope", _calibration_slope(part, truth, risk, cases), everyone, of_risks)
    yield line("brier", _brier(part, truth, risk, cases), everyone, of_risks)


def _variance(part: OutOfFold, influence: np.ndarray, weight: np.ndarray) -> float:
    """Between units or, if more, between folds, whose models differ as the delivered one will."""
    between_units = variance_of(influence, part.unit, weight)
    if len(np.unique(part.fold[weight > 0])) < 2:
        return between_units
    return max(between_units, variance_of(influence, part.split, weight) * part.n_repeats)


def _learned_from(part: OutOfFold) -> float:
    """The share of the folds that set each one's risks. A fold differs more from those than from all."""
    return 1 - 1 / n_folds if (n_folds := len(np.unique(part.fold))) > 1 else 1


def _share(part: OutOfFold, hit: np.ndarray, among: np.ndarray) -> Estimate:
    if not among.any():
        return _UNDEFINED
    value, support = hit[among].mean(), Support.of(part, among)
    variance = _variance(part, among * (hit - value) / among.sum(), among)
    # The common class sets the level of the risks, so the rate of its calls partly corrects itself.
    is_common = among.mean() > 0.5 and not np.ptp(part.y_true[among])
    variance *= _learned_from(part) if part.is_grouped and is_common else 1
    return support.bounded(value, variance, support.n_rows)


def _auc(
    part: OutOfFold, truth: np.ndarray, risk: np.ndarray, cases: np.ndarray
) -> tuple[Estimate, np.ndarray]:
    """The mean over the folds that have both classes, with DeLong's variance, and those folds' entries."""
    placement, order = np.full(len(truth), np.nan), np.argsort(part.split, kind="stable")
    weight, of_fold = np.zeros(len(truth)), np.zeros(len(truth))
    for fold in np.split(order, np.flatnonzero(np.diff(part.split[order])) + 1):
        if (curve := Curve(truth[fold], risk[fold])).is_defined:
            placement[fold], of_fold[fold] = curve.placements(), curve.areas()[0]
            weight[fold] = 1 / np.where(truth[fold], curve.tp[-1], curve.fp[-1])
    if not (used := weight > 0).any():
        return _UNDEFINED, used
    weight /= weight[truth].sum()
    value = (weight * of_fold)[truth].sum()
    # How folds differ is counted once, on the rarer side, where a fold may hold a single row.
    influence = np.where(used, placement - np.where(cases, value, of_fold), 0) * weight
    variance = _variance(part, influence, weight * cases)
    return Support.of(part, used & cases).bounded(min(value, 1), variance), used


def _on_a_log_scale(support: Support, value: float, variance_of_log: float) -> Estimate:
    support = replace(support, degrees=min(support.degrees, _MOST_DEGREES))
    ends = np.array(support.around(np.log(value), variance_of_log)[1:]).clip(-20, 20)
    return Estimate(float(value), *np.exp(ends).tolist())


def _observed_over_expected(part: OutOfFold, truth: np.ndarray, risk: np.ndarray) -> Estimate:
    if not (truth.any() and risk.any()):
        return Estimate(0 if risk.any() else np.nan)
    variance = _variance(part, truth / truth.sum() - risk / risk.sum(), truth)
    variance *= _learned_from(part) ** 2
    return _on_a_log_scale(Support.of(part, truth), truth.sum() / risk.sum(), variance)


def _calibration_slope(part: OutOfFold, truth: np.ndarray, risk: np.ndarray, cases: np.ndarray) -> Estimate:
    """Of a logistic regression on the risk's logit. There is none if that is flat or parts the classes."""
    used, strata = part.strata(truth)
    x, y = logit(risk[used]), truth[used]
    ones, zeros = (pd.Series(x).where(side).groupby(strata) for side in (y, ~y))
    overlap = (ones.min() < zeros.max()).any() and (zeros.min() < ones.max()).any()
    # That folds have unlike intercepts tells nothing about the slope.
    within = x - pd.Series(x).groupby(part.split[used]).transform("mean").to_numpy()
    if not overlap or within.std() < _FLAT:
        return _UNDEFINED
    slope, intercepts = logistic_line(y, x, strata, penalty=1e-9)
    fitted = expit(intercepts[strata] + slope * x)
    weight = fitted * (1 - fitted) + 1e-12
    apart = x - (np.bincount(strata, weight * x) / np.bincount(strata, weight))[strata]
    information, influence = weight @ apart**2, np.zeros(len(truth))
    influence[used] = apart * (y - fitted) / information
    variance = max(_variance(part, influence, cases), part.n_repeats / min(information, weight @ within**2))
    _, low, high = Support.of(part, cases).around(0, variance)
    # Cross-fitting pulls a weak model's slope down, while the delivered curve was fitted to have 1.
    ends = (slope, 1) if np.ptp(part.fold) else (slope,)
    return Estimate(slope, min(ends) + (low or 0), max(ends) + (high or 0))


def _brier(part: OutOfFold, truth: np.ndarray, risk: np.ndarray, cases: np.ndarray) -> Estimate:
    errors = squared_errors(truth, risk)
    if not (errors.any() and cases.any()):
        return Estimate(errors.mean())
    variance = _variance(part, errors / errors.sum() - 1 / len(errors), cases)
    value, low, high = _on_a_log_scale(Support.of(part, cases), errors.mean(), variance)
    return Estimate(value, low, high and min(high, 1))
