"""Running a method once on a few made-up rows, so that its libraries and compiled code are loaded."""

from functools import cache

import numpy as np

from binfeat_dask.methods.registry import Axis, Method
from binfeat_dask.steps.classify import classify
from binfeat_dask.steps.encoding import Columns
from binfeat_dask.steps.extract import extract, rank
from binfeat_dask.steps.outcome import run_step
from binfeat_dask.steps.resample import resample
from binfeat_dask.steps.step import Step
from binfeat_dask.steps.values import Fold

_STEP_OF = {Axis.EXTRACTOR: extract, Axis.OVERSAMPLER: resample, Axis.CLASSIFIER: classify}
_N_ROWS, _N_COLUMNS = 24, 3


@cache
def warm_up(method: Method) -> object:
    """The step's result, or its failure, which the real step will report. A plug-in is only imported."""
    name = method.name
    if method.plug_in:
        return run_step(name, lambda: method.estimator)
    X, y = np.random.default_rng(0).random((_N_ROWS, _N_COLUMNS)), np.arange(_N_ROWS) % 3 // 2
    columns = Columns.extracted("x", _N_COLUMNS)
    fold = Fold(X, y, X[:3], y[:3], np.arange(_N_ROWS), columns, ("0", "1"), positive=1)
    if method.selects:
        return run_step(name, rank, Step(method), 0, 1, fold)
    return run_step(name, _STEP_OF[method.axis], Step(method), 0, fold)
