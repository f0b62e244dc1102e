"""A store's copy of the model that `predict` delivers, so that it is fitted once."""

import hashlib
from contextlib import suppress
from pathlib import Path

from binfeat_dask.analysis.choice import Chosen
from binfeat_dask.errors import InputError
from binfeat_dask.experiment.identity import digest
from binfeat_dask.methods.stages import UnsavableError
from binfeat_dask.model.file import SUFFIX, load_model, write_archive
from binfeat_dask.model.standalone import StandaloneModel
from binfeat_dask.store.atomic import replacing
from binfeat_dask.store.data import stored_codebook
from binfeat_dask.store.jobs import stored_job
from binfeat_dask.store.places import MODELS
from binfeat_dask.workflows.delivery import (
    as_judged,
    fitted,
)
from binfeat_dask.workflows.progress import RunLog
from binfeat_dask.workflows.results import Results
from binfeat_dask.workflows.winner import warn_if_unfinished

_MOST_KEPT = 4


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
    folder, name = chosen.reader.folder / MODELS, _name(chosen)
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
