"""The papers that a methods paragraph may cite: those of the statistics, and each method's own."""

from binfeat_dask.data.sample_size import CITATION
from binfeat_dask.methods.registry import METHODS

PAPERS = {
    "Debray et al. 2017": "A guide to systematic review and meta-analysis of prediction model "
    "performance. BMJ 356.",
    "DeLong et al. 1988": "Comparing the areas under two or more correlated receiver operating "
    "characteristic curves: a nonparametric approach. Biometrics 44.",
    "Riley et al. 2020": CITATION.partition("2020. ")[2],
    "Demšar 2006": "Statistical comparisons of classifiers over multiple data sets. Journal of "
    "Machine Learning Research 7.",
    "Higgins et al. 2009": "A re-evaluation of random-effects meta-analysis. Journal of the Royal "
    "Statistical Society A 172.",
    "Holm 1979": "A simple sequentially rejective multiple test procedure. Scandinavian "
    "Journal of Statistics 6.",
    "Nadeau and Bengio 2003": "Inference for the generalization error. Machine Learning 52.",
    "Nogueira et al. 2018": "On the stability of feature selection algorithms. Journal of Machine "
    "Learning Research 18.",
    "Pedregosa et al. 2011": "Scikit-learn: machine learning in Python. Journal of Machine Learning "
    "Research 12.",
    "Tsamardinos et al. 2018": "Bootstrapping the out-of-sample predictions for efficient and accurate "
    "cross-validation. Machine Learning 107.",
    "Vickers and Elkin 2006": "Decision curve analysis: a novel method for evaluating prediction models. "
    "Medical Decision Making 26.",
} | {
    method.cited_as: method.citation.removeprefix(f"{method.cited_as}. ")
    for method in METHODS.values()
    if method.citation
}
