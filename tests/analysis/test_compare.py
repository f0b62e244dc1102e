import io
import json

import numpy as np
import pandas as pd
import pytest
from baycomp import CorrelatedTTest
from scipy import stats
from statsmodels.stats.multitest import multipletests

from binfeat_dask import InputError, Job
from binfeat_dask.experiment.axes import parse_pipeline
from binfeat_dask.experiment.plan import plan_job
from tests.analysis.stores import AXES, fill
from tests.simulation import planted
from tests.support import bits, command, small_job

PCA = "pca(n_components=2)"


def by_fold(results, column="roc_auc"):
    cells = pd.read_parquet(results.folder / "cells")
    return cells.pivot(index=AXES, columns=["repeat", "fold"], values=column).sort_index()


def assert_tested(row, first, second, repeats=2):
    first, second = np.asarray(first), np.asarray(second)
    assert row["difference"] == pytest.approx(np.mean(first - second))
    assert row["p"] == pytest.approx(2 * min(CorrelatedTTest.probs(first, second, runs=repeats)))
    chances = CorrelatedTTest.probs(first, second, rope=0.01, runs=repeats)
    assert row[["p_better", "p_equivalent", "p_worse"]].tolist() == pytest.approx(chances)


@pytest.fixture(scope="module")
def tables(binary):
    return binary.compare().tables


def test_an_effect_is_a_levels_mean_less_that_of_its_reference(binary, tables):
    effects, scores = tables["effects"], by_fold(binary)
    assert effects[["level", "over"]].to_numpy().tolist() == [
        [PCA, "none"],
        ["smote", "none"],
        ["svm", "knn"],
    ]
    for _, row in effects.iterrows():
        means = scores.groupby(row["axis"]).mean()
        assert_tested(row, means.loc[row["level"]], means.loc[row["over"]])


def test_the_interaction_is_a_difference_of_differences(binary, tables):
    means = by_fold(binary).groupby(AXES[:2]).mean().T
    with_pca, without = (means[extractor, "smote"] - means[extractor, "none"] for extractor in (PCA, "none"))
    row = tables["interaction"].iloc[0]
    assert_tested(row, with_pca, without)
    assert row["oversampler_alone"] == pytest.approx(without.mean())
    assert row["together"] - row["extractor_alone"] - row["oversampler_alone"] == pytest.approx(
        row["difference"]
    )


def test_a_datasets_different_tests_are_adjusted_together(tables):
    tests = pd.concat([tables["effects"], tables["interaction"].head(1)])
    np.testing.assert_allclose(tests["p_holm"], multipletests(tests["p"], method="holm")[1])
    assert tables["power"]["tests"].tolist() == [4]


def test_novel_rows_are_counted_with_and_without_extraction(tmp_path):
    job = small_job(
        data=bits(150, 6), extractors="none, chi2(k=2), pca(n_components=2)", oversamplers="none, smote"
    )
    results = fill(tmp_path, job)
    novel = (
        by_fold(results, "n_novel").xs("smote", level="oversampler").groupby("extractor").mean().mean(axis=1)
    )
    tables = results.compare().tables
    table = tables["novelty"].set_index("extractor").drop("all")
    assert table["novel_with"].to_dict() == pytest.approx(novel.drop("none").to_dict())
    assert table["novel_without"].tolist() == pytest.approx([novel["none"]] * 2)
    # Only where they rose is it asked whether that helped.
    rose = novel.drop("none") > novel["none"]
    assert table["difference"].notna().to_dict() == rose.to_dict()


def test_a_planted_interaction_is_found():
    assert planted(seed=0)["found"]


def test_controls_do_not_enter_the_effects_of_other_axes(tmp_path):
    job = small_job(extractors="none, chi2(k=3, fit_on=resampled)", oversamplers="none, random_over")
    before = fill(tmp_path, job).compare().tables
    (plan,) = plan_job(job)
    plan.pipelines.append(parse_pipeline(["none", "none", "naive_bayes"]))
    after = fill(tmp_path, job, [plan]).compare().tables
    assert after["effects"]["difference"].tolist()[:-1] == before["effects"]["difference"].tolist()
    assert after["effects"][["level", "over", "pairs"]].iloc[-1].tolist() == ["naive_bayes", "knn", 1]
    # The selector's label differs with and without an oversampler.
    assert before["effects"].set_index("level")["pairs"]["random_over"] == 2
    assert len(before["interaction"]) == 3


def test_two_pipelines_are_compared_by_name(binary):
    scores = by_fold(binary, "roc_auc")
    (row,) = (
        row
        for _, row in binary.compare(f"{PCA}+smote+svm", "none+none+knn", by="roc_auc")
        .tables["pair"]
        .iterrows()
    )
    assert_tested(row, scores.loc[PCA, "smote", "svm"], scores.loc["none", "none", "knn"])


def test_a_lower_brier_score_is_a_gain(binary):
    brier = by_fold(binary, "brier")
    row = binary.compare("none+smote+knn", "none+none+knn", by="brier").tables["pair"].iloc[0]
    assert_tested(row, brier.loc["none", "none", "knn"], brier.loc["none", "smote", "knn"])


@pytest.mark.parametrize(
    ("names", "options", "message"),
    [
        (["none+none+knn"], {}, "two pipelines or none"),
        (["none+none+knn", "none+smot+knn"], {}, "Did you mean 'none.smote.knn'"),
        ([], {"rope": -1}, "rope cannot be"),
        ([], {"by": "auc"}, "Did you mean 'roc_auc'"),
    ],
)
def test_bad_requests_are_explained(binary, names, options, message):
    with pytest.raises(InputError, match=message):
        binary.compare(*names, **options)


def test_across_datasets_the_tests_equal_scipys_and_too_few_are_said_to_be(tmp_path):
    for seed in range(4):
        grid = {"extractors": "none", "oversamplers": "none, smote, random_over", "classifiers": "knn"}
        results = fill(tmp_path, Job.from_arrays(*bits(seed=seed), name=f"d{seed}", folds=3, **grid))
    comparison = results.compare(by="balanced_accuracy")
    scores = results.cells.pivot_table("balanced_accuracy", "dataset", "oversampler").round(12)
    assert comparison.tables["friedman"]["p"].tolist() == pytest.approx(
        [stats.friedmanchisquare(*scores.to_numpy().T).pvalue] * 3
    )
    expected = [stats.wilcoxon(scores[level], scores["none"]).pvalue for level in ("smote", "random_over")]
    assert comparison.tables["wilcoxon"]["p"].tolist() == pytest.approx(expected)
    assert "4 datasets are too few" in comparison.sentences[None][0]
    assert "3 folds are too few" in comparison.sentences["d0"][-1]


def test_every_format_holds_the_tables(binary, tables):
    def printed(*options):
        done = command("compare", binary.folder, *options)
        assert done.returncode == 0
        assert "Oversamplers, compared with none" in done.stderr
        return done.stdout

    records = pd.DataFrame(json.loads(printed("--format", "json")))
    assert records["table"].value_counts().to_dict() == {name: len(t) for name, t in tables.items() if len(t)}
    effects = pd.read_csv(io.StringIO(printed("--format", "csv", "--show", "effects")))
    pd.testing.assert_frame_equal(effects, tables["effects"])
    assert printed("--format", "latex").count(r"\begin{tabular}") == records["table"].nunique()
    assert printed("--format", "markdown").count("\n|---") == records["table"].nunique()
    assert f"{tables['effects']['difference'][1]:.3f}" in printed()
    assert command("compare", binary.folder, "--show", "pair").returncode == 2
