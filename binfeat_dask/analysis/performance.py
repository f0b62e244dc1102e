"""A model's calls and risks in the figures that a paper reports, with 95% intervals."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from binfeat_dask.analysis import intervals
from binfeat_dask.analysis.curves import compared
from binfeat_dask.analysis.intervals import Estimate, Question, Support, variance_of
from binfeat_dask.data.subgroups import subgroup_test
from binfeat_dask.data.susceptibility import NO_CATEGORY, Categories, merges_categories
from binfeat_dask.metrics.probabilities import expit, logistic_line, logit, squared_errors
from binfeat_dask.model.risk import OutOfFold

EVERYONE, MISSING_SUBGROUP = "all", "(missing)"
_COLUMNS = ["subgroup", "class", "measure", "value", "low", "high", "rows", "interval"]
# Sums of skewed terms have heavier tails than their number suggests.
_MOST_DEGREES = 10
# A spread of log-odds under which all rows have one risk.
_FLAT = 0.01
_TOP_PERCENTS = (1, 5, 10)
_UNDEFINED = Estimate(np.nan)
# A measure's name, its estimate, the rows that it rests on, and what its interval is for.
Line = tuple[str, Estimate, int, Question]


def performance_table(
    delivered: OutOfFold,
    classes: Sequence[str],
    positive: str | None,
    with_errors: bool,
    subgroups: Mapping[str, np.ndarray] = {},
    categories: Categories | None = None,
    is_screen: bool = False,
) -> pd.DataFrame:
    """A line for each subgroup, class and measure. `subgroups` name each of the dataset's rows."""
    parts = [(EVERYONE, delivered), *subgroup_parts(delivered, subgroups)]
    # A class such as "not R" may hide intermediates, whose errors are minor.
    with_errors = with_errors and not categories and not merges_categories(classes)

    def lines(part: OutOfFold) -> Iterator[tuple[str, Line]]:
        for label in [positive] if positive else classes:
            for line in measures(part, classes.index(label), delivered):
                if with_errors or not line[0].endswith("_error"):
                    yield label, line
        for line in agreement(part, categories, delivered) if categories else ():
            yield positive or "all", line
        if is_screen and positive:
            yield from ((positive, line) for line in top_of_list(part, classes.index(positive), delivered))

    records = [
        (subgroup, label, measure, *estimate, n_rows, question)
        for subgroup, part in parts
        for label, (measure, estimate, n_rows, question) in lines(part)
    ]
    return pd.DataFrame(records, columns=_COLUMNS).astype(dict.fromkeys(["value", "low", "high"], float))


def subgroup_parts(scored: OutOfFold, subgroups: Mapping[str, np.ndarray]) -> Iterator[tuple[str, OutOfFold]]:
    """Among several columns, a value is named with its own."""
    for item, names in subgroups.items():
        test, names = subgroup_test(item, names), names[scored.row]
        sides = (str(test), str(test.opposite())) if test else ()
        for name in np.unique(names).tolist():
            prefix = f"{test.column if test else item}: " * (len(subgroups) > 1 and name not in sides)
            yield prefix + (name or MISSING_SUBGROUP), scored.take(names == name)


def by_rows_if_few_groups(part: OutOfFold, cases: np.ndarray) -> tuple[OutOfFold, Question | None]:
    """One group, or a few sites that one model scored, can only speak for further rows of their own."""
    if not part.is_grouped:
        return part, None
    by_rows = replace(part, unit=part.row, is_grouped=False)
    if not np.ptp(part.unit):
        return by_rows, Question.THIS_GROUP
    is_few = intervals.question(part, cases, 0) == Question.TOO_FEW_GROUPS and not part.fold.any()
    is_by_site = part.site is not None and np.array_equal(part.site, part.unit)
    return (by_rows, Question.THESE_SITES) if is_few and is_by_site else (part, None)


def rarer(truth: np.ndarray) -> np.ndarray:
    return truth if truth.mean() <= 0.5 else ~truth


class _Lines:
    """Makes the lines of one class in a part of the whole, with the intervals that its cases allow."""

    def __init__(self, part: OutOfFold, code: int, whole: OutOfFold) -> None:
        cases = rarer(part.y_true == code)
        self.part, self._narrowed = by_rows_if_few_groups(part, cases)
        self._of_risks = intervals.question(self.part, cases)
        self._of_calls = intervals.question(self.part, cases, 0)
        # Folds' models that learned from a handful of cases say little about the one that is delivered.
        n_cases = min(np.bincount(whole.y_true == code))
        if whole.fold.any() and n_cases < intervals.FEWEST_CASES * whole.n_repeats:
            self._of_calls = Question.TOO_FEW_CASES

    def line(
        self, name: str, estimate: Estimate, among: np.ndarray, question: Question | None = None
    ) -> Line:
        if not (question := question or self._of_risks).has_interval:
            estimate = Estimate(estimate.value)
        else:
            question = Question.UNDEFINED if estimate.low is None else self._narrowed or question
        return name, estimate, len(np.unique(self.part.row[among])), question

    def share(self, name: str, hit: np.ndarray, among: np.ndarray) -> Line:
        return self.line(name, _share(self.part, hit, among), among, self._of_calls)


def agreement(part: OutOfFold, categories: Categories, whole: OutOfFold) -> Iterator[Line]:
    """Of the calls with the laboratory's S, I and R, as CLSI defines it. Other rows do not count."""
    share = _Lines(part, categories.of_classes.index("R"), whole).share
    truth, call = np.array([*categories.of_rows])[part.row], np.array([*categories.of_classes])[part.y_pred]
    is_known = truth != NO_CATEGORY
    yield share("categorical_agreement", call == truth, is_known)
    yield share("very_major_error", call == "S", truth == "R")
    yield share("major_error", call == "R", truth == "S")
    yield share("minor_error", (call != NO_CATEGORY) & ((call == "I") != (truth == "I")), is_known)


def top_of_list(part: OutOfFold, code: int, whole: OutOfFold) -> Iterator[Line]:
    """What a screen would find among the highest risks. Rows that tie with the last of them count too."""
    truth, risk, share = part.y_true == code, part.scores[:, code], _Lines(part, code, whole).share
    for percent in _TOP_PERCENTS:
        is_top = risk >= np.sort(risk)[-math.ceil(len(risk) * percent / 100)]
        _, (value, low, high), n_rows, question = line = share(
            f"precision_top_{percent}_percent", truth, is_top
        )
        times = 1 / truth.mean() if truth.any() else np.nan
        enrichment = Estimate(value * times, low and low * times, high and high * times)
        yield from (line, (f"enrichment_top_{percent}_percent", enrichment, n_rows, question))


def measures(part: OutOfFold, code: int, whole: OutOfFold) -> Iterator[Line]:
    """For a part of the whole."""
    truth, called, risk = part.y_true == code, part.y_pred == code, part.scores[:, code]
    cases, everyone, lines = rarer(truth), np.ones(len(truth), bool), _Lines(part, code, whole)
    part, line, share = lines.part, lines.line, lines.share
    yield share("sensitivity", called, truth)
    yield share("specificity", ~called, ~truth)
    yield share("positive_predictive_value", truth, called)
    yield share("negative_predictive_value", ~truth, ~called)
    yield line("roc_auc", *_auc(part, truth, risk, cases))
    yield share("very_major_error", ~called, truth)
    yield share("major_error", called, ~truth)
    yield line("observed_over_expected", _observed_over_expected(part, truth, risk), everyone)
    yield line("calibration_slope", _calibration_slope(part, truth, risk, cases), everyone)
    yield line("brier", _brier(part, truth, risk, cases), everyone)


def differences(ours: OutOfFold, theirs: OutOfFold, code: int) -> dict[str, tuple[Estimate, Question]]:
    """In AUC and Brier score, of two models on the same entries: the first's less the second's."""
    truth = ours.y_true == code
    cases, risks = rarer(truth), (ours.scores[:, code], theirs.scores[:, code])
    part, narrowed = by_rows_if_few_groups(ours, cases)
    question = intervals.question(part, cases)

    def paired(value: float, influence: np.ndarray, weight: np.ndarray) -> tuple[Estimate, Question]:
        if not weight.any():
            return _UNDEFINED, Question.UNDEFINED
        if not question.has_interval:
            return Estimate(float(value)), question
        found = Support.of(part, weight > 0).around(value, _variance(part, influence, weight))
        return found, narrowed or question

    (auc, influence, weight), (other, its_influence, _) = (
        _auc_and_influence(part, truth, risk, cases) for risk in risks
    )
    errors = squared_errors(truth, risks[0]) - squared_errors(truth, risks[1])
    return {
        "roc_auc": paired(auc - other, influence - its_influence, weight * cases),
        "brier": paired(errors.mean(), (errors - errors.mean()) / len(errors), cases),
    }


def _variance(part: OutOfFold, influence: np.ndarray, weight: np.ndarray) -> float:
    """Between units or, if more, between folds, whose models differ as the delivered one will."""
    between_units = variance_of(influence, part.unit, weight)
    if part.site is not None:
        # A few sites may agree by chance, more closely than their rows allow.
        between_units = max(between_units, variance_of(influence, part.row, weight))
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


def _auc_and_influence(
    part: OutOfFold, truth: np.ndarray, risk: np.ndarray, cases: np.ndarray
) -> tuple[float, np.ndarray, np.ndarray]:
    """The mean over the folds or sites that have both classes, DeLong's influences, and entries' weights."""
    placement, weight, of_block = np.zeros((3, len(truth)))
    for own, curve, share in compared(part, truth, risk):
        placement[own], of_block[own] = curve.placements(), curve.areas()[0]
        weight[own] = share / np.where(truth[own], curve.tp[-1], curve.fp[-1])
    value = (weight * of_block)[truth].sum()
    # How folds differ is counted once, on the rarer side, where a fold may hold a single row.
    return min(value, 1), (placement - np.where(cases, value, of_block)) * weight, weight


def _auc(
    part: OutOfFold, truth: np.ndarray, risk: np.ndarray, cases: np.ndarray
) -> tuple[Estimate, np.ndarray]:
    """With the entries that it rests on."""
    value, influence, weight = _auc_and_influence(part, truth, risk, cases)
    if not (used := weight > 0).any():
        return _UNDEFINED, used
    return Support.of(part, used & cases).bounded(value, _variance(part, influence, weight * cases)), used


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


def fit_slope(part: OutOfFold, truth: np.ndarray, risk: np.ndarray) -> tuple[float, float, np.ndarray]:
    """Of a logistic regression on the risk's logit, with its variance for independent rows and influences.

    There is none if the risk is flat or parts the classes.
    """
    used, strata = part.strata(truth)
    x, y = logit(risk[used]), truth[used]
    ones, zeros = (pd.Series(x).where(side).groupby(strata) for side in (y, ~y))
    overlap = (ones.min() < zeros.max()).any() and (zeros.min() < ones.max()).any()
    # That folds have unlike intercepts tells nothing about the slope.
    within = x - pd.Series(x).groupby(part.block[used]).transform("mean").to_numpy()
    if not overlap or within.std() < _FLAT:
        return np.nan, np.nan, risk
    slope, intercepts = logistic_line(y, x, strata, penalty=1e-9)
    fitted = expit(intercepts[strata] + slope * x)
    weight = fitted * (1 - fitted) + 1e-12
    apart = x - (np.bincount(strata, weight * x) / np.bincount(strata, weight))[strata]
    information, influence = weight @ apart**2, np.zeros(len(truth))
    influence[used] = apart * (y - fitted) / information
    return slope, part.n_repeats / min(information, weight @ within**2), influence


def _calibration_slope(part: OutOfFold, truth: np.ndarray, risk: np.ndarray, cases: np.ndarray) -> Estimate:
    slope, least, influence = fit_slope(part, truth, risk)
    if np.isnan(slope):
        return _UNDEFINED
    _, low, high = Support.of(part, cases).around(0, max(_variance(part, influence, cases), least))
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
