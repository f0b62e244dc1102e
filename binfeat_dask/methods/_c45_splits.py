"""C4.5's rules for scoring each column's split at a node, and for choosing among them."""

from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from binfeat_dask.methods._c45_table import DELTA, Table, U, inlined, lean

INADMISSIBLE = -1.0
NO_SPLIT = -1
_LEAST_GAP = 1e-5

SPLIT = np.dtype([("gain", np.float64), ("ratio", np.float64), ("threshold", np.float64)], align=True)


class Tally(NamedTuple):
    """Room to count one column at one node. `weights` and `seen` are all 0 between uses."""

    weights: np.ndarray  # (ranks, classes)
    seen: np.ndarray  # a bit for each rank
    present: np.ndarray  # the ranks at the node, in order
    known: np.ndarray  # by class
    below: np.ndarray  # by class


def tally_for(table: Table) -> Tally:
    n_ranks = int(table.columns["n_values"].max()) + 1
    return Tally(
        np.zeros((n_ranks, table.n_classes)),
        np.zeros(n_ranks // 64 + 1, np.uint64),
        np.empty(n_ranks, np.uint32),
        np.empty(table.n_classes),
        np.empty(table.n_classes),
    )


@inlined
def _x_log_x(x: float) -> float:
    return x * np.log2(x) if x >= DELTA else 0.0


@inlined
def total(weights: np.ndarray) -> float:
    result = 0.0
    for weight in weights:
        result += weight
    return result


@inlined
def _information(weights: np.ndarray) -> float:
    """The entropy in bits, times the total weight."""
    result = _x_log_x(total(weights))
    for weight in weights:
        result -= _x_log_x(weight)
    return result


@inlined
def _ratio(gain: float, branch_terms: float, known: float, weight: float) -> float:
    information = _x_log_x(weight) - branch_terms - _x_log_x(weight - known)
    return gain * weight / information if information >= DELTA else 0.0


@lean
def score_split(
    table: Table, j: int, cases: np.ndarray, weight: float, min_leaf: float, tally: Tally, split: np.record
) -> None:
    """Fill `split` with the best that column `j` can do for a node's cases, which weigh `weight`."""
    column, ranks = table.columns[j], table.ranks[j]
    weights, seen, present, known = tally.weights, tally.seen, tally.present, tally.known
    missing = U(column.n_values)
    n_known = 0
    for case in cases:
        rank = U(ranks[case.row])
        if rank != missing:
            weights[rank, case.label] += case.weight
            seen[rank >> U(6)] |= U(1) << (rank & U(63))
            n_known += 1
    n_present = 0
    known[:] = 0.0
    for word in range(column.n_values // 64 + 1):
        bits = seen[word]
        seen[word] = 0
        while bits:
            rank = U(word * 64) + U(trailing_zeros(bits))
            present[n_present] = rank
            n_present += 1
            bits &= bits - U(1)
            for c in range(len(known)):
                known[c] += weights[rank, c]
    split.gain, split.ratio, split.threshold = INADMISSIBLE, 0.0, np.nan
    if column.n_levels:
        _score_levels(tally, n_present, weight, min_leaf, split)
    else:
        least = 0.1 * total(known) / len(known)
        least = min_leaf if least <= min_leaf else min(least, 25.0)
        if n_known > 2 * least - DELTA:
            values = table.values[column.first_value : column.first_value + column.n_values]
            _score_cuts(tally, n_present, values, weight, least, split)
    for rank in present[:n_present]:
        weights[rank] = 0.0


@inlined
def _score_levels(tally: Tally, n_present: int, weight: float, min_leaf: float, split: np.record) -> None:
    n_large, remaining, branch_terms = 0, 0.0, 0.0
    for level in tally.present[:n_present]:
        branch = total(tally.weights[level])
        n_large += branch > min_leaf - DELTA
        remaining += _information(tally.weights[level])
        branch_terms += _x_log_x(branch)
    if n_large >= 2:
        split.gain = (_information(tally.known) - remaining) / weight
        split.ratio = _ratio(split.gain, branch_terms, total(tally.known), weight)


@inlined
def _score_cuts(
    tally: Tally, n_present: int, values: np.ndarray, weight: float, least: float, split: np.record
) -> None:
    weights, present, known, below = tally.weights, tally.present, tally.known, tally.below
    all_known, before = total(known), _information(known)
    below[:] = 0.0
    n_cuts, best, best_gain, best_left, left = 0, -1, 0.0, 0.0, 0.0
    for i in range(n_present - 1):
        for c in range(len(known)):
            below[c] += weights[present[i], c]
            left += weights[present[i], c]
        right = all_known - left
        if min(left, right) <= least - DELTA or values[present[i]] + _LEAST_GAP >= values[present[i + 1]]:
            continue
        n_cuts += 1
        after = _x_log_x(left) + _x_log_x(right)
        for c in range(len(known)):
            after -= _x_log_x(below[c]) + _x_log_x(known[c] - below[c])
        gain = (before - after) / weight
        if gain - best_gain > DELTA:
            best, best_gain, best_left = i, gain, left
    if best < 0:
        return
    gain = best_gain - np.log2(n_cuts) / weight
    if gain >= DELTA:
        split.gain = gain
        split.ratio = _ratio(gain, _x_log_x(best_left) + _x_log_x(all_known - best_left), all_known, weight)
        split.threshold = _threshold(values, np.int64(present[best]), np.int64(present[best + 1]))


@inlined
def _threshold(values: np.ndarray, low: int, high: int) -> float:
    """The largest training value that is not above the middle of the gap between two ranks."""
    middle = (values[low] + values[high]) / 2
    while high - low > 1:
        probe = (low + high) // 2
        if values[probe] <= middle:
            low = probe
        else:
            high = probe
    return values[low]


@lean
def choose_split(table: Table, subset: np.ndarray, splits: np.ndarray) -> int:
    """The place in `subset` of the best ratio among the gains that reach the average, or NO_SPLIT."""
    many_levels = 0.3 * len(table.cases)
    all_have_many = True
    for j in subset:
        all_have_many &= table.columns[j].n_levels >= many_levels
    gains, n_gains = 0.0, 0
    for place, j in enumerate(subset):
        if splits[place].gain != INADMISSIBLE and (all_have_many or table.columns[j].n_levels < many_levels):
            gains += splits[place].gain
            n_gains += 1
    best, best_ratio = NO_SPLIT, 0.0
    if n_gains:
        for place in range(len(subset)):
            if splits[place].gain >= gains / n_gains - 1e-3 and splits[place].ratio - best_ratio > DELTA:
                best, best_ratio = place, splits[place].ratio
    return best
