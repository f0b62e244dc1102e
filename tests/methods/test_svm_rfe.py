import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_classification
from sklearn.feature_selection import RFE
from sklearn.preprocessing import minmax_scale
from sklearn.svm import SVC
from sklearn.utils.class_weight import compute_sample_weight

from binfeat_dask.methods.adjustments import AdjustedWarning
from binfeat_dask.methods.numerics import smo
from binfeat_dask.methods.selectors.svm_rfe import ShrinkingSVM, SVMRFESelector, wide
from binfeat_dask.methods.selectors.svm_rfe.tall import TallSVM
from binfeat_dask.methods.selectors.svm_rfe.wide import WideSVM
from tests.methods.reference import load_reference


def table(n_rows, n_columns, **settings):
    X, y = make_classification(n_rows, n_columns, n_informative=5, n_redundant=0, random_state=0, **settings)
    return minmax_scale(X), y


def libsvm():
    return SVC(kernel="linear", tol=1e-8)


def libsvm_order(X, y, step=1):
    return RFE(libsvm(), n_features_to_select=1, step=step).fit(X, y).ranking_.argsort()


@pytest.mark.parametrize("solver", [TallSVM, WideSVM])
@pytest.mark.parametrize("shape", [(40, 90), (500, 12)])
@pytest.mark.parametrize("binary", [False, True])
def test_each_refit_is_libsvms_fit_from_cold(solver, shape, binary):
    X, y = table(*shape)
    X, costs = X.round() if binary else X, np.random.default_rng(0).uniform(0.2, 2, len(y))
    svm = solver(np.ascontiguousarray(X.T), 2.0 * y - 1, costs)
    for dropped in ([3], [0, 5], [1], [2]):
        np.testing.assert_allclose(svm.weights(), libsvm().fit(X, y, costs).coef_[0], atol=1e-4)
        svm.drop(np.array(dropped))
        X = np.delete(X, dropped, axis=1)


@pytest.mark.parametrize("name", ["ring", "spect", "fraud"])
def test_along_wekas_order_each_dropped_feature_has_the_least_weight(shared, name):
    data = load_reference(shared, name)
    order = pd.read_csv(shared / "reference" / "scores" / f"{name}.csv")["svm_rfe"].to_numpy().argsort()
    svm = ShrinkingSVM(minmax_scale(data.X).T.copy(), np.arange(len(order)), 2.0 * data.y - 1, data.weights)
    for place in range(len(order) - 1):
        sizes = svm.feature_weights()
        assert sizes[order[place]] <= sizes[order[place:]].min() + 1e-4
        svm.drop(order[[place]])


@pytest.mark.parametrize("shape", [(50, 70), (600, 15)])
def test_the_ranking_is_scikit_learns(shape):
    X, y = table(*shape)
    assert (SVMRFESelector().fit(X * 7 - 3, y).order_ == libsvm_order(X, y)).all()


def test_the_other_solver_takes_over_if_the_wide_one_gives_up(monkeypatch):
    X, y = table(30, 20)
    monkeypatch.setattr(wide, "optimise_pairs", lambda *_: (smo.OUT_OF_STEPS, 0))
    assert (SVMRFESelector().fit(X, y).order_ == libsvm_order(X, y)).all()


@pytest.mark.parametrize("step", [10, 0.5])
def test_a_step_drops_several_features_by_one_fit(step):
    X, y = table(200, 20)
    first = np.abs(libsvm().fit(X, y).coef_[0]).argsort()
    assert (SVMRFESelector(step=step).fit(X, y).order_[::-1][:10] == first[:10]).all()


def test_several_classes_take_turns():
    X, y = table(300, 8, n_classes=3, n_clusters_per_class=1, class_sep=2)
    in_turns = np.column_stack([libsvm_order(X, y == label) for label in range(3)]).ravel()
    assert SVMRFESelector(k=1).fit(X, y).order_.tolist() == list(dict.fromkeys(in_turns))


def test_a_category_is_ranked_once_whatever_the_codes_of_its_levels():
    random = np.random.default_rng(0)
    X = np.column_stack([random.random(300), random.integers(3, size=300), random.random(300)])
    y = (X[:, 1] == 1) ^ (X[:, 2] > 0.95)
    assert SVMRFESelector(k=1, n_levels=[0, 3, 0]).fit(X, y).scores_[1] == 3


def test_once_the_weights_collapse_the_fit_before_orders_the_rest(shared):
    data = load_reference(shared, "ring")
    with pytest.warns(AdjustedWarning, match="orders the best 10"):
        order = SVMRFESelector().fit(data.X, data.y).order_
    X = minmax_scale(data.X)
    assert np.linalg.norm(libsvm().fit(X[:, order[:10]], data.y).coef_) < 1e-3
    assert (np.diff(np.abs(libsvm().fit(X[:, order[:11]], data.y).coef_[0])) < 0).all()


def test_if_the_first_fit_collapses_the_classes_are_balanced():
    X, y = table(400, 8, weights=[0.9], class_sep=0.3)
    with pytest.warns(AdjustedWarning, match="balanced"):
        selector = SVMRFESelector(k=1).fit(X, y)
    balanced = SVMRFESelector(k=1).fit(X, y, compute_sample_weight("balanced", y))
    assert (selector.order_ == balanced.order_).all()
