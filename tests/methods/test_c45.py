import re

import numpy as np
import pandas as pd
import pytest

from binfeat_dask.methods._c45 import C45Classifier
from tests.methods.reference import SETS, load_reference

SETTINGS = {
    "grown": {"prune": False, "collapse": False},
    "unpruned": {"prune": False},
    "noraise": {"raise_subtrees": False},
    "default": {},
    "cf10m5": {"confidence": 0.1, "min_leaf_weight": 5},
}
BRANCH = re.compile(r"([| ]*)(\S+) (<=|>|=) ([^\s:]+)(?:: (\S+) \(([\d.]+)(?:/([\d.]+))?\))?")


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
