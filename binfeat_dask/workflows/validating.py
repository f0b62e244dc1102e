"""Gathering all that a validation needs, from a store."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import pandas as pd

from binfeat_dask.analysis.choice import Chosen
from binfeat_dask.analysis.model_validation import Validation
from binfeat_dask.analysis.validation_figures import CROSS_VALIDATION, HOLDOUT, ScoreValues
from binfeat_dask.analysis.verdict import Verdict
from binfeat_dask.data.codebook import Codebook
from binfeat_dask.data.load import load_subgroups
from binfeat_dask.data.subgroups import Subgroups, checked
from binfeat_dask.errors import InputError
from binfeat_dask.experiment.splits import NEVER_TESTED
from binfeat_dask.store.data import has_scores, stored_codebook, stored_scores
from binfeat_dask.store.jobs import names_positive, stored_job
from binfeat_dask.store.reader import Reader
from binfeat_dask.workflows.reload import as_scored, reload_plan

# Columns and tests parted by commas, or a value for each row.
SubgroupChoice = str | Sequence[Any] | None


def validations(verdict: Verdict, chosen: Chosen, subgroup: SubgroupChoice = None) -> list[Validation]:
    """In cross-validation and then, if this model has scored them, on the held-out rows."""
    reader, name, stored = chosen.reader, chosen.dataset, chosen.stored
    kept, spec = (
        stored_codebook(reader.folder, name, stored.data_hash),
        stored_job(reader, name)[0].datasets[name],
    )
    book = kept.codebook if kept else Codebook(target=spec.target or "")
    scores = book.scores
    values, subgroups = stored_scores(reader, name, scores), _subgroups(chosen, subgroup)
    auc, corrected = verdict.roc_auc, verdict.corrected_auc
    crossed = Validation(
        CROSS_VALIDATION,
        chosen.delivered,
        stored.classes,
        stored.positive,
        book.target,
        chosen.risk_model.cutoff,
        names_positive(reader, name),
        subgroups,
        _group_names(reader, name),
        next(iter(book.group_columns), spec.groups_column or ""),
        {score: ScoreValues(values[score], scores[score].is_risk) for score in scores},
        max(auc - corrected.value, 0)
        if auc and corrected and not verdict.named and verdict.n_ranked > 1
        else 0,
        are_copies=stored.group_meaning == "copies",
        categories=stored.categories,
        is_screen=stored.is_screen,
    )
    if not (chosen.holdout and (held := chosen.on_holdout())):
        return [crossed]
    site_names = _group_names(chosen.holdout[0], name)
    if has_seen_sites := verdict.has_sites and not {*crossed.site_names}.isdisjoint(site_names):
        held = replace(held, unit=held.row, is_grouped=False)
    # Held-out rows are numbered after the others.
    on_holdout = replace(
        crossed,
        tested_on=HOLDOUT,
        scored=held,
        subgroups={item: names for item, names in subgroups.items() if len(names) > stored.n_samples},
        site_names=site_names,
        has_seen_sites=has_seen_sites,
        existing={
            score: one for score, one in crossed.existing.items() if len(one.values) > stored.n_samples
        },
        luck=0,
        categories=chosen.holdout[0].manifest.datasets[name].categories,
    )
    return [crossed, on_holdout]


def _group_names(reader: Reader, name: str) -> list[str]:
    """In the order of their codes."""
    sql = 'SELECT DISTINCT "group" FROM rows WHERE dataset = ? AND folds[1] != ? ORDER BY 1'
    return reader.query(sql, [name, NEVER_TESTED])["group"].to_pylist()


def _subgroups(chosen: Chosen, subgroup: SubgroupChoice) -> Subgroups:
    reader, name, stored = chosen.reader, chosen.dataset, chosen.stored
    if subgroup is None:
        return {}
    if not isinstance(subgroup, str):
        return {"subgroup": checked(["" if pd.isna(one) else str(one) for one in subgroup], stored.n_samples)}
    job, from_python = stored_job(reader, name)
    if from_python:
        raise InputError("this data came from Python, so give the subgroup's values, one for each row.")
    # It refuses a file that has changed, whose rows might be others.
    data = as_scored(reader, name, reload_plan(reader, name, *chosen.members).dataset)
    return load_subgroups(name, job.datasets[name], data, subgroup)


def holdout_sentences(chosen: Chosen, found: list[Validation]) -> list[str]:
    """How the delivered model did on the held-out rows, if there are any."""
    return [
        *(line for held in found[1:] for line in held.summary(chosen.name) + held.sentences),
        *holdout_cautions(chosen, found),
    ]


def holdout_cautions(chosen: Chosen, found: list[Validation]) -> list[str]:
    if not chosen.holdout:
        return []
    if (held := found[-1]).tested_on != HOLDOUT:
        return [f"{chosen.name} has not scored the held-out rows. Run the job again with it as --pipeline."]
    said = []
    if lacking := ", ".join(item for item in found[0].subgroups if item not in held.subgroups):
        said.append(f"The held-out rows are not broken down by {lacking}, which is not known for them.")
    if chosen.n_tried_on_holdout > 1:
        said.append(
            "More than one model has been scored on the held-out rows. If you choose between them by those "
            "figures, the rows are no longer unseen."
        )
    return said


class Validated(NamedTuple):
    """What sites, existing scores and held-out rows add to a verdict."""

    # Said before the verdict, and after it.
    alarms: list[str]
    remarks: list[str]
    # For a conclusion: the chief figures on held-out rows, and what qualifies them.
    on_holdout: list[str]
    cautions: list[str]


def validation_sentences(verdict: Verdict, reader: Reader) -> Validated:
    stored = reader.manifest.datasets[verdict.dataset]
    if not (verdict.winner and (stored.holdout or verdict.has_sites or has_scores(reader.folder))):
        return Validated([], [], [], [])
    found = validations(verdict, chosen := verdict.chosen(reader))
    return Validated(
        alarms_of(found),
        found[0].sentences + holdout_sentences(chosen, found),
        [held.summary("it")[0] for held in found[1:]],
        holdout_cautions(chosen, found),
    )


def alarms_of(found: list[Validation]) -> list[str]:
    """Those of held-out rows come first."""
    return [alarm for one in found[::-1] for alarm in one.alarms]
