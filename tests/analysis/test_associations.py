"""The table of features, against SciPy and statsmodels."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import stats
from statsmodels.stats.multitest import multipletests

from binfeat_dask import Job
from binfeat_dask.analysis.associations import associations
from binfeat_dask.analysis.feature_wording import for_reading
from binfeat_dask.experiment.splits import deal_splits
from tests.support import command, mixed


def table_of(job):
    data = job.load("data")
    return associations(data, deal_splits(data, 3, 1, 0))


def test_the_figures_are_those_of_the_usual_tests():
    rows = mixed(200)
    table, died = table_of(Job.from_frame(rows, "y")), rows["y"] == "died"
    assert len(table) == 10 and table["p"].is_monotonic_increasing
    assert table["p_adjusted"].to_numpy() == pytest.approx(multipletests(table["p"], method="fdr_bh")[1])
    for found in table.itertuples():
        values = rows[found.feature].dropna()
        y = died[values.index]
        assert (found.cases, found.others) == (y.sum(), (~y).sum())
        if found.level.startswith("per"):
            slope = sm.Logit(y, sm.add_constant(values)).fit(disp=False).params.iloc[1]
            p = stats.mannwhitneyu(values[y], values[~y], use_continuity=False).pvalue
            assert (found.odds_ratio, found.p) == pytest.approx((np.exp(10 * slope), p), rel=1e-4, abs=0)
            assert found.median_of_cases == values[y].median()
        else:
            counts = pd.crosstab(values == (1 if found.feature == "smoker" else found.level), y).to_numpy()
            ratio, p = stats.fisher_exact(counts)
            ratio = (
                ratio
                if counts.all()
                else np.divide(*(counts + 0.5)[[[0, 1], [0, 1]], [[0, 1], [1, 0]]].prod(1))
            )
            assert (found.odds_ratio, found.p) == pytest.approx((ratio, p), rel=1e-6, abs=0)
            assert (found.in_others, found.in_cases) == tuple(counts[1])
        assert found.direction == ("higher risk" if found.odds_ratio > 1 else "lower risk")
    hidden = for_reading(table, fewest=5).iloc[0]
    assert (hidden["level"], hidden["others"][:6]) == ("icu", "hidden") and pd.isna(hidden["odds_ratio"])


def test_two_levels_make_one_row_and_a_large_median_is_written_out():
    rows = mixed(200).assign(
        sex=["F", "M", "M", "M", "M"] * 40, platelets=[253_000, 180_000, 310_000] * 66 + [0, 1]
    )
    table = for_reading(table_of(Job.from_frame(rows, "y"))).set_index("feature")
    assert table.loc[["sex"], "level"].tolist() == ["F"]
    assert table.loc["platelets", "cases"] == "median 253,000, of 50"


def test_markers_of_lineages_are_not_significant_and_a_cause_in_many_is():
    random, lineage = np.random.default_rng(0), np.repeat(np.arange(60), 10)
    X = (random.random((60, 300)) < random.uniform(0.02, 0.5, 300))[lineage].astype(int)
    X[:, 0] = y = (random.random(60) < 0.3)[lineage]
    y = y ^ (random.random(600) < 0.03)
    grouped, plain = (table_of(Job.from_arrays(X, y, groups=groups)) for groups in (lineage, "none"))
    assert (plain["p_adjusted"] < 0.05).sum() > 50 and (grouped["p"] < 0.05).mean() < 0.07
    assert (grouped["p_adjusted"] < 0.05).sum() == 1
    assert (grouped["groups"][0], grouped["in_top_20"][0]) == (X[::10, 0].sum(), 3)


def test_within_sites_a_feature_that_only_marks_the_site_has_no_effect():
    random, site = np.random.default_rng(0), np.arange(900) % 3
    x, y = random.random((2, 900)) < np.array([0.1, 0.3, 0.7])[site]
    found = table_of(
        Job.from_arrays(
            pd.DataFrame({"x": 1 * x, "z": random.normal(size=900)}), y, groups=site, positive="True"
        )
    )
    found = found.set_index("feature").loc["x"]
    strata = sm.stats.StratifiedTable(
        [pd.crosstab(x[site == at], y[site == at]).to_numpy() for at in range(3)]
    )
    assert stats.fisher_exact(pd.crosstab(x, y)).pvalue < 1e-6
    assert (found["odds_ratio"], found["p"]) == pytest.approx(
        (strata.oddsratio_pooled, strata.test_null_odds().pvalue)
    )


def test_features_gives_roarys_annotation_and_says_when_it_is_cut_short(stored, tmp_path):
    X, ids = np.random.default_rng(0).random((15, 40)) < 0.4, [f"s{at}" for at in range(40)]
    about = {"Gene": [f"g{at}" for at in range(15)], "Non-unique Gene name": "", "Annotation": "hypothetical"}
    genes = pd.DataFrame(about).join(pd.DataFrame(np.where(X, "tag", ""), columns=ids))
    genes.loc[4, "Annotation"] = "efflux pump, tet(A)"
    genes.to_csv(tmp_path / "genes.csv", index=False)
    pd.DataFrame({"id": ids, "y": 1 * (X[4] & (np.arange(40) > 5))}).to_csv(tmp_path / "y.csv", index=False)
    axes = {"extractors": "none", "oversamplers": "none", "classifiers": "logistic", "groups": "none"}
    results = stored(
        Job.from_source(tmp_path / "genes.csv", labels=tmp_path / "y.csv", target="y", folds=2, **axes)
    )
    done = command("features", results.folder)
    assert "g4" in (first := done.stdout.splitlines()[2]) and first.endswith("efflux pump, tet(A)")
    assert "This is 10 of the table's 15 rows" in done.stderr
    assert len(command("features", results.folder, "--format", "csv").stdout.splitlines()) == 16
