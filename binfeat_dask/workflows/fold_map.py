"""One training fold in a plane, with the rows that the winner's oversampler added to it."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from binfeat_dask.errors import InputError
from binfeat_dask.experiment.node import Node
from binfeat_dask.experiment.plan import Plan
from binfeat_dask.experiment.tree import cells_by_split
from binfeat_dask.methods.registry import METHODS
from binfeat_dask.store.cache import Cache
from binfeat_dask.store.reader import Reader
from binfeat_dask.workflows.reload import executor_of

# Too slow to fit for a picture, so they are taken only from the cache.
_MAPS = {method.name for method in METHODS.values() if method.draws_map}


class FoldMap(NamedTuple):
    # Two coordinates and the class of each real row, and of each new one.
    old: np.ndarray
    old_y: np.ndarray
    new: np.ndarray
    new_y: np.ndarray
    # The columns along the axes, or None if those are principal components.
    names: list[str] | None


def fold_map(reader: Reader, plan: Plan, labels: tuple[str, ...]) -> FoldMap:
    """Of the first fold of a pipeline that has an oversampler."""
    manifest, pipeline = reader.manifest, reader.manifest.pipeline(labels)
    one = replace(plan, pipelines=[replace(pipeline, classifier=pipeline.classifier.uncut)])
    # A ranking is cached under the depth that the whole grid needed.
    extractors = {other[0]: other for other in manifest.datasets[plan.name].pipelines}
    one.largest_k = replace(plan, pipelines=[*map(manifest.pipeline, extractors.values())]).largest_k
    (cell,) = next(cells_by_split(one, (), Cache(reader.folder).get))
    if _fits_a_map(cell):
        raise InputError("its map is no longer in the store's cache, and would take long to fit again.")
    with executor_of(reader, plan.name) as executor:
        fold, resampling = executor.results(cell.parents)
    old = fold.columns.encode(fold.X_train)
    new, new_y = old[:0], fold.y_train[:0]
    if len(resampling.new_y):
        new = resampling.new_X if resampling.encoded else fold.columns.encode(resampling.new_X)
        new_y = resampling.new_y
    if old.shape[1] > 2:
        from sklearn.utils.extmath import randomized_svd

        center = old.mean(axis=0)
        axes = randomized_svd(old - center, 2, random_state=0)[2].T
        return FoldMap((old - center) @ axes, fold.y_train, (new - center) @ axes, new_y, None)
    # A category's levels share its name.
    names = np.repeat([*map(", ".join, fold.columns.names)], np.maximum(fold.columns.n_levels, 1)).tolist()
    old, new = (np.pad(rows, ((0, 0), (0, 2 - rows.shape[1]))) for rows in (old, new))
    return FoldMap(old, fold.y_train, new, new_y, [*names, "", ""][:2])


def _fits_a_map(node: Node) -> bool:
    return bool(node.function) and (node.name in _MAPS or any(map(_fits_a_map, node.parents)))
