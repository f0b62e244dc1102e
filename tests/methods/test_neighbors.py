import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.stats import ortho_group
from sklearn.neighbors import KNeighborsClassifier

from binfeat_dask.methods.adjustments import AdjustedWarning
from binfeat_dask.methods.classifiers.knn import NearestNeighborsClassifier
from binfeat_dask.methods.numerics.neighbors import keep_least, near_blocks, nearest
from binfeat_dask.methods.numerics.screening import is_worth_screening


def bits(n_rows, n_columns, seed=0):
    return np.random.default_rng(seed).integers(0, 2, (n_rows, n_columns)).astype(float)


@pytest.mark.parametrize("n_columns", [1, 7, 70, 130])
@pytest.mark.parametrize("n_values", [2, 5])
def test_neighbours_are_those_of_a_stable_sort_of_all_distances(n_columns, n_values):
    X = np.random.default_rng(0).integers(0, n_values, (300, n_columns)).astype(float)
    distances = cdist(X, X, "sqeuclidean")
    assert (nearest(X, 300, X)[0] == distances.argsort(kind="stable")).all()
    np.fill_diagonal(distances, np.inf)
    indices, squared = nearest(X, 6)
    assert (indices == distances.argsort(kind="stable")[:, :6]).all()
    assert (squared == np.sort(distances)[:, :6]).all()


def test_a_rotation_keeps_ties():
    X = bits(200, 12)
    for before, after in zip(nearest(X, 9), nearest(X @ ortho_group.rvs(12, random_state=0), 9), strict=True):
        assert (before == after).all()


def test_a_query_has_the_same_neighbours_alone_and_in_a_batch():
    X, queries = bits(300, 9), np.vstack([bits(70, 9, 1), np.random.default_rng(0).normal(0, 1e3, (9, 9))])
    indices, squared = nearest(X, 4, queries)
    for row, query in enumerate(queries):
        alone = nearest(X, 4, query[None])
        assert (alone[0] == indices[row]).all() and (alone[1] == squared[row]).all()


def test_more_neighbours_than_rows_are_refused():
    with pytest.raises(ValueError, match="3 neighbours among 2 rows"):
        nearest(bits(3, 2), 3)


def test_without_ties_the_vote_is_scikit_learns():
    random = np.random.default_rng(0)
    X, y, queries = random.normal(size=(300, 5)), random.integers(0, 3, 300), random.normal(size=(99, 5))
    ours, theirs = NearestNeighborsClassifier().fit(X, y), KNeighborsClassifier().fit(X, y)
    np.testing.assert_allclose(ours.predict_proba(queries), theirs.predict_proba(queries))
    assert (ours.predict(queries) == theirs.predict(queries)).all()


def test_tied_rows_share_the_places_left_and_votes_are_weighted():
    X, y, weights = [[0], [1], [1], [-1], [0], [5]], [0, 0, 1, 1, 1, 1], [3, 1, 2, 6, 0, 9]
    knn = NearestNeighborsClassifier(n_neighbors=3).fit(X, y, weights)
    np.testing.assert_allclose(knn.predict_proba([[0]]), np.array([[3 + 2 / 3, 8 * 2 / 3]]) / 9)


@pytest.mark.parametrize("weighted", [False, True])
def test_row_order_changes_no_bit_of_the_vote(weighted):
    random = np.random.default_rng(0)
    X, y, queries = bits(200, 6), random.integers(0, 3, 200), bits(80, 6, 1)
    weights = random.random(200) if weighted else np.ones(200)
    votes = [
        NearestNeighborsClassifier().fit(X[order], y[order], weights[order]).predict_proba(queries)
        for order in (np.argsort(y), np.argsort(-y), random.permutation(200))
    ]
    assert (votes[0] == votes[1]).all() and (votes[0] == votes[2]).all()


def test_too_few_rows_lower_k_with_a_note():
    with pytest.warns(AdjustedWarning):
        knn = NearestNeighborsClassifier().fit([[0], [1], [2], [3]], [0, 1, 1, 1])
    assert knn.notes_ == ["n_neighbors lowered from 5 to 4"]
    assert knn.predict_proba([[0]]).tolist() == [[0.25, 0.75]]


@pytest.mark.parametrize("metric", ["hamming", "jaccard"])
def test_distances_between_bits_are_scipys_whatever_else_is_in_the_batch(metric):
    X, queries = bits(200, 70), bits(80, 70, 1)
    X[0] = queries[0] = 0
    expected = cdist(queries > 0, X > 0, metric)
    indices, distances = nearest(X, 200, queries, metric=metric)
    assert (indices == expected.argsort(kind="stable")).all()
    np.testing.assert_allclose(distances, np.sort(expected), atol=1e-10)
    beside_a_blend = nearest(X, 200, np.vstack([queries, np.full(70, 0.3)]), metric=metric)
    assert (beside_a_blend[0][:80] == indices).all() and (beside_a_blend[1][:80] == distances).all()


def test_a_blend_of_bits_mismatches_in_part():
    X = np.random.default_rng(0).random((70, 9)).round(1)
    low, high = np.minimum(X, X[:, None]).sum(axis=2), np.maximum(X, X[:, None]).sum(axis=2)
    for metric, expected in {"hamming": (high - low) / 9, "jaccard": 1 - low / high}.items():
        np.testing.assert_allclose(nearest(X, 70, X, metric=metric)[1], np.sort(expected), atol=1e-10)


@pytest.mark.parametrize("metric", ["hamming", "jaccard"])
def test_where_no_rows_tie_the_vote_on_bits_is_scikit_learns(metric):
    X, queries, y = bits(150, 400) > 0, bits(99, 400, 1) > 0, np.arange(150) % 3
    distances = np.sort(cdist(queries, X, metric))
    queries = queries[distances[:, 4] < distances[:, 5]]
    ours, theirs = NearestNeighborsClassifier(metric=metric), KNeighborsClassifier(metric=metric)
    assert len(queries) > 30
    np.testing.assert_allclose(ours.fit(X, y).predict_proba(queries), theirs.fit(X, y).predict_proba(queries))


def test_a_metric_for_bits_notes_other_numbers_and_still_tells_their_signs():
    with pytest.warns(AdjustedWarning, match="1 of 2 columns are not 0/1"):
        knn = NearestNeighborsClassifier(n_neighbors=1, metric="jaccard").fit([[-2, 1], [2, 1]], [0, 1])
    assert knn.predict([[-1, 0], [1, 0]]).tolist() == [0, 1]


@pytest.mark.parametrize("k", [1, 10, 16, 17, 32, 60])
@pytest.mark.parametrize("n_values", [3, 50, 10**6])
def test_the_least_of_long_rows_are_a_stable_sorts_first(k, n_values):
    block = np.random.default_rng(k).integers(n_values, size=(20, 333)).astype(float)
    block[0, 5:] = np.inf
    indices, least = np.empty((20, k), np.int64), np.empty((20, k))
    keep_least(block, indices, least)
    np.testing.assert_array_equal(indices, np.argsort(block, kind="stable")[:, :k])


SCREENED = {
    "numbers": lambda X: X,
    "ties and copies": lambda X: np.round(X / 2) / 3,
    "far from the origin": lambda X: X + 1e6,
    "nearly equal": lambda X: np.sign(X[:, :1]) + X * 1e-5,
    "tiny": lambda X: X * 1e-100,
    "an outlying query": lambda X: np.vstack([X[:-1], X[-1] * 1e40]),
}


@pytest.mark.parametrize("change", SCREENED.values(), ids=SCREENED)
def test_screening_changes_no_neighbour_distance_or_vote(change, monkeypatch):
    X, queries = np.split(change(np.random.default_rng(0).normal(size=(2150, 60))), [2000])
    knn = NearestNeighborsClassifier().fit(X, np.arange(2000) % 3)

    def answers():
        return *nearest(X, 7), *nearest(X, 20, queries), knn.predict_proba(queries)

    assert is_worth_screening(X, queries, 20)
    screened = answers()
    monkeypatch.setattr("binfeat_dask.methods.numerics.neighbors.is_worth_screening", lambda *_: False)
    for fast, plain in zip(screened, answers(), strict=True):
        np.testing.assert_array_equal(fast, plain)


def test_screening_rules_out_most_rows():
    X = np.random.default_rng(0).normal(size=(2000, 60))
    assert max(len(near) for _, near, _ in near_blocks(X, X, 5)) < 100
