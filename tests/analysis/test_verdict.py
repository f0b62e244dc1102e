import pandas as pd
import pytest

from binfeat_dask import Job, Results
from binfeat_dask.analysis import judging
from binfeat_dask.experiment.axes import parse_pipeline
from binfeat_dask.experiment.follow_ups import on_random_folds
from binfeat_dask.experiment.plan import plan_job
from tests.analysis.stores import AXES, copy_of, fill
from tests.support import bits, command, mixed, small_job


@pytest.mark.parametrize("by", ["balanced_accuracy", "brier"])
def test_a_large_gain_over_the_control_is_recognised(tmp_path, by):
    job = small_job(data=bits(240, 200, signal=0.65), extractors="none, chi2(k=3)")
    (verdict,) = fill(tmp_path, job).verdicts(by)
    assert (verdict.control.pipeline, verdict.control.outcome) == (("none", "none", "knn"), "better")
    assert "It beats the best plain model, none+none+knn" in verdict.sentences[1]
    assert " in AUC" in verdict.sentences[1]
    assert "--controls" in verdict.sentences[2]


def test_the_baseline_is_a_rival_and_no_extractor(tmp_path):
    grid = {"extractors": "none, pca", "oversamplers": "none", "classifiers": "naive_bayes", "folds": 3}
    results = fill(tmp_path, Job.from_frame(mixed(), "y", baseline=["pulse"], **grid))
    assert results.verdicts()[0].baseline.pipeline[0] == "baseline(pulse)"
    tables = results.compare().tables
    effects = tables["effects"].set_index(["axis", "level", "over"])["difference"]
    means = results.cells.groupby("extractor")["roc_auc"].mean()
    assert effects["extractor", "pca", "baseline(pulse)"] == pytest.approx(
        means["pca"] - means["baseline(pulse)"]
    )
    assert "baseline(pulse)" not in {*tables["effects"]["level"], *tables["best_extractor"]["extractor"]}


def test_the_baselines_class_weights_do_not_count_against_it(tmp_path):
    grid = {"extractors": "none", "oversamplers": "none", "classifiers": "logistic", "folds": 3}
    table = mixed(900)[["age", "smoker", "y"]]
    (verdict,) = fill(tmp_path, Job.from_frame(table, "y", baseline=["age"], **grid)).verdicts("brier")
    assert verdict.baseline.differences["brier"].high < 0
    assert (verdict.baseline.by, verdict.baseline.outcome) == ("roc_auc", "indistinguishable")


def test_grouped_folds_are_shown_beside_random_ones(grouped, grouped_job, tmp_path):
    results, (plan,) = copy_of(grouped, tmp_path), plan_job(grouped_job)
    results.store_summary()
    (alone,) = results.verdicts()
    assert (alone.n_groups, alone.random_folds_score) == (12, None)
    loser = parse_pipeline(results.summary()[AXES].iloc[-1].tolist())
    fill(results.folder / "random_folds", grouped_job, [on_random_folds(plan, loser)])
    assert results.verdicts() == [alone]

    random = fill(
        results.folder / "random_folds", grouped_job, [on_random_folds(plan, parse_pipeline(alone.winner))]
    )
    (verdict,) = results.verdicts()
    assert verdict.random_folds_score == random.summary().set_index(AXES)["roc_auc"][alone.winner]
    assert "a new group" in verdict.sentences[-2]
    assert f"{verdict.random_folds_score:.3f} against {verdict.score:.3f}" in verdict.sentences[-1]


def test_the_stored_summary_serves_until_the_store_changes(tmp_path, monkeypatch):
    results = fill(tmp_path, small_job(classifiers="knn, svm"))
    summary, verdicts = results.judgement()
    results.store_summary()
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "summary.parquet"), summary)
    with monkeypatch.context() as patch:
        patch.setattr(judging, "summarize", lambda *_: pytest.fail("it was computed again"))
        pd.testing.assert_frame_equal(Results(tmp_path).summary(), summary, check_exact=True)
        assert Results(tmp_path).verdicts() == verdicts
        results.store_summary()
    assert Results(tmp_path).verdicts("mcc")[0].by == "mcc"
    fill(tmp_path, small_job(classifiers="naive_bayes"))
    assert results.verdicts()[0].n_ranked == 3


def test_a_damaged_summary_is_computed_again(grouped, tmp_path):
    results = copy_of(grouped, tmp_path)
    results.store_summary()
    (results.folder / "summary.parquet").write_bytes(b"PAR1")
    pd.testing.assert_frame_equal(results.summary(), grouped.summary(), check_exact=True)


def test_a_run_that_is_still_going_is_judged_by_its_complete_pipelines(tmp_path):
    job = small_job(classifiers="knn, svm")
    results = fill(tmp_path, job, wanted=lambda place: False)
    assert results.verdicts()[0].sentences == ["No pipeline is complete, so there is no winner."]
    assert "Nothing can be tested" in results.compare().sentences["data"][-1]
    fill(tmp_path, job, wanted=lambda place: place.labels[2] == "knn" or place.split.fold == 0)
    (verdict,) = results.verdicts()
    assert (verdict.winner[2], verdict.n_incomplete) == ("knn", 1)
    assert results.summary()["corrected"].notna().tolist() == [True, False]


def test_with_many_tiny_classes_there_is_a_ranking_and_no_corrected_score(tmp_path):
    results = fill(tmp_path, small_job(data=(bits(16)[0], [f"c{row // 2}" for row in range(16)]), folds=2))
    assert results.summary()[["rank", "corrected"]].notna().iloc[0].tolist() == [True, False]
    assert "cannot be corrected" in " ".join(results.verdicts()[0].sentences)


def test_the_verdict_goes_beside_the_table_and_not_into_it(binary):
    for form in ("table", "csv", "latex"):
        done = command("summary", binary.folder, "--format", form)
        assert all(sentence in done.stderr for sentence in binary.verdicts()[0].sentences)
        assert "best of" not in done.stdout
        assert ("corrected" in done.stdout) == (form != "table")
