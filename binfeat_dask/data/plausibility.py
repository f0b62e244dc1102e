"""Whether new rows' numbers can mean what the training rows' did."""

import numpy as np

from binfeat_dask.data.codebook import Entry

_NEARLY_ALL = 0.8
_FEWEST_TO_COMPARE = 3
# No population differs by such a factor, whatever its spread.
_GROSS_FACTOR = 8


def as_written(value: float, entry: Entry | None = None) -> str:
    is_date = entry and entry.form == "days" and np.isfinite(value)
    return str(np.datetime64(int(value // 1), "D")) if is_date else f"{value:.6g}"


def span_of(entry: Entry) -> str:
    return " to ".join(as_written(end, entry) for end in entry.limits or (np.nan, np.nan))


def is_outside(entry: Entry, values: np.ndarray) -> np.ndarray:
    low, high = entry.limits or (-np.inf, np.inf)
    return (values < low) | (values > high)


def is_impossible(entry: Entry, values: np.ndarray) -> np.ndarray:
    """Further from the training range than that is wide, or near or below 0 where no training value was."""
    low, high = entry.limits or (-np.inf, np.inf)
    floor = low / 3 if low > high / 20 > 0 else 0 if low >= 0 else -np.inf
    return (values > 2 * high - low) | (values < max(2 * low - high, floor))


def other_unit(entry: Entry, values: np.ndarray) -> str | None:
    """The factor or offset that would bring a column back into the training range, in words."""
    known = values[~np.isnan(values) & (values != 0)]
    if (
        not (entry.limits and entry.percentiles and len(known))
        or is_outside(entry, known).mean() < _NEARLY_ALL
    ):
        return None
    (low, high), (tenth, median, ninetieth) = entry.limits, entry.percentiles
    first, middle, last = np.quantile(known, [0.1, 0.5, 0.9])
    factor, spread = middle / median, (last - first) / max(ninetieth - tenth, 1e-300)
    # A later year, or day, lies outside too, but by a tiny share of its size.
    if low == high or entry.form == "days" or 1 / 1.5 < factor < 1.5:
        return None
    is_gross = factor > 0 and max(factor, 1 / factor) >= _GROSS_FACTOR
    if len(known) < _FEWEST_TO_COMPARE and not (is_gross and is_impossible(entry, known).all()):
        return None
    slack = np.exp(0.3 + 1.5 / np.sqrt(len(known)))

    def fits(converted: np.ndarray) -> bool:
        return bool(is_outside(entry, converted).mean() <= 1 - _NEARLY_ALL)

    if (
        factor > 0
        and ((is_gross and len(known) < 10) or 1 / slack < spread / factor < slack)
        and any(fits(known / factor / error) for error in (1, 0.8, 1.25))
    ):
        return f"about {factor:.3g} times those"
    is_apart = max(first - high, low - last) > 2 * (high - low)
    if is_apart and 0.5 / slack < spread < 2 * slack and fits((known - middle) / max(spread, 1) + median):
        return f"about {abs(middle - median):.3g} {'higher' if middle > median else 'lower'} than"
    return None


def is_shifted(entry: Entry, values: np.ndarray) -> bool:
    """Whether most of a batch lies beyond nearly all training rows, though inside their range."""
    known = values[~np.isnan(values) & (values != 0)]
    if not entry.percentiles or len(known) < 10:
        return False
    tenth, median, ninetieth = entry.percentiles
    middle = np.median(known)
    return bool(not tenth <= middle <= ninetieth and not 0.5 < middle / median < 2 and tenth > 0)
