"""Each value, and each class, is read as its author meant it."""

import io
import re

import numpy as np
import openpyxl
import pandas as pd
import pytest

from binfeat_dask.data.describe import describe
from binfeat_dask.data.load import load
from binfeat_dask.data.spec import DataSpec
from binfeat_dask.errors import InputError
from tests.data.test_columns import AGE, N, with_column
from tests.support import command

GAP = np.nan


def labelled(*counts, **options):
    labels = [label for label, n_rows in counts for _ in range(n_rows)]
    return load("a", DataSpec(**options), pd.DataFrame({"age": np.resize(AGE, len(labels)), "class": labels}))


@pytest.mark.parametrize(
    ("values", "levels"),
    [
        (["AA", "Aa", "aa"], ("AA", "Aa", "aa")),
        (["A/A", "A/a", "a/a"], ("A/A", "A/a", "a/a")),
        (["AaBb", "AABB", "aabb"], ("AABB", "AaBb", "aabb")),
        (["A", "a"], ("A", "a")),
        (["ja", "Ja", "ja", "nein", "R", "R", "r"], ("ja", "nein", "R")),
        (["Co", "Co", "CO", "Na", "K"], ("Co", "CO", "Na", "K")),
        (["c1ccncc1", "C1CCNCC1", "CCO"], ("c1ccncc1", "C1CCNCC1", "CCO")),
        (["250", "250.0", "250.00", "250.01", "V45"], ("250", "250.0", "250.00", "250.01", "V45")),
        (["Leicht", "Leicht", "leicht", "LEICHT", "schwer"], ("Leicht", "schwer")),
        (["M"] * 5 + ["F"] * 5 + ["m", "f"], ("F", "M")),
        (["0042", "042", "42", "5990"], ("0042", "042", "42", "5990")),
        (["008.45", "250.00", "8.45"], ("008.45", "8.45", "250")),
    ],
)
def test_only_spellings_of_one_word_are_one_level(values, levels):
    assert sorted(with_column(values).levels[1]) == sorted(levels)


def test_a_merge_is_stated():
    assert "'mild' is read as 'Mild'" in with_column(["Mild", "Mild", "mild", "none"]).notices[0]


def test_declared_levels_are_neither_merged_nor_blanked(read, tmp_path):
    levels = ["NA", "EU", "eu", "-", "Mild", "mild"]
    frame = pd.DataFrame({"x": pd.Categorical(levels * 2), "class": [0, 1, 1] * 4})
    frame.to_parquet(saved := io.BytesIO())
    arff = f"@relation r\n@attribute x {{{','.join(levels)}}}\n@attribute class {{0,1}}\n@data\n"
    for dataset in (
        read(saved.getvalue(), "a.parquet"),
        read(arff + frame.to_csv(index=False, header=False), "a.arff"),
    ):
        assert [dataset.levels[0][int(code)] for code in dataset.X[:6, 0]] == levels


@pytest.mark.parametrize(
    ("ordinary", "codes"),
    [
        (AGE, [-999]),
        (AGE, [-9]),
        (AGE, [-1]),
        (AGE, [888, 999]),
        (AGE / 10 - 5, [-99]),
        ([0, 1], [9]),
        ([1, 2, 3], [7, 9]),
    ],
)
def test_a_repeated_code_far_outside_the_range_is_a_gap_and_can_be_kept(ordinary, codes):
    values = np.resize(ordinary, N).astype(float)
    values[:6] = np.resize(codes, 6)
    dataset = with_column(values)
    np.testing.assert_array_equal(dataset.X[:, 1], [*[GAP] * 6, *values[6:]])
    undo = re.search(r"--keep '(.*)'", dataset.notices[0])[1]
    np.testing.assert_array_equal(with_column(values, keep=undo.split(",")).X[:, 1], values)


@pytest.mark.parametrize(
    "values",
    [
        [*AGE[3:], 99, 99, 99],
        [-1, 0, 1],
        [-1, 1],
        [0, 5, 10, 1000],
        [*AGE[:40], 100_000],
        [0, 1, 0, -4],
        [*range(10)],
    ],
)
def test_a_value_that_only_looks_like_a_code_stays(values):
    assert not np.isnan(with_column(values).X).any()


def test_a_spike_of_nines_beyond_an_empty_stretch_is_a_gap():
    assert np.isnan(with_column([99] * 12 + list(AGE[12:] * 5 // 6)).X[:, 1]).sum() == 12


def test_numbers_that_a_file_declares_as_levels_stay_levels(read):
    frame = pd.DataFrame({"x": pd.Categorical([1, 2, 99] * 8), "class": pd.Categorical([0, 1, 1, 9] * 6)})
    dataset = read(frame.to_parquet(), "a.parquet")
    assert (dataset.levels, dataset.classes) == ({0: ("1", "2", "99")}, ("0", "1", "9"))


def test_a_code_is_a_gap_in_the_labels_and_in_a_test():
    assert labelled((1, 30), (2, 10), (-9, 5), positive="2").class_counts == {"1": 30, "2": 10}
    values = [999] * 5 + list(AGE[5:])
    assert len(with_column(values, where=["x >= 65"]).y) == (AGE[5:] >= 65).sum()


def test_missing_can_name_a_column_which_must_exist():
    dataset = with_column([0, 40, 55], missing=["x=0", f"age={AGE[1]}"])
    np.testing.assert_array_equal(dataset.X[:2], [[AGE[0], GAP], [GAP, 40]])
    with pytest.raises(InputError, match="--missing 'agee' matches no column"):
        with_column([1, 2], missing=["agee=0"])


@pytest.mark.parametrize(
    ("test", "passing", "n_unsettled"),
    [
        ("mic > 0.25", [1, 1, 0, 0, 0, 1], 2),
        ("mic <= 0.25", [0, 0, 1, 1, 1, 0], 2),
        ("mic = 2", [0, 0, 0, 0, 1, 0], 2),
    ],
)
def test_a_censored_value_keeps_its_side_or_is_left_out_and_counted(read, test, passing, n_unsettled):
    mics = [">0.25", "> 16", "≤0.25", "<0.125", "0.25", "2", "<=0.5", "≧0.25"]
    dataset = read("g,mic\n" + "".join(f"{n % 3},{mic}\n" for n, mic in enumerate(mics)), target=test)
    assert (dataset.y.tolist(), dataset.positive) == (passing, test)
    assert f"Left out {n_unsettled} rows whose 'mic' is only a bound" in dataset.notices[0]


def test_a_string_of_bits_is_columns(read):
    bits = np.random.default_rng(0).integers(0, 2, (20, 70))
    frame = pd.DataFrame({"k": ["".join(map(str, row)) for row in bits], "class": np.arange(20) % 2})
    np.testing.assert_array_equal(read(frame.to_csv(index=False)).X, bits.astype(np.int8), strict=True)


@pytest.mark.parametrize("name", ["a.csv", "a.parquet"])
def test_the_index_of_joined_frames_is_no_feature_and_no_group(read, name):
    frame = pd.concat([pd.DataFrame({"age": AGE[:n], "class": n < 50}) for n in (100, 20)])
    dataset = read(frame.to_csv() if name == "a.csv" else frame.to_parquet(), name)
    assert (dataset.columns, dataset.groups) == (("age",), None)


@pytest.mark.parametrize("ticks", [["x"], ["X", "✓"], [1], ["ja"]])
def test_ticks_and_blanks_are_presence(ticks):
    values = [*ticks, None, None]
    assert with_column(values).X[: len(values), 1].tolist() == [1] * len(ticks) + [0, 0]


def vcf(*sites):
    header = "##fileformat=VCFv4.4\n#CHROM POS ID REF ALT QUAL FILTER INFO FORMAT a b c\n"
    return (header + "".join(f"{site}\n" for site in sites)).replace(" ", "\t")


@pytest.fixture
def variants(read):
    def variants(*sites, **options):
        dataset = read(vcf(*sites), "a.vcf", {"y.csv": "id,res\na,R\nb,S\nc,S\n"}, labels="y.csv", **options)
        return dict(zip(dataset.columns, dataset.X.T.tolist(), strict=True))

    return variants


def test_variants_are_filtered_trimmed_and_told_apart(variants):
    sites = [
        "1 10 . ATT AT,GTT . PASS . GT |1|0 0/2 0/0",
        "1 10 . A G . . . GT 0 0 1",
        "1 20 . C T . LowQual . GT 1 0 0",
        "1 30 . N <DEL> . PASS END=90 GT 1 0 0",
        "1 30 . N <DEL> . PASS END=900 GT 0 1 0",
        "1 40 . G C . PASS . DP 3 4 5",
    ]
    expected = {
        "1_10_AT_A": [1, 0, 0],
        "1_10_A_G": [0, 1, 1],
        "1_30_N_<DEL>_90": [1, 0, 0],
        "1_30_N_<DEL>_900": [0, 1, 0],
    }
    assert variants(*sites) == expected
    assert variants(*sites, keep=["*"]) == expected | {"1_20_C_T": [1, 0, 0]}
    with pytest.raises(InputError, match="1:5 has a genotype with allele 2"):
        variants("1 5 . A G . . . GT 0 2 1")


def test_a_dot_is_the_reference_only_where_no_call_is(variants):
    assert variants("1 5 . A G . . . GT 1/1 ./. 0/1") == {"1_5_A_G": [1, 0, 1]}
    assert variants("1 5 . A G . . . GT 1/1 ./. 0/0") == {"1_5_A_G": [1, -1, 0]}


@pytest.mark.parametrize(
    ("positive", "other"),
    [
        (1, 0),
        (1, -1),
        ("Yes", "No"),
        ("ja", "nein"),
        ("S", "N"),
        ("R", "S"),
        ("case", "control"),
        ("active", "inactive"),
    ],
)
def test_the_class_that_says_yes_is_positive_even_as_the_majority(positive, other):
    assert labelled((positive, 30), (other, 10)).positive == str(positive)


def test_otherwise_the_minority_is_and_more_classes_stay_apart():
    assert (labelled((1, 30), (2, 10)).positive, labelled((1, 10), (2, 30)).positive) == ("2", "1")
    assert labelled((1, 30), (0, 10), target="class = 1").positive == "class = 1"
    assert labelled(("Survivor", 30), ("Non-survivor", 10)).positive == "Non-survivor"
    three = [("R", 10), ("I", 10), ("S", 10)]
    assert labelled(*three).positive is None
    assert "non-cases are those of 'I', 'S'" in labelled(*three, positive="R").notices[0]


@pytest.mark.parametrize("options", [{}, {"positive": "yes"}, {"target": "class = yes"}])
@pytest.mark.parametrize("slip", ["yse", "yess", "ye"])
def test_a_misspelt_class_stops_the_run(slip, options):
    with pytest.raises(InputError, match=f"'{slip}' in 2 rows.* misspelling of 'yes'"):
        labelled(("yes", 20), ("no", 40), (slip, 2), **options)


def test_a_small_class_of_its_own_does_not():
    assert len(labelled(("stage I", 20), ("stage II", 40), ("stage III", 2)).classes) == 3
    counts = [("yes", 20), ("no", 40), ("yse", 2)]
    assert labelled(*counts, relabel={"yse": "yes"}).class_counts == {"no": 40, "yes": 22}
    assert len(labelled(*counts, relabel={"yse": "yse"}).classes) == 3


EVENTS = "record_id,redcap_event_name,age,hb,form_complete,died\n" + "".join(
    f"{n},baseline_arm_1,{AGE[n]},{n % 7},2,\n{n},month_6_arm_1,,HB,2,{n % 2}\n" for n in range(1, 21)
)


def test_redcaps_events_become_a_row_for_each_record_or_one_is_asked_for(read):
    expected = [[AGE[n], n % 7] for n in range(1, 21)]
    joined = read(EVENTS.replace("HB", ""), target="died")
    assert (joined.columns, joined.X.tolist(), joined.y.tolist()) == (("age", "hb"), expected, [1, 0] * 10)
    with pytest.raises(
        InputError, match=r"'baseline', 'month_6'.*--where 'redcap_event_name=baseline_arm_1'"
    ):
        read(EVENTS.replace("HB", "9"), target="died")
    picked = read(EVENTS.replace("HB", "9"), target="died", where=["redcap_event_name=baseline_arm_1"])
    assert picked.content_hash == joined.content_hash


@pytest.mark.parametrize("options", [{}, {"where": ["redcap_event_name=baseline_arm_1"]}])
@pytest.mark.parametrize("name", ["died", "Outcome (choice=Died)", "label"])
def test_what_redcap_recorded_with_the_outcome_is_no_predictor(read, name, options):
    rows = "".join(
        f"{n},baseline_arm_1,{AGE[n]},,\n{n},year_1_arm_1,,{n % 5},{n % 2}\n" for n in range(1, 21)
    )
    text = f"record_id,redcap_event_name,age,readmissions,{name}\n" + rows
    dataset = read(text, target=None if name == "label" else name, **options)
    assert (dataset.columns, len(dataset.y)) == (("age",), 20)


def test_nor_is_it_beside_an_outcome_of_checkboxes(read):
    rows = "".join(f"{n},base,{AGE[n]},,,\n{n},end,,{n % 5},{n % 2},{1 - n % 2}\n" for n in range(1, 21))
    header = "record_id,redcap_event_name,age,readmissions,fate___1,fate___2\n"
    assert read(header + rows, target="fate___*", one_hot=True).columns == ("age",)


def test_only_redcaps_form_status_is_set_aside(read):
    rows = "".join(
        f"{n},{['Checked', 'Unchecked'][n % 2]},Complete,Incomplete,{n % 3 // 2}\n" for n in range(9)
    )
    dataset = read("Record ID,Signs (choice=Rash),Complete?,Complete?,class\n" + rows)
    assert (dataset.columns, dataset.X[:2, 0].tolist()) == (("Signs (choice=Rash)",), [1, 0])
    assert with_column([0, 1, 1], "course_complete").columns == ("age", "course_complete")


def test_a_workbooks_leading_zeros_are_kept(read):
    book = openpyxl.Workbook()
    for row in [("zip", "class"), *((n % 3 + 2100, n % 2) for n in range(12))]:
        book.active.append(row)
    for cell in book.active["A"]:
        cell.number_format = "00000"
    book.save(saved := io.BytesIO())
    assert read(saved.getvalue(), "a.xlsx").levels == {0: ("02100", "02101", "02102")}


def test_a_table_with_times_is_not_libsvm(read):
    text = "class\tseen\n1\t08:30\n0\t12:15\n1\t09:45\n"
    assert read(text, "a.tsv", kinds={"seen": "category"}).columns == ("seen",)


def test_arff_may_have_tabs_comments_and_weights(read):
    header = "@relation r\n@attribute n numeric\n@attribute s {'a, 5%', b}\n@attribute class {0,1}\n@data\n"
    dataset = read(header + "1.5\t'a, 5%'\t0\n2, b, 1 % sure\n3,b,0,{2.5}\n4 b 0 {1} % so\n", "a.arff")
    assert (dataset.X.tolist(), dataset.y.tolist()) == ([[1.5, 0], [2, 1], [3, 1], [4, 1]], [0, 1, 0, 0])
    assert "weights are not used" in dataset.notices[0]


def test_inspect_prints_the_codebook_and_warns_of_a_mostly_missing_column(tmp_path):
    frame = pd.DataFrame(
        {"age": [-999, -999, *AGE[2:]], "crp": np.where(AGE > 70, AGE / 8, GAP), "class": AGE % 2}
    )
    frame.to_csv(tmp_path / "a.csv", index=False)
    _, age, crp = describe(load("a", DataSpec(), frame))["codebook"]
    assert (age["values"], age["share_missing"]) == (f"{AGE[2:].min()} to {AGE[2:].max()}", round(2 / N, 4))
    assert (crp["kind"], "-999 in 2 rows" in age["done"]) == ("number", True)
    shown = command("inspect", tmp_path / "a.csv", "--format", "markdown").stdout
    assert re.search(rf"age .*number .*{age['values']}", shown)
    assert "over half the values are missing in 1 column: 'crp'" in shown


def test_a_name_with_a_comma_needs_no_quotes():
    assert with_column([1, 2, 5], "age, years", baseline=["age", "years"]).baseline.columns == ("age, years",)


def test_a_table_that_no_model_could_take_is_refused_by_name():
    with pytest.raises(InputError, match=r"no feature varies.*'k'"):
        load("a", DataSpec(), pd.DataFrame({"k": [3] * 8, "class": [0, 1] * 4}))
    rows = np.arange(40_000)
    frame = pd.DataFrame(
        {"drug": pd.Categorical.from_codes(rows % 6000, range(6000)), "class": rows % 7 == 0}
    )
    with pytest.raises(InputError, match="'drug' is a category of 6,000 levels"):
        load("a", DataSpec(kinds={"drug": "category"}, groups="none"), frame)
