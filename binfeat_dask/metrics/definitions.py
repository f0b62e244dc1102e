"""Every metric that pipelines can be ranked by. A new one is a function and a line here."""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple

import numpy as np

from binfeat_dask.errors import InputError, suggest
from binfeat_dask.metrics import counts, probabilities, ranks


class Metric(NamedTuple):
    """A metric of calls is a function of `Counts`, pooled over a repeat's folds.

    Any other is averaged over folds. Its function takes a fold's truth (rows), scores (pipelines by rows)
    and whole-number weights (rows by draws), and gives pipelines by draws. NaN means undefined.
    """

    words: str
    function: Callable[..., np.ndarray]
    reads: Literal["calls", "scores", "probabilities"] = "calls"
    # -1 if lower is better.
    sign: int = 1
    bounds: tuple[float, float] = (0, 1)
    # Whether its precision follows the number of all rows, and not that of the rarest class.
    rests_on_all_rows: bool = False


METRICS = {
    "accuracy": Metric("accuracy", counts.accuracy, rests_on_all_rows=True),
    "balanced_accuracy": Metric("balanced accuracy", counts.balanced_accuracy),
    "sensitivity": Metric("sensitivity", counts.sensitivity),
    "specificity": Metric("specificity", counts.specificity, rests_on_all_rows=True),
    "precision": Metric("precision", counts.precision),
    "f1": Metric("F1", counts.f1),
    "mcc": Metric("MCC", counts.mcc, bounds=(-1, 1)),
    "roc_auc": Metric("AUC", ranks.roc_auc, "scores"),
    "average_precision": Metric("average precision", ranks.average_precision, "scores"),
    "brier": Metric("Brier score", probabilities.brier, "probabilities", sign=-1, rests_on_all_rows=True),
}
OF_CALLS = tuple(name for name, metric in METRICS.items() if metric.reads == "calls")


def metric_names(by: str) -> list[str]:
    """The metrics that a ranking adds up, as in `accuracy+f1`."""
    names = [name.strip() for name in by.split("+")]
    for name in names:
        if name not in METRICS:
            raise InputError(f"there is no metric {name!r}. {suggest(name, METRICS)}")
    return names


def score_of(metrics: Any, by: list[str]) -> Any:
    """Higher is better. `metrics` gives a column or an array for each name."""
    return sum(METRICS[name].sign * metrics[name] for name in by)


def in_words(by: str) -> str:
    """
    >>> in_words("balanced_accuracy+roc_auc")
    'balanced accuracy + AUC'
    """
    names = by.split("+")
    return " + ".join(METRICS[name].words if name in METRICS else name.replace("_", " ") for name in names)
