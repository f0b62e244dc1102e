"""How many orders a row's Shapley values take."""

from types import SimpleNamespace

import numpy as np
from scipy.special import expit

from binfeat_dask.model import explanation
from binfeat_dask.model.explanation import Explainer

N_COLUMNS = 10


def effects_of(X, n_threads=1):
    """With the number of rows scored. Each 1 adds 0.1, and the first three together add 3 more."""
    scored = []

    def answer(rows):
        scored.append(len(rows))
        risks = expit(0.1 * rows.sum(axis=1) + 3 * rows[:, :3].prod(axis=1) - 2)
        return risks > 0.5, np.column_stack([1 - risks, risks])

    explainer = Explainer({}, np.zeros((1, N_COLUMNS)), SimpleNamespace(positive=1), answer, None, n_threads)
    return explainer.effects(X), sum(scored)


def test_orders_stop_when_they_agree_and_go_on_while_they_do_not(monkeypatch):
    X = np.ones((2, N_COLUMNS))
    X[0, 0] = 0
    (plain, n_plain), (joint, n_joint) = effects_of(X[:1]), effects_of(X[1:])
    np.testing.assert_allclose(plain, 0.1 * X[:1])
    # Two orders, each both ways, and the typical row.
    assert n_plain == 4 * 9 + 1
    assert n_joint > 4 * n_plain
    np.testing.assert_allclose(joint[0], [1.1] * 3 + [0.1] * 7, atol=0.4)
    monkeypatch.setattr(explanation, "_CELLS_AT_ONCE", 50)
    np.testing.assert_array_equal(effects_of(X, n_threads=3)[0], np.vstack([plain, joint]))
