"""t-SNE's gradient in two dimensions, summed over all pairs: up to thousands of rows this beats a tree."""

from typing import Any

import numpy as np

from binfeat_dask.methods._base import kernel

_ONE = np.float32(1)
_ZERO = np.float32(0)


@kernel(fastmath=True)
def _gradient(
    points: np.ndarray,
    fixed: np.ndarray,
    starts: np.ndarray,
    partners: np.ndarray,
    P: np.ndarray,
    jointly: bool,
) -> np.ndarray:
    xs, ys = fixed[:, 0].astype(np.float32), fixed[:, 1].astype(np.float32)
    attraction, repulsion = np.empty((len(points), 2)), np.empty((len(points), 2))
    sum_q = np.empty((len(points), 1))
    for i in range(len(points)):
        x, y = np.float32(points[i, 0]), np.float32(points[i, 1])
        total = along_x = along_y = _ZERO
        for j in range(len(xs)):
            dx, dy = x - xs[j], y - ys[j]
            q = _ONE / (_ONE + dx * dx + dy * dy)
            total += q
            along_x += q * q * dx
            along_y += q * q * dy
        sum_q[i, 0], repulsion[i, 0], repulsion[i, 1] = total, along_x, along_y
        along_x = along_y = _ZERO
        for edge in range(np.uint64(starts[i]), np.uint64(starts[i + 1])):
            partner = np.uint32(partners[edge])
            dx, dy = x - xs[partner], y - ys[partner]
            pull = np.float32(P[edge]) / (_ONE + dx * dx + dy * dy)
            along_x += pull * dx
            along_y += pull * dy
        attraction[i, 0], attraction[i, 1] = along_x, along_y
    if jointly:
        # Each point met itself, with q = 1.
        sum_q[:] = max(sum_q.sum() - len(points), 1e-6)
    return attraction - repulsion / sum_q


def exact_gradient(
    embedding: np.ndarray, P: Any, reference_embedding: np.ndarray | None = None, **_: Any
) -> tuple[float, np.ndarray]:
    """An objective for openTSNE's optimiser, which uses the gradient alone; the divergence is left as NaN."""
    points = np.asarray(embedding)
    fixed = points if reference_embedding is None else np.asarray(reference_embedding)
    return np.nan, _gradient(points, fixed, P.indptr, P.indices, P.data, reference_embedding is None)
