"""Targets, joins, filters and groups."""

import re

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

from binfeat_dask.data import lineages
from binfeat_dask.data.load import load
from binfeat_dask.data.spec import DataSpec
from binfeat_dask.errors import InputError

DATA = "sample,age,g\ns1,50,1\ns2,61,1\ns3,47,1\ns4,72,0\ns5,50,1\n"
LABELS = "strain\tmic\tres\tsite\ns5\t8\tR\tA\ns9\t1\tS\tA\ns3\t0.5\tS\tB\ns2\t2\tNF\tB\ns1\tNA\tS\tA\n"


@pytest.fixture
def joined(read):
    def joined(labels=LABELS, data=DATA, files=None, **options):
        return read(
            data, files={"y.csv": labels, **(files or {})}, labels="y.csv", **{"target": "res", **options}
        )

    return joined


def labels_of(dataset):
    return dict(zip(dataset.ids, np.array(dataset.classes)[dataset.y], strict=True))


def test_labels_join_on_id_and_the_unmatched_are_named(joined):
    dataset = joined()
    assert labels_of(dataset) == {"s1": "S", "s2": "NF", "s3": "S", "s5": "R"}
    assert (dataset.X[:, 0].tolist(), dataset.positive) == ([50, 61, 47, 50], None)
    assert re.search("4 of 5 samples matched.*'s4'.*'s9'", dataset.notices[0])


def test_row_numbers_in_both_files_do_not_decide_the_join(joined):
    data = pd.DataFrame({"code": [f"k{n}" for n in range(20)], "age": np.arange(20) % 7})
    labels = data[::-1].reset_index(drop=True).assign(res=["R"] * 5 + ["S"] * 15)[["code", "res"]]
    assert joined(labels.to_csv(), data.to_csv()).y.tolist() == [1] * 15 + [0] * 5


def test_files_without_ids_join_by_line_and_lose_no_column(joined):
    dataset = joined("-1\n-1\n1\n-1\n", "0 1 \n1 1 \n1 0 \n0 0 \n", target=None)
    assert (dataset.y.tolist(), dataset.columns) == ([0, 0, 1, 0], ("1", "2"))


def test_id_none_joins_by_line(joined):
    assert joined("res\nR\nS\nS\nS\nR\n", id="none").y.tolist() == [0, 1, 1, 1, 0]


def test_a_threshold_leaves_out_samples_with_no_value(joined):
    dataset = joined(target="mic>=2")
    assert labels_of(dataset) == {"s2": "mic >= 2", "s3": "mic < 2", "s5": "mic >= 2"}
    assert "no value of 'mic': 's1'" in " ".join(dataset.notices)


@pytest.mark.parametrize(
    ("options", "counts", "positive"),
    [
        ({"relabel": {"nf": "S"}}, {"R": 1, "S": 3}, "R"),
        ({"relabel": {"NF": "NA"}, "positive": "s"}, {"R": 1, "S": 2}, "S"),
        ({"positive": "R"}, {"not R": 3, "R": 1}, "R"),
        ({"target": "res = R|NF"}, {"res != R|NF": 2, "res = R|NF": 2}, "res = R|NF"),
        ({"where": ["site=a", "age < 60"]}, {"R": 1, "S": 1}, "R"),
        ({"where": ["mic != NA"]}, {"NF": 1, "R": 1, "S": 1}, None),
        ({"labels": LABELS + "s5\t8\tr\tA\n"}, {"NF": 1, "R": 1, "S": 2}, None),
    ],
)
def test_classes_can_be_mapped_and_rows_filtered(joined, options, counts, positive):
    dataset = joined(**options, data=DATA.replace("s5,50", "s5,51"), keep=["age"])
    assert (dataset.class_counts, dataset.positive) == (counts, positive)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"labels": LABELS + "s5\t8\tS\tA\n"}, "repeated with different values of 'res': 's5'"),
        ({"labels": "id,res\nq1,R\nq2,S\nq3,S\n"}, "no sample id in the data"),
        ({"labels": "res\nR\nS\nS\nS\nR\n"}, "--id none"),
        ({"labels": "res\nR\nS\nS\n", "id": "none"}, "5 rows and y.csv has 3"),
        ({"target": "ress"}, "Did you mean 'res'"),
        ({"target": "site > 1"}, "not numbers"),
        ({"target": "mic > __import__('os')"}, "compares with no number"),
        ({"positive": "NFF"}, "Did you mean 'NF'"),
        ({"drop": ["agee"]}, "Did you mean 'age'"),
        ({"keep": ["samples"]}, "Did you mean 'sample'"),
        ({"drop": ["*"]}, "no feature columns"),
        ({"where": ["age > 99"]}, "no row is left"),
        ({"where": ["age"]}, "is no test"),
        ({"kinds": {"age": "numbr"}}, "Did you mean 'number'"),
        ({"groups": "sitee"}, "Did you mean 'site'"),
        ({"groups": "y.csv"}, "--groups-column"),
    ],
)
def test_a_mistaken_option_is_explained(joined, options, cause):
    with pytest.raises(InputError, match=re.escape(cause)):
        joined(**options)


def test_groups_come_from_either_file_or_their_own(joined):
    assert (
        joined(groups="site").groups == joined(groups="y.csv", groups_column="site").groups == tuple("ABBA")
    )
    by_age = joined(groups="age", data=DATA.replace("s1,50,1", "s1,50,0"))
    assert (by_age.groups, by_age.columns) == (("50", "61", "47", "50"), ("g",))
    own = joined(groups="own.txt", files={"own.txt": "s3 1.10\ns2 1.1\ns1 1.1\n"})
    assert own.groups == ("1.1", "1.1", "1.10", "(no group)")


def test_a_patient_with_several_rows_is_one_group_by_default(read):
    visits = "sample_id,PatientID,x,class\n" + "".join(f"v{n},{n // 2},{n % 3},{n % 2}\n" for n in range(8))
    assert (read(visits).groups, read(visits).columns) == (tuple("00112233"), ("x",))
    assert read(visits, groups="none").groups is None


def test_gene_tables_get_lineages_by_default_and_keep_a_perfect_gene(read, monkeypatch):
    monkeypatch.setattr(lineages, "_MOST_COLUMNS", 150)
    random, truth = np.random.default_rng(0), np.arange(40) % 8
    bits = random.integers(0, 2, (8, 200))[truth] ^ (random.random((40, 200)) < 0.02)
    genes = pd.DataFrame(bits).add_prefix("s", axis=0).add_prefix("g").assign(cause=np.arange(40) // 20)
    options = {"labels": "y.csv", "files": {"y.csv": genes["cause"].rename("res").to_csv()}}
    dataset = read(genes.T.to_csv(sep="\t"), "a.Rtab", **options)
    assert adjusted_rand_score(truth, dataset.groups) == 1
    assert "--drop 'cause'" in dataset.warnings[0]
    assert "8 lineages" in dataset.warnings[1]
    assert read(genes.T.to_csv(sep="\t"), "a.Rtab", **options, groups="none").groups is None


def test_python_labels_and_groups_must_line_up_with_the_rows():
    X, y = pd.DataFrame({"a": [0, 1, 1, 0]}), pd.Series(["x", "x", "z", None])
    assert load("a", DataSpec(), X, y, [7, 7, 8, 9]).groups == ("7", "7", "8")
    with pytest.raises(InputError, match="different orders"):
        load("a", DataSpec(), X, y[::-1])
    with pytest.raises(InputError, match="4 rows"):
        load("a", DataSpec(), X, y[:3])
