import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics
from sklearn.linear_model import LogisticRegression

from binfeat_dask.metrics.probabilities import logistic_line
from binfeat_dask.metrics.scores import STORED, measure, of_counts


def scikit_learns(y_true, y_pred, scores, positive, average="macro"):
    """Every metric, for class codes and a column of scores for each class."""
    classes = np.arange(scores.shape[1])
    judged = classes if positive is None else [positive]
    truth, judged_scores = y_true[:, None] == judged, scores[:, judged]
    options = {"labels": judged, "average": average, "zero_division": np.nan}
    precision, recall, f1, _ = metrics.precision_recall_fscore_support(y_true, y_pred, **options)
    (tn, fp), _ = metrics.multilabel_confusion_matrix(y_true, y_pred, labels=judged).transpose(1, 2, 0)
    return {
        "accuracy": metrics.accuracy_score(y_true, y_pred),
        "balanced_accuracy": metrics.balanced_accuracy_score(y_true, y_pred),
        "sensitivity": recall,
        "specificity": np.mean(tn / (tn + fp)) if average == "macro" else tn.sum() / (tn + fp).sum(),
        "precision": precision,
        "f1": f1,
        "mcc": metrics.matthews_corrcoef(y_true, y_pred),
        "roc_auc": metrics.roc_auc_score(truth.squeeze(), judged_scores.squeeze(), average=average),
        "average_precision": metrics.average_precision_score(
            truth.squeeze(), judged_scores.squeeze(), average=average
        ),
        "brier": metrics.mean_squared_error(truth, judged_scores),
    }


@given(st.integers(0, 10**6), st.sampled_from([(2, 0), (2, 1), (3, None), (5, None)]), st.integers(0, 40))
def test_every_metric_is_scikit_learns_also_with_tied_scores(seed, classes, n_more):
    random, (n_classes, positive) = np.random.default_rng(seed), classes
    y_true, y_pred = (
        random.permutation([*range(n_classes), *random.integers(n_classes, size=n_more)]) for _ in "ab"
    )
    scores = random.dirichlet(np.ones(n_classes), len(y_true)).round(1)
    found = measure(y_true, y_pred, scores, True, positive)
    assert {name: found[name] for name in STORED} == pytest.approx(
        scikit_learns(y_true, y_pred, scores, positive)
    )
    confusion = np.reshape(found["confusion"], (n_classes, -1))
    assert (confusion == metrics.confusion_matrix(y_true, y_pred)).all()
    micro = of_counts(confusion, positive, micro=True) | {
        name: found[f"{name}_micro"] for name in ("roc_auc", "average_precision")
    }
    expected = scikit_learns(y_true, y_pred, scores, positive, "micro")
    assert micro == pytest.approx({name: expected[name] for name in micro})


def test_a_fold_without_the_positive_class_leaves_its_metrics_undefined():
    found = measure(np.zeros(3, int), np.zeros(3, int), np.tile([0.9, 0.1], (3, 1)), False, 1)
    assert {name for name in STORED if not np.isnan(found[name])} == {"accuracy", "specificity"}


@pytest.mark.parametrize("penalty", [0.1, 1])
def test_the_curve_of_risks_is_found_where_a_tree_all_but_parts_a_rare_class(penalty):
    x = np.repeat([-0.21, 3.14, 3.14, 3.29, 3.29, 5.4, 5.4], sizes := [826, 5, 1, 7, 2, 20, 3])
    truth = np.repeat([0, 1, 0, 1, 0, 1, 0], sizes).astype(bool)
    slope, (intercept,) = logistic_line(truth, x, np.zeros(len(x), int), penalty)
    theirs = LogisticRegression(C=1 / penalty, tol=1e-10, max_iter=1000).fit(x[:, None], truth)
    assert (slope, intercept) == pytest.approx((theirs.coef_.item(), theirs.intercept_.item()), abs=1e-4)
