"""Registering a method enrols it here."""

import pickle
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from imblearn.utils.estimator_checks import estimator_checks_generator as sampler_checks
from sklearn.utils.estimator_checks import estimator_checks_generator

from binfeat_dask.methods.parameters import check_parameters
from binfeat_dask.methods.registry import METHODS, STUDY_1, Axis

OURS = list(METHODS.values())
ROOT = Path(__file__).parents[2]
QUICKER = {"random_state": 0, "n_estimators": 10, "n_iter": 10, "n_epochs": 20, "k": 1, "rounds": 40}

# The checks that a method's definition rules out. Each must really fail.
_WEIGHTS = "check_sample_weight_equivalence_on_dense_data"
_PLACING = "A map gives equal rows places of their own, and places every later row as new."
RULED_OUT = {
    **dict.fromkeys(
        ["tsne", "umap"],
        dict.fromkeys(["check_transformer_general", "check_transformer_data_not_an_array"], _PLACING),
    ),
    **{
        name: {
            "check_samplers_preserve_dtype": "New rows are float64 whatever came in, so none is truncated."
        }
        for name in [*STUDY_1[Axis.OVERSAMPLER], "smoten"]
    },
    "knn": {_WEIGHTS: "A weight scales a neighbour's vote, while a repeat takes another of the k places."},
    **{name: {_WEIGHTS: "Repeated rows give another bootstrap."} for name in ("rf", "risk_forest")},
    "svm": dict.fromkeys(
        [_WEIGHTS, "check_sample_weight_equivalence_on_sparse_data"],
        "As in SVC, gamma='scale' ignores the weights, and the solver stops within `tol`.",
    ),
    **{name: {_WEIGHTS: "The least size of a leaf counts rows."} for name in ("boosting", "lightgbm")},
    "wrapper": {_WEIGHTS: "Repeats fall into several inner folds, and a weighted row into one."},
}


def quick(method):
    quicker = QUICKER | ({"max_iter": 10} if method.name == "boosting" else {})
    return method.estimator(**{name: value for name, value in quicker.items() if name in method.defaults})


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("method", OURS, ids=lambda method: method.name)
def test_a_method_passes_its_librarys_checks(method):
    estimator = quick(method)
    checks = list(estimator_checks_generator(estimator))
    if method.axis == Axis.OVERSAMPLER:
        checks += sampler_checks(estimator)
    failed = {}
    for instance, check in checks:
        name = check.func.__name__
        try:
            check(instance)
        except Exception as error:
            if type(error).__name__ != "SkipTest":
                failed[name] = repr(error)[:200]
    assert len(checks) > 30
    assert failed.keys() == RULED_OUT.get(method.name, {}).keys(), failed


@pytest.mark.parametrize("method", OURS, ids=lambda method: method.name)
def test_a_method_documents_each_parameter(method):
    documented = " ".join(base.__doc__ or "" for base in method.estimator.__mro__)
    assert [name for name in method.defaults if name not in documented] == []


@pytest.mark.parametrize("method", OURS, ids=lambda method: method.name)
def test_the_manual_has_a_row_for_a_method(method):
    assert f"| `{method.name}`, `{method.estimator.__name__}` |" in (ROOT / "docs/methods.md").read_text(
        "utf-8"
    )


@pytest.mark.filterwarnings("ignore::binfeat_dask.methods.AdjustedWarning")
@pytest.mark.parametrize("method", OURS, ids=lambda method: method.name)
def test_an_entry_is_true_of_its_class(method):
    assert set(method.reported) <= {f"{name}={value}" for name, value in method.defaults.items()}
    assert not method.citation or re.fullmatch(r".+ \d{4}", method.cited_as)
    if method.axis != Axis.OVERSAMPLER:
        X, y = np.random.default_rng(0).normal(size=(100, 12)), np.arange(100) % 2
        fitted = quick(method).fit(X, y)
        stored = pickle.dumps(fitted)
        holds_rows = any(row.tobytes() in stored for row in X)
        if method.name == "kernel_logistic":
            # It keeps them as ramps, whose sum follows the number.
            ramps = fitted.models_[0].reference.columns
            holds_rows = np.corrcoef(ramps[:4].sum(axis=0), X[:, 0])[0, 1] > 0.95
        assert holds_rows == method.keeps_training_rows


@pytest.mark.parametrize("method", OURS, ids=lambda method: method.name)
def test_a_method_names_the_parameter_whose_value_it_refuses(method):
    check_parameters(method.estimator())
    for name in method.defaults.keys() - {"verbose", "probability"}:
        with pytest.raises(ValueError, match=f"The '{name}' parameter .* must be .*'nonsense'"):
            check_parameters(method.estimator(**{name: "nonsense"}))


def test_the_registry_imports_no_method():
    script = "import sys, binfeat_dask.methods.registry; print(*{'sklearn', 'numba'} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", script], cwd=ROOT, text=True).strip() == ""
