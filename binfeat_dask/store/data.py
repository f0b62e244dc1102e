"""What a store keeps of its datasets: how each was read and, if it came from Python, its values."""

import json
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from pydantic import BaseModel

from binfeat_dask.data.codebook import Codebook, Kind
from binfeat_dask.data.dataset import Dataset, Flow
from binfeat_dask.errors import InputError
from binfeat_dask.experiment.identity import digest
from binfeat_dask.packed import PackedBits
from binfeat_dask.store.atomic import replacing, write_table
from binfeat_dask.store.places import CACHE, CODEBOOKS, SCORES
from binfeat_dask.store.reader import Reader


class StoredCodebook(BaseModel):
    codebook: Codebook
    notices: tuple[str, ...]
    flows: tuple[Flow, ...] = ()


def _codebook_path(folder: Path, name: str, content_hash: str) -> Path:
    return folder / CODEBOOKS / f"{digest(name, content_hash)}.json"


def _values_path(folder: Path, content_hash: str) -> Path:
    return folder / CACHE / f"data-{content_hash[:16]}.npz"


def keep_dataset(folder: Path, name: str, dataset: Dataset, *, with_values: bool) -> None:
    """Its codebook, and its baseline's. Values are kept only where no file holds them."""
    for part in filter(None, (dataset, dataset.baseline)):
        path = _codebook_path(folder, name, part.content_hash)
        path.parent.mkdir(exist_ok=True)
        with replacing(path) as file:
            stored = StoredCodebook(codebook=part.codebook, notices=part.notices, flows=part.flows)
            file.write(stored.model_dump_json(exclude_defaults=True).encode())
        if with_values and not (path := _values_path(folder, part.content_hash)).exists():
            path.parent.mkdir(exist_ok=True)
            with replacing(path) as file:
                X: Any = part.X
                np.savez(file, y=part.y, **{"packed": X.patterns} if isinstance(X, PackedBits) else {"X": X})
    for part in (part for part in (dataset, dataset.holdout) if part and part.scores):
        (folder / SCORES).mkdir(exist_ok=True)
        write_table(folder / SCORES / f"{digest(name, part.content_hash)}.parquet", pa.table(part.scores))


def has_scores(folder: Path) -> bool:
    return (folder / SCORES).exists()


def stored_scores(reader: Reader, name: str, scores: Collection[str]) -> dict[str, np.ndarray]:
    """Existing scores' values: for the dataset's rows and then, if they have them, for the held-out ones."""
    stored, folder = reader.manifest.datasets[name], reader.folder / SCORES
    held = [folder / f"{Path(stored.holdout).name}.parquet"] if stored.holdout else []
    try:
        paths = [folder / f"{digest(name, stored.data_hash)}.parquet", *filter(Path.exists, held)]
        tables = [pq.read_table(path) for path in paths if scores]
        return {
            score: np.concatenate(
                [tables[0][score], *(t[score] for t in tables[1:] if score in t.column_names)]
            )
            for score in scores
        }
    except (OSError, KeyError, pa.ArrowException) as error:
        raise InputError(f"{folder} is damaged. Run the job again, which computes nothing twice.") from error


def stored_codebook(folder: Path, name: str, content_hash: str) -> StoredCodebook | None:
    """None in a store of the first release."""
    if not (path := _codebook_path(folder, name, content_hash)).exists():
        return None
    try:
        return StoredCodebook.model_validate_json(path.read_bytes())
    except ValueError as error:
        raise InputError(
            f"{path} is damaged. Restore it, or run the job again, which computes nothing twice."
        ) from error


def kept_dataset(folder: Path, name: str, content_hash: str) -> Dataset:
    """Data that came from Python, without its ids and groups."""
    stored, path = stored_codebook(folder, name, content_hash), _values_path(folder, content_hash)
    try:
        with path.open("rb") as file, np.load(file) as arrays:
            y = arrays["y"]
            X: Any = PackedBits.of_patterns(arrays["packed"], len(y)) if "packed" in arrays else arrays["X"]
            stored = stored or _migrated(json.loads(arrays["outline"].tobytes()))
    except Exception as error:
        raise InputError(
            f"the data came from Python, and its copy {path} is gone or damaged. "
            "Delete the cache and run the job again, which computes nothing twice."
        ) from error
    return replace(Dataset.of(stored.codebook, X, y), notices=stored.notices, flows=stored.flows)


def _migrated(outline: dict[str, Any]) -> StoredCodebook:
    """The first release described the columns beside their values."""
    coding, entries = outline["coding"], {}
    for at, (name, kind) in enumerate(zip(outline["columns"], outline["kinds"], strict=True)):
        words, reading = coding["bit_words"].get(name, {}), coding["readings"].get(name, "plain")
        if kind != Kind.BINARY or words or reading != "plain":
            levels = outline["levels"].get(str(at)) or sorted(words, key=words.get)
            entries[name] = {"kind": kind, "levels": levels, "form": reading.replace("number", "lenient")}
    same = {key: outline[key] for key in ("columns", "set_aside", "classes", "positive")}
    same |= {key: coding[key] for key in ("target", "relabel", "missing", "id_column")}
    meaning = "lineages" if outline["groups_derived"] else "groups" if outline["groups"] else ""
    codebook = Codebook.model_validate({**same, "entries": entries, "group_meaning": meaning})
    return StoredCodebook(codebook=codebook, notices=outline["notices"])
