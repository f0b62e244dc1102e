"""Planning does without scikit-learn where it can, and gives what scikit-learn would."""

import subprocess
import sys

import numpy as np
import pytest
from sklearn.base import is_regressor
from sklearn.model_selection import StratifiedKFold

from binfeat_dask.experiment.splits import _deal
from binfeat_dask.methods.registry import METHODS
from binfeat_dask.steps.step import Step


@pytest.mark.parametrize("seed", range(30))
def test_folds_are_scikit_learns(seed):
    random = np.random.default_rng(seed)
    n_folds, n_classes = random.integers(2, 12), random.integers(2, 7)
    y = random.permutation(np.repeat(range(n_classes), random.integers(n_folds, 80, n_classes)))
    dealt = _deal(y, None, n_folds, seed)
    for fold, (_, test) in enumerate(StratifiedKFold(n_folds, shuffle=True, random_state=seed).split(y, y)):
        np.testing.assert_array_equal(np.flatnonzero(dealt == fold), test)


@pytest.mark.parametrize("name", METHODS)
def test_the_defaults_that_go_unchecked_are_sound(name):
    estimator = Step(METHODS[name]).build()
    estimator._validate_params()
    assert not is_regressor(estimator)


def test_planning_methods_that_have_no_settings_imports_none_of_them():
    job = "Job.from_source('ring_100vs500', classifiers='rf,svm')"
    script = f"import sys; from binfeat_dask import Job, dry_run; dry_run({job}); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert "pandas" in loaded.split()
    assert not {"sklearn", "numba"}.intersection(loaded.split())
