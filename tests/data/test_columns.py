"""Kinds, what is set aside, leak warnings and the description."""

import json

import numpy as np
import pandas as pd
import pytest

from binfeat_dask.data.describe import describe
from binfeat_dask.data.load import load
from binfeat_dask.data.spec import DataSpec
from binfeat_dask.errors import InputError

N = 120
RANDOM = np.random.default_rng(0)
Y = RANDOM.permutation(np.arange(N) % 4 == 0)
AGE = RANDOM.integers(20, 90, N)
NEARLY_Y = Y ^ (np.arange(N) == 5)


def with_column(values, name="x", **options):
    frame = pd.DataFrame({"age": AGE, name: np.resize(np.array(values, object), N), "class": Y})
    return load("a", DataSpec(**options), frame.infer_objects())


@pytest.mark.parametrize(
    ("name", "values", "reason"),
    [
        ("x", range(1, N + 1), "row number"),
        ("x", RANDOM.permutation(N * 2)[:N], "sample id"),
        ("MRN", RANDOM.integers(0, 10**9, N), "sample id"),
        ("x", [f"AB-{n}" for n in range(N)], "sample id"),
        ("x", [f"{n % 28 + 1}/{n % 12 + 1}/2020" for n in range(N)], "date"),
        ("x", pd.date_range("2020-01-01", periods=N), "date"),
        ("x", [f"seen by doctor {n}" for n in range(N)], "free text"),
        ("AdmitDate", 45292 + AGE, "date"),
        ("date_of_birth", 19500101 + AGE % 28, "date"),
        ("x", ["NA", ""], "empty"),
        ("x", ~Y, "recoding of the target"),
        ("x", np.where(Y, "morgue", "home"), "recoding of the target"),
        ("x", [np.nan, *(Y[1:] + 1)], "recoding of the target"),
    ],
)
def test_a_column_is_set_aside_and_the_run_says_so(name, values, reason):
    dataset = with_column(values, name)
    assert (dataset.set_aside, dataset.columns) == ({name: reason}, ("age",))
    assert f"{name!r} ({reason})" in dataset.notices[0]


@pytest.mark.parametrize("values", [range(N), ~Y, pd.date_range("2020-01-01", periods=N)])
def test_keep_brings_a_column_back(values):
    assert with_column(values, keep=["x"]).columns == ("age", "x")


@pytest.mark.parametrize(
    ("values", "options", "kind", "first"),
    [
        (["Y", "no", " TRUE", "?"], {}, "binary", [1, 0, 1, np.nan]),
        (["+", "-", ""], {}, "binary", [1, 0, np.nan]),
        (["1.5", "-", "2"], {}, "number", [1.5, np.nan, 2]),
        (["12%", "7.5 %"], {}, "number", [12, 7.5]),
        (["2", "3", "4", "5more"], {}, "category", [0, 1, 2, 3]),
        (["None", "mild", "Mild ", "NA"], {}, "category", [1, 0, 0, np.nan]),
        ([1, 0, 999], {"missing": ["999"]}, "binary", [1, 0, np.nan]),
        (["1,234", "7"], {"decimal": "point"}, "number", [1234, 7]),
        (["1,234", "7"], {"decimal": "comma"}, "number", [1.234, 7]),
        (["<0.5", "3", "lost"], {"kinds": {"x": "number"}}, "number", [0.5, 3, np.nan]),
        ([10, 2, 3], {"kinds": {"x": "category"}}, "category", [2, 0, 1]),
        (["M", "F"], {"kinds": {"x": "binary"}}, "binary", [1, 0]),
        (["x", "", "no"], {"kinds": {"x": "presence"}}, "binary", [1, 0, 0]),
    ],
)
def test_a_column_gets_its_kind_and_values(values, options, kind, first):
    dataset = with_column(values, **options)
    assert dataset.kinds[1] == kind
    np.testing.assert_array_equal(dataset.X[: len(first), 1], first)


@pytest.mark.parametrize("stray", ["<0.5", "haemolysed", "12%"])
def test_one_stray_word_does_not_make_a_category(stray):
    with pytest.raises(InputError, match=f"also '{stray}'.*--kinds 'x=number'"):
        with_column([stray, *AGE[1:] / 10])


def test_numbers_among_words_never_become_a_category_in_silence():
    with pytest.raises(InputError, match="also 'negative'"):
        with_column(["negative"] * 80 + list(AGE[80:] / 10))
    assert "mixes numbers and words" in with_column(["2", "3", "5more"]).notices[0]


def test_a_date_saved_as_a_number_can_still_filter_rows():
    assert len(with_column([20231231, 20240101], "date", where=["date >= 20240101"]).y) == N / 2


def test_a_code_that_many_rows_share_is_no_sample_id():
    frame = pd.DataFrame({"diagnosis_id": np.arange(400) % 15, "class": np.arange(400) % 2})
    dataset = load("a", DataSpec(), frame)
    assert (dataset.columns, dataset.groups) == (("diagnosis_id",), None)


@pytest.mark.parametrize(
    ("values", "how"),
    [
        (NEARLY_Y, "value"),
        (Y * 100 + AGE / 7, "value"),
        (np.where(Y, "z", np.array(list("abc"))[AGE % 3]), "value"),
        (np.where(NEARLY_Y, AGE / 7, np.nan), "being missing"),
        (np.where(Y, np.nan, AGE % 2), "being missing"),
    ],
)
def test_a_column_that_all_but_determines_the_target_stays_and_is_named(values, how):
    dataset = with_column(values)
    (warning,) = dataset.warnings
    assert f"by {how}: 'x'" in warning
    assert "--drop 'x'" in warning
    assert dataset.columns == ("age", "x")


@pytest.mark.parametrize(
    "values", [RANDOM.integers(0, 10**6, N), RANDOM.normal(size=N), [f"l{n}" for n in range(59)]]
)
def test_noise_is_neither_set_aside_nor_warned_of(values):
    dataset = with_column(values)
    assert (dataset.set_aside, dataset.warnings) == ({}, ())


def test_a_measurement_is_refused_as_a_target():
    with pytest.raises(InputError, match="--target 'age > "):
        with_column([0, 1], target="age")


def test_the_description_of_a_table_worked_by_hand(read):
    rows = ["a,1,1,0,1,p", "b,1,1,0,1,q", "c,0,0,0,2,p", "d,0,0,0,3,p", "e,1,1,0,,q"]
    described = json.loads(json.dumps(describe(read("\n".join(["id,u,v,k,grade,class", *rows])))))
    expected = {
        "n_samples": 5,
        "n_features": 4,
        "classes": {"p": 3, "q": 2},
        "features_by_kind": {"binary": 3, "number": 1, "category": 0},
        "most_missing": {"grade": 1},
        "constant_columns": ["k"],
        "equal_columns": ["u = v"],
        "set_aside": [{"column": "id", "reason": "sample id"}],
        "n_repeated_rows": 1,
        "n_rows_with_conflicting_labels": 2,
        "possible_categories": ["grade"],
    }
    assert {key: described[key] for key in expected} == expected
    strengths = {row["column"]: row["balanced_accuracy"] for row in described["strongest_columns"]}
    assert strengths == {"u": 0.8333, "v": 0.8333, "grade": 0.8333, "k": 0.5}
