"""The two oversamplers that keep a table's own values: SMOTE-N and random oversampling."""

from contextlib import nullcontext

import numpy as np
import pytest
from imblearn.over_sampling import SMOTEN, RandomOverSampler

from binfeat_dask.methods import AdjustedWarning, GuardedRandomOverSampler, NominalSMOTE
from tests.methods.test_oversamplers import assert_nothing_added, bits, enlarge, table


def distinct(rows):
    return set(map(tuple, rows))


def ours_and_theirs(X, k_neighbors):
    """The distinct new rows. There are so many draws that each row of the class is a base."""
    y, settings = np.repeat([0, 1], [60, 20]), {"sampling_strategy": {1: 600}, "k_neighbors": k_neighbors}
    ours, _, notes = enlarge(NominalSMOTE, X, y, **settings)
    assert notes == []
    return distinct(ours), distinct(SMOTEN(**settings, random_state=0).fit_resample(X, y)[0][80:])


def test_where_no_vote_ties_smoten_makes_imbalanced_learns_rows():
    random = np.random.default_rng(0)
    X = random.integers(2, size=(80, 60))
    # The rare class has two of the three levels, so five voters always give a majority.
    X[:60, :30] = random.integers(3, size=(60, 30))
    ours, theirs = ours_and_theirs(X, 4)
    assert ours == theirs and len(ours) > 10


def test_a_tied_vote_leaves_a_row_its_own_value_instead_of_zero():
    X = np.random.default_rng(0).integers(2, size=(80, 60))
    ours, theirs = ours_and_theirs(X, 1)
    assert ours == distinct(X[60:])
    assert np.mean(list(theirs)) < X[60:].mean() - 0.1


def test_smoten_takes_the_mode_of_a_category_and_the_median_of_a_number():
    codes, numbers = [0, 0, 0, 0, 1, 2, 3], [0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 90]
    X, y = np.tile(np.column_stack([3 - np.array(codes), numbers]), (9, 1)), np.arange(63) < 7
    rows, _, notes = enlarge(NominalSMOTE, X, y.astype(int), k_neighbors=6)
    assert set(rows[:, 0]) == {3} and set(rows[:, 1]) == {0.4}
    assert len(notes) == 1 and notes[0].startswith("1 of 2 columns are numbers")


def test_smoten_keeps_to_the_clusters_of_a_class_of_numbers():
    random = np.random.default_rng(0)
    centres = np.repeat([[5, -5], [-5, 5], [5, 5], [-5, -5]], [50, 50, 10, 10], axis=0)
    X, y = random.normal(centres), np.repeat([0, 1], [100, 20])
    rows = enlarge(NominalSMOTE, X, y)[0]
    assert distinct(np.sign(rows)) == {(1, 1), (-1, -1)}
    assert distinct(rows) - distinct(X)


@pytest.mark.parametrize("kind", [NominalSMOTE, GuardedRandomOverSampler])
@pytest.mark.parametrize("sizes", [(90, 30), (46, 31), (25, 90, 40), (3, 2)])
@pytest.mark.parametrize("rows", ["varied", "four", "equal"])
def test_every_class_is_balanced_with_bits_whatever_their_type(kind, sizes, rows):
    X, y = bits(*sizes)
    X = {"varied": X, "four": X[:, :2], "equal": X * 0}[rows]
    new, labels, _ = enlarge(kind, X, y)
    assert (np.bincount(np.append(y, labels)) == max(sizes)).all() and np.isin(new, [0, 1]).all()
    for dtype in (bool, np.uint8, np.int64):
        with pytest.warns(AdjustedWarning) if kind is NominalSMOTE and min(sizes) < 6 else nullcontext():
            assert np.array_equal(kind(random_state=0).fit_resample(X.astype(dtype), y)[0][len(X) :], new)


def test_smoten_lowers_k_and_leaves_a_class_of_one_row_alone():
    assert enlarge(NominalSMOTE, *bits(20, 4))[2] == ["class 1: k_neighbors lowered from 5 to 3"]
    assert_nothing_added(NominalSMOTE, *bits(20, 1), "only one row")


def test_random_oversampling_is_imbalanced_learns_and_notes_a_class_of_one_row():
    X, y = table(30, 1, 9)
    rows, _, notes = enlarge(GuardedRandomOverSampler, X, y)
    assert np.array_equal(rows, RandomOverSampler(random_state=0).fit_resample(X, y)[0][len(X) :])
    assert notes == ["class 1: every new row is a copy of its only row"]
