"""SPSS, Stata and SAS files, and dates in either order."""

import numpy as np
import pandas as pd
import pyreadstat
import pytest

from binfeat_dask.data.describe import describe
from binfeat_dask.data.load import load
from binfeat_dask.data.new_rows import read_new_rows
from binfeat_dask.data.spec import DataSpec
from binfeat_dask.errors import InputError

N = 60
LABELS = {
    "stage": {1: "mild", 2: "moderate", 3: "severe"},
    "smoker": {1: "No", 2: "Yes"},
    "died": {0: "Yes", 1: "No"},
}


@pytest.fixture
def coded():
    random = np.random.default_rng(0)
    columns = {"age": random.integers(30, 96, N), "crp": random.gamma(2, 3, N).round(1)}
    columns |= {"stage": random.integers(1, 4, N), "smoker": random.integers(1, 3, N)}
    table = pd.DataFrame(columns | {"died": np.arange(N) % 4 > 0}).astype(float)
    table.loc[[3, 7], ["age", "stage"]] = np.nan
    return table


def in_words(coded):
    return coded.assign(**{name: coded[name].map(labels) for name, labels in LABELS.items()})


def saved(table, path, labels=LABELS, **options):
    if path.suffix == ".csv":
        table.to_csv(path, index=False)
    else:
        getattr(pyreadstat, f"write_{path.suffix[1:]}")(table, path, variable_value_labels=labels, **options)
    return path


def read(path, target="died", **options):
    return load("data", DataSpec(path=path, target=target, **options))


def test_one_table_as_csv_spss_and_stata_is_the_same_data(coded, tmp_path):
    plain = read(saved(in_words(coded), tmp_path / "a.csv"))
    spss = saved(
        coded.fillna(99), tmp_path / "a.sav", missing_ranges={"age": [99], "stage": [{"lo": 90, "hi": 99}]}
    )
    # By another writer, and with 4-byte floats, as Stata itself saves them.
    stata = coded.astype({"crp": "float32", "smoker": "int8", "died": "int8"})
    stata.to_stata(tmp_path / "a.dta", write_index=False, value_labels=LABELS)
    assert read(spss).content_hash == read(tmp_path / "a.dta").content_hash == plain.content_hash
    assert (plain.positive, plain.class_counts["Yes"]) == ("Yes", 15)


def test_a_sas_transport_file_reads_as_its_csv_does(coded, tmp_path):
    pyreadstat.write_xport(coded, tmp_path / "a.xpt", column_labels={"crp": "C-reactive protein"})
    sas, plain = read(tmp_path / "a.xpt"), read(saved(coded, tmp_path / "a.csv"))
    assert sas.content_hash == plain.content_hash
    assert {line["column"]: line["label"] for line in describe(sas)["codebook"]}[
        "crp"
    ] == "C-reactive protein"


def test_a_scale_with_labelled_ends_is_a_number_and_an_unknown_is_a_gap(coded, tmp_path):
    coded["pain"], coded.loc[5, "age"] = np.arange(N) % 11, 99
    labels = {"pain": {0: "none", 10: "worst"}, "age": {99: "Not recorded"}}
    dataset = read(saved(coded, tmp_path / "a.sav", labels))
    assert dataset.X[:, -1].tolist() == coded["pain"].tolist()
    assert np.flatnonzero(np.isnan(dataset.X[:, 0])).tolist() == [3, 5, 7]
    assert "age=99 (Not recorded)" in dataset.notices[0]


@pytest.mark.parametrize(
    "labels",
    [
        {0: "No nausea", 1: "Nausea"},
        {1: "Oral", 2: "Nasal"},
        {0: "No response", 1: "Response"},
        {0: "Not tested", 1: "Tested", 9: "Unknown"},
        {"A": "Accepted", "R": "Refused"},
        {0: "No nausea", 10: "Worst nausea"},
    ],
    ids=str,
)
def test_an_answer_that_sounds_like_none_is_no_gap(coded, tmp_path, labels):
    coded["asked"], labelled = np.resize(range(11) if 10 in labels else [*labels], N), {"asked": labels}
    trained = read(saved(coded, tmp_path / "a.sav", labelled))
    values = trained.X[:, trained.columns.index("asked")]
    np.testing.assert_array_equal(pd.factorize(values)[0], pd.factorize(coded["asked"])[0])
    for row in (0, 1):
        alone = DataSpec(path=saved(coded[row : row + 1], tmp_path / "b.sav", labelled))
        np.testing.assert_array_equal(read_new_rows(trained.codebook, alone).X[0], trained.X[row])


def test_a_code_for_a_gap_is_known_though_no_training_row_had_it(coded, tmp_path):
    ranges = {"crp": [{"lo": -9, "hi": -1}]}
    trained = read(saved(coded, tmp_path / "a.sav", {"age": {97: "Refused"}}, missing_ranges=ranges))
    new = DataSpec(path=saved(coded[:1].assign(age=97, crp=-2), tmp_path / "b.csv"))
    assert np.isnan(read_new_rows(trained.codebook, new).X[0, :2]).all()


@pytest.mark.parametrize(
    ("test", "codes"),
    [("stage=2", [2]), ("stage=mild|3", [1, 3]), ("stage>=2", [2, 3]), ("stage<severe", [1, 2])],
)
def test_a_test_takes_a_code_or_a_label(coded, tmp_path, test, codes):
    dataset = read(saved(coded, tmp_path / "a.sav"), where=[test])
    assert dataset.X[:, 1].tolist() == coded["crp"][coded["stage"].isin(codes)].tolist()


def test_options_name_a_class_by_its_code_and_can_ask_for_the_codes(coded, tmp_path):
    path = saved(coded, tmp_path / "a.sav")
    assert read(path, positive="1").positive == "No"
    assert read(path, "stage", relabel={"3": "2"}).classes == ("mild", "moderate")
    np.testing.assert_array_equal(read(path, kinds={"stage": "number"}).X[:, 2], coded["stage"])


@pytest.mark.parametrize("trained_on", ["labelled.sav", "codes.csv", "words.csv"])
def test_new_rows_may_hold_codes_or_labels(coded, tmp_path, trained_on):
    gaps = {"age": [99], "stage": [99]}
    saved(coded.fillna(99), tmp_path / "labelled.sav", missing_ranges=gaps)
    saved(coded.fillna(99) if trained_on == "labelled.sav" else coded, tmp_path / "codes.csv")
    saved(in_words(coded), tmp_path / "words.csv")
    trained = read(tmp_path / trained_on)
    for name in ["codes.csv", "words.csv"] if trained_on == "labelled.sav" else ["labelled.sav"]:
        rows = read_new_rows(trained.codebook, DataSpec(path=tmp_path / name, target="died"))
        np.testing.assert_array_equal(rows.X, trained.X)
        np.testing.assert_array_equal(rows.y, trained.y)


@pytest.mark.parametrize("suffix", ["sav", "dta"])
def test_a_file_that_was_cut_short_is_refused(coded, tmp_path, suffix):
    path = saved(coded, tmp_path / f"a.{suffix}")
    path.write_bytes(path.read_bytes()[:-800])
    with pytest.raises(InputError, match="complete"):
        read(path)


DAYS = pd.date_range("2024-01-01", periods=N, freq="3D")


@pytest.mark.parametrize(
    "form",
    [
        *("%d/%m/%Y", "%m/%d/%Y", "%d.%m.%y", "%m/%d/%Y %I:%M %p", "%d-%b-%Y", "%b %d, %Y"),
        *("%d%b%Y:%H:%M:%S", "%Y-%m-%d %I:%M %p"),
    ],
)
def test_dates_in_any_order_that_the_column_shows_serve_a_holdout_and_a_filter(coded, tmp_path, form):
    path = saved(coded.assign(admitted=DAYS.strftime(form)), tmp_path / "a.csv")
    for start in ("2024-05-03", pd.Timestamp("2024-05-03").strftime(form)):
        assert len(read(path, holdout=f"admitted>={start}").holdout.y) == (DAYS >= "2024-05-03").sum()
    assert len(read(path, where=["admitted!=2024-01-04"]).y) == N - 1


def test_spss_dates_serve_a_holdout(coded, tmp_path):
    dataset = read(saved(coded.assign(admitted=DAYS.date), tmp_path / "a.sav"), holdout="admitted>2024-06-01")
    assert (len(dataset.holdout.y), dataset.set_aside) == ((DAYS > "2024-06-01").sum(), {"admitted": "date"})


@pytest.mark.parametrize(
    ("dates", "cause"),
    [
        (["01/02/2024", "03/04/2024"], "comes first"),
        (["13/02/2024", "02/14/2024"], "day first"),
        (["13/02/55"], "century"),
        (["12-Mar-24", "32-Mar-24"], "32-Mar-24', which is no date"),
    ],
)
def test_dates_that_leave_doubt_are_refused_by_name(coded, tmp_path, dates, cause):
    path = saved(coded.assign(admitted=np.resize(dates, N)), tmp_path / "a.csv")
    with pytest.raises(InputError, match=f"'admitted'.*{cause}.*2024-01-31"):
        read(path, where=["admitted>2024-03-01"])


def test_one_new_row_has_the_training_files_order_of_day_and_month(coded, tmp_path):
    table = coded.assign(admitted=DAYS.strftime("%d/%m/%Y"))
    trained = read(saved(table, tmp_path / "a.csv"), keep=["admitted"])
    row = read_new_rows(trained.codebook, DataSpec(path=saved(table[1:2], tmp_path / "b.csv")))
    assert row.X[0, -1] == (pd.Timestamp("2024-01-04") - pd.Timestamp(0)).days
    late = DataSpec(path=saved(table[1:2].assign(admitted="03/04/2042"), tmp_path / "b.csv"))
    assert read_new_rows(trained.codebook, late).notes.tolist() == [
        "admitted is 2042-04-03, far outside the training range (2024-01-01 to 2024-06-26)"
    ]


def test_a_dash_among_plus_signs_is_a_label_and_no_missing_value(coded, tmp_path):
    labels = LABELS | {"stage": {1: "-", 2: "+", 3: "++"}}
    data = read(saved(coded, tmp_path / "a.sav", labels))
    stage = data.X[:, data.columns.index("stage")]
    assert np.array_equal(stage, coded["stage"].map({2: 0, 3: 1, 1: 2}), equal_nan=True)
