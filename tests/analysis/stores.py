"""Real stores, filled in this process by the product's own steps and writer."""

import shutil

import pandas as pd

from binfeat_dask import Results
from binfeat_dask.experiment.plan import plan_job
from binfeat_dask.store.data import keep_data
from binfeat_dask.store.writer import writing

AXES = ["extractor", "oversampler", "classifier"]


def fill(folder, job, plans=None, wanted=lambda place: True):
    """`wanted` can leave cells out, as in a run that is still going."""
    plans = plans or plan_job(job)
    with writing(folder, job.resolved(), plans) as writer:
        for plan in plans:
            for cell in plan.cells(writer.done, lambda _: None):
                if wanted(cell.place):
                    _store(cell, writer)
            if plan.name in job.from_python:
                keep_data(folder, plan.dataset)
    return Results(folder)


def _store(node, writer):
    if node.function:
        for parent in node.parents:
            _store(parent, writer)
        result = node.evaluate()
        if node.place:
            writer.add(node, result)


def copy_of(results, folder):
    return Results(shutil.copytree(results.folder, folder / "copy"))


def labelled_predictions(results):
    """Read without the product."""
    cells, predictions = (pd.read_parquet(results.folder / table) for table in ("cells", "predictions"))
    return predictions.merge(cells[["cell_id", *AXES, "repeat", "fold"]])
