"""What a reader sees first: the verdict, as a headline and a few large figures."""

from dataclasses import dataclass
from typing import NamedTuple

import pandas as pd

from binfeat_dask.analysis.names import pipeline_name
from binfeat_dask.analysis.verdict import Rival
from binfeat_dask.methods.registry import METHODS, NONE
from binfeat_dask.report.blocks import capital, shown, span
from binfeat_dask.report.citations import DESCRIPTIONS
from binfeat_dask.report.subject import Subject
from binfeat_dask.store.schemas import PIPELINE

_OUTCOMES = {
    "better": ("Yes", "It beats the {}."),
    "worse": ("No, worse", "It does worse than the {}."),
    "indistinguishable": ("Not shown", "It cannot be told apart from the {}."),
    "same": ("It is one", "It is itself the {}."),
    None: ("Unknown", "There are too few rows to compare it with the {}."),
}


class Tile(NamedTuple):
    question: str
    figure: str
    detail: str


@dataclass(frozen=True)
class Answer:
    headline: str
    # The winner's steps in words.
    recipe: str
    tiles: list[Tile]
    sentences: list[str]
    warnings: list[str]


def answer(subject: Subject, on_holdout: list[str]) -> Answer:
    verdict = subject.verdict
    held = subject.plan.dataset.holdout if subject.plan else None
    warnings = dict.fromkeys([*subject.stored.warnings, *(held.warnings if held else ())])
    cautions = [subject.censor.message(warning) for warning in warnings]
    sentences = verdict.sentences
    if verdict.winner is None:
        return Answer(sentences[0], "", [], sentences[1:], cautions)
    headline = f"The best pipeline is {pipeline_name(verdict.winner)}."
    tiles = [_expected(subject), *_in_hundreds(subject, subject.row_of(verdict.winner))]
    for rival, role in [(verdict.control, "best plain control"), (verdict.baseline, "baseline")]:
        if rival:
            headline += " " + _OUTCOMES[rival.outcome][1].format(role)
            tiles.append(_against(subject, rival, role))
    chance = _chance(subject)
    if verdict.corrected and chance and verdict.corrected.low <= chance:
        cautions.insert(0, f"The interval reaches {chance:.3f}, so the winner is not shown to beat guessing.")
    return Answer(headline, _recipe(subject, verdict.winner), tiles, sentences + on_holdout, cautions)


def overview(subjects: list[Subject]) -> pd.DataFrame:
    """A line for each dataset's answer."""
    return pd.DataFrame(
        {
            "dataset": verdict.dataset,
            "best pipeline": pipeline_name(verdict.winner) if verdict.winner else "none is ranked",
            "as found": verdict.score,
            "expect on new data": verdict.corrected.value if verdict.corrected else None,
            "95% interval": span(*verdict.corrected[1:]) if verdict.corrected else "",
            "beats the plain controls?": _OUTCOMES[verdict.control.outcome][0] if verdict.control else "",
        }
        for verdict in (subject.verdict for subject in subjects)
    )


def _chance(subject: Subject) -> float | None:
    return {"balanced_accuracy": 1 / len(subject.stored.classes), "roc_auc": 0.5}.get(subject.verdict.by)


def _recipe(subject: Subject, winner: tuple[str, ...]) -> str:
    def in_words(label: str) -> str:
        steps = subject.reader.manifest.chains[label]
        names = (
            DESCRIPTIONS[step.method].name + step.label.removeprefix(step.method).replace("(", " (", 1)
            if step.method in METHODS and step.method in DESCRIPTIONS
            else step.label
            for step in steps
        )
        return ", then ".join(names) or NONE

    return " ".join(
        f"{capital(axis)}: {in_words(label)}." for axis, label in zip(PIPELINE, winner, strict=True)
    )


def _expected(subject: Subject) -> Tile:
    verdict = subject.verdict
    if verdict.corrected is None:
        return Tile(f"{capital(subject.metric)} as found", shown(verdict.score), "Not corrected: see below.")
    detail = f"95% interval {span(*verdict.corrected[1:])}."
    if chance := _chance(subject):
        detail += f" Guessing scores {chance:.2f}, and no errors 1."
    whom = "a new group" if verdict.n_groups else "new data"
    return Tile(f"{capital(subject.metric)} to expect on {whom}", shown(verdict.corrected.value), detail)


def _in_hundreds(subject: Subject, row: pd.Series) -> list[Tile]:
    if (positive := subject.stored.positive) is None:
        return []
    found, cleared = row["sensitivity"], row["specificity"]
    return [
        Tile(
            f"Of 100 in class {positive}, it finds",
            f"{100 * found:.0f}",
            f"Sensitivity {shown(found)}, not corrected.",
        ),
        Tile(
            "Of 100 others, it wrongly flags",
            f"{100 * (1 - cleared):.0f}",
            f"Specificity {shown(cleared)}, not corrected.",
        ),
    ]


def _against(subject: Subject, rival: Rival, role: str) -> Tile:
    difference = rival.differences[subject.verdict.by]
    detail = "A simple model is enough." if rival.outcome == "same" else ""
    if difference and not detail:
        detail = f"Difference {shown(difference.value, True)} ({span(*difference[1:], signed=True)})."
    return Tile(f"Better than the {role}?", _OUTCOMES[rival.outcome][0], detail)
