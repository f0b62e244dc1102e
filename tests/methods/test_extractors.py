import numba
import numpy as np
import pytest
from openTSNE import TSNE
from openTSNE.affinity import PerplexityBasedNN
from openTSNE.tsne import kl_divergence_bh
from scipy.sparse import csr_matrix
from scipy.spatial.distance import cdist, pdist, squareform
from scipy.stats import entropy
from sklearn.datasets import load_digits, make_blobs
from sklearn.decomposition import PCA, FastICA
from sklearn.manifold import trustworthiness
from sklearn.neighbors import KNeighborsClassifier

from binfeat_dask.methods import (
    AdjustedWarning,
    IndependentComponents,
    LogisticComponents,
    PrincipalComponents,
    TSNEMap,
    UMAPMap,
)
from binfeat_dask.methods.extractors.tsne.forces import gradient
from binfeat_dask.methods.extractors.umap.descent import power
from binfeat_dask.methods.extractors.umap.similarities import fuzzy_graph, similarity_curve


@pytest.fixture(scope="module")
def digits():
    X, y = load_digits(return_X_y=True)
    X = (X > 7).astype(float)
    return X[:400], y[:400], X[400:500], y[400:500]


def test_pca_keeps_what_scikit_learn_keeps_for_95_percent(digits):
    X, _, X_test, _ = digits
    expected = PCA(0.95).fit(X).transform(X_test)
    np.testing.assert_allclose(PrincipalComponents().fit(X).transform(X_test), expected, atol=1e-9)


def test_pca_gives_no_component_beyond_the_rank():
    X = np.tile(np.eye(3), (4, 2))
    with pytest.warns(AdjustedWarning, match="lowered from 5 to 2"):
        assert PrincipalComponents(n_components=5).fit_transform(X).shape == (12, 2)


def test_ica_unmixes_independent_sources():
    random = np.random.default_rng(0)
    sources = random.uniform(-1, 1, (1000, 3))
    mixed = sources @ random.normal(size=(3, 6))
    found = IndependentComponents(n_components=3, random_state=0).fit_transform(mixed)
    assert (np.abs(np.corrcoef(sources.T, found.T)[:3, 3:]).max(axis=1) > 0.99).all()


@pytest.mark.filterwarnings("ignore::binfeat_dask.methods.AdjustedWarning")
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("n_components", [3, 0.95])
def test_ica_finds_scikit_learns_rotation(digits, n_components):
    pca = PrincipalComponents(n_components=n_components).fit(digits[0])
    scores = (digits[0] - pca.mean_) @ pca.axes_
    theirs = FastICA(whiten=False, max_iter=30, random_state=0).fit(scores / scores.std(axis=0))
    ours = IndependentComponents(n_components=n_components, max_iter=30, random_state=0).fit(digits[0])
    assert ours.n_iter_ == theirs.n_iter_
    np.testing.assert_allclose(ours.axes_, pca.axes_ / scores.std(axis=0) @ theirs.components_.T, atol=1e-6)


def test_ica_needs_no_svd_of_its_rotation(digits, monkeypatch):
    """LAPACK fails on a rare one, and which depends on the processor."""

    def failing(*_, **__):
        raise np.linalg.LinAlgError("SVD did not converge")

    monkeypatch.setattr("scipy.linalg.pinv", failing)
    found = IndependentComponents(n_components=3, random_state=0).fit_transform(digits[0])
    np.testing.assert_allclose(np.cov(found.T, bias=True), np.eye(3), atol=1e-6)


def test_ica_that_does_not_converge_says_so_and_still_whitens(digits):
    with pytest.warns(AdjustedWarning, match="did not converge"):
        found = IndependentComponents(max_iter=2, random_state=0).fit_transform(digits[0])
    np.testing.assert_allclose(np.cov(found.T, bias=True), np.eye(found.shape[1]), atol=1e-6)


@pytest.mark.parametrize("n_axes", [1, 2, 3])
def test_tsne_gradient_is_opentsnes_without_its_approximation(digits, n_axes):
    P = PerplexityBasedNN(digits[0], method="exact").P
    points = np.random.default_rng(0).normal(0, 5, (400, n_axes))
    _, expected = kl_divergence_bh(points, P, dof=1, bh_params={"theta": 0})
    np.testing.assert_allclose(gradient(points, P)[1], expected, atol=1e-4 * np.abs(expected).max())


@pytest.mark.parametrize(("spread", "n_axes"), [(1e-4, 2), (1, 2), (30, 2), (1, 1), (1, 3), (30, 3)])
@pytest.mark.parametrize("placing", [False, True])
def test_tsnes_tree_gives_the_sum_over_all_pairs_within_three_percent(spread, n_axes, placing, monkeypatch):
    points = make_blobs(6000, n_axes, centers=12, random_state=0)[0] * spread
    points[:500] = points[0]
    moved, fixed = (points[::9] * 1.1, points) if placing else (points, None)
    no_attraction = csr_matrix((len(moved), len(points)))
    _, by_tree = gradient(moved, no_attraction, fixed)
    if placing:
        np.testing.assert_array_equal(gradient(moved[-1:], no_attraction[-1:], fixed)[1], by_tree[-1:])
    monkeypatch.setattr("binfeat_dask.methods.extractors.tsne.forces._MOST_ROWS_FOR_ALL_PAIRS", len(points))
    _, exact = gradient(moved, no_attraction, fixed)
    assert 0 < np.linalg.norm(by_tree - exact) < 0.03 * np.linalg.norm(exact)


def test_tsne_map_is_as_faithful_as_opentsnes(digits):
    """Over several seeds, since either map's accuracy varies by 0.04 from one to the next."""
    (X, y, X_test, y_test), right = digits, []
    for seed in range(5):
        ours, theirs = TSNEMap(random_state=seed).fit(X), TSNE(random_state=seed).fit(X)
        assert trustworthiness(X, ours.embedding_) > trustworthiness(X, np.asarray(theirs)) - 0.01
        maps = [(ours.embedding_, ours.transform(X_test)), (theirs, theirs.transform(X_test))]
        right += [KNeighborsClassifier().fit(np.asarray(a), y).score(np.asarray(b), y_test) for a, b in maps]
    assert np.mean(right[::2]) > max(0.7, np.mean(right[1::2]) - 0.05)


@pytest.mark.parametrize("exponent", [0.79, 0.9, 1.93])
def test_umaps_power_is_numpys(exponent):
    values = np.geomspace(1e-8, 1e6, 500, dtype=np.float32)
    compiled = numba.njit(lambda value, exponent: power(value, exponent))
    found = [compiled(value, np.float32(exponent)) for value in values]
    np.testing.assert_allclose(found, values.astype(float) ** exponent, rtol=1e-5)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::ImportWarning")
@pytest.mark.parametrize("k", [2, 5, 15, 50])
@pytest.mark.parametrize("table", ["numbers", "bits", "copies"])
def test_umaps_graph_is_umap_learns(digits, table, k):
    from umap.umap_ import fuzzy_simplicial_set

    numbers = np.random.default_rng(0).normal(size=(200, 5))
    X = {"numbers": numbers, "bits": digits[0], "copies": numbers > 1}[table]
    apart = cdist(X, X)
    # Each row comes first among its own neighbours.
    neighbors = (apart - np.eye(len(X))).argsort(axis=1)[:, :k]
    distances = np.take_along_axis(apart, neighbors, axis=1)
    expected, *_ = fuzzy_simplicial_set(
        X, k, None, "euclidean", knn_indices=neighbors, knn_dists=distances.astype(np.float32)
    )
    found = fuzzy_graph(neighbors[:, 1:], distances[:, 1:])
    np.testing.assert_allclose(found.toarray(), expected.toarray(), atol=1e-4)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::ImportWarning")
@pytest.mark.parametrize("min_dist", [0, 0.1, 0.5, 1])
def test_umaps_curve_is_umap_learns(min_dist):
    from umap.umap_ import find_ab_params

    assert similarity_curve(min_dist) == pytest.approx(find_ab_params(1, min_dist))


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::ImportWarning")
@pytest.mark.parametrize("settings", [{}, {"n_neighbors": 5, "min_dist": 0.5}, {"n_components": 3}], ids=str)
def test_umap_map_is_as_faithful_as_umap_learns(digits, settings):
    from umap.umap_ import UMAP, find_ab_params

    X = digits[0] + np.random.default_rng(0).normal(0, 0.01, digits[0].shape)
    theirs = [
        UMAP(init="pca", compatibility_layout=True, random_state=seed, n_jobs=1, **settings).fit(X)
        for seed in range(3)
    ]
    ours = [UMAPMap(random_state=seed, **settings).fit(X) for seed in range(3)]
    memberships, (a, b) = squareform(theirs[0].graph_.toarray()), find_ab_params(1, theirs[0].min_dist)

    def measures(points):
        return trustworthiness(X, points), entropy(memberships, 1 / (1 + a * pdist(points) ** (2 * b)))

    (our_trust, our_divergence), (their_trust, their_divergence) = (
        np.mean([measures(fitted.embedding_) for fitted in maps], axis=0) for maps in (ours, theirs)
    )
    assert our_trust > their_trust - 0.005
    assert our_divergence == pytest.approx(their_divergence, rel=0.03)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::ImportWarning")
@pytest.mark.parametrize("n_components", [2, 3])
def test_umap_places_new_rows_as_faithfully_as_umap_learn(n_components):
    from umap import UMAP

    X, new = np.split(np.random.default_rng(0).normal(size=(900, 8)), [300])
    theirs = UMAP(n_components=n_components, compatibility_layout=True, random_state=0, n_jobs=1).fit(X)
    ours = UMAPMap(n_components=n_components, n_epochs=11, random_state=0).fit(X)
    ours.embedding_ = theirs.embedding_.astype(float)
    nearest = cdist(new, X).argsort(axis=1)[:, :15]

    def kept(placed):
        """The share of a row's neighbours that are its neighbours in the map too."""
        in_map = cdist(placed, ours.embedding_).argsort(axis=1)[:, :15]
        return (in_map[:, None] == nearest[:, :, None]).any(axis=2).mean()

    placed = ours.transform(new)
    assert kept(placed) > kept(theirs.transform(new)) - 0.02
    assert kept(placed) > kept(ours.embedding_[nearest].mean(axis=1)) + 0.05
    np.testing.assert_array_equal(ours.transform(new[::-7]), placed[::-7])


def test_umap_places_new_rows_among_their_class(digits):
    X, y, X_test, y_test = digits
    umap = UMAPMap(random_state=0).fit(X)
    assert trustworthiness(X, umap.embedding_) > 0.95
    assert KNeighborsClassifier().fit(umap.embedding_, y).score(umap.transform(X_test), y_test) > 0.7


@pytest.mark.filterwarnings("ignore::binfeat_dask.methods.AdjustedWarning")
@pytest.mark.parametrize(
    "extractor",
    [
        PrincipalComponents(),
        IndependentComponents(random_state=0),
        TSNEMap(random_state=0),
        TSNEMap(n_components=3, n_iter=10, random_state=0),
        UMAPMap(random_state=0),
        UMAPMap(n_components=1, n_epochs=20, random_state=0),
        UMAPMap(n_components=3, n_epochs=20, random_state=0),
        LogisticComponents(),
        TSNEMap(metric="jaccard", n_iter=10, random_state=0),
        UMAPMap(metric="hamming", random_state=0),
    ],
    ids=repr,
)
def test_a_row_lands_in_the_same_place_alone_and_in_a_batch(extractor, digits):
    X, X_test = digits[0][:150], digits[2][:9]
    together = extractor.fit(X).transform(X_test)
    assert len(np.unique(together, axis=0)) == len(X_test)
    np.testing.assert_array_equal(np.vstack([extractor.transform(row[None]) for row in X_test]), together)


@pytest.mark.parametrize("kind", [TSNEMap, UMAPMap])
def test_a_map_follows_its_metric(kind):
    # A sparse row shares ones only with its own family, but differs least from any other sparse row.
    random = np.random.default_rng(0)
    family, is_sparse = np.arange(240) % 4, np.arange(240) // 4 % 4 == 0
    chances = np.where(is_sparse, 0.06, 0.9)[:, None] * (np.arange(240) // 60 == family[:, None])
    X = random.random(chances.shape) < chances
    X, new, new_family = X[:160], X[160:][is_sparse[160:]], family[160:][is_sparse[160:]]
    maps = {metric: kind(metric=metric, random_state=0).fit(X) for metric in ("jaccard", "hamming")}
    for metric, other in [("jaccard", "hamming"), ("hamming", "jaccard")]:
        own, foreign = (
            trustworthiness(cdist(X, X, metric), maps[name].embedding_, metric="precomputed")
            for name in (metric, other)
        )
        assert own > max(foreign, 0.85)
    knn = KNeighborsClassifier().fit(maps["jaccard"].embedding_, family[:160])
    assert knn.score(maps["jaccard"].transform(new), new_family) > 0.9
