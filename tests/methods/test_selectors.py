"""What the five ranking selectors share, and the filters' scores against Weka's."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from binfeat_dask.methods.adjustments import AdjustedWarning
from binfeat_dask.methods.selectors.chi2 import ChiSquaredSelector
from binfeat_dask.methods.selectors.correlation import CorrelationSelector
from binfeat_dask.methods.selectors.infogain import InfoGainSelector
from binfeat_dask.methods.selectors.relieff import ReliefFSelector
from binfeat_dask.methods.selectors.svm_rfe import SVMRFESelector
from tests.methods.reference import SETS, load_reference

pytestmark = pytest.mark.filterwarnings("ignore::binfeat_dask.methods.adjustments.AdjustedWarning")

ALL = [ChiSquaredSelector, InfoGainSelector, CorrelationSelector, ReliefFSelector, SVMRFESelector]
WITHOUT_TIES = ["ring", "glass", "labor", "credit", "credit_balanced", "iono_holes"]
PLANTED = [3, 7, 14]


def mixed(n_classes=2, n_rows=400):
    """Numbers, bits and four-level categories, some missing. One column of each kind follows the class."""
    random = np.random.default_rng(0)
    y, n_levels = random.integers(n_classes, size=n_rows), np.tile([0, 2, 4], 6)
    X = np.column_stack(
        [random.integers(m, size=n_rows) if m else random.normal(size=n_rows) for m in n_levels]
    )
    X[:, 3] += 2 * y
    X[:, 7] = np.where(random.random(n_rows) < 0.7, y == 1, X[:, 7])
    X[:, 14] = np.where(random.random(n_rows) < 0.7, y + 1, X[:, 14])
    X[:, :9][random.random((n_rows, 9)) < 0.05] = np.nan
    return X, y, n_levels


def ours_and_wekas(shared, name, kind, column):
    data = load_reference(shared, name)
    selector = kind(n_levels=data.n_levels).fit(data.X, data.y, data.weights)
    return selector.scores_, pd.read_csv(shared / "reference" / "scores" / f"{name}.csv")[column].to_numpy()


@pytest.mark.parametrize("name", SETS)
@pytest.mark.parametrize(
    ("kind", "column"),
    [(ChiSquaredSelector, "chi2"), (InfoGainSelector, "info_gain"), (CorrelationSelector, "correlation")],
)
def test_filter_scores_are_wekas(shared, name, kind, column):
    ours, wekas = ours_and_wekas(shared, name, kind, column)
    np.testing.assert_allclose(ours, wekas, rtol=0, atol=1e-8)
    assert (ours[wekas == 0] == 0).all()


@pytest.mark.parametrize("name", SETS)
def test_relieff_scores_are_wekas_but_for_ties(shared, name):
    ours, wekas = ours_and_wekas(shared, name, ReliefFSelector, "relieff")
    np.testing.assert_allclose(ours, wekas, rtol=0, atol=1e-9 if name in WITHOUT_TIES else 0.04)


def test_relieff_shares_the_last_place_among_tied_rows():
    # The first row has no hit and two tied misses; the other two are each other's hit and share that miss.
    selector = ReliefFSelector(n_neighbors=1).fit([[0, 0, 0], [1, 0, 1], [0, 1, 1]], [0, 1, 1])
    np.testing.assert_allclose(selector.scores_, [(0.5 + 1 - 2) / 3, (0.5 + 1 - 2) / 3, 1])


def test_relieff_finds_an_interaction_in_a_table_of_several_tiles():
    X = np.random.default_rng(0).random((1300, 41))
    X[:, [5, 38]] = X[:, [5, 38]].round() + X[:, [6, 7]] / 9
    assert set(ReliefFSelector().fit(X, (X[:, 5] > 0.5) ^ (X[:, 38] > 0.5)).order_[:2]) == {5, 38}


@pytest.mark.parametrize("kind", ALL)
@pytest.mark.parametrize("n_classes", [2, 3])
def test_planted_features_are_kept_in_the_tables_order(kind, n_classes):
    X, y, n_levels = mixed(n_classes)
    selector = pickle.loads(pickle.dumps(kind(k=3, n_levels=n_levels).fit(X, y)))
    np.testing.assert_array_equal(selector.transform(X), X[:, PLANTED])
    assert (kind(k=9, n_levels=n_levels).fit(X, y).order_ == selector.order_).all()


@pytest.mark.parametrize("kind", ALL)
def test_a_wide_binary_table_is_ranked_alike_in_every_type(kind):
    random = np.random.default_rng(0)
    X, y = random.random((120, 300)) < 0.3, np.arange(120) % 2
    X[:, PLANTED] = (random.random((120, 3)) < 0.1) ^ (y[:, None] == 1)
    expected = kind().fit(X, y)
    assert sorted(expected.order_[:3]) == PLANTED
    for table in (X.astype(np.int8), X.astype(np.uint8), X.astype(np.int64), X.astype(float), X * 5.0 - 2):
        selector = kind().fit(table, y)
        np.testing.assert_allclose(selector.scores_[PLANTED], expected.scores_[PLANTED])
        assert (selector.order_ == expected.order_).all()


@pytest.mark.parametrize("kind", ALL)
def test_shuffling_rows_changes_nothing(kind):
    X, y, n_levels = mixed(3)
    X, random = X.round(), np.random.default_rng(1)
    weights, order = random.random(len(y)) + 0.5, random.permutation(len(y))
    before = kind(n_levels=n_levels).fit(X, y, weights)
    after = kind(n_levels=n_levels).fit(X[order], y[order], weights[order])
    assert (before.order_ == after.order_).all()
    np.testing.assert_allclose(before.scores_, after.scores_, rtol=1e-12, atol=1e-14)


@pytest.mark.parametrize("kind", [ChiSquaredSelector, InfoGainSelector, SVMRFESelector])
def test_a_weight_counts_as_copies_of_its_row(kind):
    X, y, n_levels = mixed()
    copies = np.random.default_rng(1).integers(4, size=len(y))
    weighted = kind(n_levels=n_levels).fit(X, y, copies).scores_
    np.testing.assert_allclose(
        weighted, kind(n_levels=n_levels).fit(X.repeat(copies, 0), y.repeat(copies)).scores_
    )
    assert not np.allclose(weighted, kind(n_levels=n_levels).fit(X, y).scores_)


@pytest.mark.parametrize("kind", [CorrelationSelector, ReliefFSelector])
def test_a_selector_that_ignores_weights_says_so(kind):
    X, y, _ = mixed()
    assert kind().fit(X, y).notes_ == []
    assert "row weights" in kind().fit(X, y, 1 + y).notes_[0]


@pytest.mark.parametrize("kind", ALL)
def test_a_code_that_is_no_level_is_missing_and_the_input_is_left_alone(kind):
    X, y, n_levels = mixed()
    coded = np.where(np.isnan(X) & (n_levels > 0), np.resize([-1, 4, 0.5, 9, 7], X.shape), X)
    before = coded.copy()
    assert (kind(n_levels=n_levels).fit(coded, y).scores_ == kind(n_levels=n_levels).fit(X, y).scores_).all()
    np.testing.assert_array_equal(coded, before)


@pytest.mark.parametrize("kind", ALL[:3])
def test_equal_scores_go_to_the_lower_column_and_empty_columns_score_zero(kind):
    X, y, _ = mixed()
    bit = np.nan_to_num(X[:, 7])
    X = np.column_stack([np.full(len(y), 0.1), 1 - bit, bit, np.full(len(y), np.nan), 1 - bit])
    selector = kind(n_levels=[0, 2, 2, 3, 2]).fit(X, y)
    assert selector.order_.tolist() == [1, 2, 4, 0, 3]
    assert selector.scores_[[0, 3]].tolist() == [0, 0]


@pytest.mark.parametrize("kind", ALL)
@given(
    st.integers(2, 12),
    st.lists(st.integers(0, 3), min_size=1, max_size=5),
    st.floats(0, 1),
    st.integers(0, 99),
)
def test_any_tiny_table_gets_a_whole_ranking(kind, n_rows, n_levels, missing, seed):
    random = np.random.default_rng(seed)
    X = random.integers(3, size=(n_rows, len(n_levels))).astype(float)
    X[random.random(X.shape) < missing] = np.nan
    selector = kind(n_levels=n_levels if seed % 2 else None).fit(X, np.arange(n_rows) % 3)
    assert sorted(selector.order_) == list(range(len(n_levels)))
    assert (np.diff(selector.scores_[selector.order_]) < 1e-9).all()


def test_a_k_above_the_number_of_features_keeps_all_with_a_note():
    X, y, _ = mixed()
    with pytest.warns(AdjustedWarning, match="k lowered from 44 to 18"):
        assert InfoGainSelector(k=44).fit_transform(X, y).shape == X.shape


@pytest.mark.parametrize(
    ("n_levels", "y", "message"),
    [([2], [0, 1], "each of the 2 columns"), ([2, -1], [0, 1], "n_levels"), (None, [1, 1], "one class")],
)
def test_unusable_input_is_refused(n_levels, y, message):
    with pytest.raises(ValueError, match=message):
        InfoGainSelector(n_levels=n_levels).fit([[0, 1], [1, 0]], y)


@pytest.mark.parametrize("row", [0, 3])
def test_correlation_refuses_an_infinite_number(row):
    X = np.arange(12.0).reshape(6, 2)
    X[row, 1] = np.inf
    with pytest.raises(ValueError, match="infinity"):
        CorrelationSelector(k=1).fit(X, np.arange(6) % 2)
