"""UMAP's similarities among rows and in the map (McInnes et al. 2018).

umap-learn has these, but importing it compiles for a minute once and then costs more than ten small maps.
"""

from functools import cache

import numpy as np
from scipy.optimize import curve_fit
from scipy.sparse import csr_matrix


def fuzzy_graph(neighbors: np.ndarray, distances: np.ndarray) -> csr_matrix:
    """From each row's nearest other rows. Its copies and the nearest row that differs are full members."""
    n_rows, n_others = neighbors.shape
    first_gap = np.where(distances > 0, distances, np.inf).min(axis=1, keepdims=True)
    weights = memberships(np.maximum(distances - first_gap, 0), n_others + 1)
    starts = np.arange(n_rows + 1) * n_others
    directed = csr_matrix((weights.ravel(), neighbors.ravel(), starts), (n_rows, n_rows)).sorted_indices()
    return directed + directed.T - directed.multiply(directed.T)


def memberships(beyond: np.ndarray, k: int) -> np.ndarray:
    """exp(-beyond / sigma), with each row's sigma set so that they sum to log2(k), from that row alone."""
    reach = np.where(beyond[:, -1:] > 0, beyond[:, -1:], 1)
    low, high = reach * 1e-3, reach * 1e3
    for _ in range(24):
        sigma = np.sqrt(low * high)
        weights = np.exp(-beyond / sigma)
        too_wide = weights.sum(axis=1, keepdims=True) > np.log2(k)
        low, high = np.where(too_wide, low, sigma), np.where(too_wide, sigma, high)
    return weights


@cache
def similarity_curve(min_dist: float) -> tuple[float, float]:
    """The a and b with which 1 / (1 + a d²ᵇ) best fits 1 up to `min_dist` and an exponential fall beyond."""
    gaps = np.linspace(0, 3, 300)
    wanted = np.exp(-np.maximum(gaps - min_dist, 0))
    (a, b), _ = curve_fit(lambda gap, a, b: 1 / (1 + a * gap ** (2 * b)), gaps, wanted)
    return float(a), float(b)
