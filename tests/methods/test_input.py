import numpy as np
import pandas as pd
import pytest

from binfeat_dask.methods import (
    GuardedBorderlineSMOTE,
    GuardedSMOTE,
    NearestNeighborsClassifier,
    SafeLevelSMOTE,
)
from binfeat_dask.methods._input import checked_rows, checked_training

X, Y = np.random.default_rng(0).integers(0, 3, (12, 4)).astype(float), np.arange(12) % 2
FORMS = {
    "floats": X,
    "bytes": X.astype(np.int8),
    "flags": X > 0,
    "by columns": np.asfortranarray(X),
    "strided": X[:, ::2],
    "a gap": np.where(X == 2, np.nan, X),
    "infinite": np.where(X == 2, np.inf, X),
    "one row less": X[1:],
    "no columns": X[:, :0],
    "flat": X[:, 0],
}


def outcome(X, finite):
    fitted = NearestNeighborsClassifier().fit(FORMS["floats"], Y)
    knn, found = NearestNeighborsClassifier(), []
    for check in (
        lambda: checked_training(knn, X, Y, finite=finite)[0],
        lambda: checked_rows(fitted, X, finite=finite),
    ):
        try:
            rows = check()
            found.append(
                (rows.tobytes(), rows.dtype, rows.flags.c_contiguous, vars(knn).get("n_features_in_"))
            )
        except ValueError as error:
            found.append(str(error))
    return found


@pytest.mark.parametrize("X", FORMS.values(), ids=FORMS)
@pytest.mark.parametrize("finite", [True, "allow-nan", False])
def test_plain_arrays_are_taken_and_refused_as_scikit_learn_would(X, finite, monkeypatch):
    quick = outcome(X, finite)
    monkeypatch.setattr("binfeat_dask.methods._input._is_plain", lambda *_: False)
    assert quick == outcome(X, finite)


def test_names_of_columns_are_still_checked_and_forgotten():
    knn = NearestNeighborsClassifier().fit(pd.DataFrame(X).add_prefix("x"), Y)
    with pytest.warns(UserWarning, match="does not have valid feature names"):
        knn.predict(X)
    assert not hasattr(knn.fit(X, Y), "feature_names_in_")


@pytest.mark.parametrize("sampler", [GuardedSMOTE, GuardedBorderlineSMOTE, SafeLevelSMOTE])
@pytest.mark.parametrize("strategy", ["auto", 0.6])
def test_an_oversampler_makes_the_same_rows_from_a_plain_array(sampler, strategy, monkeypatch):
    X, y = np.random.default_rng(0).integers(0, 9, (80, 4)), np.arange(80) % 4 // 3
    quick = sampler(sampling_strategy=strategy, random_state=0).fit_resample(X, y)
    monkeypatch.setattr("binfeat_dask.methods._input._is_plain", lambda *_: False)
    plain = sampler(sampling_strategy=strategy, random_state=0).fit_resample(X, y)
    assert len(quick[1]) > len(y)
    for found, expected in zip(quick, plain, strict=True):
        np.testing.assert_array_equal(found, expected, strict=True)
