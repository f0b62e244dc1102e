import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import balanced_accuracy_score, recall_score

from binfeat_dask import InputError, Job
from binfeat_dask.experiment.axes import parse_pipeline
from binfeat_dask.experiment.plan import plan_job
from binfeat_dask.experiment.splits import inner_splits
from binfeat_dask.experiment.tree import count_steps
from binfeat_dask.steps.cutoff import tune
from binfeat_dask.steps.values import Scored
from tests.support import bits, cells_of, evaluate, run_here, small_job

RARE = bits(200, minority=0.15)


def test_a_threshold_moves_the_calls_and_not_the_model():
    classifiers = "rf(n_estimators=30), rf(n_estimators=30, threshold=[prevalence, tuned, 0.1])"
    cells = run_here(small_job(data=RARE, classifiers=classifiers))
    plain, prevalence, tuned, fixed = cells["result"][:4]
    for moved in (prevalence, tuned, fixed):
        np.testing.assert_array_equal(moved.scores, plain.scores)
        assert moved.y_pred.sum() > plain.y_pred.sum()
    share = RARE[1][cells["cell"][0].place.split.train].mean()
    np.testing.assert_array_equal(prevalence.y_pred, plain.scores[:, 1] > share)
    np.testing.assert_array_equal(fixed.y_pred, plain.scores[:, 1] >= 0.1)


@pytest.mark.parametrize(
    ("oversampler", "settings"), [("smote", ""), ("class_balancer", ""), ("none", "class_weight=balanced, ")]
)
def test_the_prevalence_is_a_half_once_the_classes_are_balanced(oversampler, settings):
    classifier = f"sklearn.linear_model.LogisticRegression({settings}threshold=prevalence)"
    for result in run_here(small_job(data=RARE, oversamplers=oversampler, classifiers=classifier))["result"]:
        np.testing.assert_array_equal(result.y_pred, result.scores[:, 1] > 0.5)


@given(st.integers(0, 10_000), st.sampled_from(["threshold=tuned", "min_sensitivity=0.8"]))
def test_the_tuned_cut_is_the_best_of_all_cuts(seed, setting):
    random = np.random.default_rng(seed)
    y = np.arange(30) % 3 == 0
    score = (random.random(30) + 0.3 * y).round(1)
    step = parse_pipeline(["none", "none", f"svm({setting})"]).classifier
    cut = tune(step, 1, [y.astype(int)], Scored(y, np.column_stack([-score, score]))).score
    calls = [score >= other for other in np.unique(score)]
    if "tuned" in setting:
        best = max(balanced_accuracy_score(y, called) for called in calls)
        assert balanced_accuracy_score(y, score >= cut) == pytest.approx(best)
    else:
        fewest = min((called for called in calls if recall_score(y, called) >= 0.8), key=np.sum)
        np.testing.assert_array_equal(score >= cut, fewest)


def test_inner_folds_redo_every_step_and_share_them():
    grid = {"extractors": "chi2(k=2)", "oversamplers": "smote"}
    (plan,) = plan_job(small_job(data=RARE, classifiers="knn(threshold=tuned), svm(threshold=tuned)", **grid))
    n_cells, steps = count_steps(plan)
    assert n_cells == 6
    assert (steps["chi2"], steps["smote"], steps["svm"], steps["tune"]) == (18, 18, 15, 6)


def test_inner_folds_hold_training_rows_only_and_keep_groups_whole():
    groups = np.arange(200) % 20
    (plan,) = plan_job(small_job(data=RARE, groups=groups))
    outer = plan.splits[0]
    inner = inner_splits(plan.dataset, outer, 0)
    assert sorted(row for split in inner for row in split.test) == sorted(outer.train)
    for split in inner:
        assert sorted([*split.train, *split.test]) == sorted(outer.train)
        assert not set(groups[split.train]) & set(groups[split.test])


def test_too_few_rows_to_tune_on_fail_the_cell_and_do_not_leave_it_untuned():
    cells = run_here(small_job(data=bits(40, minority=0.05), folds=2, classifiers="knn(threshold=tuned)"))
    assert cells["note"].str.contains("too few rows or groups for inner folds").all()
    assert [result.status for result in cells["result"]] == ["failed"] * 2


@pytest.mark.parametrize(
    ("classifier", "message"),
    [
        ("svm(threshold=prevalence)", "no probabilities.*threshold=tuned"),
        ("rf(threshold=tunned)", "Did you mean 'tuned'"),
        ("rf(threshold=50)", "from 0 to 1"),
        ("rf(min_sensitivity=90)", "such as 0.9"),
        ("rf(min_sensitivity=0.9, threshold=tuned)", "only one"),
    ],
)
def test_a_cut_off_that_cannot_work_is_refused(classifier, message):
    with pytest.raises(InputError, match=message):
        plan_job(small_job(classifiers=classifier))


def test_several_classes_can_be_cut_at_their_shares_but_not_tuned():
    X, y = bits(150, minority=0.1)
    y[-50:] = 2
    cell = cells_of(small_job(data=(X, y), classifiers="knn(threshold=prevalence)"))[0]
    shares = np.bincount(y[cell.place.split.train])
    chosen = (evaluate(cell).scores / shares)[np.arange(50), evaluate(cell).y_pred]
    np.testing.assert_allclose(chosen, (evaluate(cell).scores / shares).max(axis=1))
    with pytest.raises(InputError, match="--positive"):
        plan_job(small_job(data=(X, y), classifiers="knn(threshold=tuned)"))


def test_plain_controls_join_a_grid_only_when_no_method_is_named_or_on_request():
    def added(**options):
        pipelines = Job.from_source("spect", **options).pipelines()
        return [one.labels for one in pipelines if one.classifier.parameters and not one.is_tuned_model]

    assert added(classifiers="knn") == added(controls=False) == []
    assert added() == added(classifiers="knn", controls=True)
    assert [classifier for *_, classifier in added()] == [
        "logistic(class_weight=balanced)",
        "rf(threshold=prevalence)",
        "boosting(threshold=prevalence)",
    ]
