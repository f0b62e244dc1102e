"""How many new sites' true figures the prediction interval holds.

python -m tests.site_simulation [STUDIES OF EACH KIND]
"""

import sys
from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
from scipy.special import expit

from binfeat_dask.analysis.sites import NEW_SITE, OF_SITES
from tests.analysis.test_validation import validation

MEAN, SD = -1.5, 1.2
# The standard deviations between sites of the intercept and of the slope.
SPREADS = {"modest": (0.4, 0.2), "wide": (0.8, 0.4)}


def true_risks(log_odds, intercept, slope):
    return expit(MEAN + intercept + slope * (log_odds - MEAN))


def true_figures(log_odds, intercept, slope):
    """Of a site whose rows have these predictions, in rising order."""
    cases = true_risks(log_odds, intercept, slope)
    others = 1 - cases
    auc = cases @ (others.cumsum() - others / 2) / cases.sum() / others.sum()
    return auc, cases.sum() / expit(log_odds).sum(), slope


def coverage(n_sites, spread, n_studies, random):
    """Each study's sites have 100 to 300 rows."""
    population = np.sort(random.normal(MEAN, SD, 4000))
    new = np.array([true_figures(population, *random.normal((0, 1), spread)) for _ in range(1000)])
    held = []
    for _ in range(n_studies):
        site = np.repeat(np.arange(n_sites), random.integers(100, 301, n_sites))
        log_odds = random.normal(MEAN, SD, len(site))
        risks = true_risks(log_odds, *random.normal((0, 1), spread, (n_sites, 2))[site].T)
        found = validation(random.binomial(1, risks), expit(log_odds), site)
        table = replace(found, site_names=range(n_sites)).sites
        low, high = table.loc[table["site"] == NEW_SITE, ["low", "high"]].to_numpy().T
        held.append(((low <= new) & (new <= high)).mean(axis=0))
    return np.mean(held, axis=0)


if __name__ == "__main__":
    n_studies, random = int(sys.argv[1]) if sys.argv[1:] else 100, np.random.default_rng(0)
    kinds = product((3, 5, 12, 25), SPREADS)
    found = {(k, spread): coverage(k, SPREADS[spread], n_studies, random) for k, spread in kinds}
    print(table := pd.DataFrame(found, list(OF_SITES)).T.rename_axis(["sites", "spread"]).round(3))
    sys.exit(int(table.min(axis=None) < 0.92))
