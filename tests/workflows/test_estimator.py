"""The delivered model keeps scikit-learn's contract."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.metrics import get_scorer
from sklearn.utils.estimator_checks import check_estimator

from binfeat_dask import PipelineClassifier
from tests.support import bits, small_job


def test_it_passes_scikit_learns_checks():
    checks = check_estimator(PipelineClassifier(classifier="naive_bayes"), on_skip=None)
    assert sum(check["status"] == "passed" for check in checks) > 40


@pytest.mark.parametrize(
    "labels", [["control", "MRSA"], [10, 9], [False, True], [2.0, 1.0], ["0", "1"]], ids=str
)
def test_labels_come_back_as_they_went_in_and_in_numpys_order(stored, labels):
    X, codes = bits(signal=0.7)
    table, y = pd.DataFrame(X).add_prefix("x"), np.array(labels)[codes]
    delivered = stored(small_job(data=(table, y), classifiers="logistic")).pipeline()
    for model, rows in [
        (delivered, table),
        (clone(delivered).fit(table, y), table),
        (clone(delivered).fit(X, y), X),
    ]:
        assert model.classes_.tolist() == np.unique(y).tolist()
        assert type(model.predict(rows).tolist()[0]) is type(labels[0])
        assert get_scorer("roc_auc")(model, rows, y) > 0.9
        assert model.score(rows, y) > 0.8
