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
    """By restricted maximum likelihood, with Hartung and Knapp's interval, and Higgins's for a new site."""
    from scipy.optimize import minimize_scalar

    def deviance(tau: float) -> float:
        weights = 1 / (variances + tau**2)
        apart = values - np.average(values, weights=weights)
        return np.log(weights.sum()) - np.log(weights).sum() + weights @ apart**2

    # The likelihood may have two peaks.
    grid = np.append(0, np.geomspace(1e-4, 2, 100)) * (np.ptp(values) + 1e-9)
    best = int(np.argmin([*map(deviance, grid)]))
    near = (grid[max(best - 1, 0)], grid[min(best + 1, len(grid) - 1)])
    tau = float(minimize_scalar(deviance, bounds=near, options={"xatol": 1e-9}).x) * (best > 0)
    weights, n_sites = 1 / (variances + tau**2), len(values)
    mean = float(np.average(values, weights=weights))
    variance = max(1, weights @ (values - mean) ** 2 / (n_sites - 1)) / weights.sum()
    reaches = special.stdtrit([n_sites - 1, n_sites - 2], 0.975) * np.sqrt([variance, variance + tau**2])
    of_mean, of_new = (Estimate(mean, mean - reach, mean + reach) for reach in reaches.tolist())
    return Pooled(of_mean, of_new, tau)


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
