"""C4.5's rules for scoring each column's split at a node, and for choosing among them."""

from typing import NamedTuple

import numpy as np

from binfeat_dask.methods.classifiers.c45.cases import DELTA, RankedCases, Signed, inlined, lean
from binfeat_dask.methods.numerics.word_bits import U, trailing_zeros

INADMISSIBLE = -1.0
NO_SPLIT = -1
_LEAST_GAP = 1e-5
_COUNTS = np.arange(1 << 14, dtype=np.float64)
_COUNT_TERMS = _COUNTS * np.log2(np.maximum(_COUNTS, 1))

SPLIT = np.dtype([("gain", np.float64), ("ratio", np.float64), ("threshold", np.float64)], align=True)


class Tally(NamedTuple):
    """Room to count one column at one node. `weights` and the bits are all 0 between uses."""

    weights: np.ndarray  # (ranks, classes)
    seen: np.ndarray  # a bit for each rank
    seen_words: np.ndarray  # a bit for each word of `seen`, so that a small node skips the empty ones
    present: np.ndarray  # the ranks at the node, in order
    known: np.ndarray  # by class
    below: np.ndarray  # by class


def tally_for(table: RankedCases) -> Tally:
    n_ranks = int(table.columns["n_values"].max()) + 1
    return Tally(
        np.zeros((n_ranks, table.n_classes)),
        np.zeros(n_ranks // 64 + 1, np.uint64),
        np.zeros(n_ranks // 64**2 + 1, np.uint64),
        np.empty(n_ranks, np.uint32),
        np.empty(table.n_classes),
        np.empty(table.n_classes),
    )


@inlined
def _x_log_x(x: float) -> float:
    count = Signed(x)
    if count == x and U(count) < U(len(_COUNT_TERMS)):
        return _COUNT_TERMS[U(count)]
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
    table: RankedCases,
    j: int,
    cases: np.ndarray,
    weight: float,
    min_leaf: float,
    tally: Tally,
    split: np.record,
) -> None:
    """Fill `split` with the best that column `j` can do for a node's cases, which weigh `weight`."""
    if table.n_classes == 2:  # a constant, so that the compiler unrolls the loops over classes
        _score_split(table, j, cases, weight, min_leaf, tally, split, Signed(2))
    else:
        _score_split(table, j, cases, weight, min_leaf, tally, split, table.n_classes)


@inlined
def _score_split(
    table: RankedCases,
    j: int,
    cases: np.ndarray,
    weight: float,
    min_leaf: float,
    tally: Tally,
    split: np.record,
    n_classes: int,
) -> None:
    column = table.columns[j]
    if n_classes == 2 and column.n_values == 2 and not column.has_missing:
        n_known, n_present = len(cases), _count_two_by_two(table.ranks[j], cases, tally)
    else:
        n_known, n_present = _count(table.ranks[j], column.n_values, cases, tally)
    all_known = 0.0
    for c in range(n_classes):
        known = 0.0
        for i in range(U(n_present)):
            known += tally.weights[tally.present[i], c]
        tally.known[c] = known
        all_known += known
    split.gain, split.ratio, split.threshold = INADMISSIBLE, 0.0, np.nan
    least = 0.1 * all_known / n_classes
    least = min_leaf if least <= min_leaf else min(least, 25.0)
    if n_present > 1 and column.n_levels:
        _score_levels(tally, n_present, n_classes, weight, min_leaf, split)
    elif n_present > 1 and n_known > 2 * least - DELTA:
        values = table.values[column.first_value : column.first_value + column.n_values]
        _score_cuts(tally, n_present, n_classes, values, weight, least, split)
    for i in range(U(n_present)):
        for c in range(n_classes):
            tally.weights[tally.present[i], c] = 0.0


@inlined
def _count(ranks: np.ndarray, n_values: int, cases: np.ndarray, tally: Tally) -> tuple[int, int]:
    """Fill the tally's `weights` and `present`. Gives the numbers of known cases and of present ranks."""
    n_known, words = 0, U(0)
    for case in cases:
        rank = U(ranks[case.row])
        if rank != U(n_values):
            tally.weights[rank, case.label] += case.weight
            tally.seen[rank >> U(6)] |= _bit(rank)
            if n_values < 64**2:
                words |= _bit(rank >> U(6))
            else:
                tally.seen_words[rank >> U(12)] |= _bit(rank >> U(6))
            n_known += 1
    tally.seen_words[0] |= words
    n_present = 0
    for block in range(n_values // 64**2 + 1):
        words, tally.seen_words[block] = tally.seen_words[block], 0
        while words:
            word = U(block * 64) + U(trailing_zeros(words))
            words &= words - U(1)
            bits, tally.seen[word] = tally.seen[word], 0
            while bits:
                tally.present[U(n_present)] = word * U(64) + U(trailing_zeros(bits))
                n_present += 1
                bits &= bits - U(1)
    return n_known, n_present


@inlined
def _bit(place: np.uint64) -> np.uint64:
    return U(1) << (place & U(63))


@inlined
def _count_two_by_two(ranks: np.ndarray, cases: np.ndarray, tally: Tally) -> int:
    """`_count` for two values and two classes, in registers."""
    low_first = low_second = high_first = high_second = 0.0
    for case in cases:
        high = case.weight * ranks[case.row]
        low = case.weight - high
        low_first += low - low * case.label
        low_second += low * case.label
        high_first += high - high * case.label
        high_second += high * case.label
    tally.weights[0, 0], tally.weights[0, 1] = low_first, low_second
    tally.weights[1, 0], tally.weights[1, 1] = high_first, high_second
    tally.present[0], tally.present[1] = 0, 1
    return 2


@inlined
def _score_levels(
    tally: Tally, n_present: int, n_classes: int, weight: float, min_leaf: float, split: np.record
) -> None:
    n_large = 0
    for level in tally.present[:n_present]:
        n_large += total(tally.weights[level, :n_classes]) > min_leaf - DELTA
    if n_large < 2:
        return
    branch_terms = class_terms = 0.0
    for level in tally.present[:n_present]:
        branch_terms += _x_log_x(total(tally.weights[level, :n_classes]))
        for c in range(n_classes):
            class_terms += _x_log_x(tally.weights[level, c])
    known = tally.known[:n_classes]
    split.gain = (_information(known) - branch_terms + class_terms) / weight
    split.ratio = _ratio(split.gain, branch_terms, total(known), weight)


@inlined
def _score_cuts(
    tally: Tally,
    n_present: int,
    n_classes: int,
    values: np.ndarray,
    weight: float,
    least: float,
    split: np.record,
) -> None:
    weights, present, known, below = tally.weights, tally.present, tally.known[:n_classes], tally.below
    all_known, before = total(known), _information(known)
    for c in range(n_classes):
        below[c] = 0.0
    n_cuts, best, best_saving, best_left, left = 0, -1, 0.0, 0.0, 0.0
    for i in range(U(n_present - 1)):
        rank = present[i]
        for c in range(n_classes):
            below[c] += weights[rank, c]
            left += weights[rank, c]
        right = all_known - left
        if min(left, right) <= least - DELTA or values[rank] + _LEAST_GAP >= values[present[i + U(1)]]:
            continue
        n_cuts += 1
        if n_classes == 2:
            # Chi-squared is at least the saving in nats, and needs no logarithm.
            excess = below[0] * all_known - left * known[0]
            if excess * excess * all_known < best_saving * np.log(2) * left * right * known[0] * known[1]:
                continue
        saving = before - _x_log_x(left) - _x_log_x(right)
        for c in range(n_classes):
            saving += _x_log_x(below[c]) + _x_log_x(known[c] - below[c])
        if saving - best_saving > DELTA * weight:
            best, best_saving, best_left = Signed(i), saving, left
    if best < 0:
        return
    gain = (best_saving - _x_log_x(np.float64(n_cuts)) / n_cuts) / weight
    if gain >= DELTA:
        split.gain = gain
        split.ratio = _ratio(gain, _x_log_x(best_left) + _x_log_x(all_known - best_left), all_known, weight)
        split.threshold = _threshold(values, Signed(present[best]), Signed(present[best + 1]))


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


class Subset(NamedTuple):
    """The columns that a tree may use. A node's splits are listed in the order of `columns`."""

    columns: np.ndarray
    places: np.ndarray  # in `columns`, from the lowest column to the highest, which is how ties are settled
    is_averaged: np.ndarray


def subset_of(columns: np.ndarray) -> Subset:
    return Subset(columns, np.empty(len(columns), np.uint64), np.empty(len(columns), np.bool_))


@lean
def arrange(table: RankedCases, subset: Subset) -> None:
    """Fill in the rest of a subset from its `columns`."""
    any_averaged = False
    for place, j in enumerate(subset.columns):
        subset.is_averaged[place] = table.columns[j].n_levels < 0.3 * len(table.cases)
        any_averaged |= subset.is_averaged[place]
        slot = place
        while slot and subset.columns[subset.places[slot - 1]] > j:
            subset.places[slot] = subset.places[slot - 1]
            slot -= 1
        subset.places[slot] = place
    if not any_averaged:
        for place in range(len(subset.columns)):
            subset.is_averaged[place] = True


@inlined
def choose_split(subset: Subset, splits: np.ndarray) -> int:
    """The place of the best ratio among the gains that reach the average, or NO_SPLIT."""
    gains, n_gains = 0.0, 0
    for place in subset.places:
        counts = (splits[place].gain != INADMISSIBLE) & subset.is_averaged[place]
        gains += splits[place].gain * counts
        n_gains += counts
    best, best_ratio = NO_SPLIT, 0.0
    if n_gains:
        least_gain = gains / n_gains - 1e-3
        for place in subset.places:
            ratio = splits[place].ratio * (splits[place].gain >= least_gain)
            if ratio - best_ratio > DELTA:
                best, best_ratio = Signed(place), ratio
    return best
