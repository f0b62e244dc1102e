"""Unpenalised odds ratios with Wald's 95% intervals, on rows that had no say in the choice of the terms."""

import numpy as np
import pandas as pd
from scipy.special import ndtri, stdtrit

from binfeat_dask.analysis.intervals import FEWEST_CASES, FEWEST_GROUPS
from binfeat_dask.data.dataset import Dataset
from binfeat_dask.methods.numerics.ridge import RidgeFit
from binfeat_dask.model.additive import added_by
from binfeat_dask.model.effects import Effect

_CASES_A_TERM = 5
# On a standardised term. A larger one shows that it parts the classes, or repeats other terms.
_LARGEST_ERROR = 30


def obstacle(data: Dataset, n_terms: int) -> str:
    """Why these rows cannot give intervals, if they cannot."""
    is_rare = data.y == np.bincount(data.y, minlength=2).argmin()
    if is_rare.sum() < (needed := max(FEWEST_CASES, _CASES_A_TERM * n_terms)):
        return f"{is_rare.sum():,} cases, and these terms need {needed:,}"
    if len(np.unique(data.group_codes[is_rare])) < FEWEST_GROUPS:
        return f"cases in under {FEWEST_GROUPS} groups"
    return ""


def unpenalised(data: Dataset, terms: dict[int, Effect], fillings: np.ndarray) -> pd.DataFrame:
    """By the terms' keys. With groups, an error is the larger of the model's and the cluster-robust one."""
    X = np.column_stack(
        [added_by(effect._replace(weight=1.0), data.X, fillings) for effect in terms.values()]
    )
    scale = np.where(np.ptp(X, axis=0) > 0, X.std(axis=0), 1)
    truth = data.y == data.classes.index(str(data.positive))
    fit = RidgeFit.of((X - X.mean(axis=0)) / scale, truth, np.ones(len(X)), 0)
    covariance, reach = np.linalg.inv(fit.information), ndtri(0.975)
    variances = np.abs(covariance.diagonal())
    if data.groups:
        pulls = pd.DataFrame(fit.design @ covariance * fit.errors[:, None]).groupby(data.group_codes).sum()
        variances = np.maximum(variances, (pulls**2).sum().to_numpy() * len(pulls) / (len(pulls) - 1))
        reach = stdtrit(len(pulls) - 1, 0.975)
    errors = np.sqrt(variances[1:])
    ends = (fit.coefficients[1:] + np.outer([0, -reach, reach], errors)) / scale
    ratios = np.exp(np.where(errors < _LARGEST_ERROR, ends, np.nan).clip(max=700))
    return pd.DataFrame(ratios.T, list(terms), ["unpenalised_odds_ratio", "low", "high"])
