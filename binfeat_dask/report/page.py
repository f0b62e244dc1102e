"""Putting a store's report together."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure
from threadpoolctl import threadpool_limits

from binfeat_dask.analysis.model_validation import Validation
from binfeat_dask.analysis.predictions import PredictedRows
from binfeat_dask.data.once import reading_once
from binfeat_dask.report.answer import Answer, answer, model_in_words, overview
from binfeat_dask.report.blocks import Gallery, PageTable, Part, Text
from binfeat_dask.report.canvas import FigureWriter, drawing
from binfeat_dask.report.cells_part import cells_part
from binfeat_dask.report.curve_figures import CurveFigures
from binfeat_dask.report.data_part import data_part
from binfeat_dask.report.dataset_results import DatasetResults
from binfeat_dask.report.effects_part import across_datasets, effects_part
from binfeat_dask.report.equation_part import equation_part
from binfeat_dask.report.features_part import features_part
from binfeat_dask.report.map_part import map_part
from binfeat_dask.report.methods_text import methods_part
from binfeat_dask.report.model_part import model_part
from binfeat_dask.report.page_file import write_page
from binfeat_dask.report.panel_part import panel_part
from binfeat_dask.report.ranking_part import heat_maps_part, ranking_part
from binfeat_dask.report.rows_part import characteristics_part, flow_part
from binfeat_dask.report.selection_part import Selections, selection_part
from binfeat_dask.report.tripod import tripod_part
from binfeat_dask.report.validation_part import for_readers, validation_parts
from binfeat_dask.steps.call_rule import Rule
from binfeat_dask.store.jobs import skipped_outcomes
from binfeat_dask.store.places import REPORT
from binfeat_dask.workflows.progress import RunLog
from binfeat_dask.workflows.results import Results
from binfeat_dask.workflows.validating import SubgroupChoice, validations


@dataclass(frozen=True)
class Chapter:
    name: str
    answer: Answer
    parts: list[Part]


@dataclass(frozen=True)
class _Request:
    pipeline: str | None
    by: str | None
    average: str
    rule: Rule | None
    subgroup: SubgroupChoice
    figures: Path | None
    importance: bool
    dataset: str | None = None
    # Gathers the figures, if they are wanted as objects.
    drawn: dict[str, Figure] | None = None


def write_report(
    results: Results,
    path: str | Path | None = None,
    *,
    pipeline: str | None = None,
    by: str | None = None,
    average: str = "macro",
    subgroup: SubgroupChoice = None,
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
    request = _Request(
        pipeline, by, average, Rule.asked(cutoff, min_sensitivity), subgroup, folder, importance
    )
    return write_page(path, folder, lambda: _contents(results, request, RunLog(quiet)))


def figures(
    results: Results,
    dataset: str | None = None,
    *,
    pipeline: str | None = None,
    by: str | None = None,
    importance: bool = False,
) -> dict[str, Figure]:
    """The report's figures as matplotlib's objects, under the names of their files. None is written."""
    drawn: dict[str, Figure] = {}
    with drawing(), threadpool_limits(1):
        request = _Request(pipeline, by, "macro", None, None, None, importance, dataset, drawn)
        _contents(results, request, RunLog(quiet=True))
    return drawn


@reading_once()
def _contents(results: Results, request: _Request, log: RunLog) -> dict[str, Any]:
    by, average = request.by, request.average
    results, reader = results.holding(request.pipeline)
    judgement, status = (
        results.judgement(by, average, dataset=request.dataset, pipeline=request.pipeline),
        results.status().set_index("dataset"),
    )
    taken, selections = set[str](), Selections(results)
    datasets = [
        DatasetResults.read(
            reader,
            judgement,
            verdict,
            request.rule,
            FigureWriter(verdict.dataset, request.figures, taken, request.drawn),
        )
        for verdict in judgement.verdicts
    ]
    # Comparing and refitting both run mostly outside the interpreter, so each can have a core.
    with ThreadPoolExecutor(1) as beside:
        comparing = beside.submit(results.compare, by=by, average=average)
        found = [_validations(dataset, request.subgroup) for dataset in datasets]
        of_model = [_parts(*pair, results, request, log) for pair in zip(datasets, found, strict=True)]
    comparison, chapters = comparing.result(), []
    log.say("Drawing the figures.")
    for dataset, own, parts in zip(datasets, found, of_model, strict=True):
        if own and dataset.is_panel:
            parts.append(_verdict_part(dataset, own[0]))
        elif own:
            parts += [_verdict_part(dataset, own[0]), heat_maps_part(dataset), ranking_part(dataset)]
            parts += [
                effects_part(dataset, comparison),
                selection_part(dataset, selections),
                map_part(dataset),
            ]
        else:
            parts.append(ranking_part(dataset))
        parts.append(cells_part(dataset, status.loc[dataset.name]))
        chapters.append(Chapter(dataset.name, answer(dataset, own), [part for part in parts if part.blocks]))

    opening = None
    skipped = [f"{name} is skipped: {why}" for name, why in skipped_outcomes(reader.manifest).items()]
    if len(datasets) > 1 or skipped:
        caption = (
            f"The scores are {datasets[0].metric}. The best of many pipelines is partly lucky, so its score "
            "is corrected for what to expect. A plain model is a classifier with no extractor and no "
            "oversampler."
        )
        opening = Part(
            "The answers",
            [
                PageTable.of("overview", caption, overview(datasets)),
                *[Text(skipped, "list")] * bool(skipped),
                *across_datasets(comparison),
            ],
        )
    every_part = [*filter(None, [opening]), *(part for chapter in chapters for part in chapter.parts)]
    tables = {block.name for part in every_part for block in part.blocks if isinstance(block, PageTable)}
    closing = [methods_part(datasets, [one for own in found for one in own], average, tables)]
    if any(dataset.is_of_patients and dataset.chosen for dataset in datasets):
        closing.append(tripod_part([Part("The opening", tripod=("2", "8a")), *every_part, *closing]))
    title = reader.manifest.runs[-1]["job"]["name"]
    return {
        "title": title,
        "status": status.sum(),
        "opening": opening,
        "chapters": chapters,
        "closing": closing,
    }


def _validations(dataset: DatasetResults, subgroup: SubgroupChoice) -> list[Validation]:
    if dataset.chosen is None:
        return []
    can_be_read = dataset.plan or not isinstance(subgroup, str)
    found = validations(dataset.verdict, dataset.chosen, subgroup if can_be_read else None)
    return [for_readers(one, dataset.redactor, dataset.is_of_patients) for one in found]


def _parts(
    dataset: DatasetResults, found: list[Validation], results: Results, request: _Request, log: RunLog
) -> list[Part]:
    """Those on the data and the delivered model, which come before the comparison of pipelines."""
    of_data = [flow_part(dataset), characteristics_part(dataset), data_part(dataset)]
    if not (chosen := dataset.chosen):
        return of_data
    log.say(f"{dataset.name}: examining the winner.")
    about = f"The model is {model_in_words(dataset)}. {dataset.verdict.call}"
    if dataset.was_chosen:
        about += (
            " The AUC at the top of this report is corrected for the optimism of choosing the best of "
            "several models; the cross-validated figures here are not."
        )
    lacking = [dataset.without("the subgroups", "they need the data.")]
    return [
        *of_data,
        *validation_parts(found, dataset.figures, about),
        Part("Subgroups", [*lacking] if request.subgroup is not None and not found[0].subgroups else []),
        model_part(dataset, chosen, request.importance),
        equation_part(dataset, chosen),
        panel_part(dataset, results),
        features_part(dataset),
    ]


def _verdict_part(dataset: DatasetResults, crossed: Validation) -> Part:
    verdict, rivals = dataset.verdict, {}
    simpler = (
        ("Best single pipeline", verdict.single) if verdict.single else ("Best plain model", verdict.control)
    )
    for role, rival in (simpler, ("Baseline", verdict.baseline)):
        if rival and rival.outcome != "same":
            rivals[role] = PredictedRows.read(dataset.reader, dataset.name).out_of_fold(
                rival.scored_as, False
            )
    curves = CurveFigures(crossed, dataset.figures, rivals)
    pictures = [*([curves.roc("roc-rivals")] if rivals and crossed.positive else ()), curves.precision()]
    key = (
        "A pipeline is named extractor+oversampler+classifier, with none for a step that it lacks. A plain "
        "model is a classifier with neither of those steps."
    )
    said = Text(verdict.sentences[len(verdict.doubts) :], "list")
    return Part("Comparison of pipelines", [said, Text([key], "caption"), Gallery(pictures)], ("12c",))
