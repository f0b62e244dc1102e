import pickle

import numpy as np
import pytest

from binfeat_dask.methods.adjustments import AdjustedWarning, Cause
from binfeat_dask.methods.registry import METHODS

X, Y = np.random.default_rng(0).normal(size=(120, 4)), (np.arange(120) < 6).astype(int)
EQUAL_ROWS = np.ones((120, 4))
# Six pairs of rows, then rows whose nearest classmate is their 2nd, 3rd, 4th and 5th neighbour.
_LINE = [(100 * i + j, 1) for i in range(6) for j in (0, 1)]
_LINE += [(1000 * r + j, int(j in (0, 9))) for r in (2, 3, 4, 5) for j in (0, 9, *np.linspace(4, 5, r - 1))]
_LINE += [(9000 + j, 0) for j in range(40)]
LINE = np.array(_LINE)[:, :1], np.array(_LINE)[:, 1].astype(int)


@pytest.mark.parametrize(
    ("name", "settings", "table", "kind", "numbers", "label"),
    [
        ("smote", {"k_neighbors": 9}, (X, Y), Cause.SETTING_CHANGED, {"asked": 9, "used": 5}, 1),
        ("smote", {}, (X[5:], Y[5:]), Cause.NO_ROWS_ADDED, {"wanted": 113}, 1),
        ("ans", {}, LINE, Cause.SETTING_CHANGED, {"n": 2, "used": 5}, 1),
        ("rf", {"max_features": 7}, (X, Y), Cause.SETTING_CHANGED, {"asked": 7, "used": 4}, None),
        ("relieff", {"k": 2}, (X, Y), Cause.SETTING_CHANGED, {"asked": 10, "used": 5}, 1),
        ("chi2", {"k": 2}, (X, np.arange(120) % 2), Cause.NO_VARIATION, {}, None),
        ("umap", {"n_epochs": 2}, (EQUAL_ROWS, Y), Cause.NO_VARIATION, {}, None),
        ("tsne", {"n_iter": 2}, (EQUAL_ROWS, Y), Cause.NO_VARIATION, {}, None),
        (
            "ica",
            {"max_iter": 1, "random_state": 0},
            (X, Y),
            Cause.NOT_CONVERGED,
            {"iterations": 1},
            None,
        ),
    ],
)
def test_an_adjustment_has_a_kind_and_numbers(name, settings, table, kind, numbers, label):
    estimator = METHODS[name].estimator(**settings)
    with pytest.warns(AdjustedWarning) as caught:
        getattr(estimator, "fit_resample", estimator.fit)(*table)
    (sent,) = (pickle.loads(pickle.dumps(warning.message)) for warning in caught)
    assert (sent.kind, sent.numbers, sent.label, [str(sent)]) == (kind, numbers, label, estimator.notes_)


def test_svm_rfe_says_if_its_solver_stopped_short(monkeypatch):
    monkeypatch.setattr("binfeat_dask.methods.selectors.svm_rfe.tall._MOST_ITERATIONS", 2)
    with pytest.warns(AdjustedWarning, match="did not converge") as caught:
        METHODS["svm_rfe"].estimator(k=2).fit(X, X[:, 0] > 0)
    assert caught[-1].message.numbers["gap"] > 0.01
