"""Predictions for six hospitals, and what other programs make of them.

`python -m tests.analysis.validated` writes them as CSV, which `validated.R` reads.
"""

import sys

import numpy as np
import pandas as pd
from scipy.special import expit


def predictions():
    """The risks are too high and too extreme, by amounts that differ between sites."""
    random = np.random.RandomState(0)
    site = np.repeat(np.arange(6), [150, 250, 300, 200, 400, 300])
    x, level, slope = random.normal(-1, 1.3, len(site)), random.normal(-0.6, 0.5, 6), np.linspace(0.4, 1.2, 6)
    y = random.random_sample(len(site)) < expit(level[site] + slope[site] * x)
    score = expit(0.7 * x + random.normal(-0.5, 0.8, len(site))).round(2).clip(0.01)
    return pd.DataFrame({"site": site, "y": y.astype(int), "risk": expit(x), "score": score})


if __name__ == "__main__":
    predictions().to_csv(sys.stdout, index=False)
