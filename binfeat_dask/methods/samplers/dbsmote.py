"""DBSMOTE: new rows along the shortest paths to the centres of a class's dense clusters."""

from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components, dijkstra

from binfeat_dask.compiled import kernel
from binfeat_dask.methods.adjustments import Cause, announce
from binfeat_dask.methods.numerics.neighbors import distance_blocks, nearest, on_grid
from binfeat_dask.methods.parameters import COUNT, POSITIVE
from binfeat_dask.methods.samplers.oversampler import Minority, NothingToAdd, SegmentOversampler, Segments

_NOISE = -1


class Edges(NamedTuple):
    """Pairs of vertices, each in both directions, sorted by tail."""

    tails: np.ndarray
    heads: np.ndarray
    lengths: np.ndarray

    def where(self, kept: np.ndarray) -> "Edges":
        return Edges(*(part[kept] for part in self))

    def graph(self, n_vertices: int) -> csr_array:
        offsets = np.searchsorted(self.tails, np.arange(n_vertices + 1)).astype(np.int32)
        return csr_array((self.lengths, self.heads.astype(np.int32), offsets), (n_vertices, n_vertices))


class DBSMOTE(SegmentOversampler):
    """DBSMOTE (Bunkhumpornpat, Sinapiromsaran and Lursinsap 2012), with the defaults of R's smotefamily.

    DBSCAN clusters the class. Each new row lies on one edge of the shortest path from a member to its
    cluster's centre; noise makes none. Equal rows each count toward density but are one vertex. With several
    classes, each is enlarged in turn, and the others play no part.

    Parameters
    ----------
    sampling_strategy : float, str, dict or callable, default="auto"
        As in imbalanced-learn. "auto" enlarges every class to the size of the largest.
    eps : float or None, default=None
        DBSCAN's radius. None is the upper quartile of the distances to the (`min_samples` + 1)-th neighbour.
    min_samples : int or None, default=None
        The rows within `eps`, itself included, that make a row core. None is 1 + ⌈log₁₀ rows⌉.
    counts : {"balance", "smotefamily"}, default="balance"
        Make exactly the rows wanted, or round each row's share down as smotefamily does.
    random_state : int, RandomState or None, default=None

    Attributes
    ----------
    eps_ : dict of float
        By class, the radius used.
    clusters_ : dict of ndarray
        By class, the cluster of each of its rows; -1 is noise.
    notes_ : list of str

    Examples
    --------
    >>> X, y = np.arange(20)[:, None], [1] * 6 + [0] * 13 + [1]
    >>> sampler = DBSMOTE(random_state=0)
    >>> np.bincount(sampler.fit_resample(X, y)[1]).tolist(), sampler.clusters_[1].tolist()
    ([13, 13], [0, 0, 0, 0, 0, 0, -1])
    """

    parameter_rules = {
        **SegmentOversampler.parameter_rules,
        "eps": [POSITIVE, None],
        "min_samples": [COUNT, None],
    }
    _findings = ("eps_", "clusters_")

    def __init__(
        self,
        *,
        sampling_strategy: Any = "auto",
        eps: float | None = None,
        min_samples: int | None = None,
        counts: str = "balance",
        random_state: Any = None,
    ) -> None:
        super().__init__(sampling_strategy=sampling_strategy, counts=counts, random_state=random_state)
        self.eps = eps
        self.min_samples = min_samples

    def _segments(self, minority: Minority) -> Segments:
        rows, grid = minority.rows, minority.grid
        min_samples = self.min_samples or 1 + int(np.ceil(np.log10(len(rows))))
        neighbors, squared = nearest(rows, min(min_samples + 1, len(rows) - 1), grid=grid)
        firsts, vertex_of, copies = _merge_equal_rows(neighbors[:, 0], squared[:, 0])
        if len(firsts) == 1:
            raise NothingToAdd("all its rows are equal")
        vertices = rows[firsts]
        eps = self.eps or self._automatic_eps(minority, squared, min_samples + 1, vertices)
        edges = _edges_within(vertices, on_grid(eps**2, grid), grid)
        core = copies + np.bincount(edges.tails, copies[edges.heads], len(vertices)) >= min_samples
        clusters = _cluster(edges, core)
        self.eps_[minority.label] = eps
        self.clusters_[minority.label] = minority.in_input_order(clusters[vertex_of])
        if not core.any():
            raise NothingToAdd(f"it has no cluster at eps={eps:.3g}")
        inside = clusters[edges.tails] == clusters[edges.heads]
        edges = edges.where(inside & (core[edges.tails] | core[edges.heads]))
        parents = _path_tree(edges, _centres(vertices, copies, clusters, grid), len(vertices))
        bases = vertex_of[parents[vertex_of] != vertex_of]
        if not len(bases):
            raise NothingToAdd("each of its clusters is one repeated row")
        bases = self._allot(minority, bases, int(copies[clusters != _NOISE].sum()))
        starts = _walk(parents, bases, minority.random.random(len(bases)))
        return Segments(firsts[starts], firsts[parents[starts]], minority.random.random(len(bases)))

    def _automatic_eps(
        self, minority: Minority, squared: np.ndarray, rank: int, vertices: np.ndarray
    ) -> float:
        if squared.shape[1] < rank:
            text = "neighbour rank for eps lowered from {asked} to {used}"
            announce(self, Cause.SETTING_CHANGED, text, minority.label, asked=rank, used=squared.shape[1])
        eps = float(np.quantile(np.sqrt(squared[:, -1]), 0.75))
        if eps == 0:
            eps = float(np.sqrt(nearest(vertices, 1, grid=minority.grid)[1].min()))
            text = "eps raised from {asked} to {used:.3g}, the least distance between unequal rows"
            announce(self, Cause.SETTING_CHANGED, text, minority.label, asked=0, used=eps)
        return eps


def _merge_equal_rows(closest: np.ndarray, squared: np.ndarray) -> tuple[np.ndarray, ...]:
    """The first row of each vertex, the vertex of each row, and the number of rows in each vertex."""
    own = np.arange(len(closest))
    first = np.where(squared == 0, np.minimum(closest, own), own)
    # Equality after rounding is not transitive.
    while (first[first] != first).any():
        first = first[first]
    return np.unique(first, return_inverse=True, return_counts=True)


def _edges_within(vertices: np.ndarray, squared_radius: float, grid: float) -> Edges:
    cells, squared = [], []
    for span, block in distance_blocks(vertices, vertices, grid):
        np.fill_diagonal(block[:, span], np.inf)
        found = np.flatnonzero(block <= squared_radius)
        cells.append(found + span.start * len(vertices))
        squared.append(block.ravel()[found])
    tails, heads = np.divmod(np.concatenate(cells), len(vertices))
    return Edges(tails, heads, np.sqrt(np.maximum(np.concatenate(squared), grid)))


def _cluster(edges: Edges, core: np.ndarray) -> np.ndarray:
    """DBSCAN's labels. A border vertex in reach of several clusters joins the first."""
    n_vertices = len(core)
    from_core = edges.where(core[edges.tails])
    _, components = connected_components(from_core.where(core[from_core.heads]).graph(n_vertices))
    clusters = np.full(n_vertices, n_vertices)
    clusters[core] = np.unique(components[core], return_inverse=True)[1]
    np.minimum.at(clusters, from_core.heads, clusters[from_core.tails])
    return np.where(clusters < n_vertices, clusters, _NOISE)


def _centres(vertices: np.ndarray, copies: np.ndarray, clusters: np.ndarray, grid: float) -> np.ndarray:
    """The vertex nearest each cluster's mean, the first of equals."""
    members = np.argsort(clusters, kind="stable")[np.count_nonzero(clusters == _NOISE) :]
    clusters, weights = clusters[members], copies[members, None]
    # Measured from a member, so that a large offset does not cost the mean its precision.
    points = vertices[members] - vertices[members[0]]
    offsets = np.flatnonzero(np.diff(clusters, prepend=_NOISE))
    means = np.add.reduceat(points * weights, offsets) / np.add.reduceat(weights, offsets)
    squared = on_grid(np.square(points - means[clusters]).sum(axis=1), grid)
    return members[np.lexsort((squared, clusters))[offsets]]


def _path_tree(edges: Edges, centres: np.ndarray, n_vertices: int) -> np.ndarray:
    """Each vertex's next toward its centre, the first of equals. Centres and noise are their own."""
    remaining = dijkstra(edges.graph(n_vertices), indices=centres, min_only=True)
    shortest = edges.where(edges.lengths + remaining[edges.heads] <= remaining[edges.tails] * (1 + 1e-12))
    parents = np.arange(n_vertices)
    tails, firsts = np.unique(shortest.tails, return_index=True)
    parents[tails] = shortest.heads[firsts]
    return parents


@kernel()
def _walk(parents: np.ndarray, bases: np.ndarray, draws: np.ndarray) -> np.ndarray:
    """The outer end of one edge of each base's path, all edges being equally likely."""
    starts = np.empty(len(bases), np.int64)
    for new in range(len(bases)):
        vertex, n_edges = bases[new], 0
        while parents[vertex] != vertex:
            vertex, n_edges = parents[vertex], n_edges + 1
        vertex = bases[new]
        for _ in range(int(draws[new] * n_edges)):
            vertex = parents[vertex]
        starts[new] = vertex
    return starts
