"""The grids that a job can name. Importing this imports no method."""

from typing import NamedTuple

from binfeat_dask.methods.registry import NONE, STUDY_1, Axis


class Grid(NamedTuple):
    # Extractors, oversamplers and classifiers, as the command line writes them.
    axes: tuple[str, ...]
    # Where the job sets none, and the data allows so many.
    folds: int = 10


_TUNED_CLASSIFIERS = (
    "elastic_net(penalty=[0.25, 0.125, 0.0625])",
    "elastic_net(l1_ratio=0.9, penalty=[0.125, 0.0625])",
    "kernel_logistic(kernel=rbf, C=[2, 10])",
    "kernel_logistic(kernel=rbf, C=0.3, balanced=true)",
    "kernel_logistic(kernel=tanimoto, C=2)",
    "kernel_logistic(kernel=linear, C=0.5)",
    "kernel_logistic(weighting=relevance, kernel=tanimoto, C=[2, 10])",
    "kernel_logistic(weighting=relevance, kernel=rbf, C=1, balanced=true)",
    "kernel_logistic(weighting=relevance, kernel=linear, C=0.5)",
    "risk_forest(min_samples_leaf=[1, 4])",
    "risk_forest(min_samples_leaf=5, balanced=true)",
    "lightgbm(leaves=6, random_cuts=true, subsample=1, rounds=[100, 250])",
    "lightgbm(leaves=16, rounds=200)",
    "lightgbm(leaves=12, max_features=0.7, learning_rate=0.06, rounds=[60, 150])",
)
_STUDY_2_SELECTORS = (
    f"{name}(k=[11, 23, 34, 44], fit_on=[original, resampled])"
    for name in ("chi2", "infogain", "correlation", "relieff", "svm_rfe", "wrapper")
)
_STUDY_2_RESAMPLERS = (
    "none, resample, spread_subsample, class_balancer, resample(bias=0), spread_subsample(spread=0)"
)

DEFAULT, TUNED, STUDY1 = "default", "tuned", "study1"
GRIDS = {
    TUNED: Grid((NONE, NONE, ", ".join(_TUNED_CLASSIFIERS)), folds=5),
    STUDY1: Grid(tuple(", ".join(STUDY_1[axis]) for axis in Axis)),
    "study2": Grid((", ".join(_STUDY_2_SELECTORS), _STUDY_2_RESAMPLERS, "c45, rf")),
}
CONTROLS = ("logistic(class_weight=balanced)", "rf(threshold=prevalence)", "boosting(threshold=prevalence)")


def named_grids(name: str | None, names_an_axis: bool, controls: bool | None) -> list[Grid]:
    """Those from which a job takes the axes that it does not give, in the order in which they run."""
    if name in GRIDS:
        return [GRIDS[name]]
    # The tuned models are plain pipelines too, so they go where the controls are refused.
    is_study = names_an_axis or (name is None and controls is False)
    return [GRIDS[STUDY1]] if is_study else [GRIDS[TUNED], GRIDS[STUDY1]]
