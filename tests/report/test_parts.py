from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import average_precision_score, roc_auc_score

from binfeat_dask.analysis import curves
from binfeat_dask.model.risk import OutOfFold, cross_fitted
from binfeat_dask.report.privacy import Redactor, withholding
from binfeat_dask.steps.call_rule import Rule
from tests.analysis.test_validation import SITE, validation


@pytest.fixture
def scored():
    """Tied scores that overstate the risk."""
    random, rows = np.random.default_rng(0), np.arange(600)
    y = (random.random(600) < 0.2).astype(int)
    score = (1 / (1 + np.exp(-random.normal(1.5 * y)))).round(1)
    scores = np.column_stack([1 - score, score])
    return OutOfFold(rows, 0 * rows, rows % 4, rows, y, scores.argmax(axis=1), scores, True)


@pytest.mark.parametrize(
    ("curve", "metric"), [(curves.mean_roc, roc_auc_score), (curves.mean_precision, average_precision_score)]
)
def test_a_curves_area_is_the_mean_of_the_folds_metric(scored, curve, metric):
    by_fold = [metric(scored.y_true[fold::4], scored.scores[fold::4, 1]) for fold in range(4)]
    assert np.trapezoid(curve(scored, 1), curves.STEPS) == pytest.approx(np.mean(by_fold), abs=0.003)


def test_a_recalibrated_risk_fits_the_rate_and_never_saw_its_own_label(scored):
    risk = cross_fitted(scored, 1, Rule()).scores[:, 1]
    assert scored.scores[:, 1].mean() > 0.5
    assert risk.mean() == pytest.approx(scored.y_true.mean(), abs=0.01)
    scored.y_true[::4] ^= 1
    assert np.array_equal(cross_fitted(scored, 1, Rule()).scores[:, 1] == risk, scored.fold == 0)


def test_equal_risks_share_a_bin():
    risk = np.repeat([0.0, 0.5], [80, 20])
    predicted, observed = curves.reliability(np.arange(100) >= 95, risk, 100)
    assert (predicted.tolist(), observed.tolist()) == ([0, 0.5], [0, 0.25])


def test_ids_are_hidden_in_notes_but_small_numbers_stay():
    redactor = Redactor(frozenset({"3", "P-17", "4711090"}), frozenset({"O'Brien"}), frozenset({"'age'"}), {})
    assert redactor.note("k lowered to 3 for P-17, 4711090 of O'Brien in /home/me/x.py") == (
        "k lowered to 3 for [hidden] of [hidden] in x.py"
    )
    said = """In 'age', 'S9', "d'Arc" and 2 more aren't its rows' values."""
    assert redactor.message(said) == "In 'age', [hidden] and 2 more aren't its rows' values."


def test_the_way_to_undo_a_gap_code_is_shown():
    redactor = Redactor(frozenset(), frozenset(), frozenset({"'ef'"}), {})
    said = "-99 and 999 read as missing (to undo: --keep 'ef=-99,ef=999')"
    assert redactor.message(said) == said
    assert redactor.message("'ef=55' and --keep 'Smith=1'") == "[hidden] and --keep [hidden]"


def test_a_small_subgroup_is_withheld_and_does_not_follow_from_the_others():
    sizes = pd.DataFrame({"rows": [203, 40, 9, 30], "cases": [41, 3, 0, 28]})
    shown, said = withholding(sizes, "subgroup")
    assert shown.to_numpy().tolist() == [["≈205", "≈40"]] and "withheld for 3 subgroups" in said
    assert withholding(sizes[:1], "subgroup")[0].to_numpy().tolist() == [["203", "41"]]


@pytest.mark.parametrize(("column", "first"), [("Hospital_ID", "A"), ("stay", "site 1"), ("", "site 1")])
def test_sites_are_named_only_if_their_column_says_that_they_are_places(column, first):
    found = replace(
        validation(site=SITE), grouped_by=column, subgroups={"groups": np.array([*"ABCDEF"])[SITE]}
    )
    found = Redactor(frozenset(), frozenset(), frozenset(), {}).anonymous(found)
    assert (found.sites["site"][0], found.subgroups["groups"][0]) == (
        first,
        first.replace("site", "subgroup"),
    )
