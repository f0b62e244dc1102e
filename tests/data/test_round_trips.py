"""Any table written in a format comes back with the same names and cells."""

import csv
import io
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from binfeat_dask.data.formats.genes import ROARY_COLUMNS
from binfeat_dask.data.formats.read import read_table
from binfeat_dask.data.numbers import parse_number
from binfeat_dask.data.spec import DataSpec

SHAPES = array_shapes(min_dims=2, max_dims=2, min_side=2, max_side=7)
BITS = arrays(np.int8, SHAPES, elements=st.integers(0, 1))
BITS_WITH_GAPS = arrays(np.int8, SHAPES, elements=st.integers(-1, 1))
CELLS = st.sampled_from(["0", "1", "2.5"]) | st.text('ab,;|"\t\n é', max_size=4).map("x{}x".format)
NEWLINES = st.sampled_from(["\n", "\r\n"])


def parse(name, text, **options):
    with TemporaryDirectory() as folder:
        path = Path(folder) / name
        path.write_bytes(text.encode())
        return read_table(path, DataSpec(**options))


def delimited(rows, separator, newline, quoting=csv.QUOTE_MINIMAL):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator=newline, quoting=quoting).writerows(rows)
    return text.getvalue()


def names(prefix, count):
    return tuple(f"{prefix}{number}" for number in range(count))


def texts(table):
    columns = [table.cells(name) for name in table.names]
    return [
        [f"{cell:g}" if isinstance(cell, float) else cell for cell in row]
        for row in zip(*columns, strict=True)
    ]


@given(
    arrays(object, SHAPES, elements=CELLS), st.sampled_from(",;\t|"), NEWLINES, st.sampled_from([1, 5, 99])
)
def test_delimited_text(cells, separator, newline, batch):
    header = names("c", cells.shape[1])
    # A first row of words above numbers would be a row of units.
    cells[0, -1] = "2.5"
    with pytest.MonkeyPatch.context() as patch:
        for module in ("arrays", "formats.text_cells"):
            patch.setattr(f"binfeat_dask.data.{module}._CELLS_AT_ONCE", batch)
        table = parse("a.csv", delimited([header, *cells], separator, newline, csv.QUOTE_ALL), target="c0")
    assert (table.names, texts(table)) == (header, cells.tolist())


@given(BITS, st.sampled_from(",; \t"))
def test_bits_without_a_header(bits, separator):
    np.testing.assert_array_equal(parse("a.txt", delimited(bits, separator, "\n")).bits, bits)


# A table that calls nothing absent is read in another way.
@given(BITS_WITH_GAPS.filter(lambda bits: 0 in bits), st.sampled_from("\t ,"), NEWLINES, st.booleans())
def test_rtab(bits, separator, newline, corner):
    ids, genes = names("s#", len(bits)), names("g~~~", bits.shape[1])
    rows = [
        [gene, *np.where(row < 0, "NA", row.astype(str))] for gene, row in zip(genes, bits.T, strict=True)
    ]
    table = parse("a.Rtab", delimited([["Gene"] * corner + list(ids), *rows], separator, newline))
    assert (table.ids, table.names) == (ids, genes)
    np.testing.assert_array_equal(table.bits, bits)


def test_rtab_rows_that_are_not_bits_keep_their_values():
    table = parse("a.Rtab", "Gene\ta\tb\ng\t2.5\t0\nh\t1\t0\ni\t7\t12\n")
    assert texts(table) == [["2.5", "1", "7"], ["0", "0", "12"]]


@given(
    BITS,
    st.sampled_from([3, 14]),
    st.sampled_from([("", "tag_1\ttag_2"), ("0", "1")]),
    st.sampled_from(",\t"),
)
def test_roary_and_panaroo(bits, n_leading, marks, separator):
    ids, genes = names("s", len(bits)), names("g", bits.shape[1])
    rows = [
        [gene, *["a, b"] * (n_leading - 1), *(marks[bit] for bit in row)]
        for gene, row in zip(genes, bits.T, strict=True)
    ]
    table = parse("a.csv", delimited([ROARY_COLUMNS[:n_leading] + ids, *rows], separator, "\n"))
    assert (table.ids, table.names) == (ids, genes)
    np.testing.assert_array_equal(table.bits, bits)


@given(
    arrays(object, SHAPES, elements=st.sampled_from([".", "0", "1", "2", "0/1", "2|1", "./.", "./1", "0/0"])),
    NEWLINES,
)
def test_vcf(calls, newline):
    calls[0, 0] = "0"
    fixed = ["#CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO", "FORMAT"]
    sites = [["c", at, ".", "A", "C,T", ".", ".", ".", "GT", *site] for at, site in enumerate(calls.T, 1)]
    table = parse(
        "a.vcf",
        delimited([["##fileformat=VCFv4.2"], [*fixed, *names("s", len(calls))], *sites], "\t", newline),
    )
    expected = [[1 if allele in call else -("." in call) for call in row for allele in "12"] for row in calls]
    assert (table.bits.tolist(), table.names[:2]) == (expected, ("c_1_A_C", "c_1_A_T"))


@given(
    BITS_WITH_GAPS, st.booleans(), st.sampled_from([" {0, 1} % note", "{0,1}", " integer [0, 1]", "\tREAL"])
)
def test_arff_and_keel(bits, sparse, kind):
    columns = names("a ", bits.shape[1])
    header = ["@RELATION a b", *(f"@attribute '{name}'{kind}" for name in columns), "@inputs a", "@data"]
    cells = np.where(bits < 0, "?", bits.astype(str))
    pairs = [
        "{" + ", ".join(f"{at} {cell}" for at, cell in enumerate(row) if cell != "0") + "}" for row in cells
    ]
    table = parse("a.dat", "\n".join([*header, *(pairs if sparse else map(", ".join, cells))]))
    assert (table.names, table.bits.tolist()) == (columns, bits.tolist())


def test_keel_names_its_class_and_a_one_level_attribute_is_presence():
    header = "@relation r\n@attribute y {a,b}\n@attribute milk {t}\n@outputs y\n@data\n"
    table = parse("a.dat", header + "a,t\nb,?\n")
    assert (table.target, texts(table)) == ("y", [["a", "1"], ["b", "0"]])


@given(st.integers(-(10**10), 10**10), st.sampled_from(["", ",", " ", "'"]))
def test_written_numbers(cents, grouping):
    text = f"{cents / 100:,.2f}".replace(",", grouping)
    assert parse_number(text, "point") == cents / 100
    assert parse_number(text.translate(str.maketrans(",.", ".,")), "comma") == cents / 100
