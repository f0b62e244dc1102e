import pickle
import re

import numpy as np
import pandas as pd
import pytest

from binfeat_dask.methods.classifiers.c45 import C45Classifier, rules_of
from binfeat_dask.methods.classifiers.c45.pruning import pessimistic_errors
from tests.methods.reference import SETS, load_reference

SETTINGS = {
    "grown": {"prune": False, "collapse": False},
    "unpruned": {"prune": False},
    "noraise": {"raise_subtrees": False},
    "default": {},
    "cf10m5": {"confidence": 0.1, "min_leaf_weight": 5},
}
BRANCH = re.compile(r"([| ]*)(\S+) (<=|>|=) ([^\s:]+)(?:: (\S+) \(([\d.]+)(?:/([\d.]+))?\))?")


def mixed_table(seed, n_rows, n_classes=2, missing=0):
    """X, noisy labels, and the numbers of levels: continuous, rounded, 0/1 and nominal columns."""
    random = np.random.default_rng(seed)
    X = random.normal(size=(n_rows, 7))
    signal = X @ [1, 0.3, 0.8, 0.6, 0.7, 0.2, 0] + random.normal(size=n_rows)
    y = np.digitize(signal, np.quantile(signal, np.arange(1, n_classes) / n_classes))
    X[:, 2], X[:, 3], X[:, 4], X[:, 5] = (
        X[:, 2].round(),
        X[:, 3] > 0,
        np.digitize(X[:, 4], [-1, 0, 1]),
        X[:, 5] > 0,
    )
    X[random.random(X.shape) < missing] = np.nan
    return X, y, np.array([0, 0, 0, 2, 4, 0, 0])


def fit_reference(data, **settings):
    return C45Classifier(n_levels=data.n_levels, **settings).fit(data.X, data.y, data.weights)


def branches(text):
    return [match.groups() for line in text.splitlines() if (match := BRANCH.fullmatch(line))]


def leaf_weights(model):
    """Each leaf's unrounded weight and errors, in printing order."""
    stack, leaves = [0], []
    while stack:
        index = stack.pop()
        node, weights = model.tree_.nodes[index], model.tree_.class_weights[index]
        stack.extend(node["first_child"] + np.arange(node["n_children"])[::-1])
        if not node["n_children"]:
            leaves.append((weights.sum(), weights.sum() - weights.max()))
    return leaves


@pytest.mark.parametrize("setting", SETTINGS)
@pytest.mark.parametrize("name", SETS)
def test_trees_are_wekas(shared, name, setting):
    data = load_reference(shared, name)
    model = fit_reference(data, **SETTINGS[setting])
    text = (shared / "reference" / "j48" / f"{name}.{setting}.txt").read_text()
    theirs, ours = branches(text), branches(model.to_text(data.names))
    assert len(ours) == len(theirs) == int(text.split()[-1]) - 1
    for (indent, column, test, value, label, *_), expected in zip(ours, theirs, strict=True):
        assert (indent, column, test) == expected[:3]
        if test == "=":
            assert data.levels[column][int(value)] == expected[3]
        else:
            assert float(value) == float(expected[3])
        assert (label and data.levels["class"][int(label)]) == expected[4]
    printed = [(float(w), float(e or 0)) for w, e in re.findall(r" \(([\d.]+)(?:/([\d.]+))?\)", text)]
    np.testing.assert_allclose(leaf_weights(model), printed, rtol=0, atol=0.0051)


@pytest.mark.parametrize("name", SETS)
def test_predictions_are_wekas(shared, name):
    model, test = fit_reference(load_reference(shared, name)), load_reference(shared, name, "test")
    expected = pd.read_csv(shared / "reference" / "j48" / f"{name}.predictions.csv")
    assert [test.levels["class"][label] for label in model.predict(test.X)] == list(expected.pop("predicted"))
    np.testing.assert_allclose(model.predict_proba(test.X), expected, rtol=0, atol=1e-7)


@pytest.mark.parametrize(
    ("class_weights", "expected"),
    [([6, 0], 1.237797), ([15, 1], 2.475715), ([0, 0], 0), ([0.5, 0.5], 0.5 * 0.75 + 0.5 * 1)],
)
def test_pessimistic_errors_worked_by_hand(class_weights, expected):
    estimate = pessimistic_errors(np.array(class_weights, float), rules_of(C45Classifier()))
    assert estimate == pytest.approx(expected, abs=1e-6)


def test_a_missing_value_goes_down_both_branches_by_their_shares():
    model = C45Classifier().fit([[1]] * 6 + [[5]] * 2 + [[np.nan]], list("aaaaaabbb"))
    assert model.to_text() == "x0 <= 1: a (6.75/0.75)\nx0 > 1: b (2.25)"
    np.testing.assert_allclose(model.predict_proba([[1], [2], [np.nan]])[:, 0], [6 / 6.75, 0, 6 / 9])


def test_an_empty_level_answers_as_its_parent_and_other_codes_as_missing():
    model = C45Classifier(n_levels=[3]).fit([[0]] * 3 + [[2]] * 5, list("aaabbbbb"))
    assert model.to_text() == "x0 = 0: a (3.0)\nx0 = 1: b (0.0)\nx0 = 2: b (5.0)"
    np.testing.assert_allclose(model.predict_proba([[1], [3], [-1], [0.5], [np.nan]]), [[3 / 8, 5 / 8]] * 5)


def test_a_threshold_is_a_value_from_the_whole_table():
    X = [[0, 0]] * 4 + [[0, 10]] * 4 + [[1, 0], [1, 4], [1, 6], [1, 10]] * 4
    model = C45Classifier().fit(X, list("aaaabbbb" + "c" * 16))
    assert model.to_text().splitlines()[:2] == ["x0 <= 0", "|   x1 <= 4: a (4.0)"]


def test_values_closer_than_the_least_gap_are_not_separated():
    X, y = np.repeat([[0.0], [1.0]], 5, axis=0), np.repeat([0, 1], 5)
    assert C45Classifier().fit(X * 2e-5, y).score(X * 2e-5, y) == 1
    assert C45Classifier().fit(X * 5e-6, y).to_text() == ": 0 (10.0/5.0)"


def test_a_cut_is_found_among_thousands_of_values():
    X = np.random.default_rng(0).permutation(20_000)[:, None]
    assert C45Classifier().fit(X, X[:, 0] > 17_000).to_text().startswith("x0 <= 17000: False (17001.0)")


def test_a_tree_may_be_deeper_than_pythons_stack():
    X, y = np.arange(60_000)[:, None], np.arange(60_000) // 50 % 2
    model = C45Classifier().fit(X, y)
    assert max(line.count("|") for line in model.to_text().splitlines()) > 1000
    assert model.score(X, y) == 1


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("missing", [0, 0.3])
class TestOnRandomTables:
    @pytest.fixture
    def fitted(self, seed, missing):
        X, y, n_levels = mixed_table(seed, 500, 2 + seed % 2, missing)
        weights = np.random.default_rng(seed).uniform(0.5, 2, len(y))
        model = C45Classifier(n_levels=n_levels).fit(X, y, weights)
        assert len(leaf_weights(model)) > 5
        return model, X, y, weights

    def test_leaves_hold_all_the_weight(self, fitted):
        model, *_, weights = fitted
        assert np.sum(leaf_weights(model), axis=0)[0] == pytest.approx(weights.sum())

    def test_a_row_is_predicted_alike_alone_in_a_batch_and_after_pickling(self, fitted):
        model, X, *_ = fitted
        together, copy = model.predict_proba(X), pickle.loads(pickle.dumps(model))
        np.testing.assert_allclose(together.sum(axis=1), 1)
        np.testing.assert_array_equal([copy.predict_proba([row])[0] for row in X[:20]], together[:20])

    def test_row_order_and_rows_of_weight_zero_do_not_matter(self, fitted):
        model, X, y, weights = fitted
        padded = np.r_[X[::-1], X * 0.9], np.r_[y[::-1], y], np.r_[weights[::-1], 0 * weights]
        assert C45Classifier(n_levels=model.n_levels).fit(*padded).to_text() == model.to_text()

    def test_pruning_removes_leaves(self, fitted):
        model, *training = fitted
        unpruned = C45Classifier(n_levels=model.n_levels, prune=False).fit(*training)
        assert len(leaf_weights(model)) < len(leaf_weights(unpruned))


@pytest.mark.parametrize("n_levels", [[0], [0, -1], [0, 2.5]])
def test_bad_levels_are_refused(n_levels):
    with pytest.raises(ValueError, match="each of the 2 columns"):
        C45Classifier(n_levels=n_levels).fit([[0, 1], [1, 0]], [0, 1])


def test_sorting_a_few_columns_at_a_time_gives_the_same_tree(monkeypatch):
    random = np.random.default_rng(0)
    X, n_levels = random.normal(size=(300, 7)), [0, 3, 0, 0, 3, 3, 0]
    X[:, [1, 4, 5]] = random.integers(3, size=(300, 3))
    y = X.sum(axis=1) > 3
    X[random.random(X.shape) < 0.05] = np.nan
    expected = C45Classifier(n_levels=n_levels).fit(X, y).to_text()
    monkeypatch.setattr("binfeat_dask.methods.classifiers.c45.cases._CELLS_SORTED_AT_ONCE", 600)
    assert C45Classifier(n_levels=n_levels).fit(X, y).to_text() == expected
