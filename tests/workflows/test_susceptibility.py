"""Agreement with a laboratory's S, I and R, against counts made by hand."""

import numpy as np
import pandas as pd
import pytest

from binfeat_dask import InputError, Job, predict, winner_table

GRID = {"extractors": "none", "oversamplers": "none", "classifiers": "naive_bayes", "folds": 3}
MICS = {"S": ["<=0.03", "0.064", "0.06"], "I": ["0.12", "0.094", "0.5"], "R": ["0.75", ">0.5", "≥32"]}
RATES = ["categorical_agreement", "very_major_error", "major_error", "minor_error"]


@pytest.fixture
def isolates(tmp_path):
    random, ast = np.random.default_rng(0), np.resize(list("SSSIRR"), 180)
    level = pd.Series(ast).map({"S": 0, "I": 1, "R": 2})
    table = pd.DataFrame(
        {"a": random.normal(level), "b": random.normal(level), "year": np.arange(180) // 120}
    )
    table = table.assign(ast=ast, mic=[random.choice(MICS[letter]) for letter in ast])
    table.to_csv(tmp_path / "ast.csv", index=False)
    return table


def by_hand(truth, calls):
    pairs = pd.Series([true + call for true, call in zip(truth, calls, strict=True)])
    return [
        pairs.isin(["SS", "II", "RR"]).mean(),
        (pairs == "RS").sum() / (truth == "R").sum(),
        (pairs == "SR").sum() / (truth == "S").sum(),
        pairs.isin(["IS", "IR", "SI", "RI"]).mean(),
    ]


def letters(calls):
    return calls.replace({"not R": "S", "ast = R|I": "R", "ast != R|I": "S"})


@pytest.mark.parametrize(
    "options",
    [
        {"target": "ast"},
        {"target": "ast", "positive": "R"},
        {"target": "ast", "relabel": {"I": "R"}},
        {"target": "ast = R|I"},
        {"target": "mic", "breakpoints": ["0.06/1"], "positive": "R"},
    ],
)
def test_an_intermediate_isolate_is_only_ever_a_minor_error(isolates, stored, tmp_path, options):
    job = Job.from_source(tmp_path / "ast.csv", outcomes=["ast", "mic"], cutoff="pipeline", **GRID | options)
    results = stored(job)
    said = results.predictions.sort_values("row")
    expected = by_hand(isolates["ast"], letters(said["y_pred"]))
    assert winner_table(results).query("measure in @RATES")["value"].tolist() == pytest.approx(expected)
    assert f"major error {expected[2]:.1%}, minor" in " ".join(results.verdicts()[0].sentences)
    new = predict(results, tmp_path / "ast.csv", target=options["target"], quiet=True)
    expected = by_hand(isolates["ast"], letters(new.rows["predicted"]))
    assert new.performance.query("measure in @RATES")["value"].tolist() == pytest.approx(expected)


def test_held_out_isolates_keep_their_own_categories(isolates, run, tmp_path):
    options = {"target": "ast", "positive": "R", "drop": ["mic", "year"], "holdout": "year=1"}
    results = run(Job.from_source(tmp_path / "ast.csv", **GRID | options))
    calls = predict(results, tmp_path / "ast.csv", quiet=True).rows["predicted"]
    held = winner_table(results).query("tested_on == 'holdout' and measure in @RATES")
    assert held["value"].tolist() == pytest.approx(by_hand(isolates["ast"][120:], letters(calls[120:])))


def test_a_bound_that_settles_no_category_is_left_out(isolates, tmp_path):
    isolates.loc[:1, "mic"] = ["<=0.25", ">0.12"]
    isolates.to_csv(tmp_path / "ast.csv", index=False)
    data = Job.from_source(tmp_path / "ast.csv", target="mic", breakpoints=["mic=0.06/1"]).load("ast")
    assert data.categories == "".join(isolates["ast"][2:])
    assert any("2 samples" in notice and "more than one category" in notice for notice in data.notices)


@pytest.mark.parametrize(
    ("target", "breakpoints", "words"), [("mic", "1/1", "cannot be"), ("a", "1/4", "no MIC")]
)
def test_bad_breakpoints_are_refused(isolates, tmp_path, target, breakpoints, words):
    with pytest.raises(InputError, match=words):
        Job.from_source(tmp_path / "ast.csv", target=target, breakpoints=[breakpoints]).load("ast")
