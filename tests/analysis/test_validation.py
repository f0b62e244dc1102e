"""The values are from R's rms 8.1.1, metafor 4.8.0 and pROC 1.19.1, by `validated.R`, and dcurves 1.1.7."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit, logit, ndtr
from scipy.stats import t

from binfeat_dask.analysis.calibration import histogram, intercept_shift, smooth_curve
from binfeat_dask.analysis.curves import net_benefit
from binfeat_dask.analysis.model_validation import Validation
from binfeat_dask.analysis.sites import NEW_SITE, POOLED, pool
from binfeat_dask.analysis.validation_figures import NEW_ROWS, ScoreValues
from binfeat_dask.model.risk import OutOfFold
from tests.analysis.validated import predictions

DATA = predictions()
Y, RISK, SCORE, SITE = (DATA[name].to_numpy() for name in ("y", "risk", "score", "site"))


def validation(y=Y, risk=RISK, site=None, **more):
    rows, risks = np.arange(len(y)), np.column_stack([1 - risk, risk])
    unit, calls = rows if site is None else site, (risk >= 0.2).astype(int)
    scored = OutOfFold(rows, 0 * rows, 0 * rows, unit, y, calls, risks, True, site is not None, site)
    return Validation(NEW_ROWS, scored, "01", "1", "died", 0.2, site_names="ABCDEF", **more)


def test_discrimination_and_calibration_equal_rms():
    found = validation()
    figures = [found.figure(name).value for name in ("roc_auc", "brier", "calibration_slope")]
    assert figures == pytest.approx([0.76148068, 0.15181775, 0.85692916])
    assert intercept_shift(Y == 1, RISK) == pytest.approx(-0.72450494)


def test_the_smooth_curve_and_its_band_equal_rms(monkeypatch):
    monkeypatch.setattr("binfeat_dask.analysis.calibration._N_POINTS", 5000)
    predicted, *lines = smooth_curve(validation().scored, 1)
    expected = [
        [0.062549, 0.164544, 0.510056],
        [0.041394, 0.131679, 0.454518],
        [0.093462, 0.203687, 0.565347],
    ]
    np.testing.assert_allclose(
        [np.interp([0.05, 0.3, 0.7], predicted, one) for one in lines], expected, atol=2e-6
    )


def test_a_subgroup_column_whose_name_looks_like_a_test_keeps_its_name():
    is_odd = np.arange(len(Y)) % 2 == 1
    subgroups = {
        "Sex (choice=F)": np.where(is_odd, "yes", "no"),
        "age>65": np.where(is_odd, "age > 65", "age <= 65"),
    }
    names = validation(subgroups=subgroups).subgroup_sizes.index
    assert [*names] == ["Sex (choice=F): no", "Sex (choice=F): yes", "age <= 65", "age > 65"]


def test_net_benefit_equals_dcurves():
    found = [net_benefit(Y == 1, risk, np.array([0.05, 0.2, 0.5])) for risk in (RISK, SCORE, np.ones(len(Y)))]
    expected = [
        [0.1625, 0.071875, -0.0125],
        [0.16042763, 0.05515625, -0.0175],
        [0.16381579, 0.00703125, -0.58875],
    ]
    np.testing.assert_allclose(found, expected, atol=1e-8)


def test_the_paired_difference_equals_delongs_in_proc():
    line = validation(existing={"old": ScoreValues(SCORE, True)}).scores.set_index("measure").loc["roc_auc"]
    assert line[["model", "existing"]].tolist() == pytest.approx([0.761480681, 0.684365277])
    # Ours is Student's t, where pROC's is normal.
    assert line[["low", "high"]].tolist() == pytest.approx([0.052750441, 0.101480366], abs=2e-4)


def test_the_sites_and_their_pooling_equal_rms_and_metafor():
    table = validation(site=SITE).sites.set_index(["measure", "site"])
    expected = {
        "roc_auc": (0.68484477, 0.76447313, 0.68536830, 0.82866142, 0.54918067, 0.89635481, 0.31704608),
        "observed_over_expected": (
            0.91761393,
            0.66458853,
            0.47168618,
            0.93638085,
            0.26674834,
            1.655785,
            0.30052038,
        ),
        "calibration_slope": (
            0.56351451,
            0.8783255,
            0.51164154,
            1.24500946,
            -0.06762101,
            1.82427201,
            0.30940489,
        ),
    }
    for measure, figures in expected.items():
        own = table.loc[measure]
        mean, low, high, tau = own.loc[POOLED, ["value", "low", "high", "tau"]]
        there, back = {"roc_auc": (logit, expit), "calibration_slope": (float, float)}.get(
            measure, (np.log, np.exp)
        )
        # metafor's prediction interval takes tau as known.
        reach = t.ppf(0.975, 4) * np.hypot(tau, (there(high) - there(mean)) / t.ppf(0.975, 5))
        plain = back(there(mean) - reach), back(there(mean) + reach)
        assert [own["value"]["A"], mean, low, high, *plain, tau] == pytest.approx(figures, abs=1e-5)
        assert own["low"][NEW_SITE] < plain[0] < plain[1] < own["high"][NEW_SITE]


@pytest.mark.parametrize("n_sites", [3, 5, 40])
def test_a_new_sites_interval_is_students_when_each_site_is_known_exactly(n_sites):
    values = np.random.default_rng(0).normal(size=n_sites)
    reach = t.ppf(0.975, n_sites - 2) * np.sqrt(values.var() * (n_sites + 1) / (n_sites - 2))
    found = pool(values, np.full(n_sites, 1e-10)).new_site
    assert [found.value - found.low, found.high - found.value] == pytest.approx([reach] * 2, rel=0.002)


def test_a_new_sites_interval_covers_when_the_spread_is_often_mistaken_for_none():
    variances, random = np.linspace(0.02, 0.06, 12), np.random.default_rng(0)
    found = [pool(random.normal(0, np.sqrt(variances + 0.15**2)), variances).new_site for _ in range(60)]
    assert np.mean([ndtr(high / 0.15) - ndtr(low / 0.15) for _, low, high in found]) > 0.92


def test_sites_that_happen_to_agree_do_not_narrow_an_interval():
    y, risk = np.tile(Y[:100], 6), np.tile(RISK[:100], 6)
    rows, sites = (validation(y, risk, site).figure("roc_auc") for site in (None, np.arange(600) // 100))
    assert sites.low <= rows.low < rows.high <= sites.high


def test_sites_that_agree_have_no_spread():
    assert pool(np.array([1.0, 1.01, 0.99]), np.full(3, 0.1)).tau == 0


def test_a_score_is_compared_on_the_rows_that_have_it_and_less_the_winners_luck():
    gaps = np.where(SITE < 2, np.nan, 20 * SCORE)
    found = validation(existing={"old": ScoreValues(gaps, False)})
    alone = validation(Y[SITE >= 2], RISK[SITE >= 2], existing={"old": ScoreValues(SCORE[SITE >= 2], True)})
    assert found.scores.iloc[0].tolist() == pytest.approx(alone.scores.iloc[0].tolist())
    assert found.scores["measure"].tolist() == ["roc_auc"]
    assert "beats the existing score old" in found.sentences[-1] and "1,200 rows" in found.sentences[-1]
    assert "cannot be told apart" in replace(found, luck=found.leads["old"].value).sentences[-1]


def test_risks_of_three_times_the_deaths_raise_an_alarm_whose_shift_mends_them():
    random = np.random.default_rng(0)
    risk = expit(random.normal(-1, 1, 2000))
    y = (random.random(2000) < expit(logit(risk) - 1.55)).astype(int)
    (alarm,) = validation(y, risk).alarms
    assert "too high: the model predicted died = 1 in 30%, and it occurred in 9.9%." in alarm
    mended = validation(y, expit(logit(risk) + float(alarm.split()[-1].rstrip("."))))
    assert mended.figure("observed_over_expected").value == pytest.approx(1, abs=0.005)
    assert not mended.alarms


def test_two_hospitals_without_a_single_death_raise_an_alarm():
    found = validation(0 * Y, RISK, SITE % 2)
    (alarm,) = replace(found, scored=replace(found.scored, site=None)).alarms
    assert alarm.endswith("it occurred in 0%.")


def test_right_risks_seldom_raise_an_alarm():
    random = np.random.default_rng(0)
    site, risk = np.arange(240) % 6, expit(random.normal(-1.5, 1, 240))
    assert (
        np.mean([bool(validation((random.random(240) < risk) * 1, risk, site).alarms) for _ in range(200)])
        < 0.07
    )


def test_the_worst_site_is_named_and_a_few_sites_speak_for_themselves():
    mildly, gravely = (
        validation(risk=expit(logit(RISK) - 0.8 + more * (SITE == 2)), site=SITE) for more in (0, 0.5)
    )
    assert not mildly.alarms and "the risks are miscalibrated in" in mildly.remarks[0]
    assert "most of all in C. There the risks are too high" in gravely.alarms[0]
    few = validation(Y[SITE < 2], RISK[SITE < 2], SITE[SITE < 2])
    assert set(few.performance["interval"]) == {"new rows of these sites"}
    assert set(few.sites["site"]) == {"A", "B"}


@pytest.mark.parametrize("prevalence", [0.3, 0.004])
def test_the_hundred_patients_add_up(prevalence):
    y = (np.arange(1000) < 1000 * prevalence) * 1
    calls = validation(y, np.where(np.arange(1000) % 4, 0.1, 0.5)).calls
    assert calls == ((8, 22, 18, 52) if prevalence == 0.3 else (1, 3, 249, 747))


@pytest.mark.parametrize("risk", [np.full(60, 0.2), np.repeat([0.1, 0.9], 30), np.tile([0.0, 1.0], 30)])
def test_risks_with_hardly_any_values_still_give_tables(risk):
    found = validation(np.repeat([0, 1], 30), risk, np.arange(60) % 3)
    assert len(found.sites) >= 9 and isinstance(found.sentences + found.alarms, list)
    assert (smooth_curve(found.scored, 1) is None) == (risk[0] > 0)


def test_no_bar_of_the_histogram_is_of_a_few_rows():
    risk = np.append(np.random.default_rng(0).random(100) / 3, 0.97)
    shares, edges = histogram(risk, np.linspace(0, 1, 26), 5)
    assert np.histogram(risk, edges)[0].min() >= 5
    assert shares @ np.diff(edges) * 25 == pytest.approx(1)
