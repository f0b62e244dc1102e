"""Registering a method enrols it here."""

import pytest
from imblearn.utils.estimator_checks import estimator_checks_generator as sampler_checks
from sklearn.utils.estimator_checks import estimator_checks_generator

from binfeat_dask.methods.registry import METHODS, STUDY_1, Axis

OURS = [method for method in METHODS.values() if method.path.startswith("binfeat_dask")]
QUICKER = {"random_state": 0, "n_estimators": 10, "n_iter": 10, "n_epochs": 20, "k": 1}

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
    "rf": {_WEIGHTS: "Repeated rows give another bootstrap than weighted ones."},
    "svm": dict.fromkeys(
        [_WEIGHTS, "check_sample_weight_equivalence_on_sparse_data"],
        "As in SVC, gamma='scale' ignores the weights, and the solver stops within `tol`.",
    ),
    "boosting": {_WEIGHTS: "The least size of a leaf counts rows, whatever their weights."},
    "wrapper": {_WEIGHTS: "Repeats fall into several inner folds, and a weighted row into one."},
}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("method", OURS, ids=lambda method: method.name)
def test_a_method_passes_its_librarys_checks(method):
    quicker = QUICKER | ({"max_iter": 10} if method.name == "boosting" else {})
    estimator = method.estimator(
        **{name: value for name, value in quicker.items() if name in method.defaults}
    )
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
