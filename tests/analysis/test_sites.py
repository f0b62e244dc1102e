"""Rows are compared within their site, however the sites fall into folds."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.special import expit, logit
from sklearn.metrics import roc_auc_score

from binfeat_dask import InputError, Job, winner_table
from binfeat_dask.analysis.sites import NEW_SITE
from binfeat_dask.data.groups import are_sites
from binfeat_dask.experiment.plan import plan_job
from tests.analysis.stores import fill, labelled_predictions
from tests.support import small_job

SITE = np.repeat(np.arange(8), 150)


def hospitals(**options):
    """One column is measured higher in the sites where fewer die, so comparing across sites misleads."""
    random, level = np.random.default_rng(0), np.linspace(-1.2, 1.2, 8)[SITE]
    X = random.normal(size=(len(SITE), 3))
    y = (random.random(len(SITE)) < expit(level - 1 + X[:, 0] + X[:, 1])).astype(int)
    X[:, 0] -= level
    return small_job(**{"data": (X, y), "groups": SITE, "classifiers": "logistic"} | options)


@pytest.fixture(scope="module")
def shared_folds(tmp_path_factory):
    job = hospitals(folds=3, classifiers="logistic,naive_bayes", ensemble=True)
    return fill(tmp_path_factory.mktemp("sites"), job)


def test_the_ranking_the_verdict_and_the_table_compare_within_sites(shared_folds):
    said = labelled_predictions(shared_folds).query("classifier == 'logistic'")
    said = said.assign(site=SITE[said["row"]], died=said["y_true"] == "1")
    each = said.groupby(["fold", "site"]).apply(
        lambda own: pd.Series({"auc": roc_auc_score(own["died"], own["score"]), "n": own["died"].sum()})
    )
    within = np.average(each["auc"], weights=each["n"])
    across = said.groupby("fold").apply(lambda own: roc_auc_score(own["died"], own["score"])).mean()
    assert across < within - 0.05
    ranking = shared_folds.summary().set_index("classifier")["roc_auc"]
    assert ranking["logistic"] == pytest.approx(within)
    for name in ("none+none+logistic", "ensemble"):
        table = winner_table(shared_folds, name).set_index("measure")["value"]
        assert table["roc_auc"] == pytest.approx(ranking[name.split("+")[-1]])
    assert shared_folds.verdicts()[0].corrected.value == pytest.approx(within, abs=0.015)


def test_compare_weighs_sites_by_their_cases_as_the_ranking_does(shared_folds):
    ranking = shared_folds.summary().set_index("classifier")["roc_auc"]
    (effect,) = shared_folds.compare().of("data")["effects"].itertuples()
    assert effect.difference == pytest.approx(ranking[effect.level] - ranking[effect.over], abs=1e-9)


def test_a_column_that_only_tells_sites_apart_has_no_importance(tmp_path):
    random, level = np.random.default_rng(0), np.linspace(-2, 2, 8)[SITE]
    X = np.column_stack([level, random.normal(size=len(SITE))])
    y = (random.random(len(SITE)) < expit(level - 1 + X[:, 1])).astype(int)
    lost = fill(tmp_path, hospitals(data=(X, y), folds=2)).importance()["roc_auc_lost"]
    assert lost[0] > 0.1 and lost[1] == 0


def later_rows():
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(len(SITE), 2)), columns=["a", "b"])
    died = table["a"] + random.logistic(size=len(SITE)) > 1
    table = table.assign(hospital=SITE, year=2021 + table.index % 4, died=died)
    axes = {"extractors": "none", "oversamplers": "none", "classifiers": "logistic", "folds": 2}
    return Job.from_frame(table, "died", groups="hospital", holdout="year=2024", **axes)


def test_later_rows_of_the_same_sites_are_held_out():
    (plan,) = plan_job(later_rows())
    assert len(plan.dataset.holdout.y) == 300 and "new site" in plan.dataset.holdout.warnings[0]


@pytest.mark.slow
def test_later_rows_of_the_same_sites_give_no_forecast_for_a_new_site(run):
    results = run(later_rows())
    sites = winner_table(results, show="sites").query("measure == 'roc_auc'").set_index("tested_on")
    assert sites.loc["holdout", "rows"].sum() == 300
    assert sites.index[sites["site"] == NEW_SITE].tolist() == ["cross-validation"]


def test_the_slope_has_an_intercept_for_each_site(shared_folds):
    ((verdict, chosen),) = shared_folds.chosen("none+none+logistic")
    scored = chosen.delivered
    terms = np.column_stack([logit(scored.scores[:, 1]), np.eye(8)[SITE]])
    slope = sm.Logit(scored.y_true, terms).fit(disp=0).params[0]
    assert verdict.calibration.slope == pytest.approx(slope)
    assert slope == pytest.approx(1, abs=0.1)


def test_patients_and_lineages_are_no_sites():
    y = (np.arange(1200) % 5 == 0).astype(int)
    assert are_sites(SITE, y)
    assert not are_sites(np.arange(1200) // 4, y)
    assert not are_sites(SITE, ((SITE < 3) ^ (np.arange(1200) % 50 == 0)).astype(int))


def test_folds_each_leaves_every_group_out_in_turn():
    (plan,) = plan_job(hospitals(folds="each"))
    assert [set(SITE[split.test]) for split in plan.splits] == [{site} for site in range(8)]
    assert all(len(split.train) == 1050 for split in plan.splits)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"groups": None}, "Name their column with --groups"),
        ({"repeats": 2}, "Leave --repeats out"),
        ({"groups": np.arange(1200) // 2}, "up to 200 groups, and there are 600"),
        ({"folds": "every"}, "a whole number, or each"),
    ],
)
def test_folds_each_is_refused_where_it_cannot_work(options, message):
    with pytest.raises(InputError, match=message):
        plan_job(hospitals(**{"folds": "each"} | options))
