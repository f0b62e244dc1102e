"""Forward selection and the points score."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

from binfeat_dask.methods.classifiers.points import PointsClassifier, roundest
from binfeat_dask.methods.selectors.forward import ForwardSelector


def test_forward_selection_is_that_of_fitting_every_candidate():
    random = np.random.default_rng(0)
    X = random.normal(size=(200, 9)) + random.normal(size=(200, 1))
    y, Z = random.random(200) < expit(X[:, :4] @ [1, -1, 0.6, 0.4]), (X - X.mean(axis=0)) / X.std(axis=0)

    def deviance(columns):
        fit = LogisticRegression(solver="newton-cholesky", tol=1e-10).fit(Z[:, columns], y)
        return 2 * log_loss(y, fit.predict_proba(Z[:, columns]), normalize=False) + (fit.coef_**2).sum()

    order = []
    for _ in range(4):
        order.append(min(set(range(9)) - set(order), key=lambda column: deviance([*order, column])))
    selector = ForwardSelector(k=4).fit(X, y)
    assert selector.order_.tolist() == order
    assert selector.scores_[order[3]] == pytest.approx(deviance(order[:3]) - deviance(order), abs=1e-4)


def test_many_levels_of_noise_do_not_beat_a_true_column():
    random = np.random.default_rng(0)
    X = np.column_stack([random.integers(40, size=(400, 5)), random.random(400) < 0.4])
    y = random.random(400) < expit(X[:, 5] - 1.5)
    assert ForwardSelector(k=1, n_levels=[40] * 5 + [2]).fit(X, y).order_.tolist() == [5]


def test_a_card_that_made_the_classes_is_found_again():
    random = np.random.default_rng(0)
    X = np.column_stack(
        [random.normal(62, 11, 4000), random.integers(4, size=4000), random.random((4000, 20)) < 0.3]
    )
    y = random.random(4000) < expit(0.8 * (2 * (X[:, 0] > 70) + 3 * (X[:, 1] == 2) - X[:, 7]) - 2)
    (card,) = PointsClassifier(k=3, most_points=3, n_levels=[0, 4] + [0] * 20).fit(X, y).models_
    assert list(zip(*card.items, card.points, strict=True)) == [
        (0, 70, np.inf, 2),
        (1, 1, 2, 3),
        (7, 0, np.inf, -1),
    ]
    assert (card.slope, card.intercept) == pytest.approx((0.8, -2), abs=0.1)


@given(st.floats(-1e9, 1e9), st.floats(1e-6, 1e6))
def test_a_cut_lies_in_its_range_and_has_no_more_digits_than_that_needs(low, width):
    cut, digits = roundest(low, low + width), 1 - int(np.floor(np.log10(width)))
    assert low <= cut < low + width and cut == round(cut, digits)
