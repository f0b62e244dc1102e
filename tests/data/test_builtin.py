import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from binfeat_dask import Job
from binfeat_dask.data.binarize import binarize, two_means_threshold
from binfeat_dask.data.codebook import Kind


def load(name):
    return Job.from_source(name).load(name)


@pytest.mark.parametrize(
    ("name", "n_columns", "counts", "positive"),
    [
        ("spect", 22, [55, 212], "0"),
        ("car_evaluation", 21, [65, 69, 384, 1210], None),
        ("ring_1500vs3000", 20, [1500, 3000], "1"),
        ("ring_100vs500", 20, [100, 500], "1"),
        ("ring_100vs2000", 20, [100, 2000], "1"),
        ("ring_60vs3000", 20, [60, 3000], "1"),
    ],
)
def test_study_ones_sets_are_bits_of_the_published_shapes(name, n_columns, counts, positive):
    dataset = load(name)
    assert dataset.X.shape == (sum(counts), n_columns)
    assert (sorted(dataset.class_counts.values()), dataset.positive) == (counts, positive)
    assert np.unique(dataset.X).tolist() == [0, 1]


def test_spect_is_the_published_table(shared):
    published = pd.read_csv(shared / "data/paper/spect.tsv.gz", sep="\t")
    dataset = load("spect")
    assert (published.drop(columns="target").to_numpy() == dataset.X).all()
    assert (dataset.y == published["target"]).all()


def test_the_synthetic_clinical_table_has_the_studys_shape_and_names_its_signal():
    dataset = load("synthetic_clinical")
    assert (dataset.X.shape, dataset.class_counts) == ((1750, 60), {"case": 437, "control": 1313})
    assert set(dataset.kinds) == set(Kind)
    assert sum(name.startswith("signal") for name in dataset.columns) == 11


def test_thresholds_are_those_of_rs_best_k_means(shared):
    table = pd.read_csv(shared / "reference/data/ring.train.csv")
    expected = pd.read_csv(shared / "reference/scores/ring.kmeans.csv", index_col="feature")
    for name, row in expected.iterrows():
        threshold = two_means_threshold(table[name].to_numpy(float))
        assert threshold == pytest.approx(row["threshold_200"])
        assert squares(table[name].to_numpy(float), threshold) <= row["sse_1"] * (1 + 1e-9)


def squares(values, threshold):
    return sum(side.var() * len(side) for side in (values[values <= threshold], values[values > threshold]))


@given(st.lists(st.integers(-20, 20), min_size=2).filter(lambda values: len(set(values)) > 1))
def test_no_other_threshold_leaves_less_spread(values):
    values = np.array(values, float)
    least = min(squares(values, cut) for cut in np.unique(values)[:-1])
    assert squares(values, two_means_threshold(values)) == pytest.approx(least, abs=1e-9)


def test_binarising_leaves_bits_and_gaps_and_zeroes_a_constant():
    table = np.array([[0, 7, 1], [1, 7, np.nan], [1, 7, 9]])
    np.testing.assert_array_equal(binarize(table), [[0, 0, 0], [1, 0, np.nan], [1, 0, 1]])
