"""t-SNE's gradient in two dimensions: summed over all pairs, or on a tall table with far rows in clumps."""

from typing import Any, NamedTuple

import numpy as np

from binfeat_dask.compiled import inner_kernel, kernel

F = np.float32
# Up to this many rows, summing over all pairs beats a tree.
_MOST_ROWS_FOR_ALL_PAIRS = 5000
_LEAF_ROWS = 48
# Of a clump's diagonal to its distance. For a square, that is the usual 0.5 of its side.
_SQUARED_ANGLE = F(0.5)
_KEY_BITS = 16


def gradient(
    embedding: np.ndarray, P: Any, reference_embedding: np.ndarray | None = None, **_: Any
) -> tuple[float, np.ndarray]:
    """An objective for openTSNE's optimiser, which uses the gradient alone; the divergence is left as NaN."""
    points, jointly = np.ascontiguousarray(embedding, F), reference_embedding is None
    fixed = points if jointly else np.ascontiguousarray(reference_embedding, F)
    xs, ys = fixed.T.copy()
    # For each point: its sum of similarities, and its repulsion along each axis.
    sums = np.empty((len(points), 3))
    if len(xs) <= _MOST_ROWS_FOR_ALL_PAIRS:
        _repel(points, np.arange(len(points)), xs, ys, np.ones(len(xs), F), sums)
    else:
        keys = _z_order(xs, ys)
        order = np.argsort(keys)
        _repel_by_tree(points, jointly, _plant(keys[order], order, xs[order], ys[order]), sums)
    return np.nan, _attract(points, fixed.view(np.uint64).ravel(), P.indptr, P.indices, P.data, sums, jointly)


@kernel(fastmath=True)
def _repel(
    points: np.ndarray,
    rows: np.ndarray,
    xs: np.ndarray,
    ys: np.ndarray,
    weights: np.ndarray,
    sums: np.ndarray,
) -> None:
    for row in rows:
        x, y = points[row, 0], points[row, 1]
        total = along_x = along_y = F(0)
        for j in range(len(xs)):
            dx, dy = x - xs[j], y - ys[j]
            q = F(1) / (F(1) + dx * dx + dy * dy)
            weighted = weights[j] * q
            total += weighted
            along_x += weighted * q * dx
            along_y += weighted * q * dy
        sums[row, 0], sums[row, 1], sums[row, 2] = total, along_x, along_y


@kernel(fastmath=True)
def _attract(
    points: np.ndarray,
    places: np.ndarray,
    starts: np.ndarray,
    partners: np.ndarray,
    P: np.ndarray,
    sums: np.ndarray,
    jointly: bool,
) -> np.ndarray:
    """The attraction less the repulsion. A word of `places` holds both coordinates, for one load in two."""
    forces = np.empty((len(points), 2))
    # Each point met itself, with q = 1.
    sum_of_all = max(sums[:, 0].sum() - len(points), 1e-6)
    for i in range(len(points)):
        x, y = points[i, 0], points[i, 1]
        along_x = along_y = F(0)
        for edge in range(np.uint64(starts[i]), np.uint64(starts[i + 1])):
            place = places[np.uint32(partners[edge])]
            dx, dy = x - np.uint32(place).view(F), y - np.uint32(place >> np.uint64(32)).view(F)
            pull = F(P[edge]) / (F(1) + dx * dx + dy * dy)
            along_x += pull * dx
            along_y += pull * dy
        sum_q = sum_of_all if jointly else sums[i, 0]
        forces[i, 0], forces[i, 1] = along_x - sums[i, 1] / sum_q, along_y - sums[i, 2] / sum_q
    return forces


class _Tree(NamedTuple):
    """A Barnes-Hut tree, with two branches to a node. A node's rows are a span of `order`."""

    order: np.ndarray
    xs: np.ndarray
    ys: np.ndarray
    spans: np.ndarray  # (nodes, 3): start, stop, and the first of two children; 0 at a leaf
    boxes: np.ndarray  # (nodes, 4): the least x and y, and the greatest
    means: np.ndarray


@kernel()
def _z_order(xs: np.ndarray, ys: np.ndarray) -> np.ndarray:
    """The bits of each point's two coordinates, interleaved."""
    left, bottom = xs.min(), ys.min()
    scale = (2**_KEY_BITS - 1) / max(xs.max() - left, ys.max() - bottom, 1e-30)
    keys = np.empty(len(xs), np.int64)
    for i in range(len(xs)):
        x, y, key = int((xs[i] - left) * scale), int((ys[i] - bottom) * scale), 0
        for bit in range(_KEY_BITS):
            key |= (x & 1 << bit) << bit | (y & 1 << bit) << bit + 1
        keys[i] = key
    return keys


@kernel()
def _plant(keys: np.ndarray, order: np.ndarray, xs: np.ndarray, ys: np.ndarray) -> _Tree:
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
    boxes, means = np.empty((n_nodes, 4), F), np.empty((n_nodes, 2), F)
    for node in range(n_nodes - 1, -1, -1):
        start, stop, child = spans[node]
        for axis, values in enumerate((xs[start:stop], ys[start:stop])):
            if child:
                share = (spans[child, 1] - start) / (stop - start)
                means[node, axis] = share * means[child, axis] + (1 - share) * means[child + 1, axis]
                boxes[node, axis] = min(boxes[child, axis], boxes[child + 1, axis])
                boxes[node, axis + 2] = max(boxes[child, axis + 2], boxes[child + 1, axis + 2])
            else:
                # Summed in float32, equal rows would have a mean beside them, which would push them.
                means[node, axis] = values.astype(np.float64).mean()
                boxes[node, axis], boxes[node, axis + 2] = values.min(), values.max()
    return _Tree(order, xs, ys, spans[:n_nodes], boxes, means)


@inner_kernel
def _list_seen_from(box: Any, tree: _Tree, stack: np.ndarray, listed: Any) -> int:
    """List the rows and clumps that stand for all rows at any point of the box, and count them."""
    (xs, ys, weights), spans, boxes = listed, tree.spans, tree.boxes
    stack[0], depth, count = 0, 1, 0
    while depth:
        depth -= 1
        node = stack[depth]
        start, stop, child = spans[node, 0], spans[node, 1], spans[node, 2]
        x, y = tree.means[node, 0], tree.means[node, 1]
        dx, dy = max(box[0] - x, x - box[2], F(0)), max(box[1] - y, y - box[3], F(0))
        width, height = boxes[node, 2] - boxes[node, 0], boxes[node, 3] - boxes[node, 1]
        # The kernel is flat near 0, so a small enough clump serves at any distance.
        if width * width + height * height < _SQUARED_ANGLE * (F(0.01) + dx * dx + dy * dy):
            xs[count], ys[count], weights[count] = x, y, stop - start
            count += 1
        elif child:
            stack[depth], stack[depth + 1] = child, child + 1
            depth += 2
        else:
            for i in range(np.uint64(stop - start)):
                to, at = np.uint64(count) + i, np.uint64(start) + i
                xs[to], ys[to], weights[to] = tree.xs[at], tree.ys[at], 1
            count += stop - start
    return count


@kernel()
def _repel_by_tree(points: np.ndarray, jointly: bool, tree: _Tree, sums: np.ndarray) -> None:
    """The map's own rows share a list with their leaf. A new row has its own, to depend on no other."""
    size, stack, singles = len(tree.order), np.empty(len(tree.spans), np.int64), np.arange(len(points))
    xs, ys, weights = np.empty(size, F), np.empty(size, F), np.empty(size, F)
    for i in np.flatnonzero(tree.spans[:, 2] == 0) if jointly else singles:
        if jointly:
            rows, edges = tree.order[tree.spans[i, 0] : tree.spans[i, 1]], tree.boxes[i]
            box = edges[0], edges[1], edges[2], edges[3]
        else:
            rows, box = singles[i : i + 1], (points[i, 0], points[i, 1], points[i, 0], points[i, 1])
        count = _list_seen_from(box, tree, stack, (xs, ys, weights))
        _repel(points, rows, xs[:count], ys[:count], weights[:count], sums)
