import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.stats import ortho_group
from sklearn.neighbors import KNeighborsClassifier

from binfeat_dask.methods._base import AdjustedWarning
from binfeat_dask.methods._knn import NearestNeighborsClassifier
from binfeat_dask.methods._neighbors import nearest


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
