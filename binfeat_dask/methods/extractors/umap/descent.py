"""UMAP's stochastic descent, vectorised: of a map, and of new rows in it.

The forces, the clipping and the schedules are the paper's (McInnes et al. 2018, algorithm 5), as umap-learn
sets them.
"""

from math import factorial
from typing import Any

import numpy as np

from binfeat_dask.compiled import inner_kernel, kernel

F = np.float32
_NEGATIVE_SAMPLES = 5
_MOST_PULL = F(4)
_SOFTENING = F(0.001)
_START_WIDTH = 10
_BATCH_EDGES = 64
_PLACING_EPOCHS, _PLACING_RATE = 100, 0.25
_ROWS_PLACED_AT_ONCE = 512
_LOG_SERIES = tuple(F(2 / np.log(2) / odd) for odd in (7, 5, 3, 1))
_EXP_SERIES = tuple(F(np.log(2) ** n / factorial(n)) for n in range(5, -1, -1))


def descend(graph: Any, start: np.ndarray, a: float, b: float, n_epochs: int, seed: int) -> np.ndarray:
    """`graph` holds the memberships, and 1 / (1 + a d²ᵇ) is the similarity at a distance d in the map.

    The rows that repel are read from a copy of the layout that is shuffled for each epoch.
    """
    random, edges = np.random.default_rng(seed), graph.tocoo()
    # A row's edges are spread out, since those of one batch do not see each other's moves.
    order = random.permutation(np.flatnonzero(edges.data * n_epochs >= edges.data.max()))
    heads, tails = edges.row[order].astype(np.uint32), edges.col[order].astype(np.uint32)
    periods = edges.data.max() / edges.data[order].astype(np.float64)
    layout = (_START_WIDTH * (start - start.min(axis=0)) / np.ptp(start, axis=0)).astype(F, order="C")
    # A line is taken as part of a plane.
    layout = np.pad(layout, ((0, 0), (0, int(start.shape[1] == 1))))
    # A tuple's length is part of its type, so a flat map is compiled without the further axes.
    axes = tuple(range(layout.shape[1]))
    due, batch = periods.copy(), int(np.clip(len(layout) // 4, 1, _BATCH_EDGES))
    for epoch in range(n_epochs):
        rate = F(1 - epoch / n_epochs)
        shuffled = random.permutation(len(layout))
        offsets = random.random((len(heads) // batch + 1, _NEGATIVE_SAMPLES), F)
        _run_epoch(
            layout, axes, heads, tails, periods, due, epoch, shuffled, offsets, batch, rate, F(a), F(b)
        )
    return layout[:, : start.shape[1]]


def place(
    layout: np.ndarray, neighbors: np.ndarray, memberships: np.ndarray, a: float, b: float, seed: int
) -> np.ndarray:
    """New rows start at the weighted mean of their neighbours, and descend while the map stays fixed.

    All meet the same repelling rows in the same order, so none depends on those placed beside it.
    """
    draws = (_PLACING_EPOCHS, neighbors.shape[1], _NEGATIVE_SAMPLES)
    repelling = layout[np.random.default_rng(seed).integers(len(layout), size=draws)].astype(F)
    placed = np.empty((len(neighbors), layout.shape[1]))
    for first in range(0, len(placed), _ROWS_PLACED_AT_ONCE):
        rows = slice(first, first + _ROWS_PLACED_AT_ONCE)
        anchors, weights = layout[neighbors[rows]], memberships[rows, :, None]
        start = (anchors * weights).sum(axis=1) / weights.sum(axis=1)
        points, anchors, weights = (
            np.moveaxis(part, 0, -1).astype(F, order="C") for part in (start, anchors, memberships[rows])
        )
        _settle(points, anchors, weights, repelling, F(a), F(b))
        placed[rows] = points.T
    return placed


@inner_kernel
def power(x: Any, exponent: Any) -> Any:
    """Of float32, within 10⁻⁵ of itself, and at least 2⁻⁶⁰. Unlike the library's, this is vectorised."""
    bits = F(x).view(np.int32)
    # Splits x into a power of 2 and a factor between √½ and √2.
    octave = np.int32(np.int32(bits - 0x3F3504F3) >> 23)
    factor = np.int32(bits - (octave << 23)).view(F)
    ratio, series = (factor - F(1)) / (factor + F(1)), F(0)
    for coefficient in _LOG_SERIES:
        series = series * (ratio * ratio) + coefficient
    logarithm = max(exponent * (F(octave) + ratio * series), F(-60))
    whole, value = np.rint(logarithm), F(0)
    for coefficient in _EXP_SERIES:
        value = value * (logarithm - whole) + coefficient
    return value * np.int32((np.int32(whole) + 127) << 23).view(F)


@inner_kernel
def _clip(force: Any) -> Any:
    return min(max(force, -_MOST_PULL), _MOST_PULL)


@inner_kernel
def _pull(squared: Any, a: Any, b: Any) -> Any:
    squared += F(1e-20)
    scaled = a * power(squared, b)
    return F(-2) * b * scaled / (squared * (F(1) + scaled))


@inner_kernel
def _push(squared: Any, a: Any, b: Any) -> Any:
    return F(2) * b / ((_SOFTENING + squared) * (F(1) + a * power(squared, b)))


# Without fastmath, a row's arithmetic is the same in every lane and in a loop's remainder.
@kernel()
def _settle(
    points: np.ndarray, anchors: np.ndarray, weights: np.ndarray, repelling: np.ndarray, a: Any, b: Any
) -> None:
    """New rows are on the last axis. An edge fires in the share of the epochs that its weight gives."""
    n_axes, n_rows = points.shape
    steps, forces, gaps = np.empty(n_rows, F), np.empty(n_rows, F), np.empty_like(points)
    for epoch in range(len(repelling)):
        rate = F(_PLACING_RATE * (1 - epoch / len(repelling)))
        for edge in range(len(weights)):
            for i in range(n_rows):
                fires = np.floor(F(epoch + 1) * weights[edge, i]) > np.floor(F(epoch) * weights[edge, i])
                steps[i] = rate if fires else F(0)
            if not steps.any():
                continue
            for sample in range(-1, _NEGATIVE_SAMPLES):
                attracts = sample < 0
                forces[:] = 0
                for axis in range(n_axes):
                    away = repelling[epoch, edge, sample, axis]
                    for i in range(n_rows):
                        gap = points[axis, i] - (anchors[edge, axis, i] if attracts else away)
                        gaps[axis, i] = gap
                        forces[i] += gap * gap
                for i in range(n_rows):
                    forces[i] = _pull(forces[i], a, b) if attracts else _push(forces[i], a, b)
                for axis in range(n_axes):
                    for i in range(n_rows):
                        points[axis, i] += steps[i] * _clip(forces[i] * gaps[axis, i])


@kernel(fastmath=True)
def _run_epoch(
    layout: np.ndarray,
    axes: tuple[int, ...],
    heads: np.ndarray,
    tails: np.ndarray,
    periods: np.ndarray,
    due: np.ndarray,
    epoch: int,
    shuffled: np.ndarray,
    offsets: np.ndarray,
    batch: int,
    rate: Any,
    a: Any,
    b: Any,
) -> None:
    n_rows, n_axes = len(layout), len(axes)
    others, away = np.empty(n_rows + batch, np.uint32), np.empty((n_axes, n_rows + batch), F)
    for i in range(n_rows + batch):
        others[i] = row = shuffled[i if i < n_rows else i - n_rows]
        for axis in range(n_axes):
            away[axis, i] = layout[row, axis]
    firing, n_firing = np.empty(len(heads), np.uint32), np.uint64(0)
    for edge in range(len(heads)):
        fires = due[edge] <= epoch
        firing[n_firing] = edge
        due[edge] += periods[edge] * fires
        n_firing += np.uint64(fires)
    own, points, moves = (
        np.empty(batch, np.uint32),
        np.empty((n_axes, batch), F),
        np.empty((n_axes, batch), F),
    )
    xs, ys, moves_x, moves_y = points[0], points[1], moves[0], moves[1]
    for first in range(0, np.int64(n_firing), batch):
        edges = firing[first : min(first + batch, np.int64(n_firing))]
        for i in range(len(edges)):
            own[i], tail = heads[edges[i]], tails[edges[i]]
            for axis in range(n_axes):
                points[axis, i] = layout[own[i], axis]
                moves[axis, i] = points[axis, i] - layout[tail, axis]
        for i in range(len(edges)):
            dx, dy = moves_x[i], moves_y[i]
            squared = dx * dx + dy * dy
            if n_axes > 2:
                for axis in range(2, n_axes):
                    squared += moves[axis, i] ** 2
            pull = _pull(squared, a, b)
            moves_x[i], moves_y[i] = rate * _clip(pull * dx), rate * _clip(pull * dy)
            if n_axes > 2:
                for axis in range(2, n_axes):
                    moves[axis, i] = rate * _clip(pull * moves[axis, i])
        for i in range(len(edges)):
            for axis in range(n_axes):
                layout[tails[edges[i]], axis] -= moves[axis, i]
        for sample in range(_NEGATIVE_SAMPLES):
            offset = min(int(offsets[first // batch, sample] * n_rows), n_rows - 1)
            rows, away_x, away_y = others[offset:], away[0, offset:], away[1, offset:]
            for i in range(len(edges)):
                dx, dy = xs[i] + moves_x[i] - away_x[i], ys[i] + moves_y[i] - away_y[i]
                squared, other = dx * dx + dy * dy, np.uint64(offset + i)
                if n_axes > 2:
                    for axis in range(2, n_axes):
                        squared += (points[axis, i] + moves[axis, i] - away[axis, other]) ** 2
                push = _push(squared, a, b)
                step = rate if rows[i] != own[i] else F(0)
                moves_x[i] += step * _clip(push * dx)
                moves_y[i] += step * _clip(push * dy)
                if n_axes > 2:
                    for axis in range(2, n_axes):
                        moves[axis, i] += step * _clip(
                            push * (points[axis, i] + moves[axis, i] - away[axis, other])
                        )
        for i in range(len(edges)):
            for axis in range(n_axes):
                layout[own[i], axis] += moves[axis, i]
