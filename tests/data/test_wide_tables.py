"""Sparse formats, and tables that are packed from the file to the delivered model."""

import gzip
import logging

import numpy as np
import pandas as pd
import pytest
from bed_reader import to_bed
from scipy import io, sparse

import binfeat_dask
from binfeat_dask import InputError, Job, packed
from binfeat_dask.packed import PackedBits
from tests.support import bits, run_here

X, Y = bits(70, 40)
IDS, NAMES = (
    [f"s{row:02}" for row in range(70)],
    ["".join("AC"[int(bit)] for bit in f"{at:08b}") for at in range(40)],
)


def pack_small_tables(monkeypatch):
    monkeypatch.setattr(packed, "WIDE_COLUMNS", 20)
    monkeypatch.setattr(packed, "WIDE_CELLS", 0)


@pytest.fixture(params=["packed", "not packed"])
def load(request, monkeypatch, tmp_path):
    if request.param == "packed":
        pack_small_tables(monkeypatch)
    pd.DataFrame({"id": IDS, "y": Y}).to_csv(tmp_path / "labels.csv", index=False)

    def loaded(file, **options):
        job = Job.from_source(tmp_path / file, **{"labels": tmp_path / "labels.csv"} | options)
        data = job.load(job.name)
        assert isinstance(data.X, PackedBits) == (request.param == "packed")
        return data

    return loaded


def test_a_list_of_unitigs(load, tmp_path):
    lines = [
        f"{name} | {' '.join(f'{IDS[row]}:{1 + row % 3}' for row in np.flatnonzero(column)[::-1])}"
        for name, column in zip(NAMES, X.T, strict=True)
    ]
    lines[0] += f" {IDS[X[:, 0].argmin()]}:0"
    (tmp_path / "unitigs.txt.gz").write_bytes(gzip.compress("\n".join(lines).encode()))
    data = load("unitigs.txt.gz")
    assert np.array_equal(data.X, X)
    assert (data.columns, data.ids, data.y.tolist()) == (tuple(NAMES), tuple(IDS), Y.tolist())


def test_plinks_two_forms_read_alike_with_their_own_phenotype(load, tmp_path):
    copies, variants = X * (1 + np.arange(40) % 2.0), [f"rs{at}" for at in range(40)]
    copies[3, 5] = np.nan
    to_bed(tmp_path / "g.bed", copies, {"iid": IDS, "sid": variants, "allele_1": ["T"] * 40, "pheno": Y + 1})
    raw = pd.DataFrame({"FID": 0, "IID": IDS, "PAT": 0, "MAT": 0, "SEX": 1, "PHENOTYPE": Y + 1})
    raw = raw.join(pd.DataFrame(copies, columns=variants).add_suffix("_T").astype("Int64"))
    raw.to_csv(tmp_path / "g.raw", sep=" ", na_rep="NA", index=False)
    bed = load("g.bed", labels=None)
    assert np.array_equal(bed.X, np.where(np.isnan(copies), -1, X))
    assert (bed.positive, bed.class_counts["case"], bed.columns[0]) == ("case", Y.sum(), "rs0_T")
    assert bed.content_hash == load("g.raw", labels=None).content_hash
    assert load("g.bed").columns == bed.columns
    for file, ending in ((tmp_path / "g.fam", ""), (tmp_path / "g.bim", "\n\n \n")):
        file.write_text(file.read_text().rstrip().replace("\t", " ") + ending)
    raw.to_csv(tmp_path / "nan.raw", sep=" ", na_rep="nan", index=False)
    assert {load(name, labels=None).content_hash for name in ("g.bed", "nan.raw")} == {bed.content_hash}
    raw.assign(rs1_T=9).to_csv(tmp_path / "nine.raw", sep=" ", na_rep="NA", index=False)
    with pytest.raises(InputError, match="line 2 counts 9 copies"):
        load("nine.raw")
    raw.rename(columns={"rs0_T": "rs0_C"}).assign(IID=raw["IID"] + "b").to_csv(
        tmp_path / "new.raw", sep=" ", na_rep="NA", index=False
    )
    with pytest.raises(InputError, match=r"lacks 'rs0_T'.*other allele"):
        load("g.bed", labels=None, holdout=str(tmp_path / "new.raw"))


def test_reading_a_bed_file_does_not_turn_on_logging(tmp_path, monkeypatch):
    to_bed(tmp_path / "g.bed", X, {"iid": IDS, "pheno": Y + 1})
    monkeypatch.setattr(logging.root, "handlers", [])
    Job.from_source(tmp_path / "g.bed").load("g")
    assert not logging.root.handlers


def test_matrix_market_takes_names_or_says_how_columns_are_numbered(load, tmp_path):
    io.mmwrite(tmp_path / "x.mtx", sparse.coo_array(X))
    data = load("x.mtx", id="none", target="y")
    assert np.array_equal(data.X, X)
    assert any("'157' is X[:, 156]" in notice for notice in data.notices)
    (tmp_path / "names.txt").write_text("\n".join(NAMES))
    assert load("x.mtx", id="none", target="y", column_names=tmp_path / "names.txt").columns == tuple(NAMES)
    with pytest.raises(InputError, match="39 names for its 40 columns"):
        Job.from_arrays(sparse.csr_array(X), Y, columns=NAMES[1:]).load("data")


def awkward_job(**options):
    table = np.column_stack([X, X[:, 0], 0 * Y]).astype(float)
    table[::7, 4], table[3, 9] = np.nan, np.nan
    grid = {"extractors": "none,chi2(k=5)", "oversamplers": "none,smote", "folds": 2}
    grid["classifiers"] = "risk_forest(n_estimators=5),naive_bayes"
    return Job.from_arrays(sparse.csr_array(table), Y, **grid | options)


def test_packing_changes_no_cells_id_or_result(monkeypatch):
    plain = run_here(awkward_job())
    pack_small_tables(monkeypatch)
    assert isinstance(awkward_job().load("data").X, PackedBits)
    for one, other in zip(plain.itertuples(), run_here(awkward_job()).itertuples(), strict=True):
        assert (one.cell.id, one.n_features) == (other.cell.id, other.n_features)
        assert np.array_equal(one.result.scores, other.result.scores)


@pytest.mark.parametrize("classifier", ["kernel_logistic", "elastic_net"])
def test_a_packed_model_is_refitted_exported_and_examined(classifier, stored, monkeypatch, tmp_path):
    pack_small_tables(monkeypatch)
    grid = {"extractors": "none", "oversamplers": "none", "classifiers": classifier, "folds": 2}
    results = stored(Job.from_arrays(sparse.csr_array(X), Y, columns=NAMES, **grid))
    new = pd.DataFrame(X, columns=NAMES)
    binfeat_dask.export(results, tmp_path / "model.binfeat", with_rows=True, quiet=True)
    risks = binfeat_dask.load_model(tmp_path / "model.binfeat").predict_proba(new)
    assert risks == pytest.approx(results.pipeline().predict_proba(new))
    assert results.importance()["feature"][0] in NAMES[:3]
