"""What a reader sees first: the outcome, the AUC to expect, and what the model means for 100 patients."""

from dataclasses import dataclass, field
from typing import NamedTuple

import pandas as pd

from binfeat_dask.analysis.intervals import Estimate
from binfeat_dask.analysis.model_validation import CROSS_VALIDATION, HOLDOUT, Calls, Validation, percent
from binfeat_dask.analysis.names import pipeline_name
from binfeat_dask.methods.registry import METHODS
from binfeat_dask.metrics.definitions import in_words
from binfeat_dask.model.ensemble import ENSEMBLE
from binfeat_dask.report.blocks import capital, shown, span
from binfeat_dask.report.dataset_results import DatasetResults
from binfeat_dask.report.rows_part import sample_size
from binfeat_dask.workflows.validating import alarms_of, holdout_cautions

_OUTCOMES = {
    "better": "Yes",
    "worse": "No, worse",
    "indistinguishable": "Not clearly",
    "same": "It is that one",
    None: "Unknown",
}


class Tile(NamedTuple):
    question: str
    figure: str
    detail: str


@dataclass(frozen=True)
class Answer:
    # What a reader must know before any figure.
    alarms: list[str]
    headline: str
    caption: str = ""
    tiles: list[Tile] = field(default_factory=list)
    # What becomes of 100 patients: in words, and the numbers to draw.
    meaning: str = ""
    calls: Calls | None = None
    warnings: list[str] = field(default_factory=list)
    sentences: list[str] = field(default_factory=list)


def answer(dataset: DatasetResults, found: list[Validation]) -> Answer:
    verdict, stored = dataset.verdict, dataset.stored
    held = dataset.data.holdout if dataset.data else None
    warnings = dict.fromkeys([*stored.warnings, *(held.warnings if held else ())])
    cautions = [dataset.redactor.message(warning) for warning in warnings]
    if not (verdict.winner and dataset.chosen):
        return Answer([], verdict.sentences[0], warnings=cautions, sentences=verdict.sentences[1:])
    if (size := sample_size(dataset)) and size.n_rows < size.n_rows_needed:
        cautions.append(size.in_words)
    crossed, noun = found[0], dataset.noun
    whom = "a new site" if verdict.has_sites else "a new group" if verdict.n_groups else "new data"
    whom = {"lineages": "a new lineage", "scaffolds": "a new scaffold", "subjects": "new patients"}.get(
        stored.group_meaning, whom
    )
    tiles = [
        _expected(dataset, name, whom, *figures)
        for name, figures in {
            "roc_auc": (verdict.corrected_auc, verdict.roc_auc),
            verdict.by: (verdict.corrected, verdict.score),
        }.items()
    ]
    tiles += [tile for one in found[1:] for tile in validation_tiles(one)] + score_tiles(found)
    if rival := verdict.baseline:
        difference = rival.differences[rival.by]
        detail = f"Difference in {in_words(rival.by)} {difference.text('+.3f')}." if difference else ""
        tiles.append(Tile("Better than the baseline?", _OUTCOMES[rival.outcome], detail))
    classes = (
        f"{crossed.n_cases:,} with the outcome" if stored.positive else f"in {len(stored.classes)} classes"
    )
    which = "panel" if verdict.size_chosen_as else "named model" if verdict.named else "model"
    return Answer(
        [*alarms_of(found), *verdict.doubts],
        f"Predicting {dataset.outcome}",
        f"Developed on {stored.n_samples:,} {noun}, {classes}. "
        f"The {which} is {_steps_in_words(dataset, verdict.winner)}.",
        tiles,
        *meaning(crossed, noun),
        cautions + verdict.cautions + holdout_cautions(dataset.chosen, found),
        [remark for one in found for remark in one.remarks],
    )


def validation_tiles(found: Validation) -> list[Tile]:
    auc, ratio = found.figure("roc_auc"), found.figure("observed_over_expected")
    where = f"on {found.n_rows:,} {'held-out' if found.tested_on == HOLDOUT else 'new'} rows"
    observed = f"{percent(found.truth.mean())} observed, {percent(found.risk.mean())} predicted."
    return [
        Tile(f"AUC {where}", shown(auc.value) or "Undefined", _interval(auc)),
        Tile(f"Observed over expected {where}", f"{ratio.value:.2f}", f"{observed} 1 is right."),
    ]


def score_tiles(found: list[Validation]) -> list[Tile]:
    """The last validation decides, unless another has shown the model to be worse."""
    tiles = []
    for name in found[0].leads:
        leads = {one.place: one.leads[name] for one in found if name in one.leads}
        outcomes = [lead.outcome() for lead in leads.values()]
        outcome = "worse" if "worse" in outcomes and outcomes[-1] != "better" else outcomes[-1]
        detail = " ".join(f"{place}: {lead.text('+.3f')}." for place, lead in leads.items())
        tiles.append(Tile(f"A higher AUC than {name}?", _OUTCOMES[outcome], detail))
    return tiles


def meaning(found: Validation, noun: str) -> tuple[str, Calls | None]:
    if found.positive is None:
        return "", None
    calls = found.calls
    n_cases, n_others = calls.found + calls.missed, calls.wrongly_flagged + calls.cleared
    whom = "those that it was developed on" if found.tested_on == CROSS_VALIDATION else "these"
    at = f"Flagging from a risk of {percent(found.cutoff)} up" if found.cutoff else "At its own threshold"
    return (
        f"Of {sum(calls):,} {noun} like {whom}, {n_cases:,} have the outcome. {at}, the model finds "
        f"{calls.found:,} of them and misses {calls.missed:,}. It also flags {calls.wrongly_flagged:,} of "
        f"the {n_others:,} who do not have it."
    ), calls


def _interval(figure: Estimate) -> str:
    return f"95% interval {ends}." if (ends := span(*figure[1:])) else "No interval."


def _expected(
    dataset: DatasetResults, by: str, whom: str, corrected: Estimate | None, score: float | None
) -> Tile:
    metric = capital(in_words(by))
    if corrected is None:
        return Tile(
            f"{metric} as found", shown(score) or "Undefined", "Not corrected for the luck of being chosen."
        )
    detail = (
        f"No interval: {dataset.verdict.interval.reason}." if corrected.low is None else _interval(corrected)
    )
    if chance := {"balanced_accuracy": 1 / len(dataset.stored.classes), "roc_auc": 0.5}.get(by):
        detail += f" Guessing gives {chance:.2f}; 1 is perfect."
    return Tile(f"{metric} to expect on {whom}", shown(corrected.value), detail)


def overview(datasets: list[DatasetResults]) -> pd.DataFrame:
    """A line for each dataset's answer."""
    return pd.DataFrame(
        {
            "dataset": verdict.dataset,
            "best pipeline": pipeline_name(verdict.winner) if verdict.winner else "none is ranked",
            "as found": verdict.score,
            "beats chance?": "Not shown" if verdict.doubts else "Yes" if verdict.winner else "",
            "expect on new data": verdict.corrected.value if verdict.corrected else None,
            "95% interval": span(*verdict.corrected[1:]) if verdict.corrected else "",
            "beats the plain controls?": _OUTCOMES[verdict.control.outcome] if verdict.control else "",
        }
        for verdict in (dataset.verdict for dataset in datasets)
    )


def _steps_in_words(dataset: DatasetResults, winner: tuple[str, ...]) -> str:
    if winner == ENSEMBLE:
        return f"an ensemble of {len(dataset.verdict.members)} pipelines"
    steps = (step for label in winner for step in dataset.reader.manifest.chains[label])
    return ", then ".join(
        METHODS[step.method].in_words + step.label.removeprefix(step.method).replace("(", " (", 1)
        if step.method in METHODS
        else step.label
        for step in steps
    )
