"""How a methods paragraph names each method, and the papers that it cites."""

from typing import NamedTuple


class Description(NamedTuple):
    name: str
    paper: str | None = None
    # The parameters whose defaults a reader would ask for.
    settings: tuple[str, ...] = ()


DESCRIPTIONS = {
    "pca": Description("principal component analysis", None, ("n_components",)),
    "ica": Description("independent component analysis", "Hyvärinen 1999", ("n_components",)),
    "logistic_pca": Description("logistic PCA", "Landgraf and Lee 2020", ("m",)),
    "tsne": Description("t-SNE", "van der Maaten and Hinton 2008", ("n_components", "perplexity")),
    "umap": Description("UMAP", "McInnes et al. 2018", ("n_components", "n_neighbors", "min_dist")),
    "chi2": Description("selection by chi-squared", "Liu and Setiono 1995"),
    "infogain": Description("selection by information gain", "Quinlan 1986"),
    "correlation": Description("selection by correlation with the class"),
    "relieff": Description("selection by ReliefF", "Kononenko 1994", ("n_neighbors",)),
    "svm_rfe": Description("recursive feature elimination with a linear SVM", "Guyon et al. 2002"),
    "wrapper": Description("forward selection around C4.5", "Kohavi and John 1997"),
    "smote": Description("SMOTE", "Chawla et al. 2002", ("k_neighbors",)),
    "adasyn": Description("ADASYN", "He et al. 2008", ("n_neighbors",)),
    "borderline": Description("Borderline-SMOTE", "Han et al. 2005", ("k_neighbors",)),
    "safe_level": Description("Safe-Level SMOTE", "Bunkhumpornpat et al. 2009", ("k_neighbors",)),
    "rsls": Description(
        "Relocating Safe-Level SMOTE", "Siriseriwan and Sinapiromsaran 2016", ("k_neighbors",)
    ),
    "dbsmote": Description("DBSMOTE", "Bunkhumpornpat et al. 2012"),
    "ans": Description("Adaptive Neighbour SMOTE", "Siriseriwan and Sinapiromsaran 2017"),
    "smoten": Description("SMOTE-N", "Chawla et al. 2002", ("k_neighbors",)),
    "random_over": Description("random oversampling"),
    "resample": Description("bootstrap resampling", None, ("bias",)),
    "spread_subsample": Description("random undersampling", None, ("spread",)),
    "class_balancer": Description("row weights that balance the classes"),
    "knn": Description("k nearest neighbours", "Cover and Hart 1967", ("n_neighbors",)),
    "c45": Description("C4.5 decision tree", "Quinlan 1993", ("confidence",)),
    "rf": Description("random forest", "Breiman 2001", ("n_estimators",)),
    "svm": Description("support vector machine", "Cortes and Vapnik 1995", ("kernel", "C")),
    "logistic": Description("logistic regression", None, ("C",)),
    "naive_bayes": Description("naive Bayes"),
    "boosting": Description("gradient boosting", "Friedman 2001", ("max_iter",)),
}

_JMLR = "Journal of Machine Learning Research"
PAPERS = {
    "Breiman 2001": "Random forests. Machine Learning 45.",
    "Bunkhumpornpat et al. 2009": "Safe-Level-SMOTE: safe-level-synthetic minority over-sampling technique "
    "for handling the class imbalanced problem. PAKDD.",
    "Bunkhumpornpat et al. 2012": "DBSMOTE: density-based synthetic minority over-sampling technique. "
    "Applied Intelligence 36.",
    "Chawla et al. 2002": "SMOTE: synthetic minority over-sampling technique. "
    "Journal of Artificial Intelligence Research 16.",
    "Cortes and Vapnik 1995": "Support-vector networks. Machine Learning 20.",
    "Cover and Hart 1967": "Nearest neighbor pattern classification. "
    "IEEE Transactions on Information Theory 13.",
    "Demšar 2006": f"Statistical comparisons of classifiers over multiple data sets. {_JMLR} 7.",
    "Friedman 2001": "Greedy function approximation: a gradient boosting machine. Annals of Statistics 29.",
    "Guyon et al. 2002": "Gene selection for cancer classification using support vector machines. "
    "Machine Learning 46.",
    "Han et al. 2005": "Borderline-SMOTE: a new over-sampling method in imbalanced data sets learning. ICIC.",
    "He et al. 2008": "ADASYN: adaptive synthetic sampling approach for imbalanced learning. IJCNN.",
    "Holm 1979": "A simple sequentially rejective multiple test procedure. "
    "Scandinavian Journal of Statistics 6.",
    "Hyvärinen 1999": "Fast and robust fixed-point algorithms for independent component analysis. "
    "IEEE Transactions on Neural Networks 10.",
    "Kohavi and John 1997": "Wrappers for feature subset selection. Artificial Intelligence 97.",
    "Kononenko 1994": "Estimating attributes: analysis and extensions of RELIEF. ECML.",
    "Landgraf and Lee 2020": "Dimensionality reduction for binary data through the projection of natural "
    "parameters. Journal of Multivariate Analysis 180.",
    "Liu and Setiono 1995": "Chi2: feature selection and discretization of numeric attributes. ICTAI.",
    "McInnes et al. 2018": "UMAP: uniform manifold approximation and projection for dimension reduction. "
    "arXiv:1802.03426.",
    "Nadeau and Bengio 2003": "Inference for the generalization error. Machine Learning 52.",
    "Nogueira et al. 2018": f"On the stability of feature selection algorithms. {_JMLR} 18.",
    "Pedregosa et al. 2011": f"Scikit-learn: machine learning in Python. {_JMLR} 12.",
    "Quinlan 1986": "Induction of decision trees. Machine Learning 1.",
    "Quinlan 1993": "C4.5: Programs for Machine Learning. Morgan Kaufmann.",
    "Siriseriwan and Sinapiromsaran 2016": "The effective redistribution for imbalance dataset: relocating "
    "safe-level SMOTE with minority outcast handling. Chiang Mai Journal of Science 43.",
    "Siriseriwan and Sinapiromsaran 2017": "Adaptive neighbor synthetic minority oversampling technique "
    "under 1NN outcast handling. Songklanakarin Journal of Science and Technology 39.",
    "Tsamardinos et al. 2018": "Bootstrapping the out-of-sample predictions for efficient and accurate "
    "cross-validation. Machine Learning 107.",
    "van der Maaten and Hinton 2008": f"Visualizing data using t-SNE. {_JMLR} 9.",
    "Vickers and Elkin 2006": "Decision curve analysis: a novel method for evaluating prediction models. "
    "Medical Decision Making 26.",
}
