"""Adding a run's results to a store. Only the client writes, and only one client at a time."""

import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pyarrow as pa
from filelock import FileLock, Timeout

from binfeat_dask.data.dataset import Dataset
from binfeat_dask.errors import InputError
from binfeat_dask.experiment.identity import digest
from binfeat_dask.experiment.node import Node, Place
from binfeat_dask.experiment.plan import CROSS_VALIDATION, Plan
from binfeat_dask.steps.values import Failure, Ranking, Scored
from binfeat_dask.store.atomic import (
    SCHEMA_FILE,
    STAGING,
    add_batch,
    explaining_failure,
    recover_batches,
    write_table,
)
from binfeat_dask.store.cache import Cache
from binfeat_dask.store.contents import WAYS_OUT, StoreContents
from binfeat_dask.store.data import keep_dataset
from binfeat_dask.store.manifest import MANIFEST, Manifest
from binfeat_dask.store.schemas import SCHEMAS
from binfeat_dask.store.stops import Race
from binfeat_dask.store.tables import (
    Cell,
    adjustments_table,
    cells_table,
    features_table,
    predictions_table,
    rows_table,
    splits_table,
)

_BATCH_CELLS = 500
# The most work that a kill can undo, after the steps that were running.
_BATCH_SECONDS = 5


class Writer:
    def __init__(self, folder: Path, job: dict[str, Any], plans: list[Plan]) -> None:
        self.folder = folder
        self.cache = Cache(folder)
        if (folder / MANIFEST).exists():
            Manifest.read(folder)
            lay_out(folder)
            recover_batches(folder)
        contents = StoreContents(folder, plans)
        if stale := contents.manifest.datasets.keys() & job["skipped"]:
            raise InputError(
                f"{folder} holds results for {min(stale)!r}, which this job skips: "
                f"{job['skipped'][min(stale)]} {WAYS_OUT}"
            )
        self.manifest, self.done, self._ranked = contents.manifest, contents.done, contents.ranked
        # With its own place, a store that has been moved can find the data that moved with it.
        self.manifest.add(
            job | {"folder": str(folder.absolute())}, plans, contents.tried, contents.has_results
        )
        self.manifest.write(folder)
        lay_out(folder)
        for plan in plans:
            tables = {"rows": rows_table, "splits": splits_table}
            prefix = digest(plan.name)
            if absent := [table for table in tables if not any((folder / table).glob(f"{prefix}-*"))]:
                add_batch(folder, {(table, prefix): tables[table](plan) for table in absent})
            if plan.purpose == CROSS_VALIDATION:
                keep_dataset(folder, plan.name, plan.dataset, with_values=plan.name in job["from_python"])
        self._forget_failures(plans)
        self._cells: list[Cell] = []
        self._features: list[pa.Table] = []
        self._to_cache: list[tuple[str, Any]] = []
        self._last_write = time.monotonic()

    def _forget_failures(self, plans: list[Plan]) -> None:
        """They are about to be tried again. Those of other pipelines stay."""
        if files := list((self.folder / "cells").glob("failed-*.parquet")):
            retried = {
                _failed_prefix(plan.name, pipeline.labels) for plan in plans for pipeline in plan.pipelines
            }
            for file in files:
                if file.stem.rsplit("-", 2)[0] in retried:
                    file.unlink()

    def record(self, dataset: str, race: Race) -> None:
        self.manifest.datasets[dataset].race = race if race.stops else None
        self.manifest.write(self.folder)

    def add(self, node: Node, result: Any) -> None:
        if node.is_costly and node.function and not isinstance(result, Failure):
            self._to_cache.append((node.id, result))
        if node.place and node.is_cell:
            self._cells.append((node.id, node.place, result))
            if isinstance(result, Scored):
                self.done.add(node.id)
        elif node.place and isinstance(result, Ranking):
            place = node.place
            key = (place.dataset_name, place.split.repeat, place.split.fold, *place.labels)
            if len(result.order) > (stored := self._ranked.get(key, 0)):
                self._features.append(features_table(place, result, stored))
                self._ranked[key] = len(result.order)
        self._fill_cache()

    def _fill_cache(self) -> None:
        # A resumed run looks no further back than a cached step, so rankings before it must be stored first.
        while self._to_cache and not self._features:
            self.cache.put(*self._to_cache.pop())

    def flush_if_due(self) -> None:
        if len(self._cells) >= _BATCH_CELLS or time.monotonic() - self._last_write >= _BATCH_SECONDS:
            self.flush()

    def flush(self) -> None:
        cells, features, self._cells, self._features = self._cells, self._features, [], []
        to_cache, self._to_cache = self._to_cache, []
        files: dict[str, list[Cell]] = defaultdict(list)
        scored: dict[Dataset, list[tuple[str, Place, Scored]]] = defaultdict(list)
        for cell_id, place, result in cells:
            if isinstance(result, Scored):
                scored[place.dataset].append((cell_id, place, result))
            prefix = (
                "part" if isinstance(result, Scored) else _failed_prefix(place.dataset_name, place.labels)
            )
            files[prefix].append((cell_id, place, result))
        parts = {("cells", prefix): cells_table(listed) for prefix, listed in files.items()}
        if scored:
            parts["predictions", "part"] = pa.concat_tables(map(predictions_table, scored, scored.values()))
        if len(adjustments := adjustments_table(cells)):
            parts["adjustments", "part"] = adjustments
        if features:
            parts["features", "part"] = pa.concat_tables(features)
        if parts:
            add_batch(self.folder, parts)
        self._to_cache = to_cache
        self._fill_cache()
        self._last_write = time.monotonic()


def _failed_prefix(dataset: str, labels: tuple[str, ...]) -> str:
    return f"failed-{digest(dataset, labels)}"


def lay_out(folder: Path) -> None:
    (folder / STAGING).mkdir(exist_ok=True)
    for table, schema in SCHEMAS.items():
        (folder / table).mkdir(exist_ok=True)
        if not (empty := folder / table / SCHEMA_FILE).exists():
            write_table(empty, schema.empty_table())


@contextmanager
def writing(folder: Path, job: dict[str, Any], plans: list[Plan]) -> Iterator[Writer]:
    with locked(folder):
        writer = Writer(folder, job, plans)
        try:
            yield writer
        finally:
            writer.flush()


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Hold the store for one run. The system frees the lock if the run dies."""
    lock = FileLock(folder / ".lock", blocking=False)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except Timeout as error:
        raise InputError(f"another run is writing to {folder}. Wait for it, or use another --out.") from error
    except OSError as error:
        raise InputError(
            f"cannot write to {folder}: {error.strerror}. Name another folder with --out."
        ) from error
    try:
        with explaining_failure(folder):
            yield
    finally:
        lock.release()
