"""What a reader sees first: the outcome, the AUC to expect, and what the model means for 100 patients."""

from dataclasses import dataclass, field
from typing import NamedTuple

import pandas as pd

from binfeat_dask.analysis.intervals import Estimate
from binfeat_dask.analysis.model_validation import Validation, percent
from binfeat_dask.analysis.names import pipeline_name, steps_in_words
from binfeat_dask.analysis.sites import NEW_SITE
from binfeat_dask.analysis.validation_figures import CROSS_VALIDATION, HOLDOUT, Calls
from binfeat_dask.data.codebook import Codebook
from binfeat_dask.data.wording import count
from binfeat_dask.metrics.definitions import in_words
from binfeat_dask.model.ensemble import ENSEMBLE
from binfeat_dask.report.blocks import capital, listed, shown, span
from binfeat_dask.report.dataset_results import DatasetResults
from binfeat_dask.report.rows_part import sample_size
from binfeat_dask.workflows.validating import alarms_of, holdout_cautions

_OUTCOMES = {
    "better": "Yes",
    "worse": "No, worse",
    "indistinguishable": "Not clearly",
    "same": "No",
    None: "Unknown",
}
_WHERE = {CROSS_VALIDATION: "in cross-validation", HOLDOUT: "in the holdout"}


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
    whom = "in new sites" if verdict.has_sites else "in new groups" if verdict.n_groups else "on new data"
    whom = {
        "lineages": "in new lineages",
        "scaffolds": "on new scaffolds",
        "subjects": "in new patients",
    }.get(stored.group_meaning, whom)
    tiles = [
        _expected(dataset, name, whom, *figures)
        for name, figures in {
            "roc_auc": (verdict.corrected_auc, verdict.roc_auc),
            verdict.by: (verdict.corrected, verdict.score),
        }.items()
    ]
    tiles[0] = _with_a_single_site(tiles[0], crossed)
    tiles += [tile for one in found[1:] for tile in validation_tiles(one)]
    tiles += score_tiles(found, dataset.codebook)
    if rival := verdict.baseline:
        difference = rival.differences[rival.by]
        detail = f"Difference in {in_words(rival.by)} {difference.text('+.3f')}." if difference else ""
        tiles.append(Tile("Better than the baseline?", _OUTCOMES[rival.outcome], detail))
    classes = (
        f"{crossed.n_cases:,} with the outcome" if stored.positive else f"in {len(stored.classes)} classes"
    )
    is_named = bool(verdict.named and not verdict.size_chosen_as)
    return Answer(
        [*alarms_of(found), *verdict.doubts],
        f"Predicting {dataset.outcome}",
        f"Developed on {stored.n_samples:,} {noun}, {classes}. "
        f"The model{', which was named and not chosen by rank,' * is_named} is {model_in_words(dataset)}.",
        tiles,
        *meaning(crossed, noun),
        cautions + verdict.cautions + holdout_cautions(dataset.chosen, found),
        [remark for one in found for remark in one.remarks],
    )


def _with_a_single_site(tile: Tile, crossed: Validation) -> Tile:
    """Its own interval is for the mean over sites, and would be misread as that of the reader's hospital."""
    sites = crossed.sites
    if sites.empty or (new := sites[(sites["site"] == NEW_SITE) & (sites["measure"] == "roc_auc")]).empty:
        return tile
    single = span(new["low"].item(), new["high"].item())
    return tile._replace(detail=f"{tile.detail} This is the mean; in any one site, expect {single}.")


def validation_tiles(found: Validation) -> list[Tile]:
    auc, ratio = found.figure("roc_auc"), found.figure("observed_over_expected")
    where = f"on {found.n_rows:,} {'held-out' if found.tested_on == HOLDOUT else 'new'} rows"
    observed = (
        f"The outcome occurred in {percent(found.truth.mean())}; the model predicted "
        f"{percent(found.risk.mean())}."
    )
    return [
        Tile(f"AUC {where}", shown(auc.value) or "Undefined", _interval(auc)),
        Tile(f"Observed over expected {where}", f"{ratio.value:.2f}", f"{observed} The ideal ratio is 1."),
    ]


def score_tiles(found: list[Validation], book: Codebook) -> list[Tile]:
    """The last validation decides, unless another has shown the model to be worse."""
    tiles = []
    for name in found[0].leads:
        leads = {
            _WHERE.get(one.tested_on, "on these rows"): one.leads[name] for one in found if name in one.leads
        }
        outcomes = [lead.outcome() for lead in leads.values()]
        outcome = "worse" if "worse" in outcomes and outcomes[-1] != "better" else outcomes[-1]
        detail = listed([f"{lead.text('+.3f')} {where}" for where, lead in leads.items()])
        question = f"Higher AUC than {book.descriptions.get(name, name)}?"
        tiles.append(Tile(question, _OUTCOMES[outcome], f"The difference is {detail}."))
    return tiles


def meaning(found: Validation, noun: str) -> tuple[str, Calls | None]:
    if found.positive is None:
        return "", None
    calls = found.calls
    n_cases, n_others = calls.found + calls.missed, calls.wrongly_flagged + calls.cleared
    whom = "those in the development data" if found.tested_on == CROSS_VALIDATION else "these"
    at = f"With a cut-off at a risk of {percent(found.cutoff)}" if found.cutoff else "With its own cut-off"
    return (
        f"Of {sum(calls):,} {noun} like {whom}, {n_cases:,} have the outcome. {at}, the model finds "
        f"{calls.found:,} of them and misses {calls.missed:,}. It wrongly flags {calls.wrongly_flagged:,} of "
        f"the other {n_others:,}."
    ), calls


def _interval(figure: Estimate) -> str:
    return f"95% interval {ends}." if (ends := span(*figure[1:])) else "No interval."


def _expected(
    dataset: DatasetResults, by: str, whom: str, corrected: Estimate | None, score: float | None
) -> Tile:
    metric = capital(in_words(by))
    if corrected is None:
        return Tile(
            f"{metric} in cross-validation", shown(score) or "Undefined", "Not corrected for optimism."
        )
    detail = (
        f"No interval: {dataset.verdict.interval.reason}." if corrected.low is None else _interval(corrected)
    )
    if chance := {"balanced_accuracy": 1 / len(dataset.stored.classes), "roc_auc": 0.5}.get(by):
        detail += f" Guessing gives {chance:.2f}; 1 is perfect."
    return Tile(f"{metric} to expect {whom}", shown(corrected.value), detail)


def overview(datasets: list[DatasetResults]) -> pd.DataFrame:
    """A line for each dataset's answer."""
    return pd.DataFrame(
        {
            "dataset": verdict.dataset,
            "best pipeline": pipeline_name(verdict.winner) if verdict.winner else "none is ranked",
            "uncorrected": verdict.score,
            "beats chance?": "Not shown" if verdict.doubts else "Yes" if verdict.winner else "",
            "expect on new data": verdict.corrected.value if verdict.corrected else None,
            "95% interval": span(*verdict.corrected[1:]) if verdict.corrected else "",
            "beats the plain models?": _OUTCOMES[verdict.control.outcome] if verdict.control else "",
        }
        for verdict in (dataset.verdict for dataset in datasets)
    )


def model_in_words(dataset: DatasetResults) -> str:
    if (winner := dataset.verdict.winner) == ENSEMBLE:
        return f"an ensemble, which averages the risks from {len(dataset.verdict.members)} pipelines"
    if dataset.is_panel and winner:
        chains = dataset.reader.manifest.chains
        classifier, size = steps_in_words(dataset.reader.manifest, winner[2:]), chains[winner[0]][0].k
        return f"{classifier} on a panel of {count(size or 0, 'column')}"
    return steps_in_words(dataset.reader.manifest, winner or ())
