"""Public files, as their sources hold them, read to their known shapes."""

import gzip
import re
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse
from sklearn.metrics import adjusted_rand_score

from binfeat_dask.data.describe import describe
from binfeat_dask.data.load import load
from binfeat_dask.data.spec import DataSpec
from binfeat_dask.errors import InputError
from tests.support import command

PNEUMOCOCCUS = "genomics/pneumococcus_penicillin/gene_presence_absence.Rtab"
CAMPYLOBACTER = "genomics/campylobacter_invasive/gene_presence_absence"
PYSEER = "genomics/pyseer_pneumococcus/"
SCOARY = "genomics/scoary_simulated/"
PYSEER_LABELS = {"labels": "example.pheno", "target": "binary"}
MI_OUTCOMES = "FIBR_PREDS..LET_IS"

# File, options, classes, features, of which 0/1, and columns set aside.
FILES = [
    ("paper/spect.tsv.gz", {}, {"0": 55, "1": 212}, 22, 22, 0),
    ("paper/analcatdata_fraud.tsv.gz", {}, {"0": 29, "1": 13}, 11, 10, 0),
    ("paper/car_evaluation.tsv.gz", {}, {"0": 1210, "1": 384, "2": 65, "3": 69}, 21, 21, 0),
    ("paper/ring.tsv.gz", {}, {"0": 3664, "1": 3736}, 20, 0, 0),
    (PNEUMOCOCCUS, {"labels": "resistance_data.csv", "groups": "GPSC_classifications.csv"},
     {"NF": 16, "R": 84, "S": 100}, 4769, 4769, 0),
    (CAMPYLOBACTER + ".txt", {"labels": "phenotype.tsv"},
     {"Gastrointestinal": 20, "Invasive": 10}, 3344, 3344, 0),
    (CAMPYLOBACTER + ".csv", {"labels": "phenotype.tsv"},
     {"Gastrointestinal": 17, "Invasive": 10}, 3344, 3344, 0),
    ("genomics/gonococcus_azithromycin/azm_sr_gwas_filtered_unitigs.Rtab.gz",
     {"labels": "metadata.csv", "target": "azm_sr"}, {"0": 3031, "1": 447}, 515, 515, 0),
    (PYSEER + "presence_absence.Rtab.gz", {**PYSEER_LABELS, "groups": "lineage_clusters.txt"},
     {"0": 913, "1": 924}, 1499, 1499, 0),
    # 254 sites, 12 of them with more than one alternate allele. The 5 that fail FILTER have 7 alleles.
    (PYSEER + "variants_smaller.vcf.gz", PYSEER_LABELS, {"0": 913, "1": 924}, 259, 259, 7),
    (SCOARY + "Gene_presence_absence.csv",
     {"labels": "Tetracycline_resistance.csv", "target": "Tetracycline_resistance"},
     {"0": 68, "1": 32}, 9001, 9001, 0),
    (SCOARY + "Example.vcf", {"labels": "ExampleVCFTrait.csv"}, {"0": 2, "1": 2}, 8, 8, 0),
    ("clinical/MI.data", {"target": "124 > 0", "drop": ["113..124"]},
     {"124 <= 0": 1429, "124 > 0": 271}, 111, 78, 12),
    ("clinical/MI.csv", {"target": "ZSN", "drop": [MI_OUTCOMES, "SUM"]}, {"0": 1306, "1": 394}, 111, 78, 13),
    ("clinical/support2.csv.gz", {"target": "hospdead"}, {"0": 6745, "1": 2360}, 46, 3, 1),
    ("clinical/support2.csv.gz", {"target": "hospdead", "where": ["dzgroup=CHF"]},
     {"0": 1300, "1": 87}, 46, 3, 1),
    ("clinical/Z-Alizadeh sani dataset.xlsx", {"target": "Cath"}, {"Cad": 216, "Normal": 87}, 55, 29, 0),
    ("large/hiva_train.data.gz", {"labels": "hiva_train.labels"}, {"-1": 3710, "1": 135}, 1617, 1617, 0),
    ("large/qsar_androgen_receptor.csv.gz", {"target": "1025"}, {"0": 1488, "1": 199}, 1024, 1024, 0),
    ("large/w8a.gz", {}, {"-1": 48270, "1": 1479}, 300, 300, 0),
    # Of the 1836 words, two occur in exactly the papers with this tag.
    ("large/bibtex.arff.gz", {"target": "TAG_statphys23", "drop": ["TAG_*"]},
     {"0": 6353, "1": 1042}, 1834, 1834, 160),
    ("large/dna.tsv.gz", {}, {"1": 767, "2": 765, "3": 1654}, 180, 180, 0),
    ("formats/analcatdata_fraud.arff", {"target": "Fraud"}, {"0": 29, "1": 13}, 11, 10, 0),
    ("formats/supermarket.arff", {"target": "total"}, {"high": 1679, "low": 2948}, 216, 216, 0),
    ("formats/Corel5k-sparse.arff", {"target": "water", "drop": ["*"], "keep": ["Cluster*"]},
     {"0": 3880, "1": 1120}, 499, 499, 373),
    ("formats/car-good.dat", {}, {"negative": 1659, "positive": 69}, 6, 0, 0),
    ("formats/SPECT.train.txt", {"target": "1"}, {"0": 40, "1": 40}, 22, 22, 0),
    ("formats/SPECT.test.txt", {"target": "1"}, {"0": 15, "1": 172}, 22, 22, 0),
]  # fmt: skip


def read(shared, file, **options):
    path = shared / "data" / file
    return load("real", DataSpec(path=path.name, **options).relative_to(path.parent))


@pytest.mark.parametrize(
    ("file", "options", "classes", "n_features", "n_binary", "n_set_aside"),
    FILES,
    ids=[row[0] for row in FILES],
)
def test_file_reads_to_its_known_counts(shared, file, options, classes, n_features, n_binary, n_set_aside):
    dataset = read(shared, file, **options)
    assert dataset.class_counts == classes
    found = (len(dataset.columns), dataset.kinds.count("binary"), len(dataset.set_aside))
    assert found == (n_features, n_binary, n_set_aside)
    assert (dataset.X.dtype == np.int8) == (n_binary == n_features)
    assert dataset.codebook.group_meaning != "subjects"
    assert not any(entry.gap_codes for entry in dataset.codebook.entries.values())


def test_dorothea_loads_from_a_sparse_matrix(shared):
    with gzip.open(shared / "data/large/dorothea_valid.data.gz", "rt") as lines:
        ones = [(row, int(index) - 1) for row, line in enumerate(lines) for index in line.split()]
    X = sparse.coo_array((np.ones(len(ones)), tuple(zip(*ones, strict=True))), shape=(350, 100_000))
    dataset = load("dorothea", DataSpec(labels=shared / "data/large/dorothea_valid.labels"), X)
    assert dataset.class_counts == {"-1": 316, "1": 34}
    assert (dataset.X.shape, dataset.X.dtype, dataset.X.sum()) == ((350, 100_000), np.int8, len(ones))


def test_derived_lineages_are_the_default_and_match_the_published_ones(shared):
    options = {"labels": "resistance_data.csv", "positive": "R"}
    derived = read(shared, PNEUMOCOCCUS, **options)
    published = read(shared, PNEUMOCOCCUS, **options, groups="GPSC_classifications.csv")
    assert derived.class_counts == {"not R": 116, "R": 84}
    assert len(set(published.groups)) == 54
    assert adjusted_rand_score(published.groups, derived.groups) > 0.9
    assert len(describe(derived)["constant_columns"]) == 1248


def test_a_class_within_one_lineage_is_refused_with_both_ways_out(shared, tmp_path):
    genes = shared / "data" / PNEUMOCOCCUS
    run = ["run", genes, "--labels", genes.with_name("resistance_data.csv"), "--out", tmp_path, "--dry-run"]
    run += ["--extractors", "none", "--oversamplers", "none", "--classifiers", "knn"]
    refused = command(*run)
    assert refused.returncode == 2
    assert re.fullmatch("Error: .*'NF' are in one group.*--positive.*--groups none.*\n", refused.stderr)
    grouped, ungrouped = command(*run, "--positive", "R"), command(*run, "--groups", "none")
    assert (grouped.returncode, ungrouped.returncode) == (0, 0)
    assert "lineages" in grouped.stderr
    assert "lineages" not in ungrouped.stderr


def test_every_file_is_among_those_read(shared):
    folder = shared / "data"
    read_here = {file for file, *_ in FILES} | {"large/dorothea_valid.data.gz", "large/dorothea_valid.labels"}
    read_here |= {str(Path(file).with_name(name)) for file, options, *_ in FILES for name in _beside(options)}
    present = {path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()}
    assert {Path(file).name for file in present - read_here} == {"README.md", "dorothea.param"}


def _beside(options):
    return [options[name] for name in ("labels", "groups") if name in options]


def test_spects_two_files_are_a_training_set_and_its_holdout(shared):
    dataset = read(shared, "formats/SPECT.train.txt", target="1", holdout="SPECT.test.txt")
    whole = read(shared, "paper/spect.tsv.gz")
    np.testing.assert_array_equal(np.vstack([dataset.X, dataset.holdout.X]), whole.X, strict=True)
    np.testing.assert_array_equal(np.append(dataset.y, dataset.holdout.y), whole.y)


def test_the_id_that_predicts_death_is_set_aside_and_named_when_kept(shared):
    options = {"target": "LET_IS > 0", "drop": [MI_OUTCOMES, "SUM"]}
    assert read(shared, "clinical/MI.csv", **options).set_aside["ID"] == "sample id"
    assert "--drop 'ID'" in read(shared, "clinical/MI.csv", **options, keep=["ID"]).warnings[0]


def test_the_two_forms_of_mi_have_the_same_cells(shared):
    named = read(shared, "clinical/MI.csv", target="ZSN", drop=["SUM"])
    np.testing.assert_array_equal(named.X, read(shared, "clinical/MI.data", target="121").X)


def test_the_last_arff_attribute_is_not_assumed_to_be_the_class(shared):
    with pytest.raises(InputError, match="--target"):
        read(shared, "formats/analcatdata_fraud.arff")


def test_the_simulated_causal_gene_is_the_strongest_column(shared):
    options = {"labels": "Tetracycline_resistance.csv", "target": "Tetracycline_resistance"}
    dataset = read(shared, SCOARY + "Gene_presence_absence.csv", **options)
    assert describe(dataset)["strongest_columns"][0]["column"] == "TetRCG"
