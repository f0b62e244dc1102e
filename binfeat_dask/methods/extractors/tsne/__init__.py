"""t-SNE as a transformer."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix

from binfeat_dask.methods.adjustments import Cause, announce
from binfeat_dask.methods.extractors.neighbor_map import NeighborMap, Placing, neighbors_of
from binfeat_dask.methods.extractors.tsne.forces import gradient
from binfeat_dask.methods.numerics.neighbors import DISTANCES, EUCLIDEAN
from binfeat_dask.methods.parameters import COUNT, SEED, integers, reals
from binfeat_dask.methods.stages import Stage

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


class TSNEMap(NeighborMap):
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

    parameter_rules = {
        "n_components": [integers(1, 3)],
        "perplexity": [reals("[1, inf)")],
        "n_iter": [COUNT],
        "metric": DISTANCES,
        "random_state": SEED,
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
            text = "perplexity lowered from {asked:g} to {used:.3g}"
            announce(self, Cause.SETTING_CHANGED, text, asked=self.perplexity, used=perplexity)
        near = neighbors_of(self.rows_, self.metric, min(n_rows - 1, int(3 * perplexity)))
        P = joint_probabilities_nn(*near, [perplexity])
        tsne = TSNE(
            self.n_components, n_iter=self.n_iter, negative_gradient_method=gradient, random_state=seed
        )
        return tsne.fit(
            affinities=PrecomputedAffinities(P.astype(np.float32), False), initialization=start * 1e-4
        )

    def stages(self) -> list[Stage]:
        return [TSNEPlacing(self.rows_, self.embedding_, self.metric)]


@dataclass(frozen=True, eq=False)
class TSNEPlacing(Placing):
    def __call__(self, X: np.ndarray) -> np.ndarray:
        from openTSNE.affinity import PrecomputedAffinities, joint_probabilities_nn
        from openTSNE.tsne import TSNEEmbedding, gradient_descent

        n_rows = len(self.rows)
        indices, distances = neighbors_of(self.rows, self.metric, min(n_rows, 3 * _PLACING_PERPLEXITY), X)
        start = np.median(self.embedding[indices], axis=1)
        P = joint_probabilities_nn(
            indices,
            distances,
            [min(_PLACING_PERPLEXITY, max(1, n_rows / 3))],
            symmetrize=False,
            normalization="point-wise",
            n_reference_samples=n_rows,
        )
        # The map stays fixed, so its own affinities are not needed.
        fixed = TSNEEmbedding(self.embedding, PrecomputedAffinities(csr_matrix((n_rows, n_rows)), False))
        _, placed = gradient_descent()(
            start, P, objective_function=gradient, reference_embedding=fixed, **_PLACING
        )
        return placed
