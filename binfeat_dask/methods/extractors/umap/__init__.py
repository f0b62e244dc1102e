"""UMAP as a transformer."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from binfeat_dask.methods.adjustments import at_most
from binfeat_dask.methods.extractors.neighbor_map import NeighborMap, Placing, neighbors_of
from binfeat_dask.methods.extractors.umap.descent import descend, place
from binfeat_dask.methods.extractors.umap.similarities import fuzzy_graph, memberships, similarity_curve
from binfeat_dask.methods.numerics.neighbors import DISTANCES, EUCLIDEAN
from binfeat_dask.methods.parameters import COUNT, SEED, integers, reals
from binfeat_dask.methods.stages import Stage


class UMAPMap(NeighborMap):
    """UMAP (McInnes et al. 2018), on exact neighbours. Labels are never used.

    It is a vectorised form of umap-learn's descent, on the same graph.
    New rows are optimised against the fixed map as umap-learn's are, except that none depends on the others.

    Parameters
    ----------
    n_components : int, default=2
    n_neighbors : int, default=15
        Counts the row itself. Lowered, with a note, if there are too few rows.
    min_dist : float, default=0.1
    n_epochs : int or None, default=None
        None is 500, or 200 above 10,000 rows.
    metric : {"euclidean", "hamming", "jaccard"}, default="euclidean"
        As in `NearestNeighborsClassifier`.
    random_state : int, RandomState or None, default=None

    Attributes
    ----------
    embedding_ : ndarray of shape (n_samples, n_components)
    notes_ : list of str
    """

    parameter_rules = {
        "n_components": [COUNT],
        "n_neighbors": [integers(2)],
        "min_dist": [reals("[0, 1]")],
        "n_epochs": [COUNT, None],
        "metric": DISTANCES,
        "random_state": SEED,
    }

    def __init__(
        self,
        *,
        n_components: int = 2,
        n_neighbors: int = 15,
        min_dist: float = 0.1,
        n_epochs: int | None = None,
        metric: str = EUCLIDEAN,
        random_state: Any = None,
    ) -> None:
        self.n_components = n_components
        self.n_neighbors = n_neighbors
        self.min_dist = min_dist
        self.n_epochs = n_epochs
        self.metric = metric
        self.random_state = random_state

    def _lay_out(self, start: np.ndarray, seed: int) -> np.ndarray:
        n_rows = len(self.rows_)
        self.n_neighbors_ = at_most(self, "n_neighbors", max(2, n_rows - 1))
        self._curve, self._seed = similarity_curve(self.min_dist), seed
        indices, distances = neighbors_of(self.rows_, self.metric, self.n_neighbors_ - 1)
        n_epochs = self.n_epochs or (500 if n_rows <= 10_000 else 200)
        return descend(fuzzy_graph(indices, distances), start, *self._curve, n_epochs, seed)

    def stages(self) -> list[Stage]:
        settings = self.metric, self.n_neighbors_, *self._curve, self._seed
        return [UMAPPlacing(self.rows_, self.embedding_, *settings)]


@dataclass(frozen=True, eq=False)
class UMAPPlacing(Placing):
    k: int
    # Of the curve from a distance on the map to a similarity.
    a: float
    b: float
    seed: int

    def __call__(self, X: np.ndarray) -> np.ndarray:
        indices, distances = neighbors_of(self.rows, self.metric, self.k, X)
        weights = memberships(distances - distances[:, :1], self.k)
        return place(self.embedding, indices, weights, self.a, self.b, self.seed)
