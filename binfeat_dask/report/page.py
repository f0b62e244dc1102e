"""Putting the report together, and writing it."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from threadpoolctl import threadpool_limits

from binfeat_dask.errors import InputError
from binfeat_dask.report.answer import Answer, answer, overview
from binfeat_dask.report.blocks import PageTable, Part
from binfeat_dask.report.canvas import FigureWriter, drawing
from binfeat_dask.report.curve_figures import curves_part
from binfeat_dask.report.data_part import cells_part, data_part
from binfeat_dask.report.dataset_results import DatasetResults
from binfeat_dask.report.effects_part import across_datasets, effects_part
from binfeat_dask.report.map_part import map_part
from binfeat_dask.report.methods_text import methods_part
from binfeat_dask.report.model_part import model_part
from binfeat_dask.report.panel_part import features_part, panel_part
from binfeat_dask.report.ranking_part import heat_maps_part, ranking_part
from binfeat_dask.report.selection_part import Selections, selection_part
from binfeat_dask.report.validation_part import performance
from binfeat_dask.steps.cutoff import Rule
from binfeat_dask.store.atomic import replacing
from binfeat_dask.text import printable
from binfeat_dask.workflows.progress import RunLog
from binfeat_dask.workflows.results import Results
from binfeat_dask.workflows.winner import holdout_sentences

REPORT = "report.html"


@dataclass(frozen=True)
class Chapter:
    dataset: DatasetResults
    answer: Answer
    parts: list[Part]


@dataclass(frozen=True)
class _Request:
    pipeline: str | None
    by: str | None
    average: str
    rule: Rule | None
    subgroup: str | Sequence[Any] | None
    figures: Path | None
    importance: bool


def write_report(
    results: Results,
    path: str | Path | None = None,
    *,
    pipeline: str | None = None,
    by: str | None = None,
    average: str = "macro",
    subgroup: str | Sequence[Any] | None = None,
    cutoff: float | str | None = None,
    min_sensitivity: float | None = None,
    figures: str | Path | None = None,
    importance: bool = True,
    quiet: bool = False,
) -> Path:
    """Write one HTML file that opens offline and holds no sample ids, by default into the store.

    `pipeline`, `subgroup`, `cutoff` and `min_sensitivity` are as in `winner_table`. `figures` is a folder
    for every figure as SVG and PDF. `importance` fits each winner again on every fold, the first time.
    """
    path, folder = Path(path or results.folder / REPORT), Path(figures) if figures else None
    if path.suffix.lower() not in (".html", ".htm") or path.is_dir():
        raise InputError(f"the report is one HTML file, so it cannot be {path}. Name one such as {REPORT}.")
    rule = Rule.asked(cutoff, min_sensitivity)
    request = _Request(pipeline, by, average, rule, subgroup, folder, importance)
    try:
        for needed in filter(None, (path.parent, folder)):
            needed.mkdir(parents=True, exist_ok=True)
        # Opened first, so that a place that cannot be written is refused before the work.
        # On sums this small, more threads only wait for each other.
        with replacing(path) as file, drawing(), threadpool_limits(1):
            contents = _contents(results, request, RunLog(quiet))
            file.write(_render(contents).encode())
    except OSError as error:
        raise InputError(f"cannot write the report: {error}. Name another --out or --figures.") from error
    return path


def _contents(results: Results, request: _Request, log: RunLog) -> dict[str, Any]:
    by, average = request.by, request.average
    results, reader = results.holding(request.pipeline)
    judgement, status = (
        results.judgement(by, average, pipeline=request.pipeline),
        results.status().set_index("dataset"),
    )
    taken, selections = set[str](), Selections(results)
    datasets = [
        DatasetResults.read(
            reader, judgement, verdict, request.rule, FigureWriter(verdict.dataset, request.figures, taken)
        )
        for verdict in judgement.verdicts
    ]
    # Comparing and refitting both run mostly outside the interpreter, so each can have a core.
    with ThreadPoolExecutor(1) as beside:
        comparing = beside.submit(results.compare, by=by, average=average)
        of_model = [_parts(dataset, results, request, log) for dataset in datasets]
    comparison, chapters = comparing.result(), []
    log.say("Drawing the figures.")
    for dataset, parts in zip(datasets, of_model, strict=True):
        if chosen := dataset.chosen:
            parts += [heat_maps_part(dataset), ranking_part(dataset), effects_part(dataset, comparison)]
            parts += [selection_part(dataset, selections), map_part(dataset)]
        else:
            parts.append(ranking_part(dataset))
        parts.append(cells_part(dataset, status.loc[dataset.name]))
        first = answer(dataset, holdout_sentences(chosen) if chosen else [])
        chapters.append(Chapter(dataset, first, [part for part in parts if part.blocks]))

    opening = None
    if len(datasets) > 1:
        caption = (
            f"By {datasets[0].metric}. The best of many pipelines is partly lucky, so expect the corrected "
            "figure. A plain control has no extractor and no oversampler."
        )
        opening = Part(
            "The answers",
            [PageTable.of("overview", caption, overview(datasets)), *across_datasets(comparison)],
        )
    every_part = [*filter(None, [opening]), *(part for chapter in chapters for part in chapter.parts)]
    tables = {block.name for part in every_part for block in part.blocks if isinstance(block, PageTable)}
    return {
        "title": reader.manifest.runs[-1]["job"]["name"],
        "status": status.sum(),
        "opening": opening,
        "chapters": chapters,
        "methods": methods_part(datasets, average, tables),
    }


def _parts(dataset: DatasetResults, results: Results, request: _Request, log: RunLog) -> list[Part]:
    """Those on the data and the delivered model, which come before the comparison of pipelines."""
    if not (chosen := dataset.chosen):
        return [data_part(dataset)]
    log.say(f"{dataset.name}: examining the winner.")
    return [
        data_part(dataset),
        Part("Validation", performance(dataset, chosen, request.subgroup)),
        curves_part(dataset, chosen),
        model_part(dataset, chosen, request.importance),
        panel_part(dataset, results),
        features_part(dataset),
    ]


def _render(contents: dict[str, Any]) -> str:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return printable(environment.get_template("page.html").render(contents))
