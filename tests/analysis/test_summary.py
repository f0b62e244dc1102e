"""Stored metrics and summaries equal scikit-learn's on the stored predictions."""

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

from binfeat_dask import InputError
from binfeat_dask.analysis.names import find_pipeline, pipeline_name
from tests.analysis.stores import AXES, labelled_predictions

STORES = [("binary", "macro"), ("several", "macro"), ("several", "micro")]


def of_labels(rows, judged, average):
    y, called = rows["y_true"].to_numpy(str), rows["y_pred"].to_numpy(str)
    precision, recall, f1, _ = metrics.precision_recall_fscore_support(
        y, called, labels=judged, average="micro" if average == "micro" else None, zero_division=np.nan
    )
    negatives = metrics.multilabel_confusion_matrix(y, called, labels=judged)[:, 0]
    negatives = negatives.sum(axis=0, keepdims=True) if average == "micro" else negatives
    return {
        "accuracy": metrics.accuracy_score(y, called),
        "balanced_accuracy": metrics.balanced_accuracy_score(y, called),
        "mcc": metrics.matthews_corrcoef(y, called) if len(set(called)) > 1 else np.nan,
        "sensitivity": np.mean(recall),
        "specificity": np.mean(negatives[:, 0] / negatives.sum(axis=1)),
        "precision": np.mean(precision),
        "f1": np.mean(f1),
    }


def of_scores(rows, judged, average):
    truth = np.squeeze(rows["y_true"].to_numpy(str)[:, None] == judged)
    scores = np.stack(rows["scores"]) if len(judged) > 1 else rows["score"].to_numpy()
    is_svm = rows["classifier"].iloc[0] == "svm"
    return {
        "roc_auc": metrics.roc_auc_score(truth, scores, average=average),
        "average_precision": metrics.average_precision_score(truth, scores, average=average),
        "brier": np.nan if is_svm else metrics.brier_score_loss(truth.ravel(), scores.ravel()),
    }


def judged_classes(results):
    return [results.positives["data"]] if results.positives["data"] else list(results.cells["classes"][0])


def assert_row(row, expected):
    assert row[list(expected)].to_dict() == pytest.approx(expected, nan_ok=True)


@pytest.mark.parametrize("store", ["binary", "several"])
def test_stored_metrics_equal_scikit_learns(request, store):
    results = request.getfixturevalue(store)
    cells, judged = results.cells.set_index("cell_id"), judged_classes(results)
    for cell_id, rows in labelled_predictions(results).groupby("cell_id"):
        assert_row(cells.loc[cell_id], of_labels(rows, judged, "macro") | of_scores(rows, judged, "macro"))


@pytest.mark.parametrize(("store", "average"), STORES)
def test_counts_are_pooled_within_a_repeat_and_ranking_metrics_averaged_over_folds(request, store, average):
    results = request.getfixturevalue(store)
    summary, judged = results.summary(average=average).set_index(AXES), judged_classes(results)
    for labels, rows in labelled_predictions(results).groupby(AXES):
        for measure, within in [(of_labels, "repeat"), (of_scores, "cell_id")]:
            found = pd.DataFrame(measure(part, judged, average) for _, part in rows.groupby(within))
            assert_row(summary.loc[labels], found.mean().to_dict())


def test_a_fold_that_lacks_a_class_still_adds_its_counts(grouped):
    assert grouped.cells["balanced_accuracy"].isna().any()
    summary = grouped.summary().set_index(AXES)
    for labels, rows in labelled_predictions(grouped).groupby(AXES):
        expected = metrics.balanced_accuracy_score(rows["y_true"], rows["y_pred"])
        assert summary.loc[labels, "balanced_accuracy"] == pytest.approx(expected)


def test_the_ranking_and_the_gain_follow_the_chosen_metric(binary):
    summary = binary.summary("accuracy+f1")
    total = (summary["accuracy"] + summary["f1"]).round(12)
    plain = total[(summary[AXES[:2]] == "none").all(axis=1)].set_axis(
        summary.loc[(summary[AXES[:2]] == "none").all(axis=1), "classifier"]
    )
    assert total.is_monotonic_decreasing
    assert summary["rank"].tolist() == list(range(1, 9))
    np.testing.assert_allclose(summary["gain"], total - summary["classifier"].map(plain), atol=1e-9)


def test_the_lowest_brier_score_wins_and_decision_values_get_no_rank(binary):
    summary = binary.summary("brier")
    assert summary["brier"].dropna().is_monotonic_increasing
    assert (summary["rank"].isna() == (summary["classifier"] == "svm")).all()


def test_a_pipeline_is_found_by_its_name_or_the_nearest_is_suggested():
    known = [("baseline(a+b, c)", "none", "logistic"), ("pca", "smote", "rf")]
    assert [find_pipeline(pipeline_name(labels), known) for labels in known] == known
    with pytest.raises(InputError, match=r"Did you mean 'pca\+smote\+rf'"):
        find_pipeline("pca+smot+rf", known)
