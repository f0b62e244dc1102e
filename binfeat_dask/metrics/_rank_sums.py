"""The sums behind AUC and average precision, under many weightings of the rows at once."""

import numpy as np

from binfeat_dask.compiled import kernel


# With its types given, importing this loads the compiled code.
@kernel("void(f8[:, ::1], f8[::1], f8[:, ::1], intp[:, ::1], b1[::1], u1[:, ::1], b1)")
def add_rank_sums(
    total: np.ndarray,
    scale: np.ndarray,
    scores: np.ndarray,
    order: np.ndarray,
    truth: np.ndarray,
    weights: np.ndarray,
    of_precision: bool,
) -> None:
    """Add to `total` (pipelines by draws), times each draw's `scale`, a sum over the positive rows.

    It is the sum of the precision at each one's score, or else of the negative rows that score above it, ties
    counting half. `order` sorts each pipeline's `scores` from the highest down; `weights` is rows by draws.
    """
    n_rows, n_draws = weights.shape
    tp, fp = np.empty(n_draws, np.int32), np.empty(n_draws, np.int32)
    new_tp, fp_above = np.empty_like(tp), np.empty_like(tp)
    for pipeline in range(len(scores)):
        score, ranked, sums = scores[pipeline], order[pipeline], total[pipeline]
        tp[:] = 0
        fp[:] = 0
        start = 0
        while start < n_rows:
            end, has_positive = start, False
            while end < n_rows and score[ranked[end]] == score[ranked[start]]:
                has_positive |= truth[ranked[end]]
                end += 1
            if has_positive:
                for draw in range(n_draws):
                    new_tp[draw], fp_above[draw] = 0, fp[draw]
            for row in ranked[start:end]:
                count, weight = new_tp if truth[row] else fp, weights[row]
                for draw in range(n_draws):
                    count[draw] += weight[draw]
            if has_positive and of_precision:
                for draw in range(n_draws):
                    tp[draw] += new_tp[draw]
                    sums[draw] += scale[draw] * new_tp[draw] * tp[draw] / max(tp[draw] + fp[draw], 1)
            elif has_positive:
                for draw in range(n_draws):
                    sums[draw] += scale[draw] * new_tp[draw] * (fp_above[draw] + fp[draw]) * 0.5
            start = end
