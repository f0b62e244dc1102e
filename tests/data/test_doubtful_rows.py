"""New rows that are written otherwise, or that the model has no grounds to score."""

import io
import re

import numpy as np
import openpyxl
import pandas as pd
import pytest

from binfeat_dask.data.load import load
from binfeat_dask.data.new_rows import read_new_rows
from binfeat_dask.data.spec import DataSpec
from binfeat_dask.errors import InputError

RANDOM = np.random.default_rng(1)


def ward(n_rows):
    return pd.DataFrame(
        {
            "age": RANDOM.integers(40, 90, n_rows),
            "temperature": RANDOM.normal(37.5, 0.9, n_rows).round(1),
            "creatinine": np.exp(RANDOM.normal(0, 0.4, n_rows)).round(2),
            "year": RANDOM.integers(2019, 2022, n_rows),
            "pain": RANDOM.choice(["None", "Mild", "Severe"], n_rows),
            "class": RANDOM.choice(["R", "I", "S"], n_rows),
        }
    )


WARD, NEW = ward(300), ward(30)
BOOK = load("a", DataSpec(positive="R", where=["age >= 40"]), WARD).codebook


@pytest.fixture
def new(tmp_path):
    def new(book, text, name="new.csv", used=(), **options):
        (tmp_path / name).write_bytes(text.encode() if isinstance(text, str) else text)
        return read_new_rows(book, DataSpec(path=tmp_path / name, **options), used=used)

    return new


def scored(frame, **options):
    return read_new_rows(BOOK, DataSpec(**options), frame)


def test_ordinary_rows_draw_no_comment():
    rows = scored(NEW)
    assert (rows.notices, set(rows.notes)) == ((), {""})


@pytest.mark.parametrize("n_rows", [5, 30])
@pytest.mark.parametrize(
    ("name", "factor", "offset"),
    [("creatinine", 88.4, 0), ("age", 12, 0), ("temperature", 1.8, 32), ("temperature", 1, 273.15)],
)
def test_another_unit_is_refused_by_name_unless_the_user_insists(name, factor, offset, n_rows):
    frame = NEW[:n_rows].assign(**{name: NEW[name] * factor + offset})
    with pytest.raises(InputError, match=f"'{name}' seems to be in another unit.*--insist"):
        scored(frame)
    assert all(name in note for note in scored(frame, insist=True).notes)


def test_a_holdout_in_another_unit_is_refused_too():
    frame = pd.concat([WARD, NEW.assign(year=2024, creatinine=NEW["creatinine"] * 88.4)], ignore_index=True)
    with pytest.raises(InputError, match="--holdout: column 'creatinine'"):
        load("a", DataSpec(holdout="year=2024"), frame)
    assert len(load("a", DataSpec(holdout="year=2024", insist=True), frame).holdout.y) == 30


def test_a_population_that_differs_is_scored_with_a_note():
    assert set(scored(NEW.assign(year=2026)).notes) == {
        "year is 2026, outside the training range (2019 to 2021)"
    }
    assert all(
        "trained only where age >= 40" in note
        for note in scored(NEW.assign(age=RANDOM.integers(2, 18, 30))).notes
    )


def test_a_row_says_what_is_wrong_with_it_and_a_code_is_a_gap():
    frame = NEW[:5].astype({"age": float})
    frame.loc[0, "age"], frame.loc[1, "creatinine"] = 250, -999
    frame.loc[2, ["temperature", "creatinine", "year"]] = frame.loc[3] = np.nan
    rows = scored(frame)
    causes = [
        "age is 250, far outside",
        "creatinine is -999, read as missing",
        "3 of the model's 5",
        "no risk",
        "",
    ]
    assert [note[: len(cause) or None] for note, cause in zip(rows.notes, causes, strict=True)] == causes
    assert (np.isnan(rows.X[1, 2]), rows.is_empty.tolist()) == (True, [False, False, False, True, False])
    assert set(read_new_rows(BOOK, DataSpec(), frame[:3], used=["pain"]).notes) == {""}


def test_a_column_that_is_blank_throughout_or_in_other_capitals_is_named():
    assert "No row has a value of 'creatinine'" in scored(NEW.assign(creatinine=np.nan)).notices[0]
    with pytest.raises(InputError, match="has 'AGE' where the model has 'age'"):
        scored(NEW.rename(columns={"age": "AGE"}))


def test_a_level_that_pandas_has_blanked_is_named(new):
    text = NEW.to_csv(index=False)
    assert "'None', which pandas reads as missing" in scored(pd.read_csv(io.StringIO(text))).notices[0]
    assert new(BOOK, text).notices == ()


@pytest.mark.parametrize("options", [{"positive": "R"}, {"target": "class = R"}])
def test_an_unknown_class_is_never_one_of_the_rest(options):
    book, asked = load("a", DataSpec(**options), WARD).codebook, DataSpec(target="class")
    assert read_new_rows(book, asked, NEW).y.tolist() == (NEW["class"] == "R").tolist()
    with pytest.raises(InputError, match="holds 'Resistant'"):
        read_new_rows(book, asked, NEW.replace({"class": {"R": "Resistant"}}))


def test_an_unknown_number_is_no_class_either():
    book = load("a", DataSpec(target="y = 1"), WARD.assign(y=WARD["age"] % 2)).codebook
    with pytest.raises(InputError, match="holds '2'"):
        read_new_rows(book, DataSpec(target="y"), NEW.assign(y=NEW["age"] % 2 + 1))


def test_no_row_is_lost_for_being_empty_or_for_starting_with_total(read, new):
    book = read(
        "knee,age,class\n"
        + "".join(f"{['Total', 'Partial'][n % 2]},{50 + n % 7},{n % 3 % 2}\n" for n in range(12))
    ).codebook
    rows = new(book, "knee,age\nPartial,51\n,\nTotal,52\n\n")
    assert (rows.is_empty.tolist(), rows.X[2].tolist()) == ([False, True, False], [1, 52])


def test_the_training_files_decimal_mark_holds_for_a_file_written_alike(read, new):
    text = "n;hb;class\n" + "".join(f"{200 + 7 * (n % 9)}.000;1{n % 5},5;{n % 2}\n" for n in range(20))
    book = read(text, decimal="comma").codebook
    assert new(book, "n;hb\n250.000;12\n").X.tolist() == [[250_000, 12]]
    assert new(book, "n,hb\n250000,12.5\n").X.tolist() == [[250_000, 12.5]]
    with pytest.raises(InputError, match="--decimal"):
        new(book, "n,hb\n250.000,12\n")


def percentages(values):
    book = openpyxl.Workbook()
    for row in [("ef", "class"), *((value / 100, value % 2) for value in values)]:
        book.active.append(row)
    for cell in book.active["A"]:
        cell.number_format = "0%"
    book.save(saved := io.BytesIO())
    return saved.getvalue()


def test_a_percentage_is_on_the_scale_that_training_had(read, new):
    values = [*range(20, 70), 130]
    from_workbook = read(percentages(values), "a.xlsx").codebook
    assert (
        new(from_workbook, "ef\n55%\n").X.tolist() == new(from_workbook, "ef\n0.55\n").X.tolist() == [[0.55]]
    )
    from_text = read(
        "ef,class\n" + "".join(f"{value}%,{value % 2}\n" for value in values), id="none"
    ).codebook
    assert new(from_text, percentages([55]), "new.xlsx").X.tolist() == [[55]]


def rtab(names, bits):
    return pd.DataFrame(bits, columns=names).add_prefix("s", axis=0).T.to_csv(sep="\t", index_label="Gene")


@pytest.fixture
def pangenome(read):
    def pangenome(names):
        bits = RANDOM.integers(0, 2, (40, len(names)))
        labels = "id,res\n" + "".join(f"s{n},{bit}\n" for n, bit in enumerate(bits[:, 0]))
        return read(rtab(names, bits), "a.Rtab", {"y.csv": labels}, labels="y.csv").codebook

    return pangenome


GENES = ["blaZ", *(f"g{n}" for n in range(60))]


@pytest.mark.parametrize("renamed", ["blaZ_1", "BLAZ", "blaZ~~~blaI", "penicillinase"])
def test_a_gene_that_the_model_relies_on_may_not_be_renamed(pangenome, new, renamed):
    book, text = pangenome(GENES), rtab([renamed, *GENES[1:]], np.ones((2, 61), int))
    with pytest.raises(InputError, match=f"'blaZ'.*'{re.escape(renamed)}'"):
        new(book, text, "new.Rtab")
    assert new(book, text, "new.Rtab", used=["g1"]).X[:, 2].tolist() == [1, 1]


def test_a_unitig_matches_its_reverse_complement(pangenome, new):
    book = pangenome(["AAAACCCCGGGT", "ACGTACGTAAAA,CCCCCCCCCCCA", "GGGGGGGGGGTT"])
    text = rtab(["ACCCGGGGTTTT", "TGGGGGGGGGGG,TTTTACGTACGT", "GGGGGGGGGGTT"], [[1, 1, 0]])
    assert new(book, text, "new.Rtab").X.tolist() == [[1, 1, 0]]


def test_one_isolates_variants_are_read_on_either_name_of_its_chromosome(pangenome, new):
    book = pangenome([f"chr1_{at}_A_G" for at in range(1, 41)])
    header = "##fileformat=VCFv4.2\n#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT\tz\n"

    def isolate(chromosome):
        sites = "".join(f"{chromosome}\t{at}\t.\tA\tG\t.\t.\t.\tGT\t1\n" for at in (2, 4, 77))
        return new(book, header + sites, "new.vcf")

    assert isolate("chr1").X.tolist() == isolate("1").X.tolist() == [[0, 1, 0, 1, *[0] * 36]]
    assert new(book, header, "new.vcf").X.sum() == 0
    assert (
        new(book, header + "1\t2\t.\tACA\tGCG\t.\t.\t.\tGT\t1\n", "new.vcf").X.tolist()
        == isolate("1").X.tolist()
    )
    with pytest.raises(InputError, match=r"'NC_000962.3_2_A_G' where the model has 'chr1_2_A_G'"):
        isolate("NC_000962.3")
