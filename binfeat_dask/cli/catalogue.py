"""What `binfeat list` prints."""

import pandas as pd

from binfeat_dask.data.builtin import BUILTINS
from binfeat_dask.methods.registry import METHODS, NONE, Axis
from binfeat_dask.steps.step import Step, settable


def catalogue() -> pd.DataFrame:
    rows = [(str(axis), NONE, "skips the step", "") for axis in (Axis.EXTRACTOR, Axis.OVERSAMPLER)]
    for method in METHODS.values():
        defaults = {name: value for name, value in settable(method).items() if name != "random_state"}
        settings = Step(method, defaults).label.removeprefix(method.name)[1:-1]
        rows.append((str(method.axis), method.name, method.description, settings))
    rows.sort(key=lambda row: list(Axis).index(Axis(row[0])))
    rows += [("dataset", name, builtin.description, "") for name, builtin in BUILTINS.items()]
    return pd.DataFrame(rows, columns=["kind", "name", "description", "parameters"])
