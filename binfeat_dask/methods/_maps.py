"""t-SNE and UMAP as transformers: a map of the training rows, in which each new row is placed on its own."""

import warnings
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_matrix
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.decomposition import PCA
from sklearn.utils import check_random_state
from sklearn.utils._param_validation import Interval
from sklearn.utils.validation import validate_data

from binfeat_dask.methods._base import announce, draw_seed
from binfeat_dask.methods._input import checked_rows
from binfeat_dask.methods._neighbors import EUCLIDEAN, METRICS, announce_metric, nearest
from binfeat_dask.methods._tsne_gradient import gradient
from binfeat_dask.methods._umap_graph import fuzzy_graph, memberships, similarity_curve
from binfeat_dask.methods._umap_layout import descend, place

# openTSNE's own settings for placing new rows.
_PLACING_PERPLEXITY = 5
_PLACING = {
    "n_iter": 250,
    "learning_rate": 0.1,
    "exaggeration": 1.5,
    "momentum": 0.8,
    "max_grad_norm": 0.25,
    "max_step_norm": None,
}


class _Map(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """`fit_transform` gives the map itself. `transform` treats even a training row as new."""

    n_components: int
    metric: str
    random_state: Any

    def fit(self, X: Any, y: Any = None) -> Self:
        self._validate_params()
        self.rows_ = validate_data(self, X, dtype=np.float64, order="C", ensure_min_samples=2)
        self.notes_: list[str] = []
        announce_metric(self, self.rows_)
        random = check_random_state(self.random_state)
        layout = self._lay_out(self._first_layout(random), draw_seed(random))
        self.embedding_ = np.array(layout, dtype=np.float64, order="C")
        self._n_features_out = self.n_components
        return self

    def fit_transform(self, X: Any, y: Any = None) -> np.ndarray:
        return self.fit(X).embedding_.copy()

    def transform(self, X: Any) -> np.ndarray:
        return self._place(checked_rows(self, X))

    def _first_layout(self, random: np.random.RandomState) -> np.ndarray:
        """The principal components, jittered so that equal rows can part. A spectral start fails on those."""
        layout = random.normal(0, 0.01, (len(self.rows_), self.n_components))
        if np.ptp(self.rows_, axis=0).any():
            size = min(self.n_components, *self.rows_.shape)
            scores = PCA(size, random_state=random).fit_transform(self.rows_)
            layout[:, :size] += scores / scores[:, 0].std()
        return layout

    def _neighbors(self, k: int, queries: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
        indices, distances = nearest(self.rows_, k, queries, metric=self.metric)
        return indices, np.sqrt(distances) if self.metric == EUCLIDEAN else distances

    def _lay_out(self, start: np.ndarray, seed: int) -> np.ndarray:
        raise NotImplementedError

    def _place(self, X: np.ndarray) -> np.ndarray:
        raise NotImplementedError


class TSNEMap(_Map):
    """openTSNE's t-SNE (van der Maaten and Hinton 2008), on exact neighbours. Labels are never used.

    Parameters
    ----------
    n_components : int, default=2
    perplexity : float, default=30
        Lowered, with a note, to a third of the other rows.
    n_iter : int, default=500
        Iterations after the 250 of early exaggeration.
    metric : {"euclidean", "hamming", "jaccard"}, default="euclidean"
        As in `NearestNeighborsClassifier`.
    random_state : int, RandomState or None, default=None

    Attributes
    ----------
    embedding_ : ndarray of shape (n_samples, n_components)
    notes_ : list of str
    """

    _parameter_constraints = {
        "n_components": [Interval(Integral, 1, 3, closed="both")],
        "perplexity": [Interval(Real, 1, None, closed="left")],
        "n_iter": [Interval(Integral, 1, None, closed="left")],
        "metric": METRICS,
        "random_state": ["random_state"],
    }

    def __init__(
        self,
        *,
        n_components: int = 2,
        perplexity: float = 30,
        n_iter: int = 500,
        metric: str = EUCLIDEAN,
        random_state: Any = None,
    ) -> None:
        self.n_components = n_components
        self.perplexity = perplexity
        self.n_iter = n_iter
        self.metric = metric
        self.random_state = random_state

    def _lay_out(self, start: np.ndarray, seed: int) -> np.ndarray:
        from openTSNE import TSNE
        from openTSNE.affinity import PrecomputedAffinities, joint_probabilities_nn

        n_rows = len(self.rows_)
        perplexity = min(self.perplexity, max(1, (n_rows - 1) / 3))
        if perplexity < self.perplexity:
            announce(self, f"perplexity lowered from {self.perplexity:g} to {perplexity:.3g}")
        P = joint_probabilities_nn(*self._neighbors(min(n_rows - 1, int(3 * perplexity))), [perplexity])
        P, objective = (P.astype(np.float32), gradient) if self.n_components == 2 else (P, "bh")
        tsne = TSNE(
            self.n_components, n_iter=self.n_iter, negative_gradient_method=objective, random_state=seed
        )
        return tsne.fit(affinities=PrecomputedAffinities(P, normalize=False), initialization=start * 1e-4)

    def _place(self, X: np.ndarray) -> np.ndarray:
        from openTSNE.affinity import PrecomputedAffinities, joint_probabilities_nn
        from openTSNE.tsne import TSNEEmbedding, gradient_descent, kl_divergence_bh

        n_rows = len(self.rows_)
        indices, distances = self._neighbors(min(n_rows, 3 * _PLACING_PERPLEXITY), X)
        start = np.median(self.embedding_[indices], axis=1)
        P = joint_probabilities_nn(
            indices,
            distances,
            [min(_PLACING_PERPLEXITY, max(1, n_rows / 3))],
            symmetrize=False,
            normalization="point-wise",
            n_reference_samples=n_rows,
        )
        objective = gradient if self.n_components == 2 else kl_divergence_bh
        # The map stays fixed, so its own affinities are not needed.
        fixed = TSNEEmbedding(self.embedding_, PrecomputedAffinities(csr_matrix((n_rows, n_rows)), False))
        _, placed = gradient_descent()(
            start, P, objective_function=objective, reference_embedding=fixed, **_PLACING
        )
        return placed


class UMAPMap(_Map):
    """UMAP (McInnes et al. 2018), on exact neighbours. Labels are never used.

    In two dimensions it is a vectorised form of umap-learn's; other sizes are laid out by umap-learn.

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

    _parameter_constraints = {
        "n_components": [Interval(Integral, 1, None, closed="left")],
        "n_neighbors": [Interval(Integral, 2, None, closed="left")],
        "min_dist": [Interval(Real, 0, 1, closed="both")],
        "n_epochs": [Interval(Integral, 1, None, closed="left"), None],
        "metric": METRICS,
        "random_state": ["random_state"],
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
        self.n_neighbors_ = min(self.n_neighbors, max(2, n_rows - 1))
        if self.n_neighbors_ < self.n_neighbors:
            announce(self, f"n_neighbors lowered from {self.n_neighbors} to {self.n_neighbors_}")
        self._curve, self._seed = similarity_curve(self.min_dist), seed
        indices, distances = self._neighbors(self.n_neighbors_ - 1)
        if self.n_components != 2:
            return self._lay_out_by_umap_learn(start, indices, distances)
        n_epochs = self.n_epochs or (500 if n_rows <= 10_000 else 200)
        return descend(fuzzy_graph(indices, distances), start, *self._curve, n_epochs, seed)

    def _lay_out_by_umap_learn(
        self, start: np.ndarray, indices: np.ndarray, distances: np.ndarray
    ) -> np.ndarray:
        # The import warns that TensorFlow, which only its parametric form needs, is absent.
        with warnings.catch_warnings(action="ignore", category=ImportWarning):
            from umap import UMAP

        with_self = (
            np.column_stack([np.arange(len(start)), indices]),
            np.column_stack([np.zeros(len(start)), distances]),
        )
        umap = UMAP(
            n_components=self.n_components,
            n_neighbors=self.n_neighbors_,
            min_dist=self.min_dist,
            n_epochs=self.n_epochs,
            init=start,
            precomputed_knn=with_self,
            force_approximation_algorithm=True,
            compatibility_layout=True,
            random_state=self._seed,
            n_jobs=1,
        )
        # It warns that its own `transform` will not work, and of a count of neighbours already noted.
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            return umap.fit_transform(self.rows_)

    def _place(self, X: np.ndarray) -> np.ndarray:
        indices, distances = self._neighbors(self.n_neighbors_, X)
        weights = memberships(distances - distances[:, :1], self.n_neighbors_)
        return place(self.embedding_, indices, weights, *self._curve, self._seed)
