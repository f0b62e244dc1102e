"""What all seven oversamplers promise, on ordinary and on degenerate tables."""

import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from imblearn.over_sampling import ADASYN, SMOTE, BorderlineSMOTE
from scipy.stats import ortho_group

from binfeat_dask.methods.adjustments import AdjustedWarning
from binfeat_dask.methods.samplers.adasyn import GuardedADASYN
from binfeat_dask.methods.samplers.ans import AdaptiveNeighborSMOTE
from binfeat_dask.methods.samplers.borderline import GuardedBorderlineSMOTE
from binfeat_dask.methods.samplers.dbsmote import DBSMOTE
from binfeat_dask.methods.samplers.rsls import RelocatingSafeLevelSMOTE
from binfeat_dask.methods.samplers.safe_level import SafeLevelSMOTE
from binfeat_dask.methods.samplers.smote import GuardedSMOTE

OURS = [SafeLevelSMOTE, RelocatingSafeLevelSMOTE, DBSMOTE, AdaptiveNeighborSMOTE]
ALL = [*OURS, GuardedSMOTE, GuardedBorderlineSMOTE, GuardedADASYN]


def table(*sizes, n_columns=4, seed=0):
    y = np.repeat(np.arange(len(sizes)), sizes)
    return np.random.default_rng(seed).normal(size=(len(y), n_columns)) + y[:, None] / 2, y


def bits(*sizes):
    X, y = table(*sizes, n_columns=9)
    return (X > 0).astype(float), y


def enlarge(kind, X, y, **settings):
    """The new rows, their labels and the notes, having checked what holds for every result."""
    sampler = kind(**{"random_state": 0, **settings})
    with warnings.catch_warnings(record=True, action="always", category=AdjustedWarning) as caught:
        rows, labels = sampler.fit_resample(X, y)
    assert [str(warning.message) for warning in caught] == sampler.notes_
    assert rows.dtype == np.float64 and np.isfinite(rows).all()
    assert (rows[: len(X)] == X).all() and (labels[: len(X)] == y).all()
    return rows[len(X) :], labels[len(X) :], sampler.notes_


def assert_nothing_added(kind, X, y, reason, **settings):
    rows, _, notes = enlarge(kind, X, y, **settings)
    assert len(rows) == 0
    assert notes[-1].startswith("class 1: no rows added") and reason in notes[-1]


@pytest.mark.parametrize("sizes", [(90, 30), (25, 90, 40)])
@pytest.mark.parametrize("seed", [lambda: 3, lambda: np.random.RandomState(3)])
@pytest.mark.parametrize(
    ("kind", "theirs"),
    [
        (GuardedSMOTE, SMOTE()),
        (GuardedADASYN, ADASYN()),
        (GuardedBorderlineSMOTE, BorderlineSMOTE(m_neighbors=5)),
    ],
)
def test_guarded_samplers_equal_imbalanced_learns(kind, theirs, seed, sizes):
    for X, y in (table(*sizes), bits(*sizes)):
        rows, labels = kind(random_state=seed()).fit_resample(X, y)
        their_rows, their_labels = theirs.set_params(random_state=seed()).fit_resample(X, y)
        assert len(rows) > len(X)
        assert np.array_equal(rows, their_rows) and np.array_equal(labels, their_labels)


@pytest.mark.parametrize("kind", ALL)
def test_the_type_of_a_binary_table_changes_nothing(kind):
    X, y = bits(90, 30)
    expected = enlarge(kind, X, y)[0]
    assert (expected % 1 != 0).any()
    for dtype in (bool, np.uint8, np.int64):
        assert np.array_equal(enlarge(kind, X.astype(dtype), y)[0], expected)
        frame, _ = kind(random_state=0).fit_resample(pd.DataFrame(X.astype(dtype)), y)
        assert np.array_equal(frame[len(X) :], expected)


@pytest.mark.parametrize("kind", ALL)
def test_the_seed_decides_the_rows_and_survives_pickling(kind):
    X, y = table(90, 30)
    sampler = kind(random_state=0)
    rows = sampler.fit_resample(X, y)[0]
    assert np.array_equal(pickle.loads(pickle.dumps(sampler)).fit_resample(X, y)[0], rows)
    assert not np.array_equal(kind(random_state=1).fit_resample(X, y)[0], rows)


@pytest.mark.parametrize("kind", OURS)
def test_rotating_a_table_full_of_ties_rotates_the_new_rows(kind):
    X, y = bits(200, 60)
    rotation = ortho_group.rvs(9, random_state=0)
    np.testing.assert_allclose(
        enlarge(kind, X @ rotation, y)[0], enlarge(kind, X, y)[0] @ rotation, atol=1e-9
    )


def test_file_order_does_not_settle_ties():
    X, y = np.zeros((200, 1)), np.repeat([1, 0], [50, 150])
    levels = []
    for seed in range(100):
        sampler = SafeLevelSMOTE(random_state=seed)
        with warnings.catch_warnings(action="ignore", category=AdjustedWarning):
            sampler.fit_resample(X, y)
        levels.append(sampler.safe_levels_[1].mean())
    assert np.mean(levels) == pytest.approx(5 * 49 / 199, abs=0.3)


@pytest.mark.parametrize("kind", ALL)
@given(
    st.lists(st.integers(1, 25), min_size=2, max_size=4), st.integers(1, 4), st.booleans(), st.integers(0, 99)
)
def test_each_class_is_balanced_within_its_own_range_or_a_note_says_why(kind, sizes, n_columns, binary, seed):
    X, y = table(*sizes, n_columns=n_columns, seed=seed)
    X = X > 0 if binary else X
    rows, labels, notes = enlarge(kind, X, y, random_state=seed)
    for label, size in enumerate(sizes):
        new, own = rows[labels == label], X[y == label]
        assert (new >= own.min(axis=0) - 1e-12).all() and (new <= own.max(axis=0) + 1e-12).all()
        if any(note.startswith(f"class {label}: no rows added") for note in notes):
            assert len(new) == 0
        else:
            assert abs(size + len(new) - max(sizes)) <= (size / 2 if kind is GuardedADASYN else 0)


@pytest.mark.parametrize("kind", ALL)
def test_a_table_of_four_distinct_rows_works(kind):
    X, y = table(90, 30, n_columns=2)
    rows, _, notes = enlarge(kind, X > 0, y)
    assert len(rows) > 0 or "no rows added" in notes[-1]


@pytest.mark.parametrize("kind", OURS)
def test_a_mild_imbalance_is_evened_out_except_under_the_floor_rule(kind):
    assert len(enlarge(kind, *table(46, 31))[0]) == 15
    assert_nothing_added(kind, *table(46, 31), "down to 0", counts="smotefamily")


@pytest.mark.parametrize("kind", [kind for kind in ALL if kind is not AdaptiveNeighborSMOTE])
def test_a_class_of_four_rows_lowers_k(kind):
    X, y = np.arange(24.0)[:, None] ** 1.1, np.isin(np.arange(24), [0, 1, 2, 5]).astype(int)
    settings = {"min_samples": 3} if kind is DBSMOTE else {}
    rows, _, notes = enlarge(kind, X, y, **settings)
    assert len(rows) >= 15
    assert len(notes) == 1 and "lowered from" in notes[0] and notes[0].endswith("to 3")


@pytest.mark.parametrize("kind", [SafeLevelSMOTE, RelocatingSafeLevelSMOTE, GuardedBorderlineSMOTE])
def test_a_table_of_five_rows_lowers_m(kind):
    rows, _, notes = enlarge(kind, *table(3, 2))
    assert len(rows) == 1 and "class 1: m_neighbors lowered from 5 to 4" in notes


@pytest.mark.parametrize("kind", ALL)
def test_a_class_of_one_row_is_left_alone_while_the_others_grow(kind):
    assert_nothing_added(kind, *table(20, 1), "only one row")
    _, labels, notes = enlarge(kind, *table(60, 1, 20))
    assert set(labels) == {2} and len(notes) == 1


def test_one_row_on_the_border_is_enough():
    X, y = np.sqrt(np.arange(20))[:, None], np.repeat([1, 0], [6, 14])
    sampler = BorderlineSMOTE(m_neighbors=5, random_state=0)
    expected = sampler.fit_resample(X, y)[0][20:]
    assert len(sampler.in_danger_indices[1]) == 1
    assert np.array_equal(enlarge(GuardedBorderlineSMOTE, X, y)[0], expected)


def test_classes_far_apart_have_no_border_and_no_foreign_neighbours():
    X, y = table(30, 10)
    assert_nothing_added(GuardedBorderlineSMOTE, X + 99 * y[:, None], y, "border")
    assert_nothing_added(GuardedADASYN, X + 99 * y[:, None], y, "neighbour of another class")


def test_adasyn_says_when_every_share_rounds_to_zero():
    assert_nothing_added(GuardedADASYN, *table(31, 30), "rounds to 0")


@pytest.mark.parametrize(
    "kind", [SafeLevelSMOTE, RelocatingSafeLevelSMOTE, AdaptiveNeighborSMOTE, GuardedBorderlineSMOTE]
)
def test_a_class_of_outcasts_is_left_alone(kind):
    X, y = np.arange(400.0)[:, None], (np.arange(400) % 40 == 20).astype(int)
    assert_nothing_added(kind, X, y, "border" if kind is GuardedBorderlineSMOTE else "outcasts")


@pytest.mark.parametrize("kind", ALL)
def test_a_class_of_equal_rows_is_copied_by_the_methods_that_have_a_base_in_it(kind):
    X, y = table(30, 10)
    X[y == 1] = 0.3
    reasons = {DBSMOTE: "equal", GuardedADASYN: "another class", GuardedBorderlineSMOTE: "border"}
    if kind in reasons:
        assert_nothing_added(kind, X, y, reasons[kind])
    else:
        assert np.array_equal(enlarge(kind, X, y)[0], np.full((20, 4), 0.3))


def test_dbsmote_says_when_a_given_radius_leaves_no_cluster():
    assert_nothing_added(DBSMOTE, *table(30, 10), "no cluster", eps=1e-3)


def test_dbsmote_counts_copies_for_the_centre_and_as_bases_and_widens_a_radius_of_zero():
    X = np.repeat([0.0, 1, 2, 50], [6, 6, 30, 1242])[:, None]
    rows, _, notes = enlarge(DBSMOTE, X, (X[:, 0] < 50).astype(int))
    assert notes == ["class 1: eps raised from 0 to 1, the least distance between unequal rows"]
    # The centre is 2. Half the bases are at 0, and half of their rows fall on the edge from 0 to 1.
    assert (rows < 1).mean() == pytest.approx(0.25, abs=0.03)


@pytest.mark.parametrize("sizes", [(20, 4), (22, 10)])
def test_ans_works_on_a_small_table(sizes):
    X, y = table(*sizes, n_columns=2)
    X[-1] = -9
    assert len(enlarge(AdaptiveNeighborSMOTE, X + 3 * y[:, None], y)[0]) == sizes[0] - sizes[1]
