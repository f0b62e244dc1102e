"""A picture of one training fold, with the rows that an oversampler added to it."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from binfeat_dask.analysis.summary import is_baseline, labels_of
from binfeat_dask.engine.executor import Executor
from binfeat_dask.errors import InputError
from binfeat_dask.experiment.node import Node
from binfeat_dask.experiment.plan import Plan
from binfeat_dask.experiment.tree import cells_by_split
from binfeat_dask.methods.registry import METHODS, NONE
from binfeat_dask.model.ensemble import ENSEMBLE
from binfeat_dask.report import canvas
from binfeat_dask.report.blocks import Block, Gallery, Part
from binfeat_dask.report.dataset_results import DatasetResults
from binfeat_dask.steps.values import Fold, Resampling
from binfeat_dask.store.cache import Cache
from binfeat_dask.store.data import stored_job

# Too slow to fit for a picture, so they are drawn only from the cache.
_MAPS = {method.name for method in METHODS.values() if method.draws_map}
_TITLE = "A training fold"


def map_part(dataset: DatasetResults) -> Part:
    what = "the picture of a training fold"
    if dataset.plan is None:
        return Part(_TITLE, [dataset.without(what, "it needs the data.")])
    try:
        for labels in _candidates(dataset):
            if nodes := _first_fold(dataset, dataset.plan, labels):
                with Executor(stored_job(dataset.reader, dataset.plan.name)[0]) as executor:
                    return Part(_TITLE, [_picture(dataset, labels, *executor.results(nodes))])
    except InputError as error:
        return Part(_TITLE, [dataset.without(what, error)])
    why = "its map is no longer in the store's cache, and would take long to fit again."
    return Part(_TITLE, [dataset.without(what, why)])


def _candidates(dataset: DatasetResults) -> Iterator[tuple[str, ...]]:
    """For each extractor its best pipeline: first those that make new rows, and of these first the maps."""
    manifest, ranked = dataset.reader.manifest, dataset.scored_rows
    ranked = ranked[ranked["classifier"] != ENSEMBLE[2]]
    maps = [label for label, steps in manifest.chains.items() if steps and steps[-1].method in _MAPS]
    ordered = ranked.assign(makes=ranked["n_novel"] > 0, is_map=ranked["extractor"].isin(maps))
    ordered = ordered.sort_values(["makes", "is_map", "rank"], ascending=[False, False, True])
    for labels in labels_of(ordered.drop_duplicates("extractor")):
        if not is_baseline(manifest, labels):
            yield labels


def _first_fold(dataset: DatasetResults, plan: Plan, labels: tuple[str, ...]) -> tuple[Node, ...]:
    """Its extraction and resampling, or nothing if that would mean fitting a map."""
    pipeline = dataset.reader.manifest.pipeline(labels)
    one = replace(plan, pipelines=[replace(pipeline, classifier=pipeline.classifier.uncut)])
    # A ranking is cached under the depth that the whole grid needed.
    extractors = {other[0]: other for other in dataset.stored.pipelines}
    one.largest_k = replace(
        plan, pipelines=[dataset.reader.manifest.pipeline(other) for other in extractors.values()]
    ).largest_k
    (cell,) = next(cells_by_split(one, (), Cache(dataset.reader.folder).get))
    return () if _fits_a_map(cell) else cell.parents


def _fits_a_map(node: Node) -> bool:
    return bool(node.function) and (node.name in _MAPS or any(map(_fits_a_map, node.parents)))


def _picture(
    dataset: DatasetResults, labels: tuple[str, ...], fold: Fold, resampling: Resampling | None = None
) -> Block:
    old = fold.columns.encode(fold.X_train)
    new, new_y = old[:0], fold.y_train[:0]
    if resampling is not None and len(resampling.new_y):
        new = resampling.new_X if resampling.encoded else fold.columns.encode(resampling.new_X)
        new_y = resampling.new_y
    points, names = _in_a_plane(old, new, fold)
    title = canvas.label(f"{labels[0]}+{labels[1]}: the first fold's training rows", 90)
    figure = _scatter(fold, points[: len(old)], points[len(old) :], new_y, names, title)
    caption = f"The first fold's training rows{f' after {labels[0]}' * (labels[0] != NONE)}"
    caption += ", seen along their first two principal components." if old.shape[1] > 2 else "."
    caption += (
        f" Crosses are the rows that {labels[1]} made." if len(new) else " No synthetic rows were made."
    )
    return Gallery([dataset.figures.add("fold", figure, _TITLE, f"{caption} Equal rows lie on one point.")])


def _in_a_plane(old: np.ndarray, new: np.ndarray, fold: Fold) -> tuple[np.ndarray, list[str]]:
    rows = np.vstack([old, new])
    if old.shape[1] > 2:
        from sklearn.utils.extmath import randomized_svd

        center = old.mean(axis=0)
        return (rows - center) @ randomized_svd(old - center, 2, random_state=0)[2].T, [
            "Component 1",
            "Component 2",
        ]
    names = [canvas.label(", ".join(names), 44) for names in fold.columns.names]
    # A category's levels share its name.
    names = np.repeat(names, np.maximum(fold.columns.n_levels, 1)).tolist()
    return np.pad(rows, ((0, 0), (0, 2 - old.shape[1]))), [*names, "", ""][:2]


def _scatter(
    fold: Fold, old: np.ndarray, new: np.ndarray, new_y: np.ndarray, names: list[str], title: str
) -> Figure:
    codes = np.argsort(-np.bincount(fold.y_train), kind="stable")
    size = float(np.clip(160 / np.sqrt(len(old) + len(new)), 2.2, 5))
    layers: list[tuple[np.ndarray, str, dict[str, Any]]] = []
    for at, code in enumerate(codes):
        look, name = canvas.series(at), canvas.label(fold.classes[code], 30)
        made = {"color": look["color"], "marker": "x", "markeredgewidth": 0.7, "alpha": 0.75}
        real = look | {"markeredgecolor": "white" if at == 0 else "black", "markeredgewidth": 0.3}
        layers.append((old[fold.y_train == code], f"Class {name}", real | {"zorder": 3 if at else 1}))
        layers.append((new[new_y == code], f"Class {name}, synthetic", made))
    layers = [(rows, f"{name} ({len(rows):,})", look) for rows, name, look in layers if len(rows)]
    n_named = 2 * canvas.MOST_SERIES
    figure, axes = canvas.framed(
        max(5.6, canvas.width_of([title], 10)),
        4.2,
        right=canvas.width_of(name for _, name, _ in layers[:n_named]) + 0.8,
    )
    # As an image, so that the file's size does not grow with the data, nor hold its rows' coordinates.
    axes.set_rasterization_zorder(4)
    handles = [axes.plot(*rows.T, linestyle="", markersize=size, **look)[0] for rows, _, look in layers]
    for artist in (axes.xaxis, axes.yaxis, axes.title, *axes.spines.values()):
        artist.set_zorder(5)
    axes.set(title=title, xlabel=names[0], ylabel=names[1], xticks=[], yticks=[])
    texts = [name for _, name, _ in layers]
    axes.legend(handles[:n_named], texts[:n_named], loc=(1.01, 0), markerscale=6 / size).set_zorder(5)
    return figure
