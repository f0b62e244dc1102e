"""A method's output may change only with its version. Run as a module, this records each new version.

It shows that nothing has changed; the other tests show that the output is right.
"""

import json
import warnings
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest
from openTSNE import TSNE

from binfeat_dask.methods.extractors import umap
from binfeat_dask.methods.extractors.umap.similarities import fuzzy_graph
from binfeat_dask.methods.registry import METHODS, Axis

RECORD = Path(__file__).with_name("versions.json")
COMMAND = "python -m tests.methods.test_versions"
# A long descent magnifies the last digits, in which processors differ, into other components.
SHORT_DESCENT = {"n_iter": 3, "n_epochs": 3, "max_iter": 3}


def tables():
    """Skewed numbers in three classes and 0/1 columns in two, each with a rare class."""
    random = np.random.RandomState(0)
    for y in (np.arange(150) % 6 // 2 * (np.arange(150) % 2), np.arange(150) % 5 // 4):
        X = random.exponential(size=(150, 12)) + random.rand(12) * y[:, None]
        X = X * np.linspace(1, 2, 12) if y.max() > 1 else (X > 1) * 1.0
        yield X[:120], y[:120], X[120:]


def outputs(method, X, y, new):
    settings = {"random_state": 0} | (SHORT_DESCENT if method.axis == Axis.EXTRACTOR else {})
    estimator = method.estimator(**{name: settings[name] for name in settings.keys() & method.defaults})
    if method.axis == Axis.OVERSAMPLER:
        made = estimator.fit_resample(X, y)
        weights = getattr(estimator, "sample_weight_", None)
        return made if weights is None else (*made, weights)
    if method.axis == Axis.CLASSIFIER:
        score = getattr(estimator.fit(X, y), "predict_proba", None) or estimator.decision_function
        return estimator.predict(new), score(new)
    if method.selects:
        return estimator.fit(X, y).order_, np.nan_to_num(estimator.scores_)
    with (
        patch("openTSNE.TSNE", partial(TSNE, early_exaggeration_iter=3)),
        # An edge whose weight is 1 but for its last digit would first pull an epoch later.
        patch.object(umap, "fuzzy_graph", lambda *near: round(fuzzy_graph(*near), 6)),
    ):
        fitted = estimator.fit_transform(X)
    if method.draws_map:
        estimator.embedding_ = np.random.RandomState(0).normal(size=fitted.shape) + 5 * X[:, :2]
    return fitted, estimator.transform(new)


def summary(method):
    """The defaults, and each output's size and three random projections, as shares of that size."""
    numbers = []
    with warnings.catch_warnings(action="ignore"):
        for values in (np.ravel(output) for table in tables() for output in outputs(method, *table)):
            size = np.linalg.norm(values) or 1
            numbers += [np.log(size), *np.random.RandomState(0).normal(size=(3, len(values))) @ values / size]
    # Those of a class that inherits its constructor are its library's to change.
    is_ours = method.estimator.__init__.__module__.startswith("binfeat_dask")
    return {"defaults": repr(method.defaults) * is_ours, "outputs": np.round(numbers, 8).tolist()}


def key(method):
    return f"{method.name} {method.version}"


@pytest.mark.parametrize("method", METHODS.values(), ids=METHODS)
def test_a_method_gives_what_this_version_of_it_always_has(method):
    recorded, found = json.loads(RECORD.read_text()).get(key(method)), summary(method)
    assert recorded, f"Version {method.version} of {method.name} is new. Record it with: {COMMAND}"
    advice = f"{method.name} has changed. Raise its version in the registry, then run: {COMMAND}"
    tolerance = 1e-3 if method.draws_map else 1e-5
    assert found["outputs"] == pytest.approx(recorded["outputs"], abs=tolerance), advice


if __name__ == "__main__":
    old = json.loads(RECORD.read_text())
    lines = [f'"{key(m)}": {json.dumps(old.get(key(m)) or summary(m))}' for m in METHODS.values()]
    RECORD.write_text("{\n" + ",\n".join(lines) + "\n}\n")
