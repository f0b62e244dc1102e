import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression

from binfeat_dask.methods import AdjustedWarning, LogisticComponents, PrincipalComponents


def low_rank_bits(n_rows, n_columns):
    random = np.random.default_rng(0)
    factors = random.normal(size=(n_rows, 2))
    logits = factors @ random.normal(0, 2, (2, n_columns)) + random.normal(-1, 1, n_columns)
    return (random.random(logits.shape) < expit(logits)).astype(float), factors


def deviance(X, natural, n_bits):
    bits = np.logaddexp(0, (1 - 2 * X[:, :n_bits]) * natural[:, :n_bits])
    return 2 * bits.sum() + np.square(X - natural)[:, n_bits:].sum()


def test_the_projection_is_that_of_the_papers_majorisation():
    X, _ = low_rank_bits(120, 12)
    saturated, offsets, projector = 3 * (2 * X - 1), logit(X.mean(axis=0)), np.zeros((12, 12))
    for _ in range(2000):
        natural = offsets + (saturated - offsets) @ projector
        working = natural + 4 * (X - expit(natural))
        offsets = (working - saturated @ projector).mean(axis=0)
        E, Z = saturated - offsets, working - offsets
        U = np.linalg.eigh(E.T @ Z + Z.T @ E - E.T @ E)[1][:, -2:]
        projector = U @ U.T
    ours = LogisticComponents(n_components=2, m=3, tol=1e-13).fit(X)
    plain = PrincipalComponents(n_components=2).fit(X).axes_
    np.testing.assert_allclose(ours.components_.T @ ours.components_, projector, atol=1e-4)
    assert np.abs(plain @ plain.T - projector).max() > 0.02
    np.testing.assert_allclose(ours.transform(X), (saturated - saturated.mean(axis=0)) @ ours.components_.T)
    covariance = np.cov(ours.transform(X).T)
    assert covariance[0, 0] > covariance[1, 1] and covariance[0, 1] == pytest.approx(0, abs=1e-9)


def test_on_bits_and_numbers_the_deviance_is_a_generic_optimisers():
    bits, factors = low_rank_bits(100, 5)
    X, saturated = np.hstack([bits, factors]), np.hstack([4 * (2 * bits - 1), factors])

    def objective(flat):
        U = np.linalg.qr(flat[7:].reshape(7, 2))[0]
        return deviance(X, flat[:7] + (saturated - flat[:7]) @ U @ U.T, 5)

    least = min(minimize(objective, start).fun for start in np.random.default_rng(0).normal(size=(3, 21)))
    null = deviance(X, np.tile([*logit(bits.mean(axis=0)), *factors.mean(axis=0)], (100, 1)), 5)
    with pytest.warns(AdjustedWarning, match="2 of 7 columns are not 0/1"):
        ours = LogisticComponents(n_components=2).fit(X[:, ::-1])
    assert ours.deviance_explained_ == pytest.approx(1 - least / null, abs=1e-3)


def test_on_numbers_alone_it_is_pca():
    X = np.random.default_rng(0).normal(size=(50, 6)) * np.arange(1, 7)
    with pytest.warns(AdjustedWarning, match="6 of 6 columns"):
        scores = LogisticComponents().fit_transform(X)
    np.testing.assert_allclose(scores, PrincipalComponents().fit_transform(X), atol=1e-8)


@pytest.mark.parametrize("n_components", [2, 0.95])
def test_new_rows_of_a_wide_table_keep_their_hidden_factor(n_components):
    X, factors = low_rank_bits(160, 1000)
    X[:60, :50], y = 0, factors[:, 0] > 0
    extractor = LogisticComponents(n_components=n_components).fit(X[:60])
    assert not extractor.components_[:, :50].any()
    model = LogisticRegression(max_iter=1000).fit(extractor.transform(X[:60]), y[:60])
    assert model.score(extractor.transform(X[60:]), y[60:]) > 0.9


def test_it_says_what_it_adjusted():
    with pytest.warns(AdjustedWarning, match="did not converge in 2"):
        LogisticComponents(n_components=2, max_iter=2).fit(low_rank_bits(120, 12)[0])
    with pytest.warns(AdjustedWarning, match="lowered from 5 to 2"):
        assert LogisticComponents(n_components=5).fit_transform(np.tile(np.eye(3), (4, 2))).shape == (12, 2)
    with pytest.warns(AdjustedWarning, match="all rows are equal"):
        assert not LogisticComponents().fit_transform(np.ones((5, 3))).any()
