"""The forest written plainly: the same random draws, with every cut tried one by one on the raw rows."""

from itertools import pairwise

import numpy as np

from binfeat_dask.methods.validation import draw_seed


def split_mix(state):
    while True:
        state = (state + 0x9E3779B97F4A7C15) % 2**64
        bits = (state ^ state >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        bits = (bits ^ bits >> 27) * 0x94D049BB133111EB % 2**64
        yield (bits ^ bits >> 31) >> 32


def gini_score(left, right):
    """Two classes have a shorter form, which ranks cuts alike but rounds differently."""
    if len(left) == 2:
        return float(left[1] * right.sum() - right[1] * left.sum()) ** 2 / (left.sum() * right.sum())
    return left @ left / left.sum() + right @ right / right.sum()


def plain_forest_shares(
    X, y, weights, X_test, *, n_estimators, random_state, max_features, max_depth=None, min_samples_leaf=1
):
    draws, columns = split_mix(draw_seed(random_state)), list(range(X.shape[1]))
    classes, votes = np.eye(y.max() + 1, dtype=int)[y], np.zeros((len(X_test), y.max() + 1))

    def best_cut(rows):
        best, cut, varies = -1, None, False
        for tried in range(len(columns)):
            if tried >= max_features and varies:
                break
            pick = tried + (next(draws) * (len(columns) - tried) >> 32)
            columns[tried], columns[pick] = columns[pick], columns[tried]
            values = X[rows, columns[tried]]
            for below, above in pairwise(np.unique(values)):
                varies = True
                left, right = (classes[rows[side]].sum(axis=0) for side in (values <= below, values > below))
                if min(left.sum(), right.sum()) >= min_samples_leaf and gini_score(left, right) > best:
                    best, cut = gini_score(left, right), (columns[tried], below / 2 + above / 2)
        return cut

    def grow(rows, tested, depth):
        may_split = np.ptp(y[rows]) and np.ptp(X[rows], axis=0).any() and depth != max_depth
        if may_split and (cut := best_cut(rows)):
            column, threshold = cut
            for side in (np.less_equal, np.greater):
                own = side(X[rows, column], threshold), side(X_test[tested, column], threshold)
                grow(rows[own[0]], tested[own[1]], depth + 1)
        else:
            votes[tested] += classes[rows].sum(axis=0) / len(rows)

    cumulative = np.cumsum(np.ones(len(X)) if weights is None else weights)
    for _ in range(n_estimators):
        points = [next(draws) / 2**32 * cumulative[-1] for _ in X]
        grow(np.searchsorted(cumulative, points, side="right"), np.arange(len(X_test)), 0)
    return votes / n_estimators
