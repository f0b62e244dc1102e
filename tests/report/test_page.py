import shutil
from importlib.metadata import version
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

import binfeat_dask
from binfeat_dask import InputError, Job, Results, winner_table
from binfeat_dask.analysis.summary import labels_of
from binfeat_dask.report.page import write_report
from tests.support import bits, command, mixed, small_job

COLUMN = '<img src=x onerror="alert(1)">$a^$'
CLASS = "=$\\frac{$ & </svg>'"
SVG = "{http://www.w3.org/2000/svg}"


def decimals(values):
    return ["" if pd.isna(value) else f"{value:.3f}" for value in values]


def in_report(table):
    """The winner's table as the report has it: each measure's value, sorted, for each kind of test."""
    table = table[~table["measure"].str.endswith("_error")]
    return [sorted(decimals(part["value"])) for _, part in table.groupby("tested_on")]


def values(report, nth=0):
    columns = (cells for heading, cells in report.table("winner", nth).items() if "rows" in heading)
    return [sorted(cell.partition(" ")[0] for cell in cells) for cells in columns]


@pytest.fixture(scope="module")
def ward(client, tmp_path_factory):
    """Patients who come twice, with awkward names, selectors, a baseline and held-out rows."""
    folder = tmp_path_factory.mktemp("ward")
    table = mixed(200).rename(columns={"age": COLUMN}).replace({"y": {"died": CLASS}})
    table.insert(0, "sample_id", [f"SAMPLE{row:04}" for row in range(200)])
    table.insert(1, "patient_id", [f"PERSON{row // 2:04}" for row in range(200)])
    table["year"] = np.where(np.arange(200) < 161, 2023, 2024)
    table.loc[5, "y"] = None
    table.to_csv(folder / "ward.csv", index=False)
    job = Job.from_source(
        folder / "ward.csv",
        target="y",
        positive=CLASS,
        where=["sample_id != SAMPLE0007"],
        holdout="year=2024",
        baseline=["pulse"],
        extractors="none,chi2(k=[1,3])",
        oversamplers="none,smote",
        classifiers="logistic,naive_bayes",
        folds=3,
        out=folder / "store",
    )
    results = binfeat_dask.run(job, client, quiet=True)
    write_report(results, figures=folder / "figures", subgroup="site", quiet=True)
    return results


@pytest.fixture
def report(ward, view):
    return view(ward.folder / "report.html")


def test_it_starts_with_the_answer_and_then_compares_the_pipelines(ward, report):
    (verdict,) = ward.verdicts()
    first, titles = report.page.locator(".answer"), report.page.locator("h3").all_text_contents()
    assert first.locator(".headline").text_content() == f"Predicting y = {CLASS}"
    assert all(sentence in report.text for sentence in verdict.sentences)
    assert titles.index("Validation") < titles.index("Comparison of pipelines")
    assert "held-out rows" in first.text_content()
    assert first.locator(".people i").count() == 100
    assert first.locator(".figure").first.text_content() == f"{verdict.corrected.value:.3f}"
    assert first.locator(".tiles").evaluate("tiles => tiles.getBoundingClientRect().bottom < innerHeight")


def test_its_numbers_are_the_summarys(ward, report):
    summary, ranking = ward.summary(), report.table("ranking")
    assert list(zip(*map(ranking.get, ["Extractor", "Oversampler", "Classifier"]), strict=True)) == labels_of(
        summary
    )
    for heading, column in [("Balanced accuracy", "balanced_accuracy"), ("AUC", "roc_auc"), ("F1", "f1")]:
        assert ranking[heading] == decimals(summary[column])
    assert values(report) == in_report(winner_table(ward))
    assert report.table("subgroups")["Subgroup"] == ["(missing)", "east", "north", "south"]
    in_order = summary.set_index(["classifier", "extractor", "oversampler"])["roc_auc"]["logistic"]
    places = [(e, o) for e in ("none", "chi2(k=1)", "chi2(k=3)") for o in ("none", "smote")]
    drawn = [text for text in report.figures["ward-heat-map-logistic"] if text.startswith("0.")]
    assert drawn == decimals(in_order[places])


def test_a_column_sorts_both_ways_with_blanks_last(report):
    gains = report.table("ranking")["Gain"]
    known, blanks = sorted(float(gain) for gain in gains if gain), [None] * gains.count("")
    assert blanks and known[0] < 0 < known[-1]
    headings = report.page.locator("table[data-name='ranking'] th")
    for expected in (known, known[::-1]):
        headings.get_by_text("Gain").click()
        assert [
            float(gain) if gain else None for gain in report.table("ranking")["Gain"]
        ] == expected + blanks
    headings.get_by_text("Rank").click()
    assert report.table("ranking")["Rank"] == [str(rank) for rank in range(1, 13)] + [""]


def test_every_figure_can_be_saved(ward, report):
    kinds = "importance heat-map-logistic heat-map-naive_bayes roc precision-recall calibration decision "
    kinds += "effects interaction sizes-logistic sizes-naive_bayes stability roc-rivals "
    kinds += "roc-holdout calibration-holdout decision-holdout"
    kinds += " fold" * (ward.verdicts()[0].winner[1] == "smote")
    assert set(report.figures) == {f"ward-{kind}" for kind in kinds.split()}
    for name, texts in report.figures.items():
        file = ward.folder.parent / "figures" / name
        assert [text.text for text in ElementTree.parse(f"{file}.svg").iter(f"{SVG}text")] == texts
        assert file.with_suffix(".pdf").read_bytes().startswith(b"%PDF")
    with report.page.expect_download() as saving:
        report.page.locator("figure[data-name='ward-roc'] .save").click()
    saved = ElementTree.parse(saving.value.path())
    assert [text.text for text in saved.iter(f"{SVG}text")] == report.figures["ward-roc"]


def test_users_text_stays_text(report):
    assert COLUMN in report.figures["ward-importance"]
    assert COLUMN in report.table("features")["Feature"]
    assert f"y = {CLASS} (n\xa0=\xa041)" in report.table("characteristics")
    assert COLUMN in report.table("characteristics")["Characteristic"]
    assert CLASS in report.page.locator("#methods").text_content()
    assert report.page.locator("img").count() == 0


def test_it_holds_no_ids_even_by_subgroup(ward, view, tmp_path):
    data = Job.from_source(ward.folder.parent / "ward.csv", target="y").load("ward")
    assert all(start in " ".join([*data.notices, *ward.warnings]) for start in ("SAMPLE0", "PERSON0"))
    report = view(write_report(ward, tmp_path / "by.html", subgroup="groups", importance=False, quiet=True))
    assert not any(start in report.source for start in ("SAMPLE0", "PERSON0", str(ward.folder.parent)))
    assert "Left out 1 sample with no value of 'y'." in report.text
    assert "figures are withheld for 81 subgroups" in report.text
    assert "ward-importance" not in report.figures


def test_the_methods_describe_this_run_and_no_other(report):
    methods = report.page.locator("#methods").text_content()
    for fact in (
        "3-fold",
        "keeping 1 and 3 features",
        "81 subjects",
        f"scikit-learn {version('scikit-learn')}",
    ):
        assert fact in methods
    assert methods.count("Chawla et al. 2002") == 2
    assert not any(other in methods for other in ("Breiman", "umap", "Demšar"))


def test_without_the_data_it_says_what_it_left_out(ward, view, tmp_path):
    store = shutil.copytree(ward.folder, tmp_path / "store", ignore=shutil.ignore_patterns("importance"))
    data = ward.folder.parent / "ward.csv"
    moved = data.rename(tmp_path / "moved.csv")
    try:
        report = view(write_report(Results(store), subgroup="site", quiet=True))
    finally:
        moved.rename(data)
    left_out = " ".join(report.page.locator(".omitted").all_text_contents())
    assert all(what in left_out for what in ("training data", "subgroups", "relies on"))
    assert "ward-roc" in report.figures
    assert not any(text in report.source for text in ("SAMPLE0", "PERSON0", str(data.parent)))


def test_the_command_prints_the_path_and_takes_a_least_sensitivity(stored, view, tmp_path):
    results = stored(small_job(classifiers="logistic"))
    expected = winner_table(results, min_sensitivity=0.9, quiet=True)
    options = ["--min-sensitivity", 0.9, "--by", "brier", "--no-importance", "--out", tmp_path / "a/b.html"]
    done = command("report", results.folder, *options)
    assert (done.returncode, done.stdout) == (0, f"{tmp_path / 'a/b.html'}\n")
    report = view(tmp_path / "a/b.html")
    assert values(report) == in_report(expected)
    assert "Brier score to expect" in report.text


@pytest.mark.parametrize("classifier", ["logistic", pytest.param("points(k=2)", marks=pytest.mark.slow)])
def test_a_winner_that_is_a_sum_has_its_equation(stored, view, classifier):
    table = mixed(120)
    table.loc[:2, "site"] = "Dr Who's"
    axes = {"extractors": "none", "oversamplers": "none", "classifiers": classifier}
    results = stored(Job.from_frame(table, "y", folds=2, **axes))
    report = view(write_report(results, importance=False, quiet=True))
    printed, column = results.equation().rounded(), "coefficient" if classifier == "logistic" else "points"
    assert report.table("equation")[column.title()] == [*map(str, printed[column])]
    assert report.table("tripod")["Where in this report"].count("The model's equation") == 1
    assert "Dr Who" not in report.source
    assert not any(
        untrue in report.text for untrue in ("optimism of choosing", "were ranked", "resamples compared")
    )


def test_bad_input_leaves_the_last_report_alone(ward):
    before = (ward.folder / "report.html").read_bytes()
    with pytest.raises(InputError, match="sight"):
        write_report(ward, subgroup="sight", quiet=True)
    with pytest.raises(InputError, match="one HTML file"):
        write_report(ward, ward.folder / "manifest.json")
    with pytest.raises(InputError, match="cannot write"):
        write_report(ward, figures=ward.folder / "manifest.json")
    assert (ward.folder / "report.html").read_bytes() == before


def test_several_datasets_several_classes_and_failed_cells(stored, view):
    X, y = bits()
    three = np.where(np.arange(len(y)) % 5 == 0, 2, y)
    classifiers = ["logistic", "sklearn.naive_bayes.MultinomialNB"]
    for name, labels in [("a/b", y), ("a b", three)]:
        results = stored(
            small_job(data=(X, labels), name=name, extractors="none,pca", classifiers=classifiers)
        )
    report = view(write_report(results, by="accuracy+f1", average="micro", importance=False, quiet=True))
    verdicts = results.verdicts("accuracy+f1", "micro")
    assert report.table("overview")["Expect on new data"] == decimals(v.corrected.value for v in verdicts)
    assert {"class 0", "class 1", "class 2"} < {text[:7] for text in report.figures["a_b-roc-2"]}
    expected = winner_table(results, dataset="a b", by="accuracy+f1", average="micro")
    assert values(report, 1) == in_report(expected)
    notes = report.table("notes")
    assert (notes["Outcome"], notes["Cells"]) == (["failed"], ["3"])
    assert "Negative values" in notes["Note"][0]
    assert report.table("ranking")["Rank"] == ["1", "2", "3", ""]


def test_an_unfinished_run_with_no_complete_pipeline(stored, view):
    results = stored(small_job())
    for file in [*results.folder.glob("cells/part-*"), *results.folder.glob("predictions/part-*")]:
        file.unlink()
    report = view(write_report(results, quiet=True))
    assert "unfinished: 3 cells remain" in report.page.locator("header").text_content()
    assert report.page.locator(".headline").text_content() == results.verdicts()[0].sentences[0]
    assert report.table("ranking")["Status"] == ["incomplete"]


def test_a_map_comes_from_the_cache_or_not_at_all(run, view):
    results = run(small_job(extractors="tsne(n_iter=20)", oversamplers="smote"))
    drawn = view(write_report(results, importance=False, quiet=True)).figures["data-fold"]
    made = results.cells["n_synthetic"].iloc[0]
    assert {"tsne1", f"Class 1, synthetic ({made})"} < set(drawn)
    for file in results.folder.glob("cache/*.npz"):
        if not file.name.startswith("data-"):
            file.unlink()
    assert "no longer in the store's cache" in view(write_report(results, importance=False, quiet=True)).text
