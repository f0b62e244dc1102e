"""Each site's discrimination and calibration, pooled by random effects."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from binfeat_dask.analysis.calibration import intercept_shift
from binfeat_dask.analysis.intervals import Estimate
from binfeat_dask.analysis.performance import fit_slope, measures
from binfeat_dask.metrics.probabilities import expit, logit
from binfeat_dask.model.risk import OutOfFold

POOLED, NEW_SITE = "(pooled)", "(a new site)"
# Each measure that is pooled, and the way back from the scale on which that is done.
OF_SITES: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "roc_auc": expit,
    "observed_over_expected": np.exp,
    "calibration_slope": np.asarray,
}
_FEWEST_POOLED = 3
_COLUMNS = ["site", "measure", "value", "low", "high", "rows", "cases", "sites", "tau", "intercept_shift"]


class Pooled(NamedTuple):
    mean: Estimate
    # The same value, with the 95% prediction interval for the true figure of one more site.
    new_site: Estimate
    # The standard deviation between sites.
    tau: float


def pool(values: np.ndarray, variances: np.ndarray) -> Pooled:
    """By restricted maximum likelihood, with Hartung and Knapp's interval.

    A few sites cannot settle tau, so a new site's interval is over all its values, each by its likelihood:
    the predictive interval under flat priors.
    """
    from scipy.optimize import brentq, minimize_scalar

    def at(tau: float) -> tuple[float, float, float]:
        """The deviance, the mean, and the mean's variance."""
        weights = 1 / (variances + tau**2)
        mean = weights @ values / (total := weights.sum())
        return np.log(total) - np.log(weights).sum() + weights @ (values - mean) ** 2, mean, 1 / total

    # The likelihood may have two peaks, and with three sites it has a long tail.
    grid = np.append(0, np.geomspace(1e-4, 1e4, 400)) * (np.ptp(values) + np.sqrt(variances.min()))
    deviances, means, errors = np.transpose([*map(at, grid)])
    best = int(deviances.argmin())
    near = (grid[max(best - 1, 0)], grid[best + 1])
    tau = float(minimize_scalar(lambda tau: at(tau)[0], bounds=near, options={"xatol": 1e-9}).x) * (best > 0)
    (_, mean, variance), degrees = at(tau), len(values) - 1
    variance *= max(1, ((values - mean) ** 2 / (variances + tau**2)).sum() / degrees)
    reach = special.stdtrit(degrees, 0.975) * np.sqrt(variance)

    chances, spreads = special.softmax(np.log(np.gradient(grid)) - deviances / 2), np.sqrt(errors + grid**2)

    def beyond(value: float, share: float) -> float:
        return chances @ special.ndtr((value - means) / spreads) - share

    ends = (brentq(beyond, mean - grid[-1], mean + grid[-1], (share,)) for share in (0.025, 0.975))
    return Pooled(Estimate(mean, mean - reach, mean + reach), Estimate(mean, *ends), tau)


def site_table(scored: OutOfFold, code: int, names: Sequence[str]) -> pd.DataFrame:
    """A line for each site and measure and then, from three sites up, the pooled figures."""
    assert scored.site is not None
    records: list[tuple[object, ...]] = []
    to_pool: dict[str, list[tuple[float, float]]] = {name: [] for name in OF_SITES}
    for site in np.unique(scored.site):
        own = scored.take(scored.site == site)
        truth, risk = own.y_true == code, own.scores[:, code]
        found = {name: estimate for name, estimate, *_ in measures(own, code, scored)}
        n_rows, n_cases = len(truth) // own.n_repeats, int(truth.sum()) // own.n_repeats
        shift = intercept_shift(truth, risk)
        records += [
            (names[site], name, *found[name], n_rows, n_cases, None, None, shift) for name in OF_SITES
        ]
        scaled = (
            _of_auc(found["roc_auc"].value, n_cases, n_rows - n_cases),
            _of_ratio(n_cases, risk.mean() * n_rows, n_rows),
            fit_slope(own, truth, risk)[:2],
        )
        for name, pair in zip(OF_SITES, scaled, strict=True):
            to_pool[name] += [pair] * bool(np.isfinite(pair).all())
    pooled = {
        name: pool(*np.transpose(pairs)) for name, pairs in to_pool.items() if len(pairs) >= _FEWEST_POOLED
    }
    records += [
        (label, name, *OF_SITES[name](np.array(found[at])), None, None, len(to_pool[name]), found.tau, None)
        for at, label in enumerate((POOLED, NEW_SITE))
        for name, found in pooled.items()
    ]
    kinds = dict.fromkeys(_COLUMNS[2:], "float") | dict.fromkeys(["rows", "cases", "sites"], "Int64")
    return pd.DataFrame(records, columns=_COLUMNS).astype(kinds)


def _of_auc(auc: float, n_cases: int, n_others: int) -> tuple[float, float]:
    """Its logit, with Newcombe's variance, which a few cases that happen to agree cannot make small."""
    if np.isnan(auc):
        return np.nan, np.nan
    n_pairs = n_cases * n_others
    auc = min(max(auc, 0.5 / (n_pairs + 1)), 1 - 0.5 / (n_pairs + 1))
    spread = 1 + ((n_cases + n_others) / 2 - 1) * ((1 - auc) / (2 - auc) + auc / (1 + auc))
    return float(logit(np.array(auc))), spread / (n_pairs * auc * (1 - auc))


def _of_ratio(n_cases: int, expected: float, n_rows: int) -> tuple[float, float]:
    """Its logarithm and variance. No case counts as half a one, or the safest sites would drop out."""
    observed = min(max(n_cases, 0.5), n_rows - 0.5)
    return np.log(observed / max(expected, 1e-12)), (1 - observed / n_rows) / observed
