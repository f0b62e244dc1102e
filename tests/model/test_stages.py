"""Every registered method, written to a file and read again, answers as it did."""

import io
import tracemalloc

import numpy as np
import pandas as pd
import pytest

from binfeat_dask import Job
from binfeat_dask.engine.executor import Executor
from binfeat_dask.experiment.axes import parse_pipeline
from binfeat_dask.experiment.plan import plan_job
from binfeat_dask.experiment.splits import whole_split
from binfeat_dask.methods import SupportVectorClassifier
from binfeat_dask.methods.registry import METHODS, Axis
from binfeat_dask.methods.stages import branching
from binfeat_dask.model.file import read_archive, write_archive
from binfeat_dask.model.fitting import fit_model
from binfeat_dask.model.saving import Chain
from tests.support import mixed

QUICK = {"n_estimators": 15, "rounds": 15, "n_iter": 100, "n_epochs": 5}


def quick(method):
    settings = {name: value for name, value in QUICK.items() if name in method.defaults}
    settings |= {"k": 3} if method.selects else {}
    return f"{method.name}({', '.join(f'{name}={value}' for name, value in settings.items())})"


CLASSIFIERS = [quick(method) for method in METHODS.values() if method.axis == Axis.CLASSIFIER]
CLASSIFIERS += [f"svm(kernel={kernel})" for kernel in ("linear", "poly", "sigmoid")]
CLASSIFIERS += [
    "kernel_logistic(kernel=linear)",
    "risk_forest(n_estimators=9, balanced=true)",
    "c45(prune=false)",
]
# C4.5 cuts exactly at training values, so it shows a change in the last bit.
PIPELINES = [("none", "none", name) for name in CLASSIFIERS] + [
    (quick(method), "none", "logistic" if method.draws_map else "c45")
    for method in METHODS.values()
    if method.axis == Axis.EXTRACTOR
]


def table_of(n_classes):
    table = mixed(90)
    return table.assign(y=table["y"].mask((table["pulse"] > 76) & (n_classes > 2), "moved"))


def fitted(labels, table):
    grid = dict(zip(("extractors", "oversamplers", "classifiers"), labels, strict=True))
    (plan,) = plan_job(Job.from_frame(table, "y", folds=2, **grid))
    return fit_model(plan, None, whole_split(len(table), 0), Executor()).model, plan.dataset


def through_a_file(chain):
    write_archive(chain, file := io.BytesIO())
    return read_archive(file)


@pytest.mark.parametrize(
    ("labels", "n_classes"),
    [(labels, n) for labels in PIPELINES for n in (2, 3) if n == 2 or labels[0] == "none"],
    ids=str,
)
def test_a_saved_pipeline_gives_the_scores_and_calls_of_the_fitted_one(labels, n_classes):
    model, data = fitted(labels, table_of(n_classes))
    # Training rows, and others that mix their values, with a level that training lacked.
    random = np.random.default_rng(0)
    new = random.permuted(data.X, axis=0)[:40]
    new[:8, data.columns.index("ward")] = len(data.codebook.entries["ward"].levels)
    X = np.vstack([data.X[:40], new])
    chain = through_a_file(Chain.of(model, data.X[:1]))
    (calls, scores), (own_calls, own_scores) = chain.answer(X), model.answer(X)
    assert len(np.unique(own_scores[:, 0])) > 1
    np.testing.assert_allclose(scores, own_scores, rtol=1e-9, atol=1e-12)
    np.testing.assert_array_equal(calls, own_calls)
    np.testing.assert_array_equal(chain.answer(X[45:46])[1], scores[45:46])
    X[:, np.setdiff1d(range(X.shape[1]), chain.columns)] = 0
    np.testing.assert_array_equal(chain.answer(X)[1], scores)
    steps = parse_pipeline(list(labels)).steps
    assert chain.holds_rows == any(step.method.exports_rows(step.parameters) for step in steps)


def test_many_rows_go_down_the_trees_as_few_do_to_the_bit(monkeypatch):
    model, data = fitted(("none", "none", "risk_forest(n_estimators=40)"), table_of(2))
    chain = Chain.of(model, data.X)
    few = chain.answer(data.X)[1]
    monkeypatch.setattr(branching, "_FEW_DESCENTS", 0)
    np.testing.assert_array_equal(chain.answer(data.X)[1], few)


@pytest.mark.parametrize("classifier", ["c45", "lightgbm(rounds=3, subsample=1)", "elastic_net(penalty=1)"])
def test_a_model_that_learned_nothing_is_saved_too(classifier):
    table = pd.DataFrame({"a": [0, 0, 1, 1] * 2, "y": [0, 1] * 4})
    model, data = fitted(("none", "none", classifier), table)
    chain = through_a_file(Chain.of(model, data.X))
    assert len(chain.columns) == 0
    np.testing.assert_allclose(chain.answer(data.X)[1], 0.5, atol=0.1)


def test_a_polynomial_svm_never_compares_all_rows_with_all_its_vectors_at_once():
    X = np.random.default_rng(0).normal(size=(10_000, 3))
    machine = SupportVectorClassifier(kernel="poly").fit(X[:200], np.arange(200) % 2)
    stage = machine.stages()[0]
    stage(X[:1])
    tracemalloc.start()
    decisions, (_, peak) = stage(X), tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < len(X) * len(machine.support_) * 8 / 2
    assert decisions[:, 0] == pytest.approx(machine.decision_function(X))
