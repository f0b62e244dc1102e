"""Making way in a store for a job that cannot add to it, with nothing lost."""

import re
import shutil
from collections.abc import Collection
from itertools import count
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from binfeat_dask.errors import InputError
from binfeat_dask.experiment.follow_ups import AUDIT
from binfeat_dask.experiment.identity import digest
from binfeat_dask.experiment.plan import CROSS_VALIDATION, PROTOCOL_VERSION, Plan
from binfeat_dask.store.atomic import SCHEMA_FILE, add_batch, files_of, recover_batches
from binfeat_dask.store.contents import StoreContents
from binfeat_dask.store.manifest import MANIFEST, Manifest, StoredDataset
from binfeat_dask.store.places import ANY_ID, CACHE, CODEBOOKS, DERIVED, SCORES
from binfeat_dask.store.reader import Reader
from binfeat_dask.store.schemas import PIPELINE, SCHEMAS
from binfeat_dask.store.writer import lay_out, locked

REPLACED = "replaced"


def outdated(folder: Path, plans: list[Plan], skipped: Collection[str]) -> tuple[set[str], set[str]]:
    """The datasets and the methods whose results stand in the job's way."""
    if not (folder / MANIFEST).exists() or (manifest := Manifest.read(folder)).purpose != CROSS_VALIDATION:
        return set(), set()
    datasets = manifest.datasets.keys() & skipped
    try:
        StoreContents(folder, plans)
        return datasets, set()
    except InputError:
        # Damage is no reason to replace anything.
        Reader(folder).verify(SCHEMAS)
    if manifest.protocol_version != PROTOCOL_VERSION or manifest.changed_libraries():
        return set(manifest.datasets), set()
    for plan in plans:
        if (stored := manifest.datasets.get(plan.name)) and stored.difference(StoredDataset.of(plan)):
            datasets.add(plan.name)
    methods = {step.method.name: step.method.version for plan in plans for step in plan.steps}
    return datasets, {name for name, now in methods.items() if manifest.method_versions.get(name, now) != now}


def make_way(folder: Path, plans: list[Plan], skipped: Collection[str]) -> str | None:
    """Copy the whole store, then take the outdated results out of it. Says what it did, if anything."""
    if not (folder / MANIFEST).exists():
        return None
    with locked(folder):
        datasets, methods = outdated(folder, plans, skipped)
        if not (datasets or methods):
            return None
        stores = [*_sub_stores(folder), folder]
        for store in stores:
            lay_out(store)
            recover_batches(store)
            Reader(store).verify(SCHEMAS)
        copy = _copy(folder, stores)
        # The main manifest changes last, so that a run that is cut short here still has to replace.
        for store in stores:
            _take_out(store, datasets, methods)
    return (
        f"Replacing the results of {', '.join(sorted(datasets | methods))}. The store as it was is in {copy}."
    )


def _sub_stores(folder: Path) -> list[Path]:
    """Not another store that lies in this one's folder, nor its own sub-stores."""
    found = [file.parent for level in ("*", "*/*") for file in folder.glob(f"{level}/{MANIFEST}")]
    own = (store for store in found if store.parent not in found)
    return [store for store in own if Manifest.read(store).purpose not in (CROSS_VALIDATION, AUDIT)]


def _copy(folder: Path, stores: list[Path]) -> Path:
    """Of binfeat's own files, since the folder may hold the user's too. It appears whole or not at all."""
    unfinished = folder / REPLACED / ".unfinished"
    shutil.rmtree(unfinished, ignore_errors=True)
    for store in stores:
        for pattern in (MANIFEST, *SCHEMAS, *DERIVED, CODEBOOKS, SCORES, f"{CACHE}/data-*", f"{ANY_ID}.json"):
            for path in store.glob(pattern):
                (copy := unfinished / path.relative_to(folder)).parent.mkdir(parents=True, exist_ok=True)
                (shutil.copytree if path.is_dir() else shutil.copy2)(path, copy)
    places = (folder / REPLACED / str(number) for number in count(1))
    return unfinished.rename(next(place for place in places if not place.exists()))


def _take_out(folder: Path, datasets: set[str], methods: set[str]) -> None:
    manifest = Manifest.read(folder)
    manifest.protocol_version = PROTOCOL_VERSION
    labels = {label for label, steps in manifest.chains.items() if methods & {step.method for step in steps}}
    manifest.datasets = {name: stored for name, stored in manifest.datasets.items() if name not in datasets}
    changed = {
        name: one for name, one in manifest.datasets.items() if any(map(labels.intersection, one.pipelines))
    }
    for stored in changed.values():
        stored.pipelines, stored.race = list(filter(labels.isdisjoint, stored.pipelines)), None
    kept = _kept_rows(folder, list(manifest.datasets), labels, methods)
    gone = [file for table in kept for file in files_of(folder, table) if file.name != SCHEMA_FILE]
    gone += [
        file
        for name in datasets
        for table in ("rows", "splits")
        for file in (folder / table).glob(f"{digest(name)}-*")
    ]
    gone += [*folder.glob(f"{CACHE}/{ANY_ID}.npz"), *(folder / name for name in DERIVED)]
    # The record of a dataset's latest panel.
    gone += [folder / f"{digest(name)}.json" for name in (*datasets, *changed)]
    for path in gone:
        shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)
    if not manifest.datasets and manifest.purpose != CROSS_VALIDATION:
        shutil.rmtree(folder)
        return
    manifest.write(folder)
    if len(kept["cells"]):
        add_batch(folder, {(table, "part"): rows for table, rows in kept.items()})


def _kept_rows(folder: Path, datasets: list[str], labels: set[str], methods: set[str]) -> dict[str, pa.Table]:
    """Cells come first, as the order in which to delete. Failed ones are not kept, and so run again."""

    def read(table: str, wanted: pc.Expression) -> pa.Table:
        return pq.read_table(
            files_of(folder, table), schema=SCHEMAS[table], filters=wanted, partitioning=None
        )

    of_cells = of_features = pc.field("dataset").isin(pa.array(datasets, pa.string()))
    for axis in PIPELINE:
        of_cells &= ~pc.field(axis).isin(pa.array(labels, pa.string()))
    for name in methods:
        for column in ("selector", "oversampler"):
            of_features &= ~pc.match_substring_regex(pc.field(column), rf"(^|>){re.escape(name)}($|[(>])")
    cells = read("cells", of_cells & (pc.field("status") == "ok"))
    own = {
        table: read(table, pc.field("cell_id").isin(cells["cell_id"]))
        for table in ("predictions", "adjustments")
    }
    return {"cells": cells, **own, "features": read("features", of_features)}
