"""What a reader sees first: the verdict, as a headline and a few large figures."""

from dataclasses import dataclass
from typing import NamedTuple

import pandas as pd

from binfeat_dask.analysis.names import pipeline_name
from binfeat_dask.analysis.verdict import Rival
from binfeat_dask.methods.registry import METHODS
from binfeat_dask.metrics.registry import in_words
from binfeat_dask.model.ensemble import ENSEMBLE
from binfeat_dask.report.blocks import capital, shown, span
from binfeat_dask.report.dataset_results import DatasetResults

_OUTCOMES = {
    "better": ("Yes", "It beats the {}."),
    "worse": ("No, worse", "It does worse than the {}."),
    "indistinguishable": ("Not clearly", "It cannot be told apart from the {}."),
    "same": ("It is that one", "It is itself the {}."),
    None: ("Unknown", "There are too few cases or groups to compare it with the {}."),
}


class Tile(NamedTuple):
    question: str
    figure: str
    detail: str


@dataclass(frozen=True)
class Answer:
    headline: str
    # A line for each comparison with a simpler choice.
    outcomes: list[str]
    tiles: list[Tile]
    sentences: list[str]
    warnings: list[str]


def answer(dataset: DatasetResults, on_holdout: list[str]) -> Answer:
    verdict = dataset.verdict
    held = dataset.plan.dataset.holdout if dataset.plan else None
    warnings = dict.fromkeys([*dataset.stored.warnings, *(held.warnings if held else ())])
    cautions = [dataset.redactor.message(warning) for warning in warnings]
    sentences = verdict.sentences
    if verdict.winner is None:
        return Answer(sentences[0], [], [], sentences[1:], cautions)
    headline, outcomes = (
        f"{'Named' if verdict.named else 'Best'} pipeline: {_steps_in_words(dataset, verdict.winner)}.",
        [],
    )
    tiles = [_expected(dataset), *_in_hundreds(dataset)]
    simpler = (
        (verdict.single, "best single pipeline")
        if verdict.single
        else (verdict.control, "best plain control")
    )
    for rival, role in [simpler, (verdict.baseline, "baseline")]:
        if rival:
            outcomes.append(_OUTCOMES[rival.outcome][1].format(role))
            tiles.append(_against(dataset, rival, role))
    if verdict.doubts:
        headline, outcomes, sentences = verdict.doubts[0], [headline, *outcomes], sentences[1:]
    return Answer(headline, outcomes, tiles, sentences + on_holdout, cautions)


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
            "beats the plain controls?": _OUTCOMES[verdict.control.outcome][0] if verdict.control else "",
        }
        for verdict in (dataset.verdict for dataset in datasets)
    )


def _chance(dataset: DatasetResults) -> float | None:
    return {"balanced_accuracy": 1 / len(dataset.stored.classes), "roc_auc": 0.5}.get(dataset.verdict.by)


def _steps_in_words(dataset: DatasetResults, winner: tuple[str, ...]) -> str:
    if winner == ENSEMBLE:
        return f"an ensemble of {len(dataset.verdict.members)}"
    steps = (step for label in winner for step in dataset.reader.manifest.chains[label])
    return ", then ".join(
        METHODS[step.method].in_words + step.label.removeprefix(step.method).replace("(", " (", 1)
        if step.method in METHODS
        else step.label
        for step in steps
    )


def _expected(dataset: DatasetResults) -> Tile:
    verdict = dataset.verdict
    if verdict.corrected is None:
        return Tile(f"{capital(dataset.metric)} as found", shown(verdict.score), "Not corrected: see below.")
    ends = span(*verdict.corrected[1:])
    detail = f"95% interval {ends}." if ends else f"No interval: {verdict.interval.reason}."
    if chance := _chance(dataset):
        detail += f" Guessing gives {chance:.2f}; 1 is perfect."
    whom = "a new group" if verdict.n_groups else "new data"
    return Tile(f"{capital(dataset.metric)} to expect on {whom}", shown(verdict.corrected.value), detail)


def _in_hundreds(dataset: DatasetResults) -> list[Tile]:
    found, cleared = dataset.verdict.sensitivity, dataset.verdict.specificity
    if not (found and cleared):
        return []
    return [
        Tile(
            f"Of 100 in class {dataset.stored.positive}, it finds",
            f"{100 * found.value:.0f}",
            f"Sensitivity {found.text()}, not corrected.",
        ),
        Tile(
            "Of 100 others, it wrongly flags",
            f"{100 * (1 - cleared.value):.0f}",
            f"Specificity {cleared.text()}, not corrected.",
        ),
    ]


def _against(dataset: DatasetResults, rival: Rival, role: str) -> Tile:
    difference = rival.differences[rival.by]
    detail = "Nothing in the grid ranked higher." if rival.outcome == "same" else ""
    if difference and not detail:
        detail = f"Difference in {in_words(rival.by)} {difference.text('+.3f')}."
    return Tile(f"Better than the {role}?", _OUTCOMES[rival.outcome][0], detail)
