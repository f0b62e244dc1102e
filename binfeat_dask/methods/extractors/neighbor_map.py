"""What t-SNE and UMAP share: a map of the training rows, in which each new row is placed on its own."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.decomposition import PCA
from sklearn.utils import check_random_state
from sklearn.utils.validation import validate_data

from binfeat_dask.methods.adjustments import Cause, announce
from binfeat_dask.methods.numerics.neighbors import EUCLIDEAN, announce_metric, nearest
from binfeat_dask.methods.parameters import check_parameters
from binfeat_dask.methods.stages import Stage, through
from binfeat_dask.methods.validation import checked_rows, draw_seed


class NeighborMap(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """`fit_transform` gives the map itself. `transform` treats even a training row as new."""

    n_components: int
    metric: str
    random_state: Any

    def fit(self, X: Any, y: Any = None) -> Self:
        check_parameters(self)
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
        X = checked_rows(self, X)
        return through(self.stages(), X)

    def _first_layout(self, random: np.random.RandomState) -> np.ndarray:
        """The principal components, jittered so that equal rows can part. A spectral start fails on those."""
        layout = random.normal(0, 0.01, (len(self.rows_), self.n_components))
        if np.ptp(self.rows_, axis=0).any():
            size = min(self.n_components, *self.rows_.shape)
            scores = PCA(size, random_state=random).fit_transform(self.rows_)
            layout[:, :size] += scores / scores[:, 0].std()
        else:
            announce(self, Cause.NO_VARIATION, "all rows are equal, so the map is random")
        return layout

    def _lay_out(self, start: np.ndarray, seed: int) -> np.ndarray:
        raise NotImplementedError

    def stages(self) -> list[Stage]:
        raise NotImplementedError


@dataclass(frozen=True, eq=False)
class Placing(Stage):
    """Puts new rows on a fixed map of the training rows."""

    rows: np.ndarray
    embedding: np.ndarray
    metric: str
    holds_rows = True


def neighbors_of(
    rows: np.ndarray, metric: str, k: int, queries: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    indices, distances = nearest(rows, k, queries, metric=metric)
    return indices, np.sqrt(distances) if metric == EUCLIDEAN else distances
