"""Numbers such as -99 and 999 that stand for a missing value."""

import re
from collections.abc import Collection

import numpy as np

from binfeat_dask.data.wording import count

# As surveys and registries write them: 9, 99, 999.9, -9, and their neighbours 88, 777, 998, -1, -7.
_CODE = re.compile(r"-?(?:9+(?:\.9+)?|9+[5-8]|8+(?:\.8+)?|7+(?:\.7+)?)|-[1-6]|(\d)\1{3,}")
_NINES = re.compile(r"-?9+(?:\.9+)?")
# No measurement lands on these by chance, so once is enough.
_UNMISTAKABLE = re.compile(r"-99+(?:\.9+)?|999+(?:\.9+)?")
_MOST_CODES = 4


def _fits(form: re.Pattern[str], value: float) -> bool:
    return bool(form.fullmatch(f"{value:.15g}"))


def judge_gap_codes(
    name: str, values: np.ndarray, kept: Collection[float], certain: Collection[float] = ()
) -> tuple[tuple[float, ...], str]:
    """A training column's codes, less those that the user keeps, and what to say of them."""
    found = (*find_gap_codes(np.sort(values[~np.isnan(values)])), *certain)
    if not (codes := tuple(code for code in found if code not in kept)):
        return (), ""
    written = [f"{code:.15g}" for code in codes]
    undo = ",".join(f"{name}={code}" for code in written)
    return codes, (
        f"{' and '.join(written)} in {count(int(np.isin(values, codes).sum()), 'row')}, far outside its "
        f"other values, read as missing (to undo: --keep {undo!r})"
    )


def find_gap_codes(ordered: np.ndarray) -> tuple[float, ...]:
    """The codes far outside the other values, which are given sorted and without gaps.

    >>> find_gap_codes(np.array([-99, -99, 20, 35, 60, 75, 998, 999, 999.0]))
    (-99.0, 998.0, 999.0)
    """
    if len(ordered) < 3 or not any(
        _fits(_CODE, end) or end == third < 0
        for end, third in (ordered[[0, 2]].tolist(), ordered[[-1, -3]].tolist())
    ):
        return ()
    values, counts = np.unique(ordered, return_counts=True)
    n_low, n_high = _n_suspects(values, counts), _n_suspects(values[::-1], counts[::-1])
    # The most that fit, since one code would hide the next.
    for low, high in sorted(np.ndindex(n_low + 1, n_high + 1), key=sum, reverse=True)[:-1]:
        end = len(values) - high
        rest, uses = values[low:end], counts[low:end]
        if (
            len(rest) >= 2
            and (not low or _are_codes(values[:low][::-1], counts[:low][::-1], rest, uses))
            and (not high or _are_codes(values[end:], counts[end:], rest, uses))
        ):
            return (*values[:low].tolist(), *values[end:].tolist())
    return ()


def _n_suspects(values: np.ndarray, counts: np.ndarray) -> int:
    n_codes = next(at for at, value in enumerate([*values[:_MOST_CODES], 0]) if not _fits(_CODE, value))
    return n_codes or int(counts[0] >= 3 and values[0] < 0)


def _are_codes(codes: np.ndarray, counts: np.ndarray, rest: np.ndarray, uses: np.ndarray) -> bool:
    """`codes` all lie on one side of the `rest`, the nearest first."""
    nearest, low, high = codes[0], rest[0], rest[-1]
    distance, span = max(nearest - high, low - nearest), high - low
    if counts.max() < 2 and not any(_fits(_UNMISTAKABLE, code) for code in codes):
        return False
    if not _fits(_CODE, nearest):
        # A high round number is the top of an assay or a dose, but a negative one among positives is not.
        return bool(nearest <= -100 and low >= 0 and distance >= span and len(rest) > 10)
    if nearest < low:
        if -7 < codes[-1] < -1 and nearest != -1:
            return False
        step = np.diff(rest[:5]).mean()
        return bool(
            nearest < 0 and (distance >= span * (1 + (nearest > -9)) if low < 0 else distance >= 4 * step)
        )
    if nearest < 10:
        # 9 follows a short scale, but is also the tail of a count, whose last values are rare.
        is_scale = (np.diff(rest) == 1).all() and (high == 1 or uses[-1] >= max(5, uses.sum() / 50))
        return bool(9 in codes and is_scale and distance >= max(span, 3))
    # Values reach right up to a cap, whereas a code stands beyond an empty stretch.
    is_apart = nearest >= 1.5 * high or (
        counts.max() >= 5 and distance >= max(nearest / 5, 5 * np.diff(rest[-5:]).mean())
    )
    return bool(
        distance >= span or (is_apart and counts.max() >= 3 and _fits(_NINES, codes[counts.argmax()]))
    )


def codes_beyond(values: np.ndarray, low: float, high: float) -> list[float]:
    """Those of new rows' values that are codes far outside the training range."""
    span = high - low
    far = np.unique(values[(values >= high + span) | (values <= (min(low, 0) - span * (low < 0)))])
    is_bits = (low, high) == (0, 1)
    return [
        code
        for code in far.tolist()
        if _fits(_NINES if abs(code) < 777 else _CODE, code)
        and not low <= code <= high
        and (code != 9 or is_bits)
    ]
