"""What a step did in place of what it was set to do is stored as data."""

import shutil

import numpy as np
import pandas as pd
import pytest

from tests.support import bits, run_here, small_job

WITH_CELLS = "FROM adjustments JOIN cells USING (cell_id)"


def test_an_adjustment_has_a_kind_a_step_and_numbers(stored):
    results = stored(small_job(extractors="chi2(k=50)"))
    table = pd.read_parquet(results.folder / "adjustments")
    assert set(table["cell_id"]) == set(results.cells["cell_id"])
    for row in table.itertuples():
        assert (row.kind, row.step, dict(row.numbers)) == (
            "setting_changed",
            "chi2",
            {"asked": 50, "used": 8},
        )
    assert set(results.cells["note"]) == {"chi2: k = 50 is more than the 8 features, so all are kept"}


def test_an_adjustment_names_a_class_by_the_users_label(stored):
    X, y = bits(12)
    results = stored(small_job(data=(X, np.where(y, "ill", "well")), oversamplers="smote", folds=2))
    found = results.query("SELECT label, numbers.asked, numbers.used FROM adjustments WHERE step = 'smote'")
    assert found.to_numpy().tolist() == [["ill", 5, 1]] * 2


def test_a_cached_step_keeps_its_adjustments(run):
    run(small_job(extractors="chi2(k=50)>pca"))
    results = run(small_job(extractors="chi2(k=50)>pca", classifiers="c45"))
    numbers = results.query(f"SELECT numbers.asked, numbers.used {WITH_CELLS} WHERE classifier = 'c45'")
    assert numbers.to_numpy().tolist() == [[50, 8]] * 3


@pytest.mark.parametrize(
    ("minority", "idle"), [(0.5, {"smote", "class_balancer", "spread_subsample"}), (0.3, set())]
)
def test_an_oversampler_that_changes_neither_rows_nor_weights_says_so(stored, minority, idle):
    samplers = "none,smote,class_balancer,spread_subsample,resample"
    results = stored(small_job(data=bits(minority=minority), oversamplers=samplers, classifiers="c45"))
    found = results.query(f"SELECT oversampler {WITH_CELLS} WHERE kind = 'rows_unchanged'")
    assert found["oversampler"].value_counts().to_dict() == dict.fromkeys(idle, 3)


def test_cells_that_have_only_notes_still_show_their_adjustments(stored):
    job = small_job(data=bits(minority=0.5), extractors="pca(n_components=50)", oversamplers="none,smote")
    results = stored(job)
    shutil.rmtree(results.folder / "adjustments")
    found = results.query(f"SELECT kind, oversampler, text {WITH_CELLS}")
    assert found.query("kind == 'rows_unchanged'")["oversampler"].tolist() == ["smote"] * 3
    assert found["text"].str.contains("pca: n_components lowered from 50 to 8").sum() == 6


@pytest.mark.parametrize(
    ("grid", "kind"),
    [
        ({"classifiers": "tests.plugins.LabelsOnly"}, "no_scores"),
        ({"oversamplers": "tests.plugins.ClassDropper"}, "class_removed"),
        ({"oversamplers": "class_balancer", "classifiers": "tests.plugins.Probe"}, "weighted_draw"),
    ],
)
def test_a_stand_in_is_never_silent(grid, kind):
    for result in run_here(small_job(data=(bits()[0], np.arange(90) % 4 % 3), **grid)).result:
        assert [adjustment.kind for adjustment in result.adjustments] == [kind]


def test_extracted_columns_that_are_not_numbers_fail_their_cells():
    cells = run_here(small_job(extractors="tests.plugins.GappyExtractor", classifiers="boosting"))
    assert cells.note.str.contains("not all finite numbers").all()
