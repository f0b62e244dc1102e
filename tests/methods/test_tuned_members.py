"""The tuned grid's classifiers, against independent fits and against what each promises."""

import lightgbm
import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.spatial.distance import cdist
from scipy.special import expit, logit
from scipy.stats import norm, rankdata
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from threadpoolctl import threadpool_limits

from binfeat_dask.methods import (
    ElasticNetClassifier,
    KernelLogisticClassifier,
    LightBoostingClassifier,
    RiskForestClassifier,
)
from binfeat_dask.methods.numerics.terms import Terms

PATHS = {
    "elastic_net": [ElasticNetClassifier(penalty=penalty) for penalty in (0.0625, 0.3, 0.25)],
    "kernel_logistic": [
        KernelLogisticClassifier(weighting="relevance", kernel=kernel, C=C, balanced=balanced)
        for kernel, C, balanced in (
            ("rbf", 1, True),
            ("tanimoto", 9, False),
            ("linear", 1, False),
            ("rbf", 4, False),
        )
    ],
    "lightgbm": [LightBoostingClassifier(rounds=rounds, random_state=0) for rounds in (15, 40)],
}
MEMBERS = [*(path[-1] for path in PATHS.values()), RiskForestClassifier(n_estimators=40, random_state=0)]


def table(n_rows=300, n_numbers=3, n_classes=2, seed=0):
    random = np.random.default_rng(seed)
    X = np.hstack(
        [random.random((n_rows, 20)) < np.linspace(0.4, 0.05, 20), random.lognormal(size=(n_rows, n_numbers))]
    )
    y = (random.random(n_rows) < expit(X[:, :3] @ [3, 2, -2] - 3)).astype(int)
    return X, np.where(X[:, 4] == 1, 2, y) if n_classes == 3 else y


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("path", PATHS.values(), ids=PATHS)
def test_a_setting_is_the_same_to_the_bit_alone_and_on_its_path(path, n_classes):
    (X, y), (new, _), path = table(n_classes=n_classes), table(seed=1), clone(path)
    path[0].fit_together(path, X, y)
    together = [member.predict_proba(new) for member in path]
    assert len({risks.tobytes() for risks in together}) == len(path)
    for member, risks in zip(path, together, strict=True):
        assert np.array_equal(clone(member).fit(X, y).predict_proba(new), risks)


@pytest.mark.parametrize("member", MEMBERS, ids=lambda member: type(member).__name__)
def test_a_risk_depends_on_neither_its_batch_nor_the_threads(member):
    (X, y), (new, truth) = table(700, n_classes=3), table(n_classes=3, seed=1)
    with threadpool_limits(1):
        risks = clone(member).fit(X, y).predict_proba(new)
    assert roc_auc_score(truth, risks, multi_class="ovr") > 0.85
    with threadpool_limits(2):
        fitted = clone(member).fit(X, y)
        assert np.array_equal(fitted.predict_proba(new[::-1])[::-1], risks)
        assert np.array_equal(np.vstack([fitted.predict_proba([row]) for row in new[:20]]), risks[:20])


@pytest.mark.parametrize("member", [*MEMBERS, *PATHS["kernel_logistic"][:3]], ids=str)
def test_with_nothing_to_learn_from_the_risk_is_the_prevalence(member):
    X, y = np.full((100, 2), [0, 7.0]), np.arange(100) % 5 == 0
    assert clone(member).fit(X, y).predict_proba(X[:1])[0, 1] == pytest.approx(0.2, abs=0.02)


@pytest.mark.parametrize("has_marker", [False, True])
@pytest.mark.parametrize("l1_ratio", [0.15, 1])
def test_the_elastic_net_finds_the_optimum_that_saga_does(l1_ratio, has_marker):
    X, y = table(n_numbers=0)
    if has_marker:
        # Newton's full steps diverge on a column that nearly marks a very rare class.
        X[:, 0], y = np.arange(300) < 3, np.arange(300) < 4
    scaled = (X - X.mean(axis=0)) / np.sqrt(X.std(axis=0))
    strongest = np.abs(scaled.T @ (y - y.mean())).max()
    peer = LogisticRegression(
        C=l1_ratio / (0.1 * strongest), l1_ratio=l1_ratio, solver="saga", tol=1e-8, max_iter=9999
    )
    ours = ElasticNetClassifier(penalty=0.1, l1_ratio=l1_ratio).fit(X, y)
    assert ours.predict_proba(X) == pytest.approx(peer.fit(scaled, y).predict_proba(scaled), abs=1e-3)
    assert ours.models_[0].terms.bits.tolist() == np.flatnonzero(peer.coef_).tolist()


def test_a_smooth_term_finds_a_risk_that_is_high_at_both_ends():
    X = np.random.default_rng(0).lognormal(size=(400, 3))
    y = np.abs(np.log(X[:, 0])) > 1.2
    smooth, straight = (
        roc_auc_score(
            y[200:], ElasticNetClassifier(smooth=flag).fit(X[:200], y[:200]).predict_proba(X[200:])[:, 1]
        )
        for flag in (True, False)
    )
    assert smooth > 0.97 and straight < 0.7


def test_a_number_becomes_its_normal_score_and_a_grade_a_step_for_each_level():
    X = np.column_stack([np.random.default_rng(0).lognormal(size=40), np.arange(40) % 3])
    scores = Terms.learn(X, np.ones(40), scores=True, ramps=False)
    assert scores(X) == pytest.approx(norm.ppf((rankdata(X, axis=0) - 0.5) / 40) / 2)
    ramps = Terms.learn(X[:, 1:], np.ones(40), scores=False, ramps=True)
    assert ramps(np.array([[-5], [0], [1], [2], [9]])).tolist() == [[0, 0], [0, 0], [1, 0], [1, 1], [1, 1]]


@pytest.mark.parametrize("weighting", ["rarity", "relevance"])
@pytest.mark.parametrize("kernel", ["tanimoto", "rbf", "linear"])
def test_a_kernel_model_is_ridge_regression_on_its_kernels_features(kernel, weighting):
    X, y = table(150, n_numbers=0)
    X, y = X[X.any(axis=1)], y[X.any(axis=1)]
    weights = (
        1 / (X.std(axis=0) + 0.05) * (np.corrcoef(y, X.T)[0, 1:] ** 2 if weighting == "relevance" else 1)
    )
    distances = cdist(X, X, "sqeuclidean", w=weights)
    shared, faint = X * weights @ X.T, 1e-3 * (X @ weights).mean()
    tanimoto = (shared + faint) / (shared + distances + faint)
    gram = {"tanimoto": tanimoto, "rbf": np.exp(-distances / distances.mean()), "linear": shared}[kernel]
    sizes, axes = np.linalg.eigh(gram / (gram.diagonal().mean() - gram.mean()))
    features = axes * np.sqrt(sizes.clip(0))
    ours = KernelLogisticClassifier(kernel=kernel, weighting=weighting, C=3).fit(X, y)

    design = np.column_stack([np.sqrt(3) * features, np.full(len(y), 2)])

    def loss(beta):
        odds = design @ beta + logit(y.mean())
        return np.logaddexp(0, odds).sum() - y @ odds + beta @ beta / 2, design.T @ (expit(odds) - y) + beta

    best = minimize(loss, np.zeros(design.shape[1]), jac=True, method="L-BFGS-B", tol=1e-12).x
    assert ours.predict_proba(X)[:, 1] == pytest.approx(expit(design @ best + logit(y.mean())), abs=2e-3)


def test_boosting_is_lightgbms_on_the_columns_that_matter():
    X, y = table()
    ours = LightBoostingClassifier(rounds=30, max_columns=6, subsample=1).fit(X, y)
    kept = [0, 1, 2, 20, 21, 22]
    assert ours.models_[0].columns.tolist() == kept
    settings = {
        "num_leaves": 16,
        "min_child_samples": 3,
        "reg_lambda": 3,
        "max_bin": 32,
        "min_data_in_bin": 1,
    }
    peer = lightgbm.LGBMClassifier(n_estimators=30, learning_rate=0.04, n_jobs=1, verbosity=-1, **settings)
    assert ours.predict_proba(X)[:, 1] == pytest.approx(peer.fit(X[:, kept], y).booster_.predict(X[:, kept]))
