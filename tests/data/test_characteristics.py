"""The table of characteristics, and the reading of existing scores."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from binfeat_dask import InputError
from binfeat_dask.data.characteristics import characteristics, mark_of, rare_levels

N = np.arange(120)
TABLE = pd.DataFrame(
    {
        "age": np.where(N % 10 == 1, np.nan, 30 + N * 37 % 61 + N / 200),
        "smoker": N % 3 % 2,
        "rare": (N % 2 == 1) | (N < 8),
        "ward": np.where(N == 7, "Palliative 7", np.array(["a", "b", "b", "c", "a"])[N % 5]),
        "died": (N % 4 == 0) * 1,
    }
)


def table_of(data, are_people=False):
    table = characteristics(data, list(range(len(data.columns))), "01", 5, are_people)
    return {name.strip(): cells for name, *cells in table.to_numpy().tolist()}


def test_its_figures_are_those_of_pandas(read):
    lines, dead = table_of(read(TABLE.to_csv(index=False), target="died")), TABLE[TABLE["died"] == 1]
    assert lines["age"][2:] == [
        "{:.3g} ({:.3g} to {:.3g})".format(*dead["age"].quantile([0.5, 0.25, 0.75])),
        "10.0%",
    ]
    assert lines["smoker"] == ["40 (33.3%)", "30 (33.3%)", "10 (33.3%)", "0"]


def test_no_small_count_is_shown_or_follows_by_subtraction(read):
    lines = table_of(read(TABLE.to_csv(index=False), target="died"))
    assert lines["rare: True"][:3] == ["64 (53.3%)", "–", "–"]
    assert not {"Palliative 7", "c"} & {*lines}
    assert lines["(other levels)"][0] == "25 (20.8%)"


def test_a_few_missing_values_cannot_be_counted_from_the_levels(read):
    data = read(TABLE.assign(smoker=TABLE["smoker"].mask(N == 1)).to_csv(index=False), target="died")
    assert table_of(data)["smoker"] == ["≈40 (33%)", "≈30 (33%)", "≈10 (33%)", "<5"]
    pairs = [("smoker", "1"), ("rare", "1"), ("ward", "c"), ("ward", "a"), ("age", "per 10")]
    assert [mark_of(data, *pair, 5, False) for pair in pairs] == ["≈", "–", "–", "", ""]
    assert rare_levels(data, 5, False) == {("ward", "Palliative 7")}


def test_a_column_has_its_label_and_says_which_answer_is_counted(read):
    data = read(TABLE.assign(smoker=np.where(N % 3, "No", "Yes")).to_csv(index=False), target="died")
    labels = {"age": "Age (years)", "smoker": "Smokes now"}
    lines = table_of(replace(data, codebook=data.codebook.model_copy(update={"descriptions": labels})))
    assert lines["Smokes now [smoker]: Yes"][0] == "40 (33.3%)" and "Age (years)" in lines


def test_one_patients_many_rows_are_one_patient(read):
    data = read(
        TABLE.assign(hiv=N < 12, patient=N // 12).to_csv(index=False), target="died", groups="patient"
    )
    assert (table_of(data)["hiv: True"][0], table_of(data, are_people=True)["hiv: True"][0]) == (
        "12 (10.0%)",
        "–",
    )


RISK = 0.1 + 0.3 * TABLE["died"] + N / 400


@pytest.mark.parametrize(
    ("written", "option", "expected", "is_risk"),
    [
        (RISK, "old", RISK, True),
        (1 - RISK, "old", RISK, True),
        ((100 * RISK).map("{:.4f}%".format), "old", RISK, True),
        (100 * RISK, "old=percent", RISK, True),
        (100 * RISK, "old", 100 * RISK, False),
        ((100 - 100 * RISK).mask(N == 3, -999), "old", (100 * RISK - 100).mask(N == 3), False),
    ],
)
def test_a_score_is_set_aside_and_read_so_that_higher_is_likelier(read, written, option, expected, is_risk):
    data = read(TABLE.assign(old=written).to_csv(index=False), target="died", score=[option])
    np.testing.assert_allclose(data.scores["old"], expected)
    assert (data.codebook.scores["old"].is_risk, data.set_aside["old"]) == (is_risk, "existing score")


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("aeg", "Did you mean 'age'"),
        ("age=risk", "outside that range"),
        ("age=odds", "the scale 'odds'"),
        ("ward", "has no numbers"),
        ("died", "names the target"),
    ],
)
def test_a_score_that_cannot_be_compared_is_refused(read, option, message):
    with pytest.raises(InputError, match=message):
        read(TABLE.to_csv(index=False), target="died", score=[option])
