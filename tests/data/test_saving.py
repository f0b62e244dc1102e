"""One table, however it is saved, gives the same cells or an error that names the cause."""

import bz2
import gzip
import io
import lzma
import re
import zipfile

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from binfeat_dask.data.load import load
from binfeat_dask.data.spec import DataSpec
from binfeat_dask.errors import InputError
from tests.support import binfeat, command

CLEAN = """id,age,crp,smoker,ward,class
P1,61,1.5,yes,Médecine,dead
P2,47,,no,ICU,alive
P3,75,1200.25,no,None,alive
P4,52,-0.5,yes,ICU,alive
P5,68,3.25,no,None,dead
P6,47,8.5,no,Médecine,alive
"""
HEADER, BODY = CLEAN.split("\n", 1)
FRAME = pd.read_csv(io.StringIO(CLEAN), keep_default_na=False, na_values=[""])
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")


def saved(write):
    file = io.BytesIO()
    write(file)
    return file.getvalue()


def zipped(file, *names):
    with zipfile.ZipFile(file, "w") as archive:
        for name in names:
            archive.writestr(name, CLEAN)


def workbook(file, startrow=0, startcol=0, **sheets):
    with pd.ExcelWriter(file) as writer:
        for name, frame in sheets.items():
            frame.to_excel(writer, sheet_name=name, index=False, startrow=startrow, startcol=startcol)
            if startrow:
                writer.sheets[name].cell(1, 1, "Admissions")


TEXTS = {
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "bom": "\ufeff" + CLEAN,
    "no last newline": CLEAN.rstrip(),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "aligned": CLEAN.replace(",,", ",NA,").replace(",", "   "),
    "padded": CLEAN.replace(",", " , "),
    "quoted": FRAME.to_csv(index=False, quoting=1),
    "decimal commas": EUROPEAN,
    "quoted decimal commas": FRAME.to_csv(index=False, decimal=","),
    "thousands": CLEAN.replace("1200.25", '"1,200.25"'),
    "european thousands": EUROPEAN.replace("1200", "1.200"),
    "minus sign": CLEAN.replace("-", "−"),
    "separator hint": "sep=;\n" + EUROPEAN,
    "title": "Admissions, 2024\n\n" + CLEAN,
    "padded title": "Admissions,,,,,\n,,,,,\n" + CLEAN,
    "comment": "# from the registry\n" + CLEAN,
    "empty rows": CLEAN.replace("\nP3", "\n\n,,,,,\nP3") + ",,,,,\n\n",
    "total and note": CLEAN + "Total,350,1213,2,,6\nSource: the hospital registry\n",
    "repeated header": CLEAN.replace("P4", HEADER + "\nP4"),
    "joined files": CLEAN.replace("P4", "\ufeff" + HEADER.upper() + "\nP4"),
    "joined in another order": FRAME[:3].to_csv(index=False) + FRAME.iloc[3:, ::-1].to_csv(index=False),
    "row of units": CLEAN.replace("\nP1", "\n,years,mg/L,y/n,,\nP1"),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "trailing separator below the header": HEADER + "\n" + BODY.replace("\n", ",\n"),
    "r row names": CLEAN.removeprefix("id,"),
    "pandas index": FRAME.to_csv(),
    "other words": CLEAN.replace("yes", "TRUE").replace("no,", "N,").replace(",,", ",?,"),
    "decomposed accent": CLEAN.replace("é", "e\u0301", 1),
    "full width": CLEAN.replace("47,8.5,no", "\uff14\uff17,8.5,\uff4e\uff4f"),
    "full stop": CLEAN.replace("alive", "alive.", 1),
    "mixed case": CLEAN.replace("yes,ICU,alive", "Yes, icu ,ALIVE"),
}
FILES = {
    "a.csv.gz": gzip.compress(CLEAN.encode()),
    "a.csv.bgz": gzip.compress(CLEAN.encode()),
    "a.CSV.BZ2": bz2.compress(CLEAN.encode()),
    "a.csv.xz": lzma.compress(CLEAN.encode()),
    "a.zip": saved(lambda file: zipped(file, "a.csv")),
    "a.xlsx": saved(lambda file: workbook(file, data=FRAME)),
    "a.xlsx.gz": gzip.compress(saved(lambda file: workbook(file, data=FRAME))),
    "offset.xlsx": saved(lambda file: workbook(file, 3, 1, data=FRAME)),
    "sheets.xlsx": saved(lambda file: workbook(file, codes=pd.DataFrame({"a": [1], "b": [2]}), data=FRAME)),
    "a.parquet": saved(FRAME.to_parquet),
    "indexed.parquet": saved(FRAME.set_index("id").to_parquet),
}


def test_the_clean_table_has_the_cells_it_shows(read):
    dataset = read(CLEAN)
    expected = [[61, 1.5, 1, 1], [47, np.nan, 0, 0], [75, 1200.25, 0, 2]]
    np.testing.assert_array_equal(dataset.X[:3], expected)
    assert dataset.kinds == ("number", "number", "binary", "category")
    assert dataset.levels == {3: ("ICU", "Médecine", "None")}
    assert (dataset.classes, dataset.positive) == (("alive", "dead"), "dead")
    assert (dataset.y.tolist(), dataset.ids[0]) == ([1, 0, 0, 0, 1, 0], "P1")


@pytest.mark.parametrize("way", TEXTS)
def test_text_saved_another_way_reads_alike(read, way):
    assert read(TEXTS[way]).content_hash == read(CLEAN).content_hash


@pytest.mark.parametrize("name", FILES)
def test_another_format_reads_alike(read, name):
    assert read(FILES[name], name, target="class").content_hash == read(CLEAN).content_hash


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_is_asked_for_and_then_reads_alike(read, encoding):
    with pytest.raises(InputError, match="--encoding"):
        read(CLEAN.encode(encoding))
    assert read(CLEAN.encode(encoding), encoding=encoding).content_hash == read(CLEAN).content_hash


def test_a_repeated_column_name_is_numbered_as_pandas_does(read):
    text = CLEAN.replace("crp", "age").replace("smoker", "age")
    assert (
        read(text).columns == tuple(pd.read_csv(io.StringIO(text)))[1:-1] == ("age", "age.1", "age.2", "ward")
    )
    np.testing.assert_array_equal(read(text).X, read(CLEAN).X)


def test_a_table_without_its_header_loses_no_row(read):
    dataset = read(BODY, target="6")
    np.testing.assert_array_equal(dataset.X, read(CLEAN).X)
    assert dataset.columns == ("2", "3", "4", "5")


def test_bits_are_the_same_in_every_dtype_and_format(read):
    random = np.random.default_rng(0)
    X, y = random.integers(0, 2, (30, 8)), random.integers(0, 2, 30)
    frame = pd.DataFrame(X, columns=list("12345678")).assign(target=y)
    rows = frame.to_csv(index=False, header=False)
    arff = "@relation r\n" + "".join(f"@attribute {name} {{0,1}}\n" for name in frame) + "@data\n"
    libsvm = [
        f"{label} " + " ".join(f"{at + 1}:1" for at in row.nonzero()[0])
        for row, label in zip(X, y, strict=True)
    ]
    labels = {"labels": "y.txt", "files": {"y.txt": "\n".join(map(str, y))}}
    datasets = [
        *(load("a", DataSpec(), X.astype(kind), y.astype(kind)) for kind in (bool, "u1", "i8", "f8", object)),
        *(load("a", DataSpec(), frame.astype(kind)) for kind in (bool, "Int64", "category", str)),
        load("a", DataSpec(), sparse.csc_matrix(X), y.tolist()),
        *(read(frame.astype(kind).to_csv(index=False), target="target") for kind in (int, float, bool)),
        read(saved(frame.to_parquet), "a.parquet"),
        read(arff + rows, "a.arff"),
        read("\n".join(libsvm), "a"),
        read(saved(lambda file: sparse.save_npz(file, sparse.csr_array(X))), "a.npz", **labels),
    ]
    assert len({dataset.content_hash for dataset in datasets}) == 1
    np.testing.assert_array_equal(datasets[0].X, X.astype(np.int8), strict=True)


VCF = "##fileformat=VCFv4.2\n#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT\ta\tb\n"
BAD = [
    ("a.csv", "", "empty"),
    ("a.csv", " \n\n", "empty"),
    ("a.csv", HEADER, "no rows"),
    ("a.csv", CLEAN[:-16], "line 7 has 4 values where 6"),
    ("a.csv", CLEAN.replace("P3,", "P3,1,"), "line 4 has 7 values where 6"),
    ("a.csv", CLEAN.replace("P3,", 'P3,"'), "line 4 cannot be split"),
    ("a.csv", bytes(range(256)), "not UTF-8 text"),
    ("a.csv", b"a,b\n\0\0", "binary data"),
    ("a.csv", CLEAN.replace("ward", "class"), "two columns are named 'class'"),
    ("a.csv", CLEAN.replace("8.5", "inf"), "'crp' holds infinite"),
    ("a.csv", EUROPEAN.replace("8,5", "-Infinity"), "'crp' holds infinite"),
    ("a.csv", CLEAN.replace("8.5", "<0.5"), "'crp' holds numbers and also '<0.5'"),
    ("a.csv", CLEAN.replace("class", "died"), "--target"),
    ("a.csv", CLEAN.replace("dead", "alive"), "one class only"),
    ("a.csv", 'a,class\n"1,234",x\n"2,500",y\n', "--decimal"),
    ("a.csv", "x,1,0\n2,1,0\n3,0,1\n4,1,0\n", "--no-header"),
    ("a.csv.gz", FILES["a.csv.gz"][:-20], "complete"),
    ("a.csv.gz", CLEAN, "suffix"),
    ("a.zip", saved(lambda file: zipped(file, "a.csv", "b.csv")), "holds 2 files"),
    ("a.xlsx", FILES["a.xlsx"][:900], "cannot be read as excel"),
    ("a.xlsx", "", "empty"),
    ("a.xls", CLEAN, "--file-format"),
    ("a.xlsx", saved(lambda file: workbook(file, one=FRAME, two=FRAME)), "--sheet"),
    ("a.parquet", FILES["a.parquet"][:-9], "cannot be read as parquet"),
    ("a.npz", saved(lambda file: np.savez(file, a=[1])), "sparse"),
    ("a.arff", "@relation r\n@attribute a {0,1}\n@attribute b {0,1}\n@data\n0,1\n1\n", "line 6"),
    ("a.libsvm", "1 1:1 2:\n", "cannot be read as libsvm"),
    ("a.Rtab", "Gene\ta\tb\ng\t0\t1\nh\t1", "line 3 has 2 values where 3"),
    ("a.Rtab", "Gene\ta\tb\ng\t0\t1\n", "--labels"),
    ("a.vcf", VCF + "c\t1\t.\tA\tT\t.\t.\t.\tGT\t0", "line 3 has 10 values where 11"),
    ("a.vcf", VCF + "c\t1\t.\tA\tT\t.\t.\t.\tDP\t0\t3", "no GT"),
    ("a.vcf", VCF + "c\t1\t.\tA\tT\t.\t.\t.\tGT\t0\tx\n", "cannot be read as vcf"),
]


@pytest.mark.parametrize(("name", "content", "cause"), BAD, ids=[f"{row[0]} {row[2]}" for row in BAD])
def test_a_bad_file_exits_2_with_one_line_that_names_the_cause(tmp_path, capfd, name, content, cause):
    (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
    done = command("inspect", tmp_path / name)
    assert (done.returncode, done.stdout) == (2, "")
    assert re.fullmatch(f"Error: .*{re.escape(cause)}.*\n", done.stderr)
    # Compiled libraries write past Python's streams.
    assert capfd.readouterr() == ("", "")


def test_the_installed_command_prints_no_traceback_for_a_missing_target(tmp_path):
    (tmp_path / "a.csv").write_text(CLEAN, "utf-8")
    done = binfeat("run", "a.csv", "--target", "clas", cwd=tmp_path)
    assert done.returncode == 2
    assert re.fullmatch("Error: .*Did you mean 'class'.*\n", done.stderr)


RTAB = "Gene\ta\tb\tc\ng\t1\t0\t1\nh\t0\t1\t1\n"
ROARY = "Gene,Non-unique Gene name,Annotation,No. isolates,a,b,c\ng,,x,2,t1,,t2\nh,,y,2,,t3,t4\n"
GENE_TABLES = {
    "title.Rtab": ("Isolates of 2024\t\t\t\n\t\t\t\n" + RTAB, {}),
    "comment.Rtab": ("# exported\n" + RTAB, {}),
    "skipped.Rtab": ("site\tA\tA\tB\n" + RTAB, {"skip_rows": 1}),
    "total.Rtab": (RTAB + "Total\t1\t1\t2\n", {}),
    "rule.Rtab": (RTAB.replace("\ng", "\n\t-\t-\t-\ng"), {}),
    "roary.csv": (ROARY, {}),
    "title.csv": ("Isolates of 2024,,,,,,\n" + ROARY, {}),
    "hint.csv": ("sep=;\n" + ROARY.replace(",", ";"), {}),
    "through_r.csv": (ROARY.replace("-", ".").replace(" ", "."), {}),
}


@pytest.mark.parametrize("name", GENE_TABLES)
def test_a_gene_table_saved_another_way_reads_alike(read, name):
    text, options = GENE_TABLES[name]
    dataset = read(text, name, {"y.csv": "id,res\na,R\nb,S\nc,S\n"}, labels="y.csv", **options)
    assert (dataset.ids, dataset.columns) == (("a", "b", "c"), ("g", "h"))
    assert dataset.X.tolist() == [[1, 0], [0, 1], [1, 1]]
