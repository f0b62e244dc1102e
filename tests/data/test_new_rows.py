"""New rows are coded as the training rows were, however few they are."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from binfeat_dask.data.codebook import Codebook
from binfeat_dask.data.load import load
from binfeat_dask.data.new_rows import read_new_rows
from binfeat_dask.data.spec import DataSpec
from binfeat_dask.errors import InputError

HEADER = "code,age,smoker,ward,sex,tick,gram,crp,seen,stage,class"
ROWS = [
    "P1,61,yes,icu,1,x,+,<0.5,2024-01-02,1,dead",
    "P2,999,no,Ward A,2,,-,3.5,2024-01-03,2,alive",
    "P3,1,no,None,1,,-,lost,,3,alive",
    "P4,0,,icu,2,x,,1,2024-02-01,1,lost",
    "P5,52,yes,,1,,+,8,2023-01-02,,dead",
]
OPTIONS = {
    "kinds": {"sex": "binary", "tick": "presence", "crp": "number", "stage": "category"},
    "keep": ["seen", "smoker", "tick", "gram"],
    "missing": ["999"],
    "relabel": {"lost": "alive"},
}
GENES = "Gene\ta\tb\tc\n" + "".join(f"group_{n}\t1\t{n % 2}\t0\n" for n in range(10))


@pytest.fixture
def trained(read):
    dataset = read("\n".join([HEADER, *ROWS]), **OPTIONS)
    return replace(dataset, codebook=Codebook.model_validate_json(dataset.codebook.model_dump_json()))


@pytest.fixture
def genes(read):
    return read(GENES, "a.Rtab", {"y.csv": "id,res\na,R\nb,S\nc,S\n"}, labels="y.csv", groups="none")


@pytest.fixture
def new(tmp_path):
    def new(trained, text, name="new.csv", **options):
        (tmp_path / name).write_text(text)
        return read_new_rows(trained.codebook, DataSpec(path=name, **options).relative_to(tmp_path))

    return new


@pytest.mark.parametrize("row", range(len(ROWS)))
def test_a_training_row_alone_with_its_columns_reversed_reads_as_it_did(trained, new, row):
    lines = [",".join(line.split(",")[::-1]) for line in (HEADER + ",extra", ROWS[row] + ",7")]
    alone = new(trained, "\n".join(lines), target="class")
    np.testing.assert_array_equal(alone.X, trained.X[[row]], strict=True)
    assert (alone.ids, alone.y.tolist()) == ((trained.ids[row],), [trained.y[row]])


def test_an_unseen_level_gets_the_next_code_and_a_row_may_lack_its_label(trained, new):
    text = "\n".join(
        [HEADER, ROWS[0].replace("icu", "day"), ROWS[3].replace("icu", " ICU").removesuffix("lost")]
    )
    rows = new(trained, text, target="class")
    assert (rows.X[:, 2].tolist(), rows.y.tolist()) == ([3, 0], [1, -1])
    assert "In 'ward', not seen in training: 'day'." in rows.notices
    assert new(trained, text).y is None


@pytest.mark.parametrize(
    ("old", "changed", "cause"),
    [
        (",age", ",years", "lacks 1 of the model's 9 columns: 'age'"),
        ("61", "old", "'age' holds numbers and also 'old'"),
        ("61", "inf", "infinite"),
        ("yes", "daily", "'smoker' holds 'daily'"),
        ("icu,1", "icu,0", "'sex' holds '0', where the training rows had only '1', '2'"),
        ("dead", "ill", "--relabel 'ill=NA'"),
    ],
)
def test_what_the_training_rows_give_no_meaning_is_refused(trained, new, old, changed, cause):
    with pytest.raises(InputError, match=re.escape(cause)):
        new(trained, f"{HEADER}\n{ROWS[0]}".replace(old, changed), target="class")


@pytest.mark.parametrize(
    ("options", "target", "expected"),
    [
        ({"target": "mic > 1"}, "mic > 1", [1, 0]),
        ({"target": "mic > 1"}, "mic", [1, 0]),
        ({"target": "mic = 2|4"}, "mic = 2|4", [1, 0]),
        ({"target": "mic", "positive": "4"}, "mic", [1, 0]),
    ],
)
def test_labels_go_through_the_same_test(read, new, options, target, expected):
    trained = read("a,mic\n0,1\n1,1\n1,2\n0,4\n", **options)
    assert new(trained, "a,mic\n0,4\n1,1\n", target=target).y.tolist() == expected


def test_a_gene_that_a_table_lacks_is_absent_and_counted(genes, new):
    rows = new(genes, "Gene\tz\n" + "".join(f"group_{n}\t1\n" for n in range(9, 1, -1)), "new.txt")
    np.testing.assert_array_equal(rows.X, np.int8([[0, 0, *[1] * 8]]), strict=True)
    assert rows.ids == ("z",)
    assert rows.notices[0].startswith("2 columns not in the table")


def test_a_subset_of_the_pangenome_is_read_and_another_is_refused_unless_the_user_insists(genes, new):
    subset, other = ("Gene\tz\n" + "".join(f"group_{n}\t1\n" for n in range(last)) for last in (3, 11))
    assert new(genes, subset, "new.Rtab").X.tolist() == [[1] * 3 + [0] * 7]
    with pytest.raises(InputError, match=r"another pangenome.*--insist"):
        new(genes, other, "new.Rtab")
    assert new(genes, other, "new.Rtab", insist=True).X.sum() == 10


def test_a_libsvm_file_need_not_reach_the_last_column(read, new):
    assert new(read("1 1:1 3:1\n0 2:1\n0 1:1 3:1\n", "a.libsvm"), "1 1:1\n", "b.libsvm").X.tolist() == [
        [1, 0, 0]
    ]


def test_frames_match_by_name_and_arrays_by_position():
    frame = pd.DataFrame({"a": [0, 1, 1, 0], "b": [1, 1, 0, 0]})
    trained = load("a", DataSpec(), frame, [0, 1, 0, 0])
    for X in (
        frame[["b", "a"]],
        frame == 1,
        frame.to_numpy(),
        sparse.csr_array(frame),
        pd.DataFrame(trained.X),
    ):
        np.testing.assert_array_equal(
            read_new_rows(trained.codebook, DataSpec(), X).X, trained.X, strict=True
        )
    np.testing.assert_array_equal(read_new_rows(trained.codebook, DataSpec(), [[2, None]]).X, [[2, np.nan]])
    with pytest.raises(InputError, match="3 columns without names"):
        read_new_rows(trained.codebook, DataSpec(), np.ones((1, 3)))


def test_an_array_may_still_have_the_columns_that_were_set_aside():
    X = np.column_stack([np.arange(30), np.arange(30) % 7])
    trained = load("a", DataSpec(), X, np.arange(30) % 2)
    assert read_new_rows(trained.codebook, DataSpec(), X[9:10]).X.tolist() == [[2]]
