"""How often each kind of 95% interval holds the truth, and how wide it is.

The statistics are the product's. The pipelines are four linear scores, which are quick to fit.
The truth is what the winner, fitted on all rows and delivered as by `predict`, does on fresh rows.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from binfeat_dask.analysis.bootstrap import Draws, estimate
from binfeat_dask.analysis.findings import FEW_FOLDS
from binfeat_dask.analysis.performance import measures
from binfeat_dask.analysis.predictions import PredictedRows, Repeat
from binfeat_dask.analysis.significance import corrected_t_test
from binfeat_dask.metrics.probabilities import logistic_line
from binfeat_dask.metrics.ranks import Curve
from binfeat_dask.model.risk import OutOfFold, RiskModel, _at_one_prevalence, cross_fitted
from binfeat_dask.steps.call_rule import Rule

EFFECTS = np.array([0.8, 0.6, 0.5, 0.3, 0, 0])
# The columns that each pipeline sees. The first is the plain one.
SEEN = np.array([[1, 0, 1, 1, 1, 1], [1, 1, 0, 0, 0, 0], [1, 1, 1, 1, 1, 1], [0, 1, 1, 1, 0, 0]])
PIPELINES = [(str(at),) for at in range(len(SEEN))]
N_FRESH_GROUPS, N_FRESH = 1000, 30_000


@dataclass(frozen=True)
class Setting:
    cases: int
    # 0 for independent rows.
    groups: int = 0
    unlike: bool = False
    prevalence: float = 0.2

    def sites(self, random, n_sites):
        """Each site has its own prevalence, its own offset in every column and its own strength of signal."""
        spread = bool(self.groups)
        return (
            expit(logit(self.prevalence) + self.unlike * random.normal(size=n_sites)),
            spread * random.normal(0, 0.3, (n_sites, len(EFFECTS))),
            1 + spread * random.normal(0, 0.25, (n_sites, 1)),
        )

    def rows(self, random, sites, site):
        prevalence, offset, strength = (part[site] for part in sites)
        y = (random.random(len(site)) < prevalence).astype(int)
        return offset + random.normal(size=offset.shape) + y[:, None] * strength * EFFECTS, y

    def sample(self, random, sites=None):
        """It has about as many cases as the setting names, and can be cross-validated."""
        n_rows = round(self.cases / self.prevalence)
        site = np.arange(n_rows) % (self.groups or n_rows)
        while True:
            drawn = sites or self.sites(random, site.max() + 1)
            X, y = self.rows(random, drawn, site)
            if min(len(set(site[y == code])) for code in (0, 1)) > 1:
                return X, y, site, drawn


def lineages(random, n_lineages, unevenness, purity):
    """Of uneven sizes, each mostly of one class if `purity` is high. Large ones have clearer markers."""
    sizes = np.ceil(random.lognormal(0, unevenness, n_lineages)).clip(1, 300).astype(int)
    lineage = np.repeat(np.arange(n_lineages), sizes)
    y = (random.random(len(lineage)) < expit(purity * random.normal(size=n_lineages) - 0.5)[lineage]) * 1
    strength = (0.6 + np.log1p(sizes) / 2.5)[lineage, None]
    noise = random.normal(0, 0.6, (n_lineages, 6))[lineage] + random.normal(0, 0.6, (len(y), 6))
    return noise + (y[:, None] - 0.5) * strength * EFFECTS, y, lineage


@cache
def fresh_rows(setting):
    """With pairs of a case and another row from one fold, which holds as many sites as a sample's does."""
    random, site = np.random.default_rng(0), np.arange(N_FRESH) * N_FRESH_GROUPS // N_FRESH
    X, y = setting.rows(random, setting.sites(random, N_FRESH_GROUPS), site)
    fold = site // max(1, setting.groups // 10)
    folds = [np.flatnonzero(fold == number) for number in range(fold.max() + 1)]
    size = 60_000 // len(folds)
    pairs = [
        [random.choice(rows[y[rows] == code], size) for code in (1, 0)] for rows in folds if np.ptp(y[rows])
    ]
    return X, y, np.hstack(pairs)


def fit(X, y):
    """Gives the log-likelihood ratio of naive Bayes, rows by pipelines, and the prior log-odds."""
    ones, zeros = X[y == 1].mean(axis=0), X[y == 0].mean(axis=0)
    return lambda new: (new - (ones + zeros) / 2) @ (SEEN * (ones - zeros)).T, logit(y.mean())


def both(risk):
    return np.column_stack([1 - risk, risk])


def true_figures(y, called, risk, pairs):
    ones, zeros = risk[pairs]
    return {
        "sensitivity": called[y == 1].mean(),
        "specificity": 1 - called[y == 0].mean(),
        "positive_predictive_value": y[called == 1].mean() if called.any() else np.nan,
        "negative_predictive_value": 1 - y[called == 0].mean() if not called.all() else np.nan,
        "roc_auc": np.mean((ones > zeros) + (ones == zeros) / 2),
        "observed_over_expected": y.sum() / risk.sum(),
        "calibration_slope": logistic_line(y[::3], logit(risk[::3].clip(1e-12, 1 - 1e-12)), 0 * y[::3])[0],
        "brier": np.mean((risk - y) ** 2),
    }


def random_pairs(random, y):
    return np.array([random.choice(np.flatnonzero(y == code), 20_000) for code in (1, 0)])


@dataclass(frozen=True, eq=False)
class InMemory(PredictedRows):
    repeat: Repeat

    def repeats(self, pipelines):
        chosen = [PIPELINES.index(labels) for labels in pipelines]
        yield Repeat(self.repeat.folds, self.repeat.y_pred[chosen], self.repeat.scores[chosen])


def cross_validate(X, y, site, seed):
    n_folds, by_cases = min(10, y.sum(), site.max() + 1), np.argsort(-np.bincount(site, y), kind="stable")
    folds = (np.argsort(by_cases) % n_folds)[site]
    ratios, risks = np.empty((2, len(y), len(SEEN)))
    for own in folds == np.arange(n_folds)[:, None]:
        ratio, prior = fit(X[~own], y[~own])
        ratios[own] = ratio(X[own])
        risks[own] = expit(ratios[own] + prior)
    repeat = Repeat(folds, (ratios.T > 0).astype(int), risks.T[..., None])
    return InMemory(None, "", np.arange(len(y)), y, site, folds[None], ["0", "1"], 1, seed, repeat)


def trial(setting, seed):
    """For each interval: its kind, its measure, the estimate with its ends, and the truth."""
    random = np.random.default_rng([seed, setting.cases, setting.groups, setting.unlike])
    X, y, site, sites = setting.sample(random)
    tested, (ratio, prior) = cross_validate(X, y, site, seed), fit(X, y)
    folds, _, risks = tested.repeat
    by_fold = np.array(
        [[Curve(y[folds == k] == 1, risk[folds == k, 0]).areas()[0] for k in set(folds)] for risk in risks]
    )
    if np.isnan(by_fold).all():
        return
    winner = int(np.nanmean(by_fold, axis=1).argmax())
    scored = tested.out_of_fold(PIPELINES[winner], True)

    new_X, new_y, pairs = fresh_rows(setting)
    ratios = ratio(new_X)
    true = {
        "roc_auc": (ratios[pairs[0]] > ratios[pairs[1]]).mean(axis=0),
        "balanced_accuracy": ((ratios[new_y == 1] > 0).mean(axis=0) + (ratios[new_y == 0] <= 0).mean(axis=0))
        / 2,
    }
    draws = Draws.make(tested, dict.fromkeys(PIPELINES, True), ["roc_auc"], False, ["balanced_accuracy"])
    best, plain = draws.of_best(PIPELINES), draws.of_best(PIPELINES[:1])
    for name, of_each in true.items():
        if found := estimate(best[name], scored, [name]):
            yield "corrected", name, *found, of_each[winner]
        if winner and (found := estimate(best[name] - plain[name], scored, [name], is_difference=True)):
            yield "difference", name, *found, of_each[winner] - of_each[0]
    test = corrected_t_test(by_fold[2] - by_fold[0], by_fold.shape[1], 0.01)
    ends = (test.low, test.high) if test.folds >= FEW_FOLDS else (None, None)
    yield "compare", "roc_auc", test.difference, *ends, true["roc_auc"][2] - true["roc_auc"][0]

    model, delivered = RiskModel.fit(scored, 1, Rule()), cross_fitted(scored, 1, Rule())

    def predict(rows):
        return model.answer(None, both(expit(ratio(rows)[:, winner] + prior)))

    def lines(kind, part, whole, truth):
        return [
            (kind, name, *found, truth[name]) for name, found, *_ in measures(part, 1, whole) if name in truth
        ]

    called, risks = predict(new_X)
    yield from lines("winner", delivered, delivered, true_figures(new_y, called, risks[:, 1], pairs))

    held_X, held_y, held_site, _ = setting.sample(random)
    zeros, rows = 0 * held_y, np.arange(len(held_y))
    held = OutOfFold(rows, zeros, zeros, held_site, held_y, *predict(held_X), True, bool(setting.groups))
    yield from lines(
        "holdout", held, held, true_figures(new_y, called, risks[:, 1], random_pairs(random, new_y))
    )

    if setting.groups in (2, 5):
        site_X, site_y = setting.rows(random, sites, np.zeros(10_000, int))
        # A group's figures are those of the model that had not seen it.
        level = _at_one_prevalence(scored)
        others, shift = (
            level.take(scored.fold != folds[0]),
            logit(level.scores[0, 1]) - logit(scored.scores[0, 1]),
        )
        unseen, unseen_prior = fit(X[others.row], y[others.row])
        scores = both(expit(unseen(site_X)[:, winner] + unseen_prior + shift))
        called, risks = RiskModel._fit(others, 1, Rule()).answer(None, scores)
        truth = true_figures(site_y, called, risks[:, 1], random_pairs(random, site_y))
        yield from lines("one group", delivered.take(site == 0), delivered, truth)


def coverage(setting, seeds):
    """For each kind and measure: how many were printed, how many of those cover, and their relative width.

    The width needed is the least that, laid around every estimate, would cover 95%.
    """
    records = [record for seed in seeds for record in trial(setting, seed)]
    table = pd.DataFrame(records, columns=["kind", "measure", "value", "low", "high", "truth"])
    table = table.dropna().astype({"low": float, "high": float})
    table = table.assign(
        covers=table["truth"].between(table["low"], table["high"]),
        width=table["high"] - table["low"],
        error=(table["value"] - table["truth"]).abs(),
    )
    each = table.groupby(["kind", "measure"], sort=False)
    width = each["width"].median() / (2 * each["error"].quantile(0.95))
    return pd.DataFrame({"printed": each.size(), "covers": each["covers"].mean(), "width": width})
