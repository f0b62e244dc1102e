"""Real stores, filled in this process by the product's own steps and writer."""

import shutil

import pandas as pd

from binfeat_dask import Results
from binfeat_dask.engine.executor import run_in_order
from binfeat_dask.experiment.node import lineage
from binfeat_dask.experiment.plan import plan_job
from binfeat_dask.experiment.tree import cells_by_split
from binfeat_dask.store.writer import writing

AXES = ["extractor", "oversampler", "classifier"]


def fill(folder, job, plans=None, wanted=lambda place: True):
    """`wanted` can leave cells out, as in a run that is still going."""
    plans = plans or plan_job(job)
    with writing(folder, job.resolved(), plans) as writer:
        for plan in plans:
            for cells in cells_by_split(plan, writer.done):
                nodes = lineage(cell for cell in cells if wanted(cell.place))
                nodes = sorted((node for node in nodes if node.place), key=lambda node: node.is_cell)
                for node, result in zip(nodes, run_in_order(nodes), strict=True):
                    writer.add(node, result)
    return Results(folder)


def copy_of(results, folder):
    return Results(shutil.copytree(results.folder, folder / "copy"))


def labelled_predictions(results):
    """Read without the product."""
    cells, predictions = (pd.read_parquet(results.folder / table) for table in ("cells", "predictions"))
    return predictions.merge(cells[["cell_id", *AXES, "repeat", "fold"]])
