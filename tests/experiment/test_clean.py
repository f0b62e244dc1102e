import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from binfeat_dask.data.codebook import Kind
from binfeat_dask.data.dataset import Dataset
from binfeat_dask.steps.clean import clean
from binfeat_dask.steps.values import Split

NAN = np.nan


def cleaned(columns, kinds, n_train, dtype=float):
    X = np.array(list(columns.values()), dtype).T.copy()
    dataset = Dataset(X, np.arange(len(X)) % 2, ("a", "b"), "a", tuple(columns), tuple(kinds))
    return clean(Split(0, 0, np.arange(n_train), np.arange(n_train, len(X))), dataset)


@pytest.fixture
def fold():
    columns = {
        "age": [1, 2, 9, NAN, NAN, 100],
        "flag": [1, 1, 0, NAN, NAN, 0],
        "same": [1, 1, 0, 1, 0, 1],
        "flat": [3, 3, 3, NAN, 4, 5],
        "ward": [3, 0, 3, 3, 1, NAN],
        "never": [NAN, NAN, NAN, NAN, 1, 2],
    }
    return cleaned(
        columns, [Kind.NUMBER, Kind.BINARY, Kind.BINARY, Kind.NUMBER, Kind.CATEGORY, Kind.NUMBER], 4
    )


def test_gaps_constants_and_twins_are_judged_by_the_training_rows(fold):
    assert fold.columns.names == (("age",), ("flag", "same"), ("ward",))
    assert fold.X_train.tolist() == [[1, 1, 1], [2, 1, 0], [9, 0, 1], [2, 1, 1]]
    assert fold.X_test.tolist() == [[2, 1, 2], [100, 0, 1]]


def test_encoding_standardises_numbers_keeps_bits_and_gives_an_unseen_level_no_column(fold):
    ages = np.array([1, 2, 9, 2])
    expected = [[(2 - ages.mean()) / ages.std(), 1, 0, 0], [(100 - ages.mean()) / ages.std(), 0, 0, 1]]
    np.testing.assert_allclose(fold.columns.encode(fold.X_test), expected)


def test_decoding_undoes_encoding_and_rounds_to_the_nearest_level(fold):
    encoded = fold.columns.encode(fold.X_train)
    np.testing.assert_allclose(fold.columns.decode(encoded), fold.X_train)
    np.testing.assert_allclose(fold.columns.decode(0.8 * encoded[[1]] + 0.2 * encoded[[2]]), [[3.4, 1, 0]])


def test_a_table_of_constants_keeps_one_and_says_so():
    fold = cleaned({"a": [1, 1, 0], "b": [0, 0, 1]}, [Kind.BINARY] * 2, 2, np.int8)
    assert fold.X_train.shape == (2, 1)
    assert list(map(str, fold.adjustments)) == ["every column is constant in the training rows"]


@given(st.integers(0, 10**6), st.integers(2, 20), st.integers(1, 30))
def test_compact_bits_are_cleaned_as_floats_are_and_stay_compact(seed, n_train, n_columns):
    table = np.random.default_rng(seed).choice([-1, 0, 1], (n_columns, n_train + 3), p=[0.2, 0.5, 0.3])
    compact, plain = (
        cleaned(
            {f"c{number}": column for number, column in enumerate(values)},
            [Kind.BINARY] * n_columns,
            n_train,
            dtype,
        )
        for values, dtype in [(table, np.int8), (np.where(table < 0, NAN, table), float)]
    )
    assert compact.X_train.dtype == np.int8
    assert compact.columns.names == plain.columns.names
    assert (compact.X_train == plain.X_train).all()
    assert (compact.X_test == plain.X_test).all()
