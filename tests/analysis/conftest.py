import numpy as np
import pytest

from tests.analysis.stores import fill
from tests.support import bits, small_job


@pytest.fixture(scope="session")
def binary(tmp_path_factory):
    """A full cross in two repeats. The SVM's scores are not probabilities, and k-NN's are often tied."""
    grid = {
        "extractors": "none, pca(n_components=2)",
        "oversamplers": "none, smote",
        "classifiers": "knn, svm",
    }
    return fill(tmp_path_factory.mktemp("binary"), small_job(data=bits(61), folds=4, repeats=2, **grid))


@pytest.fixture(scope="session")
def several(tmp_path_factory):
    X, y = bits(70, minority=0.4)
    labels = np.where(y, np.where(X[:, 3], "it's", "b"), "c")
    grid = {"oversamplers": "none, random_over", "classifiers": "knn, naive_bayes", "repeats": 2}
    return fill(tmp_path_factory.mktemp("several"), small_job(data=(X, labels), **grid))


@pytest.fixture(scope="session")
def grouped_job():
    """The rare class is in three groups, so at least one of the four folds lacks it."""
    grid = {"oversamplers": "none, random_over", "classifiers": "knn, naive_bayes", "repeats": 2}
    return small_job(data=bits(72, minority=0.25), groups=np.arange(72) // 6, folds=4, **grid)


@pytest.fixture(scope="session")
def grouped(tmp_path_factory, grouped_job):
    return fill(tmp_path_factory.mktemp("grouped"), grouped_job)
