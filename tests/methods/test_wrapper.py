import re

import numpy as np
import pytest
from sklearn.metrics import accuracy_score, balanced_accuracy_score

from binfeat_dask.methods.adjustments import AdjustedWarning
from binfeat_dask.methods.classifiers.c45 import C45Classifier, memo
from binfeat_dask.methods.selectors.wrapper import WrapperSelector
from tests.methods.reference import load_reference
from tests.methods.test_c45 import mixed_table

METRICS = {"accuracy": accuracy_score, "balanced_accuracy": balanced_accuracy_score}


def plain_loop(X, y, weights, n_levels, fold_of_row, metric):
    """Every column in order of entry, and the merits, from one fresh tree for each subset and fold."""

    def merit(columns):
        predicted = np.empty_like(y)
        for fold in np.unique(fold_of_row):
            held = fold_of_row == fold
            tree = C45Classifier(n_levels=n_levels[columns])
            tree.fit(X[~held][:, columns], y[~held], weights[~held])
            predicted[held] = tree.predict(X[held][:, columns])
        return round(METRICS[metric](y, predicted, sample_weight=weights), 12)

    order, merits = [], []
    while len(order) < X.shape[1]:
        tried = {j: merit(sorted([*order, j])) for j in range(X.shape[1]) if j not in order}
        order.append(max(tried, key=tried.get))
        merits.append(tried[order[-1]])
    return order, merits


def assert_equals_plain_loop(X, y, weights, n_levels, metric="accuracy"):
    wrapper = WrapperSelector(k=X.shape[1], metric=metric, inner_folds=3, n_levels=n_levels, random_state=0)
    wrapper.fit(X, y, weights)
    order, merits = plain_loop(X, y, weights, n_levels, wrapper.fold_of_row_, metric)
    assert len(set(merits)) > 1
    assert wrapper.order_.tolist() == order
    np.testing.assert_allclose(wrapper.scores_[order], merits, rtol=0, atol=1e-11)


@pytest.mark.parametrize("name", ["fraud", "labor"])
def test_leave_one_out_gives_wekas_order_and_merits(shared, name):
    data = load_reference(shared, name)
    text = (shared / "reference" / "scores" / f"{name}.wrapper_ranking.txt").read_text()
    merits, names = zip(*re.findall(r"^ (\d\.\d+) +\d+ (\S+)$", text, re.MULTILINE), strict=True)
    wrapper = WrapperSelector(k=len(data.names), inner_folds=len(data.y), n_levels=data.n_levels)
    wrapper.fit(data.X, data.y)
    assert tuple(data.names[j] for j in wrapper.order_) == names
    assert tuple(f"{merit:.3f}" for merit in wrapper.scores_[wrapper.order_]) == merits


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("missing", [0, 0.2])
@pytest.mark.parametrize(("n_classes", "weighted"), [(2, False), (2, True), (4, True)])
def test_result_is_that_of_a_plain_loop(n_classes, weighted, missing, metric):
    X, y, n_levels = mixed_table(n_classes + weighted, 400, n_classes, missing)
    weights = np.random.default_rng(0).uniform(0.2, 3, len(y)) if weighted else np.ones(len(y))
    assert_equals_plain_loop(X, y, weights, n_levels, metric)


def test_forgetting_changes_nothing(monkeypatch):
    monkeypatch.setattr(memo, "_MOST_BYTES", 4000)
    X, y, n_levels = mixed_table(0, 400)
    assert_equals_plain_loop(X, y, np.ones(len(y)), n_levels)


def test_twin_columns_many_levels_and_a_class_of_one_row_follow_the_plain_loop():
    X, y, n_levels = mixed_table(1, 90)
    X[:, 5], n_levels[5] = X[:, 0], n_levels[0]
    X[:, 6], n_levels[6] = np.where(np.arange(90) % 3, np.arange(90) % 5, y + 5), 20
    y = np.r_[0, y[1:] + 1]
    assert_equals_plain_loop(X, y, np.ones(len(y)), n_levels)


@pytest.mark.parametrize("dtype", [bool, float])
def test_planted_columns_are_found(dtype):
    X = np.random.default_rng(0).random((400, 200)) < 0.3
    y = X[:, [17, 90, 151]].any(axis=1)
    wrapper = WrapperSelector(k=3, metric="balanced_accuracy", random_state=0).fit(X.astype(dtype), y)
    assert np.flatnonzero(wrapper.get_support()).tolist() == [17, 90, 151]
    assert np.flatnonzero(~np.isnan(wrapper.scores_)).tolist() == [17, 90, 151]
    assert wrapper.scores_[wrapper.order_[-1]] == pytest.approx(1)


def test_a_smaller_k_gives_the_start_of_a_larger_ones_order():
    X, y, n_levels = mixed_table(0, 300)
    short, long = (WrapperSelector(k=k, n_levels=n_levels, random_state=3).fit(X, y) for k in (3, 7))
    assert short.order_.tolist() == long.order_[:3].tolist()


def test_folds_are_stratified_and_follow_the_seed():
    X, y, _ = mixed_table(0, 103, n_classes=3)
    first, again, other = (WrapperSelector(k=1, random_state=s).fit(X, y).fold_of_row_ for s in (0, 0, 1))
    assert (first == again).all()
    assert (first != other).any()
    for label in range(3):
        assert np.ptp(np.bincount(first[y == label], minlength=5)) <= 1


def test_copies_share_a_fold_so_noise_earns_no_merit():
    random = np.random.default_rng(0)
    source = random.integers(200, size=1200)
    X, y = random.normal(size=(200, 4))[source], (np.arange(200) % 2)[source]
    grouped = WrapperSelector(k=4, random_state=0).fit(X, y, groups=source)
    leaky = WrapperSelector(k=4, random_state=0).fit(X, y)
    assert len(set(zip(source, grouped.fold_of_row_, strict=True))) == len(set(source))
    assert np.ptp(np.bincount(grouped.fold_of_row_)) < 10
    assert grouped.scores_.max() < 0.65 < 0.8 < leaky.scores_.max()


def test_rows_of_weight_zero_take_their_groups_with_them():
    X, y, _ = mixed_table(0, 200)
    groups, kept = np.array([f"patient {row // 4}" for row in range(200)]), np.arange(200) % 7 > 1
    weighted = WrapperSelector(k=4, random_state=0).fit(X, y, kept, groups)
    dropped = WrapperSelector(k=4, random_state=0).fit(X[kept], y[kept], groups=groups[kept])
    np.testing.assert_array_equal(weighted.fold_of_row_, dropped.fold_of_row_)
    np.testing.assert_array_equal(weighted.scores_, dropped.scores_)


@pytest.mark.parametrize(
    ("groups", "lowered"), [(None, "4, the number of rows"), ([0, 0, 1, 2], "3, the number of groups")]
)
def test_too_many_folds_are_lowered_with_a_note(groups, lowered):
    with pytest.warns(AdjustedWarning):
        wrapper = WrapperSelector(k=1).fit([[0], [1], [2], [3]], [0, 0, 1, 1], groups=groups)
    assert wrapper.notes_ == [f"inner_folds lowered from 5 to {lowered}"]
    assert len(set(wrapper.fold_of_row_)) == int(lowered[0])


@pytest.mark.parametrize(("groups", "message"), [([7] * 4, "one group"), ([0, 1], r"expected \(4,\)")])
def test_unusable_groups_are_refused(groups, message):
    with pytest.raises(ValueError, match=message):
        WrapperSelector(k=1).fit([[0], [1], [2], [3]], [0, 0, 1, 1], groups=groups)
