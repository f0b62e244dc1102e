"""What each command shows a person, out of all that the Python API gives."""

import shutil
import sys
import textwrap
from contextlib import redirect_stdout
from typing import Any

import pandas as pd
from pydantic import BaseModel

from binfeat_dask.analysis.feature_wording import for_reading
from binfeat_dask.analysis.overview import outcome_lines, skipped_outcomes
from binfeat_dask.analysis.stored_summary import CORRECTED
from binfeat_dask.analysis.summary import RANKING_KEY, best, remarks
from binfeat_dask.analysis.verdict import Verdict
from binfeat_dask.cli.options import Format
from binfeat_dask.cli.output import print_json, print_table, tell
from binfeat_dask.errors import InputError
from binfeat_dask.metrics.definitions import OF_CALLS, metric_names
from binfeat_dask.model.ensemble import ENSEMBLE
from binfeat_dask.store.reader import Reader
from binfeat_dask.store.schemas import PIPELINE
from binfeat_dask.workflows.results import Results
from binfeat_dask.workflows.validating import validation_sentences

_COLUMNS_ON_SCREEN = 150
_TOP_ON_SCREEN = 10
_MOST_RANKINGS_ON_SCREEN = 20
_WIDEST_TEXT = 110
_BESIDE_CALLS, _BESIDE_SCORES = ("sensitivity", "specificity", "roc_auc"), ("roc_auc", "average_precision")


def _top(asked: int | None, form: Format) -> int:
    return _TOP_ON_SCREEN * (form == Format.TABLE) if asked is None else asked


def tell_sentences(sentences: list[str], heading: str | None = None) -> None:
    if not sentences:
        return
    tell(f"\n{heading}" if heading else "")
    width = min(shutil.get_terminal_size().columns, _WIDEST_TEXT) if sys.stderr.isatty() else sys.maxsize
    for sentence in sentences:
        tell(textwrap.fill(sentence, width, subsequent_indent="  ", break_long_words=False))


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
            best(summary, most) if (most := _top(top, form)) else summary,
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


def first_rows(table: pd.DataFrame, keys: list[str], most: int) -> tuple[pd.DataFrame, list[str]]:
    """Of each group, or all if `most` is 0. With a sentence if any is left out."""
    shown = table.groupby(keys, sort=False).head(most) if most else table
    said = f"This is {len(shown):,} of the table's {len(table):,} rows. --top 0 shows all."
    return shown, [said] * (len(shown) < len(table))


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


def show_features(results: Results, part: str | None, top: int | None, form: Format) -> None:
    def associations() -> tuple[pd.DataFrame, list[str]]:
        table = results.associations()
        shown, cut = first_rows(table, ["dataset", "class"], _top(top, form))
        if form.is_for_people:
            shown = for_reading(shown.drop(columns=["dataset"] * (shown["dataset"].nunique() == 1)))
        return shown, [*cut, table.attrs["key"]]

    def chosen() -> tuple[pd.DataFrame, list[str]]:
        table = results.features()
        table = table[table["chosen"] > 0] if form.is_for_people else table
        return first_rows(table, ["dataset", "selector", "oversampler", "k"], _top(top, form))

    parts = {
        "associations": ("Each feature against the class", associations),
        "chosen": ("How often each feature was among the k chosen", chosen),
        "stability": (
            "Stability over folds (Nogueira's index: 1 is the same choice, 0 is chance)",
            lambda: (results.stability(), []),
        ),
        "agreement": ("Rank correlation between selectors", lambda: (results.agreement(), [])),
    }
    has_selectors = len(results.query("FROM features LIMIT 1")) > 0
    usual = (list(parts) if form == Format.TABLE else ["chosen"]) if has_selectors else ["associations"]
    for name in (names := [part] if part else usual):
        title, make = parts[name]
        if form == Format.TABLE:
            tell(f"\n{title}")
        try:
            table, notes = make()
        except InputError as error:
            # The selectors' tables do without the data.
            if name != "associations" or len(names) == 1:
                raise
            tell(f"Left out: {error}")
            continue
        print_table(table, form)
        tell_sentences(notes)


def show_description(description: dict[str, Any], form: Format) -> None:
    if form == Format.JSON:
        print_json(description)
        return
    codebook = pd.DataFrame(description.pop("codebook")) if form.is_for_people else None
    facts = [(name, line) for name, value in description.items() for line in _lines(value, form)]
    table = pd.DataFrame(facts, columns=["property", "value"])
    if form.is_for_people:
        table.loc[table["property"].duplicated(), "property"] = ""
    if codebook is not None:
        _show_codebook(codebook, form)
    print_table(table, form)


def _show_codebook(codebook: pd.DataFrame, form: Format) -> None:
    is_plain = (codebook["values"] == "0, 1") & (codebook["done"] == "")
    codebook["share_missing"] = [
        f"{share:.1%}" * (share > 0) for share in codebook["share_missing"].fillna(0)
    ]
    # Of a wide table, the columns that need no thought make room for the others.
    shown = codebook.loc[is_plain.sort_values(kind="stable").index[:_COLUMNS_ON_SCREEN]].sort_index()
    print_table(shown.rename(columns={"share_missing": "missing"}), form)
    tell(
        f"and {len(codebook) - len(shown):,} more columns; --format json lists all\n"
        * (len(shown) < len(codebook))
    )


def _lines(value: Any, form: Format) -> list[str]:
    if isinstance(value, dict):
        return [", ".join(f"{key}: {_brief(item)}" for key, item in value.items()) or "none"]
    if not isinstance(value, list):
        return [_brief(value)]
    shown = value[: 2 * _TOP_ON_SCREEN] if form == Format.TABLE else value
    lines = [line for item in shown for line in _lines(item, form)] or ["none"]
    return lines + [f"and {len(value) - len(shown):,} more; --format json lists all"] * (
        len(shown) < len(value)
    )


def _brief(value: Any) -> str:
    return "none" if value is None else f"{value:.3g}" if isinstance(value, float) else str(value)


def catalogue() -> pd.DataFrame:
    from binfeat_dask.data.builtin import BUILTINS
    from binfeat_dask.methods.registry import METHODS, NONE, Axis
    from binfeat_dask.steps.step import Step, settable

    rows = [(str(axis), NONE, "skips the step", "") for axis in (Axis.EXTRACTOR, Axis.OVERSAMPLER)]
    for method in METHODS.values():
        defaults = {name: value for name, value in settable(method).items() if name != "random_state"}
        settings = Step(method, defaults).label.removeprefix(method.name)[1:-1]
        rows.append((str(method.axis), method.name, method.description, settings))
    rows.sort(key=lambda row: list(Axis).index(Axis(row[0])))
    rows += [("dataset", name, builtin.description, "") for name, builtin in BUILTINS.items()]
    return pd.DataFrame(rows, columns=["kind", "name", "description", "parameters"])
