"""Our four oversamplers against R's smotefamily. Each geometric check is first proved on its own rows."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy.sparse.csgraph import dijkstra
from scipy.spatial.distance import cdist
from scipy.stats import chisquare, kstest
from sklearn.cluster import DBSCAN
from sklearn.metrics import adjusted_rand_score

from binfeat_dask.methods.numerics.neighbors import distance_grid
from binfeat_dask.methods.samplers.ans import AdaptiveNeighborSMOTE, draw_partners
from binfeat_dask.methods.samplers.dbsmote import DBSMOTE
from binfeat_dask.methods.samplers.rsls import RelocatingSafeLevelSMOTE
from binfeat_dask.methods.samplers.safe_level import SafeLevelSMOTE

SLACK = 1e-7


def load(shared, name):
    folder = shared / "reference" / "oversampling"
    table, synthetic = pd.read_csv(folder / f"{name}.csv"), pd.read_csv(folder / f"{name}.synthetic.csv")
    X, y = np.ascontiguousarray(table.drop(columns="y")), table["y"].to_numpy()
    distances = cdist(X[y == 1], X)
    np.fill_diagonal(distances, np.inf)
    return SimpleNamespace(
        X=X,
        y=y,
        P=X[y == 1],
        between=distances[:, y == 1],
        neighbors=distances.argsort(),
        points=pd.read_csv(folder / f"{name}.points.csv"),
        summary=pd.read_csv(folder / f"{name}.summary.csv", index_col="method"),
        theirs={
            method: rows.drop(columns="method").to_numpy() for method, rows in synthetic.groupby("method")
        },
    )


@pytest.fixture(scope="module", params=["blobs", "overlap", "rare"])
def case(request, shared):
    return load(shared, request.param)


def run(kind, case, wanted=None):
    settings = {"sampling_strategy": {1: len(case.P) + wanted}} if wanted else {"counts": "smotefamily"}
    sampler = kind(random_state=0, **settings)
    return sampler, sampler.fit_resample(case.X, case.y)[0][len(case.X) :]


def locate(rows, P, starts, ends):
    """For each row and segment: whether the row is on it, and how far along."""
    spans, offsets = P[ends] - P[starts], rows[:, None] - P[starts]
    gaps = (offsets * spans).sum(axis=2) / (spans**2).sum(axis=1)
    return np.linalg.norm(offsets - gaps.clip(0, 1)[:, :, None] * spans, axis=2) < SLACK, gaps


def safe_segments(case):
    levels = case.points["safe_level"].to_numpy()
    bases = np.flatnonzero(levels)
    starts, ends = np.repeat(bases, 5), case.between.argsort()[bases, :5].ravel()
    a, b = levels[starts], levels[ends]
    return starts, ends, np.where(a < b, 1 - a / np.maximum(b, 1), 0), np.where(a > b, b / a, 1)


def in_safe_interval(rows, case):
    starts, ends, low, high = safe_segments(case)
    on, gaps = locate(rows, case.P, starts, ends)
    return on & (gaps > low - SLACK) & (gaps < high + SLACK)


def is_clear(rows, case):
    starts, ends, _, _ = safe_segments(case)
    distances = cdist(rows, case.X)
    near = np.hstack([case.neighbors[starts, :5], case.neighbors[ends, :5]])
    threat = np.where(case.y[near] == 0, distances[:, near], np.inf).min(axis=2)
    clear = threat > np.minimum(distances[:, starts], distances[:, ends]) - SLACK
    return (in_safe_interval(rows, case) & clear).any(axis=1)


def assert_shares(on, expected):
    """Rows fall on segments in the expected proportions, a segment and its reverse being one."""
    inside = on[on.sum(axis=1) == 1]
    counts = inside.sum(axis=0)
    assert len(inside) > 0.99 * len(on)
    assert chisquare(counts, expected / expected.sum() * counts.sum()).pvalue > 0.001


def undirected(starts, ends, shares):
    pairs, pair = np.unique(np.sort([starts, ends], axis=0), axis=1, return_inverse=True)
    return *pairs, np.bincount(pair.ravel(), shares)


@pytest.mark.parametrize(("kind", "method"), [(SafeLevelSMOTE, "SLS"), (RelocatingSafeLevelSMOTE, "RSLS")])
def test_safe_levels_outcasts_counts_and_intervals_are_the_references(case, kind, method):
    sampler, rows = run(kind, case)
    assert (sampler.safe_levels_[1] == case.points["safe_level"]).all()
    assert sampler.outcasts_[1].tolist() == np.flatnonzero(case.points["rsls_outcast"]).tolist()
    assert len(rows) == case.summary.loc[method, "n_synthetic"]
    assert in_safe_interval(case.theirs[method], case).any(axis=1).all()
    assert not in_safe_interval(case.theirs["ANS"], case).any(axis=1).all()
    assert in_safe_interval(rows, case).any(axis=1).all()


def test_safe_level_partners_and_gaps_are_uniform(case):
    _, rows = run(SafeLevelSMOTE, case, 4000)
    rows = rows[cdist(rows, case.P).min(axis=1) > SLACK]
    starts, ends, low, high = (part[safe_segments(case)[3] > 0] for part in safe_segments(case))
    *pairs, shares = undirected(starts, ends, np.ones(len(starts)))
    assert_shares(locate(rows, case.P, *pairs)[0], shares)
    on, gaps = locate(rows, case.P, starts, ends)
    segment = on.argmax(axis=1)
    within = (gaps[np.arange(len(rows)), segment] - low[segment]) / (high - low)[segment]
    assert kstest(within, "uniform").pvalue > 0.001


def test_every_relocated_row_is_clear(case):
    assert is_clear(case.theirs["RSLS"], case).all()
    assert is_clear(run(RelocatingSafeLevelSMOTE, case, 1500)[1], case).all()


def test_only_rows_that_are_not_clear_are_relocated(shared):
    case = load(shared, "blobs")
    assert is_clear(case.theirs["SLS"], case).mean() == pytest.approx(0.91, abs=0.01)
    plain, relocated = run(SafeLevelSMOTE, case)[1], run(RelocatingSafeLevelSMOTE, case)[1]
    moved = (plain != relocated).any(axis=1)
    assert moved.any() and (moved == ~is_clear(plain, case)).all()


def path_tree(case):
    """The edges of the shortest paths, and the share of new rows that each should get."""
    eps, clusters = case.summary.loc["DBSMOTE", "eps"], case.points["db_cluster"].to_numpy()
    core = (case.between <= eps).sum(axis=1) + 1 >= 1 + np.ceil(np.log10(len(case.P)))
    joined = (case.between <= eps) & (core | core[:, None]) & (clusters == clusters[:, None])
    shares = {}
    for cluster in set(clusters) - {0}:
        members = np.flatnonzero(clusters == cluster)
        centre = members[cdist(case.P[members], [case.P[members].mean(axis=0)]).argmin()]
        _, parents = dijkstra(np.where(joined, case.between, 0), indices=centre, return_predecessors=True)
        for vertex in members:
            path = []
            while vertex != centre:
                path.append((vertex, vertex := parents[vertex]))
            for edge in path:
                shares[edge] = shares.get(edge, 0) + 1 / len(path)
    return *np.transpose(list(shares)), np.array(list(shares.values()))


def test_dbsmote_finds_the_references_clusters_and_keeps_to_the_path_tree(case):
    sampler, rows = run(DBSMOTE, case)
    assert sampler.eps_[1] == pytest.approx(case.summary.loc["DBSMOTE", "eps"], abs=1e-8)
    assert ((sampler.clusters_[1] == -1) == case.points["db_noise"]).all()
    assert adjusted_rand_score(sampler.clusters_[1], case.points["db_cluster"]) == 1
    assert (
        adjusted_rand_score(sampler.clusters_[1], DBSCAN(sampler.eps_[1], min_samples=3).fit_predict(case.P))
        == 1
    )
    assert len(rows) == case.summary.loc["DBSMOTE", "n_synthetic"]
    starts, ends, _ = path_tree(case)
    assert locate(case.theirs["DBSMOTE"], case.P, starts, ends)[0].any(axis=1).all()
    assert not locate(case.theirs["ANS"], case.P, starts, ends)[0].any(axis=1).all()
    assert locate(rows, case.P, starts, ends)[0].any(axis=1).all()


def test_dbsmote_picks_each_edge_of_a_path_equally_often(case):
    starts, ends, shares = path_tree(case)
    on, gaps = locate(run(DBSMOTE, case, 4000)[1], case.P, starts, ends)
    assert_shares(on, shares)
    assert kstest(gaps[on], "uniform").pvalue > 0.001


def test_ans_finds_the_references_outcasts_and_the_most_isolated_rows_too(case):
    sampler, rows = run(AdaptiveNeighborSMOTE, case)
    assert sampler.outcast_rank_[1] == case.summary.loc["ANS", "C"]
    ranks = case.y[case.neighbors].argmax(axis=1) + 1
    outcasts = (case.points["ans_outcast"] == 1) | (ranks >= 30)
    assert sampler.outcasts_[1].tolist() == np.flatnonzero(outcasts).tolist()
    n_bases = (~outcasts).sum()
    assert len(rows) == n_bases * ((len(case.X) - 2 * len(case.P)) // n_bases)


def test_ans_counts_partners_as_the_reference_does_given_its_bases_and_radius(case):
    bases, eps = np.flatnonzero(case.points["ans_outcast"] == 0), case.summary.loc["ANS", "eps"] + 1e-9
    starts, random = np.arange(len(bases)), np.random.default_rng(0)
    _, counts = draw_partners(case.P[bases], eps**2, distance_grid(case.P), starts, random)
    assert (counts == case.points["ans_k"][bases]).all()
    starts, ends = np.nonzero(case.between[np.ix_(bases, bases)] <= eps)
    assert locate(case.theirs["ANS"], case.P[bases], starts, ends)[0].any(axis=1).all()


def test_ans_draws_uniformly_within_the_least_radius_that_gives_all_a_partner(case):
    sampler, rows = run(AdaptiveNeighborSMOTE, case, 4000)
    bases = np.setdiff1d(np.arange(len(case.P)), sampler.outcasts_[1])
    between = case.between[np.ix_(bases, bases)]
    eps = between.min(axis=1).max()
    assert sampler.eps_[1] == pytest.approx(eps, abs=1e-8)
    starts, ends = np.nonzero(between <= eps)
    *pairs, shares = undirected(starts, ends, 1 / np.bincount(starts)[starts])
    on, gaps = locate(rows, case.P[bases], *pairs)
    assert on.any(axis=1).all()
    assert_shares(on, shares)
    assert kstest(gaps[on], "uniform").pvalue > 0.001
