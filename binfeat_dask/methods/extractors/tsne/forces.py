"""t-SNE's gradient: summed over all pairs, or on a tall table with far rows in clumps."""

from typing import Any, NamedTuple

import numpy as np

from binfeat_dask.compiled import inner_kernel, kernel

F = np.float32
# Up to this many rows, summing over all pairs beats a tree.
_MOST_ROWS_FOR_ALL_PAIRS = 5000
_LEAF_ROWS = 48
# Of a clump's diagonal to its distance, by the map's axes. For a square, that is the usual 0.5 of its side.
_SQUARED_ANGLES = {1: F(0.1), 2: F(0.5), 3: F(0.5)}
_KEY_BITS = 16


def gradient(
    embedding: np.ndarray, P: Any, reference_embedding: np.ndarray | None = None, **_: Any
) -> tuple[float, np.ndarray]:
    """An objective for openTSNE's optimiser, which uses the gradient alone; the divergence is left as NaN."""
    points, jointly = _padded(embedding), reference_embedding is None
    fixed = points if jointly else _padded(reference_embedding)
    # A tuple's length is part of its type, so a flat map pays nothing for the third axis.
    axes = tuple(fixed.T.copy())
    # For each point: its sum of similarities, and its repulsion along each axis.
    sums = np.empty((len(points), 4))
    if len(fixed) <= _MOST_ROWS_FOR_ALL_PAIRS:
        _repel(points, np.arange(len(points)), axes, np.ones(len(fixed), F), sums)
    else:
        keys = _z_order(fixed, np.min(axes, axis=1), np.ptp(axes, axis=1).max())
        order, angle = np.argsort(keys), _SQUARED_ANGLES[embedding.shape[1]]
        tree = _plant(keys[order], order, tuple(axis[order] for axis in axes), angle)
        _repel_by_tree(points, jointly, tree, tuple(np.empty_like(axes)), sums)
    places = np.ascontiguousarray(fixed[:, :2]).view(np.uint64).ravel()
    forces = _attract(points, places, axes, P.indptr, P.indices, P.data, sums, jointly)
    return np.nan, forces[:, : embedding.shape[1]]


def _padded(points: Any) -> np.ndarray:
    """A line is taken as part of a plane."""
    return np.ascontiguousarray(points if points.shape[1] > 1 else np.pad(points, ((0, 0), (0, 1))), F)


# Unless it is inlined, the tree's sums are rounded otherwise when freshly compiled than when cached.
@kernel(fastmath=True, forceinline=True)
def _repel(points: np.ndarray, rows: np.ndarray, axes: Any, weights: np.ndarray, sums: np.ndarray) -> None:
    xs, ys, zs = axes[0], axes[1], axes[-1]
    for row in rows:
        x, y, z = points[row, 0], points[row, 1], points[row, -1]
        total = along_x = along_y = along_z = F(0)
        for j in range(len(weights)):
            dx, dy, dz = x - xs[j], y - ys[j], z - zs[j] if len(axes) > 2 else F(0)
            q = F(1) / (F(1) + dx * dx + dy * dy + dz * dz)
            weighted = weights[j] * q
            total += weighted
            along_x += weighted * q * dx
            along_y += weighted * q * dy
            along_z += weighted * q * dz
        sums[row, 0], sums[row, 1], sums[row, 2], sums[row, 3] = total, along_x, along_y, along_z


@kernel(fastmath=True)
def _attract(
    points: np.ndarray,
    places: np.ndarray,
    axes: Any,
    starts: np.ndarray,
    partners: np.ndarray,
    P: np.ndarray,
    sums: np.ndarray,
    jointly: bool,
) -> np.ndarray:
    """The attraction less the repulsion. A word of `places` holds two coordinates, for one load in two."""
    forces = np.empty((len(points), len(axes)))
    # Each point met itself, with q = 1.
    sum_of_all = max(sums[:, 0].sum() - len(points), 1e-6)
    for i in range(len(points)):
        x, y, z = points[i, 0], points[i, 1], points[i, -1]
        along_x = along_y = along_z = F(0)
        for edge in range(np.uint64(starts[i]), np.uint64(starts[i + 1])):
            place = places[np.uint32(partners[edge])]
            dx, dy = x - np.uint32(place).view(F), y - np.uint32(place >> np.uint64(32)).view(F)
            dz = z - axes[-1][np.uint32(partners[edge])] if len(axes) > 2 else F(0)
            pull = F(P[edge]) / (F(1) + dx * dx + dy * dy + dz * dz)
            along_x += pull * dx
            along_y += pull * dy
            along_z += pull * dz
        sum_q = sum_of_all if jointly else sums[i, 0]
        forces[i, 0], forces[i, 1] = along_x - sums[i, 1] / sum_q, along_y - sums[i, 2] / sum_q
        if len(axes) > 2:
            forces[i, 2] = along_z - sums[i, 3] / sum_q
    return forces


class _Tree(NamedTuple):
    """A Barnes-Hut tree, with two branches to a node. A node's rows are a span of `order`."""

    order: np.ndarray
    axes: tuple[np.ndarray, ...]
    spans: np.ndarray  # (nodes, 3): start, stop, and the first of two children; 0 at a leaf
    boxes: np.ndarray  # (nodes, 2, axes): the least coordinates, and the greatest
    means: np.ndarray
    squared_angle: np.float32


@kernel()
def _z_order(points: np.ndarray, corner: np.ndarray, width: float) -> np.ndarray:
    """The bits of each point's coordinates, interleaved."""
    scale, keys = (2**_KEY_BITS - 1) / max(width, 1e-30), np.zeros(len(points), np.int64)
    for i in range(len(points)):
        for axis in range(len(corner)):
            cell = int((points[i, axis] - corner[axis]) * scale)
            for bit in range(_KEY_BITS):
                keys[i] |= (cell >> bit & 1) << bit * len(corner) + axis
    return keys


@kernel()
def _plant(keys: np.ndarray, order: np.ndarray, axes: Any, squared_angle: np.float32) -> _Tree:
    spans, n_nodes, node = np.empty((2 * len(keys), 3), np.int64), 1, 0
    spans[0] = 0, len(keys), 0
    while node < n_nodes:
        start, stop = spans[node, 0], spans[node, 1]
        if stop - start > _LEAF_ROWS:
            middle = (start + stop) // 2
            if keys[start] != keys[stop - 1]:
                bit = int(np.log2(keys[start] ^ keys[stop - 1]))
                middle = start + np.searchsorted(keys[start:stop], keys[stop - 1] >> bit << bit)
            spans[node, 2], spans[n_nodes], spans[n_nodes + 1] = (
                n_nodes,
                (start, middle, 0),
                (middle, stop, 0),
            )
            n_nodes += 2
        node += 1
    boxes, means = np.empty((n_nodes, 2, len(axes)), F), np.empty((n_nodes, len(axes)), F)
    for node in range(n_nodes - 1, -1, -1):
        start, stop, child = spans[node]
        for axis in range(len(axes)):
            if child:
                share = (spans[child, 1] - start) / (stop - start)
                means[node, axis] = share * means[child, axis] + (1 - share) * means[child + 1, axis]
                boxes[node, 0, axis] = min(boxes[child, 0, axis], boxes[child + 1, 0, axis])
                boxes[node, 1, axis] = max(boxes[child, 1, axis], boxes[child + 1, 1, axis])
            else:
                values = axes[axis][start:stop]
                # Summed in float32, equal rows would have a mean beside them, which would push them.
                means[node, axis] = values.astype(np.float64).mean()
                boxes[node, 0, axis], boxes[node, 1, axis] = values.min(), values.max()
    return _Tree(order, axes, spans[:n_nodes], boxes, means, squared_angle)


@inner_kernel
def _list_seen_from(box: np.ndarray, tree: _Tree, stack: np.ndarray, listed: Any, weights: np.ndarray) -> int:
    """List the rows and clumps that stand for all rows at any point of the box, and count them."""
    spans, boxes, means = tree.spans, tree.boxes, tree.means
    stack[0], depth, count = 0, 1, 0
    while depth:
        depth -= 1
        node = stack[depth]
        start, stop, child = spans[node, 0], spans[node, 1], spans[node, 2]
        # The kernel is flat near 0, so a small enough clump serves at any distance.
        diagonal, distance = F(0), F(0.01)
        for axis in range(len(listed)):
            gap = max(box[0, axis] - means[node, axis], means[node, axis] - box[1, axis], F(0))
            side = boxes[node, 1, axis] - boxes[node, 0, axis]
            diagonal, distance = diagonal + side * side, distance + gap * gap
        if diagonal < tree.squared_angle * distance:
            for axis in range(len(listed)):
                listed[axis][count] = means[node, axis]
            weights[count] = stop - start
            count += 1
        elif child:
            stack[depth], stack[depth + 1] = child, child + 1
            depth += 2
        else:
            for i in range(np.uint64(stop - start)):
                weights[np.uint64(count) + i] = 1
                for axis in range(len(listed)):
                    listed[axis][np.uint64(count) + i] = tree.axes[axis][np.uint64(start) + i]
            count += stop - start
    return count


@kernel()
def _repel_by_tree(points: np.ndarray, jointly: bool, tree: _Tree, listed: Any, sums: np.ndarray) -> None:
    """The map's own rows share a list with their leaf. A new row has its own, to depend on no other."""
    stack, singles = np.empty(len(tree.spans), np.int64), np.arange(len(points))
    box, weights = np.empty_like(tree.boxes[0]), np.empty(len(tree.order), F)
    for i in np.flatnonzero(tree.spans[:, 2] == 0) if jointly else singles:
        rows = tree.order[tree.spans[i, 0] : tree.spans[i, 1]] if jointly else singles[i : i + 1]
        for side in range(2):
            for axis in range(len(listed)):
                box[side, axis] = tree.boxes[i, side, axis] if jointly else points[i, axis]
        count = _list_seen_from(box, tree, stack, listed, weights)
        _repel(points, rows, listed, weights[:count], sums)
