"""What `binfeat run` and `summary` print of a ranking."""

import sys
from contextlib import redirect_stdout
from typing import Any

import pandas as pd
from pydantic import BaseModel

from binfeat_dask.analysis.judging import CORRECTED
from binfeat_dask.analysis.overview import outcome_lines
from binfeat_dask.analysis.summary_layouts import RANKING_KEY, best, remarks
from binfeat_dask.analysis.verdict import Verdict
from binfeat_dask.cli.options import Format
from binfeat_dask.cli.output import print_table, rows_wanted, tell, tell_sentences
from binfeat_dask.metrics.definitions import OF_CALLS, metric_names
from binfeat_dask.model.ensemble import ENSEMBLE
from binfeat_dask.store.jobs import skipped_outcomes
from binfeat_dask.store.reader import Reader
from binfeat_dask.store.schemas import PIPELINE
from binfeat_dask.workflows.results import Results
from binfeat_dask.workflows.validating import validation_sentences

_MOST_RANKINGS_ON_SCREEN = 20
_BESIDE_CALLS, _BESIDE_SCORES = ("sensitivity", "specificity", "roc_auc"), ("roc_auc", "average_precision")


def show_summary(
    results: Results,
    by: str | None,
    top: int | None,
    average: str,
    layout: str,
    form: Format,
    dataset: str | None = None,
    pipeline: str | None = None,
) -> None:
    by, positives = "+".join(metric_names(by or results.by)), results.positives
    verdicts: dict[str, list[str]] = {}
    doubts: dict[str, list[str]] = {}
    members: dict[str, pd.DataFrame] = {}
    if layout == "ranked":
        summary, judged = results.judgement(by, average, dataset=dataset, pipeline=pipeline)
        members = {one.dataset: one.members_table(summary) for one in judged if one.winner == ENSEMBLE}
        summary, reader = (
            best(summary, most) if (most := rows_wanted(top, form)) else summary,
            Reader(results.folder),
        )
        if form == Format.TABLE and dataset is None and len(lines := outcome_lines(reader, judged)) > 1:
            tell(f"\nEach winner's {by}: as found, and corrected, with its 95% interval")
            print_table(lines, form)
            if len(judged) > _MOST_RANKINGS_ON_SCREEN and top is None:
                tell("binfeat summary --dataset NAME gives one's ranking and verdict, and --top N all.")
                summary, judged = summary[:0], []
        for verdict in judged:
            alarms, after = validation_sentences(verdict, reader)
            verdicts[verdict.dataset] = alarms + verdict.sentences + after
            doubts[verdict.dataset] = alarms + verdict.doubts
    else:
        summary = results.summary(by, average=average, layout=layout, dataset=dataset)
    if form.is_for_people and layout == "ranked":
        beside = _BESIDE_CALLS if by.split("+")[0] in OF_CALLS else _BESIDE_SCORES
        columns = ["rank", *PIPELINE, by, f"{by}_sd", "gain", *(name for name in beside if name != by)]
        # On screen the verdict gives these.
        columns += CORRECTED * (form != Format.TABLE)
        columns += ["status", "folds"] * bool((summary["status"] != "complete").any())
        summary = summary.assign(note=remarks(summary, by))
        columns += ["note"] * bool(summary["note"].any())
        summary = summary[["dataset", *columns]].rename(columns={f"{by}_sd": "sd"})
    if form == Format.TABLE:
        for name, table in summary.groupby("dataset", sort=False):
            basis = (
                f"positive class {positives[name]}" if positives[name] else f"{average} average over classes"
            )
            tell_sentences(first := doubts.get(name, []))
            tell(f"\n{name} ({basis}), by {by}")
            print_table(table.drop(columns="dataset"), form)
            tell_sentences(verdicts.get(name, [])[len(first) :])
            _tell_members(members.get(name))
        if layout == "ranked":
            tell_sentences([RANKING_KEY])
    else:
        if "positive" not in summary:
            summary.insert(1, "positive", summary["dataset"].map(positives))
        if form == Format.JSON and layout == "ranked":
            summary = _with_verdicts(summary, results, judged, verdicts, dataset is None)
        print_table(summary, form)
        for name, sentences in verdicts.items():
            tell_sentences(sentences, f"{name}:")
            _tell_members(members.get(name))
    for warning in results.warnings:
        if dataset is None or warning.startswith(f"{dataset}: "):
            tell(f"Warning: {warning}")


def _tell_members(table: pd.DataFrame | None) -> None:
    """As a part of the verdict, and so not on standard output."""
    if table is not None:
        tell("\nThe ensemble's members, and the best single pipeline")
        with redirect_stdout(sys.stderr):
            print_table(table, Format.TABLE)


def _with_verdicts(
    summary: pd.DataFrame, results: Results, judged: list[Verdict], said: dict[str, list[str]], is_whole: bool
) -> pd.DataFrame:
    """Each dataset's first row also holds all that a person is told, and a skipped outcome has a row."""
    manifest, notices = Reader(results.folder).manifest, results.notices
    about = {
        verdict.dataset: {
            "verdict": {"sentences": said[verdict.dataset], **_named(verdict)},
            "notices": notices[verdict.dataset],
            "warnings": manifest.datasets[verdict.dataset].warnings,
            "adjustments": verdict.adjustments,
        }
        for verdict in judged
    }
    rows = [row | about.pop(row["dataset"], {}) for row in summary.to_dict("records")]
    for name, reason in skipped_outcomes(manifest).items() if is_whole else ():
        rows.append({"dataset": name, "status": "skipped", "notices": [reason]})
    return pd.DataFrame(rows, dtype=object)


def _named(value: Any) -> Any:
    """So that an estimate's ends have their names."""
    fields = dict(value) if isinstance(value, BaseModel) else getattr(value, "_asdict", lambda: value)()
    if not isinstance(fields, dict):
        return value
    return {name: _named(field) for name, field in fields.items() if name != "candidates"}
