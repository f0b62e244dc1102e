"""The methods that a job can name. Importing this imports none of them."""

import hashlib
import inspect
import sys
from dataclasses import dataclass
from enum import StrEnum
from functools import cache, partial
from importlib import import_module
from typing import Any

from binfeat_dask.errors import InputError, suggest

NONE = "none"


class Axis(StrEnum):
    EXTRACTOR = "extractor"
    OVERSAMPLER = "oversampler"
    CLASSIFIER = "classifier"


@dataclass(frozen=True)
class Method:
    name: str
    axis: Axis
    path: str
    description: str = ""
    # Raise it when the method's results change, so that no store mixes the two.
    version: str = "1"
    # Takes categories as codes and numbers unscaled.
    takes_codes: bool = False
    # Ranks the columns, and a grid keeps the first `k`.
    selects: bool = False
    # Ranks only as far as `k`.
    stops_at_k: bool = False
    plug_in: bool = False

    @property
    def estimator(self) -> type:
        return _estimator(self)

    @property
    def defaults(self) -> dict[str, Any]:
        """The parameters that the estimator names."""
        return _defaults(self.estimator)


@cache
def _estimator(method: Method) -> type:
    module, _, name = method.path.rpartition(".")
    # Unlike import_module, this is seen by the clock of a time limit, which it stops.
    estimator = getattr(__import__(module, fromlist=[name]), name)
    if method.plug_in and (found := _plug_in_version(estimator)) != method.version:
        raise ImportError(f"this worker has version {found} of it, and the job has {method.version}")
    return estimator


@cache
def _defaults(estimator: type) -> dict[str, Any]:
    parameters = inspect.signature(estimator).parameters.values()
    return {p.name: p.default for p in parameters if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)}


def _listed(axis: Axis, name: str, path: str, description: str, **traits: Any) -> Method:
    return Method(
        name, axis, f"{__package__}.{path}" if path.startswith("_") else path, description, **traits
    )


_extractor = partial(_listed, Axis.EXTRACTOR)
_selector = partial(_extractor, takes_codes=True, selects=True)
_oversampler = partial(_listed, Axis.OVERSAMPLER)
_resampler = partial(_oversampler, takes_codes=True)
_classifier = partial(_listed, Axis.CLASSIFIER)

_METHODS = [
    _extractor("pca", "_linear.PrincipalComponents", "principal components"),
    _extractor("ica", "_linear.IndependentComponents", "independent components"),
    _extractor("tsne", "_maps.TSNEMap", "t-SNE", version="2"),
    _extractor("umap", "_maps.UMAPMap", "UMAP", version="3"),
    _extractor("logistic_pca", "_logistic_pca.LogisticComponents", "logistic PCA, for 0/1 columns"),
    _selector("chi2", "_filters.ChiSquaredSelector", "selects by chi-squared"),
    _selector("infogain", "_filters.InfoGainSelector", "selects by information gain"),
    _selector("correlation", "_filters.CorrelationSelector", "selects by correlation with the class"),
    _selector("relieff", "_relieff.ReliefFSelector", "selects by ReliefF"),
    _selector("svm_rfe", "_svm_rfe.SVMRFESelector", "selects by eliminating a linear SVM's least weights"),
    _selector("wrapper", "_wrapper.WrapperSelector", "selects forward, around C4.5", stops_at_k=True),
    _oversampler("smote", "_guarded.GuardedSMOTE", "SMOTE"),
    _oversampler("adasyn", "_guarded.GuardedADASYN", "ADASYN"),
    _oversampler("borderline", "_guarded.GuardedBorderlineSMOTE", "Borderline-SMOTE"),
    _oversampler("safe_level", "_safe_level.SafeLevelSMOTE", "Safe-Level SMOTE"),
    _oversampler("rsls", "_safe_level.RelocatingSafeLevelSMOTE", "Relocating Safe-Level SMOTE"),
    _oversampler("dbsmote", "_dbsmote.DBSMOTE", "density-based SMOTE"),
    _oversampler("ans", "_ans.AdaptiveNeighborSMOTE", "Adaptive Neighbour SMOTE"),
    _resampler("random_over", "_guarded.GuardedRandomOverSampler", "copies of random rows"),
    _resampler("smoten", "_smoten.NominalSMOTE", "SMOTE-N, for 0/1 columns and categories"),
    _resampler("resample", "_resamplers.Resample", "a bootstrap, balanced unless bias=0"),
    _resampler("spread_subsample", "_resamplers.SpreadSubsample", "random undersampling"),
    _resampler("class_balancer", "_resamplers.ClassBalancer", "row weights that balance the classes"),
    _classifier("knn", "_knn.NearestNeighborsClassifier", "k nearest neighbours, ties shared"),
    _classifier("c45", "_c45.C45Classifier", "C4.5, as Weka's J48", takes_codes=True),
    _classifier("rf", "_forest.ForestClassifier", "random forest"),
    _classifier("svm", "_svm.SupportVectorClassifier", "support vector machine", version="3"),
    _classifier("logistic", "_logistic.LogisticClassifier", "logistic regression"),
    _classifier("naive_bayes", "_naive_bayes.NaiveBayesClassifier", "naive Bayes, Bernoulli on 0/1 columns"),
    _classifier("boosting", "_boosting.BoostingClassifier", "histogram gradient boosting"),
]
METHODS = {method.name: method for method in _METHODS}

STUDY_1 = {
    Axis.EXTRACTOR: (NONE, "pca", "ica", "tsne", "umap"),
    Axis.OVERSAMPLER: (NONE, "smote", "adasyn", "borderline", "safe_level", "rsls", "dbsmote", "ans"),
    Axis.CLASSIFIER: ("knn", "c45", "rf", "svm"),
}

_NEEDED = {
    Axis.EXTRACTOR: ("fit", "transform"),
    Axis.OVERSAMPLER: ("fit_resample",),
    Axis.CLASSIFIER: ("fit", "predict"),
}


def find_method(name: str, axis: Axis) -> Method:
    """One of ours by its name, or any estimator class by its import path."""
    if "." in name:
        return _plug_in(name, axis)
    method = METHODS.get(name)
    if method is None:
        names = [method.name for method in _METHODS if method.axis == axis]
        choices = suggest(name, names if axis == Axis.CLASSIFIER else [NONE, *names])
        raise InputError(f"there is no {axis} {name!r}. {choices} Any other class goes by its import path.")
    if method.axis != axis:
        raise InputError(f"{name!r} is not among the {axis}s; list it under {method.axis}s.")
    return method


def _plug_in(path: str, axis: Axis) -> Method:
    module_name, _, name = path.rpartition(".")
    if module_name == "__main__":
        raise InputError(f"workers cannot import {path!r}. Move the class to a module of its own.")
    try:
        module = import_module(module_name)
    except Exception as error:
        raise InputError(
            f"cannot import {module_name!r} for the {axis} {path!r}: {error}. "
            "Install it, put its folder on PYTHONPATH, or fix the name."
        ) from error
    estimator = getattr(module, name, None)
    if not isinstance(estimator, type):
        classes = [other for other in dir(module) if other[:1].isupper()]
        raise InputError(f"{module_name} has no class {name!r}. {suggest(name, classes)}")
    if absent := [needed for needed in _NEEDED[axis] if not hasattr(estimator, needed)]:
        raise InputError(f"{path} has no {absent[0]}() method, which every {axis} needs. Name another class.")
    return Method(path, axis, path, version=_plug_in_version(estimator), plug_in=True)


def _plug_in_version(estimator: type) -> str:
    """The release of the class's package, and a digest of its source, which its author may be editing."""
    release = getattr(sys.modules[estimator.__module__.partition(".")[0]], "__version__", "0")
    try:
        source = inspect.getsource(estimator)
    except (OSError, TypeError):
        return str(release)
    return f"{release}+{hashlib.sha256(source.encode()).hexdigest()[:8]}"
