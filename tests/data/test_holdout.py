"""Held-out rows, the baseline's columns and columns for subgroups."""

import json
import re
from dataclasses import fields

import numpy as np
import pandas as pd
import pytest

from binfeat_dask.data.load import load, load_subgroups
from binfeat_dask.data.spec import DataSpec
from binfeat_dask.errors import InputError
from tests.support import command

N = np.arange(60)
TABLE = pd.DataFrame(
    {
        "sample": [f"s{n}" for n in N],
        "year": 2022 + N % 3,
        "age": 40 + N * 7 % 23 / 2,
        "flag": N // 2 % 2,
        "ward": np.array(list("bcde"))[N % 4],
        "blank": None,
        "site": [f"h{n // 2}" for n in N],
        "class": np.where(N % 5 == 0, "ill", "well"),
    }
)
LATE = TABLE["year"] == 2024


def csv(frame):
    return frame.to_csv(index=False)


def assert_same(one, other, but=("holdout",)):
    for field in fields(one):
        # These two say where in the file the rows were.
        if field.name not in (*but, "flows", "origin"):
            np.testing.assert_equal(getattr(one, field.name), getattr(other, field.name), field.name)
    assert one.content_hash == other.content_hash


@pytest.mark.parametrize("from_file", [True, False])
@pytest.mark.parametrize("groups", [None, "auto"])
def test_the_training_rows_are_read_as_if_the_others_were_not_there(read, from_file, groups):
    def loaded(frame, **options):
        options["groups"] = groups
        return read(csv(frame), **options) if from_file else load("a", DataSpec(**options), frame)

    changed = TABLE.copy()
    changed.loc[LATE, ["sample", "age", "flag", "ward", "blank", "class"]] = ["z", 0, 7, "A", 1, "ILL"]
    alone = loaded(TABLE[~LATE])
    for frame in (TABLE, changed):
        assert_same(loaded(frame, holdout="year=2024"), alone)
    held = loaded(changed, holdout="year=2024").holdout
    assert (held.X[0, :4].tolist(), held.class_counts) == ([2024, 0, 7, 4], {"ill": 20, "well": 0})
    assert (held.columns, held.levels, held.positive) == (alone.columns, alone.levels, "ill")


@pytest.mark.parametrize("apart", [True, False])
def test_a_holdout_file_equals_the_same_rows_picked_by_a_test(read, apart):
    options = {"where": ["ward != b"], "baseline": ["age"]}
    data = TABLE.drop(columns="class") if apart else TABLE
    files = {"late.csv": csv(data[LATE].iloc[:, ::-1]), "y.csv": csv(TABLE[["sample", "class"]][::-1])}
    options |= {"files": files, "labels": "y.csv" if apart else None}
    by_file = read(csv(data[~LATE]), holdout="late.csv", **options)
    by_test = read(csv(data), holdout="year >= 2024", **options)
    assert by_file.content_hash == by_test.content_hash
    assert by_file.holdout.content_hash == by_test.holdout.content_hash
    expected = TABLE[LATE & (TABLE["ward"] != "b")]
    assert by_file.holdout.ids == tuple(expected["sample"])
    assert by_file.holdout.y.tolist() == (expected["class"] == "well").tolist()
    assert by_file.holdout.baseline.X.tolist() == expected[["age"]].to_numpy().tolist()


def test_labels_joined_by_line_follow_their_rows_but_cannot_serve_a_second_file(read):
    data = csv(TABLE[["year", "flag"]])
    options = {"labels": "y.csv", "files": {"y.csv": csv(TABLE[["class"]]), "other.csv": data}}
    dataset = read(data, holdout="year=2024", **options)
    assert dataset.y.tolist() == (TABLE["class"][~LATE] == "well").tolist()
    assert dataset.holdout.y.tolist() == (TABLE["class"][LATE] == "well").tolist()
    with pytest.raises(InputError, match="joined by line"):
        read(data, holdout="other.csv", **options)


def test_options_may_name_values_that_only_one_side_has(read):
    frame = TABLE.copy()
    frame.loc[2, ["ward", "class"]] = ["new", "poorly"]
    options = {"holdout": "year=2024", "where": ["ward=b|c|new"]}
    assert read(csv(frame), **options, relabel={"poorly": "ill"}).holdout.y[0] == 0
    with pytest.raises(InputError, match="Did you mean 'poorly'"):
        read(csv(frame), **options, relabel={"porly": "ill"})


@pytest.mark.parametrize("how", ["column", "values", "patient", "id"])
def test_held_out_rows_tied_to_training_rows_are_left_out(how):
    frame = TABLE.assign(site=TABLE["site"].mask(LATE & (N > 10), TABLE["sample"]))
    frame, options, groups = {
        "column": (frame, {"groups": "site"}, None),
        "values": (frame, {}, frame["site"]),
        "patient": (frame.rename(columns={"site": "patient"}), {}, None),
        "id": (frame, {"id": "site"}, None),
    }[how]
    dataset = load("a", DataSpec(holdout="year=2024", **options), frame, groups=groups)
    assert (len(dataset.y), len(dataset.holdout.y)) == (40, 17)
    assert re.match("Left out 3 held-out rows .*'h1', 'h2', 'h4'", dataset.holdout.warnings[0])


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"holdout": "some.csv"}, "2 held-out rows whose id is also in training ('s58', 's59')"),
        ({"holdout": "year=2024", "groups": "ward"}, "--groups none"),
        ({"holdout": "year>2024"}, "picks no row"),
        ({"holdout": "year>0"}, "picks every row"),
        ({"holdout": "yaer=2024"}, "Did you mean 'year'"),
        ({"holdout": "nowhere.csv"}, "nowhere.csv does not exist"),
        ({"holdout": "year=2024", "where": ["year<2024"]}, "none of its rows"),
        ({"baseline": ["class"]}, "includes the target"),
        ({"baseline": ["age"], "target": "age > 45"}, "includes the target"),
        ({"baseline": ["agee"]}, "Did you mean 'age'"),
    ],
)
def test_a_leak_or_a_mistake_is_refused(read, options, cause):
    some = pd.concat([TABLE[-2:], TABLE[:1].assign(sample="new")])
    with pytest.raises(InputError, match=re.escape(cause)):
        read(csv(TABLE), files={"some.csv": csv(some)}, **options)


def test_rows_can_be_held_out_from_a_date_on_and_inspect_shows_them(tmp_path):
    TABLE.assign(seen=pd.date_range("2023-11-12", periods=60)).to_csv(tmp_path / "a.csv", index=False)
    options = ["--holdout", "seen>=2024-01-01", "--baseline", "age,ward", "--format", "json"]
    shown = json.loads(command("inspect", tmp_path / "a.csv", *options).stdout)
    assert (shown["n_samples"], shown["holdout_classes"]) == (50, {"ill": 2, "well": 8})
    assert shown["baseline_columns"] == ["age", "ward"]


def test_two_files_row_numbers_are_not_the_same_samples(read):
    early, late = (part.drop(columns="sample").reset_index(drop=True) for part in (TABLE[~LATE], TABLE[LATE]))
    assert len(read(early.to_csv(), files={"b.csv": late.to_csv()}, holdout="b.csv").holdout.y) == 20


def test_the_baseline_has_the_same_rows_and_only_its_columns_dropped_or_not(read):
    options = {"drop": ["age"], "groups": "auto", "where": ["flag=1"]}
    dataset = read(csv(TABLE), baseline=["ag*", "ward"], **options)
    baseline = dataset.baseline
    assert (baseline.columns, baseline.levels) == (("age", "ward"), {1: ("d", "e")})
    assert baseline.X[:, 0].tolist() == TABLE["age"][TABLE["flag"] == 1].tolist()
    for name in ("y", "classes", "positive", "ids", "groups"):
        np.testing.assert_equal(getattr(baseline, name), getattr(dataset, name))
    assert_same(dataset, read(csv(TABLE), **options), but=["baseline"])


def test_a_column_a_test_or_the_groups_can_be_had_for_training_and_held_out_rows(read, tmp_path):
    options = {"drop": ["ward"], "holdout": "year=2024", "where": ["flag=1"]}
    used = pd.concat([TABLE[~LATE], TABLE[LATE]]).query("flag == 1")
    dataset, spec = read(csv(TABLE), **options), DataSpec(path=tmp_path / "data.csv", **options)
    found = load_subgroups("data", spec, dataset, "ward, age>=50,blank")
    assert found["ward"].tolist() == used["ward"].tolist()
    assert found["age>=50"].tolist() == np.where(used["age"] >= 50, "age >= 50", "age < 50").tolist()
    assert set(found["blank"][: len(dataset.y)]) == {""}
    for column, cause in [
        ("groups", "no groups"),
        ("wadr", "Did you mean 'ward'"),
        ("ward=zz", "no row has"),
    ]:
        with pytest.raises(InputError, match=cause):
            load_subgroups("data", spec, dataset, column)


def test_every_row_is_accounted_for(read):
    table = TABLE.assign(**{"class": TABLE["class"].mask(N % 10 == 3)})
    dataset = read(csv(table), holdout="year=2024", where=["flag=1"])
    for flow, rows, part in zip(
        dataset.flows, (table[~LATE], table[LATE]), (dataset, dataset.holdout), strict=True
    ):
        kept = rows[rows["flag"] == 1]
        expected = [len(rows) - len(kept), kept["class"].isna().sum()]
        assert (flow.n_read, list(flow.left_out.values())) == (len(rows), [*filter(None, expected)])
        assert flow.n_read - sum(flow.left_out.values()) == len(part.y)
