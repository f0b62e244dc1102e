"""One subject, one fold: found from the rows, whatever the columns are called."""

import io
import re

import numpy as np
import openpyxl
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

from binfeat_dask.data.load import load
from binfeat_dask.data.spec import DataSpec
from binfeat_dask.errors import InputError
from tests.data import simulation

RANDOM = np.random.default_rng(0)
PATIENT = np.arange(240) // 4
CODES = RANDOM.choice(10**7, 60, replace=False)[PATIENT] + 10**7
LABS = pd.DataFrame((RANDOM.normal(size=(60, 6))[PATIENT] + RANDOM.normal(0, 0.2, (240, 6))).round(2))
LABS = LABS.add_prefix("lab")
VISITS = LABS.assign(target=(RANDOM.random(60) < 0.3).astype(int)[PATIENT])
NOISE = pd.DataFrame(RANDOM.normal(size=(240, 6)).round(2)).assign(
    target=RANDOM.permutation(VISITS["target"])
)


def loaded(frame, **options):
    return load("a", DataSpec(**options), frame)


def are_patients(groups):
    return groups is not None and adjusted_rand_score(PATIENT, groups) == 1


@pytest.mark.parametrize("name", ["study_id", "patient_nbr", "Aktenzeichen", "病历号"])
@pytest.mark.parametrize(
    "codes", [CODES, PATIENT + 1, [f"K-{code}" for code in CODES]], ids=["long", "count", "text"]
)
def test_a_repeated_code_beside_a_unique_one_is_the_group_and_no_feature(name, codes):
    dataset = loaded(VISITS.assign(encounter_id=RANDOM.permutation(240) + 5000, **{name: codes}))
    assert are_patients(dataset.groups)
    assert dataset.columns == tuple(LABS)


@pytest.mark.parametrize("name", ["patient_id", "dossier"])
def test_the_subject_may_be_in_the_labels_file(read, name):
    samples = pd.Series([f"S{n}" for n in range(240)], name="sample_id")
    labels = pd.DataFrame({name: CODES, "died": VISITS["target"]}).set_index(samples)[::-1]
    dataset = read(
        LABS.set_index(samples).to_csv(), files={"y.csv": labels.to_csv()}, labels="y.csv", target="died"
    )
    assert are_patients(dataset.groups)


def test_an_id_that_is_merged_down_its_rows_or_written_once_holds_for_them_all(read):
    frame = VISITS.assign(wer=np.where(np.arange(240) % 4, None, [f"P{n}" for n in PATIENT]))
    book = openpyxl.Workbook()
    for row in [list(frame), *frame.astype(object).where(frame.notna(), None).to_numpy().tolist()]:
        book.active.append(row)
    for first in range(2, 242, 4):
        for column in (7, 8):
            book.active.merge_cells(
                start_row=first, end_row=first + 3, start_column=column, end_column=column
            )
    book.save(saved := io.BytesIO())
    merged, once = read(saved.getvalue(), "a.xlsx"), read(frame.to_csv(index=False))
    assert merged.y.tolist() == VISITS["target"].tolist()
    assert merged.groups == once.groups == tuple(f"P{n}" for n in PATIENT)


def test_a_subject_may_be_the_start_of_a_sample_id_or_a_number_within_a_centre():
    assert are_patients(loaded(VISITS.assign(k=[f"P{n // 4:03}-V{n % 4}" for n in range(240)])).groups)
    numbered = loaded(VISITS.assign(c=np.array(list("uvwxyz"))[PATIENT // 10], k=PATIENT % 10 + 1))
    assert (are_patients(numbered.groups), numbered.set_aside) == (True, {"k": "groups"})


def test_a_measurement_that_is_constant_in_each_patient_groups_them_and_stays_a_feature():
    dataset = loaded(VISITS.assign(height=(CODES / 10**5).round(4)))
    assert are_patients(dataset.groups)
    assert "height" in dataset.columns


@pytest.mark.parametrize(
    ("values", "is_person"),
    [
        (["living related", "living unrelated", "deceased"], False),
        ([1, 2, 3], False),
        (["D1", "D2", "D3"], True),
    ],
)
def test_a_few_kinds_of_donor_are_a_predictor_and_a_few_donors_are_people(values, is_person):
    dataset = loaded(NOISE.assign(donor=np.resize(values, 240)))
    assert (dataset.groups is not None, "donor" not in dataset.columns) == (is_person, is_person)


def test_weight_beside_bmi_is_no_subject():
    weight = RANDOM.integers(45, 125, 240)
    frame = NOISE[[0, "target"]].assign(
        weight=weight, bmi=weight / 2.9, dose=weight * 15, pounds=weight * 2.2
    )
    assert loaded(frame).groups is None


def test_a_code_that_may_be_a_subject_or_a_predictor_stops_with_both_ways_out():
    frame = NOISE.assign(target=VISITS["target"], agent=[f"k{code}" for code in CODES])
    with pytest.raises(
        InputError, match=re.escape("--groups 'agent'. If it is a predictor, give --keep 'agent'")
    ):
        loaded(frame)
    assert are_patients(loaded(frame, groups="agent").groups)
    kept = loaded(frame, keep=["agent"])
    assert (kept.groups, kept.columns[-1]) == (None, "agent")


def test_copies_share_a_fold_and_the_repeats_of_a_narrow_table_do_not():
    assert are_patients(loaded(NOISE.iloc[PATIENT].reset_index(drop=True)).groups)
    bits = pd.DataFrame(RANDOM.random((600, 9)) < 0.3).assign(target=np.arange(600) % 2)
    assert bits.duplicated().sum() > 100
    assert loaded(bits).groups is None


def test_held_out_rows_of_a_training_subject_are_left_out_whatever_its_column_is_called():
    # Each patient has one row on each side, so neither side alone shows a subject.
    pairs = VISITS.assign(k=CODES, late=np.arange(240) % 4 > 0)[np.arange(240) % 4 < 2]
    fresh = NOISE[:10].set_axis(VISITS.columns, axis=1).assign(k=np.arange(10), late=True)
    held = loaded(pd.concat([pairs, fresh], ignore_index=True), holdout="late=1").holdout
    assert (len(held.y), "60 held-out rows whose 'k'" in held.warnings[0]) == (10, True)


def test_held_out_copies_of_training_rows_are_left_out():
    frame = pd.concat([NOISE, NOISE[:3]], ignore_index=True).assign(late=np.arange(243) >= 200)
    assert len(loaded(frame, holdout="late=1").holdout.y) == 40


def test_libsvms_qid_is_a_group(read):
    dataset = read("".join(f"{n % 2} qid:{n // 3} 1:{n % 5} 2:1\n" for n in range(12)), "a.txt")
    assert (dataset.groups, dataset.columns) == (tuple("000111222333"), ("1", "2"))


def test_where_no_lineage_is_found_none_is_claimed():
    dataset = load("a", DataSpec(groups="auto"), RANDOM.random((120, 400)) < 0.3, np.arange(120) % 2)
    assert dataset.groups is None
    assert dataset.warnings[0].startswith("The features show no lineages")


@pytest.mark.parametrize("name", simulation.FOUND)
def test_simulated_faults_are_found_and_clean_tables_raise_no_alarm(name):
    assert simulation.rate(simulation.FOUND[name], range(6)) == 1
    assert simulation.rate(simulation.FALSE_ALARMS[name], range(6)) == 0
