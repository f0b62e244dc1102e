"""The model that `predict` delivers from a store. It is fitted once, and kept there."""

import hashlib
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from binfeat_dask.analysis.choice import Chosen
from binfeat_dask.analysis.verdict import Verdict
from binfeat_dask.data.dataset import Dataset
from binfeat_dask.engine.executor import Executor
from binfeat_dask.errors import InputError
from binfeat_dask.experiment.identity import digest
from binfeat_dask.experiment.splits import whole_split
from binfeat_dask.methods.stages import UnsavableError
from binfeat_dask.model.ensemble import EnsembleModel
from binfeat_dask.model.file import SUFFIX, load_model, write_archive
from binfeat_dask.model.fitting import fit_model
from binfeat_dask.model.saving import Chain
from binfeat_dask.model.standalone import Card, StandaloneModel
from binfeat_dask.store.atomic import replacing
from binfeat_dask.store.data import names_positive, stored_codebook, stored_job
from binfeat_dask.workflows.progress import RunLog
from binfeat_dask.workflows.reload import changes_since_scored, reload_plan, typed_classes
from binfeat_dask.workflows.results import Results
from binfeat_dask.workflows.winner import warn_if_unfinished

_FOLDER = "models"
_MOST_KEPT = 4
_TRIAL_ROWS = 32


def from_store(
    store: Results | str | Path,
    pipeline: str | None,
    dataset: str | None,
    by: str | None,
    cutoff: float | str | None,
    min_sensitivity: float | None,
    quiet: bool,
) -> tuple[StandaloneModel, str, set[str]]:
    """The model, how it was come by, and the ids that it was trained on."""
    results = store if isinstance(store, Results) else Results(store)
    ((verdict, chosen),) = results.chosen(
        pipeline, dataset, by, "macro", cutoff, min_sensitivity, only_one=True
    )
    model, lead = _kept(chosen)
    if pipeline is None:
        warn_if_unfinished(results, [chosen.dataset], RunLog(quiet))
    ids = chosen.reader.query("SELECT id FROM rows WHERE dataset = ?", [chosen.dataset])["id"]
    return as_judged(model, verdict, chosen), lead, set(ids.drop_null().to_pylist())


def _kept(chosen: Chosen) -> tuple[StandaloneModel, str]:
    folder, name = chosen.reader.folder / _FOLDER, _name(chosen)
    for path in sorted(folder.glob(name)):
        with suppress(InputError):
            return load_model(path), f"Using {chosen.name}, which was fitted on all rows and kept"
    model, _ = fitted(chosen)
    # A store that cannot be written to still gives the answer, and a plug-in is fitted each time.
    with suppress(OSError, UnsavableError):
        folder.mkdir(exist_ok=True)
        with replacing(folder / name.replace("*", "")) as file:
            write_archive(model, file, compress=False)
        own = sorted(folder.glob(f"{digest(chosen.dataset)}-*"), key=lambda path: path.stat().st_mtime_ns)
        for path in own[:-_MOST_KEPT]:
            path.unlink()
    return model, f"Refitted {chosen.name} on all rows"


def _name(chosen: Chosen) -> str:
    """It changes with all that the fit depends on. A data file that is gone matches whatever it held."""
    reader, stored = chosen.reader, chosen.stored
    spec = stored_job(reader, chosen.dataset, chosen.members[0][0])[0].datasets[chosen.dataset]
    versions = [
        [step.method.version for step in reader.manifest.pipeline(one).steps] for one in chosen.members
    ]
    hashes = [stored.data_hash, *stored.baselines.values()]
    books = [stored_codebook(reader.folder, chosen.dataset, each) for each in hashes]
    fit = digest(
        chosen.members, versions, stored.seed, hashes, [book and book.model_dump_json() for book in books]
    )
    files = [_checksum(path) for path in (spec.path, spec.labels) if path]
    return "-".join([digest(chosen.dataset), fit, *files]) + SUFFIX


def _checksum(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()[:16]
    except OSError:
        return "*"


def fitted(chosen: Chosen, *, must_be_saved: bool = False) -> tuple[StandaloneModel, Dataset]:
    """On all rows, which are given too. Its card holds only what there is to say of this fit."""
    plan = reload_plan(chosen.reader, chosen.dataset, *chosen.members)
    data = plan.data_of(plan.pipelines[0])
    with Executor(stored_job(chosen.reader, chosen.dataset)[0]) as executor:
        model, adjustments, selections = fit_model(
            plan, chosen.blend, whole_split(len(data.y), plan.seed), executor
        )
    members = model.members if isinstance(model, EnsembleModel) else [model]
    try:
        chains = [Chain.of(member, data.X[:: len(data.y) // _TRIAL_ROWS + 1]) for member in members]
        scorers, used = (*chains,), np.unique(np.concatenate([chain.columns for chain in chains]))
    except UnsavableError:
        if must_be_saved:
            raise
        reaching = {equal[0] for fold in selections for equal in fold.columns.names}
        scorers, used = (*members,), np.flatnonzero([name in reaching for name in data.columns])  # type: ignore[arg-type]
    # A model that is only an intercept still needs a table to read.
    used = used if len(used) else np.arange(len(data.columns))
    card = Card(
        chosen.name, (), (), (*changes_since_scored(chosen.reader, plan), *map(str, adjustments)), False, ()
    )
    typical = members[0].transforms[0].fillings[used].astype(np.float64)  # type: ignore[attr-defined]
    return StandaloneModel(data.codebook, scorers, chosen.blend, chosen.risk_model, used, typical, card), data


def as_judged(model: StandaloneModel, verdict: Verdict, chosen: Chosen, *about: str) -> StandaloneModel:
    """Only the fitted members are kept. Weights, calibration and cut-off are the store's at this moment."""
    card = Card(
        chosen.name,
        about,
        tuple(verdict.doubts),
        tuple(dict.fromkeys([*verdict.cautions, *verdict.adjustments, *model.card.notes])),
        names_positive(chosen.reader, chosen.dataset),
        tuple(typed_classes(chosen).tolist()),
    )
    return replace(model, blend=chosen.blend, risk_model=chosen.risk_model, card=card)
