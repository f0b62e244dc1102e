"""A picture of one training fold, with the rows that the winner's oversampler added to it."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from binfeat_dask.errors import InputError
from binfeat_dask.methods.registry import NONE
from binfeat_dask.report import canvas
from binfeat_dask.report.blocks import Gallery, Part
from binfeat_dask.report.dataset_results import DatasetResults
from binfeat_dask.workflows.fold_map import FoldMap, fold_map

_TITLE = "Synthetic rows"


def map_part(dataset: DatasetResults) -> Part:
    """Only if the winner, or a member of it, learns from synthetic rows."""
    what = "the picture of a training fold"
    making = [
        one for one in dataset.verdict.fitted if one[1] != NONE and dataset.row_of(one)["n_synthetic"] > 0
    ]
    if not making:
        return Part(_TITLE)
    if dataset.plan is None:
        return Part(_TITLE, [dataset.without(what, "it needs the data.")])
    try:
        found = fold_map(dataset.reader, dataset.plan, making[0])
    except InputError as error:
        return Part(_TITLE, [dataset.without(what, error)])
    extractor, oversampler, _ = making[0]
    title = canvas.label(f"{extractor}+{oversampler}: the first fold's training rows", 90)
    caption = (
        f"The first fold's training rows{f' after {extractor}' * (extractor != NONE)}"
        f"{', seen along their first two principal components' * (found.names is None)}. "
        f"Crosses are the rows that {oversampler} made. Equal rows lie on one point."
    )
    figure = _scatter(found, dataset.stored.classes, title)
    return Part(_TITLE, [Gallery([dataset.figures.add("fold", figure, _TITLE, caption)])])


def _scatter(found: FoldMap, classes: list[str], title: str) -> Figure:
    old, old_y, new, new_y, _ = found
    names = [canvas.label(name, 44) for name in found.names or ("Component 1", "Component 2")]
    codes = np.argsort(-np.bincount(old_y), kind="stable")
    size = float(np.clip(160 / np.sqrt(len(old) + len(new)), 2.2, 5))
    layers: list[tuple[np.ndarray, str, dict[str, Any]]] = []
    for at, code in enumerate(codes):
        look, name = canvas.series(at), canvas.label(classes[code], 30)
        made = {"color": look["color"], "marker": "x", "markeredgewidth": 0.7, "alpha": 0.75}
        real = look | {"markeredgecolor": "white" if at == 0 else "black", "markeredgewidth": 0.3}
        layers.append((old[old_y == code], f"Class {name}", real | {"zorder": 3 if at else 1}))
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
