"""A packed table gives what the same table gives unpacked."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from binfeat_dask import packed
from binfeat_dask.methods.numerics.bit_sums import column_sums
from binfeat_dask.methods.registry import METHODS
from binfeat_dask.packed import PackedBits, above, beside


@pytest.fixture(scope="module", autouse=True)
def _small_tables_are_wide():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(packed, "WIDE_COLUMNS", 20)
        patch.setattr(packed, "_CELLS_AT_ONCE", 1000)
        yield


@given(st.integers(1, 140), st.integers(20, 50), st.booleans(), st.integers(0, 99))
def test_it_is_indexed_counted_and_joined_as_an_array_is(n_rows, n_columns, has_gaps, seed):
    random = np.random.default_rng(seed)
    X = random.integers(-has_gaps, 2, (n_rows, n_columns), np.int8)
    bits, rows, chosen = PackedBits.of(X), random.integers(n_rows, size=70), random.random(n_rows) < 0.5
    columns = [slice(3, None, 2), random.random(n_columns) < 0.9, random.integers(n_columns, size=30), -1]
    for key in (rows, chosen, 0, slice(None), (rows, 2), *((slice(None), one) for one in columns)):
        assert np.array_equal(bits[key], X[key])
    assert np.array_equal(list(bits), X)
    assert np.array_equal(bits.counts(chosen), [(X[chosen] == value).sum(axis=0) for value in (-1, 0, 1)])
    assert np.array_equal(bits.filled(X[0] == 1), np.where(X < 0, X[0] == 1, X))
    assert np.array_equal(beside(bits, -X.clip(0)), np.hstack([X, -X.clip(0)]))
    assert np.array_equal(above(bits, X[rows]), np.vstack([X, X[rows]]))
    assert np.array_equal(PackedBits.of_patterns(bits.patterns, n_rows), X)


def table(n_classes):
    random = np.random.default_rng(0)
    y = np.arange(150) % 5 % n_classes
    chance = random.choice([0.03, 0.08, 0.5], 300, p=[0.5, 0.4, 0.1]) + 0.3 * (
        y[:, None] == np.arange(300) // 4
    )
    X = (random.random(chance.shape) < chance).astype(np.int8)
    X[:, -2:], X[5] = (0, 1), X[6]
    return X[:110], y[:110], X[110:], random.choice([0, 0.5, 1, 3], 110)


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize(
    ("name", "settings", "tolerance"),
    [
        ("rf", {"n_estimators": 20, "random_state": 0}, 0),
        ("risk_forest", {"n_estimators": 20, "random_state": 0, "balanced": True}, 0),
        ("risk_forest", {"n_estimators": 20, "random_state": 0, "max_columns": 25}, 0),
        ("lightgbm", {"rounds": 10, "max_columns": 12, "random_state": 0}, 0),
        ("kernel_logistic", {}, 1e-7),
        ("kernel_logistic", {"kernel": "linear", "weighting": "relevance"}, 1e-7),
        ("logistic", {}, 1e-7),
        ("elastic_net", {}, 3e-3),
        ("elastic_net", {"l1_ratio": 1, "penalty": 0.3}, 3e-3),
    ],
)
def test_classifiers_fit_the_same_model_without_unpacking(name, settings, tolerance, n_classes, monkeypatch):
    X, y, new, weights = table(n_classes)
    expected = METHODS[name].estimator(**settings).fit(X, y, weights).predict_proba(new)
    monkeypatch.setattr(packed, "MOST_UNPACKED_CELLS", 64 * X.shape[1])
    model = METHODS[name].estimator(**settings).fit(PackedBits.of(X), y, weights)
    assert np.abs(model.predict_proba(PackedBits.of(new)) - expected).max() <= tolerance
    assert model.predict_proba(new) == pytest.approx(model.predict_proba(PackedBits.of(new)), abs=1e-12)


def test_columns_longer_than_one_set_of_lanes_give_the_same_forest_and_sums():
    random = np.random.default_rng(0)
    X, numbers = (random.random((1100, 40)) < 0.3).astype(np.int8), random.normal(size=1100)
    y, bits = X[:, 0] ^ (numbers > 1), PackedBits.of(X)
    assert column_sums(bits.ones, numbers) == pytest.approx(numbers @ X)
    forest = METHODS["rf"].estimator(n_estimators=3, random_state=0)
    assert np.array_equal(forest.fit(bits, y).predict_proba(X), forest.fit(X, y).predict_proba(X))


@pytest.mark.parametrize("name", ["chi2", "infogain", "correlation", "forward"])
def test_selectors_give_the_same_scores_without_unpacking(name, monkeypatch):
    X, y, *_ = table(3)
    expected = METHODS[name].estimator().fit(X, y).scores_
    monkeypatch.setattr(packed, "MOST_UNPACKED_CELLS", X.size // 20 if name == "forward" else 0)
    assert np.array_equal(METHODS[name].estimator().fit(PackedBits.of(X), y).scores_, expected, True)


def test_a_forest_on_few_columns_is_one_grown_on_the_most_correlated():
    X, y, new, _ = table(2)
    X, new = X[:, :-2], new[:, :-2]
    strength = np.nan_to_num([np.corrcoef(column, y)[0, 1] ** 2 if column.any() else 0 for column in X.T])
    kept = np.sort(np.argsort(-strength.round(10), kind="stable")[:6])
    cut, whole = (METHODS["risk_forest"].estimator(max_columns=most, random_state=0) for most in (6, None))
    assert np.array_equal(
        cut.fit(X, y).predict_proba(new), whole.fit(X[:, kept], y).predict_proba(new[:, kept])
    )
