"""The methods that a job can name. Importing this imports none of them."""

import inspect
import re
from dataclasses import dataclass
from enum import StrEnum
from functools import cache, partial
from importlib import import_module
from typing import Any, ClassVar

from binfeat_dask.errors import InputError, suggest

NONE = "none"
# By module. Given labels, their maps would draw the classes apart in the training rows alone.
MAP_LIBRARIES = {"umap": "umap-learn", "openTSNE": "openTSNE"}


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
    # Its paper: the authors and year, a full stop, and the rest of the reference.
    citation: str = ""
    # What a report's methods paragraph calls it, where the description will not do.
    title: str = ""
    # The defaults that the paragraph gives. They are spelled out so that a report need not import the method.
    reported: tuple[str, ...] = ()
    # A package that the paragraph credits only if this method ran.
    library: str = ""
    # Raise it when the method's results change, so that no store mixes the two.
    version: str = "1"
    # Takes categories as codes and numbers unscaled.
    takes_codes: bool = False
    # Its fitted model is read in the user's units, so an oversampler's new rows are put back into those.
    needs_units: bool = False
    # Has the settings `include` and `exclude`, which name columns that it must and must not choose.
    is_steered: bool = False
    # Ranks the columns, and a grid keeps the first `k`.
    selects: bool = False
    # Ranks only as far as `k`.
    stops_at_k: bool = False
    # If not, it is fitted without them.
    takes_labels: bool = True
    # Once fitted, it holds training rows, which whoever is given the model can read.
    keeps_training_rows: bool = False
    # A parameter and the value with which its stages hold none, although the estimator does.
    exports_no_rows_with: tuple[str, str] | None = None
    # Lays out the training rows as a picture, which is slow.
    draws_map: bool = False
    # One of the tuned grid's. Unless set otherwise, it is told of gaps and calls a class from its prevalence.
    is_tuned_member: bool = False
    # Its weight in an ensemble before any row is seen. All other pipelines together have a weight of 1.
    prior_weight: float = 1
    # Settings with which it fits far sooner and relies on the same columns.
    rough_settings: tuple[tuple[str, Any], ...] = ()
    # The parameters for all of whose values one fit serves, through its `fit_together`.
    path_parameters: tuple[str, ...] = ()
    # A grid that chose it for the user leaves it out of a table with more rows.
    most_rows: float = float("inf")
    plug_in: ClassVar[bool] = False

    def exports_rows(self, parameters: dict[str, Any]) -> bool:
        return self.keeps_training_rows and self.exports_no_rows_with not in [*parameters.items()]

    @property
    def in_words(self) -> str:
        return self.title or self.description

    @property
    def cited_as(self) -> str:
        """The authors and year."""
        return re.split(r"(?<=\d{4})\. ", self.citation)[0]

    @property
    def estimator(self) -> type:
        module, _, name = self.path.rpartition(".")
        return getattr(import_module(module), name)

    @property
    def defaults(self) -> dict[str, Any]:
        return defaults_of(self.estimator)


@cache
def defaults_of(estimator: type) -> dict[str, Any]:
    """The parameters that it names."""
    parameters = inspect.signature(estimator).parameters.values()
    return {p.name: p.default for p in parameters if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)}


def _listed(axis: Axis, folder: str, name: str, path: str, *words: Any, **traits: Any) -> Method:
    return Method(name, axis, f"{__package__}.{folder}.{path}", *words, **traits)


_extractor = partial(_listed, Axis.EXTRACTOR, "extractors", takes_labels=False)
_map = partial(_extractor, draws_map=True, keeps_training_rows=True)
_selector = partial(_listed, Axis.EXTRACTOR, "selectors", takes_codes=True, selects=True)
_oversampler = partial(_listed, Axis.OVERSAMPLER, "samplers")
_resampler = partial(_oversampler, takes_codes=True)
_classifier = partial(_listed, Axis.CLASSIFIER, "classifiers")
_member = partial(_classifier, is_tuned_member=True)

_METHODS = [
    _extractor(
        "pca",
        "pca.PrincipalComponents",
        "principal components",
        title="principal component analysis",
        reported=("n_components=0.95",),
    ),
    _extractor(
        "ica",
        "ica.IndependentComponents",
        "independent components",
        "Hyvärinen 1999. Fast and robust fixed-point algorithms for independent component analysis. IEEE "
        "Transactions on Neural Networks 10.",
        title="independent component analysis",
        reported=("n_components=0.95",),
    ),
    _map(
        "tsne",
        "tsne.TSNEMap",
        "t-SNE",
        "van der Maaten and Hinton 2008. Visualizing data using t-SNE. Journal of Machine Learning "
        "Research 9.",
        reported=("n_components=2", "perplexity=30"),
        library="openTSNE",
        version="3",
    ),
    _map(
        "umap",
        "umap.UMAPMap",
        "UMAP",
        "McInnes et al. 2018. UMAP: uniform manifold approximation and projection for dimension reduction. "
        "arXiv:1802.03426.",
        reported=("n_components=2", "n_neighbors=15", "min_dist=0.1"),
        version="4",
    ),
    _extractor(
        "logistic_pca",
        "logistic_pca.LogisticComponents",
        "logistic PCA, for 0/1 columns",
        "Landgraf and Lee 2020. Dimensionality reduction for binary data through the projection of natural "
        "parameters. Journal of Multivariate Analysis 180.",
        title="logistic PCA",
        reported=("m=4",),
    ),
    _selector(
        "chi2",
        "chi2.ChiSquaredSelector",
        "selects by chi-squared",
        "Liu and Setiono 1995. Chi2: feature selection and discretization of numeric attributes. ICTAI.",
        title="selection by chi-squared",
    ),
    _selector(
        "infogain",
        "infogain.InfoGainSelector",
        "selects by information gain",
        "Quinlan 1986. Induction of decision trees. Machine Learning 1.",
        title="selection by information gain",
    ),
    _selector(
        "correlation",
        "correlation.CorrelationSelector",
        "selects by correlation with the class",
        title="selection by correlation with the class",
    ),
    _selector(
        "relieff",
        "relieff.ReliefFSelector",
        "selects by ReliefF",
        "Kononenko 1994. Estimating attributes: analysis and extensions of RELIEF. ECML.",
        title="selection by ReliefF",
        reported=("n_neighbors=10",),
    ),
    _selector(
        "svm_rfe",
        "svm_rfe.SVMRFESelector",
        "selects by dropping the columns that a linear SVM relies on least",
        "Guyon et al. 2002. Gene selection for cancer classification using support vector machines. Machine"
        " Learning 46.",
        title="recursive feature elimination with a linear SVM",
    ),
    _selector(
        "wrapper",
        "wrapper.WrapperSelector",
        "selects by adding, one at a time, the column that most helps a C4.5 tree",
        "Kohavi and John 1997. Wrappers for feature subset selection. Artificial Intelligence 97.",
        title="forward selection around C4.5",
        stops_at_k=True,
    ),
    _selector(
        "forward",
        "forward.ForwardSelector",
        "selects by adding, one at a time, the column that most helps a logistic regression",
        title="forward selection by ridge logistic regression",
        stops_at_k=True,
        is_steered=True,
    ),
    _oversampler(
        "smote",
        "smote.GuardedSMOTE",
        "SMOTE",
        "Chawla et al. 2002. SMOTE: synthetic minority over-sampling technique. Journal of Artificial "
        "Intelligence Research 16.",
        reported=("k_neighbors=5",),
    ),
    _oversampler(
        "adasyn",
        "adasyn.GuardedADASYN",
        "ADASYN",
        "He et al. 2008. ADASYN: adaptive synthetic sampling approach for imbalanced learning. IJCNN.",
        reported=("n_neighbors=5",),
    ),
    _oversampler(
        "borderline",
        "borderline.GuardedBorderlineSMOTE",
        "Borderline-SMOTE",
        "Han et al. 2005. Borderline-SMOTE: a new over-sampling method in imbalanced data sets learning. "
        "ICIC.",
        reported=("k_neighbors=5",),
    ),
    _oversampler(
        "safe_level",
        "safe_level.SafeLevelSMOTE",
        "Safe-Level SMOTE",
        "Bunkhumpornpat et al. 2009. Safe-Level-SMOTE: safe-level-synthetic minority over-sampling "
        "technique for handling the class imbalanced problem. PAKDD.",
        reported=("k_neighbors=5",),
    ),
    _oversampler(
        "rsls",
        "rsls.RelocatingSafeLevelSMOTE",
        "Relocating Safe-Level SMOTE",
        "Siriseriwan and Sinapiromsaran 2016. The effective redistribution for imbalance dataset: "
        "relocating safe-level SMOTE with minority outcast handling. Chiang Mai Journal of Science 43.",
        reported=("k_neighbors=5",),
    ),
    _oversampler(
        "dbsmote",
        "dbsmote.DBSMOTE",
        "density-based SMOTE",
        "Bunkhumpornpat et al. 2012. DBSMOTE: density-based synthetic minority over-sampling technique. "
        "Applied Intelligence 36.",
        title="DBSMOTE",
    ),
    _oversampler(
        "ans",
        "ans.AdaptiveNeighborSMOTE",
        "Adaptive Neighbour SMOTE",
        "Siriseriwan and Sinapiromsaran 2017. Adaptive neighbor synthetic minority oversampling technique "
        "under 1NN outcast handling. Songklanakarin Journal of Science and Technology 39.",
    ),
    _resampler(
        "random_over",
        "random_over.GuardedRandomOverSampler",
        "copies of random rows",
        title="random oversampling",
    ),
    _resampler(
        "smoten",
        "smoten.NominalSMOTE",
        "SMOTE-N, for 0/1 columns and categories",
        "Chawla et al. 2002. SMOTE: synthetic minority over-sampling technique. Journal of Artificial "
        "Intelligence Research 16.",
        title="SMOTE-N",
        reported=("k_neighbors=5",),
    ),
    _resampler(
        "resample",
        "biased_draw.Resample",
        "draws rows with replacement, equally from each class unless bias=0",
        title="bootstrap resampling",
        reported=("bias=1.0",),
    ),
    _resampler(
        "spread_subsample",
        "spread_subsample.SpreadSubsample",
        "random undersampling",
        reported=("spread=1.0",),
    ),
    _resampler("class_balancer", "class_balancer.ClassBalancer", "row weights that balance the classes"),
    _classifier(
        "knn",
        "knn.NearestNeighborsClassifier",
        "k nearest neighbours; equally near ones share a vote",
        "Cover and Hart 1967. Nearest neighbor pattern classification. IEEE Transactions on Information "
        "Theory 13.",
        title="k nearest neighbours",
        reported=("n_neighbors=5",),
        keeps_training_rows=True,
    ),
    _classifier(
        "c45",
        "c45.C45Classifier",
        "the C4.5 decision tree, which Weka names J48",
        "Quinlan 1993. C4.5: Programs for Machine Learning. Morgan Kaufmann.",
        title="C4.5 decision tree",
        reported=("confidence=0.25",),
        takes_codes=True,
    ),
    _classifier(
        "rf",
        "forest.ForestClassifier",
        "random forest",
        "Breiman 2001. Random forests. Machine Learning 45.",
        reported=("n_estimators=500",),
    ),
    _classifier(
        "svm",
        "svm.SupportVectorClassifier",
        "support vector machine",
        "Cortes and Vapnik 1995. Support-vector networks. Machine Learning 20.",
        reported=("kernel=rbf", "C=1.0"),
        keeps_training_rows=True,
        exports_no_rows_with=("kernel", "linear"),
        version="3",
    ),
    _classifier("logistic", "logistic.LogisticClassifier", "logistic regression", reported=("C=1.0",)),
    _classifier(
        "naive_bayes",
        "naive_bayes.NaiveBayesClassifier",
        "naive Bayes, Bernoulli on 0/1 columns",
        title="naive Bayes",
    ),
    _classifier(
        "boosting",
        "boosting.BoostingClassifier",
        "histogram gradient boosting",
        "Friedman 2001. Greedy function approximation: a gradient boosting machine. Annals of Statistics 29.",
        title="gradient boosting",
        reported=("max_iter=100",),
    ),
    _member(
        "elastic_net",
        "elastic_net.ElasticNetClassifier",
        "penalised logistic regression, with smooth terms for numbers",
        "Friedman et al. 2010. Regularization paths for generalized linear models via coordinate descent. "
        "Journal of Statistical Software 33.",
        title="elastic-net logistic regression with linear splines",
        reported=("penalty=0.125", "l1_ratio=0.15"),
        path_parameters=("penalty",),
    ),
    _member(
        "kernel_logistic",
        "kernel_logistic.KernelLogisticClassifier",
        "kernel logistic regression: Tanimoto, RBF or linear",
        "Rasmussen and Williams 2006. Gaussian Processes for Machine Learning. MIT Press.",
        title="kernel logistic regression",
        reported=("kernel=tanimoto", "weighting=rarity", "C=2.0"),
        keeps_training_rows=True,
        exports_no_rows_with=("kernel", "linear"),
        path_parameters=("kernel", "C", "balanced"),
        prior_weight=3,
        most_rows=4000,
    ),
    _member(
        "risk_forest",
        "risk_forest.RiskForestClassifier",
        "random forest for the risk of a rare class",
        "Breiman 2001. Random forests. Machine Learning 45.",
        title="probability forest",
        version="2",
        rough_settings=(("n_estimators", 100),),
        reported=("n_estimators=500", "min_samples_leaf=4"),
        prior_weight=3,
    ),
    _member(
        "lightgbm",
        "light_boosting.LightBoostingClassifier",
        "gradient boosting by LightGBM",
        "Ke et al. 2017. LightGBM: a highly efficient gradient boosting decision tree. NeurIPS.",
        reported=("rounds=200", "learning_rate=0.04", "leaves=16"),
        library="lightgbm",
        path_parameters=("rounds",),
    ),
    _member(
        "points",
        "points.PointsClassifier",
        "a points score of at most k yes-or-no items, to add up by hand",
        "Paul et al. 2008. Preconditioning for feature selection and regression in high-dimensional "
        "problems. Annals of Statistics 36.",
        title="points score",
        reported=("k=8",),
        takes_codes=True,
        needs_units=True,
        path_parameters=("k",),
    ),
]
METHODS = {method.name: method for method in _METHODS}

STUDY_1 = {
    Axis.EXTRACTOR: (NONE, "pca", "ica", "tsne", "umap"),
    Axis.OVERSAMPLER: (NONE, "smote", "adasyn", "borderline", "safe_level", "rsls", "dbsmote", "ans"),
    Axis.CLASSIFIER: ("knn", "c45", "rf", "svm"),
}


def find_method(name: str, axis: Axis) -> Method:
    method = METHODS.get(name)
    if method is None:
        names = [method.name for method in _METHODS if method.axis == axis]
        choices = suggest(name, names if axis == Axis.CLASSIFIER else [NONE, *names])
        raise InputError(f"there is no {axis} {name!r}. {choices} Any other class goes by its import path.")
    if method.axis != axis:
        raise InputError(f"{name!r} is not among the {axis}s; list it under {method.axis}s.")
    return method


def library_of(name: str) -> str:
    """Which of `MAP_LIBRARIES`, if any, a method or plug-in runs."""
    return METHODS[name].library if name in METHODS else MAP_LIBRARIES.get(name.partition(".")[0], "")
