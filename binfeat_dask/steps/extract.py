"""The steps that change a fold's columns: extracting new ones, and ranking and selecting the user's."""

from dataclasses import replace

import numpy as np

from binfeat_dask.methods.adjustments import Cause
from binfeat_dask.steps.encoding import Columns
from binfeat_dask.steps.outcome import adjusting
from binfeat_dask.steps.resample import resampled_rows
from binfeat_dask.steps.step import Step
from binfeat_dask.steps.transforms import Extraction, Selection, dense
from binfeat_dask.steps.values import Adjustment, Fold, Ranking, Resampling


def extract(step: Step, seed: int, fold: Fold) -> Fold:
    X, y = fold.columns.encode(fold.X_train), fold.y_train.copy()
    with adjusting(step, fold.classes) as adjustments:
        extractor = step.build(fold.classes, random_state=seed)
        given = (X, y) if step.method.takes_labels else (X,)
        if hasattr(extractor, "fit_transform"):
            train = dense(extractor.fit_transform(*given))
        else:
            extractor.fit(*given)
            train = dense(extractor.transform(X))
        columns = Columns.extracted(step.method.name.rpartition(".")[2], train.shape[1])
        extracted = fold.after(Extraction(extractor, fold.columns), train, columns)
    return extracted.adjusted(*adjustments)


def rank(step: Step, seed: int, depth: int, fold: Fold, resampling: Resampling | None = None) -> Ranking:
    """Order the columns, at least as far as `depth`, on the training rows or on their resampling."""
    from sklearn.utils.validation import has_fit_parameter

    columns = fold.columns
    X, y, groups, weights = fold.X_train, fold.y_train, fold.groups, None
    if resampling is not None:
        groups = groups_after(fold, resampling)
        X, y = resampled_rows(X, y, resampling.decoded(columns))
        weights = resampling.weights
    n_levels = np.where(columns.is_binary, 2, columns.n_levels)
    with adjusting(step, fold.classes) as adjustments:
        selector = step.build(
            random_state=seed, n_levels=n_levels, k=min(depth, X.shape[1]), n_forced=fold.n_forced
        )
        inner_folds = {"groups": groups} if has_fit_parameter(selector, "groups") else {}
        selector.fit(X, y, sample_weight=weights, **inner_folds)
    order = np.asarray(selector.order_)
    earlier = resampling.adjustments if resampling else ()
    rebalanced = resampling is not None and all(one.kind != Cause.ROWS_UNCHANGED for one in earlier)
    # Whether the oversampler did nothing is settled by the rows that the classifier gets.
    adjustments[:0] = (one for one in earlier if one.kind != Cause.ROWS_UNCHANGED)
    names, n_candidates = columns.take(order).names, sum(map(len, columns.names))
    return Ranking(order, selector.scores_[order], names, n_candidates, tuple(adjustments), rebalanced)


def groups_after(fold: Fold, resampling: Resampling) -> np.ndarray:
    """Of the resampled rows. A synthetic row stays with the nearest training row of its class."""
    from binfeat_dask.methods.numerics.neighbors import nearest

    encode, groups = fold.columns.encode, np.empty(len(resampling.new_y), fold.groups.dtype)
    for code in np.unique(resampling.new_y):
        old, new = fold.y_train == code, resampling.new_y == code
        made = resampling.new_X[new] if resampling.encoded else encode(resampling.new_X[new])
        groups[new] = fold.groups[old][nearest(encode(fold.X_train[old]), 1, made)[0][:, 0]]
    return np.append(fold.groups, groups)[resampling.rows]


def select(step: Step, fold: Fold, ranking: Ranking) -> Fold:
    kept = np.sort(ranking.order[: step.k])
    fold = replace(fold.adjusted(*ranking.adjustments), rebalanced=fold.rebalanced or ranking.rebalanced)
    if len(kept) < step.k:
        text = f"k = {step.k} is more than the {len(kept)} features, so all are kept"
        numbers = {"asked": float(step.k), "used": float(len(kept))}
        fold = fold.adjusted(Adjustment(Cause.SETTING_CHANGED, step.method.name, text, numbers))
    if (n_forced := int((kept < fold.n_forced).sum())) < fold.n_forced:
        raise ValueError(f"it would leave out a column of `include`, which has {fold.n_forced}")
    take = Selection(kept)
    return fold.after(take, take(fold.X_train), fold.columns.take(kept), n_forced)
