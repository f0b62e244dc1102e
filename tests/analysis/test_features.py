"""What is said of the selectors follows from the stored ranks."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import spearmanr
from statsmodels.stats.inter_rater import fleiss_kappa

from binfeat_dask import InputError
from tests.analysis.stores import fill
from tests.support import bits, small_job

N_FOLDS = 6


@pytest.fixture(scope="module")
def selected(tmp_path_factory):
    extractors = "none, chi2(k=[2, 5, 10]), relieff(k=[2, 5])"
    job = small_job(data=bits(n_columns=10, signal=0.2), extractors=extractors, repeats=2)
    return fill(tmp_path_factory.mktemp("selected"), job)


@pytest.fixture(scope="module")
def ranks(selected):
    rows = pd.read_parquet(selected.folder / "features").groupby(["selector", "feature"])
    return rows["rank"].apply(np.array)


def test_features_are_counted_in_the_folds_that_chose_them(selected, ranks):
    table = selected.features()
    assert len(table) == 5 * 10
    for row in table.itertuples():
        own = ranks[row.selector, row.feature]
        expected = ((own <= row.k).sum(), N_FOLDS, (own <= row.k).mean(), own.mean())
        assert (row.chosen, row.folds, row.frequency, row.mean_rank) == pytest.approx(expected)


def test_stability_equals_fleiss_kappa(selected, ranks):
    """Nogueira, Sechidis and Brown prove their index to be this, with folds as the raters."""
    stability = selected.stability().set_index(["selector", "k"])["stability"]
    assert np.isnan(stability["chi2", 10])
    assert stability.nunique() > 1
    for (selector, k), index in stability.drop(("chi2", 10)).items():
        chosen = (np.stack(ranks[selector]) <= k).sum(axis=1)
        assert index == pytest.approx(fleiss_kappa(np.column_stack([chosen, N_FOLDS - chosen])))


def test_agreement_is_spearmans_correlation_of_mean_ranks(selected, ranks):
    expected = spearmanr(ranks["chi2"].map(np.mean), ranks["relieff"].map(np.mean)).statistic
    assert selected.agreement()["spearman"].tolist() == pytest.approx([expected])


def test_the_layout_sizes_sets_each_selector_against_k(selected):
    scores = selected.summary("f1").set_index("extractor")["f1"]
    table = selected.summary("f1", layout="sizes").set_index("selector")[["k=2", "k=5", "k=10"]]
    expected = [[scores.get(f"{name}(k={k})", np.nan) for k in (2, 5, 10)] for name in ("chi2", "relieff")]
    np.testing.assert_array_equal(table, expected)


def test_a_grid_without_selectors_says_so(binary):
    for ask in (binary.features, lambda: binary.summary(layout="sizes")):
        with pytest.raises(InputError, match="selector"):
            ask()
