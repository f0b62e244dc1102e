"""Fayyad and Irani's (1993) supervised cutting of numeric columns into intervals."""

import numpy as np

from binfeat_dask.compiled import kernel
from binfeat_dask.methods.selectors.ranking_selector import Training

_MIXED = -1


def discretized(training: Training) -> Training:
    """The same rows, with each number replaced by its interval. A column not worth a cut has one level."""
    numeric = np.flatnonzero(training.n_levels == 0)
    if not len(numeric):
        return training
    X, n_levels = training.X.copy(), training.n_levels.copy()
    columns = np.ascontiguousarray(X.T[numeric])
    # numpy's fast sort is not used on NaN.
    orders = np.argsort(np.fmin(columns, np.inf), axis=1)
    n_levels[numeric] = _code_intervals(
        columns, orders, training.labels, training.weights, training.n_classes
    )
    X[:, numeric] = columns.T
    return training._replace(X=X, n_levels=n_levels)


@kernel()
def _code_intervals(
    columns: np.ndarray, orders: np.ndarray, labels: np.ndarray, weights: np.ndarray, n_classes: int
) -> np.ndarray:
    n_columns, n_rows = columns.shape
    n_levels = np.empty(n_columns, np.int64)
    # By distinct value: the class weights of all lower values, its only class, and whether a cut precedes it.
    below = np.zeros((n_rows + 1, n_classes))
    only_class, cut_before = np.empty(n_rows, np.int64), np.empty(n_rows + 1, np.bool_)
    value_at = np.empty(n_rows, np.int64)
    for column in range(n_columns):
        cells, order = columns[column], orders[column]
        n_values, n_known, last = 0, 0, np.nan
        for row in order:
            if np.isnan(cells[row]):
                break
            if cells[row] != last:
                for label in range(n_classes):
                    below[n_values + 1, label] = below[n_values, label]
                only_class[n_values], cut_before[n_values], last = labels[row], False, cells[row]
                n_values += 1
            elif only_class[n_values - 1] != labels[row]:
                only_class[n_values - 1] = _MIXED
            below[n_values, labels[row]] += weights[row]
            value_at[n_known] = n_values - 1
            n_known += 1
        # Intervals are settled from left to right, so the cuts already made serve as the stack.
        low, high, cut_before[n_values] = 0, n_values, True
        while low < n_values:
            cut = _best_cut(below, only_class, low, high)
            if cut:
                cut_before[cut], high = True, cut
            else:
                low, high = high, high + 1
                while high < n_values and not cut_before[high]:
                    high += 1
        level = 0
        for place in range(n_known):
            if place and value_at[place] != value_at[place - 1] and cut_before[value_at[place]]:
                level += 1
            cells[order[place]] = level
        n_levels[column] = level + 1
    return n_levels


@kernel()
def _best_cut(below: np.ndarray, only_class: np.ndarray, low: int, high: int) -> int:
    """The first value above the best cut among the values from `low` to `high`, or 0 if no cut pays."""
    whole, weight, n_present = _information(below, low, high)
    best, least = 0, whole
    for cut in range(low + 1, high):
        # The best cut never falls inside a run of one class.
        if only_class[cut] == _MIXED or only_class[cut] != only_class[cut - 1]:
            left_over = _information(below, low, cut)[0] + _information(below, cut, high)[0]
            if left_over < least - 1e-12 * weight:
                best, least = cut, left_over
    if not best:
        return 0
    left, left_weight, n_left = _information(below, low, best)
    right, right_weight, n_right = _information(below, best, high)
    cost = np.log2(high - low - 1) + np.log2(3.0**n_present - 2) - n_present * whole / weight
    cost += n_left * left / left_weight + n_right * right / right_weight
    return best if whole - least > cost else 0


@kernel()
def _information(below: np.ndarray, low: int, high: int) -> tuple[float, float, float]:
    """An interval's class entropy in bits times its weight, that weight, and the number of classes in it."""
    total, terms, n_present = 0.0, 0.0, 0.0
    for label in range(below.shape[1]):
        weight = below[high, label] - below[low, label]
        if weight > 0:
            total, terms, n_present = total + weight, terms + weight * np.log2(weight), n_present + 1
    return (total * np.log2(total) - terms if n_present > 1 else 0.0), total, n_present
