"""What `binfeat run` and `summary` print of a ranking."""

import sys
from contextlib import redirect_stdout
from typing import Any

import pandas as pd
from pydantic import BaseModel

from binfeat_dask.analysis.judging import CORRECTED
from binfeat_dask.analysis.overview import outcome_lines
from binfeat_dask.analysis.summary_layouts import RANKING_KEY, best, remarks
from binfeat_dask.cli.next_steps import tell_next_steps
from binfeat_dask.cli.options import Format
from binfeat_dask.cli.output import print_table, rows_wanted, tell, tell_sentences
from binfeat_dask.metrics.definitions import OF_CALLS, in_words, metric_names
from binfeat_dask.model.ensemble import ENSEMBLE
from binfeat_dask.store.jobs import skipped_outcomes
from binfeat_dask.store.reader import Reader
from binfeat_dask.store.schemas import PIPELINE
from binfeat_dask.workflows.conclusion import Conclusion, conclude, in_short
from binfeat_dask.workflows.results import Results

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
    by = "+".join(metric_names(by or results.by))
    if layout != "ranked":
        _show_sizes(results, by, average, form, dataset)
        return
    summary, verdicts = results.judgement(by, average, dataset=dataset, pipeline=pipeline)
    reader = Reader(results.folder)
    conclusions = [conclude(verdict, reader) for verdict in verdicts]
    table = best(summary, most) if (most := rows_wanted(top, form)) else summary
    table = _for_people(table, by, form) if form.is_for_people else table
    is_alone = len(conclusions) == 1
    if form != Format.TABLE:
        table = _with_positives(table, results)
        print_table(
            _with_verdicts(table, results, conclusions, not dataset) if form == Format.JSON else table, form
        )
        for one in conclusions:
            _tell_details(one, one.warnings * is_alone, summary, f"{one.verdict.dataset}:")
    elif len(conclusions) <= _MOST_RANKINGS_ON_SCREEN or top is not None:
        for one in conclusions:
            tell_sentences((one.validated.alarms + one.verdict.doubts) * is_alone)
            _show_one(table, one.verdict.dataset, results, by, average)
            tell_sentences([RANKING_KEY] * (one is conclusions[0]))
            _tell_details(one, one.warnings * is_alone, summary)
    if not is_alone:
        _tell_warnings(results, dataset)
    if dataset is None and len(lines := outcome_lines(reader, verdicts)) > 1:
        tell(f"\nEach winner's {in_words(by)}: its score, and what to expect (corrected) with a 95% interval")
        with redirect_stdout(sys.stdout if form == Format.TABLE else sys.stderr):
            print_table(lines, Format.TABLE)
    tell_sentences(in_short(conclusions), "== In short ==")
    tell_next_steps(results, verdicts, average)


def _for_people(summary: pd.DataFrame, by: str, form: Format) -> pd.DataFrame:
    beside = _BESIDE_CALLS if by.split("+")[0] in OF_CALLS else _BESIDE_SCORES
    columns = ["rank", *PIPELINE, by, f"{by}_sd", "gain", *(name for name in beside if name != by)]
    # On screen the verdict gives these.
    columns += CORRECTED * (form != Format.TABLE)
    columns += ["status", "folds"] * bool((summary["status"] != "complete").any())
    summary = summary.assign(note=remarks(summary, by))
    columns += ["note"] * bool(summary["note"].any())
    return summary[["dataset", *columns]].rename(columns={f"{by}_sd": "sd"})


def _show_sizes(results: Results, by: str, average: str, form: Format, dataset: str | None) -> None:
    table = results.summary(by, average=average, layout="sizes", dataset=dataset)
    if form == Format.TABLE:
        for name in table["dataset"].unique():
            _show_one(table, name, results, by, average)
    else:
        print_table(_with_positives(table, results), form)
    _tell_warnings(results, dataset)


def _show_one(table: pd.DataFrame, name: str, results: Results, by: str, average: str) -> None:
    positive = results.positives[name]
    basis = f"positive class {positive}" if positive else f"{average} average over classes"
    tell(f"\n{name} ({basis}), by {by}")
    print_table(table[table["dataset"] == name].drop(columns="dataset"), Format.TABLE)


def _with_positives(table: pd.DataFrame, results: Results) -> pd.DataFrame:
    if "positive" not in table:
        table.insert(1, "positive", table["dataset"].map(results.positives))
    return table


def _tell_warnings(results: Results, dataset: str | None) -> None:
    tell_sentences(
        [
            f"Warning: {said}"
            for said in results.warnings
            if dataset is None or said.startswith(f"{dataset}: ")
        ]
    )


def _tell_details(
    found: Conclusion, said_elsewhere: list[str], summary: pd.DataFrame, heading: str | None = None
) -> None:
    """The ensemble's table is a part of the verdict, and so is not on standard output."""
    tell_sentences([sentence for sentence in found.sentences if sentence not in said_elsewhere], heading)
    if found.verdict.winner == ENSEMBLE:
        tell("\nThe ensemble's members, and the best single pipeline")
        with redirect_stdout(sys.stderr):
            print_table(found.verdict.members_table(summary), Format.TABLE)


def _with_verdicts(
    summary: pd.DataFrame, results: Results, conclusions: list[Conclusion], is_whole: bool
) -> pd.DataFrame:
    """Each dataset's first row also holds all that a person is told, and a skipped outcome has a row."""
    manifest, notices = Reader(results.folder).manifest, results.notices
    about = {
        one.verdict.dataset: {
            "verdict": {"sentences": one.sentences, **_named(one.verdict)},
            "notices": notices[one.verdict.dataset],
            "warnings": manifest.datasets[one.verdict.dataset].warnings,
            "adjustments": one.verdict.adjustments,
        }
        for one in conclusions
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
    return {name: _named(field) for name, field in fields.items() if name not in ("candidates", "auc_draws")}
