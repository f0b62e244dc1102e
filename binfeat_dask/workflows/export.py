"""Writing a model that stands alone, to hand to a colleague."""

import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np

import binfeat_dask
from binfeat_dask.analysis.cell_scores import read_cells
from binfeat_dask.analysis.choice import Chosen
from binfeat_dask.analysis.judging import judge
from binfeat_dask.analysis.names import pipeline_name
from binfeat_dask.analysis.summary import candidates_of, labels_of, rank_cells, with_ensemble
from binfeat_dask.analysis.verdict import Verdict
from binfeat_dask.data.anonymous import anonymous, identifying_columns
from binfeat_dask.data.dataset import Dataset
from binfeat_dask.data.wording import count, some
from binfeat_dask.errors import InputError
from binfeat_dask.methods.registry import METHODS
from binfeat_dask.methods.stages import UnsavableError
from binfeat_dask.metrics.definitions import in_words
from binfeat_dask.model.ensemble import ENSEMBLE
from binfeat_dask.model.file import MODEL, write_archive
from binfeat_dask.model.standalone import StandaloneModel
from binfeat_dask.steps.pipeline import BASELINE
from binfeat_dask.store.atomic import replacing
from binfeat_dask.store.manifest import Manifest
from binfeat_dask.workflows.delivery import as_judged, fitted
from binfeat_dask.workflows.progress import RunLog
from binfeat_dask.workflows.results import Results
from binfeat_dask.workflows.validating import validations
from binfeat_dask.workflows.winner import warn_if_unfinished

_WITH_ROWS = "--with-rows, and then guard the file as you do the data"


def export(
    results: Results,
    out: str | Path,
    pipeline: str | None = None,
    *,
    dataset: str | None = None,
    by: str | None = None,
    cutoff: float | str | None = None,
    min_sensitivity: float | None = None,
    shift_intercept: float | None = None,
    with_rows: bool = False,
    quiet: bool = False,
) -> StandaloneModel:
    """Write the winner, or a named pipeline, to a file for `predict` and `load_model`, and give that model.

    Unless `with_rows`, it holds no training row and no id, and so may be the best model that needs none.
    """
    out, log = Path(out), RunLog(quiet)
    _check_destination(out)
    ((verdict, chosen),) = results.chosen(
        pipeline, dataset, by, "macro", cutoff, min_sensitivity, only_one=True
    )
    if pipeline is None:
        warn_if_unfinished(results, [chosen.dataset], log)
    cost, of_gaps = [], []
    if not with_rows and _needs_another(chosen, is_named=pipeline is not None):
        full, (verdict, chosen) = verdict, _best_without_rows(verdict, chosen)
        cost = [_cost(full, verdict)]
        # Only the winner was run again without those columns, but this model reads them too.
        of_gaps = [f"Of the model that keeps rows: {line}" for line in full.loss_without_gaps]
    risk_model = chosen.risk_model.shifted(shift_intercept)
    try:
        model, data = fitted(chosen, must_be_saved=True)
        if not with_rows:
            _check_anonymous(model, data)
            model = replace(model, codebook=anonymous(data, model.used.tolist()))
        model = replace(model, card=replace(model.card, notes=(*of_gaps, *model.card.notes)))
        about = [*_about(model, data, verdict, chosen, with_rows), *cost]
        model = replace(as_judged(model, verdict, chosen, *about), risk_model=risk_model)
        with replacing(out) as file:
            write_archive(model, file)
    except UnsavableError as error:
        raise InputError(
            f"{chosen.name} cannot be saved without its code: {error}. Export a built-in --pipeline; or hand "
            "over the store with its data; or pickle Results.pipeline() for someone who trusts you."
        ) from error
    except OSError as error:
        raise InputError(
            f"cannot write {out} ({error.strerror}). Mend that, or give another --out."
        ) from error
    log.say(f"Wrote {out}, {out.stat().st_size / 1000:,.0f} kB. Use it as in: binfeat predict {out} new.csv")
    if cost:
        log.say(
            f"The winner keeps training rows, so another model was saved. For the winner, give {_WITH_ROWS}."
        )
    return model


def _check_destination(out: Path) -> None:
    if out.is_file() and zipfile.is_zipfile(out):
        with zipfile.ZipFile(out) as archive:
            if MODEL in archive.namelist():
                return
    if out.exists() and (not out.is_file() or out.stat().st_size):
        raise InputError(f"{out} exists and is not a model. Give another --out, such as ward.binfeat.")
    if not out.parent.is_dir():
        raise InputError(f"there is no folder {out.parent}. Make it, or give another --out.")


def _may_hold_rows(manifest: Manifest, labels: tuple[str, ...]) -> bool:
    """What a plug-in keeps is not known. An oversampler is no part of the fitted model."""
    steps = (step for label in labels[::2] for step in manifest.chains[label] if step.method != BASELINE)
    return any(
        step.method not in METHODS or METHODS[step.method].exports_rows(step.settings) for step in steps
    )


def _needs_another(chosen: Chosen, is_named: bool) -> bool:
    """One that was named, or a plug-in that won, is judged once it is fitted."""
    manifest = chosen.reader.manifest
    steps = (step for label in chosen.labels[::2] for step in manifest.chains[label])
    if not chosen.blend and (is_named or any(step.method not in METHODS for step in steps)):
        return False
    return any(_may_hold_rows(manifest, labels) for labels in chosen.members)


def _best_without_rows(full: Verdict, chosen: Chosen) -> tuple[Verdict, Chosen]:
    """The store is judged anew as if it had only those pipelines, and an ensemble of them if it has one."""
    reader, name, by, manifest = chosen.reader, chosen.dataset, full.by.split("+"), chosen.reader.manifest
    cells = read_cells(reader, name, by, False)
    candidates = candidates_of(manifest, rank_cells(manifest, name, cells, by, False))
    candidates = tuple(one for one in candidates if not _may_hold_rows(manifest, one[0]))
    if full.candidates and len(candidates) > 1:
        cells = with_ensemble(reader, name, cells, by, False, candidates)
    ranking = rank_cells(manifest, name, cells, by, False)
    ranking = ranking[
        [labels == ENSEMBLE or not _may_hold_rows(manifest, labels) for labels in labels_of(ranking)]
    ]
    verdict = judge(reader, name, ranking, by, False) if candidates else None
    if verdict is None or verdict.winner is None:
        raise InputError(
            f"{chosen.name} keeps training rows, as does every other ranked pipeline. Run the job again with "
            f"--grid tuned, or --complete if a race stopped the others. Or give {_WITH_ROWS}."
        )
    best = verdict.chosen(reader, chosen.asked)
    return verdict.delivering(best) if chosen.asked else verdict, best


def _cost(full: Verdict, verdict: Verdict) -> str:
    assert full.winner
    name = "the full ensemble" if full.winner == ENSEMBLE else pipeline_name(full.winner)
    figures = (
        f"a cross-validated {in_words(full.by)} of {verdict.score:.3f} against the winner's {full.score:.3f}"
    )
    if verdict.corrected and full.corrected:
        figures += f" (corrected, {verdict.corrected.value:.3f} against {full.corrected.value:.3f})"
    return (
        f"Since {name} keeps training rows, which could reveal patients, this is the best model that does "
        f"not. It has {figures}."
    )


def _check_anonymous(model: StandaloneModel, data: Dataset) -> None:
    if model.holds_rows:
        raise InputError(
            f"{model.card.name} keeps training rows, which whoever has the file could read. "
            f"Export another pipeline, or give {_WITH_ROWS}."
        )
    if columns := identifying_columns(data, model.used.tolist()):
        raise InputError(
            f"the model reads {some(columns)}, whose values identify rows. Run the job without it, as with "
            f"--drop, or give {_WITH_ROWS}."
        )


def _about(
    model: StandaloneModel, data: Dataset, verdict: Verdict, chosen: Chosen, with_rows: bool
) -> list[str]:
    book = data.codebook
    classes = ", ".join(f"{n_rows:,} of class {label}" for label, n_rows in data.class_counts.items())
    outcome = f"class {book.positive}" if book.positive else "each class"
    said = [
        f"This model ({chosen.name}) predicts {book.target}. It gives the risk of {outcome}.",
        f"It was trained on the {len(data.y):,} rows of {chosen.dataset}: {classes}.",
        f"It reads {count(len(model.used), 'column')}: {some(model.columns, 12)}.",
    ]
    if chosen.blend:
        weights = zip(chosen.members, np.round(100 * chosen.blend.weights), strict=True)
        said.append(
            f"It averages {'; '.join(f'{share:.0f}% {pipeline_name(one)}' for one, share in weights)}."
        )
    if verdict.corrected_auc:
        said.append(f"On rows like those, expect an AUC of {verdict.corrected_auc.text()}.")
    if verdict.sensitivity and verdict.specificity:
        said.append(
            f"In cross-validation, its predicted class had sensitivity {verdict.sensitivity.text()} and "
            f"specificity {verdict.specificity.text()}."
        )
    if verdict.n_groups:
        said.append(f"Those figures are for a new group, since folds kept {verdict.n_groups:,} groups whole.")
    said += [line for held in validations(verdict, chosen)[1:] for line in held.summary(chosen.name)]
    said.append(
        "Before you rely on it, validate it on your own rows whose outcomes are known, with binfeat predict "
        "--target."
    )
    held = (
        "may hold training rows and ids: guard it as you do the data"
        if with_rows
        else "holds no training row or id"
    )
    return [*said, f"This file, by binfeat {binfeat_dask.__version__}, {held}."]
